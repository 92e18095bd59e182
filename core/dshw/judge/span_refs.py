"""From a verdict to its place in a session's trace."""

from collections.abc import Collection

from dshw.judge import outcomes
from dshw.judge.verdict import Verdict
from dshw.sessions.span_refs import SpanRef


def span_of_verdict(verdict: Verdict, preferred: Collection[str] = ()) -> SpanRef | None:
    """Return the span where the verdict was asked for, or else a step that it criticizes."""
    origin, candidates = verdict.origin, verdict.case.candidates
    if origin.session and origin.caller == "agent":
        return SpanRef(origin.session, call_id=origin.call_id, at_ms=verdict.created_ms if origin.call_id else None)
    if origin.session:
        return SpanRef(origin.session, kinds=("judge",), at_ms=verdict.created_ms + verdict.elapsed_ms)
    faulted = (step_of(verdict, each.candidate, each.step) for each in outcomes.findings(verdict) if each.step)
    span_refs = [*filter(None, faulted), *(SpanRef(each.session) for each in candidates if each.session)]
    return min(span_refs, key=lambda span_ref: span_ref.session not in preferred, default=None)


def step_of(verdict: Verdict, candidate: int, name: str) -> SpanRef | None:
    """Return the span of a step that the evidence names as `turn.step`."""
    session, (turn, _, step) = verdict.case.candidates[candidate].session, name.partition(".")
    return SpanRef(session, int(turn), int(step)) if session and step else None
