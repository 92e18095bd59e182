"""One session's trace, kept current while the harness writes, migrates or deletes its log."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from dshw.base.errors import DshwError, Problem
from dshw.pricing.table import PriceTable
from dshw.sessions.accounting import Accounting
from dshw.sessions.dsh.blockers import conflict_of, with_conflict
from dshw.sessions.dsh.layout import LogFile, log_of
from dshw.sessions.follower import Follower, Observer, Progress, Recall
from dshw.sessions.liveness import Liveness
from dshw.sessions.repaired import trace_with_repair, with_repair
from dshw.sessions.session import Session
from dshw.sessions.side_requests import spans_with_captured
from dshw.sessions.subagent_spans import with_subagents
from dshw.sessions.subagents import children_of
from dshw.sessions.trace import Trace


class TraceWatch:
    """Follows one session. Given a folder, it reads the newest format there; given a file, only that file."""

    def __init__(
        self,
        source: Path,
        prices: PriceTable,
        observer: Observer | None = None,
        *,
        spans: bool = True,
        accounting_for: Callable[[Session], Accounting | None] = lambda session: None,
        recall: Recall | None = None,
    ) -> None:
        """Without `spans` it can only `read`. Without an `Accounting`, the figures are those of the log alone."""
        self.source, self._prices, self._accounting_for = source, prices, accounting_for
        self._accounting: Accounting | None = None
        self._follow = partial(Follower, prices=prices, spans=spans, observer=observer, recall=recall)
        self._liveness = Liveness()
        self._follower: Follower | None = None
        self._log: LogFile | None = None
        self._session: Session | None = None
        self._in_no_conflict: str | None = None  # the path of a log
        self._children: tuple[Sequence[Session], str, list[Session]] | None = None  # among what, and of whom
        self._published: tuple[LogFile | None, Session, list[Session]] | None = None

    def read(self, progress: Progress | None = None) -> Session:
        """Catch up with the log, reading only the new bytes. Raises `log_gone` while there is none."""
        log = log_of(self.source)
        if log is None:
            self._follower = self._log = None
            raise DshwError("log_gone", "The log has been deleted.")
        if log != self._log or self._session is None:
            # Taken out while it reads: if `progress` cancels, a half-read follower must not be used again.
            follower, self._follower, self._log = self._follower or self._follow(log), None, None
            follower.advance(log, progress)
            conflict = self._conflict_of(log)
            if follower.has_failed and not self._is_current(log):  # it went between being found and being opened
                return self.read(progress)
            self._follower, self._log, self._session = follower, log, with_conflict(follower.session(), conflict)
        return self._completed(self._liveness.settle([self._session])[0])

    def _completed(self, session: Session) -> Session:
        """Add the requests whose usage only a capture has."""
        self._accounting = self._accounting or self._accounting_for(session)
        if self._accounting is None:
            return session
        self._accounting.refresh()
        return self._accounting.complete([session])[0]

    def _conflict_of(self, log: LogFile) -> Problem | None:
        """Look for a conflict with another log. A live log changes often, so a log without one is checked once."""
        if self._in_no_conflict != log.path and (conflict := conflict_of(log)):
            return conflict
        self._in_no_conflict = log.path
        return None

    def _is_current(self, log: LogFile) -> bool:
        now = log_of(self.source)
        return now is not None and now.path == log.path

    def poll(self, others: Sequence[Session] = (), progress: Progress | None = None) -> Trace | None:
        """Return the trace if it has changed since the last call.

        Subagents are looked for among `others`, which must be a new list whenever it changes.
        """
        session = self.read(progress)
        if self._children is None or self._children[0] is not others or self._children[1] != session.id:
            self._children = others, session.id, children_of(session, others)  # a home may have thousands
        subagents = self._children[2]
        repaired = with_repair(session, others)
        if self._published == (self._log, repaired, subagents):
            return None
        assert self._follower is not None
        self._published = self._log, repaired, subagents
        trace = trace_with_repair(self._follower.trace(session), repaired)
        return with_subagents(replace(trace, spans=spans_with_captured(trace.spans, session)), subagents)
