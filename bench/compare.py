"""petasos beside its peers on the generated stores. bench/run sets this up and starts it."""

import argparse
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import agentsview
import extremes
import hosts
import layouts
from measure import Sample, Screen, User, in_turn, marking, showing

HERE = Path(__file__).resolve().parent
SESSIONS = {"usual": 2_000, "large": 20_000}
DOWN, UP, END, PAGE_DOWN = "\x1b[B", "\x1b[A", "\x1b[F", "\x1b[6~"
PARTS = ["marathon", "tagged", "memory", "prune", "keep", "idle", "gateway", "cold"]
TABLES = ["agentsview", "layout", "hosts", "extremes"]
# A conversation is found by the title of any of its segments.
TITLED_DEPLOY = """
WITH RECURSIVE titled(id) AS (
    SELECT id FROM sessions WHERE instr(title, 'deploy')
    UNION SELECT child.id FROM sessions child JOIN titled ON child.parent_session_id = titled.id
) SELECT id FROM titled
"""
TIME_SEARCH = """
import time, hermes_state
db = hermes_state.SessionDB()
db.search_messages('deploy')
started = time.perf_counter()
db.search_messages('deploy')
print(time.perf_counter() - started)
"""
TIME_WRITES = """
import time, hermes_state
db = hermes_state.SessionDB()
session = db.create_session(f'gateway-{time.time()}', 'telegram')
print('ready', flush=True)
for n in range(30):
    started = time.perf_counter()
    db.append_message(session, 'user', f'message {n} from the gateway')
    print(time.perf_counter() - started)
    time.sleep(0.1)
"""

Side = Callable[[], float]


