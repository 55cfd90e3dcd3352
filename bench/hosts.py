"""Other machines, through a real OpenSSH server behind a relay that delays and counts what passes."""

import queue
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from measure import Screen, User, in_turn, marking, showing

ROUND_TRIP = 0.05
SLOW_ROUND_TRIP = 0.2
PORT = 2222


class Relay:
    """Listens on loopback, and passes each connection on to sshd."""

    def __init__(self, round_trip: float) -> None:
        self.delay, self.bytes = round_trip / 2, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            ends = self.listener.accept()[0], socket.create_connection(("127.0.0.1", PORT))
            for source, sink in [ends, ends[::-1]]:
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                pieces: queue.Queue[tuple[float, bytes]] = queue.Queue()
                threading.Thread(target=self.read, args=(source, pieces), daemon=True).start()
                threading.Thread(target=self.write, args=(sink, pieces), daemon=True).start()

    def read(self, source: socket.socket, pieces: queue.Queue[tuple[float, bytes]]) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.bytes += len(data)
                pieces.put((time.monotonic() + self.delay, data))
        pieces.put((0, b""))

    def write(self, sink: socket.socket, pieces: queue.Queue[tuple[float, bytes]]) -> None:
        with suppress(OSError):
            for due, data in iter(pieces.get, (0, b"")):
                time.sleep(max(0, due - time.monotonic()))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


def start_sshd(folder: Path) -> subprocess.Popen[bytes]:
    for name in ["host_key", "user_key"]:
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / "known_hosts").write_text("far " + (folder / "host_key.pub").read_text())
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{PORT}\nHostKey {folder}/host_key\nAuthorizedKeysFile {folder}/user_key.pub\n"
        f"PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\nMaxStartups 50\nSetEnv HOME={folder}\n"
    )
    # Root's sshd needs this folder, which only the system's own service makes.
    with suppress(PermissionError):
        Path("/run/sshd").mkdir(exist_ok=True)
    sshd = subprocess.Popen(["/usr/sbin/sshd", "-D", "-e", "-f", folder / "sshd_config"], stderr=subprocess.PIPE)
    assert sshd.stderr and b"listening" in sshd.stderr.readline()
    threading.Thread(target=sshd.stderr.read, daemon=True).start()
    return sshd


def table(petasos: str, store_owner: User) -> Iterator[str]:
    """Every host has the same store as this machine, but for `empty`."""
    folder = store_owner.home / "hosts"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / ".config/petasos").mkdir(parents=True)
    home, relay = store_owner.home / ".hermes", Relay(ROUND_TRIP)
    ssh = settings = ""
    for name, way in {"slow": Relay(SLOW_ROUND_TRIP), **{f"far{n}": relay for n in range(10)}}.items():
        ssh += f"Host {name}\nPort {way.listener.getsockname()[1]}\n"
        settings += f"[hosts.{name}]\nprogram = '{petasos}'\nhome = '{home}'\n"
    settings += f"[hosts.empty]\ncommand = 'env'\nprogram = '{petasos}'\nhome = '{folder}'\n"
    (folder / ".config/petasos/settings.toml").write_text(settings)
    (folder / "ssh_config").write_text(
        f"{ssh}Host *\nHostName 127.0.0.1\nHostKeyAlias far\nIdentityFile {folder}/user_key\nIdentitiesOnly yes\n"
        f"UserKnownHostsFile {folder}/known_hosts\nKexAlgorithms curve25519-sha256\n"
    )
    user, sshd = User(folder), start_sshd(folder)
    command = ["env", f"PETASOS_SSH=ssh -F {folder}/ssh_config", f"HERMES_HOME={home}", petasos]
    traffic = []

    def switch(screen: Screen, host: str, text: str) -> float:
        screen.press(f"/host {host}")
        screen.seconds_until(showing(f"› /host {host}"))
        screen.press("\r")
        return screen.seconds_until(showing(text))

    def first_screen(screen: Screen, host: str) -> float:
        switch(screen, "empty", "No conversations yet")
        before = relay.bytes
        seconds = switch(screen, host, "│ you ")
        traffic.append(relay.bytes - before)
        return seconds

    def keystroke(screen: Screen, host: str) -> float:
        switch(screen, host, "│ you ")
        screen.press("deplo")
        screen.seconds_until(marking("deplo"))
        screen.press("y")
        seconds = screen.seconds_until(marking("deploy"))
        screen.press("\x15")
        screen.seconds_until(showing("type to search"))
        return seconds

    def listing(*hosts: str) -> float:
        return user.seconds([*command, "list", *(f"--host={name}" for name in hosts)])

    try:
        yield "\n| With 50 ms of round trip | Time | Against | Its time | Round trips more |\n|---|---|---|---|---|"
        for work, measure in [("A first screen", first_screen), ("A keystroke of `deploy`", keystroke)]:
            with Screen(user, command) as screen:
                screen.seconds_until(showing("│ you "))
                far, near = in_turn(partial(measure, screen, "far0"), partial(measure, screen, "local"))
            trips = (far.median - near.median) / ROUND_TRIP
            yield f"| {work}, once connected | {far} | the same here | {near} | {trips:.1f} |"
        yield f"| Sent for a first screen, both ways | {max(traffic[2:]) / 1000:.0f} kB | | | |"
        nine = [f"far{n}" for n in range(9)]
        for hosts, last, what in [("ten hosts", "far9", "one of them"), ("nine, and one at 200 ms", "slow", "that one")]:
            ten, one = in_turn(partial(listing, *nine, last), partial(listing, last))
            yield f"| `list` on {hosts}, with logins | {ten} | {what} | {one} | |"
    finally:
        sshd.terminate()
        shutil.rmtree(folder)
