"""Keeps a store open and commits a session every 0.3 s, as a Hermes would, until its input ends.

    sqlite_writer.py STORE

It prints the id of each session that was committed. Any failure ends it with a traceback.
"""

import itertools
import os
import select
import sqlite3
import sys
import time


def main() -> None:
    store = sqlite3.connect(sys.argv[1], timeout=60, isolation_level=None)
    for number in itertools.count():
        name = f"writer-{os.getpid()}-{number}"
        store.execute("INSERT INTO sessions (id, source, started_at) VALUES (?, 'cli', ?)", (name, time.time()))
        print(name, flush=True)
        if select.select([sys.stdin], [], [], 0.3)[0]:
            store.close()
            return


if __name__ == "__main__":
    main()
