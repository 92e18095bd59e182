"""A reader with several views of one thing, named in its border."""

from collections.abc import Callable
from typing import ClassVar

from textual import events

from dshw_tui.text.document import Document
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line, width_of
from dshw_tui.ui import text_actions
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.reader import Reader

_TITLE_INDENT = 3


class TabbedReader(Reader):
    """A subclass sets `TABS` and implements `_builder`."""

    TABS: ClassVar[dict[str, str]]  # from a tab's name to its label

    def __init__(self) -> None:
        super().__init__()
        self.add_class("box")
        self.tab = next(iter(self.TABS))

    def _builder(self) -> Callable[[], Document]:
        """Return a function that builds the current tab's document. That may read files, so it runs in a thread."""
        raise NotImplementedError

    def fetch_text(self, receive: Callable[[str], object]) -> None:
        """Give the whole text of the current tab to `receive`, in a thread."""
        text_actions.fetch(self, self._builder(), receive)

    def turn_tab(self, by: int) -> None:
        tabs = list(self.TABS)
        self.select_tab(tabs[(tabs.index(self.tab) + by) % len(tabs)])

    def select_tab(self, tab: str, sought: str = "") -> None:
        self.tab = tab
        self.redraw()
        self.show(self._builder(), sought=sought)

    def _labels(self) -> Line:
        return [
            (f"[{t(name)}]", "key") if tab == self.tab else (f" {t(name)} ", "dim") for tab, name in self.TABS.items()
        ]

    def redraw(self) -> None:
        self.border_title = workbench_of(self).styled(self._labels())

    def on_mouse_down(self, event: events.MouseDown) -> None:
        """Select the tab under the pointer. A click would come too late: the reader grows when it takes the focus."""
        left = _TITLE_INDENT
        for tab, label in zip(self.TABS, self._labels(), strict=True):
            if event.y == 0 and left <= event.x < left + width_of([label]):
                self.select_tab(tab)
            left += width_of([label])
