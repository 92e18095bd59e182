"""Finds the first place where a replay behaved differently from its recording."""

import json
from collections.abc import Iterator, Set
from itertools import zip_longest
from typing import Literal, NamedTuple

from msgspec import Struct

from dshw.replay import roles
from dshw.replay.recording import CallKey, key_of
from dshw.replay.sameness import Sameness
from dshw.replay.steps import Json, RecordedCall, RecordedReply, RecordedResult, RecordedStep, SessionSteps, text_of
from dshw.sessions.dsh.tools import parse_arguments

What = Literal["message", "model", "compaction", "pruning", "reply", "approval", "tool_result", "turn_end", "ran_out"]

_UNORDERED = ("grep", "glob")  # these list files as they come upon them


class Divergence(Struct, frozen=True):
    """A value is None where that side has no such thing."""

    turn: int
    step: int | None  # None between turns
    what: What
    recorded: str | None
    replayed: str | None
    name: str = ""  # of the tool, or the kind of message
    subagent: str | None = None  # the recorded id of the one in which it happened


class _Pair(NamedTuple):
    what: What
    name: str
    recorded: str | None
    replayed: str | None
    exact: bool = False


def paired_steps(
    recorded: SessionSteps, replayed: SessionSteps
) -> Iterator[tuple[RecordedStep | None, RecordedStep | None]]:
    """Yield the two sessions' steps side by side, up to the first two that are not at the same place."""
    ours, theirs = ([step for step in side.steps if roles.is_replayed(step)] for side in (recorded, replayed))
    for a, b in zip_longest(ours, theirs):
        yield a, b
        if not is_same_place(a, b):
            return


def is_same_place(a: RecordedStep | None, b: RecordedStep | None) -> bool:
    return a is not None and b is not None and (a.turn, a.number, a.command) == (b.turn, b.number, b.command)


class DivergenceFinder:
    def __init__(self, same: Sameness, served: Set[CallKey], mode: roles.ToolMode) -> None:
        """The `served` calls were given their recorded results, so any change to those is a plugin's."""
        self._same, self._served, self._mode = same, served, mode

    def first(self, recorded: SessionSteps, replayed: SessionSteps) -> tuple[int, Divergence] | None:
        """Return a session's first divergence, with its time in the recording."""
        last = RecordedStep()
        for a, b in paired_steps(recorded, replayed):
            aligned = is_same_place(a, b)
            pairs = self._pairs(recorded, a, b) if a and b and aligned else iter([_parting(a, b)])
            for what, name, ours, theirs, exact in pairs:
                if not aligned or not self._same(ours, theirs, exactly=exact):
                    place = b if what == "ran_out" and b else a or last
                    number = last.number if place.ending and last.turn == place.turn else place.number
                    return _time_of(a or last, what), Divergence(place.turn, number, what, ours, theirs, name)
            last = a or last
        return None

    def _pairs(self, session: SessionSteps, a: RecordedStep, b: RecordedStep) -> Iterator[_Pair]:
        """Yield what is compared in a step, in the order in which it happens."""
        yield from _messages(a, b)
        if a.replies and b.replies:
            yield _Pair("model", "", _model(a), _model(b))
        for ours, theirs in zip_longest(self._pruned(a), self._pruned(b)):
            yield _Pair("pruning", "", ours, theirs)
        for ours, theirs in zip_longest(_summaries(a), _summaries(b)):
            yield _Pair("compaction", "", ours, theirs)
        yield from _replies(a, b)
        for id in a.calls | b.calls:
            call, again = a.calls.get(id), b.calls.get(id)
            if call and not roles.was_cut_off(call):
                yield from _results(call, again, key_of(session, a, call) in self._served and not call.output)
            elif again and again.parent and not roles.was_cut_off(a.calls.get(again.parent) or again):
                yield _Pair("tool_result", again.name, None, _result(again.result))
        if a.ending and b.ending and not roles.is_cut(a.ending):
            yield _Pair("turn_end", "", _ending(a.ending), _ending(b.ending))

    def _pruned(self, step: RecordedStep) -> list[str]:
        """Live results hold another path, which moves the cut, so there only the calls are compared."""
        return [id if self._mode == "live" else text_of(result.content) for id, result in step.pruned]


