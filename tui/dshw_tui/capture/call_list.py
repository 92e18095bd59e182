"""The calls, with the latest words of those in flight beneath them."""

from typing import TYPE_CHECKING

from dshw_tui.capture.text.rows import call_line, latest_words
from dshw_tui.text import glyphs
from dshw_tui.text.lines import Line, fit
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.virtual_list import VirtualList

if TYPE_CHECKING:
    from dshw.capture.calls import CapturedCall
    from dshw.capture.tail import Window

_INDENT = 10
_MOST_LIVE_LINES = 6


class CallList(VirtualList):
    def __init__(self) -> None:
        super().__init__()
        self.names: dict[str, str] = {}  # of sessions, by id
        self.marked: CapturedCall | None = None
        self.following = True
        self.window: Window | None = None
        self._subject: str | None = None
        self._rows: list[CapturedCall | Line] = []

    @property
    def selected(self) -> "CapturedCall | None":
        row = self._rows[self.cursor] if self._rows else None
        return None if isinstance(row, list) else row

    def show(self, window: "Window", placeholder: list[Line], subject: str | None) -> None:
        """Replace the rows. `subject` is the session that the list is about, if it is about one."""
        chosen, self.window, self._rows = self.selected, window, []
        if subject != self._subject and not (chosen and any(call.id == chosen.id for call in window.calls)):
            self.following = True
        self._subject = subject
        height = max(2, min(_MOST_LIVE_LINES, self.page // max(1, len(window.in_flight)) // 2))
        positions = {}
        for call in window.calls:
            positions[call.id] = len(self._rows)
            self._rows.append(call)
            if response := window.in_flight.get(call.id):
                self._rows += latest_words(response, self.line_width - _INDENT - 3, height)
        self.set_length(len(self._rows), placeholder)
        if self.following:
            self.place_cursor(max(positions.values(), default=0), reveal=False)
            self.scroll_to_line(self.length)
        else:  # the row stays where it is on the screen, while others come and go around it
            above = self.cursor - self.top
            self.place_cursor(positions.get(chosen.id if chosen else 0, 0), reveal=False)
            self.scroll_to_line(self.cursor - above)

    def is_selectable(self, index: int) -> bool:
        return not isinstance(self._rows[index], list)

    def move_cursor(self, index: int, reveal: bool = True) -> None:
        self.following = not any(map(self.is_selectable, range(index + 1, self.length)))
        super().move_cursor(index, reveal)

    def line(self, index: int, width: int) -> Line:
        row = self._rows[index]
        if isinstance(row, list):
            return fit([(" " * _INDENT + f"{glyphs.TRUNK} ", "faint"), *row], width)
        mark: Line = [("*", "match") if self.marked and self.marked.id == row.id else (" ", "plain")]
        now_ms, name = workbench_of(self).now_ms, self.names.get(row.session or "", row.session or "")
        if self._subject:
            return mark + call_line(row, width - 1, now_ms, subagent="" if row.session == self._subject else name)
        return mark + call_line(row, width - 1, now_ms, session=name)

    def on_resize(self) -> None:
        if self.window:
            self.call_later(self.show, self.window, self._placeholder, self._subject)
