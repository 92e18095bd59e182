"""The harness's `web` front end, used as its page uses it: calls over HTTP, and approvals over a WebSocket."""

import json
import re
import uuid
from contextlib import contextmanager

import httpx
from websockets.sync.client import connect

from tests.support.attached import PATIENCE_S


class WebPage:
    def __init__(self, http, socket, workspace):
        self._http, self._socket, self._workspace = http, socket, workspace
        socket.send(json.dumps({"type": "open", "streamId": "1", "endpoint": "$events", "payload": {"args": {}}}))
        self._client = self._next("ready")["clientId"]

    def prompt(self, text):
        """Starts a session, and gives its id."""
        session = self._call("session/create", request={"cwd": str(self._workspace)})["sessionId"]
        message = {"requestId": str(uuid.uuid4()), "mode": "queue", "content": [{"type": "text", "text": text}]}
        self._call("session/prompt", request={"sessionId": session, **message})
        return session

    def asked(self):
        """Waits for the next approval or question, and gives its id."""
        return self._next("waterfall")["eventId"]

    def withdrawn(self):
        """Waits until one is withdrawn, and gives its id."""
        return self._next("cancel")["eventId"]

    def answer(self, id, value):
        self._call("$events/result", clientId=self._client, eventId=id, outcome={"kind": "result", "value": value})

    def _call(self, method, **args):
        message = {"type": "client-request", "rpcId": "1", "method": method, "payload": {"args": args}}
        result = self._http.post(f"/api/{method}", json=message).json()["result"]
        assert result["ok"], result
        return result.get("value")

    def _next(self, kind):
        while True:
            frame = json.loads(self._socket.recv(PATIENCE_S))
            assert frame["type"] == "item", frame
            if frame["value"]["type"] == kind:
                return frame["value"]


@contextmanager
def web_page(launch):
    with launch.process("web", "--no-open", "--port", "0") as process:
        entrance = next(found for line in process.stdout if (found := re.search(r"http://(127[\d.:]+)\S*", line)))
        with httpx.Client(base_url=f"http://{entrance[1]}", trust_env=False, timeout=PATIENCE_S) as http:
            http.get(entrance[0])  # signs in
            cookies = {"cookie": "; ".join(f"{name}={value}" for name, value in http.cookies.items())}
            with connect(f"ws://{entrance[1]}/api/remote.mux", additional_headers=cookies, proxy=None) as socket:
                yield WebPage(http, socket, launch.workspace)
