"""The transcript's one long scroll.

Only the passages near the cursor are ever read, so nobody knows how many rows there are. A place is therefore a row of
a passage, and the screen is filled upwards and downwards from the cursor.
"""

from bisect import bisect_left, bisect_right
from typing import ClassVar, Literal, NamedTuple

from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from dshw.analysis.transcript.passages import Passage
from dshw_tui.text import glyphs
from dshw_tui.text.lines import Line, fit, wrap
from dshw_tui.transcript.sheets import Sheets
from dshw_tui.transcript.text.edition import Edition
from dshw_tui.transcript.text.passages import Look, stand_in
from dshw_tui.transcript.text.sheet import Pattern, Sheet
from dshw_tui.ui.theme import paint

Goal = Literal["head", "first match", "last match"]

_WIDEST = 132  # longer rows are hard to read
_SCROLL_MARGIN, _WHEEL_ROWS = 2, 3
_PAGES_READY, _PAGES_READ = 2, 4  # on each side of the cursor: when fewer are ready, that many are read


class Place(NamedTuple):
    at: int  # the index of a passage
    row: int


class Scroll(Widget, can_focus=True, inherit_bindings=False):
    KEY_SCOPES: ClassVar[tuple[str, ...]] = ("list",)
    ALLOW_SELECT = False
    DEFAULT_CSS = "Scroll { height: 1fr; }"

    class Moved(Message):
        """The cursor or the state of following may have changed."""

        def can_replace(self, message: Message) -> bool:
            return isinstance(message, Scroll.Moved)

    class Chosen(Message):
        """The user double-clicked the passage under the cursor."""

    def __init__(self) -> None:
        super().__init__()
        self.edition: Edition | None = None
        self.placeholder: Line = []
        self.cursor, self.following = Place(0, 0), False
        self._y = 0  # the cursor's row on the screen
        self._wanted_y = 0  # which it takes if there is text enough above and below
        self._goal: Goal | None = None  # the row to go to, once the cursor's passage is laid out
        self._in_view: list[Place] = []
        self._sheets = Sheets(self, self._look_of, self._settle)
        self._all_unfolded = self._as_written = False
        self._toggled: set[Passage] = set()  # which differ from `_all_unfolded`
        self._revealed: Passage | None = None  # unfolded only while the search is on it
        self._pattern: Pattern = None

    # What is shown

    @property
    def passage(self) -> Passage | None:
        """The passage under the cursor."""
        return self.edition.passages[self.cursor.at] if self.edition and self.edition.passages else None

    @property
    def is_current(self) -> bool:
        """Whether everything in view has been read and laid out."""
        edition = self.edition
        return edition is not None and all(
            self._sheets.is_current(edition, edition.passages[at]) for at, _ in self._in_view
        )

    def show(self, edition: Edition) -> None:
        """Show a newer edition. The cursor stays on its passage, or on the one under which that was folded away."""
        before, passage, self.edition = self.edition, self.passage, edition
        indexes = edition.transcript.indexes
        if before and passage and passage not in indexes:
            passage, self._goal = before.transcript.outermost(passage), "head"
        last = max(0, len(edition.passages) - 1)
        self.cursor = Place(indexes.get(passage, min(self.cursor.at, last)) if passage else 0, self.cursor.row)
        self._restyle()

    def highlight(self, pattern: Pattern) -> None:
        self._pattern = pattern
        if pattern is None and self._revealed:  # what the search unfolded stays so, or the place would be lost
            self.set_unfolded(self._revealed, True)
        self._restyle()

    def toggle_markdown(self) -> None:
        self._as_written = not self._as_written
        self._restyle()

    def is_unfolded(self, passage: Passage) -> bool:
        assert self.edition is not None
        if inner := self.edition.transcript.opens(passage):
            return inner in self.edition.transcript.traces
        return passage == self._revealed or self._all_unfolded != (passage in self._toggled)

    def set_unfolded(self, passage: Passage, unfolded: bool) -> None:
        self._toggled = self._toggled - {passage} if unfolded == self._all_unfolded else self._toggled | {passage}
        self._revealed, self.following = None, False
        if unfolded:
            self._wanted_y = min(self._y, 2 * self._page // 3)  # so that some of what unfolds is in view
        else:
            self._goal = "head"
        self._restyle()

    def set_all_unfolded(self, unfolded: bool) -> None:
        self._all_unfolded, self._toggled, self._revealed, self._goal = unfolded, set(), None, "head"
        self._restyle()

    def _look_of(self, passage: Passage) -> Look:
        assert self.edition is not None
        width = self.edition.room(passage, min(_WIDEST, self.size.width - 3))
        return Look(width, self.is_unfolded(passage), self._pattern, self._as_written)

    def _restyle(self) -> None:
        self._sheets.doubt()
        self._settle()

    def on_resize(self) -> None:
        self._restyle()

    # Where the rows are

    @property
    def _page(self) -> int:
        return max(1, self.size.height)

    def _sheet(self, at: int) -> Sheet | None:
        return self._sheets.get(self.edition.passages[at]) if self.edition else None

    def _height(self, at: int) -> int:
        return len(sheet) if (sheet := self._sheet(at)) else 1

    def _walk(self, start: Place, rows: int) -> tuple[Place, int]:
        """Go down by `rows`, or up if that is negative. Return where that ends, and how many rows it was."""
        assert self.edition is not None
        at, row = start.at, start.row + rows
        while row < 0 < at:
            at -= 1
            row += self._height(at)
        while row >= (height := self._height(at)) and at < len(self.edition.passages) - 1:
            at, row = at + 1, row - height
        inside = max(0, min(row, height - 1))
        return Place(at, inside), abs(rows - (row - inside))

    def _settle(self) -> None:
        """Work out what is in view, draw it, and have what is missing read."""
        self._in_view = []
        if self.edition and self.edition.passages and self.size.height:
            self._place_cursor(self.edition)
            below = self._walk(self.cursor, self._page)[1]
            self._y = min(self._page - 1, max(0, self._wanted_y, self._page - 1 - below))  # no blank rows at the end
            top, self._y = self._walk(self.cursor, -self._y)
            self._in_view = [top]
            while len(self._in_view) < self._page and (step := self._walk(self._in_view[-1], 1))[1]:
                self._in_view.append(step[0])
            self._read_ahead(self.edition)
        self.refresh()
        self.post_message(self.Moved())

    def _place_cursor(self, edition: Edition) -> None:
        at, row = self.cursor
        if self.following:
            at = len(edition.passages) - 1
            row, self._goal, self._wanted_y = self._height(at), None, self._page
        elif self._goal and (sheet := self._sheet(at)) and self._sheets.is_current(edition, edition.passages[at]):
            rows = sheet.matches if self._goal != "head" and sheet.matches else [sheet.head]
            row, self._goal = rows[-1 if self._goal == "last match" else 0], None
        self.cursor = Place(at, min(row, self._height(at) - 1))

    def _read_ahead(self, edition: Edition) -> None:
        def around(pages: int) -> list[Passage]:
            first, last = (self._walk(self.cursor, way * pages * self._page)[0].at for way in (-1, 1))
            return edition.passages[first : last + 1]

        if not self.is_current:
            self._sheets.prepare(edition, around(1))
        elif not all(self._sheets.is_current(edition, passage) for passage in around(_PAGES_READY)):
            self._sheets.prepare(edition, around(_PAGES_READ))

    # Drawing

    def render_line(self, y: int) -> Strip:
        width, dark = self.size.width, self.app.current_theme.dark
        if not (self.edition and y < len(self._in_view)):
            notice = [] if self._in_view else [[], *wrap(self.placeholder, max(2, width - 2))]
            return paint([(" ", "plain"), *notice[y]] if y < len(notice) else [], width, dark)
        at, row = self._in_view[y]
        passage, sheet, here = self.edition.passages[at], self._sheet(at), y == self._y
        text = sheet[row] if sheet else stand_in(self.edition.transcript.span(passage))
        margin = self.edition.margin(passage, row == (sheet.head if sheet else 0))
        line: Line = [(glyphs.CURSOR if here else " ", "key"), *fit(margin + text, width - 2)]
        return paint(
            [*line, (glyphs.THUMB if y in self._thumb() else " ", "faint")], width, dark, "cursor" if here else "ground"
        )

    def _thumb(self) -> range:
        """Return the rows of the scroll bar's thumb, which counts in passages."""
        assert self.edition is not None
        first, last = (
            self._share(place) for place in (self._in_view[0], Place(self._in_view[-1].at, self._in_view[-1].row + 1))
        )
        start = min(int(first * self._page), self._page - 1)
        return range(0) if last - first >= 1 else range(start, max(start + 1, round(last * self._page)))

    def _share(self, place: Place) -> float:
        assert self.edition is not None
        return (place.at + place.row / self._height(place.at)) / len(self.edition.passages)

    @property
    def share_read(self) -> float:
        """How far the cursor is through the passages."""
        return self._share(Place(self.cursor.at, self.cursor.row + 1)) if self.passage else 0

    # Moving

    def go_to(self, at: int, goal: Goal = "head") -> None:
        """Put the cursor on a passage. To go to a match unfolds it for the time being."""
        assert self.edition is not None
        if goal != "head":
            self._revealed = self.edition.passages[at]
        self.cursor, self._goal, self.following, self._wanted_y = Place(at, 0), goal, False, self._page // 4
        self._restyle()

    def go_to_match_here(self, forward: bool) -> bool:
        """Go to the next or previous match in the cursor's passage. False if it has no more."""
        sheet = self._sheet(self.cursor.at) if self.passage and self.is_unfolded(self.passage) else None
        matches, row = sheet.matches if sheet and not self._goal else [], self.cursor.row
        index = bisect_right(matches, row) if forward else bisect_left(matches, row) - 1
        if found := 0 <= index < len(matches):
            self._step(matches[index] - row)
        return found

    def _step(self, rows: int) -> None:
        """Move the cursor, and scroll only to keep it in view."""
        if self.passage:
            self.cursor, moved = self._walk(self.cursor, rows)
            margin = min(_SCROLL_MARGIN, (self._page - 1) // 2)
            self._wanted_y = max(margin, min(self._y + (moved if rows > 0 else -moved), self._page - 1 - margin))
            self._moved(rows)

    def scroll_rows(self, rows: int) -> None:
        """Move the text under the cursor."""
        if self.passage:
            self.cursor, self._wanted_y = self._walk(self.cursor, rows)[0], self._y
            self._moved(rows)

    def _moved(self, rows: int) -> None:
        is_at_the_end = not self._walk(self.cursor, 1)[1]
        self._goal, self.following = None, rows > 0 and is_at_the_end
        self._settle()

    def action_down(self) -> None:
        self._step(1)

    def action_up(self) -> None:
        self._step(-1)

    def action_page_down(self) -> None:
        self.scroll_rows(max(1, self._page - 1))

    def action_page_up(self) -> None:
        self.scroll_rows(-max(1, self._page - 1))

    def action_top(self) -> None:
        if self.passage:
            self.go_to(0)

    def action_bottom(self) -> None:
        self.following = True
        self._settle()

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_ROWS)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if not (self.edition and offset and offset.y < len(self._in_view)):
            return
        if offset.x == self.size.width - 1:  # the scroll bar
            self.go_to((len(self.edition.passages) - 1) * offset.y // max(1, self._page - 1))
            return
        self.cursor, self._wanted_y, self._goal, self.following = self._in_view[offset.y], offset.y, None, False
        self._settle()
        if event.chain == 2:
            self.post_message(self.Chosen())
