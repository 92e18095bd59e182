"""The one-line bars: a line drawn on request, the tabs of folded panes and the key hints."""

from collections.abc import Callable, Sequence

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from dshw_tui.text.lines import Line, width_of
from dshw_tui.ui.theme import paint

Button = tuple[Line, Callable[[], object]]  # its label, and what a click does

# The status may take a sixth of a bar, or more of a bar that has room to spare beside the usual keys.
_KEYS_CELLS, _STATUS_SHARE = 60, 0.6
_FIRST_KEPT = 3


def _cells(buttons: Sequence[Button]) -> int:
    return sum(width_of(label) + 2 for label, _ in buttons)


class LineBar(Widget):
    """Shows `draw(width)`. Call `refresh` when that has changed."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "LineBar { height: 1; }"

    def __init__(self, draw: Callable[[int], Line], id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw

    def render_line(self, y: int) -> Strip:
        return paint(self._draw(self.size.width), self.size.width, self.app.current_theme.dark)


class ButtonBar(LineBar):
    """Clickable labels. Those of `last` stand at the right.

    Where room runs out, those of `first` go from the end. In a crowd, the very last gives way to the first few.
    """

    def __init__(self, id: str | None = None) -> None:
        super().__init__(self._lay_out, id)
        self._first: Sequence[Button] = ()
        self._last: Sequence[Button] = ()
        self._status: Sequence[Button] = ()
        self._shown: list[Button] = []

    def set_buttons(self, first: Sequence[Button], last: Sequence[Button] = (), status: Sequence[Button] = ()) -> None:
        """`status` is one button in several lengths, the longest first. It stands before `last`, and never goes."""
        self._first, self._last, self._status = first, last, status
        self.refresh()

    def _lay_out(self, width: int) -> Line:
        room = max(width / 6, (width - _KEYS_CELLS) * _STATUS_SHARE)
        fitting = [button for button in self._status if width_of(button[0]) <= room]
        first, last = list(self._first), [*(fitting[:1] or self._status[-1:]), *self._last]
        if len(last) > 2 and _cells(first[:_FIRST_KEPT] + last) > width:
            last.pop()
        while first and _cells(first + last) > width:
            first.pop()
        spare = width - _cells(first + last)
        gap: list[Button] = [([(" " * (spare - 2), "plain")], lambda: None)] if first and last and spare >= 2 else []
        self._shown = first + gap + last
        return [piece for label, _ in self._shown for piece in [(" ", "plain"), *label, (" ", "plain")]]

    def on_click(self, event: events.Click) -> None:
        right_edge = 0
        for label, press in self._shown:
            right_edge += width_of(label) + 2
            if event.x < right_edge:
                press()
                return
