"""A session in format 0, event by event: a dropped stream that is retried, a call, and an answer."""

START_MS = 1_797_500_000_000
_PLACE, _SECOND = {"turn": 1, "step": 1}, {"turn": 1, "step": 2}
_ROUTE = {"provider": "deepseek-official", "model": "deepseek-v4-pro"}
_FAILURE = {"message": "The connection broke", "code": "TRANSPORT"}
_CALL = {"type": "tool-call", "id": "c1", "name": "bash", "arguments": '{"command": "false"}'}
_OUTPUT = {"toolCallId": "c1", "content": [{"type": "text", "text": "[exit code: 1]"}], "isError": False}
_RETRY = _PLACE | {"retryId": "r1", "retry": 1}
_POLICY = {"provider": _ROUTE["provider"], "mode": "normal", "policyKey": "default", "maxRetries": 5, "delayMs": 100}


def _message(id, role, block, **source):
    return {"id": id, "role": role, "content": [block], "source": source}


def _usage(fresh, cached, output):
    counts = {"inputTokens": fresh, "cacheReadTokens": cached, "outputTokens": output, "reasoningTokens": 1}
    return counts | {"totalTokens": fresh + cached + output}


def _chunk(place, **chunk):
    return "assistant/chunk", place | {"chunk": chunk}


def _answer(place, block, usage):
    message = _message(f"answer-{place['step']}", "assistant", block, kind="model", **_ROUTE)
    return "assistant/message", place | {"message": message, "usage": usage}


_EVENTS = [
    ("turn/start", {"turn": 1}),
    ("step/start", _PLACE),
    ("user/message", _message("prompt", "user", {"type": "text", "text": "Try it"}, kind="user")),
    ("request/header", {"header": {"config": _ROUTE, "tools": [], "system": "Be brief."}, "reason": "initial"}),
    ("text-chunks", _PLACE | {"index": 0, "dt": [10, 10], "texts": ["", "I ", "wi"]}),
    _chunk(_PLACE, type="usage", usage=_usage(100, 0, 2)),
    _chunk(_PLACE, type="finish", reason={"kind": "error", "failure": _FAILURE}),
    ("llm/retry", _RETRY | _POLICY | {"failure": _FAILURE}),
    ("llm/retry-started", _RETRY),
    _chunk(_PLACE, type="tool-call-delta", index=0, id="c1", name="bash", argumentsDelta=_CALL["arguments"]),
    _chunk(_PLACE, type="usage", usage=_usage(36, 64, 5)),
    _answer(_PLACE, _CALL, _usage(36, 64, 5)),
    ("tool/call", _PLACE | {"callId": "c1", "name": "bash", "arguments": _CALL["arguments"]}),
    (
        "tool/result",
        _PLACE | {"message": _message("c1", "user", {"type": "tool-result", **_OUTPUT}, kind="tool", callId="c1")},
    ),
    ("step/end", _PLACE),
    ("step/start", _SECOND),
    _answer(_SECOND, {"type": "text", "text": "It fails."}, _usage(50, 64, 3)),
    ("step/end", _SECOND),
    ("turn/end", {"turn": 1, "reason": {"kind": "completed"}}),
]


def _records():
    header = {"type": "session", "version": 0, "id": "old", "createdAt": START_MS, "delegationDepth": 0}
    yield header | {"cwd": "C:\\Users\\李\\my shop"}
    seq = 0
    for number, (kind, data) in enumerate(_EVENTS, 1):
        packed = "0" if kind.endswith("-chunks") else ""
        record = {"type": kind, f"seq{packed}": seq, f"time{packed}": START_MS + 100 * number, "data": data}
        if kind.endswith(("/message", "/result")):
            record["surfaceOp"] = "append"
        if data.get("message", {}).get("id") == "answer-1":
            record["sourceEventSeqs"] = [seq - 2, seq - 1]  # its chunks
        yield record
        seq += 1 + len(data.get("dt", ()))


RECORDS = list(_records())
