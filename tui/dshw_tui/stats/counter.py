"""Keeps the stats of the listed sessions current, in a thread."""

import datetime as dt
import time
from collections.abc import Callable

from textual.message import Message

from dshw.analysis.stats.report import Stats, gather_stats
from dshw.analysis.stats.words import ErrorWords, error_words
from dshw.base.errors import DshwError, Problem
from dshw.redaction import Redactor
from dshw.sessions.catalog import Listing
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.ui.interface import WorkbenchBase
from dshw_tui.ui.workers import sleep_or_cancel

_POLL_S, _YIELD_S, _SLICE_S = 0.2, 0.002, 0.5
_FIRST_ERRORS = 60
_REST = 4  # times as long as a count took, so that a busy run cannot keep a core counting


class Counted(Message):
    """The stats under `filter`, or why there are none. `words` are by error, and may still lack the rarer ones."""

    def __init__(self, filter: str, result: Stats | Problem, words: dict[str, ErrorWords], unread: int = 0) -> None:
        super().__init__()
        self.filter, self.result, self.words, self.unread = filter, result, words, unread


class Counter:
    def __init__(
        self, workbench: WorkbenchBase, picker: SessionsPane, filter: str, post: Callable[[Counted], object]
    ) -> None:
        self._workbench, self._picker, self._filter, self._post = workbench, picker, filter, post
        self._words: dict[str, ErrorWords] = {}

    def run(self) -> None:
        """Post `Counted` whenever the sessions or the prices change, until cancelled."""
        while True:
            try:
                self._count_until_prices_change()
            except DshwError as error:
                self._post(Counted(self._filter, error.problem, {}))
                return

    def _count_until_prices_change(self) -> None:
        prices, counted = self._workbench.prices, None
        self._home = self._workbench.open_home()
        self._finder, self._redactor = self._home.mark_finder(), Redactor.from_config(self._home.config)
        while self._workbench.prices is prices:
            listing, began = self._picker.listing, time.thread_time()
            if listing is not None and listing is not counted:
                counted = listing if self._count(listing) else None
            sleep_or_cancel(max(_POLL_S, min(2.0, _REST * (time.thread_time() - began))))

    def _count(self, listing: Listing) -> bool:
        """Post the stats, and return whether they cover every session."""
        now = dt.datetime.fromtimestamp(self._workbench.now_ms / 1000, dt.UTC).astimezone()
        sessions = list(filter(self._home.session_filter(self._filter, now), listing.sessions))
        self._finder.keep_only(listing.sessions)
        stats = gather_stats(self._finder, sessions, lambda *_: sleep_or_cancel(_YIELD_S), read=False)
        self._show(stats, listing)
        # The picker reads every log for its marks, and leaves their tallies in the cache.
        if stats.unread and not (listing.unread or self._picker.is_examining):
            last_shown = time.monotonic()

            def progress(done: int, total: int) -> None:
                nonlocal last_shown
                sleep_or_cancel(_YIELD_S)
                if time.monotonic() > last_shown + _SLICE_S:
                    last_shown = time.monotonic()
                    self._post(Counted(self._filter, stats, dict(self._words), total - done))

            stats = gather_stats(self._finder, sessions, progress)
            self._show(stats, listing)
        return not stats.unread

    def _show(self, stats: Stats, listing: Listing) -> None:
        """Post the stats with the words of the commonest errors at once, and again when all have been fetched."""
        unnamed = [row for row in stats.errors if row.name not in self._words]
        for rows in (unnamed[:_FIRST_ERRORS], *filter(None, [unnamed[_FIRST_ERRORS:]])):
            for row in rows:
                sleep_or_cancel()
                self._words[row.name] = error_words(row, self._redactor)
            self._post(Counted(self._filter, stats, dict(self._words), stats.unread + listing.unread))