def copy_with_bare_sqlite(store: Path, kept: Path, copy: Path) -> float:
    """The seconds that it takes to copy the rows in one transaction, and then to build the kept store's indexes."""
    with closing(sqlite3.connect(kept)) as db:
        indexes = [row[0] for row in db.execute("SELECT sql FROM sqlite_master WHERE sql LIKE 'CREATE INDEX%'")]
        (words,) = db.execute("SELECT sql FROM sqlite_master WHERE name = 'messages_fts'").fetchone()
        tables = dict(db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
    started = time.perf_counter()
    with closing(sqlite3.connect(copy, isolation_level=None)) as db:
        db.execute("ATTACH ? AS store", [str(store)])
        db.execute("BEGIN")
        for table in ["sessions", "messages", "session_model_usage"]:
            columns = ", ".join(row[1] for row in db.execute(f"PRAGMA store.table_info({table})"))
            db.execute(tables[table])
            db.execute(f"INSERT INTO main.{table} ({columns}) SELECT {columns} FROM store.{table}")
        for statement in [*indexes, words, "INSERT INTO main.messages_fts(messages_fts) VALUES ('rebuild')", "COMMIT"]:
            db.execute(statement)
    seconds = time.perf_counter() - started
    copy.unlink()
    return seconds


def with_store(folder: Path, release: str, sessions: int) -> User:
    user, store = User(folder), folder / ".hermes/state.db"
    if not store.exists():
        template, draft = HERE.parent / f"tests/fixtures/stores/{release}/state.db", store.with_name("draft")
        draft.unlink(missing_ok=True)
        generate = [HERE / "make_big_store.py", template, draft, f"--sessions={sessions}"]
        subprocess.run([sys.executable, *map(str, generate)], check=True, stdout=sys.stderr)
        draft.rename(store)
    # Hermes would delete the older conversations.
    store.with_name("config.yaml").write_text("sessions: {auto_prune: false}\n")
    return user


class Bench:
    def __init__(self, options: argparse.Namespace, name: str) -> None:
        self.user = with_store(options.cache / f"stores/{name}-current", "0.22.2", SESSIONS[name])
        self.store = self.user.home / ".hermes/state.db"
        self.petasos = str(options.petasos)
        self.hermes, self.python = str(options.hermes / "hermes"), str(options.hermes / "python")

    def ask(self, *arguments: str) -> Any:
        return json.loads(self.user.output([self.petasos, "--json", *arguments]))

    def check_answers(self) -> None:
        """A fast wrong answer is worth nothing, so ours are compared with plain SQL first."""
        with closing(sqlite3.connect(self.store)) as db:
            sessions, tokens = db.execute("SELECT count(*), sum(input_tokens + output_tokens) FROM sessions").fetchone()
            (messages,) = db.execute("SELECT count(*) FROM messages").fetchone()
            needles = {row[0] for row in db.execute("SELECT id FROM messages WHERE instr(content, 'zanzibar')")}
            newest = db.execute(
                "SELECT session_id FROM messages JOIN sessions ON sessions.id = session_id"
                " WHERE coalesce(model_config, '') NOT LIKE '%_delegate_from%' ORDER BY timestamp DESC LIMIT 1"
            ).fetchone()[0]
            common = self.ask("search", "deploy")
            titled = {row[0] for row in db.execute(TITLED_DEPLOY)}
            assert len(common) == 20 and all(row["hits"] or row["id"] in titled for row in common)
            hits = [hit["message_id"] for row in common for hit in row["hits"]]
            said = "SELECT instr(coalesce(content, '') || coalesce(tool_calls, ''), 'deploy') FROM messages WHERE id = ?"
            assert all(db.execute(said, [hit]).fetchone()[0] for hit in hits)
        export = subprocess.Popen([self.petasos, "export", "-"], env=self.user.environment, stdout=subprocess.PIPE)
        exported = [len(json.loads(line)["messages"]) for line in export.stdout or []]
        assert (export.wait(), len(exported), sum(exported)) == (0, sessions, messages)
        assert all(finding["severity"] != "error" for finding in self.ask("doctor")["findings"])
        stats, found = self.ask("stats"), self.ask("search", "zanzibar", "--limit=-1", "--hits=-1")
        assert (stats["sessions"], stats["messages"]) == (sessions, messages)
        assert self.ask("insights", "--days=0")["total_tokens"] == tokens
        assert {hit["message_id"] for row in found for hit in row["hits"]} == needles
        assert self.ask("list")[0]["id"] == newest

    def command(self, *words: str) -> Side:
        return lambda: self.user.seconds(words)

    def races(self) -> Iterator[tuple[str, str, Side, Side]]:
        ours, hermes, out = self.petasos, self.hermes, str(self.user.home / "export.jsonl")
        for words in ["list", "stats"]:
            theirs = self.command(hermes, "sessions", words)
            yield f"`{words}`", f"`hermes sessions {words}`", self.command(ours, words), theirs
        yield "TUI to rows and transcript", "`hermes sessions list`", self.start, self.command(hermes, "sessions", "list")
        year = ["insights", "--days", "365"]
        yield "`insights --days 365`", "Hermes' own", self.command(ours, *year), self.command(hermes, *year)
        yield "Worst keystroke of `deploy`", "Hermes' search, in process", self.worst_keystroke, self.hermes_search
        theirs = self.command(hermes, "sessions", "export", out)
        yield "`export`", "Hermes' own", self.command(ours, "export", out, "--force"), theirs
        yield "`space`", "`petasos export -`", self.command(ours, "space"), self.command(ours, "export", "-")
        yield "`secrets`", "`petasos export -`", self.command(ours, "secrets"), self.command(ours, "export", "-")
        listing = self.command(ours, "list")
        yield "`activity` of a day", "`petasos list`", self.command(ours, "activity", "--since", self.last_day()), listing
        yield "`jobs`", "`petasos list`", self.command(ours, "jobs"), listing
        complete = self.command(ours, "search", "kumquat.rs", "--limit=-1")
        yield "`files kumquat.rs`", "a complete search for it", self.command(ours, "files", "kumquat.rs"), complete
        # Hermes' own check needs a newer SQLite than some Pythons have.
        yield "`doctor`", "`petasos list`", self.command(ours, "doctor"), listing

    def last_day(self) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.ask("list")[0]["last_active"] - 86_400))

    def tagged(self) -> Iterator[str]:
        """The second home shares the store by a link, and has a tag and a note for each session."""
        user = User(self.user.home / "tagged")
        shutil.rmtree(user.home, ignore_errors=True)
        (user.home / ".hermes/.petasos").mkdir(parents=True)
        (user.home / ".hermes/state.db").symlink_to(self.store)
        with closing(sqlite3.connect(self.store)) as db:
            starts = db.execute("SELECT id, started_at FROM sessions").fetchall()
        entries = {id: {"started_at": start, "tags": ["work"], "note": "Read it again."} for id, start in starts}
        (user.home / ".hermes/.petasos/tags.json").write_text(json.dumps({"version": 1, "sessions": entries}))
        assert json.loads(user.output([self.petasos, "--json", "list"]))[0]["tags"] == ["work"]
        tagged, plain = in_turn(lambda: user.seconds([self.petasos, "list"]), self.command(self.petasos, "list"))
        shutil.rmtree(user.home)
        yield f"| `list` with every session tagged; with none | {tagged}; {plain} |"

    def start(self) -> float:
        with Screen(self.user, [self.petasos]) as screen:
            return screen.seconds_until(showing("│ you "))

    def worst_keystroke(self) -> float:
        with Screen(self.user, [self.petasos]) as screen:
            screen.seconds_until(showing("│ you "))
            times = []
            for length in range(1, 7):
                screen.press("deploy"[length - 1])
                times.append(screen.seconds_until(marking("deploy"[:length])))
            return max(times)

    def hermes_search(self) -> float:
        return float(self.user.output([self.python, "-c", TIME_SEARCH]))

    def marathon(self) -> Iterator[str]:
        """Steps between Marathon and the short conversation that started after it."""
        long = self.ask("show", "Marathon")
        since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(long["session"]["last_active"] - 1))
        window = ["--after", since, "--before", f"{time.time() - long['session']['last_active'] - 80_000:.0f}s"]
        rows = self.ask("list", "--limit=-1", *window)
        short = self.ask("show", rows[-2]["id"])
        last = long["messages"][-1]["text"].split()[-1]

        def first(shown: Any) -> str:
            return " ".join(shown["messages"][0]["text"].split()[:4])

        steps = {
            "a short conversation": (UP, showing(first(short), "│ you ")),
            "Marathon": (DOWN, showing(first(long), "│ you ")),
            "its end": ("\tG", showing(last + " ┃")),
        }
        runs: dict[str, list[float]] = {name: [] for name in steps}
        with Screen(self.user, [self.petasos, "browse", *window]) as screen:
            screen.seconds_until(showing("│ you "))
            screen.press(END)
            screen.seconds_until(showing(first(long)))
            for _ in range(7):
                for name, (keys, test) in steps.items():
                    screen.press(keys)
                    runs[name].append(screen.seconds_until(test))
                screen.press("\t")
        yield "| Opening " + "; ".join(runs) + " | " + "; ".join(str(Sample(it)) for it in runs.values()) + " |"

    def memory(self) -> Iterator[str]:
        for words in ["list", "stats", "search deploy", "export -", "doctor --deep"]:
            yield f"| Peak memory of `{words}` | {self.user.usage([self.petasos, *words.split()])[0]:.0f} MiB |"
        with Screen(self.user, [self.petasos]) as screen:
            for keys in [END, "Marathon", "\t"] + [PAGE_DOWN * 50] * 60:
                screen.press(keys)
                screen.until_quiet(0.05 if keys.startswith(PAGE_DOWN) else 2)
            peak = screen.counter("status", "VmHWM") / 1024
        yield f"| Peak memory of the TUI, after the whole list and Marathon | {peak:.0f} MiB |"

    def idle(self) -> Iterator[str]:
        with Screen(self.user, [self.petasos]) as screen:
            screen.until_quiet(2)
            screen.press("/activity 30\r")
            # A read that a key has caused can be put off for ten seconds.
            screen.until_quiet(12)
            read, cpu = screen.counter("io", "rchar"), screen.cpu_seconds()
            time.sleep(20)
            read, cpu = screen.counter("io", "rchar") - read, screen.cpu_seconds() - cpu
        yield f"| An idle TUI in the Activity view, over 20 s | {read} bytes read, {cpu * 5:.2f}% of a core |"

    def with_a_copy(self) -> User:
        """For measures whose writes stay."""
        user = User(self.user.home / "copy")
        shutil.rmtree(user.home, ignore_errors=True)
        (user.home / ".hermes").mkdir(parents=True)
        shutil.copyfile(self.store, user.home / ".hermes/state.db")
        os.sync()
        return user

    def prune(self) -> Iterator[str]:
        user = self.with_a_copy()
        command = [self.petasos, "--json", "prune", "--source=cron", "--before=2026-05-01"]
        gone = json.loads(user.output([*command, "--dry-run"]))
        started = time.perf_counter()
        peak = user.usage([*command, "--yes"])[0]
        seconds = time.perf_counter() - started
        shutil.rmtree(user.home)
        work = f"`prune` of {gone['sessions']:,} sessions and {gone['messages']:,} messages"
        yield f"| Peak memory and time of {work} | {peak:.0f} MiB, {seconds:.0f} s |"

    def keep(self) -> Iterator[str]:
        user = self.with_a_copy()
        store, kept = user.home / ".hermes/state.db", user.home / ".hermes/.petasos/kept/kept.db"
        command, peaks = [self.petasos, "keep"], []

        def first_keep() -> float:
            kept.unlink(missing_ok=True)
            started = time.perf_counter()
            peaks.append(user.usage(command)[0])
            return time.perf_counter() - started

        ours, theirs = in_turn(first_keep, lambda: copy_with_bare_sqlite(store, kept, user.home / "bare.db"))
        yield f"| A first `keep`; bare SQLite | {ours}; {theirs}; {ours.median / theirs.median:.2f} times as long |"
        share = kept.stat().st_size / store.stat().st_size
        yield f"| Its peak memory; the kept store's size | {max(peaks):.0f} MiB; {share:.0%} of the store |"

        def after_a_write() -> float:
            os.utime(store)
            return user.seconds(command)

        untouched = Sample([user.seconds(command) for _ in range(5)])
        touched = Sample([after_a_write() for _ in range(5)])
        yield f"| A second `keep`; the same after any write to the store | {untouched}; {touched} |"
        shutil.rmtree(user.home)

    def gateway(self) -> Iterator[str]:
        user = self.with_a_copy()

        def start_writer() -> subprocess.Popen[bytes]:
            writer = subprocess.Popen([self.python, "-c", TIME_WRITES], env=user.environment, stdout=subprocess.PIPE)
            assert writer.stdout and writer.stdout.readline() == b"ready\n"
            return writer

        def milliseconds(writer: subprocess.Popen[bytes], wait: Callable[[float], object] = time.sleep) -> list[float]:
            while writer.poll() is None:
                wait(0.1)
            return [float(line) * 1000 for line in writer.communicate()[0].split()]

        alone, beside, shares = [], [], []
        milliseconds(start_writer())
        # In turn, and each side first as often as the other, since the disk, the machine and the growing store drift by
        # more than the difference that is sought.
        for with_tui in [False, True, True, False] * 15:
            if not with_tui:
                alone += milliseconds(start_writer())
                continue
            with Screen(user, [self.petasos]) as screen:
                screen.until_quiet(2)
                writer, started, cpu = start_writer(), time.monotonic(), screen.cpu_seconds()
                beside += milliseconds(writer, screen.until_quiet)
                shares.append((screen.cpu_seconds() - cpu) / (time.monotonic() - started))
        shutil.rmtree(user.home)
        yield f"| The TUI beside ten writes a second | {statistics.median(shares):.1%} of a core |"
        for name, at in [("median", 9), ("95th percentile", 18)]:
            times = ", ".join(f"{statistics.quantiles(it, n=20)[at]:.2f} ms" for it in (alone, beside))
            yield f"| Hermes' {name} write, alone and beside the TUI | {times} |"

    def cold(self) -> Iterator[str]:
        for words in ["list", "search zanzibar"]:
            with self.store.open("rb") as store:
                os.fsync(store.fileno())
                os.posix_fadvise(store.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            started = time.perf_counter()
            megabytes = self.user.usage([self.petasos, *words.split()])[1]
            yield f"| `{words}` with a cold cache | {time.perf_counter() - started:.2f} s, {megabytes:.0f} MB read |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["--petasos", "--hermes", "--cache"]:
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--store", choices=SESSIONS, action="append")
    parser.add_argument("--only", action="append", help="a word of a row, or one of: " + ", ".join(PARTS + TABLES))
    options = parser.parse_args()

    def wanted(name: str) -> bool:
        return not options.only or any(word in name for word in options.only)

    for name in [] if options.only == ["extremes"] else options.store or SESSIONS:
        bench = Bench(options, name)
        bench.check_answers()
        print(f"\n## The {name} store\n\n| Work | petasos | Against | Its time | Ratio |\n|---|---|---|---|---|")
        for work, peer, our_side, their_side in bench.races():
            if wanted(work):
                ours, theirs = in_turn(our_side, their_side)
                print(f"| {work} | {ours} | {peer} | {theirs} | {theirs.median / ours.median:.1f}× |", flush=True)
        tables = {
            "agentsview": agentsview.table(bench.petasos, str(Path(sys.executable).with_name("agentsview")), bench.user),
            "hosts": hosts.table(bench.petasos, bench.user),
        }
        if wanted("layout"):
            inline = with_store(options.cache / "stores" / name, "0.19.0", SESSIONS[name])
            tables["layout"] = layouts.table(bench.petasos, bench.user, inline)
        for table, lines in tables.items():
            for line in lines if wanted(table) else []:
                print(line, flush=True)
        (bench.user.home / "export.jsonl").unlink(missing_ok=True)
        print("\n| Measure | Result |\n|---|---|")
        for part in [getattr(bench, it) for it in PARTS]:
            for line in part() if wanted(part.__name__) else []:
                print(line, flush=True)
    if wanted("extremes"):
        print("\n## Extremes\n")
        for line in extremes.table(str(options.petasos), options.cache / "stores/extreme"):
            print(line, flush=True)


if __name__ == "__main__":
    main()
