"""Works out the marks of the picker's sessions in a thread, the live and the newest first."""

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.message import Message

from dshw.sessions.catalog import Listing
from dshw_tui.ui.workbench_base import WorkbenchBase, rest

if TYPE_CHECKING:
    from dshw.analysis.findings.marks import Mark

_POLL_S = 0.1
_QUIET_S = 1.0  # between looks at an unchanged listing, whose marks can change with the guard's and judge's stores
_SLICE_S = 0.25  # of reading, after which the marks so far are shown and new sessions get their turn
_YIELD_S = 0.002  # lets the screen's thread run while a long log is read


class Marked(Message):
    def __init__(self, marks: "dict[str, Mark]", unexamined: int) -> None:
        super().__init__()
        self.marks, self.unexamined = marks, unexamined  # by log


def keep_marking(shell: WorkbenchBase, listed: Callable[[], Listing | None], post: Callable[[Marked], object]) -> None:
    """Run until cancelled. Nothing is read before the list itself is complete."""
    while (listing := listed()) is None or listing.unread:
        rest(_POLL_S / 4)
    from dshw.analysis.findings.marks import MarkFinder  # the first paint does not need it

    prices, posted = shell.prices, Marked({}, -1)  # the first look is always reported
    finder = MarkFinder(prices)
    while True:
        if prices is not shell.prices:
            prices = shell.prices
            finder = MarkFinder(prices)
        listing, stop_at = listed() or listing, math.inf
        finder.keep_only(listing.sessions)
        marks, unexamined = {}, 0
        for session in sorted(listing.sessions, key=lambda each: not each.is_live):
            mark = finder.known(session)
            if mark is None and time.monotonic() < stop_at:
                if not session.is_live:  # the slice starts here, so that busy live logs cannot starve the rest
                    stop_at = min(stop_at, time.monotonic() + _SLICE_S)
                mark = finder.mark(session, lambda: rest(_YIELD_S))
            unexamined += mark is None
            if mark := mark or posted.marks.get(session.log):  # an old mark stays until the new one is known
                marks[session.log] = mark
        if (marks, unexamined) != (posted.marks, posted.unexamined):
            post(posted := Marked(marks, unexamined))
        rest(_YIELD_S if unexamined else _POLL_S)
        wake_at = time.monotonic() + _QUIET_S
        while not unexamined and listed() is listing and time.monotonic() < wake_at:
            rest(_POLL_S)
