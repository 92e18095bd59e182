"""A session with all the subagents below it, and the events of each."""

from collections.abc import Callable, Iterator
from pathlib import Path

from dshw.base.errors import DshwError, reason
from dshw.sessions.events import Event
from dshw.sessions.home import Home, Reference, relatives
from dshw.sessions.reader import LogReader
from dshw.sessions.session import Session
from dshw.sessions.subagents import children_of
from dshw.sessions.trace import Trace

Pulse = Callable[[], None]
"""Called often during long work. It may raise to cancel."""


def carry_on() -> None:
    pass


def family_of(home: Home, session: Reference) -> list[Trace]:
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


def batches_of(session: Session, pulse: Pulse = carry_on) -> Iterator[list[Event]]:
    """Its whole log, with what a fork copied."""
    try:
        for events in LogReader(Path(session.log)).read():
            pulse()
            yield events
    except OSError as error:
        raise DshwError("unreadable_file", "The log cannot be read: {why}.", why=reason(error)) from error
