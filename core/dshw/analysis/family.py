"""A session with all the subagents below it, and the events of each."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, takewhile
from pathlib import Path

from dshw.base.errors import DshwError, reason
from dshw.sessions.dsh.layout import LogFile, current_log, escaped, export_around, export_folders, subfolders
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.events import Event, ForkPoint
from dshw.sessions.logs import LogHome, Reference, relatives
from dshw.sessions.session import Session
from dshw.sessions.subagents import children_of
from dshw.sessions.trace import Trace

CheckCancelled = Callable[[], None]
"""Called often during long work. It may raise to cancel."""


def carry_on() -> None:
    pass


def family_of(home: LogHome, session: Reference) -> list[Trace]:
    """The session first. A subagent whose log is gone is left out; its span in the parent says so."""
    traces = [home.trace(session)]
    traces[0].session.require_readable()
    seen = {traces[0].session.id}
    for trace in traces:
        children = [
            child for child in children_of(trace.session, relatives(home, trace.session)) if child.id not in seen
        ]
        seen.update(child.id for child in children)
        traces += [home.trace(child.log) for child in sorted(children, key=lambda child: child.created_ms)]
    return traces


def batches_of(session: Session, pulse: CheckCancelled = carry_on) -> Iterator[list[Event]]:
    """Its whole log, with what a fork copied."""
    try:
        for events in LogReader(Path(session.log)).read():
            pulse()
            yield events
    except OSError as error:
        raise DshwError("unreadable_file", "The log cannot be read: {why}.", why=reason(error)) from error


def log_beside(log: str, session: str) -> LogFile | None:
    """The log of another session in the same home as `log`, if it is still there."""
    if export := export_around(Path(log).parent):
        logs = filter(None, (current_log(str(folder)) for folder in export_folders(export)))
        return next((each for each in logs if _id_in(each) == session), None)
    name, workspace = escaped(session), Path(log).parent.parent
    with suppress(OSError):
        workspaces = [str(workspace), *subfolders(str(workspace.parent))] if workspace.parent.name == "sessions" else []
        return next(filter(None, (current_log(str(Path(each, name))) for each in workspaces)), None)
    return None


def _id_in(log: LogFile) -> str | None:
    reader = LogReader(Path(log.path))
    with suppress(OSError):
        return next((reader.header.id for _ in reader.read() if reader.header), None)
    return None


def prehistory(session: Session, pulse: CheckCancelled = carry_on) -> Iterator[Event]:
    """What it may know beyond its own events: the part that a fork copied, or the logs above a subagent."""
    if session.kind == "fork":
        events = chain.from_iterable(batches_of(session, pulse))
        yield from takewhile(lambda event: not isinstance(event, ForkPoint), events)
    elder, seen = session.parent if session.kind == "subagent" else None, {session.id}
    while elder and elder not in seen and (log := log_beside(session.log, elder)):
        seen.add(elder)
        reader = LogReader(Path(log.path))
        with suppress(OSError):
            for batch in reader.read():
                pulse()
                yield from batch
        elder = reader.header.parent if reader.header and reader.header.subagent else None
