"""The short list at the top of each of this feature's screens."""

from collections.abc import Callable

from dshw_tui.text.lines import Line, fit
from dshw_tui.ui.virtual_list import VirtualList


class ForkRows(VirtualList):
    """Draws each row with `draw(index, width)`."""

    def __init__(self, draw: Callable[[int, int], Line]) -> None:
        super().__init__()
        self._draw_row = draw

    def line(self, index: int, width: int) -> Line:
        return fit(self._draw_row(index, width), width)