def _summaries(step: RecordedStep) -> list[str]:
    return [text_of(compaction.blocks or []) for compaction in step.compactions]


def _parting(a: RecordedStep | None, b: RecordedStep | None) -> _Pair:
    """Describe two sides of which one goes on where the other does not."""
    ours, theirs = (_ending(step.ending) if step and step.ending else None for step in (a, b))
    if b and b.number is not None and (a is None or a.ending):
        return _Pair(
            "ran_out", "", ours, "\n".join(pair.replayed or "" for pair in _messages(RecordedStep(), b)) or None
        )
    if a and a.number and theirs in (None, "completed") and (unsent := next(_messages(a, RecordedStep()), None)):
        return unsent  # it is what kept the recording going
    return _Pair("turn_end", "", ours or (_reply(a.replies[-1]) if a and a.replies else None), theirs)


def _time_of(step: RecordedStep, what: What) -> int:
    return max((call.time for call in step.calls.values()), default=step.time) if what == "tool_result" else step.time


def _messages(a: RecordedStep, b: RecordedStep) -> Iterator[_Pair]:
    """Pair the messages of each kind. The order among kinds depends on which plugin loaded first."""
    for kind in dict.fromkeys(message.kind for message in (*a.messages, *b.messages)):
        if kind not in roles.CONTEXT:
            texts = ([text_of(each.content) for each in step.messages if each.kind == kind] for step in (a, b))
            yield from (_Pair("message", kind, ours, theirs) for ours, theirs in zip_longest(*texts))


def _model(step: RecordedStep) -> str:
    return f"{step.request.config.get('provider')}/{step.request.config.get('model')}"


def _replies(a: RecordedStep, b: RecordedStep) -> Iterator[_Pair]:
    # An attempt that was cancelled before its first word may not have been logged at all.
    attempts = ([reply for reply in step.replies if reply.reason or reply.blocks] for step in (a, b))
    for ours, theirs in zip_longest(*attempts):
        if theirs and theirs.is_missing:
            yield _Pair("ran_out", "", None, _reply(theirs))
        else:
            yield _Pair("reply", "", _reply(ours) if ours else None, _reply(theirs) if theirs else None, exact=True)


def _reply(reply: RecordedReply) -> str:
    if reply.failure:
        return _failure(reply.failure)
    return "\n".join(_call(block) if block.get("type") == "tool-call" else text_of([block]) for block in reply.blocks)


def _call(block: Json) -> str:
    arguments = str(block.get("arguments"))
    parsed = parse_arguments(arguments)
    return f"{block.get('name')} {arguments if parsed is None else json.dumps(parsed, ensure_ascii=False)}"


def _results(call: RecordedCall, again: RecordedCall | None, was_served: bool) -> Iterator[_Pair]:
    asked = _Pair("approval", call.name, _approvals(call), _approvals(again) if again else None)
    if asked.replayed:  # and so it is the cause of whatever the result is
        yield asked
    ours, theirs = _result(call.result), _result(again.result if again else None)
    if call.result and again and again.result:
        if call.result.is_error != again.result.is_error and ours == theirs:
            ours, theirs = (f"{ours}\nisError: {str(each.is_error).lower()}" for each in (call.result, again.result))
        elif call.name in _UNORDERED and not was_served and _sorted(ours) == _sorted(theirs):
            theirs = ours
    yield _Pair("tool_result", call.name, ours, theirs, exact=was_served)
    yield asked


def _approvals(call: RecordedCall) -> str | None:
    return "\n".join(f"{approval.reason} → {approval.outcome}" for approval in call.approvals) or None


def _result(result: RecordedResult | None) -> str | None:
    return None if result is None else text_of(result.content)


def _sorted(text: str | None) -> list[str]:
    return sorted((text or "").split("\n"))


def _ending(ending: Json) -> str:
    kind, error = str(ending.get("kind")), ending.get("error")
    return f"{kind}: {_failure(error)}" if isinstance(error, dict) else kind


def _failure(failure: Json) -> str:
    return f"{failure.get('code')}: {failure.get('message')}"
