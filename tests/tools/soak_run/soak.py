"""The soak run. Start it with tests/tools/soak, which gives it Hermes' Python and no network."""

import argparse
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from actions import Actions
from browser import Browser
from chains import Chain
from gateway import Gateway
from rig import Rig, require

CHAINS = 24
SEARCH_INDEXES = ["messages_fts", "messages_fts_trigram"]


def check_store(rig: Rig) -> None:
    findings = rig.petasos("doctor", ["doctor", "--deep"])["findings"]
    problems = [finding for finding in findings if finding["severity"] not in ("ok", "info")]
    require(not problems, f"doctor found {problems}")
    require(rig.rows("PRAGMA integrity_check") == [("ok",)], "integrity_check failed")
    require(not rig.rows("PRAGMA foreign_key_check"), "foreign_key_check failed")
    for index in SEARCH_INDEXES:
        rig.rows(f"INSERT INTO {index}({index}, rank) VALUES ('integrity-check', 1)")
        indexed = rig.rows(f"SELECT rowid FROM {index} ORDER BY 1")
        require(indexed == rig.rows("SELECT id FROM messages ORDER BY 1"), f"{index} has other rows than messages")


def report(rig: Rig, gateway: Gateway) -> None:
    print("| Work | Acknowledged | Kills |\n|---|---|---|")
    for kind in sorted({kind for kind, _ in rig.counts}):
        print(f"| {kind} | {rig.counts[kind, 'done']:,} | {rig.counts[kind, 'killed']:,} |")
    [(sessions, messages)] = rig.rows("SELECT (SELECT count(*) FROM sessions), (SELECT count(*) FROM messages)")
    megabytes, times = (rig.home / "state.db").stat().st_size / 1e6, os.times()
    print(f"\nThe store has {sessions:,} sessions and {messages:,} messages in {megabytes:.0f} MB.")
    slowest = ", ".join(f"{seconds:.2f}" for seconds in sorted(gateway.seconds, reverse=True)[:5])
    print(f"Hermes' slowest writes took {slowest} s, with SQLite {sqlite3.sqlite_version}.")
    print(f"The run took {sum(times[:4]):.0f} s of CPU time.")


def soak(rig: Rig, seconds: float) -> list[str]:
    """Returns the faults. The first one ends the run."""
    faults: list[str] = []

    def attempt(work: Callable[[], None]) -> None:
        try:
            work()
        except Exception:  # noqa: BLE001 - whatever ends a part early is a fault of the run
            faults.append(traceback.format_exc())
            rig.over.set()

    # Hermes makes the store, so that it has all of Hermes' tables.
    subprocess.run([sys.executable, "-c", "import hermes_state; hermes_state.SessionDB()"], env=rig.environment, check=True)
    gateway = Gateway(rig)
    parts: list[Gateway | Browser | Actions | Chain] = [gateway, Browser(rig), Actions(rig)]
    parts += [Chain(rig, number) for number in range(CHAINS)]
    with ThreadPoolExecutor(len(parts)) as threads:
        for part in parts:
            threads.submit(attempt, part.run)
        try:
            rig.over.wait(seconds)
        finally:
            rig.over.set()
    for check in [] if faults else [*(part.check for part in parts), lambda: check_store(rig)]:
        attempt(check)
    report(rig, gateway)
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/tools/soak")
    parser.add_argument("--seed", type=int, default=1, help="fixes each part's choices, though not how they interleave")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--petasos", type=Path, required=True, help="another build to test")
    options = parser.parse_args()
    if len(Path("/proc/self/net/route").read_text().splitlines()) > 1:
        parser.error("Hermes contacts outside hosts, so this runs only under tests/tools/offline")
    folder = Path(tempfile.mkdtemp(prefix="petasos-soak-"))
    # A copy, so that a build in the meantime does not change what is tested.
    rig = Rig(folder, Path(shutil.copy(options.petasos, folder / "petasos")), options.seed)
    stand_in = [sys.executable, str(Path(__file__).parents[1] / "stand_in_model.py")]
    with subprocess.Popen(stand_in, stdout=subprocess.PIPE, text=True) as model:
        try:
            url = next(iter(model.stdout or [])).strip()
            (rig.home / "config.yaml").write_text(
                f"model: {{provider: custom, default: stand-in, base_url: '{url}'}}\n"
                "security: {tirith_enabled: false, allow_lazy_installs: false}\n"
                "sessions: {auto_prune: false}\n"
            )
            faults = soak(rig, options.seconds)
        finally:
            model.terminate()
    if faults:
        print(*faults, f"Seed {options.seed} failed. Its home is kept in {folder}.", sep="\n", file=sys.stderr)
        return 1
    print(f"Seed {options.seed} passed: every acknowledged write is there, and the store is sound.")
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
