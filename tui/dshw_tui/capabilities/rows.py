"""The pane's list, whose rows are entries, the sessions that used one, changes, or plain lines."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dshw_tui.text.lines import Line, fit, wrap
from dshw_tui.ui.virtual_list import VirtualList


class Row(NamedTuple):
    key: str  # the cursor stays with it when the rows are replaced
    item: object
    draw: Callable[[int], Line]


class Rows(VirtualList):
    def __init__(self) -> None:
        super().__init__()
        self._given: Sequence[Row | Line] = ()
        self._rows: list[Row | Line] = []

    @property
    def selected(self) -> Row | None:
        row = self._rows[self.cursor] if self._rows else None
        return row if isinstance(row, Row) else None

    @property
    def selected_key(self) -> str | None:
        return row.key if (row := self.selected) else None

    def show(self, rows: Sequence[Row | Line], placeholder: list[Line], *, at: str | None = None) -> None:
        """Replace the rows, and put the cursor on the one whose key is `at`, or else on the first."""
        self._given, self._rows = rows, []
        for row in rows:
            self._rows += [row] if isinstance(row, Row) else wrap(row, max(2, self.line_width - 1))
        places = {row.key: index for index, row in enumerate(self._rows) if isinstance(row, Row)}
        self.set_length(len(self._rows), placeholder)
        if at not in places:
            self.scroll_to_line(0)
        self.place_cursor(places.get(at or "", min(places.values(), default=0)), reveal=at in places)

    def is_selectable(self, index: int) -> bool:
        return isinstance(self._rows[index], Row)

    def move_cursor(self, index: int, reveal: bool = True) -> None:
        super().move_cursor(index, reveal)
        if not any(map(self.is_selectable, range(index))) and index < self.page:
            self.scroll_to_line(0)  # the lines above the first row

    def line(self, index: int, width: int) -> Line:
        row = self._rows[index]
        return row.draw(width) if isinstance(row, Row) else fit(row, width)

    def on_resize(self) -> None:
        self.call_later(lambda: self.show(self._given, self._placeholder, at=self.selected_key))
