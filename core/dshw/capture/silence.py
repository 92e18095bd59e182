"""Detects logs that gain model calls while nothing is captured. That failure produces no error of its own."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dshw.sessions import events as ev
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.session import Session

_LOGS_READ = 5
_CLOSING_MS = 1000  # a healthy log goes on for a moment after its last call


class _Steps:
    """Follows one log, noting when each step began and when it was answered."""

    def __init__(self, session: Session) -> None:
        self._reader, self._began_ms = LogReader(Path(session.log)), 0
        self._answered: list[tuple[int, int]] = []

    def any_within(self, after_ms: int, before_ms: int) -> bool:
        with suppress(OSError):
            for batch in self._reader.read():
                for event in batch:
                    if isinstance(event, ev.StepStart):
                        self._began_ms = event.time
                    elif isinstance(event, ev.Answer | ev.FailedAttempt) and self._began_ms > after_ms:
                        self._answered.append((self._began_ms, event.time))
        return any(began > after_ms and answered <= before_ms for began, answered in self._answered)


class SilenceWatch:
    def __init__(self) -> None:
        self._logs: dict[str, _Steps] = {}

    def silent(
        self, sessions: Sequence[Session], seen_ms: Mapping[str, int], since_ms: int, until_ms: int
    ) -> list[Session]:
        """Return the recent sessions with a step in this period that began after their last captured call."""

        def covered_ms(session: Session) -> int:
            return max(since_ms, session.created_ms, seen_ms.get(session.id, -_CLOSING_MS) + _CLOSING_MS)

        suspects = [session for session in sessions if session.steps and session.updated_ms > covered_ms(session)]
        suspects = sorted(suspects, key=lambda session: -session.updated_ms)[:_LOGS_READ]
        self._logs = {session.log: self._logs.get(session.log) or _Steps(session) for session in suspects}
        return [session for session in suspects if self._logs[session.log].any_within(covered_ms(session), until_ms)]
