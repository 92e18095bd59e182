"""A list and a canvas whose owner draws their lines."""

from collections.abc import Callable

from textual.strip import Strip
from textual.widget import Widget

from dshw_tui.text.lines import Line, fit
from dshw_tui.ui.theme import paint
from dshw_tui.ui.virtual_list import VirtualList


class DrawnList(VirtualList):
    """A list whose rows come from `draw(index, width)`."""

    def __init__(self, draw: Callable[[int, int], Line], selectable: Callable[[int], bool] = lambda _: True) -> None:
        super().__init__()
        self._draw_row, self._selectable = draw, selectable

    def line(self, index: int, width: int) -> Line:
        return fit(self._draw_row(index, width), width)

    def is_selectable(self, index: int) -> bool:
        return self._selectable(index)


class Canvas(Widget):
    """Shows `draw(width, height)`. Call `redraw` when that has changed."""

    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int, int], list[Line]], id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw
        self._lines: list[Line] = []
        self._drawn_for: object = None

    def redraw(self) -> None:
        self._drawn_for = None
        self.refresh()

    def render_line(self, y: int) -> Strip:
        if self._drawn_for != self.size:
            self._lines, self._drawn_for = self._draw(*self.size), self.size
        return paint(self._lines[y] if y < len(self._lines) else [], self.size.width, self.app.current_theme.dark)
