#!/usr/bin/env python3
"""Installs petasos as a user would, and runs it outside the checkout, on the demo and on a real store."""

import argparse
import fcntl
import hashlib
import json
import os
import platform
import pty
import select
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
STORE = ROOT / "tests/fixtures/stores/0.19.0/state.db"
IN_ARCHIVE = ["README.md", "CHANGELOG.md", "LICENSE", "LICENSE-THIRD-PARTY", "man/petasos.1"]
IN_ARCHIVE += [f"completions/{name}" for name in ("petasos.bash", "_petasos", "petasos.fish")]


def run(*command: str | Path, cwd: Path = ROOT, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, cwd=cwd, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def expect(is_so: object, what: str) -> None:
    if not is_so:
        sys.exit(f"expected that {what}")


def cargo_install(scratch: Path, *source: str | Path) -> Path:
    """A debug build in the usual target folder, which has the dependencies already."""
    run("cargo", "install", "--quiet", "--locked", "--debug", "--target-dir", TARGET, "--root", scratch, *source)
    return scratch / "bin/petasos"


def from_git(scratch: Path) -> Path:
    return cargo_install(scratch, "--git", ROOT.as_uri(), "--rev", run("git", "rev-parse", "HEAD"), "petasos")


def from_crate(scratch: Path) -> Path:
    run("cargo", "package", "--quiet", "--locked", "--allow-dirty", "--no-verify", "--target-dir", TARGET)
    name = "petasos-" + run("cargo", "pkgid").replace("#", "@").rpartition("@")[2]
    # With -m the files are new, so that cargo cannot take an earlier build for theirs.
    run("tar", "-xmzf", TARGET / f"package/{name}.crate", cwd=scratch)
    program = cargo_install(scratch, "--path", scratch / name)
    shutil.rmtree(scratch / name)
    return program


def built(pattern: str) -> Path:
    files = list(TARGET.glob(pattern))
    expect(len(files) == 1, f"the build has left one {pattern}")
    stated = Path(f"{files[0]}.sha256").read_text().split()
    expect(stated == [hashlib.sha256(files[0].read_bytes()).hexdigest(), files[0].name], "the checksum matches")
    return files[0]


def from_archive(scratch: Path) -> Path:
    archive = built("dist/*.tar.gz")
    run("tar", "-xzf", archive, cwd=scratch)
    folder = scratch / archive.name.removesuffix(".tar.gz")
    for name in IN_ARCHIVE:
        expect((folder / name).is_file() and (folder / name).stat().st_size, f"the archive has {name}")
    return folder / "petasos"


def from_wheel(scratch: Path) -> Path:
    uv = Path(run(ROOT / "tests/tools/venv", "uv", "uv")) / "bin/uv"
    user = {"HOME": str(scratch), "PATH": f"{scratch}/.local/bin:{os.defpath}"}
    run(uv, "tool", "install", "--quiet", "--offline", "--python", sys.executable, built("dist/*.whl"), cwd=scratch, env=user)
    expect(list(scratch.glob("**/*.dist-info/licenses/LICENSE-THIRD-PARTY")), "the wheel has the notices")
    return scratch / ".local/bin/petasos"


def from_static(processor: str, scratch: Path) -> Path:
    """For another processor than this one, it gives a script that runs the program under QEMU."""
    program = Path(shutil.copy(built(f"static/petasos-*-{processor}-linux"), scratch))
    expect("INTERP" not in run("readelf", "--program-headers", program), "the program is static")
    if processor == platform.machine():
        return program
    script = scratch / "petasos"
    script.write_text(f'#!/bin/sh\nexec qemu-{processor} {shlex.quote(str(program))} "$@"\n')
    script.chmod(0o755)
    return script


def browse(command: list[str], user: dict[str, str], word: str) -> None:
    """Opens the browser in a pseudo-terminal, and ends it once it shows `word`."""
    pid, terminal = pty.fork()
    if pid == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 40, 160, 0, 0))
        os.chdir(user["HOME"])
        os.execve(command[0], command, user)
    shown, deadline = b"", time.monotonic() + 60
    try:
        while word.encode() not in shown and time.monotonic() < deadline:
            shown += os.read(terminal, 65536) if select.select([terminal], [], [], 1)[0] else b""
    except OSError:
        pass  # It has ended, and what it showed says why.
    os.close(terminal)
    os.waitpid(pid, 0)
    expect(word.encode() in shown, f"the browser shows {word!r}, but it drew {shown[-500:]!r}")


def use(program: Path, home: Path) -> None:
    (home / ".hermes").mkdir(parents=True)
    shutil.copy(STORE, home / ".hermes")
    user = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.defpath, "TERM": "xterm-256color", "LANG": "C.UTF-8"}

    def petasos(*arguments: str) -> str:
        return run(program, *arguments, cwd=home, env=user)

    for store in (["--demo"], []):
        first = next(row for row in json.loads(petasos(*store, "list", "--json")) if row["title"])
        word = max(first["title"].split()[:2], key=len)
        expect(word in petasos(*store, "search", word), f"a search finds {word!r}")
        browse([str(program), *store], user, word)
    expect((home / ".hermes/state.db").read_bytes() == STORE.read_bytes(), "looking changes nothing")
    petasos("title", first["id"], "Installed")
    expect(petasos("title", first["id"]) == "Installed", "a new title is saved")


WAYS: dict[str, Callable[[Path], Path]] = {
    "git": from_git,
    "crate": from_crate,
    "archive": from_archive,
    "wheel": from_wheel,
    "x86_64": partial(from_static, "x86_64"),
    "aarch64": partial(from_static, "aarch64"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "ways",
        nargs="+",
        choices=WAYS,
        help="git takes the last commit; archive and wheel need release/build, and a processor release/build-static",
    )
    for way in parser.parse_args().ways:
        with tempfile.TemporaryDirectory(prefix="petasos-trial-") as scratch:
            use(WAYS[way](Path(scratch)), Path(scratch) / "user")
        print(f"{way}: it installs, and runs the demo and a real store.", flush=True)


if __name__ == "__main__":
    main()
