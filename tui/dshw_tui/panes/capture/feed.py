"""Follows the store and the bridge's health in a thread. The capture code is loaded there, on first use."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from textual.message import Message
from textual.message_pump import MessagePump

from dshw.base.errors import DshwError, Problem
from dshw.sessions.session import Session
from dshw_tui.widgets.shell import Shell, rest

if TYPE_CHECKING:
    from dshw.capture.store import CaptureStore
    from dshw.capture.tail import Window
    from dshw.harness.doctor import Health

CALLS_KEPT = 500
_LIVE_POLL_S, _QUIET_POLL_S = 0.04, 0.1
_HEALTH_S = 2
_FIRST_HEALTH_S = 0.5  # the doctor is slow to load, and the first waterfall should not wait for it


class CallFeed:
    class News(Message):
        def can_replace(self, message: Message) -> bool:
            return isinstance(message, CallFeed.News)

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        # Set by the pane.
        self.filter = ""
        self.paused = False
        self.sessions: list[Session] = []
        # Read by the pane.
        self.store: CaptureStore | None = None
        self.window: Window | None = None
        self.health: Health | None = None
        self.fault: Problem | None = None

    def follow_calls(self, pane: MessagePump, is_shown: Callable[[], bool]) -> None:
        from dshw.capture.calls import call_filter
        from dshw.capture.tail import Tail

        with self._open() as self.store:
            made_for, tail = None, None
            while True:
                began, window, fault = time.monotonic(), None, self.fault
                try:
                    if tail is None or made_for != self.filter:
                        made_for = self.filter
                        tail = Tail(self.store, call_filter(made_for), CALLS_KEPT)
                        window, fault = tail.poll(), None
                    elif is_shown() and not self.paused:
                        window, fault = tail.poll(), None
                except DshwError as error:
                    tail, fault = None, error.problem
                if window or fault != self.fault:
                    self.window, self.fault = window or self.window, fault
                    pane.post_message(self.News())
                live = self.window and self.window.in_flight
                rest(max(_LIVE_POLL_S if live else _QUIET_POLL_S, time.monotonic() - began))

    def follow_health(self, pane: MessagePump, is_shown: Callable[[], bool]) -> None:
        rest(_FIRST_HEALTH_S)
        from dshw.harness.doctor import Doctor

        with self._open() as store:
            doctor = Doctor(self._shell.home, store)
            while True:
                if is_shown() and (health := doctor.examine(self.sessions, self._shell.now_ms)) != self.health:
                    self.health = health
                    pane.post_message(self.News())
                rest(_HEALTH_S if is_shown() else 2 * _QUIET_POLL_S)

    def _open(self) -> AbstractContextManager["CaptureStore"]:
        from dshw.capture.store import CaptureStore

        return CaptureStore(self._shell.home)
