#!/usr/bin/env python3
"""Checks the licence of everything that goes into the program, and writes the notices that they ask for."""

import argparse
import io
import json
import re
import subprocess
import sys
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGETS = [f"{cpu}-{system}" for cpu in ("x86_64", "aarch64") for system in ("unknown-linux-gnu", "apple-darwin")]
ALLOWED = {"0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "ISC", "MIT", "Unicode-3.0", "Unlicense", "Zlib"}
NO_NOTICE_NEEDED = {"0BSD", "Unlicense", "Zlib"}
# The MPL binds only the crate's own files, which we do not change. The notices say where their source is.
EXCEPTIONS = {"option-ext": "MPL-2.0"}
# two-face's `LicenseType`, in its order. The first and last permit everything and ask for nothing.
GRAMMAR_LICENCES = ["Sublime", "MIT", "BSD-2-Clause", "BSD-2-Clause", "Unlicense", "BSD-3-Clause", "Apache-2.0", "WTFPL"]
NOTICE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
PREFACE = """\
petasos contains the work of others, under the terms below.

The source of each crate is at https://crates.io/crates/NAME/VERSION. The grammars that colour code come
with the crate two-face, and were gathered by the bat project. SQLite is in the public domain. Rust's
standard library is copyright The Rust Project Contributors, under the MIT or the Apache-2.0 licence.
"""


@dataclass(frozen=True)
class Work:
    name: str
    licence: str
    texts: list[str]
    is_allowed: bool


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def permits(expression: str, allowed: set[str]) -> bool:
    """Whether an SPDX expression can be met with `allowed` alone. Older crates write `/` for OR."""
    while inner := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(inner[0], min(allowed) if permits(inner[1], allowed) else "refused")
    choices = re.split(r" OR |/", expression)
    return any(all(name.strip() in allowed for name in choice.split(" AND ")) for choice in choices)


def notices_in(folder: Path) -> list[str]:
    """A crate keeps the terms of code or data that it took from elsewhere beside that code."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.suffix != ".rs")
    return [path.read_text("utf-8", "replace") for path in files if NOTICE_FILE.match(path.name)]


def grammars(two_face: Path) -> list[Work]:
    """What `two_face::acknowledgement::listing().for_syntaxes()` returns. Its themes are not in the program."""
    listing = io.BytesIO(zlib.decompress((two_face / "generated/acknowledgements_full.bin").read_bytes()))

    def number(size: int) -> int:
        return int.from_bytes(listing.read(size), "little")

    def entry() -> Work:
        licence, text, path = GRAMMAR_LICENCES[number(4)], listing.read(number(8)), listing.read(number(8))
        return Work(f"the grammars in {Path(path.decode()).parent}", licence, [text.decode()], is_allowed=True)

    found, _themes = ([entry() for _ in range(number(8))] for _ in range(2))
    if not found or listing.read():
        sys.exit("two-face has changed the format of its acknowledgements")
    return found


def works() -> list[Work]:
    # Only `cargo tree` leaves out what the tests alone turn on.
    tree = cargo("tree", "--edges=normal", "--prefix=none", *(f"--target={target}" for target in TARGETS))
    used = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = json.loads(cargo("metadata", "--format-version=1", *(f"--filter-platform={target}" for target in TARGETS)))
    found = []
    for crate in metadata["packages"]:
        name, version, licence = crate["name"], crate["version"], crate["license"] or "no stated licence"
        if crate["source"] and (name, f"v{version}") in used:
            folder = Path(crate["manifest_path"]).parent
            is_allowed = permits(licence, ALLOWED) or EXCEPTIONS.get(name) == licence
            found.append(Work(f"{name} {version}", licence, notices_in(folder), is_allowed))
            found += grammars(folder) if name == "two-face" else []
    return found


def notices(found: list[Work]) -> str:
    """Each text once, after the names of all that it covers."""
    covered: dict[str, dict[str, None]] = defaultdict(dict)
    for work in found:
        for text in work.texts:
            covered[text.strip()][f"{work.name} ({work.licence})"] = None
    sections = ("\n".join(["=" * 100, *names, "-" * 100, "", text, ""]) for text, names in covered.items())
    return "\n".join([PREFACE, *sections])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notices", type=Path, metavar="FILE", help="write the notices there")
    destination = parser.parse_args().notices
    found = works()
    faults = [f"{work.name}: {work.licence} is not allowed" for work in found if not work.is_allowed]
    silent = (work for work in found if not work.texts and not permits(work.licence, NO_NOTICE_NEEDED))
    faults += [f"{work.name}: it has no licence file to pass on" for work in silent]
    if faults:
        sys.exit("\n".join(faults))
    if destination:
        destination.write_text(notices(found), "utf-8")
    print(f"The licences of {len(found)} crates and grammars are in order.")


if __name__ == "__main__":
    main()
