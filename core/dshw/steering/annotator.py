"""Adds the judge's reviews to a session's trace, as spans of their own, and its spend to the session."""

from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.pricing.charges import Charge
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


class ReviewAnnotator:
    """The judge's `TraceAnnotator`. Only the stores show its progress, since the log waits for it."""

    def __init__(self, home: Path) -> None:
        self._reviews: dict[str, Review] = {}
        self._home = home
        self._charges: tuple[Charge, ...] = ()

    def refresh(self, session: str) -> bool:
        before = self._reviews, self._charges
        with suppress(DshwError), closing(ReviewStore(self._home)) as store:  # the log is still worth showing
            self._reviews = {review.id: review for review in store.reviews(session)}
            self._charges = judge_charges(self._home, session).get(session, ())
        return (self._reviews, self._charges) != before

    def annotate(self, trace: Trace) -> Trace:
        if not (self._reviews or self._charges):
            return trace
        session = replace(trace.session, judge_charges=self._charges)
        spans = [*trace.spans, *spans_for(trace, list(self._reviews.values()))]
        return replace(trace, session=session, spans=spans, cycles=self._reviews)


def spans_for(trace: Trace, reviews: Sequence[Review]) -> list[Span]:
    """Return a span for each review.

    A gate goes under its call, work on a reply under its step, and the rest under its turn.
    """
    places = {
        (span.kind, span.turn, span.step if span.kind != "turn" else None, span.call_id): span
        for span in trace.spans
        if span.kind in ("turn", "step", "tool")
    }
    spans = []
    for id, review in enumerate(reviews, len(trace.spans) + 1):
        parent = places.get(("tool", review.turn, review.step, review.call_id))
        if review.kind in ("best_of_n", "rewrite"):
            parent = places.get(("step", review.turn, review.step, None))
        parent = parent or places.get(("turn", review.turn, None, None))
        status = _STATUS.get(review.outcome, "ok")
        span = Span(
            id,
            parent.id if parent else None,
            "judge",
            review.kind,
            review.time_ms,
            None if status in ("open", "unfinished") else review.time_ms + review.elapsed_ms,
            status,
            parent.seq if parent else 0,
            detail=" ".join(each.message for each in (review.reason, *review.warnings) if each),
            outcome=review.outcome,
            turn=review.turn,
            step=review.step,
            spend=review.spend if review.spent else None,
            cycle=review.id,
            last_seen_ms=review.time_ms if status == "unfinished" else None,
        )
        spans.append(span)
    return spans
