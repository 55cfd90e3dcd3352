"""Random actions on conversations of their own, and a record of what each must now be."""

import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from rig import Rig, require

MEAN_PAUSE = 0.5
JSON_PREFIX = "\0json:"
IMAGE = [{"type": "text", "text": "Is this glaze crawling?"}, {"type": "image_url", "image_url": {"url": "data:,AAAA"}}]


@dataclass(frozen=True)
class Conversation:
    messages: tuple[tuple[str, str], ...]
    title: str | None = None
    parent: str | None = None
    pinned: bool = False
    archived: bool = False

    def __repr__(self) -> str:
        return repr({**vars(self), "messages": len(self.messages)})


def as_stored(content: object) -> str:
    return content if isinstance(content, str) else JSON_PREFIX + json.dumps(content)


class Actions:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.dice, self.serial = rig, rig.dice("actions"), itertools.count()
        self.known: dict[str, Conversation] = {}
        # Those that can be acted on. A branch counts as running for ten minutes, so it is not among them.
        self.imported: list[str] = []
        self.pruned: dict[str, str] = {}

    def run(self) -> None:
        weights: dict[Callable[[], None], float] = {self.add: 4, self.title: 3, self.pin: 3, self.archive: 3, self.branch: 3}
        weights |= {self.delete_and_undo: 5, self.prune: 2, self.export: 2, self.doctor: 0.5}
        while not self.rig.over.wait(self.dice.uniform(0, 2 * MEAN_PAUSE)):
            (action,) = self.dice.choices(list(weights), list(weights.values()))
            (self.add if len(self.imported) < 5 else action)()

    def act(self, *arguments: str) -> Any:
        return self.rig.petasos(arguments[0], [*arguments], self.dice)

    def stored(self, session: str) -> Conversation | None:
        pins = self.rig.home / ".petasos/pins.json"
        pinned = pins.exists() and session in json.loads(pins.read_text())["sessions"]
        if self.rig.rows("SELECT 1 FROM pragma_table_info('sessions') WHERE name = 'pinned'"):
            pinned = self.rig.rows("SELECT pinned FROM sessions WHERE id = ?", session) == [(1,)]
        messages = tuple(self.rig.transcript(session))
        for title, parent, archived in self.rig.rows(
            "SELECT title, parent_session_id, archived FROM sessions WHERE id = ?", session
        ):
            return Conversation(messages, title, parent, pinned, bool(archived))
        require(not messages, f"{session} is gone, and {len(messages)} of its messages are not")
        return None

    def settle(self, session: str, answer: object, after: Conversation) -> None:
        """An action that answered has happened. One that was killed has happened in whole or not at all."""
        found, before = self.stored(session), self.known.get(session)
        allowed = [after] if answer is not None else [after, before]
        require(found in allowed, f"{session} is {found}, and should be one of {allowed}")
        if found:
            self.known[session] = found

    def add(self) -> None:
        session, dice = f"import-{next(self.serial)}", self.dice
        # The larger size takes several transactions to delete.
        size = dice.randint(1, 60) if dice.random() < 0.93 else 2500
        contents = [IMAGE if dice.random() < 0.03 else f"Firing {number} of {session}: 窑 cone six" for number in range(size)]
        messages = [{"role": ("user", "assistant")[at % 2], "content": it} for at, it in enumerate(contents)]
        record = {"id": session, "source": session, "started_at": 1e9, "ended_at": 1e9 + 60, "messages": messages}
        file = self.rig.folder / "import.jsonl"
        file.write_text(json.dumps(record))
        rows = tuple((str(it["role"]), as_stored(it["content"])) for it in messages)
        self.settle(session, self.act("import", str(file)), Conversation(rows))
        if session in self.known:
            self.imported.append(session)

    def title(self) -> None:
        session, title = self.dice.choice(self.imported), f"Title {next(self.serial)}"
        self.settle(session, self.act("title", session, title), replace(self.known[session], title=title))

    def pin(self) -> None:
        session = self.dice.choice(self.imported)
        after = replace(self.known[session], pinned=not self.known[session].pinned)
        self.settle(session, self.act("pin" if after.pinned else "unpin", session), after)

    def archive(self) -> None:
        session = self.dice.choice(self.imported)
        after = replace(self.known[session], archived=not self.known[session].archived)
        self.settle(session, self.act("archive" if after.archived else "unarchive", session), after)

    def branch(self) -> None:
        session, title = self.dice.choice(self.imported), f"Branch {next(self.serial)}"
        answer = self.act("branch", session, "--title", title)
        made = [branch for (branch,) in self.rig.rows("SELECT id FROM sessions WHERE title = ?", title)]
        require(answer is None or made == [answer["id"]], f"the branch {answer} is stored as {made}")
        for branch in made:
            self.settle(branch, made, Conversation(self.known[session].messages, title, session))

    def delete_and_undo(self) -> None:
        session = self.dice.choice(self.imported)
        if self.act("delete", session) is not None:
            require(self.stored(session) is None, f"{session} outlived its deletion")
        self.bring_back(session)

    def prune(self) -> None:
        session = self.dice.choice(self.imported)
        answer = self.act("prune", "--source", session, "--include-pinned", "--include-archived")
        if answer is None:
            self.bring_back(session)
        else:
            require(answer["conversations"] == 1 and self.stored(session) is None, f"{session} was not pruned: {answer}")
            self.imported.remove(session)
            self.pruned[answer["trash_id"]] = session

    def bring_back(self, session: str) -> None:
        """Undoes all that is in the trash but should not stay there, however often that is killed."""
        while strays := [it["id"] for it in self.rig.petasos("trash", ["trash"]) if it["id"] not in self.pruned]:
            # Any turn may finish an interrupted delete or undo first, and its entry is then gone.
            self.rig.petasos("undo", ["undo", strays[0]], self.dice, excuse="not_found")
        self.settle(session, strays, self.known[session])

    def export(self) -> None:
        session, file = self.dice.choice(self.imported), self.rig.folder / "export.jsonl"
        file.unlink(missing_ok=True)
        if self.act("export", str(file), "--session-id", session) is not None or file.exists():
            messages = tuple((it["role"], as_stored(it["content"])) for it in json.loads(file.read_text())["messages"])
            require(messages == self.known[session].messages, f"the export of {session} differs from it")

    def doctor(self) -> None:
        # It exits 1 on an error.
        self.act("doctor")

    def check(self) -> None:
        for entry, session in self.pruned.items():
            require(self.stored(session) is None, f"{session} came back by itself")
            self.rig.petasos("undo", ["undo", entry])
        for session, conversation in self.known.items():
            self.settle(session, conversation, conversation)
        others = self.rig.rows("SELECT id FROM sessions WHERE id NOT GLOB 'gateway-*' AND id NOT GLOB 'chain-*'")
        strangers = {session for (session,) in others} - set(self.known)
        require(not strangers, f"nobody made {strangers}")
