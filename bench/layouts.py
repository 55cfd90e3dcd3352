"""Search on the index layout of current Hermes, which leaves some text out, beside the inline layout of 0.19."""

import json
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from measure import Screen, User, in_turn, marking, showing

VERY_COMMON = ["file", "error", "test"]


def ask(db: sqlite3.Connection) -> tuple[list[str], str]:
    """A question of eight words, five of them the rarest of a prompt and its answer, and the session that it is about."""
    (session,) = db.execute(
        "SELECT id FROM sessions WHERE source = 'cli' AND message_count BETWEEN 20 AND 60 ORDER BY started_at LIMIT 1 OFFSET 50"
    ).fetchone()
    said = "SELECT content FROM messages WHERE session_id = ? AND role = ? AND content != '' ORDER BY id LIMIT 1"
    prompt, answer = (re.findall(r"[a-z]{7,}", db.execute(said, (session, role)).fetchone()[0]) for role in ["user", "assistant"])

    def rarest(words: list[str], count: int) -> list[str]:
        messages = {word: db.execute("SELECT count(*) FROM messages_fts(?)", [word]).fetchone()[0] for word in words}
        return sorted(messages, key=messages.__getitem__)[:count]

    words = list(dict.fromkeys(rarest(prompt, 2) + rarest(answer, 5)))[:5]
    assert len(words) == 5
    return words + VERY_COMMON, session


def table(petasos: str, current: User, inline: User) -> Iterator[str]:
    def search(user: User, *words: str) -> Callable[[], float]:
        return lambda: user.seconds([petasos, "search", *words])

    def keystroke(user: User) -> float:
        with Screen(user, [petasos]) as screen:
            screen.seconds_until(showing("│ you "))
            screen.press("zanziba")
            screen.seconds_until(marking("zanziba"))
            time.sleep(1)
            screen.press("r")
            return screen.seconds_until(marking("zanzibar"))

    with closing(sqlite3.connect(current.home / ".hermes/state.db")) as db:
        question, session = ask(db)
        late = {row[0] for row in db.execute("SELECT id FROM messages WHERE instr(content, 'quokka') > 8192")}
    found = json.loads(current.output([petasos, "--json", "search", "quokka", "--limit=-1", "--hits=-1"]))
    assert late and {hit["message_id"] for row in found for hit in row["hits"]} == late
    related = json.loads(current.output([petasos, "--json", "search", "--related", "--limit=5", *question]))
    assert any(session in row["segments"] for row in related)

    races = [
        ("`search --quick zanzibar`", search(current, "--quick", "zanzibar"), "`search zanzibar`, inline", search(inline, "zanzibar")),
        ("`search zanzibar`, complete", search(current, "zanzibar"), "the same, inline", search(inline, "zanzibar")),
        ("`list`", lambda: current.seconds([petasos, "list"]), "the same, inline", lambda: inline.seconds([petasos, "list"])),
        ("A keystroke to its first results", lambda: keystroke(current), "the same, inline", lambda: keystroke(inline)),
        ("A question with `--related`", search(current, "--related", *question), "`search deploy`", search(current, "deploy")),
    ]
    yield "\n| On the current layout | Time | Against | Its time | Share |\n|---|---|---|---|---|"
    for work, our_side, peer, their_side in races:
        ours, theirs = in_turn(our_side, their_side)
        yield f"| {work} | {ours} | {peer} | {theirs} | {ours.median / theirs.median:.2f} |"
    yield f"| Peak memory of that question | {current.usage([petasos, 'search', '--related', *question])[0]:.0f} MiB | | | |"
