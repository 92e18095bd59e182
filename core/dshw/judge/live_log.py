"""Reads the log of a running session, waiting briefly for events that the harness has not written yet."""

import time
from collections.abc import Iterator
from pathlib import Path

from dshw.base.errors import DshwError, reason
from dshw.sessions.dsh.layout import current_log
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.events import Event
from dshw.sessions.logs import session_folders

_LAG_S, _POLL_S = 3, 0.05


def live_log(home: Path, session: str | None) -> LogReader:
    """Wait for the session's log to exist, and return a reader of it."""
    for _ in _polls():
        folders = (folder for folder, id in session_folders(home).items() if id == session)
        if log := next(filter(None, (current_log(str(folder)) for folder in folders)), None):
            return LogReader(Path(log.path))
    raise _behind()


def poll_events(log: LogReader) -> Iterator[Iterator[Event]]:
    """Yield the new events at each poll until the caller stops. Raise `log_behind` after a few seconds."""
    for _ in _polls():
        yield _unread(log)
    raise _behind()


def _unread(log: LogReader) -> Iterator[Event]:
    try:
        for batch in log.read():
            yield from batch
    except OSError as error:
        raise DshwError("unreadable_file", "The log cannot be read: {why}.", why=reason(error)) from error


def _polls() -> Iterator[None]:
    deadline = time.monotonic() + _LAG_S
    while time.monotonic() < deadline:
        yield
        time.sleep(_POLL_S)


def _behind() -> DshwError:
    return DshwError("log_behind", "The session's log is missing or behind, so there is no evidence to judge.")
