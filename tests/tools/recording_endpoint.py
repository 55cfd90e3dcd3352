"""An endpoint for any host, which notes each request for a chat completion and answers it.

    recording_endpoint.py FOLDER

It prints two ports of 127.0.0.1. The first speaks plain HTTP and is also a proxy, which answers in place of any host with a
certificate from FOLDER/authority.pem. The second speaks TLS with that authority's own certificate. It calls nobody.
Each request is a line of FOLDER/requests.jsonl.
"""

import json
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

FOLDER = Path(sys.argv[1])
AUTHORITY, KEY = FOLDER / "authority.pem", FOLDER / "key.pem"
LOCK = threading.Lock()


def certificate(path: Path, name: str, *more: object) -> ssl.SSLContext:
    command = ["openssl", "req", "-x509", "-key", KEY, "-out", path, "-subj", f"/CN={name[-60:]}", *more]
    with LOCK:
        if not path.exists():
            subprocess.run(list(map(str, command)), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path, KEY)
    return context


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    tunnel = ""

    def log_message(self, *_: object) -> None:
        pass

    def do_CONNECT(self) -> None:
        host = self.path.rpartition(":")[0]
        extensions = ["-addext", f"subjectAltName=DNS:{host}", "-addext", "basicConstraints=CA:FALSE"]
        context = certificate(FOLDER / f"{host}.pem", host, "-CA", AUTHORITY, "-CAkey", KEY, *extensions)
        self.send_response(200)
        self.end_headers()
        self.request = context.wrap_socket(self.connection, server_side=True)
        self.tunnel, self.close_connection = f"https://{host}", False
        self.setup()

    def answer(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self) -> None:
        models = json.dumps({"data": [{"id": "the-only-one", "context_length": 1_000_000}]})
        self.answer(*((200, "application/json", models) if self.path == "/v1/models" else (404, "text/plain", "")))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        if "/chat/completions" not in self.path:
            return self.answer(404, "text/plain", "")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = {"address": self.tunnel + self.path, "headers": headers, "body": json.loads(body)}
        with LOCK, (FOLDER / "requests.jsonl").open("a") as log:
            log.write(json.dumps(request) + "\n")
        reply = {"role": "assistant", "content": "Noted."}
        whole = json.dumps({"id": "c", "choices": [{"index": 0, "delta": reply, "message": reply, "finish_reason": "stop"}]})
        if request["body"].get("stream"):
            return self.answer(200, "text/event-stream", f"data: {whole}\n\ndata: [DONE]\n\n")
        return self.answer(200, "application/json", whole)


class Server(ThreadingHTTPServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        """Clients hang up, and some refuse the certificate."""


subprocess.run(["openssl", "ecparam", "-genkey", "-name", "prime256v1", "-out", str(KEY)], check=True)
plain, secure = Server(("127.0.0.1", 0), Handler), Server(("127.0.0.1", 0), Handler)
own = certificate(AUTHORITY, "tests", "-addext", "subjectAltName=IP:127.0.0.1")
secure.socket = own.wrap_socket(secure.socket, server_side=True)
threading.Thread(target=secure.serve_forever, daemon=True).start()
print(plain.server_port, secure.server_port, flush=True)
plain.serve_forever()
