"""Turns the events of formats 0 to 3 into those of format 4. Events of format 4 pass through."""

from collections.abc import Iterable, Iterator

from dshw.sessions.dsh import upgrade
from dshw.sessions.dsh.rebuild.messages import text_message
from dshw.sessions.dsh.upgrade import Json

_ENDS_AN_ATTEMPT = frozenset({"llm/retry", "llm/retry-started", "step/start", "step/end", "turn/start", "turn/end"})
_NEVER_RESPELT = frozenset({"step/start", "step/end", "tool/call"})
_REPLACE = {"op": "replace"}  # with no stretch named, a system message replaces the system prompt


def in_format_4(records: Iterable[Json]) -> Iterator[Json]:
    prerelease, system_prompt = upgrade.Prerelease(), None
    deltas: list[Json] = []  # of the attempt that is being streamed, which were events of their own up to format 1
    for record in records:
        if not isinstance(data := record.get("data"), dict) or (not deltas and _is_current(record["type"], data)):
            yield record
            continue
        if record["type"] == "assistant/chunk" or record["type"] in upgrade.PACKED_RUNS:
            deltas.append(record)
            continue
        prerelease.respell(record)
        upgrade.to_format_4(record)
        if record["type"] == "assistant/message":
            record["data"].setdefault("stream", _stream(deltas))
            deltas = []
        elif deltas and record["type"] in _ENDS_AN_ATTEMPT:
            yield _attempt(deltas)
            deltas = []
        elif record["type"] == "request/header" and isinstance(data.get("header"), dict):
            text = upgrade.settings_to_format_4(data["header"])
            if isinstance(text, str) and text != system_prompt:
                system_prompt = text
                yield _system_message(record, text)
        yield record
    if deltas:
        yield _attempt(deltas)


def _is_current(kind: str, data: Json) -> bool:
    """Whether this is one of the commonest events, and plainly in format 4. Telling is quicker than respelling."""
    if kind == "tool/result":
        return isinstance(message := data.get("message"), dict) and message.get("role") == "tool"
    return kind in _NEVER_RESPELT or (kind == "assistant/message" and "stream" in data)


def _stream(deltas: list[Json]) -> list[Json]:
    return [
        {"type": "chunk", "time": delta["time"], "chunk": delta["data"].get("chunk")}
        if delta["type"] == "assistant/chunk"
        else {"type": delta["type"], "time0": delta["time"]}
        | {key: value for key, value in delta["data"].items() if key not in ("turn", "step")}
        for delta in deltas
    ]


def _attempt(deltas: list[Json]) -> Json:
    last = deltas[-1]
    data = {"turn": last["data"].get("turn"), "step": last["data"].get("step"), "stream": _stream(deltas)}
    return {"type": "assistant/attempt", "time": last["time"], "data": data}


def _system_message(request: Json, text: str) -> Json:
    message = text_message(f"system-prompt-{request['seq']}", "system", {"kind": "system-prompt"}, text)
    return {"type": "system/message", "time": request["time"], "data": {"message": message}, "surfaceOp": _REPLACE}
