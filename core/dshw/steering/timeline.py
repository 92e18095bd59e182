"""Adds the judge's cycles to a session's trace, as spans of their own, and its spend to the session."""

from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.pricing.ledger import Charge
from dshw.sessions.reviews import Outcome, Review
from dshw.sessions.spans import Span, SpanStatus
from dshw.sessions.trace import Trace
from dshw.steering.spending import judge_charges
from dshw.steering.store import ReviewStore

_STATUS: dict[Outcome, SpanStatus] = {
    "running": "open",
    "rejected": "failed",
    "error": "failed",
    "cancelled": "cancelled",
    "interrupted": "unfinished",
}


class Timeline:
    """The judge's `TraceAnnotator`. Only the stores show its progress, since the log waits for it."""

    def __init__(self, home: Path) -> None:
        self._reviews: dict[str, Review] = {}
        self._home = home
        self._charges: tuple[Charge, ...] = ()

    def refresh(self, session: str) -> bool:
        before = self._reviews, self._charges
        with suppress(DshwError), closing(ReviewStore(self._home)) as store:  # the log is still worth showing
            self._reviews = {cycle.id: cycle for cycle in store.cycles(session)}
            self._charges = judge_charges(self._home, session).get(session, ())
        return (self._reviews, self._charges) != before

    def annotate(self, trace: Trace) -> Trace:
        if not (self._reviews or self._charges):
            return trace
        session = replace(trace.session, judge_charges=self._charges)
        spans = [*trace.spans, *spans_for(trace, list(self._reviews.values()))]
        return replace(trace, session=session, spans=spans, cycles=self._reviews)


def spans_for(trace: Trace, cycles: Sequence[Review]) -> list[Span]:
    """A gate goes under its call, work on a reply under its step, and the rest under its turn."""
    places = {
        (span.kind, span.turn, span.step if span.kind != "turn" else None, span.call_id): span
        for span in trace.spans
        if span.kind in ("turn", "step", "tool")
    }
    spans = []
    for id, cycle in enumerate(cycles, len(trace.spans) + 1):
        parent = places.get(("tool", cycle.turn, cycle.step, cycle.call_id))
        if cycle.kind in ("best_of_n", "rewrite"):
            parent = places.get(("step", cycle.turn, cycle.step, None))
        parent = parent or places.get(("turn", cycle.turn, None, None))
        status = _STATUS.get(cycle.outcome, "ok")
        span = Span(
            id,
            parent.id if parent else None,
            "judge",
            cycle.kind,
            cycle.time_ms,
            None if status in ("open", "unfinished") else cycle.time_ms + cycle.elapsed_ms,
            status,
            parent.seq if parent else 0,
            detail=cycle.reason.message if cycle.reason else "",
            outcome=cycle.outcome,
            turn=cycle.turn,
            step=cycle.step,
            spend=cycle.spend if cycle.spent else None,
            cycle=cycle.id,
            last_seen_ms=cycle.time_ms if status == "unfinished" else None,
        )
        spans.append(span)
    return spans
