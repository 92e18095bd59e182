"""Finds the rows of a trace at which a breakpoint's `path:`, `guard:`, `is:loop` or `cost:` would have held the run."""

import math
from collections.abc import Iterator

from dshw.analysis.family import CheckCancelled, never_cancel
from dshw.analysis.findings.loops.detector import LoopDetector
from dshw.guard.session_decisions import SessionDecisions
from dshw.live.filters import Moment, names_path
from dshw.live.runs import RunCall
from dshw.pricing.usage import Spend
from dshw.sessions import events as ev
from dshw.sessions.entries import read_events
from dshw.sessions.outline import CallTerm
from dshw.sessions.spans import Span
from dshw.sessions.trace import Trace


class CallSearch:
    """One term, in one run. As the run grows, only its new calls are read."""

    def __init__(self, term: CallTerm) -> None:
        self._term = term
        self._known: dict[tuple[str | None, ev.LogPosition], bool] = {}  # by a call's id and place
        self._loops = _LoopSearch()

    def spans(
        self, trace: Trace, decisions: SessionDecisions | None, check_cancelled: CheckCancelled = never_cancel
    ) -> set[int]:
        """Return the ids of the calls that match."""
        calls = [span for span in trace.spans if span.kind == "tool" and span.places]
        match self._term.key:
            case "guard":
                return {span.id for span in calls if _decision_on(span, decisions) == self._term.value}
            case "cost":
                return _past_cost(trace, float(self._term.value))
            case "loop":
                return self._loops.spans(trace, calls, check_cancelled)
        unread = [span.places[0] for span in calls if (span.call_id, span.places[0]) not in self._known]
        matches = names_path(self._term.value)
        for event in read_events(trace.session, unread):
            check_cancelled()
            if isinstance(event, ev.ToolCall):
                call = RunCall(id=event.call_id, tool=event.name, arguments=event.arguments)
                self._known[call.id, event.place] = matches(Moment(call=call, cwd=trace.session.cwd or ""))
        return {span.id for span in calls if self._known.get((span.call_id, span.places[0]))}


class _LoopSearch:
    """Gives each finished call to a loop detector once, as the live matcher does."""

    def __init__(self) -> None:
        self._detectors: dict[int | None, LoopDetector] = {}  # by turn
        self._looping: dict[ev.LogPosition, bool] = {}  # by the call's place

    def spans(self, trace: Trace, calls: list[Span], check_cancelled: CheckCancelled) -> set[int]:
        unread = [span for span in calls if span.end_ms is not None and span.places[0] not in self._looping]
        for span, call, result in _finished(trace, unread):
            check_cancelled()
            if call.parent_call_id is None:  # code may well repeat its own calls
                detector = self._detectors.setdefault(span.turn, LoopDetector())
                self._looping[call.place] = detector.add_result(call.name, call.arguments, result) is not None
        return {span.id for span in calls if self._looping.get(span.places[0])}


def _finished(trace: Trace, calls: list[Span]) -> Iterator[tuple[Span, ev.ToolCall, ev.ToolResult]]:
    span_at = {place: span for span in calls for place in span.places}
    begun: dict[int, ev.ToolCall] = {}
    for event in read_events(trace.session, span_at):
        span = span_at[event.place]
        if isinstance(event, ev.ToolCall):
            begun[span.id] = event
        elif isinstance(event, ev.ToolResult) and (call := begun.pop(span.id, None)):
            yield span, call, event


def _past_cost(trace: Trace, least_usd: float) -> set[int]:
    """Return the calls that began once the run had cost that much, or an unknown amount.

    A subagent's cost counts from its end.
    """
    paid = sorted(
        (span.reach_ms(trace.end_ms), span.id, span.spend) for span in trace.spans if span.spend and span.kind != "turn"
    )
    total, reached = Spend(), (math.inf, 0)
    for time_ms, span_id, spend in paid:
        total += spend
        if total.usd is None or total.usd >= least_usd:
            reached = time_ms, span_id
            break
    return {span.id for span in trace.spans if span.kind in ("model", "tool") and (span.start_ms, span.id) > reached}


def _decision_on(span: Span, decisions: SessionDecisions | None) -> str:
    actions = {each.action for each in decisions.on(span)} if decisions else set()
    return next((action for action in ("deny", "ask") if action in actions), "allow")
