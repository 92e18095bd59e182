"""Scans and searches the inventory in threads, for the pane."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from textual.message import Message
from textual.widget import Widget

from dshw.base.errors import DshwError, Problem
from dshw.capabilities.changes import Change
from dshw.capabilities.entry import TYPES, Entry, Marks
from dshw.capabilities.inventory import Answer, Inventory
from dshw.capabilities.places import Places
from dshw.capabilities.use import Usage, read_usage
from dshw_tui.text.i18n import explain
from dshw_tui.ui.workbench_base import in_thread, rest, shell_of

_RESULTS = 30
_TYPING_S = 0.03


class Found(NamedTuple):
    query: str
    types: tuple[str, ...]
    answer: Answer


class InventoryLoader:
    """Holds the latest entries, use and search result, and tells the pane when they change."""

    class News(Message, bubble=False):
        """Posted when any of the loader's results has changed."""

    def __init__(self, pane: Widget) -> None:
        self._pane, self._shell = pane, shell_of(pane)
        self._inventory = Inventory(Places.here(self._shell.home, self._shell.demo), self._shell.config)
        self._writer = ThreadPoolExecutor(1)
        self.entries: list[Entry] | None = None
        self.problems: list[Problem] = []
        self.changes: list[Change] = []
        self.usage: Usage | None = None
        self.found: Found | None = None
        self._asked: tuple[str, tuple[str, ...]] = ("", ())

    @property
    def types(self) -> list[str]:
        present = {entry.type for entry in self.entries or ()}
        return [type for type in TYPES if type in present]

    @property
    def has_answered(self) -> bool:
        return self.found[:2] == self._asked if self.found else not self._asked[0]

    def refresh(self, *, retry: bool = False, with_use: bool = True) -> None:
        def work() -> None:
            self._scan(retry)
            if with_use:
                self.usage = read_usage(self._shell.home, self._inventory.entries, rest)
                self._notify()

        in_thread(self._pane, "scan", work)

    def search(self, query: str, types: tuple[str, ...]) -> None:
        self._asked = query.strip(), types

        def work() -> None:
            rest(_TYPING_S)
            self._answer()

        in_thread(self._pane, "search", work)

    def mark(self, entry: Entry, change: Callable[[Marks], Marks]) -> None:
        """Change an entry's marks in the background. Unlike a scan or a search, the next one does not cancel it."""

        def work() -> None:
            try:
                self._inventory.mark(entry, change)
            except DshwError as error:
                self._shell.toast(explain(error.problem), "error")
            self._scan()

        self._writer.submit(work)

    def _scan(self, retry: bool = False) -> None:
        scan = self._inventory.scan(retry=retry)
        try:
            self.changes = self._inventory.history()
        except DshwError:  # it is among the scan's problems
            self.changes = []
        self.entries, self.problems = scan.entries, scan.problems
        self._answer()

    def _answer(self) -> None:
        query, types = asked = self._asked
        found = Found(query, types, self._inventory.find(query, types, _RESULTS)) if query else None
        if asked == self._asked:
            self.found = found
            self._notify()

    def _notify(self) -> None:
        self._pane.post_message(self.News())
