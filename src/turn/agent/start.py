# Starts Hermes' own script for a turn that nobody watches.
#     python -c THIS SCRIPT keep-cwd|restore-cwd ARGUMENTS... < PROMPT
import sys

# With -c, Python would import from the working directory.
sys.path[:] = [folder for folder in sys.path if folder]

import importlib.util
import os
import runpy
from collections.abc import Callable
from typing import Any

script, directory, *arguments = sys.argv[1:]
prompt = sys.stdin.buffer.read().decode("utf-8")
with open(os.devnull) as nothing:
    os.dup2(nothing.fileno(), 0)


def ask_nobody(cli: Any) -> None:
    settings = getattr(cli, "CLI_CONFIG", {})
    for section in ("approvals", "clarify"):
        settings[section] = {**(settings.get(section) or {}), "timeout": 0}
    if directory == "keep-cwd" and hasattr(cli, "HermesCLI"):
        cli.HermesCLI._restore_session_cwd = lambda *_, **__: None


def approve_nothing(approval: Any) -> None:
    approval._get_approval_mode = lambda *_, **__: "manual"


class AfterImport:
    """Adjusts a module once Hermes has loaded it. Loading it earlier would fix the wrong profile."""

    def __init__(self) -> None:
        self.waiting: dict[str, Callable[[Any], None]] = {"cli": ask_nobody, "tools.approval": approve_nothing}

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        adjust = self.waiting.pop(name, None)
        spec: Any = adjust and importlib.util.find_spec(name)
        if adjust and spec and spec.loader:
            load = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (load(module), adjust(module))
        return spec


sys.meta_path.insert(0, AfterImport())
sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
sys.argv = [script] + [word + prompt if word == "--query=" else word for word in arguments]
runpy.run_path(script, run_name="__main__")
