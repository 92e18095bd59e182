"""Fetches the words of errors and calls from the logs, since a tally holds only their places."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from dshw.analysis.family import event_batches
from dshw.analysis.stats.report import ErrorRow
from dshw.analysis.stats.shapes import error_line, shape_of
from dshw.analysis.stats.tally import CountedCall, CountedFailure, Loss, Occurrence
from dshw.base.errors import DshwError, Problem
from dshw.redaction import Redactor
from dshw.sessions import events as ev
from dshw.sessions.dsh.tools import gist
from dshw.sessions.entries import read_events
from dshw.sessions.session import Session

if TYPE_CHECKING:
    from dshw.analysis.findings.finding import Finding

_WORDED = (ev.ToolCall, ev.ToolResult, ev.FailedAttempt, ev.TurnEnd, ev.JobEnded, ev.Message)


class ErrorWords(Struct, frozen=True):
    message: str  # the shape
    example: str  # its latest occurrence


def error_words(row: ErrorRow, redactor: Redactor) -> ErrorWords:
    """Return a row's shape and an example, without any secret that can be recognised in that line."""
    for session, failures in row.sessions:  # a log may have gone since it was counted
        if (line := step_words(session, failures[-1:])[0]) is not None:
            example = redactor.text(str(line))
            return ErrorWords(shape_of(example), example)
    return ErrorWords("?", "?")


def step_words(
    session: Session, occurrences: Sequence[Occurrence], findings: "Iterable[Finding]" = ()
) -> list[str | Problem | None]:
    """Return what each occurrence says, or None where that cannot be read. A loss is looked for among `findings`."""
    events = _events_at(session, {each.place for each in occurrences if isinstance(each, CountedCall | CountedFailure)})
    summaries = {(finding.seq, finding.cost_usd): finding.summary for finding in findings}

    def words(occurrence: Occurrence) -> str | Problem | None:
        match occurrence:
            case CountedCall() if isinstance(event := events.get(occurrence.place), ev.ToolCall):
                return gist(event.arguments, event.name)
            case CountedFailure() if failed := events.get(occurrence.place):
                return error_line(failed, occurrence.tool)
            case Loss():
                return summaries.get((occurrence.seq, occurrence.usd))
        return None

    return list(map(words, occurrences))


def _events_at(session: Session, places: set[ev.LogPosition]) -> dict[ev.LogPosition, ev.Event]:
    events: dict[ev.LogPosition, ev.Event] = {}
    with suppress(DshwError):
        events = {event.place: event for event in read_events(session, places) if isinstance(event, _WORDED)}
        if len(events) < len(places):  # in the oldest formats, a failed request is pieced together from several lines
            whole = (event for batch in event_batches(session) for event in batch if isinstance(event, _WORDED))
            events = {event.place: event for event in whole if event.place in places}
    return events
