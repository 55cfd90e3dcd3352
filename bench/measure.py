"""Timing a command, and timing a full-screen program by what its screen shows."""

import ctypes
import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import termios
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyte

COLUMNS, LINES = 120, 32

Test = Callable[[pyte.Screen], bool]


def marking(word: str) -> Test:
    """Whether a row of the list has `word` marked as a match, which only results have."""

    def test(screen: pyte.Screen) -> bool:
        rows = (screen.buffer[line] for line in range(screen.lines))
        return any(word in "".join(row[x].data if row[x].underscore else " " for x in range(50)) for row in rows)

    return test


def showing(*texts: str) -> Test:
    return lambda screen: all(text in " ".join("".join(screen.display).split()) for text in texts)


@dataclass
class Sample:
    """The seconds that each run took."""

    runs: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.runs)

    def __str__(self) -> str:
        scale, unit = (1, "s") if self.median >= 1 else (1000, "ms")
        digits = 0 if self.median * scale >= 100 else 1
        low, middle, high = (f"{it * scale:.{digits}f}" for it in (min(self.runs), self.median, max(self.runs)))
        return f"{middle} {unit} ({low}–{high})"


def in_turn(ours: Callable[[], float], theirs: Callable[[], float]) -> tuple[Sample, Sample]:
    """Runs both sides alternately: 31 times, or down to three if that would take over 20 s.

    A first run of each warms the cache, and does not count.
    """
    ours()
    theirs()
    started = time.monotonic()
    our_runs: list[float] = []
    their_runs: list[float] = []
    while len(our_runs) < 3 or len(our_runs) < 31 and time.monotonic() - started < 20:
        our_runs.append(ours())
        their_runs.append(theirs())
    return Sample(our_runs), Sample(their_runs)


@dataclass
class User:
    """Runs programs with a folder as their user's home, and nothing of the real user's."""

    home: Path

    @property
    def environment(self) -> dict[str, str]:
        return {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "TERM": "xterm-256color", "LANG": "C.UTF-8"}

    def output(self, command: Sequence[str]) -> str:
        return subprocess.run(command, env=self.environment, check=True, capture_output=True, text=True).stdout

    def seconds(self, command: Sequence[str]) -> float:
        started = time.perf_counter()
        subprocess.run(command, env=self.environment, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return time.perf_counter() - started

    def usage(self, command: Sequence[str]) -> tuple[float, float]:
        """Peak memory in MiB, and MB read from the disk. A child of Python's would report Python's memory."""
        report = self.home / "usage.txt"
        self.seconds(["/usr/bin/time", "-f", "%M %I", "-o", str(report), *command])
        kibibytes, blocks = map(int, report.read_text().split())
        return kibibytes / 1024, blocks * 512 / 1e6


class Screen:
    """A program in a pseudo-terminal. Its output is emulated afterwards, so that costs it no time."""

    def __init__(self, user: User, command: Sequence[str]) -> None:
        self.terminal, other_end = pty.openpty()
        fcntl.ioctl(other_end, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
        self.screen = pyte.Screen(COLUMNS, LINES)
        self.stream = pyte.ByteStream(self.screen)
        self.since = time.perf_counter()
        self.process = subprocess.Popen(
            command, env=user.environment, stdin=other_end, stdout=other_end, stderr=other_end, start_new_session=True
        )
        os.close(other_end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()
        os.close(self.terminal)

    def press(self, keys: str) -> None:
        self.since = time.perf_counter()
        os.write(self.terminal, keys.encode())

    def until_quiet(self, seconds: float) -> list[tuple[float, bytes]]:
        pieces = []
        while select.select([self.terminal], [], [], seconds)[0]:
            pieces.append((time.perf_counter(), os.read(self.terminal, 1 << 16)))
        return pieces

    def seconds_until(self, shows: Test) -> float:
        """From the start, or from the last key, until the screen first passed the test."""
        times: list[float] = []
        while not times:
            for at, data in self.until_quiet(0.2):
                self.stream.feed(data)
                if not times and shows(self.screen):
                    times.append(at - self.since)
            if time.perf_counter() - self.since > 60:
                raise TimeoutError("\n".join(self.screen.display))
        return times[0]

    def counter(self, file: str, name: str) -> int:
        """A figure from a file of the process in /proc."""
        lines = Path(f"/proc/{self.process.pid}/{file}").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name + ":"))

    def cpu_seconds(self) -> float:
        """Of all its threads, with those that have ended."""
        clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock))
        return time.clock_gettime(clock.value)
