"""Reads a session for its requests alone, which is much quicker than looking for its findings too."""

from msgspec import Struct

from dshw.analysis.requests.history import RequestHistory
from dshw.analysis.requests.logged import LoggedRequest
from dshw.sessions.events import Event
from dshw.sessions.logs import LogHome, Reference, locate
from dshw.sessions.session import Session


class SessionRequests(Struct, frozen=True):
    """A session's requests at one moment."""

    session: Session
    history: RequestHistory
    requests: list[LoggedRequest]  # with those that a fork copied

    @property
    def own_requests(self) -> list[LoggedRequest]:
        return self.requests[self.history.first_own :]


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
