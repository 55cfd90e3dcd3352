"""The extremes that real stores reach, each at a quarter of its size and whole, to show how the cost grows."""

import json
import shutil
import sqlite3
import statistics
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from measure import Screen, User, showing

TEMPLATE = Path(__file__).resolve().parent.parent / "tests/fixtures/stores/0.19.0/state.db"
START = 1_780_000_000
PROMPT = "You are a helpful agent. " * 640
TEXT = "The kiln log shows a steady climb and no fault in the relay. "

Filler = Callable[[sqlite3.Connection, int], None]


def add_session(db: sqlite3.Connection, name: str, at: float, **cells: object) -> None:
    row = {"id": name, "source": "cli", "system_prompt": PROMPT, "started_at": at, "ended_at": at + 1, **cells}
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
        " SELECT id, value, ?, started_at + key FROM sessions, json_each('[\"user\", \"assistant\"]')",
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
CASES: list[tuple[str, Filler, int, list[str]]] = [
    ("55,000 sessions, nearly all runs of four cron jobs", cron_runs, 55_000, [*LOOKING, "insights --days 0"]),
    ("190,000 rows in one session, 90 of them live", long_session, 190_000, READING),
    ("A chain of 85 segments", chain, 85, [*READING, "tree extreme"]),
    ("A message of 5 MB", long_message, 5_000, READING),
    ("A WAL of 3 GB that a writer holds", large_log, 3_000, LOOKING),
]


def measure(petasos: str, user: User, fill: Filler, size: int, commands: list[str]) -> dict[str, str]:
    """The median of three runs of each command, on a store that stays open meanwhile, as Hermes keeps it."""
    store = user.home / ".hermes/state.db"
    shutil.rmtree(user.home, ignore_errors=True)
    store.parent.mkdir(parents=True)
    shutil.copyfile(TEMPLATE, store)

    def first_screen() -> float:
        with Screen(user, [petasos]) as screen:
            return screen.seconds_until(showing("│ you "))

    def milliseconds(run: Callable[[], float]) -> str:
        return f"{statistics.median(run() for _ in range(3)) * 1000:,.0f}"

    with closing(sqlite3.connect(store)) as db:
        db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; DELETE FROM messages; DELETE FROM sessions")
        fill(db, size)
        db.commit()
        db.executescript("PRAGMA journal_mode = WAL; SELECT count(*) FROM state_meta")
        times = {"the TUI's first screen": milliseconds(first_screen)}
        for words in commands:
            command = [petasos, *words.split()]
            times[f"`{words.split()[0]}`"] = milliseconds(partial(user.seconds, command))
    shutil.rmtree(user.home)
    return times


def table(petasos: str, folder: Path) -> Iterator[str]:
    yield "| Store | Milliseconds at a quarter of the size, and whole |\n|---|---|"
    for name, fill, size, commands in CASES:
        quarter, whole = (measure(petasos, User(folder), fill, it, commands) for it in (size // 4, size))
        yield f"| {name} | " + "; ".join(f"{work} {quarter[work]} → {whole[work]}" for work in whole) + " |"
