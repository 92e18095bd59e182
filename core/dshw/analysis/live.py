"""Follows one run as it goes on: its trace, its findings, and what the features store about it."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from dshw.analysis.annotators import SessionRecords, TraceAnnotator
from dshw.analysis.findings.explain import Explanation, FindingCollector
from dshw.base.errors import DshwError, Problem
from dshw.sessions.follower import Progress
from dshw.sessions.session import Session
from dshw.sessions.trace import Trace
from dshw.sessions.watch import TraceWatch

R = TypeVar("R", bound=SessionRecords)

_ACTIVE_S = 5  # a log that has just grown will likely grow again
_ACTIVE_STORES_POLL_S = 0.5  # a decision can be stored after its call is logged
_OPEN_STORES_POLL_S = 1  # a review or a hold comes and goes while the log is silent
_IDLE_STORES_POLL_S = 2  # a worker that comes back stores what it missed, long after the log has stopped
_REEXAMINE_S = 10  # a call can become overdue without the log changing


class RunSnapshot(Struct, frozen=True):
    """A run at one moment. `trace` stays the same object until it changes."""

    trace: Trace
    explanation: Explanation
    stored: tuple[SessionRecords, ...]

    def records(self, kind: type[R]) -> R:
        """Return one feature's stored records of the session."""
        return next(each for each in self.stored if isinstance(each, kind))


class RunWatch:
    """Get one from `FullHome.watch_run`, and poll it from one thread."""

    def __init__(
        self,
        home: Path,
        watch: TraceWatch,
        collector: FindingCollector,
        annotators: Sequence[TraceAnnotator],
        records: Iterable[SessionRecords],
    ) -> None:
        """`collector` must be the observer of `watch`."""
        self.run: RunSnapshot | None = None  # None until the log has been read
        self.problem: Problem | None = None  # why the log cannot be read now
        self._home, self._watch, self._collector = home, watch, collector
        self._annotators, self._records = annotators, tuple(records)
        self._logged: Trace | None = None
        self._has_open_spans = False
        self._changed_at = self._annotations_read_at = self._records_read_at = self._examined_at = float("-inf")

    @property
    def is_active(self) -> bool:
        """Whether the run is likely to change soon, and so is worth polling more often."""
        return time.monotonic() < self._changed_at + _ACTIVE_S

    def poll(self, now_ms: int, others: Sequence[Session] = (), progress: Progress | None = None) -> bool:
        """Bring `run` and `problem` up to date, and return whether either has changed.

        Subagents are looked for among `others`. `progress` is called during a long read, and may raise to cancel.
        """
        run_before, problem_before = self.run, self.problem
        try:
            grown, self.problem = self._watch.poll(others, progress), None
        except DshwError as error:
            grown, self.problem = None, error.problem
        self._logged = grown or self._logged
        if self._logged:
            self._update(self._logged, grown is not None, now_ms)
        return self.run is not run_before or self.problem != problem_before

    def _update(self, logged: Trace, log_changed: bool, now_ms: int) -> None:
        annotations_changed = self._refresh_annotations(logged.session.id)
        if self.run is None or log_changed or annotations_changed:
            trace = logged
            for annotator in self._annotators:
                trace = annotator.annotate(trace)
            self._changed_at = time.monotonic()
            self._has_open_spans = any(span.status == "open" for span in reversed(trace.spans))
            self._refresh_records(trace.session.id)
            self.run = self._examine(trace, now_ms)
        elif self._is_due(self._records_read_at) and self._refresh_records(logged.session.id):
            self.run = self._examine(self.run.trace, now_ms)
        elif self._has_open_spans and not self.problem and time.monotonic() > self._examined_at + _REEXAMINE_S:
            run = self._examine(self.run.trace, now_ms)
            if run.explanation.findings != self.run.explanation.findings:
                self.run = run

    def _is_due(self, read_at: float) -> bool:
        interval_s = _OPEN_STORES_POLL_S if self._has_open_spans else _IDLE_STORES_POLL_S
        return time.monotonic() >= read_at + (_ACTIVE_STORES_POLL_S if self.is_active else interval_s)

    def _refresh_annotations(self, session: str) -> bool:
        if not self._is_due(self._annotations_read_at):
            return False
        self._annotations_read_at = time.monotonic()
        changes = [annotator.refresh(session) for annotator in self._annotators]
        return any(changes)

    def _refresh_records(self, session: str) -> bool:
        before, self._records_read_at = self._records, time.monotonic()
        self._records = tuple(each.refreshed(self._home, session) for each in before)
        return any(new is not old for new, old in zip(self._records, before, strict=True))

    def _examine(self, trace: Trace, now_ms: int) -> RunSnapshot:
        self._examined_at = time.monotonic()
        return RunSnapshot(trace, self._collector.explanation(trace.session, now_ms), self._records)
