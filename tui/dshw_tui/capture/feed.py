"""Follows the store and the bridge's health in threads. The capture code is loaded there, on first use."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual.message import Message

from dshw.base.errors import DshwError, Problem
from dshw.base.paths import data_dir
from dshw.capture.feature import STORE_FILE
from dshw.harness.bridge_files import is_installed
from dshw_tui.ui.scoped_pane import ScopedPane
from dshw_tui.ui.workers import poll, sleep_or_cancel

if TYPE_CHECKING:
    from dshw.capture.store import CaptureStore
    from dshw.capture.tail import Window
    from dshw.harness.doctor import BridgeHealth

CALLS_KEPT = 500
_SETTLE_S = 0.03  # a held arrow key in the picker then reads only the session it stops on
_LIVE_POLL_S, _READY_POLL_S, _IDLE_POLL_S = 0.04, 0.1, 1
_HEALTH_S = 4
_FIRST_HEALTH_S = 0.5  # the doctor is slow to load, and the first waterfall should not wait for it


def may_have_calls(home: Path) -> bool:
    """Whether the home is attached, or calls are left from when it was. A store that fails has its error to show."""
    if is_installed(home):
        return True
    if not (data_dir() / STORE_FILE).exists():
        return False
    from dshw.capture.store import CaptureStore  # noqa: PLC0415 (off the first paint)

    try:
        with CaptureStore(home, upkeep=False) as store:
            return store.last_id() > 0
    except DshwError:
        return True


class CallFeed:
    """Follows the calls for one filter and scope.

    The pane makes a new one for each, so it never shows a late result.
    """

    class News(Message):
        def can_replace(self, message: Message) -> bool:
            return isinstance(message, CallFeed.News)

    def __init__(self, pane: ScopedPane, health: "HealthFeed", filter: str) -> None:
        self._pane, self._health, self._scope = pane, health, pane.scope
        self.filter = filter
        self.store: CaptureStore | None = None
        self.window: Window | None = None
        self.problem: Problem | None = None

    def read(self, follow: bool) -> None:
        from dshw.capture.calls import call_filter  # noqa: PLC0415 (off the first paint)
        from dshw.capture.store import CaptureStore  # noqa: PLC0415 (off the first paint)
        from dshw.capture.tail import Tail  # noqa: PLC0415 (off the first paint)

        sleep_or_cancel(_SETTLE_S)
        with CaptureStore(self._pane.workbench.home) as self.store:
            tail = Tail(self.store, call_filter(self.filter), CALLS_KEPT, self._scope)
            poll(
                lambda: tail.poll() or self.window,
                self._show,
                lambda took_s: max(self._pause_s(), took_s),
                on_error=self._show_problem,
                until=lambda: not follow,
            )

    def _show(self, window: "Window | None") -> None:
        self.window, self.problem = window, None
        self._pane.post_message(self.News())

    def _show_problem(self, problem: Problem) -> None:
        if problem != self.problem:
            self.problem = problem
            self._pane.post_message(self.News())

    def _pause_s(self) -> float:
        if self.window and self.window.in_flight:
            return _LIVE_POLL_S
        health = self._health.health
        ready = (health and health.alive) or any(session.status == "running" for session in self._pane.family)
        return _READY_POLL_S if ready else _IDLE_POLL_S


class HealthFeed:
    """Follows the health of the bridge."""

    def __init__(self, pane: ScopedPane) -> None:
        self._pane = pane
        self.health: BridgeHealth | None = None

    def follow(self) -> None:
        sleep_or_cancel(_FIRST_HEALTH_S)
        from dshw.capture.doctor import CaptureCheck  # noqa: PLC0415 (off the first paint)
        from dshw.capture.store import CaptureStore  # noqa: PLC0415
        from dshw.harness.doctor import examine_bridge  # noqa: PLC0415

        pane, workbench = self._pane, self._pane.workbench
        with CaptureStore(workbench.home) as store:
            capture = CaptureCheck(store)

            def examine() -> "BridgeHealth":
                health = examine_bridge(workbench.home, workbench.now_ms)
                problems = capture.current_problems(pane.sessions, health.coverage)
                return replace(health, problems=[*health.problems, *problems])

            poll(examine, self._show, _HEALTH_S)

    def _show(self, health: "BridgeHealth") -> None:
        self.health = health
        self._pane.post_message(CallFeed.News())
