"""The browser in a pseudo-terminal, under keys that search, scroll and change the view."""

import contextlib
import os
import pty
import random
import select
import subprocess
import termios
import time

from rig import HANG_SECONDS, Rig, require

UP, DOWN, PAGE_DOWN, HOME, END = "\x1b[A", "\x1b[B", "\x1b[6~", "\x1b[H", "\x1b[F"
TAB, SHIFT_TAB, ESC, CTRL_L, CTRL_N, CTRL_C = "\t", "\x1b[Z", "\x1b[27u", "\x0c", "\x0e", "\x03"
# With no Enter, no slash and no capital, nothing here can change the store.
KEYS = [UP, DOWN, DOWN, DOWN, PAGE_DOWN, HOME, END, TAB, SHIFT_TAB, ESC, ESC, ESC, CTRL_L, CTRL_N]
SEARCHES = ["kiln ", "cone six ", "灯塔 ", "step ", "glaze ", "source:telegram "]
SIZES = [(24, 80), (32, 120), (50, 200)]


class Browser:
    def __init__(self, rig: Rig) -> None:
        self.rig = rig

    def run(self) -> None:
        dice = self.rig.dice("browser")
        while not self.rig.over.is_set():
            terminal, its_end = pty.openpty()
            termios.tcsetwinsize(terminal, dice.choice(SIZES))
            # `setsid --ctty` makes it the program's own terminal, and keeps the process id.
            command = ["setsid", "--ctty", str(self.rig.program)]
            with subprocess.Popen(command, env=self.rig.environment, stdin=its_end, stdout=its_end, stderr=its_end) as browser:
                os.close(its_end)
                try:
                    self.use(browser, terminal, dice)
                finally:
                    browser.kill()
                    os.close(terminal)

    def use(self, browser: subprocess.Popen[bytes], terminal: int, dice: random.Random) -> None:
        self.watch(terminal, until=b"petasos")
        for _ in range(dice.randint(10, 200)):
            if self.rig.over.is_set():
                break
            os.write(terminal, dice.choice(KEYS if dice.random() < 0.85 else SEARCHES).encode())
            shown = self.watch(terminal, seconds=dice.uniform(0, 0.8))
            require(browser.poll() is None, f"the browser ended with {browser.returncode}: {shown[-2000:]!r}")
            for alarm in (b"damaged", b"malformed", b"cannot"):
                require(alarm not in shown, f"the browser raised an alarm: {shown[max(shown.find(alarm) - 300, 0) :][:900]!r}")
            self.rig.count("keys in the browser", "done")
        if dice.random() < 0.7:
            self.rig.count("keys in the browser", "killed")
            return
        # Ctrl-C would go to an editor that is still open.
        self.watch(terminal, seconds=3)
        os.write(terminal, CTRL_C.encode())
        self.watch(terminal, until=b"\x1b[?1049l")
        require(browser.wait(HANG_SECONDS) == 0, f"the browser quit with {browser.returncode}")

    @staticmethod
    def watch(terminal: int, seconds: float = HANG_SECONDS, until: bytes | None = None) -> bytes:
        shown, deadline = b"", time.monotonic() + seconds
        # Reading fails once the program has gone.
        with contextlib.suppress(OSError):
            while not (until and until in shown) and (left := deadline - time.monotonic()) > 0:
                if select.select([terminal], [], [], left)[0]:
                    shown += os.read(terminal, 1 << 16)
        require(not until or until in shown, f"the browser never wrote {until!r}: {shown[-2000:]!r}")
        return shown

    def check(self) -> None:
        require(self.rig.counts["keys in the browser", "done"], "the browser took no key")
