"""Appends messages through Hermes' own SessionDB, as a gateway does, and prints each one that was saved.

    hermes_writer.py NAME COUNT

A failed write ends it with a traceback, and Hermes' warnings go to stderr too.
"""

import itertools
import json
import logging
import random
import sys
import time

from hermes_state import SessionDB  # type: ignore[import-not-found]

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def main() -> None:
    name, count = sys.argv[1], int(sys.argv[2])
    logging.basicConfig(level=logging.WARNING)
    dice, store = random.Random(name), SessionDB()
    for part in itertools.count():
        session = f"{name}-{part}"
        store.create_session(session, "telegram", model="stand-in", system_prompt="Be brief. " * 1600)
        for number in range(dice.randint(1, 80)):
            mark = f"<{session} {number}>"
            text = mark + " the kiln is at cone six 灯塔" * dice.randint(1, 30)
            content = [{"type": "text", "text": text}, IMAGE] if dice.random() < 0.05 else text
            started = time.monotonic()
            row = store.append_message(session, ("user", "assistant")[number % 2], content)
            print(json.dumps([row, mark, time.monotonic() - started]), flush=True)
            count -= 1
            if count == 0:
                store.close()
                return
            time.sleep(dice.uniform(0, 0.15))
        store.end_session(session, "session_reset")


if __name__ == "__main__":
    main()
