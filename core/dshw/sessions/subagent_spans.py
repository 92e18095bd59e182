"""Adds a span for each subagent to a trace, under the call that started it."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from dshw.base.text import one_line
from dshw.pricing.usage import Spend
from dshw.sessions.dsh import tools
from dshw.sessions.session import Session
from dshw.sessions.spans import Span, SpanStatus
from dshw.sessions.trace import Trace

_SPAN_STATUS: dict[str, SpanStatus] = {
    "running": "open",
    "waiting": "open",
    "stopped": "unfinished",
    "done": "ok",
    "cancelled": "cancelled",
}


def with_subagents(trace: Trace, children: Sequence[Session]) -> Trace:
    if not (children or trace.session.may_have_subagents):
        return trace
    spent = sum((child.with_subagents for child in children), Spend())
    spans = [*trace.spans, *_subagent_spans(trace.spans, children)]
    return replace(trace, session=replace(trace.session, subagents=spent), spans=spans)


def _subagent_spans(spans: Sequence[Span], children: Iterable[Session]) -> list[Span]:
    """Return a span for each subagent, numbered on from `spans`.

    No field ties a child to its call. A background call names it in its result. A foreground one
    does not, so there the child is matched by its start time and its label.
    """
    calls = [span for span in spans if span.kind == "tool" and tools.delegates(span.name)]
    mentions = {span.session: span for span in spans if span.session and span.kind == "note"}
    mentions |= {call.session: call for call in calls if call.session}
    unclaimed = [call for call in calls if call.session is None]
    linked: list[Span] = []

    def add(session_id: str, anchor: Span | None, child: Session | None) -> None:
        span = Span(len(spans) + len(linked) + 1, None, "subagent", "subagent", 0, None, "unfinished", 0)
        span.session = session_id
        if anchor:
            span.parent = anchor.id if anchor.kind == "tool" else anchor.parent
            span.turn, span.step, span.seq, span.detail = anchor.turn, anchor.step, anchor.seq, anchor.detail
            span.start_ms = span.last_seen_ms = anchor.start_ms
        if child:
            span.start_ms, span.detail, span.spend = child.created_ms, one_line(child.name), child.with_subagents
            span.status = _SPAN_STATUS.get(child.status, "failed")
            span.last_seen_ms = child.updated_ms if span.status == "unfinished" else None
            span.end_ms = None if span.status in ("open", "unfinished") else child.updated_ms
        linked.append(span)

    for child in sorted(children, key=lambda child: (child.created_ms, child.id)):
        anchor = mentions.pop(child.id, None)
        if (anchor is None or anchor.kind != "tool") and (call := _call_that_started(child, unclaimed)):
            unclaimed.remove(call)
            anchor = call
        add(child.id, anchor, child)
    for missing_id, anchor in mentions.items():
        add(missing_id, anchor, None)
    return linked


def _call_that_started(child: Session, calls: list[Span]) -> Span | None:
    during = [call for call in calls if call.start_ms <= child.created_ms <= call.reach_ms(child.created_ms)]
    same_label = [call for call in during if call.detail == one_line(child.label or "")]
    return next(iter(same_label or during), None)
