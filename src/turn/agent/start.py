# Starts Hermes 0.13 to 0.19 for a turn that nobody watches. Those releases cannot read a prompt from a file,
# and have no setting that denies a dangerous command at once.
#     python -c THIS script|code ENTRY deny|yolo SESSION ARGUMENTS... < PROMPT
#
# ARGUMENTS name a session that does not exist. The real one and the prompt are handed over only after the
# changes below have been seen to work, so a Hermes that they miss runs no turn.
import sys

# With -c, Python would import from the working directory.
sys.path[:] = [folder for folder in sys.path if folder]

import importlib.util
import json
import os
import runpy
from typing import Any

kind, entry, policy, session, *arguments = sys.argv[1:]
prompt = sys.stdin.buffer.read().decode("utf-8")
with open(os.devnull) as nothing:
    os.dup2(nothing.fileno(), 0)


def replace(module: Any, name: str, value: object) -> object:
    former = getattr(module, name)
    setattr(module, name, value)
    return former


def deny_dangerous_commands() -> None:
    approval: Any = importlib.import_module("tools.approval")
    replace(approval, "_get_approval_mode", lambda *_, **__: "manual")
    replace(approval, "prompt_dangerous_approval", lambda *_, **__: "deny")
    replace(approval, "load_permanent", lambda *_, **__: None)
    replace(approval, "_permanent_approved", set())
    os.environ["HERMES_INTERACTIVE"] = "1"
    # A script can run any command, and these releases ask nobody about it.
    refusal = {"status": "blocked", "error": "BLOCKED: execute_code needs an approval, and no user is present."}
    replace(importlib.import_module("tools.code_execution_tool"), "execute_code", lambda *_, **__: json.dumps(refusal))

    # The trial must not reach the user's plugins, or wait for the download of a scanner.
    scanner = importlib.import_module("tools.tirith_security")
    hook = replace(approval, "_fire_approval_hook", lambda *_, **__: None)
    scan = replace(scanner, "check_command_security", lambda *_, **__: {"action": "allow"})
    if approval.check_all_command_guards("rm -rf /nonexistent/petasos-trial", "local")["approved"]:
        raise RuntimeError("it approved a trial of rm -rf")
    replace(approval, "_fire_approval_hook", hook)
    replace(scanner, "check_command_security", scan)


def take_over(cli: Any) -> None:
    chat = cli.main

    def main(**options: object) -> object:
        settings = getattr(cli, "CLI_CONFIG", {})
        for section in ("approvals", "clarify"):
            settings[section] = {**(settings.get(section) or {}), "timeout": 0}
        if policy == "deny":
            try:
                deny_dangerous_commands()
            except Exception as error:  # noqa: BLE001 - whatever went wrong, no turn may run
                sys.exit(f"petasos-cannot-deny: {error}")
        return chat(**{**options, "resume": session, "query": prompt})

    cli.main = main


class AfterImport:
    """Changes the module `cli` once Hermes has loaded it. Loading it earlier would fix the wrong profile."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name != "cli":
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_change(module: Any) -> None:
                load(module)
                take_over(module)

            spec.loader.exec_module = load_and_change
        return spec


sys.meta_path.insert(0, AfterImport())
if kind == "script":
    sys.path.insert(0, os.path.dirname(os.path.realpath(entry)))
    sys.argv = [entry, *arguments]
    runpy.run_path(entry, run_name="__main__")
else:
    sys.argv = ["-c", *arguments]
    exec(entry, {"__name__": "__main__"})  # noqa: S102 - the launcher's own program
