#!/usr/bin/env python3
"""Has the real Claude Code and Codex hold a conversation with a scripted model, and saves their histories as fixtures.

    npm install --prefix DIR @anthropic-ai/claude-code @openai/codex
    tests/tools/offline python3 tests/tools/agent_samples.py DIR tests/fixtures/agents

Each gets a scratch home and an emptied environment. The texts that they add by themselves are cut from the fixtures.
"""

import itertools
import json
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

PROMPTS = ["Count the kilns. The codeword is GLAZE.", "Now thank me."]
COMMAND = "echo three kilns"
# Under these keys the agents save their own prompts and tools.
PROMPT_KEYS = {"attachment", "rendered", "shape", "params", "base_instructions", "state"}
NUMBERS = itertools.count(1)

Event = dict[str, Any]


def claude_events(request: Event) -> list[Event]:
    said = json.dumps(request["messages"])
    blocks: list[tuple[Event, Event]] = [({"type": "text", "text": ""}, {"type": "text_delta", "text": answer(said)})]
    calls = bool(request.get("tools")) and "tool_result" not in said
    if calls:
        call = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {}}
        blocks = [
            ({"type": "thinking", "thinking": ""}, {"type": "thinking_delta", "thinking": "A command can tell."}),
            ({"type": "text", "text": ""}, {"type": "text_delta", "text": "I will look."}),
            (call, {"type": "input_json_delta", "partial_json": json.dumps({"command": COMMAND})}),
        ]
    usage = {"input_tokens": 100, "cache_read_input_tokens": 40, "output_tokens": 1}
    message = {"id": f"msg_{next(NUMBERS)}", "type": "message", "role": "assistant", "model": "stand-in", "content": []}
    events: list[Event] = [{"type": "message_start", "message": {**message, "usage": usage}}]
    for index, (block, delta) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    end = {"stop_reason": "tool_use" if calls else "end_turn"}
    return [*events, {"type": "message_delta", "delta": end, "usage": {"output_tokens": 7}}, {"type": "message_stop"}]


def codex_events(request: Event) -> list[Event]:
    said, number = json.dumps(request["input"]), next(NUMBERS)

    def reply(text: str) -> Event:
        return {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [{"type": "output_text", "text": text}]}

    items = [reply(answer(said))]
    if "function_call_output" not in said:
        items = [
            {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "A command can tell."}]},
            reply("I will look."),
            {"type": "function_call", "call_id": "call_1", "name": "exec_command", "arguments": json.dumps({"cmd": COMMAND})},
        ]
    usage = {"input_tokens": 140, "input_tokens_details": {"cached_tokens": 40}, "output_tokens": 7, "total_tokens": 147}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def answer(said: str) -> str:
    return "Thank you." if PROMPTS[1] in said else "There are three kilns."


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in claude_events(request) if "messages" in request else codex_events(request):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


def trimmed(value: Any) -> Any:
    """A tag around the agent's own text stays, since a reader goes by that."""
    if isinstance(value, dict):
        is_request = value.get("type") == "api-request-blob"
        return {key: "cut" if key in PROMPT_KEYS or is_request and key == "message" else trimmed(it) for key, it in value.items()}
    if isinstance(value, list):
        return [trimmed(inner) for inner in value]
    if isinstance(value, str) and value.startswith("<"):
        tag = value[1:].partition(">")[0]
        return f"<{tag}>cut</{tag}>"
    return value


def main(packages: Path, fixtures: Path, scratch: Path) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, node = f"http://127.0.0.1:{server.server_port}", Path(shutil.which("node") or sys.exit("node is missing"))
    environment = {"HOME": str(scratch), "PATH": f"{node.parent}:/usr/bin:/bin", "ANTHROPIC_BASE_URL": url}
    environment |= {"ANTHROPIC_API_KEY": "made-up", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    for folder in ["kilns", ".codex"]:
        (scratch / folder).mkdir()
    provider = f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{url}/v1"\n'
    settings = 'model = "stand-in"\nmodel_provider = "scripted"\nsandbox_mode = "danger-full-access"\n'
    (scratch / ".codex/config.toml").write_text(settings + provider)
    claude, codex = next(packages.glob("node_modules/@anthropic-ai/claude-code-*/claude")), packages / "node_modules/.bin/codex"
    commands: list[list[str | Path]] = [
        ["git", "init", "--quiet", "--initial-branch=firing"],
        [claude, "-p", PROMPTS[0], "--allowedTools", "Bash"],
        [claude, "-p", PROMPTS[1], "--continue"],
        [codex, "exec", PROMPTS[0]],
        [codex, "exec", "resume", "--last", PROMPTS[1]],
    ]
    for command in commands:
        subprocess.run(command, env=environment, cwd=scratch / "kilns", stdin=subprocess.DEVNULL, check=True, timeout=120)
    fixtures.mkdir(exist_ok=True)
    for name, pattern in [("claude", ".claude/projects/*/*.jsonl"), ("codex", ".codex/sessions/**/*.jsonl")]:
        (history,) = scratch.glob(pattern)
        lines = history.read_text().replace(str(scratch), "/home/user").splitlines()
        (fixtures / f"{name}.jsonl").write_text("".join(json.dumps(trimmed(json.loads(line))) + "\n" for line in lines))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as made:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(made))
