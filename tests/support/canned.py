"""An HTTP server that gives prepared answers, for faults that a real one cannot be made to show."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.support.serving import QuietHandler, serving


@dataclass
class Answer:
    """`body` is sent as it is if bytes, and as JSON otherwise. With `hold`, the connection then stays open."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    hold: bool = False


@dataclass
class Canned:
    url: str
    requests: list  # of (path, headers, JSON body)


def recorded(path):
    """The answer in one of the corpus's recordings."""
    exchange = json.loads(path.read_text())
    kind = {name.lower(): value for name, value in exchange["headers"].items()}["content-type"]
    body = exchange["body"] if "body" in exchange else exchange["body_text"].encode()
    return Answer(body, exchange["status"], {"content-type": kind})


@contextmanager
def canned(*answers):
    """Gives `answers` in order, and the last one from then on."""
    requests, closing = [], threading.Event()

    class Handler(QuietHandler):
        def do_POST(self):
            sent = self.rfile.read(int(self.headers.get("content-length", 0)))
            requests.append((self.path, self.headers, json.loads(sent) if sent else None))
            answer = answers[min(len(requests), len(answers)) - 1]
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode())
            if answer.hold:
                closing.wait()

        do_GET = do_POST

    with serving(Handler) as server:
        try:
            yield Canned(server.url, requests)
        finally:
            closing.set()
