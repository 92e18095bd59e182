"""Which of the running sessions are in a loop at this moment."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from dshw.insight.circling import Circling
from dshw.sessions.reader import LogReader
from dshw.sessions.session import Session


class _Watched:
    def __init__(self, log: str) -> None:
        self.reader, self.circling = LogReader(Path(log)), Circling()
        self.read_for: Session | None = None


class LoopWatch:
    """Reads only the logs of running sessions, and of those only what is new."""

    def __init__(self) -> None:
        self._watched: dict[str, _Watched] = {}

    def looping(self, sessions: Iterable[Session], pulse: Callable[[], None] = lambda: None) -> frozenset[str]:
        """Their logs. `pulse` is called now and then, and may raise to cancel."""
        before, self._watched = self._watched, {}
        for session in sessions:
            if session.is_live and session.tool_calls:
                with suppress(OSError):  # the picker says so already
                    self._watched[session.log] = _caught_up(before.get(session.log), session, pulse)
        return frozenset(log for log, watched in self._watched.items() if watched.circling.is_looping)


def _caught_up(watched: _Watched | None, session: Session, pulse: Callable[[], None]) -> _Watched:
    if watched and watched.read_for == session:
        return watched
    if watched is None or not watched.reader.lines.can_continue():
        watched = _Watched(session.log)
    for events in watched.reader.read():
        pulse()
        watched.circling.add(events)
    watched.read_for = session
    return watched
