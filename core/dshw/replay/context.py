"""Finds what changed around the conversation. Every upgrade changes some of it, so none of it is a divergence."""

import json
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from dshw.replay import roles
from dshw.replay.divergence import is_same_place, paired_steps
from dshw.replay.sameness import Sameness
from dshw.replay.steps import RecordedRequest, RecordedStep, SessionSteps, text_of

What = Literal["system_prompt", "tool_schema", "runtime_context", "request_option", "message"]
_Context = dict[tuple[What, str], str]


class ContextChange(Struct, frozen=True):
    """One thing that differs, at the first step where it does. A value is None where that side lacks it."""

    turn: int
    step: int | None
    what: What
    recorded: str | None
    replayed: str | None
    name: str = ""  # of the tool, the option or the kind of message


def context_changes(sessions: Iterable[tuple[SessionSteps, SessionSteps]], same: Sameness) -> list[ContextChange]:
    """Return the changes in each recorded session and its replay, each thing once."""
    found: dict[tuple[What, str], ContextChange] = {}
    for recorded, replayed in sessions:
        for step, ours, theirs in _contexts(recorded, replayed):
            for key in ours | theirs:
                if key not in found and not same(ours.get(key), theirs.get(key)):
                    found[key] = ContextChange(step.turn, step.number, key[0], ours.get(key), theirs.get(key), key[1])
    return list(found.values())


def _contexts(recorded: SessionSteps, replayed: SessionSteps) -> Iterator[tuple[RecordedStep, _Context, _Context]]:
    """Yield the context in force on both sides, at each request where that of either side is new."""
    messages: tuple[_Context, _Context] = ({}, {})
    requests = (RecordedRequest(), RecordedRequest())
    for a, b in paired_steps(recorded, replayed):
        if not (a and b and is_same_place(a, b)):
            return
        new = _in_messages(a), _in_messages(b)
        messages = messages[0] | new[0], messages[1] | new[1]
        if a.replies and b.replies and (any(new) or a.request is not requests[0] or b.request is not requests[1]):
            requests = a.request, b.request
            yield a, _in_request(a.request) | messages[0], _in_request(b.request) | messages[1]


def _in_messages(step: RecordedStep) -> _Context:
    return {
        ("runtime_context", "") if each.kind == "runtime-context" else ("message", each.kind): text_of(each.content)
        for each in step.messages
        if each.kind in roles.CONTEXT and each.kind != "time-context"
    }


def _in_request(request: RecordedRequest) -> _Context:
    context: _Context = {("system_prompt", ""): request.system}
    for name, schema in request.tools.items():
        context["tool_schema", name] = json.dumps(schema, ensure_ascii=False, indent=1, sort_keys=True)
    for name in sorted(request.config.keys() - {"provider", "model"}):
        context["request_option", name] = json.dumps(request.config[name], ensure_ascii=False)
    if request.context_window:  # which decides when a run is compacted
        context["request_option", "contextWindow"] = str(request.context_window)
    return context
