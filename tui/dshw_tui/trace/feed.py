"""Follows one session in a thread, and posts everything that the pane needs to draw it."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from textual.message import Message
from textual.message_pump import MessagePump

from dshw.base.errors import DshwError, Problem
from dshw.sessions.outline import Outline
from dshw.sessions.session import Session
from dshw.sessions.timescale import Timescale
from dshw_tui.ui.workbench_base import WorkbenchBase, rest

if TYPE_CHECKING:
    from dshw.analysis.findings.explain import Explanation
    from dshw.guard.session_decisions import SessionDecisions
    from dshw.steering.timeline import Timeline

_SETTLE_S = 0.03  # a held arrow key in the picker then loads only the session it stops on
_LIVE_POLL_S, _QUIET_POLL_S = 0.05, 0.1
_WARM_S = 5  # a log that has just grown will likely grow again
_REPORT_S = 0.15
_DOCKET_POLL_S = 0.5  # while the log is warm, since a decision can be stored after its row is logged
_COLD_STORES_POLL_S = 2  # a worker that comes back stores what it missed, long after the log has stopped
_REEXAMINE_S = 10  # a call can become overdue without the log changing


class Feed:
    class News(Message):
        def __init__(self, feed: "Feed") -> None:
            super().__init__()
            self.feed = feed

    def __init__(self, source: Path, shell: WorkbenchBase, others: list[Session]) -> None:
        self.source, self._shell = source, shell
        self.others = others  # the pane replaces this list as the home changes
        self.view: tuple[Outline, Timescale] | None = None
        self.explanation: Explanation | None = None
        self.docket: SessionDecisions | None = None
        self.timeline: Timeline | None = None
        self.fault: Problem | None = None
        self.progress = 0.0
        self._report_at, self._docket_at = time.monotonic() + _REPORT_S, 0.0

    def run(self, pane: MessagePump) -> None:
        from dshw.analysis.findings.explain import FindingCollector  # the first paint needs none of these
        from dshw.sessions.watch import TraceWatch
        from dshw.steering.timeline import Timeline

        def report(done: float) -> None:
            rest()
            if self.view is None and time.monotonic() > self._report_at:
                self.progress, self._report_at = done, time.monotonic() + _REPORT_S
                pane.post_message(self.News(self))

        rest(_SETTLE_S)
        shell, prices, warm_until, examined_at = self._shell, None, 0.0, 0.0
        self.timeline = Timeline(shell.home)
        while True:
            if prices is not shell.prices:  # at the start, and whenever the user changes them
                prices = shell.prices
                examiner = FindingCollector(prices)
                watch = TraceWatch(self.source, prices, examiner)
            try:
                trace, fault = watch.poll(self.others, report), None
            except DshwError as error:
                trace, fault = None, error.problem
            now = time.monotonic()
            stores_due = bool(trace) or now < warm_until or now > self._docket_at + _COLD_STORES_POLL_S
            if stores_due or (self.view and self.view[0].open_spans):
                trace = self.timeline.woven(trace)
            view = (Outline(trace), Timescale(trace)) if trace else self.view
            if trace:
                warm_until = time.monotonic() + _WARM_S
            decided = stores_due and self._refresh_docket(view, at_once=bool(trace))
            overdue = view and view[0].open_spans and not fault and time.monotonic() > examined_at + _REEXAMINE_S
            aged = False
            if view and (trace or decided or overdue):
                explanation = examiner.explanation(view[0].trace.session, shell.now_ms)
                aged = self.explanation is not None and explanation.findings != self.explanation.findings
                self.view, self.explanation, examined_at = view, explanation, time.monotonic()
            if trace or aged or decided or fault != self.fault:
                self.fault = fault
                pane.post_message(self.News(self))
            live = time.monotonic() < warm_until or (self.view and self.view[0].open_spans)
            rest(_LIVE_POLL_S if live else _QUIET_POLL_S)

    def _refresh_docket(self, view: tuple[Outline, Timescale] | None, at_once: bool) -> bool:
        """Whether the guard's decisions have changed."""
        from dshw.guard.session_decisions import SessionDecisions

        before = self.docket
        if view and (at_once or time.monotonic() > self._docket_at + _DOCKET_POLL_S):
            self.docket = (before or SessionDecisions()).refreshed(self._shell.home, view[0].trace.session.id)
            self._docket_at = time.monotonic()
        return self.docket is not before
