"""Works out, in a thread, which of the listed sessions have serious findings."""

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.message import Message

from dshw.sessions.catalog import Listing
from dshw.sessions.session import Session
from dshw_tui.ui.interface import WorkbenchBase
from dshw_tui.ui.workers import poll, sleep_or_cancel

if TYPE_CHECKING:
    from dshw.analysis.findings.marks import SessionMark

_POLL_S = 0.2
_RECHECK_S = 3.0  # for an unchanged listing, whose marks can change with the guard's and the judge's stores
_SLICE_S = 0.25  # of reading, after which the marks so far are shown and new sessions get their turn
_YIELD_S = 0.002  # lets the screen's thread run while a long log is read


class MarksChanged(Message):
    """The marks so far, by log, and the number of sessions that are still to be examined."""

    def __init__(self, marks: "dict[str, SessionMark]", unexamined: int) -> None:
        super().__init__()
        self.marks, self.unexamined = marks, unexamined


def keep_marks_current(
    workbench: WorkbenchBase, listed: Callable[[], Listing | None], post: Callable[[MarksChanged], object]
) -> None:
    """Post the marks whenever they change, until cancelled. No log is examined before the list is complete."""
    while not workbench.has_started or (listing := listed()) is None or listing.unread:
        sleep_or_cancel(_POLL_S / 8)
    marker = _Marker(workbench)
    poll(
        lambda: marker.update(listed() or listing),
        lambda state: post(MarksChanged(*state)),
        lambda _: _YIELD_S if marker.unexamined else _POLL_S,
    )


class _Marker:
    """Examines the sessions a slice of time at a time: the live ones first, and then the newest."""

    def __init__(self, workbench: WorkbenchBase) -> None:
        self._workbench, self._prices = workbench, workbench.prices
        self._finder = workbench.open_home().mark_finder()
        self._marks: dict[str, SessionMark] = {}
        self.unexamined = 0
        self._listing: Listing | None = None
        self._revisions: object = None
        self._recheck_at = 0.0

    def update(self, listing: Listing) -> "tuple[dict[str, SessionMark], int]":
        """Do the next slice of work, if there is any. Return the marks and the number of sessions still to do."""
        if self._prices is not self._workbench.prices:
            self._prices = self._workbench.prices
            self._finder = self._workbench.open_home().mark_finder()
            self._listing = None
        if self.unexamined or listing is not self._listing or time.monotonic() >= self._recheck_at:
            revisions = self._finder.store_revisions()
            if self.unexamined or listing is not self._listing or revisions != self._revisions:
                self._examine(listing)
            else:  # only time has passed, which can make a live call overdue
                self._marks = self._marks | {each.log: self._mark(each) for each in listing.sessions if each.is_live}
            self._listing, self._revisions, self._recheck_at = listing, revisions, time.monotonic() + _RECHECK_S
        return self._marks, self.unexamined

    def _mark(self, session: Session) -> "SessionMark":
        return self._finder.mark(session, lambda: sleep_or_cancel(_YIELD_S))

    def _examine(self, listing: Listing) -> None:
        self._finder.keep_only(listing.sessions)
        marks, unexamined, stop_at = {}, 0, math.inf
        for session in sorted(listing.sessions, key=lambda each: not each.is_live):
            mark = self._finder.known(session)
            if mark is None and time.monotonic() < stop_at:
                if not session.is_live:  # the slice starts here, so that busy live logs cannot starve the rest
                    stop_at = min(stop_at, time.monotonic() + _SLICE_S)
                mark = self._mark(session)
            if mark is None:
                unexamined += 1
                mark = self._marks.get(session.log)  # the old mark stays until the new one is known
            if mark:
                marks[session.log] = mark
        self._marks, self.unexamined = marks, unexamined
