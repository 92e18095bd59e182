"""The worker's end of the JSON lines that it exchanges with the bridge."""

import asyncio
import itertools
import json
import logging
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, BinaryIO, Self

from dshw.base import jsontext
from dshw.base.errors import DshwError

_MARK = b"\x1e"  # tells our messages from whatever a wrapper or site hook printed before us

log = logging.getLogger(__name__)


class Channel:
    """Any thread may send. A message with an `id` and a `method` is a request, and one with only an `id` answers it."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._sending = threading.Lock()
        self._ids = itertools.count(1)
        self._asked: dict[int, Future[dict[str, Any]]] = {}

    @classmethod
    def from_stdio(cls) -> Self:
        """Take over stdin and stdout, so that neither a stray print nor a child process can disturb them."""
        incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        os.dup2(nowhere, 1)
        return cls(incoming, outgoing)

    def messages(self) -> Iterator[dict[str, Any]]:
        """Yield the bridge's requests and notifications until it disconnects. Deliver answers to `ask` on the way."""
        with suppress(ConnectionError):
            for line in self._incoming:
                try:
                    message = json.loads(line)
                except (ValueError, RecursionError):
                    log.warning("Skipped an unreadable line of %d bytes from the bridge.", len(line))
                    continue
                if "method" in message:
                    yield message
                elif (asker := self._asked.pop(message["id"], None)) and asker.set_running_or_notify_cancel():
                    asker.set_result(message)

    def send(self, **message: object) -> None:
        line = _MARK + jsontext.dumps(message) + b"\n"
        with self._sending, suppress(OSError):  # the bridge has gone, which `messages` will notice
            self._outgoing.write(line)
            self._outgoing.flush()

    async def ask(self, method: str, params: dict[str, Any]) -> Any:
        id = next(self._ids)
        waiting = self._asked[id] = Future[dict[str, Any]]()
        try:
            self.send(id=id, method=method, params=params)
            answer = await asyncio.wrap_future(waiting)
        finally:
            self._asked.pop(id, None)
        if "error" in answer:
            raise DshwError("harness_error", "The harness could not do that: {why}", why=str(answer["error"]))
        return answer["result"]
