"""Links a captured call to its place in a session's log."""

import re
from pathlib import Path

from dshw.capture.calls import CapturedCall
from dshw.sessions import events as ev
from dshw.sessions.dsh.lines import lines_at
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.span_refs import SpanRef

_LINES_AT_ONCE = 500
_ID = re.compile(rb'"id": ?"([^"\\]{1,128})"')


def span_of_call(call: CapturedCall) -> SpanRef | None:
    """Return the call's row in the waterfall. A call outside the loop, such as a title's, gets the session's row."""
    if call.session is None:
        return None
    if call.purpose == "compaction":
        return SpanRef(call.session, kinds=("compaction",), at_ms=call.ended_ms or call.started_ms)
    if call.step is None:
        return SpanRef(call.session)
    if call.state == "failed" and call.purpose == "step":  # a step may have several attempts
        return SpanRef(call.session, call.turn, call.step, kinds=("attempt",), at_ms=call.ended_ms)
    return SpanRef(call.session, call.turn, call.step, kinds=("model",))


def steps_by_message(log: Path) -> dict[str, tuple[int, int]]:
    """Map each message's id to the turn and step of the first request after it. May raise OSError."""
    steps: dict[ev.LogPosition, tuple[int, int]] = {}
    unsent: list[ev.LogPosition] = []
    step = None
    for batch in LogReader(log).read():
        for event in batch:
            if isinstance(event, ev.StepStart | ev.Answer):
                step = event.turn, event.step
            if step and isinstance(event, ev.Answer | ev.FailedAttempt):
                steps |= dict.fromkeys(unsent, step)
                unsent = []
            if isinstance(event, ev.Message | ev.ToolResult | ev.Answer):
                unsent.append(event.place)
    found: dict[str, tuple[int, int]] = {}
    places = list(steps)
    for start in range(0, len(places), _LINES_AT_ONCE):
        for place, line in lines_at(log, places[start : start + _LINES_AT_ONCE]):
            for id in _ID.findall(line):
                found.setdefault(id.decode(errors="replace"), steps[place])
    return found
