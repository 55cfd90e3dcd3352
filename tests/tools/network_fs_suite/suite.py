"""The suite for network file systems. tests/tools/network_fs starts it inside the guest."""

import argparse
import shutil
import subprocess
import sys
import time
import traceback
from collections.abc import Callable

import cases
from home import PETASOS, Home, Mount

MOUNTS = [
    Mount("nfs4", ("nfs4.2", "nfs4.1"), shares_locks=True, holds_links=True),
    Mount("nfs3", ("nfs3", "nfs3"), shares_locks=True, holds_links=True),
    Mount("nfs3-nolock", ("nfs3", "nfs3"), "nolock", holds_links=True),
    Mount("smb", ("smb", "smb"), can_write=False),
    Mount("smb-nobrl", ("smb", "smb"), "nobrl"),
    Mount("smb-links", ("smb", "smb"), "nobrl,mfsymlinks", holds_links=True),
    Mount("sshfs", ("sshfs", "sshfs")),
    Mount("sshfs-links", ("sshfs", "sshfs"), "no_contain_symlinks", holds_links=True),
]
Case = tuple[Callable[[Home, str], None], str]


def cases_for(mount: Mount, is_short: bool) -> list[Case]:
    def in_both_modes(*wanted: Callable[[Home, str], None]) -> list[Case]:
        return [(case, mode) for case in wanted for mode in ("wal", "delete")]

    if not mount.can_write:
        return in_both_modes(cases.no_lock_upgrade)
    if mount.name.endswith("-links"):
        return in_both_modes(cases.relocate)
    chosen = [(cases.one_machine, "wal"), (cases.hermes_crashed, "wal"), *in_both_modes(cases.second_machine)]
    if not is_short:
        chosen += [(cases.one_machine, "delete"), *in_both_modes(cases.hermes_on_this_machine, cases.relocate)]
        chosen += in_both_modes(cases.petasos_on_both)
    if not is_short and mount.shares_locks:
        chosen += [(cases.browser, "wal"), (cases.deleted_wal, "wal"), (cases.squashed_root, "wal")]
        chosen += in_both_modes(cases.store_removed)
    return chosen


def passes(mount: Mount, case: Callable[[Home, str], None], mode: str, model: str) -> bool:
    print(f"{mount.name}: {case.__name__} in {mode} mode:", end=" ")
    started, home = time.monotonic(), Home(mount, mode, model)
    try:
        case(home, mode)
        home.check()
    except Exception:  # noqa: BLE001 - the other cases still run
        print("FAILED", traceback.format_exc(), sep="\n")
        return False
    print(f"ok, {time.monotonic() - started:.0f} s")
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/tools/network_fs")
    parser.add_argument("--short", action="store_true", help="only the cases that could lose data")
    parser.add_argument("--only", metavar="CASE", default="", help="only the cases whose name has this")
    parser.add_argument("mounts", nargs="*", metavar="MOUNT", help=", ".join(mount.name for mount in MOUNTS))
    options = parser.parse_args()
    shutil.copy("petasos", PETASOS)
    outcomes = []
    with subprocess.Popen([sys.executable, "stand_in_model.py"], stdout=subprocess.PIPE, text=True) as model:
        try:
            url = next(iter(model.stdout or [])).strip()
            for mount in MOUNTS:
                if mount.name in options.mounts or not options.mounts:
                    mount.attach()
                    chosen = [it for it in cases_for(mount, options.short) if options.only in it[0].__name__]
                    outcomes += [passes(mount, case, mode, url) for case, mode in chosen]
        finally:
            model.terminate()
    print(f"{sum(outcomes)} of {len(outcomes)} cases passed.")
    return 0 if outcomes and all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
