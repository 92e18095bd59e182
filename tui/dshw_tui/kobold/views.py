"""The pane's two kinds of body: text that follows its end, and rows to choose from."""

from collections.abc import Callable, Sequence

from dshw_tui.text.lines import Line, wrap
from dshw_tui.ui.virtual_list import LineView, VirtualList


class Text(LineView):
    """Wrapped lines. With `follow` it keeps its end in view until the user scrolls up."""

    def __init__(self, follow: bool = False) -> None:
        super().__init__()
        self._follow = follow
        self._source: list[Line] = []
        self._rows: list[Line] = []

    def show(self, lines: list[Line], rewind: bool = False) -> None:
        if lines != self._source or rewind:
            self._source = lines
            self._wrap(rewind)

    def _wrap(self, rewind: bool = False) -> None:
        at_end = rewind or self.top + self.page >= self.length
        self._rows = [row for line in self._source for row in wrap(line, max(20, self.line_width - 1))]
        self.set_length(len(self._rows))
        if self._follow and at_end:
            self.scroll_to_line(self.length)

    def on_resize(self) -> None:
        self._wrap(rewind=True)

    def line(self, index: int, width: int) -> Line:
        return [(" ", "plain"), *self._rows[index]]


class Facts(Text, can_focus=False):
    """A text that is as tall as its lines."""

    DEFAULT_CSS = "Facts { height: auto; max-height: 70%; }"

    def set_length(self, length: int, placeholder: list[Line] | None = None) -> None:
        super().set_length(length, placeholder)
        self.styles.height = length


class JobRows(VirtualList):
    def __init__(self) -> None:
        super().__init__()
        self._rows: Sequence[Callable[[int], Line]] = ()

    def show(self, rows: Sequence[Callable[[int], Line]], empty: Line, cursor: int) -> None:
        """Replace the rows. Each is a function that draws itself at a width."""
        self._rows = rows
        self.set_length(len(rows), [empty])
        if cursor != self.cursor:
            self.place_cursor(cursor)

    def line(self, index: int, width: int) -> Line:
        return self._rows[index](width)
