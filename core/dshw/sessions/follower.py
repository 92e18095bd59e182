"""Keeps one session's totals, and if asked its spans, up to date with its log."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from dshw.base.errors import Problem
from dshw.pricing.table import PriceTable
from dshw.sessions import problems as log_problems
from dshw.sessions.builder import SpanBuilder
from dshw.sessions.dsh.layout import LogFile, format_of, id_from_folder
from dshw.sessions.dsh.loader.check import LoaderCheck
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.events import Event
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw.sessions.timing import TimeSplit
from dshw.sessions.totals import SessionTotalsBuilder
from dshw.sessions.trace import Trace

Progress = Callable[[float], None]
"""Called now and then with the share done. It may raise to cancel the work."""


Recall = Callable[[LogFile], Session | None]
"""Returns the totals of a log from an earlier reading, if that found no problem and the log has not changed since."""


class Observer(Protocol):
    """Receives the events as they are read, so that it need not read the log again."""

    def start_over(self) -> None: ...

    def add(self, events: list[Event]) -> None: ...


class _Summing:
    """Makes a `Session` by adding up a log's events, and checking its lines against the harness's rules."""

    def __init__(self, log: LogFile, prices: PriceTable) -> None:
        self._check, self._totals = LoaderCheck(Path(log.path)), SessionTotalsBuilder(prices)
        self.reader = LogReader(Path(log.path), check=self._check)

    def can_follow(self, log: LogFile) -> bool:
        return True

    def add(self, events: list[Event]) -> None:
        self._totals.add(events)

    def session(self, log: LogFile) -> Session:
        header, lines = self.reader.header, self.reader.lines
        if header is None:
            problems = (*self._totals.problems[:1], *([lines.tail] if lines.tail else []))
            return _unreadable(log, problems or (log_problems.no_header() if log.size else log_problems.empty_log(),))
        session = self._totals.session(header, log.path, lines.tail)
        if refusal := self._check.fault_at_end(lines.framing_fault):
            session = replace(session, problems=(*session.problems, refusal))
        return session if session.updated_ms else replace(session, updated_ms=_modified_ms(log))


class _Recalled:
    """Stands in for `_Summing` where the `Session` is already known, for as long as the log stays the same."""

    def __init__(self, log: LogFile, session: Session) -> None:
        self._log, self._session = log, session
        self.reader = LogReader(Path(log.path))

    def can_follow(self, log: LogFile) -> bool:
        return log == self._log

    def add(self, events: list[Event]) -> None:
        pass

    def session(self, log: LogFile) -> Session:
        return self._session


class Follower:
    """Reads one log as it grows, and starts again if the log is replaced or rewritten."""

    def __init__(
        self,
        log: LogFile,
        prices: PriceTable,
        *,
        spans: bool = False,
        observer: Observer | None = None,
        recall: Recall | None = None,
    ) -> None:
        """A log that `recall` knows is neither added up nor checked against the harness's rules again."""
        self._prices, self._wants_spans, self._observer, self._recall = prices, spans, observer, recall
        self._start_over(log)

    def _start_over(self, log: LogFile) -> None:
        recalled = self._recall(log) if self._recall else None
        self._summary = _Recalled(log, recalled) if recalled else _Summing(log, self._prices)
        self._log, self._reader = log, self._summary.reader
        self._builder = SpanBuilder(self._prices) if self._wants_spans else None
        self._failure: Problem | None = None
        if self._observer:
            self._observer.start_over()

    @property
    def bytes_read(self) -> int:
        return self._reader.lines.offset

    @property
    def has_failed(self) -> bool:
        """Whether the last `advance` found nothing that it could open."""
        return self._failure is not None

    def advance(self, log: LogFile, progress: Progress | None = None) -> None:
        """Read what is new in `log`; or all of it, if it is another file or has been rewritten."""
        try:
            if not self._can_continue(log):
                self._start_over(log)
            self._log, self._failure = log, None
            if log.is_leftover:
                self._failure = log_problems.no_log(Path(log.path).name)
            else:
                self._read(progress)
        except OSError as error:
            self._start_over(log)
            self._failure = log_problems.unreadable_file(error)

    def _can_continue(self, log: LogFile) -> bool:
        if log.path != self._log.path or not self._summary.can_follow(log):
            return False
        is_same_or_longer = log == self._log or log.size > self._log.size  # any other change is a rewrite
        return not self.bytes_read or (is_same_or_longer and self._reader.lines.can_continue())

    def _read(self, progress: Progress | None) -> None:
        for events in self._reader.read():
            self._summary.add(events)
            if self._builder:
                self._builder.add(events)
            if self._observer:
                self._observer.add(events)
            if progress:
                progress(min(1, self.bytes_read / max(1, self._log.size)))
        if self._builder:
            self._builder.settle()

    def session(self) -> Session:
        return _unreadable(self._log, (self._failure,)) if self._failure else self._summary.session(self._log)

    def trace(self, session: Session) -> Trace:
        """Return a snapshot that later reads do not change. `session` is `self.session()` with its status settled."""
        builder, header = self._builder, self._reader.header
        assert builder is not None, "this follower keeps no spans"
        if header is None:
            return Trace(session)
        if not builder.first_ms or (header.seeded and not builder.forked):
            spans, start_ms, time = [], session.created_ms, TimeSplit()
        else:
            spans, start_ms, time = builder.snapshot(session.is_live), builder.first_ms, builder.time()
        end_ms = start_ms + time.wall_ms
        marked = {problem.message for span in spans for problem in span.problems} if session.problems else ()
        for problem in session.problems:  # the torn tail, and faults of a log with no own events
            if problem.message not in marked and problem.code not in ("more_problems", "writer_unseen"):
                seq = spans[-1].seq if spans else 0
                spans.append(Span(len(spans) + 1, None, "damage", problem.code, end_ms, end_ms, "failed", seq))
                spans[-1].problems = (problem,)
        return Trace(session, spans, start_ms, time)


def summarise(log: LogFile, prices: PriceTable) -> Session:
    follower = Follower(log, prices)
    follower.advance(log)
    return follower.session()


def _unreadable(log: LogFile, problems: tuple[Problem, ...]) -> Session:
    path = Path(log.path)
    return Session(
        id=id_from_folder(path if path.is_dir() else path.parent),
        log=log.path,
        status="unreadable",
        format=format_of(path.name),
        created_ms=_modified_ms(log),
        updated_ms=_modified_ms(log),
        problems=problems,
    )


def _modified_ms(log: LogFile) -> int:
    return log.modified_ns // 1_000_000
