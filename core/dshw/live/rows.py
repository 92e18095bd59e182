"""Finds the rows of a trace at which a breakpoint's `path:` or `guard:` would have held the run."""

from dshw.analysis.family import CheckCancelled, never_cancel
from dshw.guard.session_decisions import SessionDecisions
from dshw.live.filters import Moment, names_path
from dshw.live.runs import Call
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

    def spans(
        self, trace: Trace, decisions: SessionDecisions | None, check_cancelled: CheckCancelled = never_cancel
    ) -> set[int]:
        """Return the ids of the tool calls that match."""
        calls = [span for span in trace.spans if span.kind == "tool" and span.places]
        if self._term.key == "guard":
            return {span.id for span in calls if _decision_on(span, decisions) == self._term.value}
        unread = [span.places[0] for span in calls if (span.call_id, span.places[0]) not in self._known]
        matches = names_path(self._term.value)
        for event in read_events(trace.session, unread):
            check_cancelled()
            if isinstance(event, ev.ToolCall):
                call = Call(id=event.call_id, tool=event.name, arguments=event.arguments)
                self._known[call.id, event.place] = matches(Moment(call=call, cwd=trace.session.cwd or ""))
        return {span.id for span in calls if self._known.get((span.call_id, span.places[0]))}


def _decision_on(span: Span, decisions: SessionDecisions | None) -> str:
    actions = {each.action for each in decisions.on(span)} if decisions else set()
    return next((action for action in ("deny", "ask") if action in actions), "allow")
