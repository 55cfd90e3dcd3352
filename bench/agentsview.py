"""petasos beside agentsview, which copies the store into an index of its own and answers through a daemon."""

import json
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import User, in_turn

EVERY_SESSION = ["--include-automated", "--include-children", "--include-one-shot"]


def table(petasos: str, agentsview: str, user: User) -> Iterator[str]:
    index = user.home / ".agentsview"
    shutil.rmtree(index, ignore_errors=True)
    started = time.perf_counter()
    user.output(["env", "AGENTSVIEW_NO_DAEMON=1", agentsview, "sync"])
    seconds, size = time.perf_counter() - started, sum(it.stat().st_size for it in index.rglob("*") if it.is_file())
    yield "\n| Work | petasos | agentsview | Ratio |\n|---|---|---|---|"
    yield f"| Indexing, before the first answer | none | {seconds:.0f} s, and {size / 1e9:.1f} GB of disk | |"
    user.output([agentsview, "daemon", "start"])
    try:
        # The daemon syncs again as it starts, and this waits for that.
        user.output([agentsview, "sync"])
        search = ["session", "search", "--limit=20", *EVERY_SESSION]
        assert json.loads(user.output([agentsview, *search, "--json", "zanzibar"]))["matches"]
        for ours, theirs in [
            ("list", ["session", "list", "--limit=20"]),
            ("search zanzibar", [*search, "zanzibar"]),
            ("search --quick zanzibar", [*search, "--fts", "zanzibar"]),
            ("search deploy", [*search, "--fts", "deploy"]),
        ]:
            commands = [petasos, *ours.split()], [agentsview, *theirs]
            our_time, their_time = in_turn(partial(user.seconds, commands[0]), partial(user.seconds, commands[1]))
            yield f"| `{ours}` | {our_time} | {their_time} | {their_time.median / our_time.median:.1f}× |"
        (record,) = index.glob("daemon.*.json")
        status = Path(f"/proc/{json.loads(record.read_text())['pid']}/status").read_text().splitlines()
        kibibytes = next(int(line.split()[1]) for line in status if line.startswith("VmRSS:"))
        yield f"| Memory between two questions | none | {kibibytes / 1024:.0f} MiB in its daemon | |"
    finally:
        user.output([agentsview, "daemon", "stop"])
        shutil.rmtree(index)
