#!/usr/bin/env python3
"""Writes a large Hermes store of invented conversations, the same for the same arguments.

    make_big_store.py TEMPLATE.db OUT.db --sessions 2000

TEMPLATE.db gives the schema (any store under tests/fixtures/stores/); its rows are dropped.
The shape follows real stores: a system prompt of about 16 KB, which lies in the middle of each
session row or, from Hermes 0.20, in a table of its own, a record of each session's use by model,
about 50 messages a session with a long tail, bulky tool results, conversations interleaved on disk,
compression chains, branches, subagents, and one session of 10,000 messages ("Marathon").
The word "zanzibar" stands in one message of every 100th session; "the" stands nearly everywhere.
"quokka" ends some very long tool results, past the 8,192 characters that current Hermes indexes.
Cron sessions are runs of twelve jobs, of which every 30th failed, and a `cron` folder is written
beside OUT.db. Every 100th session edits "src/kumquat.rs".
"""

import argparse
import hashlib
import itertools
import json
import random
import shutil
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Session = dict[str, Any]

END = 1_797_000_000.0
SPAN = 300 * 86_400
COMMON = ["the", "to", "and", "of", "a", "in", "is", "for", "that", "with", "on", "it", "this"]
COMMON += ["file", "error", "test", "deploy", "build", "cache"]
JOBS = 12
SOURCES = ["cli"] * 4 + ["cron"] * 3 + ["telegram"] * 2 + ["discord"]
MODELS = ["nous/hermes-4-405b", "openai/gpt-5", "qwen/qwen3-coder", "local/llama"]
TOOLS = ["terminal", "read_file", "patch", "web_search", "search_files"]


class Prose:
    """Text with Zipf-distributed words, cut from one long prepared stream."""

    def __init__(self, rng: random.Random) -> None:
        syllables = [c + v for c in "bdfgklmnprstv" for v in "aeiou"]
        rare = ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(30_000)]
        words = COMMON + rare
        weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
        self.rng = rng
        self.stream = rng.choices(words, cum_weights=weights, k=2_000_000)

    def words(self, count: int) -> str:
        start = self.rng.randrange(len(self.stream) - count)
        return " ".join(self.stream[start : start + count])


def plan_sessions(rng: random.Random, prose: Prose, count: int) -> list[Session]:
    prompts = [prose.words(2_700) for _ in range(8)]
    rows: list[Session] = []
    for n in range(count):
        started = END - SPAN + SPAN * n / count
        length = 2 + 4 * min(400, int(rng.lognormvariate(1.9, 1.1)))
        row: Session = {
            "id": time.strftime("%Y%m%d_%H%M%S_", time.gmtime(started)) + f"{rng.getrandbits(24):06x}",
            "source": rng.choice(SOURCES),
            "model": rng.choice(MODELS),
            "model_config": None,
            "system_prompt": rng.choice(prompts),
            "parent_session_id": None,
            "started_at": started,
            "end_reason": "cli_close",
            "message_count": length,
            "tool_call_count": length // 4,
            "input_tokens": length * 900,
            "output_tokens": length * 120,
            "estimated_cost_usd": length * 0.002,
            "title": f"{prose.words(4)} {n}" if rng.random() < 0.6 else None,
        }
        row["cwd"] = f"/home/user/project-{n % 7}"
        kind = rng.random()
        if n == count // 2:
            row.update(title="Marathon", message_count=10_000, tool_call_count=2_500)
        elif rows and kind < 0.18 and rows[-1]["title"] != "Marathon":
            parent = rows[-1]
            row.update(parent_session_id=parent["id"], source=parent["source"])
            if kind < 0.08 and not parent["model_config"]:
                parent["end_reason"] = "compression"
            else:
                marker = "_branched_from" if kind < 0.11 else "_delegate_from"
                row["model_config"] = json.dumps({marker: parent["id"]})
        elif row["source"] == "cron":
            job, clock = f"{n % JOBS:012x}", time.gmtime(started)
            row.update(id=time.strftime(f"cron_{job}_%Y%m%d_%H%M%S", clock), end_reason="cron_complete")
            row["title"] = time.strftime(f"Job {n % JOBS} · %b %d %H:%M", clock)
        row["ended_at"] = started + row["message_count"] * 0.1
        rows.append(row)
    return rows


def share_prompts(db: sqlite3.Connection, rows: list[Session]) -> None:
    """A prompt names its day, so only the sessions of one day have the same."""
    db.execute("DELETE FROM system_prompts")
    for row in rows:
        prompt = row.pop("system_prompt") + time.strftime(" %Y-%m-%d", time.gmtime(row["started_at"]))
        row["system_prompt_hash"] = hashlib.sha256(prompt.encode()).hexdigest()
        db.execute("INSERT OR IGNORE INTO system_prompts VALUES (?, ?)", [row["system_prompt_hash"], prompt])


