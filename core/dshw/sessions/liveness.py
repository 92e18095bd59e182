"""Tells a turn that is still going from one whose harness has died. Both logs simply stop."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dshw.base import clock
from dshw.pricing.ledger import QUARTER_MS, Charge
from dshw.pricing.usage import UNMETERED
from dshw.sessions.session import Session

# Before format 3, and on Windows, there is no lock file. Recent writing is then the only sign of life.
_QUIET_LIMIT_MS = 5 * 60_000
_FIRST_FORMAT_WITH_LOCK = 3


class Liveness:
    """Looks for a process that has `session.lock` open.

    It never takes the lock, since a harness opening the session at that moment would be refused.
    """

    def __init__(self) -> None:
        self._holders: dict[str, int] = {}  # log -> process id
        self._abandoned: dict[str, int] = {}  # log -> its last event when nobody held it

    def settle(self, sessions: Sequence[Session]) -> list[Session]:
        """Mark as stopped each session with an open turn that nobody is writing."""
        live = [session for session in sessions if session.is_live]
        # Searching every process is slow, so it is done only for a log that has changed since the last search.
        unsure = [session for session in live if _has_lock(session) and not self._is_known(session)]
        if unsure:
            self._search(unsure)
        return [self._settled(session) if session.is_live else session for session in sessions]

    def _settled(self, session: Session) -> Session:
        if _has_lock(session):
            alive = session.log in self._holders
        else:
            alive = clock.now_ms() - session.updated_ms < _QUIET_LIMIT_MS
        if not alive:
            if session.awaiting_answer:
                model = session.models[-1] if session.models else ""
                lost = Charge(session.updated_ms // QUARTER_MS, model, "failed_attempts", UNMETERED)
                session = session.with_charges([*session.charges, lost])
            return replace(session, status="stopped", awaiting_answer=False)
        # A torn tail under a live writer is only a write in progress.
        return replace(session, problems=tuple(p for p in session.problems if p.code != "torn_tail"))

    def _is_known(self, session: Session) -> bool:
        if (holder := self._holders.get(session.log)) is not None:
            return _lock_of(session) in _open_files(holder)
        return self._abandoned.get(session.log) == session.updated_ms

    def _search(self, sessions: list[Session]) -> None:
        import psutil

        holders = {path: pid for pid in psutil.pids() for path in _open_files(pid)}
        for session in sessions:
            if (holder := holders.get(_lock_of(session))) is not None:
                self._holders[session.log] = holder
            else:
                self._holders.pop(session.log, None)
                self._abandoned[session.log] = session.updated_ms


def _has_lock(session: Session) -> bool:
    return sys.platform != "win32" and (session.format or 0) >= _FIRST_FORMAT_WITH_LOCK


def _lock_of(session: Session) -> Path:
    return (session.folder / "session.lock").resolve()


def _open_files(pid: int) -> list[Path]:
    import psutil

    with suppress(psutil.Error, OSError):
        return [Path(file.path) for file in psutil.Process(pid).open_files() if file.path.endswith("session.lock")]
    return []
