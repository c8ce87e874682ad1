"""An OpenAI-compatible server on loopback that does what a script says."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Seen(NamedTuple):
    path: str
    body: dict
    authorization: str | None
    time: float

    @property
    def prompt(self):
        content = self.body["messages"][0]["content"] if "messages" in self.body else self.body["prompt"]
        return content if isinstance(content, str) else content[1]["text"]


def raw(status, content=b"", length=None, **headers):
    """A reply of any form. With `length`, the connection closes before the body is whole."""

    def send(handler):
        handler.send_response(status)
        handler.send_header("Content-Length", str(length or len(content)))
        for name, value in headers.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(content)

    return send


def completion(choice, tokens=100):
    choice = {"finish_reason": "stop"} | choice
    return raw(
        200, json.dumps({"choices": [choice]} | ({"usage": {"total_tokens": tokens}} if tokens else {})).encode()
    )


def said(text, finish="stop", tokens=100):
    return completion({"message": {"role": "assistant", "content": text}, "finish_reason": finish}, tokens)


def hang_up(handler):
    pass


def silence(handler):
    """Until the client gives up."""
    handler.rfile.read(1)


def drip(handler):
    raw(200, length=10**6)(handler)
    while True:
        handler.wfile.write(b" ")
        time.sleep(0.02)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextlib.contextmanager
def serving(script):
    """`script` gets each request as `Seen`, and returns the answer's text or one of the replies above."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen = Seen(self.path, body, self.headers["Authorization"], time.monotonic())
            server.seen.append(seen)
            reply = server.script(seen)
            with contextlib.suppress(OSError):
                (said(reply) if isinstance(reply, str) else reply)(self)

        def log_message(self, *arguments):
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        server.script, server.seen, server.url = script, [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
