"""Keeps the workbench's budget gauges in step with what is spent."""

import time
from collections.abc import Callable
from functools import partial

from dshw.analysis.usage.budgets import budget_statuses
from dshw.sessions.catalog import Listing
from dshw.settings import Config
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.text.lines import Line
from dshw_tui.ui.interface import FooterNoteChanged, WorkbenchBase
from dshw_tui.ui.workers import in_thread, sleep_or_cancel
from dshw_tui.usage.actions import action_usage
from dshw_tui.usage.text.budgets import gauges, sentence

_POLL_S = 0.25
_SOONEST_RECOUNT_S = 1
_LATEST_RECOUNT_S = 30  # the day may have changed, or the judge spent something, with no change in any log


def start(workbench: WorkbenchBase) -> None:
    picker = workbench.pane(SessionsPane)
    in_thread(workbench, "money", MoneyWatch(workbench, lambda: picker.listing).run)


class MoneyWatch:
    """Counts the budgets. Call `run` in a thread worker."""

    def __init__(self, workbench: WorkbenchBase, listing: Callable[[], Listing | None]) -> None:
        self._workbench, self._listing = workbench, listing
        self._counted: tuple[Listing, Config] | None = None
        self._counted_at = float("-inf")
        self._warned: set[tuple[str, str, float, str]] = set()

    def run(self) -> None:
        while True:
            self._count_budgets()
            sleep_or_cancel(_POLL_S)

    def _show_gauges(self, line: Line) -> None:
        self._workbench.post_message(FooterNoteChanged(line, on_click=partial(action_usage, self._workbench)))

    def _count_budgets(self) -> None:
        workbench, config, listing = self._workbench, self._workbench.config, self._listing()
        if self._counted and not config.budget.any_set:
            self._counted = None
            self._show_gauges([])
        if not config.budget.any_set or listing is None or listing.unread:
            return
        unchanged = self._counted and self._counted[0] is listing and self._counted[1] is config
        if time.monotonic() < self._counted_at + (_LATEST_RECOUNT_S if unchanged else _SOONEST_RECOUNT_S):
            return
        spending = workbench.open_home().spending(listing.sessions)
        statuses = budget_statuses(spending.sessions, config, workbench.now_ms)
        self._counted, self._counted_at = (listing, config), time.monotonic()
        self._show_gauges(gauges(statuses))
        for status in statuses:
            warning = status.period, status.key, status.limit, status.level
            if status.level != "within" and warning not in self._warned:
                self._warned.add(warning)
                workbench.toast(sentence(status), "error" if status.level == "reached" else "warning")
