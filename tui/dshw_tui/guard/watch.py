"""Warns the user when the guard is not working, whichever panes are open."""

from functools import partial

from dshw.base import clock
from dshw_tui.text.i18n import explain
from dshw_tui.ui.interface import WorkbenchBase
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_POLL_S = 2


def start(workbench: WorkbenchBase) -> None:
    if not workbench.demo:
        in_thread(workbench, "guard", partial(_watch, workbench))


def _watch(workbench: WorkbenchBase) -> None:
    """Report each lapse that lasts for two polls in a row. A worker that was killed is back sooner than that."""
    opened_ms = clock.now_ms()
    current: set[str] = set()
    reported: set[str] = set()
    while True:
        sleep_or_cancel(_POLL_S)
        from dshw.harness.lapses import guard_outages  # noqa: PLC0415 (after the pause, once the panes are up)

        previous = current
        current = {explain(lapse) for lapse in guard_outages(workbench.home, opened_ms)}
        lasting = previous & current
        for text in sorted(lasting - reported):
            workbench.toast(text, "error")
        reported = lasting
