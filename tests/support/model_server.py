"""A stand-in for an OpenAI-compatible server on loopback, for answers and failures that a real one gives at random."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def fix(text, *changes):
    return {"text": text, "changes": [dict(zip(("kind", "name", "value"), each, strict=True)) for each in changes]}


def answer(*fixes, cause="The keeper was given too long a watch.", evidence=()):
    return {"cause": cause, "evidence": [{"line": line, "quote": quote} for line, quote in evidence], "fixes": fixes}


GOOD = answer(
    fix("Shorten the context.", ("set-flag", "--max-model-len", "4096")), evidence=[(9, "lighthouse keeper overslept")]
)


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.may_answer = threading.Event()  # While it is clear, white space trickles.
        self.may_answer.set()
        self.says(GOOD)

    def says(self, content, finish_reason="stop"):
        message = {"role": "assistant", "content": content if isinstance(content, str) else json.dumps(content)}
        self.sends(200, {"model": "served", "choices": [{"message": message, "finish_reason": finish_reason}]})

    def sends(self, status, body, headers=None):
        self.reply = status, body if isinstance(body, bytes) else json.dumps(body).encode(), headers or {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.may_answer.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = body["messages"][0]["content"]
        self.server.requests.append(SimpleNamespace(path=self.path, headers=self.headers, json=body, text=text))
        status, reply, headers = self.server.reply
        with contextlib.suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            while not self.server.may_answer.wait(0.1):
                self.wfile.write(b" ")
            self.wfile.write(reply)

    def log_message(self, *args):
        pass
