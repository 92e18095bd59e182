"""Made-up model calls, reported to a real recorder as the bridge reports them."""

import itertools
from contextlib import contextmanager

from dshw.capture.recorder import Recorder
from dshw.settings.loading import load_config
from tests.support.attached import until
from tests.support.logs import NOW_MS

TOOLS = [{"name": "read", "description": "Read a file.", "parameters": {"type": "object"}}]


def message(text, role="user"):
    return {"role": role, "content": [{"type": "text", "text": text}]}


class Bridge:
    def __init__(self, home):
        self.receipts, self._numbers, self._ended = [], itertools.count(1), 0
        self.recorder = Recorder(home, load_config(), self.receipts.append)

    def begin(self, session, *texts, step=(1, 1), **options):
        number = next(self._numbers)
        options = {"sessionId": session, "provider": "deepseek", "model": "pro", "tools": TOOLS} | options
        messages = [message(text) if isinstance(text, str) else text for text in texts]
        request = {"slot": 0, "keep": 0, "messages": messages, "names": list(options), "changed": options}
        when = {"call": number, "time": NOW_MS - 60_000 + number, "turn": step[0], "step": step[1]}
        self.recorder.add("call_begin", when | request)
        return number

    def stream(self, number, text, kind="text"):
        chunk = {"type": f"{kind}-delta", "index": int(kind == "text"), "text": text}
        self.recorder.add("call_chunks", {"call": number, "chunks": [chunk]})

    def end(self, number, answer="", status=None, wait=True):
        reason = {"kind": "error", "failure": {"message": answer, "status": status}} if status else {"kind": "stop"}
        block = {"type": "block-end", "index": 1, "block": {"type": "text", "text": answer}}
        usage = {"type": "usage", "usage": {"inputTokens": 1200, "outputTokens": 34}}
        chunks = [*([] if status else [block, usage]), {"type": "finish", "reason": reason}]
        self.recorder.add("call_end", {"call": number, "time": NOW_MS - 58_500 + number, "chunks": chunks})
        self._ended += 1
        if wait:
            until(lambda: sum(receipt.done for receipt in self.receipts) == self._ended, "the call to be stored")

    def call(self, session, *texts, answer="Done.", status=None, wait=True, **options):
        self.end(self.begin(session, *texts, **options), answer, status, wait)


@contextmanager
def recording(home):
    bridge = Bridge(home)
    try:
        yield bridge
    finally:
        bridge.recorder.close()
