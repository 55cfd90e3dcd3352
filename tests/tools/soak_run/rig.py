"""What the parts of a soak run share: the home, the clock, the counts, and petasos run with or without a kill."""

import collections
import contextlib
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KILLED_SHARE = 0.25
# No command takes this long unless it hangs.
HANG_SECONDS = 300


class Broken(Exception):
    """A promise of petasos did not hold."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Broken(otherwise)


@dataclass
class Rig:
    folder: Path
    program: Path
    seed: int

    def __post_init__(self) -> None:
        self.home = self.folder / "home"
        self.over = threading.Event()
        self.counts: collections.Counter[tuple[str, str]] = collections.Counter()
        self.usual_seconds: dict[str, float] = {}
        self.counting = threading.Lock()
        self.environment = {
            "HOME": str(self.folder / "user"),
            "HERMES_HOME": str(self.home),
            "TMPDIR": str(self.folder / "tmp"),
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            # An `e` that is typed in the transcript opens the editor.
            "EDITOR": "true",
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
        }
        for name in ("home", "user", "tmp"):
            (self.folder / name).mkdir()

    def dice(self, part: str) -> random.Random:
        """Each part has its own sequence, so its choices do not depend on the others' speed."""
        return random.Random(f"{self.seed} {part}")

    def count(self, kind: str, outcome: str) -> None:
        with self.counting:
            self.counts[kind, outcome] += 1

    def rows(self, query: str, *values: object) -> list[Any]:
        """Asks the store through Hermes' SQLite, so that petasos is never its own witness."""
        with contextlib.closing(sqlite3.connect(self.home / "state.db", timeout=60, isolation_level=None)) as store:
            return store.execute(query, values).fetchall()

    def transcript(self, session: str) -> list[tuple[str, str]]:
        return self.rows("SELECT role, content FROM messages WHERE session_id = ? ORDER BY id", session)

    def petasos(self, kind: str, arguments: list[str], dice: random.Random | None = None, excuse: str = "") -> Any:
        """The command's JSON, or None if it was killed. With `dice` it may be.

        Any other failure is a fault, unless its kind is `excuse`.
        """
        # Drawn whether or not they are used, to keep the sequence the same.
        doomed, moment, with_children = (dice.random() for _ in range(3)) if dice else (1.0, 0.0, 0.0)
        started = time.monotonic()
        with subprocess.Popen(
            [str(self.program), "--json", "--yes", *arguments],
            env=self.environment,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            is_doomed = doomed < KILLED_SHARE and kind in self.usual_seconds
            try:
                output, errors = process.communicate(timeout=moment * self.usual_seconds[kind] if is_doomed else HANG_SECONDS)
            except subprocess.TimeoutExpired:
                kill(process.pid, with_children=with_children < 0.5)
                output, errors = process.communicate()
                require(is_doomed, f"{arguments} hung: {errors}")
        if is_doomed and process.returncode == -signal.SIGKILL:
            self.count(kind, "killed")
            return None
        if excuse and process.returncode == 1 and json.loads(errors.splitlines()[-1])["error"]["kind"] == excuse:
            return None
        require(process.returncode == 0, f"{arguments} ended with {process.returncode}: {output[:2000]} {errors}")
        took = time.monotonic() - started
        self.usual_seconds[kind] = 0.7 * self.usual_seconds.get(kind, took) + 0.3 * took
        self.count(kind, "done")
        return json.loads(output)


def kill(pid: int, with_children: bool) -> None:
    """Kills a child of ours that has not been waited for, and perhaps the Hermes that it started."""
    victims = [pid]
    if with_children:
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                victims += map(int, listing.read_text().split())
    for victim in victims:
        with contextlib.suppress(ProcessLookupError):
            os.kill(victim, signal.SIGKILL)
