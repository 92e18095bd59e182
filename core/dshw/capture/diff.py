"""Compares two calls. Their messages are aligned first, so one inserted message is one change."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, Literal

from msgspec import Struct

from dshw.base.diffs import line_diff
from dshw.capture.calls import CallPayload, Json

# What a message says to the model. Its id and source are the harness's own notes, and differ between any two runs.
_SENT = ("role", "content", "toolCallId", "isError")


class CallChange(Struct, frozen=True):
    kind: Literal["added", "removed", "changed"]
    part: Literal["option", "tool", "message", "response"]
    name: str  # of the option or tool; or the message's role
    a: int | None = None  # a message's position in each request, from 0
    b: int | None = None
    before: str = ""
    after: str = ""

    def lines(self) -> list[str]:
        """Return the change as the lines of a unified diff."""
        return line_diff(self.before, self.after, context=2)


class Diff(Struct, frozen=True):
    changes: list[CallChange]
    shared_messages: int  # how many messages the requests start with in common, which is what a cache can reuse


def diff(a: CallPayload, b: CallPayload) -> Diff:
    said_a, said_b = ([_sent(message) for message in each.request["messages"]] for each in (a, b))
    shared = next((i for i, (x, y) in enumerate(zip_longest(said_a, said_b)) if x != y), len(said_a))
    changes = [
        *_by_name("option", _options(a.request), _options(b.request)),
        *_by_name("tool", _tools(a.request), _tools(b.request)),
        *_aligned(a.request["messages"], b.request["messages"], said_a, said_b, shared),
        *_by_name("response", _outcome(a), _outcome(b)),
    ]
    return Diff(changes, shared)


def readable(value: Any) -> str:
    """Return a message, a list of blocks or any other value as text to read."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(item, dict) and "type" in item for item in value):
        return "\n".join(map(readable, value))
    if isinstance(value, dict):
        if "content" in value and ("role" in value or value.get("type") == "tool-result"):
            return readable(value["content"])
        if value.get("type") in ("text", "reasoning"):
            return f"{'(reasoning) ' if value['type'] == 'reasoning' else ''}{value.get('text', '')}"
        if value.get("type") == "tool-call":
            return f"{value.get('name')} {value.get('arguments', '')}"
    return _json(value)


def role_of(message: Any) -> str:
    return str(message.get("role")) if isinstance(message, dict) else "?"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1, sort_keys=True)


def _sent(message: Any) -> str:
    return _json({name: message[name] for name in _SENT if name in message} if isinstance(message, dict) else message)


def _options(request: Json) -> Json:
    options = {name: value for name, value in request.items() if name not in ("messages", "tools", "toolHistory")}
    return options | {"sessionId": None}  # which the model never sees


def _tools(request: Json) -> Json:
    tools = request.get("tools")
    return {str(tool.get("name")): tool for tool in tools if isinstance(tool, dict)} if isinstance(tools, list) else {}


def _outcome(payload: CallPayload) -> Json:
    response = payload.response
    return {"answer": readable(response.blocks), **({"error": response.error} if response.error else {})}


def _by_name(part: Literal["option", "tool", "response"], a: Json, b: Json) -> Iterator[CallChange]:
    for name in a | b:
        if name not in a:
            yield CallChange("added", part, name, after=readable(b[name]))
        elif name not in b:
            yield CallChange("removed", part, name, before=readable(a[name]))
        elif a[name] != b[name]:
            yield CallChange("changed", part, name, before=readable(a[name]), after=readable(b[name]))
    order_a, order_b = [name for name in a if name in b], [name for name in b if name in a]
    if part == "tool" and order_a != order_b:  # which is enough to miss the cache
        yield CallChange("changed", part, "(order)", before="\n".join(order_a), after="\n".join(order_b))


def _aligned(a: list[Any], b: list[Any], said_a: list[str], said_b: list[str], shared: int) -> Iterator[CallChange]:
    matcher = SequenceMatcher(None, said_a[shared:], said_b[shared:], autojunk=False)
    for tag, a_start, a_end, b_start, b_end in matcher.get_opcodes():
        if tag == "equal":
            continue
        for i, j in zip_longest(range(shared + a_start, shared + a_end), range(shared + b_start, shared + b_end)):
            if i is not None and j is not None and role_of(a[i]) == role_of(b[j]):
                texts = readable(a[i]), readable(b[j])
                yield CallChange(
                    "changed",
                    "message",
                    role_of(a[i]),
                    i,
                    j,
                    *(texts if len(set(texts)) > 1 else (said_a[i], said_b[j])),
                )
                continue
            if i is not None:
                yield CallChange("removed", "message", role_of(a[i]), a=i, before=readable(a[i]))
            if j is not None:
                yield CallChange("added", "message", role_of(b[j]), b=j, after=readable(b[j]))
