"""The part of a fork's log that it copied from its parent, which its own trace leaves out."""

from msgspec.structs import replace

from dshw.analysis.family import CheckCancelled, event_batches, never_cancel
from dshw.pricing.table import PriceTable
from dshw.sessions.builder import SpanBuilder
from dshw.sessions.events import Damage, Flaw, ForkPoint
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw.sessions.trace import Trace


def inherited_trace(session: Session, prices: PriceTable, check_cancelled: CheckCancelled = never_cancel) -> Trace:
    """Return the spans before the last fork point. They point into the fork's own log, so the parent may be gone."""
    builder = SpanBuilder(prices)
    copied: list[Span] | None = None
    for events in event_batches(session, check_cancelled):
        for event in events:
            if isinstance(event, ForkPoint):
                builder.settle()
                copied = builder.snapshot(is_live=False)
            elif not isinstance(event, Damage | Flaw):  # the fork's own trace reports those
                builder.add([event])
    if copied is None:  # the log ends inside the copy
        copied = builder.snapshot(is_live=False)
    return Trace(replace(session, status="done"), copied, builder.first_ms)