def conversation(rng: random.Random, prose: Prose, row: Session, needle: bool) -> Iterator[tuple[object, ...]]:
    tool = TOOLS[0]
    for i in range(row["message_count"]):
        at = row["started_at"] + i * 0.1
        if i % 4 == 0:
            text = prose.words(rng.randint(5, 50)) + (" zanzibar" if needle and i == 0 else "")
            yield row["id"], "user", text, None, None, None, at
        elif i % 4 == 3 or i == row["message_count"] - 1:
            yield row["id"], "assistant", prose.words(rng.randint(20, 160)), None, None, None, at
        elif i % 4 == 1:
            tool = rng.choice(TOOLS)
            words = prose.words(8)
            path = "src/kumquat.rs" if needle and tool == "patch" else f"src/{words.split()[0]}.rs"
            arguments = {"terminal": {"command": words}, "read_file": {"path": path}, "patch": {"path": path, "new_string": words}}
            function = {"name": tool, "arguments": json.dumps(arguments.get(tool, {"query": words}))}
            calls = json.dumps([{"id": f"call_{i}", "type": "function", "function": function}])
            yield row["id"], "assistant", "", None, calls, None, at
        else:
            size = min(20_000, int(rng.lognormvariate(4.6, 1.2)) + 1)
            late = " quokka" if size > 4_000 and row["message_count"] < 50 else ""
            yield row["id"], "tool", json.dumps({"output": prose.words(size) + late}), f"call_{i - 1}", None, tool, at


def write_cron(folder: Path, rows: list[Session]) -> None:
    """Hermes keeps a record of the latest 1,000 runs."""

    def iso(seconds: float) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(seconds))

    folder.mkdir(exist_ok=True)
    jobs = [
        {"id": f"{n:012x}", "name": f"Job {n}", "schedule_display": "every 12h", "next_run_at": iso(END + SPAN)}
        for n in range(JOBS)
    ]
    (folder / "jobs.json").write_text(json.dumps({"jobs": jobs}))
    (folder / "executions.db").unlink(missing_ok=True)
    db = sqlite3.connect(folder / "executions.db")
    db.execute("CREATE TABLE executions (job_id, status, claimed_at, started_at, finished_at, error)")
    for n, row in enumerate([row for row in rows if row["id"].startswith("cron_")][-1_000:]):
        status, error = ("completed", None) if n % 30 else ("failed", "RuntimeError: HTTP 429")
        start, end = iso(row["started_at"] - 5), iso(row["ended_at"] + 2)
        db.execute("INSERT INTO executions VALUES (?, ?, ?, ?, ?, ?)", [row["id"].split("_")[1], status, start, start, end, error])
    db.commit()
    db.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("template", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--sessions", type=int, default=2_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.out.exists():
        parser.error(f"{args.out} exists")
    args.out.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(args.template, args.out)

    rng = random.Random(args.seed)
    prose = Prose(rng)
    rows = plan_sessions(rng, prose, args.sessions)
    db = sqlite3.connect(args.out)
    db.executescript(
        "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-500000;"
        "DELETE FROM messages; DELETE FROM sessions;"
        "CREATE TEMP TABLE batch(a, b, c, d, e, f, g);"
    )
    tables = {row[0] for row in db.execute("SELECT name FROM sqlite_master")}
    if "system_prompts" in tables:
        share_prompts(db, rows)
    insert = f"INSERT INTO sessions ({', '.join(rows[0])}) VALUES ({', '.join(':' + c for c in rows[0])})"
    for start in range(0, len(rows), 8):
        group = rows[start : start + 8]
        db.executemany(insert, group)
        streams = [conversation(rng, prose, row, (start + k) % 100 == 0) for k, row in enumerate(group)]
        mixed = (message for turn in itertools.zip_longest(*streams) for message in turn if message)
        db.executemany("INSERT INTO batch VALUES (?, ?, ?, ?, ?, ?, ?)", mixed)
        db.execute(
            "INSERT INTO messages (session_id, role, content, tool_call_id, tool_calls, tool_name, timestamp)"
            " SELECT * FROM batch"
        )
        db.execute("DELETE FROM batch")
    if "session_model_usage" in tables:
        used = "model, input_tokens, output_tokens, estimated_cost_usd"
        db.execute("DELETE FROM session_model_usage")
        db.execute(
            f"INSERT INTO session_model_usage (session_id, {used}, first_seen, last_seen)"
            f" SELECT id, {used}, started_at, ended_at FROM sessions"
        )
    db.commit()
    db.execute("PRAGMA journal_mode=WAL")
    (messages,) = db.execute("SELECT count(*) FROM messages").fetchone()
    db.close()
    write_cron(args.out.with_name("cron"), rows)
    print(f"{len(rows)} sessions, {messages} messages, {args.out.stat().st_size / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
