"""A Hermes that writes, is killed or closes, stays away for a moment, and comes back."""

import itertools
import json
import signal
import subprocess
import sys
from pathlib import Path

from rig import Rig, require


class Gateway:
    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.saved: dict[int, str] = {}
        self.seconds: list[float] = []

    def run(self) -> None:
        rig, dice = self.rig, self.rig.dice("gateway")
        for life in itertools.count():
            writes = dice.randint(20, 400) if dice.random() < 0.9 else 1200  # Hermes merges its indexes at 1,000.
            self.live(f"gateway-{rig.seed}-{life}", writes, is_doomed=dice.random() < 0.7, delay=dice.uniform(0, 0.15))
            if rig.over.wait(dice.uniform(0, 3)):
                return

    def live(self, name: str, writes: int, is_doomed: bool, delay: float) -> None:
        rig, errors = self.rig, self.rig.folder / "gateway.stderr"
        command = [sys.executable, "-B", str(Path(__file__).with_name("hermes_writer.py")), name, str(writes + 10)]
        with (
            errors.open("w") as stderr,
            subprocess.Popen(command, env=rig.environment, stdout=subprocess.PIPE, stderr=stderr, text=True) as writer,
        ):
            for number, line in enumerate(writer.stdout or []):
                row, mark, seconds = json.loads(line)
                require(row not in self.saved, f"Hermes was given the message id {row} twice")
                self.saved[row] = mark
                self.seconds.append(seconds)
                rig.count("Hermes' writes", "done")
                if rig.over.is_set() or is_doomed and number == writes:
                    rig.over.wait(delay)
                    writer.kill()
        # Hermes 0.20 and later say at each start that they avoid WAL with an old SQLite.
        said = [line for line in errors.read_text().splitlines() if "WAL-reset corruption bug" not in line]
        require(writer.returncode in (0, -signal.SIGKILL) and not said, f"Hermes failed or warned: {said}")
        if writer.returncode:
            rig.count("Hermes' writes", "killed")

    def check(self) -> None:
        stored = dict(self.rig.rows("SELECT id, content FROM messages WHERE session_id GLOB 'gateway-*'"))
        lost = [mark for row, mark in self.saved.items() if mark not in stored.get(row, "")]
        require(self.saved and not lost, f"of {len(self.saved)} writes of Hermes, these are lost: {lost}")
