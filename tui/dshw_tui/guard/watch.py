"""Tells the user of a lapse of the guard, whichever panes are open."""

from dshw.base import clock
from dshw_tui.text.i18n import explain
from dshw_tui.ui.workbench_base import WorkbenchBase, rest

_POLL_S = 2


def watch_guard(shell: WorkbenchBase) -> None:
    """Call it in a thread. A lapse must last for two looks, since a worker that was killed is back in a moment."""
    opened_ms = clock.now_ms()
    seen: set[str] = set()
    told: set[str] = set()
    while True:
        rest(_POLL_S)
        from dshw.harness.lapses import guard_lapses

        before, seen = seen, set(map(explain, guard_lapses(shell.home, opened_ms)))
        for text in sorted((before & seen) - told):
            shell.toast(text, "error")
        told = before & seen
