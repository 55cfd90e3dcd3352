"""A Hermes home on the server, as two machines see it, and the programs that use it."""

import contextlib
import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

USER = 1000
PETASOS = "/usr/local/bin/petasos"
SERVER = Path("/srv/data")
NUMBERS = itertools.count()


@dataclass(frozen=True)
class Mount:
    name: str
    kinds: tuple[str, str]
    options: str = ""
    shares_locks: bool = False
    holds_links: bool = False
    can_write: bool = True

    def place(self, machine: int) -> Path:
        return Path(f"/mnt/{self.name}-{machine}")

    def attach(self) -> None:
        for machine, kind in enumerate(self.kinds):
            subprocess.run(["attach", kind, self.place(machine), self.options], check=True)


def require(holds: object, otherwise: object) -> None:
    if not holds:
        raise AssertionError(otherwise)


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str
    seconds: float

    def json(self) -> Any:
        return json.loads(self.stdout)

    def says(self, *words: str) -> "Outcome":
        require(all(word in self.stdout + self.stderr for word in words), f"{words} are not all in {self}")
        return self


class Writer:
    """Another program that has the store open."""

    def __init__(self, store: Path) -> None:
        command = [sys.executable, "-S", str(Path(__file__).with_name("sqlite_writer.py")), str(store)]
        self.process = subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, text=True, user=USER, group=USER)
        self.saved: list[str] = []
        self.listener = threading.Thread(target=self.listen)
        self.listener.start()
        while not self.saved and self.listener.is_alive():
            time.sleep(0.1)

    def listen(self) -> None:
        for line in self.process.stdout or []:
            self.saved.append(line.strip())

    def close(self) -> None:
        if self.process.stdin:
            self.process.stdin.close()
        self.listener.join()
        said = self.process.stderr.read() if self.process.stderr else ""
        require(self.process.wait() in (0, -9) and self.saved, f"the other writer failed: {said}")


class Home:
    def __init__(self, mount: Mount, mode: str, model: str) -> None:
        name = f"home-{next(NUMBERS)}"
        self.mount, self.on_server = mount, SERVER / name
        self.here, self.there = (mount.place(machine) / name for machine in (0, 1))
        self.local = Path("/var/tmp") / name
        self.saved: list[str] = []
        self.on_server.mkdir()
        self.local.mkdir()
        shutil.copy("state.db", self.on_server)
        (self.on_server / "config.yaml").write_text(f"model: {{provider: custom, default: m, base_url: '{model}'}}\n")
        self.rows(f"PRAGMA journal_mode = {mode}")
        for path in (self.local, self.on_server, *self.on_server.iterdir()):
            os.chown(path, USER, USER)
            os.utime(path, (0, time.time() - 60))

    def run(self, *arguments: str | Path, exits: int | None = 0, user: int = USER) -> Outcome:
        started = time.monotonic()
        environment = {"HOME": str(self.local), "HERMES_HOME": str(self.here), "PATH": "/usr/bin"}
        done = subprocess.run(
            [PETASOS, *arguments], env=environment, user=user, group=user, capture_output=True, text=True, check=False
        )
        outcome = Outcome(done.returncode, done.stdout, done.stderr, time.monotonic() - started)
        require(exits in (None, done.returncode), f"{arguments} should exit with {exits}: {outcome}")
        return outcome

    def rows(self, query: str) -> list[Any]:
        """Asks on the server's own disk, so that no client's cache is the witness."""
        with contextlib.closing(sqlite3.connect(self.on_server / "state.db", timeout=60)) as store:
            return store.execute(query).fetchall()

    @contextlib.contextmanager
    def writer(self, place: Path) -> Iterator[Writer]:
        writer = Writer(place / "state.db")
        try:
            yield writer
        finally:
            writer.close()
            self.saved += writer.saved

    def check(self) -> None:
        """The store is sound, has every session that anybody was told is saved, and has no litter beside it."""
        require(self.rows("PRAGMA integrity_check") == [("ok",)], "the store is damaged")
        lost = set(self.saved) - {name for (name,) in self.rows("SELECT id FROM sessions")}
        require(not lost, f"these acknowledged sessions are lost: {lost}")
        litter = [path for pattern in (".petasos-*", ".nfs*", ".draft*") for path in self.on_server.rglob(pattern)]
        require(not litter, f"these were left behind: {litter}")
