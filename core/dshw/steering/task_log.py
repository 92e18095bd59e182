"""Follows a running session's log for the reviews, so that each event is read only once."""

import asyncio
from contextlib import suppress
from pathlib import Path

from dshw.judge.evidence import Evidence, EvidenceBuilder, Extent
from dshw.judge.live_log import live_log, poll_events
from dshw.redaction import Redactor
from dshw.secrets.context import catch_up, for_session
from dshw.sessions.dsh.reader import LogReader
from dshw.steering.work import TaskWork

_RUN_CHARS = 80_000
_SESSIONS_KEPT = 16


class TaskLogReader:
    """Reads one session's log, and keeps the work and the evidence of its current task."""

    def __init__(self, log: LogReader, transcript: EvidenceBuilder) -> None:
        self.work = TaskWork()
        self._log, self._transcript = log, transcript

    def evidence(self) -> Evidence:
        return self._transcript.evidence(self._log)

    def is_valid(self) -> bool:
        with suppress(OSError):
            return self._log.lines.can_continue()
        return False

    def catch_up(self, last_seq: int) -> None:
        """Read up to the event `last_seq`, waiting for the harness to write it."""
        for events in poll_events(self._log):
            for event in events:
                self.work.see(event)
                self._transcript.see(event)
            if self.work.to_seq >= last_seq:
                return


class TaskLogCache:
    """Keeps the log readers of the sessions that were reviewed most recently."""

    def __init__(self, home: Path, redactor: Redactor, session_chars: int) -> None:
        self._home, self._redactor, self._budget = home, redactor, min(_RUN_CHARS, session_chars)
        self._kept: dict[str | None, TaskLogReader] = {}

    async def up_to(self, session: str | None, last_seq: int) -> TaskLogReader:
        """Return the session's reader, read up to `last_seq`.

        It is out of the cache meanwhile, since its thread keeps reading after a cancellation.
        """
        task_log = await asyncio.to_thread(self._caught_up, self._kept.pop(session, None), session, last_seq)
        self._kept[session] = task_log
        if len(self._kept) > _SESSIONS_KEPT:
            del self._kept[next(iter(self._kept))]
        return task_log

    def _caught_up(self, task_log: TaskLogReader | None, session: str | None, last_seq: int) -> TaskLogReader:
        if not (task_log and task_log.is_valid()):
            transcript = EvidenceBuilder(for_session(self._redactor), self._budget, Extent(latest_task=True))
            task_log = TaskLogReader(live_log(self._home, session), transcript)
        task_log.catch_up(last_seq)
        catch_up()  # on the secrets in what the log has gained meanwhile
        return task_log
