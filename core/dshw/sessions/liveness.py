"""Tells a turn that is still going from one whose harness has died. Both logs simply stop."""

from collections.abc import Sequence

from msgspec.structs import replace

from dshw.base import clock
from dshw.pricing.charges import QUARTER_MS, Charge
from dshw.pricing.usage import UNMETERED
from dshw.sessions import problems as log_problems
from dshw.sessions.locks import Holder, holders_of, may_have_hidden_holder
from dshw.sessions.session import Session

# Before format 3 there is no lock, and a harness in another container or logon session cannot be seen. Recent
# writing is then the only sign of life. The wait is long because nothing is written while a model or a tool works.
_QUIET_LIMIT_MS = 5 * 60_000
_GIVEN_UP_MS = 24 * 3_600_000  # a log that has no lock shows no sign of a writer, and most such logs are long over
_FIRST_FORMAT_WITH_LOCK = 3


class Liveness:
    """Looks for a process that holds a session's lock, and remembers what it found."""

    def __init__(self) -> None:
        self._holders: dict[str, Holder] = {}  # by log
        self._abandoned: dict[str, int] = {}  # log -> its last event when nobody held it
        self._seen_to_end: set[str] = set()  # logs whose writer was visible, so its absence means something
        self._hidden: set[str] = set()  # logs whose writer may be a process that cannot be seen

    def settle(self, sessions: Sequence[Session]) -> list[Session]:
        """Mark as stopped each session with an open turn that nobody is writing, and say where that is a guess."""
        live = [session for session in sessions if session.is_live]
        # Searching every process is slow, so it is done only for a log that has changed since the last search.
        unsure = [session for session in live if _has_lock(session) and not self._is_known(session)]
        if unsure:
            self._search(unsure)
        return [self._settled(session) if session.is_live else session for session in sessions]

    def _settled(self, session: Session) -> Session:
        hidden = session.log in self._hidden
        quiet_ms = clock.now_ms() - session.updated_ms
        is_guess = hidden or (not _has_lock(session) and quiet_ms < _GIVEN_UP_MS)
        if is_guess and quiet_ms >= _QUIET_LIMIT_MS:  # a request that is out may yet be answered, so it is not lost
            problems = (*session.problems, log_problems.may_be_waiting())
            return replace(session, status="stopped", awaiting_answer=False, problems=problems)
        if not (is_guess or session.log in self._holders):
            if session.awaiting_answer:
                model = session.models[-1] if session.models else ""
                lost = Charge(session.updated_ms // QUARTER_MS, model, "failed_attempts", UNMETERED, session.provider)
                session = session.with_charges([*session.charges, lost])
            return replace(session, status="stopped", awaiting_answer=False)
        # A torn tail under a live writer is only a write in progress.
        problems = tuple(problem for problem in session.problems if problem.code != "torn_tail")
        problems += (log_problems.writer_unseen(),) if hidden else ()
        return session if problems == session.problems else replace(session, problems=problems)

    def _is_known(self, session: Session) -> bool:
        if (holder := self._holders.get(session.log)) is not None:
            return holder.still_holds()
        return self._abandoned.get(session.log) == session.updated_ms

    def _search(self, sessions: list[Session]) -> None:
        holders = holders_of(session.folder for session in sessions)
        for session in sessions:
            log = session.log
            if holder := holders.get(session.folder):
                self._holders[log] = holder
                self._hidden.discard(log)
                continue
            if self._holders.pop(log, None) is not None:
                self._seen_to_end.add(log)
            elif log not in self._seen_to_end:
                has_grown = log in self._abandoned  # or it would not be searched for again
                if may_have_hidden_holder(session.folder, has_grown):
                    self._hidden.add(log)
            self._abandoned[log] = session.updated_ms


def _has_lock(session: Session) -> bool:
    return (session.format or 0) >= _FIRST_FORMAT_WITH_LOCK
