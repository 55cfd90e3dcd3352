"""One conversation that a script continues turn by turn."""

import itertools
import threading

from rig import Rig, require

MEAN_PAUSE = 6.0
HERMES_SHARE = 0.02
# A real Hermes takes four seconds of CPU to start, so only one runs at a time.
HERMES_SEAT = threading.Lock()


class Chain:
    def __init__(self, rig: Rig, number: int) -> None:
        self.rig, self.id = rig, f"chain-{number}"
        self.replies: dict[str, str] = {}

    def run(self) -> None:
        dice = self.rig.dice(self.id)
        for number in itertools.count():
            if self.rig.over.wait(dice.uniform(0, 2 * MEAN_PAUSE)):
                return
            prompt = f"Step {number} of {self.id}. [[slow {dice.choice([0, 0, 0.05, 0.3])}]]"
            has_seat = dice.random() < HERMES_SHARE and HERMES_SEAT.acquire(blocking=False)
            engine = "hermes" if has_seat else "direct"
            try:
                turn = self.rig.petasos(f"turn, {engine}", ["-z", prompt, "--resume", self.id, "--engine", engine], dice)
            finally:
                if has_seat:
                    HERMES_SEAT.release()
            if turn is not None:
                # Hermes sometimes crashes as it exits. petasos must say so, and the turn is checked like any other.
                crashes = [it for it in turn["warnings"] if "Hermes crashed after its turn" in it["message"]]
                require(turn["saved"] and turn["warnings"] == crashes, f"{prompt}: {turn}")
                if crashes:
                    self.rig.count("turn, hermes, that crashed as it exited", "done")
                self.replies[prompt] = turn["reply"]

    def check(self) -> None:
        # One more turn waits for a Hermes that outlived its petasos, and takes back a prompt that was left alone.
        last = self.rig.petasos("turn, direct", ["-z", "The end.", "--resume", self.id, "--engine", "direct"])
        self.replies["The end."] = last["reply"]
        rows = self.rig.transcript(self.id)
        roles, texts = [role for role, _ in rows], [text for _, text in rows]
        require(roles == ["user", "assistant"] * (len(rows) // 2), f"{self.id} has half a turn: {rows}")
        stored = dict(zip(texts[::2], texts[1::2], strict=True))
        require(2 * len(stored) == len(rows), f"{self.id} has a turn twice: {rows}")
        kept = [turn for turn in stored.items() if turn[0] in self.replies]
        require(kept == list(self.replies.items()), f"{self.id} was told {self.replies}, and has {stored}")
        # The model says how many prompts it was sent.
        for place, reply in enumerate(stored.values(), 1):
            require(reply.startswith(f"turn={place} "), f"turn {place} of {self.id} lacked history: {reply}")
        counted = self.rig.rows("SELECT message_count FROM sessions WHERE id = ?", self.id)
        require(counted == [(len(rows),)], f"{self.id} has {len(rows)} messages, and counts {counted}")
