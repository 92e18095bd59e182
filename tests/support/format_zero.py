"""A session in format 0, event by event: a dropped stream that is retried, a call, and an answer."""

START_MS = 1_797_500_000_000
_PLACE, _SECOND = {"turn": 1, "step": 1}, {"turn": 1, "step": 2}
_ROUTE = {"provider": "deepseek-official", "model": "deepseek-v4-pro"}
_FAILURE = {"message": "The connection broke", "code": "TRANSPORT"}
_CALL = {"type": "tool-call", "id": "c1", "name": "bash", "arguments": '{"command": "false"}'}
_OUTPUT = {"type": "tool-result", "content": [{"type": "text", "text": "[exit code: 1]"}], "isError": False}


def _usage(fresh, cached, output):
    counts = {"inputTokens": fresh, "cacheReadTokens": cached, "outputTokens": output, "reasoningTokens": 1}
    return counts | {"totalTokens": fresh + cached + output}


def _chunk(place, **chunk):
    return "assistant/chunk", place | {"chunk": chunk}


def _answer(place, block, usage):
    return "assistant/message", place | {"message": {"content": [block], "source": _ROUTE}, "usage": usage}


_EVENTS = [
    ("turn/start", {"turn": 1}),
    ("step/start", _PLACE),
    ("user/message", {"content": [{"type": "text", "text": "Try it"}], "source": {"kind": "user"}}),
    ("request/header", {"header": {"config": _ROUTE, "tools": [], "system": "Be brief."}}),
    ("text-chunks", _PLACE | {"index": 0, "dt": [10, 10], "texts": ["", "I ", "wi"]}),
    _chunk(_PLACE, type="usage", usage=_usage(100, 0, 2)),
    _chunk(_PLACE, type="finish", reason={"kind": "error", "failure": _FAILURE}),
    ("llm/retry", _PLACE | {"retry": 1, "maxRetries": 5, "failure": _FAILURE}),
    ("llm/retry-started", _PLACE | {"retry": 1}),
    _chunk(_PLACE, type="tool-call-delta", name="bash", argumentsDelta=_CALL["arguments"]),
    _chunk(_PLACE, type="usage", usage=_usage(36, 64, 5)),
    _answer(_PLACE, _CALL, _usage(36, 64, 5)),
    ("tool/call", _PLACE | {"callId": "c1", "name": "bash", "arguments": _CALL["arguments"]}),
    ("tool/result", _PLACE | {"message": {"source": {"callId": "c1"}, "content": [_OUTPUT]}}),
    ("step/end", _PLACE),
    ("step/start", _SECOND),
    _answer(_SECOND, {"type": "text", "text": "It fails."}, _usage(50, 64, 3)),
    ("step/end", _SECOND),
    ("turn/end", {"turn": 1, "reason": {"kind": "completed"}}),
]


def _records():
    yield {"type": "session", "version": 0, "id": "old", "createdAt": START_MS, "cwd": "C:\\Users\\李\\my shop"}
    seq = 0
    for number, (kind, data) in enumerate(_EVENTS, 1):
        packed = "0" if kind.endswith("-chunks") else ""
        yield {"type": kind, f"seq{packed}": seq, f"time{packed}": START_MS + 100 * number, "data": data}
        seq += 1 + len(data.get("dt", ()))


RECORDS = list(_records())
