"""Work that must grow linearly, each at one size and at ten times that size.

    python3 bench/growth.py PETASOS

It prints the table of docs/performance.md, with the CPU time of the one command that is measured.
"""

import json
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

STORES = Path(__file__).resolve().parent.parent / "tests/fixtures/stores"


class Home:
    def __init__(self, folder: str) -> None:
        self.path = Path(folder)
        shutil.copyfile(STORES / "0.19.0/state.db", self.path / "state.db")

    def run(self, *arguments: str, records: list[dict[str, object]] | None = None) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [sys.argv[1], "--home", str(self.path), "--yes", *arguments],
            input="".join(json.dumps(record) + "\n" for record in records or []).encode(),
            env={"HOME": str(self.path)},
            capture_output=True,
            check=True,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def session(number: int, text: str = "hello", **cells: object) -> dict[str, object]:
    messages = [{"role": "user", "content": text}]
    return {"id": f"s{number}", "source": "bench", "started_at": 1e9 + number, "ended_at": 2e9, "messages": messages, **cells}


def masking(home: Home, repeats: int) -> float:
    home.run("import", "-", records=[session(0, "token=" * repeats + "(")])
    return home.run("export", "-", "--session-id", "s0", "--redact")


def emptying(home: Home, entries: int) -> float:
    home.run("import", "-", records=[session(0)])
    home.run("delete", "s0")
    [entry] = [path for path in (home.path / ".petasos/trash").iterdir() if path.is_dir()]
    for number in range(entries - 1):
        shutil.copytree(entry, entry.with_name(f"{entry.name}-{number}"))
    return home.run("trash", "empty")


def undoing_pins(home: Home, count: int) -> float:
    home.run("import", "-", records=[session(number, pinned=1) for number in range(count)])
    home.run("prune", "--source", "bench", "--include-pinned")
    return home.run("undo")


def equal_titles(home: Home, count: int) -> float:
    seconds = home.run("import", "-", records=[session(number, title="Daily report") for number in range(count)])
    [(titles,)] = sqlite3.connect(home.path / "state.db").execute("SELECT count(title) FROM sessions WHERE source = 'bench'")
    assert titles == count
    return seconds


CASES: list[tuple[str, Callable[[Home, int], float], int]] = [
    ("`export --redact` of `token=token=…`, by repeats", masking, 32_000),
    ("`trash empty`, by entries", emptying, 1_000),
    ("`undo`, by pinned conversations", undoing_pins, 2_000),
    ("`import`, by sessions of one title", equal_titles, 2_000),
]


def main() -> None:
    print("| Work | Size | CPU seconds | At ten times the size |\n|---|---|---|---|")
    for name, case, size in CASES:
        seconds = []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                seconds.append(case(Home(folder), size * scale))
        print(f"| {name} | {size:,} | {seconds[0]:.2f} | {seconds[1]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
