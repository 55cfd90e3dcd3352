"""The extremes that real stores reach, each at a quarter of its size and whole, to show how the cost grows."""

import json
import multiprocessing
import os
import shutil
import signal
import sqlite3
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from multiprocessing.synchronize import Event
from pathlib import Path

from measure import Screen, User, showing

TEMPLATE = Path(__file__).resolve().parent.parent / "tests/fixtures/stores/0.22.2/state.db"
START = 1_780_000_000
TEXT = "The kiln log shows a steady climb and no fault in the relay. "


@dataclass
class Case:
    name: str
    fill: Callable[[sqlite3.Connection, int], None]
    size: int
    commands: list[str]
    crashed: bool = False


def add_session(db: sqlite3.Connection, name: str, at: float, **cells: object) -> None:
    row = {"id": name, "source": "cli", "started_at": at, "ended_at": at + 1, **cells}
    db.execute(f"INSERT INTO sessions ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()])


def add_messages(db: sqlite3.Connection, name: str, at: float, texts: list[str], live: bool = True) -> None:
    """In one statement, since the search indexes write a segment after each."""
    db.execute(
        "INSERT INTO messages (session_id, role, content, timestamp, active, compacted)"
        " SELECT ?1, iif(key % 2, 'assistant', 'user'), value, ?2 + key / 1000.0, ?3, NOT ?3 FROM json_each(?4)",
        (name, at, live, json.dumps(texts)),
    )


def cron_runs(db: sqlite3.Connection, count: int) -> None:
    for n in range(count):
        if n % 50 == 0:
            add_session(db, f"chat-{n}", START + n * 60)
        else:
            name = f"cron_job{n % 4}_20260601_{n:06}"
            add_session(db, name, START + n * 60, source="cron", title=f"Job {n % 4} · run {n}")
    db.execute(
        "INSERT INTO messages (session_id, role, content, timestamp)"
        " SELECT sessions.id, value, ?, started_at + key FROM sessions, json_each('[\"user\", \"assistant\"]')",
        (TEXT,),
    )


def long_session(db: sqlite3.Connection, rows: int) -> None:
    add_session(db, "extreme", START)
    add_messages(db, "extreme", START, [f"{TEXT}{n}" for n in range(rows - 90)], live=False)
    add_messages(db, "extreme", START + rows, [f"{TEXT}live {n}" for n in range(90)])


def chain(db: sqlite3.Connection, segments: int) -> None:
    parent = None
    for n in range(segments):
        name, at = "extreme" if n == 0 else f"segment-{n}", START + n * 10
        reason = "compression" if n < segments - 1 else "cli_close"
        add_session(db, name, at, parent_session_id=parent, end_reason=reason)
        add_messages(db, name, at, [f"{TEXT}{n} {turn}" for turn in range(400)])
        parent = name


def long_message(db: sqlite3.Connection, kilobytes: int) -> None:
    add_session(db, "extreme", START)
    lines = (f"{TEXT}{n:08}\n" for n in range(kilobytes * 1000 // (len(TEXT) + 9)))
    add_messages(db, "extreme", START, [TEXT, "".join(lines)])


def large_log(db: sqlite3.Connection, megabytes: int) -> None:
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0")
    chain(db, 3)
    for n in range(megabytes // 10):
        db.execute("REPLACE INTO state_meta VALUES ('ballast', printf('%.10000000c', ?))", ("ab"[n % 2],))
        db.commit()


LOOKING = ["list", "stats", "search relay"]
READING = [*LOOKING, "show extreme", "export -"]
CASES = [
    Case("55,000 sessions, nearly all runs of four cron jobs", cron_runs, 55_000, [*LOOKING, "insights --days 0"]),
    Case("190,000 rows in one session, 90 of them live", long_session, 190_000, READING),
    Case("A chain of 85 segments", chain, 85, [*READING, "tree extreme"]),
    Case("A message of 5 MB", long_message, 5_000, READING),
    Case("A WAL of 3 GB that a writer holds", large_log, 3_000, LOOKING),
    Case("A WAL of 3 GB that a crash left", large_log, 3_000, LOOKING, crashed=True),
]


def fill_and_hold(store: Path, case: Case, size: int, filled: Event) -> None:
    """Keeps the store open until it is killed, as a gateway does."""
    db = sqlite3.connect(store)
    db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; DELETE FROM messages; DELETE FROM sessions")
    case.fill(db, size)
    db.commit()
    db.executescript("PRAGMA journal_mode = WAL; SELECT count(*) FROM state_meta")
    filled.set()
    signal.pause()


def measure(petasos: str, user: User, case: Case, size: int) -> dict[str, str]:
    """The median of three runs of each command."""
    store = user.home / ".hermes/state.db"
    shutil.rmtree(user.home, ignore_errors=True)
    store.parent.mkdir(parents=True)
    shutil.copyfile(TEMPLATE, store)
    filled = multiprocessing.Event()
    writer = multiprocessing.Process(target=fill_and_hold, args=(store, case, size, filled), daemon=True)
    writer.start()
    while not filled.wait(0.1):
        assert writer.is_alive(), "the store could not be filled"
    if case.crashed:
        writer.kill()
    os.sync()

    def first_screen() -> float:
        with Screen(user, [petasos]) as screen:
            return screen.seconds_until(showing("│ you "))

    def milliseconds(run: Callable[[], float]) -> str:
        return f"{statistics.median(run() for _ in range(3)) * 1000:,.0f}"

    times = {"first screen": milliseconds(first_screen)}
    for words in case.commands:
        times[f"`{words.split()[0]}`"] = milliseconds(partial(user.seconds, [petasos, *words.split()]))
    writer.kill()
    shutil.rmtree(user.home)
    return times


def table(petasos: str, folder: Path) -> Iterator[str]:
    yield "| Store | Milliseconds at a quarter of the size, and whole |\n|---|---|"
    for case in CASES:
        quarter, whole = (measure(petasos, User(folder), case, size) for size in (case.size // 4, case.size))
        yield f"| {case.name} | " + "; ".join(f"{work} {quarter[work]} → {whole[work]}" for work in whole) + " |"
