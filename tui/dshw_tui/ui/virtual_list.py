"""Lists that draw only the rows in view, so that their length costs nothing."""

from itertools import chain
from typing import ClassVar

from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from dshw_tui.text import glyphs
from dshw_tui.text.lines import Line, wrap
from dshw_tui.ui.theme import paint

_SCROLL_MARGIN = 2


class LineView(ScrollView, can_focus=True, inherit_bindings=False):
    """Scrolls over `length` lines, asking `line` for each. With none it shows its `placeholder`."""

    KEY_SCOPES: ClassVar[tuple[str, ...]] = ("list",)
    CHANGES_LITTLE: ClassVar[bool] = False  # so `set_length` repaints only the rows that now look different
    ALLOW_SELECT = False
    DEFAULT_CSS = """
    LineView { height: 1fr; overflow: hidden auto; scrollbar-size-vertical: 1; scrollbar-gutter: stable; }
    """

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.length = 0
        self._placeholder: list[Line] = []
        self._top, self._width, self._dark = 0, 0, True  # while drawing: these are slow to ask Textual for
        self._drawn: dict[int, Strip] = {}  # by row of the screen

    @property
    def top(self) -> int:
        return self.scroll_offset.y

    @property
    def page(self) -> int:
        return max(1, self.size.height)

    @property
    def line_width(self) -> int:
        return max(1, self.size.width - 1)  # the scroll bar keeps its column

    def line(self, index: int, width: int) -> Line:
        """Return the line at `index`, for a row that is `width` cells wide."""
        raise NotImplementedError

    def set_length(self, length: int, placeholder: list[Line] | None = None) -> None:
        self.length, self._placeholder = length, placeholder or []
        if self.virtual_size != (size := Size(0, length)):
            # Assigning to it would lay out the whole screen, though only the scroll bar depends on it.
            self.set_reactive(ScrollView.virtual_size, size)
            self._scroll_update(size)
        elif self.CHANGES_LITTLE and self._top == self.top:
            for y in [y for y, strip in self._drawn.items() if strip != self._strip_at(y)]:
                self.refresh_line(self._top + y)
            return
        self.refresh()

    def scroll_to_line(self, top: int) -> None:
        self.scroll_target_y = self.scroll_y = max(0, min(top, self.length - self.page))

    def render_lines(self, crop: Region) -> list[Strip]:
        self._top, self._width, self._dark = self.top, self.size.width, self.app.current_theme.dark
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        self._drawn[y] = self._strip_at(y)
        return self._drawn[y]

    def _strip_at(self, y: int) -> Strip:
        if self._top + y < self.length:
            return self._draw(self._top + y)
        notice = [[], *(row for line in self._placeholder for row in wrap(line, max(1, self._width - 3)))]
        line: Line = [(" ", "plain"), *notice[y]] if not self.length and y < len(notice) else []
        return paint(line, self._width, self._dark)

    def _draw(self, index: int) -> Strip:
        return paint(self.line(index, max(1, self._width - 1)), self._width, self._dark)

    def step(self, lines: int) -> None:
        self.scroll_to_line(self.top + lines)

    def action_down(self) -> None:
        self.step(1)

    def action_up(self) -> None:
        self.step(-1)

    def action_page_down(self) -> None:
        self.step(max(1, self.page - 1))

    def action_page_up(self) -> None:
        self.step(-max(1, self.page - 1))

    def action_top(self) -> None:
        self.step(-self.length)

    def action_bottom(self) -> None:
        self.step(self.length)


class VirtualList(LineView):
    """A LineView with a cursor."""

    class Chosen(Message):
        """The user double-clicked the row under the cursor."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.cursor = 0
        self.pinned = 0  # the number of rows at the top that stay in view while the others scroll

    def is_selectable(self, index: int) -> bool:
        return True

    def place_cursor(self, index: int, reveal: bool = True) -> None:
        """Move the cursor on the program's behalf, which tells nobody."""
        self.refresh_row(self.cursor)
        self.cursor = max(0, min(index, self.length - 1))
        self.refresh_row(self.cursor)
        if reveal:
            margin = max(0, min(_SCROLL_MARGIN, (self.page - self.pinned - 1) // 2))
            highest = min(self.top, self.cursor - margin - self.pinned)
            self.scroll_to_line(max(highest, self.cursor + margin + 1 - self.page))

    def refresh_row(self, index: int) -> None:
        self.refresh_line(index + self.top if index < self.pinned else index)

    def _strip_at(self, y: int) -> Strip:
        return self._draw(y) if y < self.pinned else super()._strip_at(y)

    def move_cursor(self, index: int, reveal: bool = True) -> None:
        """Move the cursor on the user's behalf, and tell the widgets around the list."""
        self.place_cursor(index, reveal)
        self._announce_cursor()

    def _announce_cursor(self) -> None:
        """Call `cursor_moved` on each ancestor that has it. A message would arrive after the next key of a burst."""
        for node in self.ancestors:
            if cursor_moved := getattr(node, "cursor_moved", None):
                cursor_moved()

    def step(self, lines: int) -> None:
        if not self.length:
            return
        target = max(0, min(self.cursor + lines, self.length - 1))
        # Stop on the first selectable row in the direction of travel, or else on the nearest one behind.
        below, above = range(target, self.length), range(target, -1, -1)
        candidates = chain(below, above) if lines > 0 else chain(above, below)
        index = next(filter(self.is_selectable, candidates), None)
        if index is not None:
            self.move_cursor(index)

    def _draw(self, index: int) -> Strip:
        here = index == self.cursor
        line: Line = [(glyphs.CURSOR if here else " ", "key" if self.has_focus else "dim")]
        ground = "ground"
        if here:
            ground = "cursor" if self.has_focus else "raised"
        return paint(line + self.line(index, max(0, self._width - 2)), self._width, self._dark, ground)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        index = offset.y if offset.y < self.pinned else self.top + offset.y
        if index < self.length and self.is_selectable(index):
            self.move_cursor(index, reveal=False)
            if event.chain == 2:
                self.post_message(self.Chosen())

    def on_resize(self) -> None:
        self.place_cursor(self.cursor)
