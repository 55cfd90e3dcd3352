"""What is tried on each mount. Every case ends with Home.check."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from home import PETASOS, USER, Home, require

DOCKER = "20260601_091228_ee65f5"
TURN = ("--engine", "direct", "-z", "hello", "--resume")


def write_a_little(home: Home) -> None:
    home.run("title", DOCKER, "Renamed")
    home.saved.append(home.run("branch", DOCKER).stdout.strip())
    home.run("delete", "-y", DOCKER)
    home.run("undo")
    home.run(*TURN, "scripted")
    home.saved += [DOCKER, "scripted"]
    require(home.run("title", DOCKER).stdout == "Renamed\n", "the title is lost")


def one_machine(home: Home, mode: str) -> None:
    """Only what needs the store alone takes --force, and only in DELETE mode, where no WAL shows who has it."""
    force = ["--force"] if mode == "delete" else []
    for read in (["list"], ["search", "docker"], ["status"], ["trash"], ["export", home.here / "all.jsonl", "--include-inactive"]):
        require("warning" not in home.run(*read).stderr, f"{read} warned")
    write_a_little(home)
    home.run("pin", DOCKER)
    home.run("doctor", "--deep")
    home.run("restore", "-y", home.run("backup", "--json").json()["path"], *force)
    home.run("optimize", *force)
    (home.local / "config.yaml").write_text((home.on_server / "config.yaml").read_text())
    home.run(*TURN, "first", "--home", home.here / "new", "--config", home.local / "config.yaml")
    home.run("set-journal-mode", "delete", "-y")
    require("journal_mode: delete" in (home.on_server / "config.yaml").read_text(), "Hermes was not told")


def relocate(home: Home, mode: str) -> None:
    force = ["--force"] if mode == "delete" else []
    home.run("relocate", home.there / "stores", *force, exits=1).says("not on a local disk")
    if not home.mount.holds_links:
        home.run("relocate", home.local / "stores", *force, exits=1).says("nothing was moved", "mount")
        require(not list(home.local.rglob("state.db")), "a copy was left")
        home.run("title", DOCKER, "Still here")
        return
    home.run("relocate", home.local / "stores", *force)
    home.run(*TURN, "away")
    home.run("relocate", "--back")
    home.saved.append("away")


def hermes_on_this_machine(home: Home, mode: str) -> None:
    with home.writer(home.here):
        write_a_little(home)
        home.run("backup")
        home.run("optimize", "--force", exits=75)
    home.run("title", DOCKER, "Afterwards")


def hermes_crashed(home: Home, mode: str) -> None:
    with home.writer(home.here) as writer:
        writer.process.kill()
    home.run("title", DOCKER, "Too soon", "--wait", "600", exits=75).says("petasos repair --force")
    home.run("doctor").says("petasos repair --force")
    home.run("repair", "--force")
    home.run("title", DOCKER, "In time")


def second_machine(home: Home, mode: str) -> None:
    home.run("list")  # This machine now remembers that there is no WAL.
    with home.writer(home.there) as writer:
        for _ in range(3):
            before = set(writer.saved)
            read = home.run("list", "--limit", "-1", "--json")
            require(before <= {row["id"] for row in read.json()} or "stale" in read.stderr, "a read was stale in silence")
        require(home.run("status", "--json").json()["holders"]["unknown"], "the holders count as known")
        home.run("backup", home.local / "backup.db", exits=0 if home.mount.shares_locks else None)
        if mode == "delete" and home.mount.shares_locks:
            write_a_little(home)
            home.saved += [home.run("branch", DOCKER).stdout.strip() for _ in range(4)]
        else:
            for action in (("title", DOCKER, "No"), ("branch", DOCKER), ("delete", "-y", DOCKER), (*TURN, "no")):
                refusal = home.run(*action, "--wait", "600", exits=75).says("another machine")
            print(f"(refused in {refusal.seconds:.1f} s; a list takes {read.seconds:.1f} s)", end=" ")
        home.run("optimize", exits=75).says("--force")
        home.run("relocate", home.local / "stores", exits=75)
        if mode == "wal":
            home.run("set-journal-mode", "delete", exits=75)
        if mode == "wal" and home.mount.shares_locks:
            home.run("repair", "--force", exits=75)
    home.run("set-journal-mode", "delete", "-y")
    home.run("title", DOCKER, "Afterwards")


def petasos_on_both(home: Home, mode: str) -> None:
    def branch_often(place: Path) -> list[str]:
        outcomes = [home.run("branch", DOCKER, "--home", place, exits=None) for _ in range(4)]
        require(all(outcome.code in (0, 75) for outcome in outcomes), outcomes)
        return [outcome.stdout.strip() for outcome in outcomes if outcome.code == 0]

    with ThreadPoolExecutor() as threads:
        for made in threads.map(branch_often, (home.here, home.there)):
            home.saved += made
    require(len(home.saved) >= (8 if home.mount.shares_locks else 1), f"only {home.saved} were made")


def browser(home: Home, mode: str) -> None:
    def tmux(*arguments: str) -> str:
        environment = {"HOME": str(home.local), "HERMES_HOME": str(home.here), "PATH": "/usr/bin", "LANG": "C.UTF-8"}
        command = ["tmux", "-S", str(home.local / "tmux"), *arguments]
        return subprocess.check_output(command, env=environment, user=USER, group=USER, text=True)

    def sees(text: str) -> None:
        for _ in range(240):
            screen = " ".join(tmux("capture-pane", "-p").split())
            if text in screen:
                return
            time.sleep(0.5)
        require(False, f"{text!r} is not on the screen: {screen}")

    tmux("new-session", "-d", "-x", "150", "-y", "40", PETASOS)
    try:
        sees("The store is in WAL mode on")
        with home.writer(home.there):
            sees("may be stale")
            sees("(empty)")
            tmux("send-keys", "/title No", "Enter")
            sees("✗")
            sees("locking protocol")
        sees("The store is in WAL mode on")
        tmux("send-keys", "/journal-mode", "Enter")
        sees("Switch to DELETE mode?")
        tmux("send-keys", "y")
        sees("The databases are in DELETE mode")
    finally:
        tmux("kill-server")


def deleted_wal(home: Home, mode: str) -> None:
    with home.writer(home.here):
        subprocess.run(["rm", "state.db-wal", "state.db-shm"], cwd=home.here, user=USER, group=USER, check=True)
        home.run("doctor", exits=1).says("writing to a deleted WAL")
        home.run("title", DOCKER, "Lost", exits=75).says("deleted")


def squashed_root(home: Home, mode: str) -> None:
    os.chmod(home.on_server, 0o777)
    os.chmod(home.on_server / "state.db", 0o666)
    home.run("pin", DOCKER, user=0, exits=1).says("root_squash")
    home.run("pin", DOCKER)


def no_lock_upgrade(home: Home, mode: str) -> None:
    for action in (("title", DOCKER, "No"), ("delete", "-y", DOCKER), (*TURN, "no"), ("optimize",), ("doctor",)):
        home.run(*action, exits=1).says("nobrl")
    require(home.run("trash", "--json").json() == [], "an entry was left")
    home.run("backup")
    with home.writer(home.on_server if mode == "delete" else home.there) as writer:
        before = set(writer.saved)
        read = home.run("list", "--limit", "-1", "--json")
        require(before <= {row["id"] for row in read.json()} or "stale" in read.stderr, "a read was stale in silence")
        home.run("title", DOCKER, "No", exits=1).says("nobrl")


def store_removed(home: Home, mode: str) -> None:
    home.run("export", home.local / "all.jsonl", "--include-inactive")
    for path in home.on_server.glob("state.db*"):
        path.unlink()
    home.run("import", home.local / "all.jsonl")
    home.saved.append(DOCKER)
