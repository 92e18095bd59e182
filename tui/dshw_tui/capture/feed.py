"""Follows the store and the bridge's health in threads. The capture code is loaded there, on first use."""

import time
from typing import TYPE_CHECKING

from textual.message import Message

from dshw.base.errors import DshwError, Problem
from dshw_tui.ui.scoped_pane import ScopedPane
from dshw_tui.ui.workbench_base import rest

if TYPE_CHECKING:
    from dshw.capture.store import CaptureStore
    from dshw.capture.tail import Window
    from dshw.harness.doctor import Health

CALLS_KEPT = 500
_SETTLE_S = 0.03  # a held arrow key in the picker then reads only the session it stops on
_LIVE_POLL_S, _READY_POLL_S, _IDLE_POLL_S = 0.04, 0.1, 1
_HEALTH_S = 4
_FIRST_HEALTH_S = 0.5  # the doctor is slow to load, and the first waterfall should not wait for it


class CallFeed:
    """One for each filter and scope, so that a late answer to an earlier question is never shown."""

    class News(Message):
        def can_replace(self, message: Message) -> bool:
            return isinstance(message, CallFeed.News)

    def __init__(self, pane: ScopedPane, health: "HealthFeed", filter: str) -> None:
        self._pane, self._health, self._scope = pane, health, pane.scope
        self.filter = filter
        self.store: CaptureStore | None = None
        self.window: Window | None = None
        self.fault: Problem | None = None

    def read(self, follow: bool) -> None:
        from dshw.capture.calls import call_filter
        from dshw.capture.store import CaptureStore
        from dshw.capture.tail import Tail

        rest(_SETTLE_S)
        with CaptureStore(self._pane.shell.home) as self.store:
            tail = Tail(self.store, call_filter(self.filter), CALLS_KEPT, self._scope)
            while follow or not (self.window or self.fault):
                began = time.monotonic()
                try:
                    window, fault = tail.poll(), None
                except DshwError as error:
                    window, fault = None, error.problem
                if window or fault != self.fault:
                    self.window, self.fault = window or self.window, fault
                    self._pane.post_message(self.News())
                rest(max(self._pause_s(), time.monotonic() - began))

    def _pause_s(self) -> float:
        if self.window and self.window.in_flight:
            return _LIVE_POLL_S
        health = self._health.health
        ready = (health and health.alive) or any(session.status == "running" for session in self._pane.family)
        return _READY_POLL_S if ready else _IDLE_POLL_S


class HealthFeed:
    def __init__(self, pane: ScopedPane) -> None:
        self._pane = pane
        self.health: Health | None = None

    def follow(self) -> None:
        rest(_FIRST_HEALTH_S)
        from dshw.capture.store import CaptureStore
        from dshw.harness.doctor import Doctor

        pane, shell = self._pane, self._pane.shell
        with CaptureStore(shell.home) as store:
            doctor = Doctor(shell.home, store)
            while True:
                if (health := doctor.examine(pane.sessions, shell.now_ms)) != self.health:
                    self.health = health
                    pane.post_message(CallFeed.News())
                rest(_HEALTH_S)
