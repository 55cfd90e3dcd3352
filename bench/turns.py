"""One turn on each engine beside `hermes chat -Q`, against the stand-in model.

    tests/tools/offline python3 bench/turns.py PETASOS "$(tests/tools/hermes_venv 0.22.2)/bin/hermes"
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 8
MODEL = Path(__file__).resolve().parent.parent / "tests/tools/stand_in_model.py"
SETTINGS = "approvals: {mode: manual}\nsecurity: {tirith_enabled: false}\nmodel: {provider: custom, default: stand-in, "


def main(petasos: str, hermes: str, folder: Path) -> None:
    home = folder / ".hermes"
    home.mkdir()
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"], "HERMES_DISABLE_LAZY_INSTALLS": "1"}

    def run(*words: str) -> int:
        return subprocess.run(words, env=environment, cwd=folder, capture_output=True, check=False).returncode

    def turn(engine: str) -> list[str]:
        return [petasos, "--hermes", hermes, "-z", "hi", "--resume", "job", "--engine", engine]

    model = subprocess.Popen([sys.executable, MODEL], stdout=subprocess.PIPE, text=True)
    assert model.stdout
    (home / "config.yaml").write_text(f"{SETTINGS}base_url: '{model.stdout.readline().strip()}'}}\n")
    (home / ".env").write_text("API_SERVER_KEY=made-up-key-of-some-length\n")
    quiet = subprocess.DEVNULL
    gateway = subprocess.Popen([hermes, "gateway", "run"], env=environment, cwd=folder, stdout=quiet, stderr=quiet)
    try:
        while run(*turn("gateway")):
            assert gateway.poll() is None
            time.sleep(1)
        sides = {engine: turn(engine) for engine in ["hermes", "gateway", "direct"]}
        sides["hermes chat -Q"] = [hermes, "chat", "-Q", "--resume=job", "--query=hi"]
        times: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(ROUNDS):
            for name, command in sides.items():
                started = time.perf_counter()
                assert run(*command) == 0, name
                times[name].append(time.perf_counter() - started)
        for name, seconds in times.items():
            print(f"| {name} | {statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f}) |")
    finally:
        gateway.kill()
        model.kill()
        gateway.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(os.path.abspath(sys.argv[1]), sys.argv[2], Path(scratch))
