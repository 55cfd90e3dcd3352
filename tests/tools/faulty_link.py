"""Stands between ssh and `petasos serve --stdio`, and spoils the link.

    faulty_link.py FOLDER cut PROGRAM...      ends the link at one message, counted over all runs
    faulty_link.py FOLDER corrupt PROGRAM...  changes a few values in each answer

FOLDER/number says which message, or gives the seed. A cut leaves FOLDER/cut, with the message that was lost.
While that and FOLDER/stay-down exist, no link comes up.
"""

import json
import os
import random
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any

folder, fault, *program = Path(sys.argv[1]), *sys.argv[2:]
number = int((folder / "number").read_text())
chance = random.Random(number)
counting = threading.Lock()
# Larger ones would overflow a sum, which only a debug build checks. A host that lies gets wrong totals either way.
NUMBERS = [0, 1, 2, 2**31, 2**53]
TEXTS = ["", "\x1b]0;owned\x07\x1b[2J", "é" * 300, "../../escaped", "/", "-oProxyCommand=touch owned"]


def corrupt(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: corrupt(inner) for name, inner in value.items()}
    is_hit = chance.random() < 0.08
    if isinstance(value, list):
        return chance.choice([[], value * 2, value[::-1]]) if is_hit else [corrupt(inner) for inner in value]
    if not is_hit or value is None:
        return value
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        # Most short words are the names of variants, and changing one would only make the answer unreadable.
        return chance.choice(TEXTS) if " " in value or len(value) > 14 else value
    return chance.choice(NUMBERS if isinstance(value, int) else [-1e300, 0.0, 1e300])


def spoil(line: bytes) -> bytes:
    if not line.strip() or b'"part":{"Event"' in line[:40] or b'{"Received"' in line[:12]:
        return line
    if fault == "corrupt":
        return json.dumps(corrupt_answer(json.loads(line))).encode() + b"\n" if b'"Done"' in line[:40] else line
    with counting, (folder / "messages").open("ab", buffering=0) as count:
        count.write(b".")
        if count.tell() == number:
            (folder / "cut").write_bytes(line[:200])
            os._exit(255)
    return line


def corrupt_answer(message: dict[str, Any]) -> dict[str, Any]:
    return {**message, "part": corrupt(message["part"])}


def relay(source: Any, sink: IO[bytes]) -> None:
    for line in source:
        sink.write(spoil(line))
        sink.flush()
    sink.close()


if (folder / "cut").exists() and (folder / "stay-down").exists():
    sys.exit(255)
server = subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
threading.Thread(target=relay, args=(sys.stdin.buffer, server.stdin), daemon=True).start()
relay(server.stdout, sys.stdout.buffer)
os._exit(server.wait())
