"""Reads a repaired copy as the run that it carries on. Its own events alone would add up to nothing."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dshw.analysis.changes.observed import FileHistory, Interval
from dshw.analysis.family import event_batches, header_of, traces_with_subagents
from dshw.sessions import events as ev
from dshw.sessions.builder import SpanBuilder
from dshw.sessions.dsh.layout import log_of
from dshw.sessions.follower import Observer
from dshw.sessions.logs import LogHome, relatives
from dshw.sessions.session import Session
from dshw.sessions.subagent_spans import with_subagents
from dshw.sessions.subagents import children_of
from dshw.sessions.totals import SessionTotalsBuilder
from dshw.sessions.trace import Trace


def repaired_from(session: Session) -> str | None:
    return session.origin.source if session.origin and session.origin.reason == "repair" else None


def whole_family(home: LogHome, copy: Trace, source: str, observer: Observer) -> list[Trace]:
    """Return the copy's trace from its first event on, and then those of its own and its source's subagents."""
    own, totals, spans = copy.session, SessionTotalsBuilder(home.prices), SpanBuilder(home.prices)
    if not (header := header_of(log) if (log := log_of(own.folder)) else None):
        return [copy]
    for batch in event_batches(own):
        events = [event for event in batch if not isinstance(event, ev.ForkPoint | ev.Copied)]
        for each in (totals, spans, observer):
            each.add(events)
    spans.settle()
    summed = totals.session(replace(header, seeded=False, parent=own.parent, origin=own.origin), own.log, None)
    session = replace(summed, status=own.status, problems=own.problems, judge_charges=own.judge_charges)
    others = relatives(home, session)
    children = [*children_of(replace(session, id=source), others), *children_of(session, others)]
    whole = replace(
        copy, session=session, spans=spans.snapshot(own.is_live), start_ms=spans.first_ms, time=spans.time()
    )
    below = (trace for child in children for trace in traces_with_subagents(home, child.log))
    return [with_subagents(whole, children), *below]


def with_source(history: FileHistory, source: str) -> FileHistory:
    """Have a history count what was seen on disk while the source ran as the copy's."""

    def intervals(family: Sequence[Session]) -> Iterator[Interval]:
        for each in history([*family, replace(family[0], id=source)]):
            yield replace(each, sessions=each.sessions | {family[0].id}) if source in each.sessions else each

    return intervals
