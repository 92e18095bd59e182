"""Reads a session together with its subagents and its ancestors."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, takewhile
from pathlib import Path

from dshw.base.errors import DshwError, reason
from dshw.base.limits import MIB
from dshw.sessions.dsh.exports import export_around, export_folders
from dshw.sessions.dsh.layout import LogFile, current_log, escaped, log_of, subfolders
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.events import Event, ForkPoint, Header
from dshw.sessions.follower import Observer
from dshw.sessions.logs import LogHome, Reference, relatives
from dshw.sessions.session import Session
from dshw.sessions.subagents import children_of
from dshw.sessions.trace import Trace

_WORTH_A_PROCESS_BYTES = 8 * MIB  # a smaller log is read sooner than a process starts

CheckCancelled = Callable[[], None]
"""Called often during long work. It may raise to cancel."""


def never_cancel() -> None:
    pass


def traces_with_subagents(home: LogHome, session: Reference, observer: Observer | None = None) -> list[Trace]:
    """Return the traces of a session and of its subagents, the session first.

    A subagent whose log is gone is left out. Its span in the parent says so. `observer` gets the session's events.
    """
    traces = [home.observed_trace(session, observer) if observer else home.trace(session)]
    traces[0].session.require_readable()
    seen = {traces[0].session.id}
    for trace in traces:
        children = [
            child for child in children_of(trace.session, relatives(home, trace.session)) if child.id not in seen
        ]
        seen.update(child.id for child in children)
        traces += [home.trace(child.log) for child in sorted(children, key=lambda child: child.created_ms)]
    return traces


def is_worth_a_process(home: LogHome, source: Path) -> bool:
    """Whether the home may start a second process, and a session's folder or log is large enough to gain by one."""
    return home.processes > 1 and (log := log_of(source)) is not None and log.size >= _WORTH_A_PROCESS_BYTES


def is_partial(family: Sequence[Trace]) -> bool:
    """Whether a log is damaged, or a subagent's is missing."""
    lost = any(span.kind == "subagent" and span.spend is None for trace in family for span in trace.spans)
    return lost or any(trace.session.partial for trace in family)


def event_batches(session: Session, check_cancelled: CheckCancelled = never_cancel) -> Iterator[list[Event]]:
    """Yield the events of a session's whole log, including those that a fork copied."""
    try:
        for events in LogReader(Path(session.log)).read():
            check_cancelled()
            yield events
    except OSError as error:
        raise DshwError("unreadable_file", "The log cannot be read: {why}.", why=reason(error)) from error


def log_beside(log: str, session: str) -> LogFile | None:
    """Return the log of another session in the same home as `log`, if it is still there."""
    if export := export_around(Path(log).parent):
        logs = filter(None, (current_log(str(folder)) for folder in export_folders(export)))
        return next((each for each in logs if (header := header_of(each)) and header.id == session), None)
    name, workspace = escaped(session), Path(log).parent.parent
    with suppress(OSError):
        workspaces = [str(workspace), *subfolders(str(workspace.parent))] if workspace.parent.name == "sessions" else []
        return next(filter(None, (current_log(str(Path(each, name))) for each in workspaces)), None)
    return None


def header_of(log: LogFile) -> Header | None:
    reader = LogReader(Path(log.path))
    with suppress(OSError):
        return next((reader.header for _ in reader.read() if reader.header), None)
    return None


def inherited_events(session: Session, check_cancelled: CheckCancelled = never_cancel) -> Iterator[Event]:
    """Yield the events that a session may know of besides its own: a fork's copy, or a subagent's ancestors' logs."""
    if session.kind == "fork":
        events = chain.from_iterable(event_batches(session, check_cancelled))
        yield from takewhile(lambda event: not isinstance(event, ForkPoint), events)
    ancestor, seen = session.parent if session.kind == "subagent" else None, {session.id}
    while ancestor and ancestor not in seen and (log := log_beside(session.log, ancestor)):
        seen.add(ancestor)
        reader = LogReader(Path(log.path))
        with suppress(OSError):
            for batch in reader.read():
                check_cancelled()
                yield from batch
        ancestor = reader.header.parent if reader.header and reader.header.subagent else None
