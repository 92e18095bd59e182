"""The layout that set-up's list and its forms share: a few labelled rows, and a text about them below."""

from collections.abc import Callable, Iterable, Sequence

from textual.widget import Widget

from dshw_tui.text.lines import Line, fit, width_of
from dshw_tui.ui.reader import ReportReader
from dshw_tui.ui.reading_keys import ReadingKeys
from dshw_tui.ui.screen import View
from dshw_tui.ui.virtual_list import LineView, VirtualList

_GAP = 3


class MenuRows(VirtualList):
    """Rows of a label and a value, with the values in one column."""

    def __init__(self) -> None:
        super().__init__()
        self._rows: Sequence[tuple[Line, Line]] = ()
        self._label_cells = 0

    def show(self, rows: Sequence[tuple[Line, Line]]) -> None:
        self._rows = rows
        self._label_cells = max(self._label_cells, *(width_of(label) + _GAP for label, _ in rows))  # so that none jumps
        self.set_length(len(rows))
        self.place_cursor(self.cursor)

    def line(self, index: int, width: int) -> Line:
        label, value = self._rows[index]
        return fit([*fit(label, self._label_cells), *value], width)


class MenuView(ReadingKeys, View):
    """A subclass draws with `show`, in `redraw`, and acts on the row under the cursor in `action_open`."""

    AUTO_FOCUS = "MenuRows"
    DEFAULT_CSS = "MenuView > Vertical.box { max-height: 70%; }"

    def __init__(self) -> None:
        super().__init__()
        self.list, self.detail = MenuRows(), ReportReader()
        self.detail.add_class("box")
        self.detail.can_focus = False

    def parts(self) -> Iterable[Widget]:
        return [self.list]

    def parts_below(self) -> Iterable[Widget]:
        return [self.detail]

    def show(self, rows: Sequence[tuple[Line, Line]], about: Callable[[int], Iterable[Line]]) -> None:
        """`about` gives the text for the row under the cursor."""
        self.box.styles.height = len(rows) + 2
        self.list.show(rows)
        self.detail.show_lines(about(self.list.cursor))

    def redraw(self) -> None:
        raise NotImplementedError

    def action_open(self) -> None:
        raise NotImplementedError

    def cursor_moved(self) -> None:
        self.redraw()

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def text_beside(self) -> LineView:
        return self.detail
