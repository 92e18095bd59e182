"""Scans and searches the inventory in threads, for the pane."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

from textual.message import Message
from textual.widget import Widget

from dshw.base.errors import DshwError, Problem
from dshw.capabilities.changes import CapabilityChange
from dshw.capabilities.entry import TYPES, Capability, Marks
from dshw.capabilities.inventory import CapabilityAnswer, Inventory
from dshw.capabilities.places import ScanPlaces
from dshw.capabilities.use import CapabilityUsage, read_usage
from dshw_tui.text.i18n import explain
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_RESULTS = 30
_TYPING_S = 0.03


class Found(NamedTuple):
    query: str
    types: tuple[str, ...]
    answer: CapabilityAnswer


class InventoryLoader:
    """Holds the latest entries, use and search result, and tells the pane when they change."""

    class News(Message, bubble=False):
        """Posted when any of the loader's results has changed."""

    def __init__(self, pane: Widget) -> None:
        self._pane, self._workbench = pane, workbench_of(pane)
        self._inventory = Inventory(ScanPlaces.here(self._workbench.home, self._workbench.demo), self._workbench.config)
        self._writer = ThreadPoolExecutor(1)
        self.entries: list[Capability] | None = None
        self.has_scanned = False  # the machine too
        self.problems: list[Problem] = []
        self.changes: list[CapabilityChange] = []
        self.usage: CapabilityUsage | None = None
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
            if self.entries is None and self._inventory.places.machine:
                self._show_the_home()
            self._scan(retry)
            if with_use:
                self.usage = read_usage(self._workbench.home, self._inventory.entries, sleep_or_cancel)
                self._notify()

        in_thread(self._pane, "scan", work)

    def search(self, query: str, types: tuple[str, ...]) -> None:
        self._asked = query.strip(), types

        def work() -> None:
            sleep_or_cancel(_TYPING_S)
            self._answer()

        in_thread(self._pane, "search", work)

    def mark(self, entry: Capability, change: Callable[[Marks], Marks]) -> None:
        """Change an entry's marks in the background. Unlike a scan or a search, the next one does not cancel it."""

        def work() -> None:
            try:
                self._inventory.mark(entry, change)
            except DshwError as error:
                self._workbench.toast(explain(error.problem), "error")
            self._scan()

        self._writer.submit(work)

    def _show_the_home(self) -> None:
        """List the skills and servers at once, since the first scan of the machine reads thousands of manuals."""
        with closing(Inventory(self._inventory.places._replace(machine=False), self._workbench.config)) as of_the_home:
            self.entries = of_the_home.scan().entries
        self._notify()

    def _scan(self, retry: bool = False) -> None:
        scan = self._inventory.scan(retry=retry)
        try:
            self.changes = self._inventory.history()
        except DshwError:  # it is among the scan's problems
            self.changes = []
        self.entries, self.problems = scan.entries, scan.problems
        self.has_scanned = True
        self._answer()

    def _answer(self) -> None:
        query, types = asked = self._asked
        found = Found(query, types, self._inventory.find(query, types, _RESULTS)) if query else None
        if asked == self._asked:
            self.found = found
            self._notify()

    def _notify(self) -> None:
        self._pane.post_message(self.News())
