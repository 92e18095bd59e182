"""Reads a session for its requests alone, which is much quicker than looking for its findings too."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dshw.analysis.requests.history import RequestHistory
from dshw.analysis.requests.logged import LoggedRequest
from dshw.sessions.dsh.layout import log_of
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.events import Event
from dshw.sessions.logs import LogHome, Reference, locate
from dshw.sessions.problems import LOSSY
from dshw.sessions.session import Logged, Session


class Requests(Struct, frozen=True):
    """A session's requests at one moment."""

    session: Logged
    history: RequestHistory
    requests: list[LoggedRequest]  # with those that a fork copied

    @property
    def own_requests(self) -> list[LoggedRequest]:
        return self.requests[self.history.first_own :]


class SessionRequests(Requests, frozen=True):
    """The same, with the session's totals and problems."""

    session: Session


class _SkimmedSession(Struct, frozen=True):
    id: str
    log: str
    partial: bool


class _Observer:
    def __init__(self) -> None:
        self.start_over()

    def start_over(self) -> None:
        self.history = RequestHistory()

    def add(self, events: list[Event]) -> None:
        self.history.add(events)


def read_requests(home: LogHome, session: Reference) -> SessionRequests:
    observer = _Observer()
    read = home.watch(locate(home, session), observer, spans=False, once=True).read()
    read.require_readable()
    return SessionRequests(read, observer.history, observer.history.all_requests())


def skim_requests(home: LogHome, session: Reference) -> Requests:
    """Like `read_requests`, but the log is neither priced nor checked against the harness's rules."""
    source = locate(home, session)
    if (log := log_of(source)) and not log.is_leftover:
        reader, history = LogReader(Path(log.path)), RequestHistory()
        with suppress(OSError):
            for events in reader.read():
                history.add(events)
            if reader.header:
                tail = reader.lines.tail
                partial = history.is_partial or (tail is not None and tail.code in LOSSY)
                return Requests(_SkimmedSession(reader.header.id, log.path, partial), history, history.all_requests())
    return read_requests(home, source)  # which says why the log cannot be read
