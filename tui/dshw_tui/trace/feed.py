"""Follows one session in a thread, and tells the trace pane when there is something new to draw."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from textual.message import Message
from textual.message_pump import MessagePump

from dshw.base.errors import Problem
from dshw.sessions.outline import Outline
from dshw.sessions.session import Session
from dshw.sessions.timescale import Timescale
from dshw_tui.ui.interface import WorkbenchBase
from dshw_tui.ui.workers import sleep_or_cancel

if TYPE_CHECKING:
    from dshw.analysis.live import RunSnapshot

_SETTLE_S = 0.03  # so that a held arrow key in the session list loads only the session that it stops on
_ACTIVE_POLL_S, _IDLE_POLL_S = 0.05, 0.1
_AFTER_A_CHANGE_S = 0.2  # a step is several writes, which are then drawn together
_PROGRESS_S = 0.15


class LaidOutRun(NamedTuple):
    """A run, laid out for the waterfall."""

    run: "RunSnapshot"
    outline: Outline
    scale: Timescale


class TraceFeed:
    """Holds the latest state of one session. Call `run` in a thread worker."""

    class Updated(Message):
        """The feed's `view`, `problem` or `progress` has changed."""

        def __init__(self, feed: "TraceFeed") -> None:
            super().__init__()
            self.feed = feed

    def __init__(self, source: Path, workbench: WorkbenchBase, others: list[Session], pane: MessagePump) -> None:
        self.source, self._workbench, self._pane = source, workbench, pane
        self.others = others  # the home's sessions; the pane replaces this list as the home changes
        self.view: LaidOutRun | None = None  # None until the log has been read
        self.problem: Problem | None = None  # why the log cannot be read now
        self.progress = 0.0  # the share of the log that the first read has covered
        self._next_progress_at = time.monotonic() + _PROGRESS_S

    def run(self, at_once: bool = False) -> None:
        """Follow the session until the worker is cancelled."""
        sleep_or_cancel(0 if at_once else _SETTLE_S)
        while True:
            self._follow_until_prices_change()

    def _follow_until_prices_change(self) -> None:
        workbench, prices = self._workbench, self._workbench.prices
        watch = workbench.open_home().watch_run(self.source)
        while workbench.prices is prices:
            if watch.poll(workbench.now_ms, self.others, self._report_progress):
                if watch.run:
                    self.view = self._lay_out(watch.run)
                self.problem = watch.problem
                self._pane.post_message(self.Updated(self))
                sleep_or_cancel(_AFTER_A_CHANGE_S)
            else:
                sleep_or_cancel(_ACTIVE_POLL_S if watch.is_active else _IDLE_POLL_S)

    def _lay_out(self, run: "RunSnapshot") -> LaidOutRun:
        if self.view is None:
            return LaidOutRun(run, Outline(run.trace), Timescale(run.trace))
        if self.view.run.trace is run.trace:
            return self.view._replace(run=run)
        return LaidOutRun(run, Outline(run.trace, self.view.outline), Timescale(run.trace, self.view.scale))

    def _report_progress(self, done: float) -> None:
        sleep_or_cancel()
        if self.view is None and time.monotonic() > self._next_progress_at:
            self.progress, self._next_progress_at = done, time.monotonic() + _PROGRESS_S
            self._pane.post_message(self.Updated(self))
