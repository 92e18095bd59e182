"""Stops an attached run before a model request, once a budget is reached. Only with `budget.stop`."""

import asyncio
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dshw.base import clock
from dshw.base.errors import DshwError, Problem
from dshw.extension.hooks import AskBridge, Hook, HookEvent, HookResult
from dshw.settings import Config

if TYPE_CHECKING:
    from dshw.analysis.usage.budgets import BudgetStatus

_TIMEOUT_S = 60  # the first count may have to read every log in the home


class BeforeRequest(HookEvent, frozen=True, kw_only=True, tag="before_request"):
    """A step is about to ask the model. Takes `decision`, `reason`, `code` and `remark`."""


class LiveBudget:
    """Counts from the logs and stores each time, so that it also sees what other harnesses in the home spend."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._lock = threading.Lock()  # a FullHome serves one thread at a time

    def hooks(self, config: Config) -> Iterator[Hook[Any]]:
        if not (config.budget.stop and config.budget.any_set):
            return
        # A worker that has no budget to keep starts without these.
        from dshw.analysis.usage.budgets import budget_statuses  # noqa: PLC0415
        from dshw.home import FullHome  # noqa: PLC0415

        home = FullHome(self._home, config=config)

        def count(session: str | None) -> HookResult:
            with self._lock:
                spending = home.spending()
            statuses = budget_statuses(spending.sessions, config, clock.now_ms(), session=session)
            return _result_for(statuses, spending.faults)

        async def check(event: BeforeRequest, ask_bridge: AskBridge) -> HookResult:
            try:
                await ask_bridge("flushLog", {})
                return await asyncio.to_thread(count, event.session)
            except DshwError as error:
                return HookResult(remark=f"The budget could not be checked. {error}")

        yield Hook(BeforeRequest, check, timeout_s=_TIMEOUT_S)

    def is_stale(self) -> bool:
        return False

    def close(self) -> None:
        pass


def _result_for(statuses: "list[BudgetStatus]", faults: list[Problem]) -> HookResult:
    if reached := next((status for status in statuses if status.level == "reached"), None):
        reason = f"dshw stopped this run. {reached.problem.message} To go on, raise it with: dshw config edit"
        return HookResult(decision="deny", reason=reason, code="DSHW_BUDGET")
    gaps = [f"The budget leaves something out. {fault.message}" for fault in faults]
    if any(status.unpriced for status in statuses):
        gaps.append("The budget cannot count requests that have no price. See dshw usage.")
    return HookResult(remark=" ".join(gaps))
