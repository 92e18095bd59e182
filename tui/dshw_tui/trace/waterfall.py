"""The rows of a trace on a time axis: folding, filtering, finding, zooming and following."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textual import events
from textual.message import Message

from dshw.sessions.outline import Key, Outline, OutlineRow, words_in
from dshw.sessions.timescale import Timescale
from dshw_tui.findings.text import marks as finding_marks
from dshw_tui.guard.text import labels
from dshw_tui.text.lines import Line
from dshw_tui.trace.search import OutlineMatches, RowSearch, TraceQuery, matches_in
from dshw_tui.trace.text import rows as span_rows
from dshw_tui.trace.text.axis import Axis, Window
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.virtual_list import VirtualList

if TYPE_CHECKING:
    from dshw.guard.session_decisions import SessionDecisions

_NARROWEST_MS = 20
_NO_MATCHES = OutlineMatches(TraceQuery(), [], [], [], {}, is_whole=True)


@dataclass
class WaterfallState:
    """The cursor, folds, filter and zoom of one session. It is kept, so that coming back restores them."""

    key: Key | None = None  # of the row under the cursor; None until the session has been placed
    folded: set[Key] = field(default_factory=set)
    filter: str = ""
    following: bool = False
    window: Window | None = None  # set by zooming; None fits the axis by itself
    whole: bool = False  # fit to the session, not to the rows in view


class Waterfall(VirtualList):
    KEY_SCOPES = ("waterfall", "list")

    class Redrawn(Message):
        """The axis or the state of following has changed."""

        def can_replace(self, message: Message) -> bool:
            return isinstance(message, Waterfall.Redrawn)

    def __init__(self) -> None:
        super().__init__()
        self.outline: Outline | None = None
        self.state = WaterfallState()
        self.findings = finding_marks.by_row(())
        self.decisions: SessionDecisions | None = None
        self.find_text = ""
        self.matches = _NO_MATCHES
        self._search = RowSearch(self, self._take_matches)
        self.awaits_a_match = False  # the cursor is to go to one, once the full text has been searched
        self._shown: Sequence[int] = []  # positions in the outline
        self._scale: Timescale | None = None
        self._bookkeeping = False
        self._now_ms = 0
        self._axis: tuple[object, Axis] | None = None  # with what it was made for

    # What is shown

    def clear(self, state: WaterfallState, placeholder: list[Line]) -> None:
        self.outline = self._scale = None
        self.state = state
        self._shown, self.matches, self.find_text = [], _NO_MATCHES, ""
        self.awaits_a_match = False
        self._search.cancel()
        self.set_length(0, placeholder)

    def show(self, outline: Outline, scale: Timescale) -> None:
        self.outline, self._scale = outline, scale
        self._now_ms = workbench_of(self).now_ms
        state = self.state
        arriving = not self.length
        if state.key is None:
            state.key, state.following = outline.rows[outline.starting_point].key, outline.trace.session.is_live
        self._update_rows(reveal=arriving)
        self._search.run(outline, self.matches.query, self.decisions)

    def _take_matches(self, matches: OutlineMatches) -> None:
        self.matches = matches
        self._update_rows(reveal=False)
        if self.awaits_a_match:
            self._go_to_a_match()

    def _update_rows(self, reveal: bool = True) -> None:
        outline, state = self.outline, self.state
        if outline is None:
            return
        if (query := TraceQuery(state.filter, self.find_text, self._bookkeeping)) != self.matches.query:
            self.matches = matches_in(outline, query)
            self._search.cancel()
            self._search.run(outline, query, self.decisions)
        likely = self._shown[self.cursor] if self.cursor < len(self._shown) else 0
        if state.filter:
            self._shown = self._existing(self.matches.shown)
        else:
            self._shown = outline.visible(state.folded, self._bookkeeping)
        self._axis = None
        self.set_length(len(self._shown))
        position = len(outline.rows) if state.following else (outline.position(state.key or 0, likely) or 0)
        self.place_cursor(bisect_right(self._shown, position) - 1, reveal or state.following)
        self._save_cursor()

    def _existing(self, positions: list[int]) -> list[int]:
        """The matches may be a moment behind the outline, and a log that was replaced can have fewer rows."""
        return positions[: bisect_left(positions, len(self.outline.rows) if self.outline else 0)]

    @property
    def found(self) -> list[int]:
        return self._existing(self.matches.found)

    def _save_cursor(self) -> None:
        self.state.key = self.row.key if self.row else None
        self._announce_cursor()

    @property
    def position(self) -> int:
        return self._shown[self.cursor]

    @property
    def row(self) -> OutlineRow | None:
        return self.outline.rows[self.position] if self.outline else None

    def tick(self) -> None:
        """Redraw the open spans at the current time."""
        self._now_ms = workbench_of(self).now_ms
        self.refresh()

    def line(self, index: int, width: int) -> Line:
        assert self.outline is not None
        position = self._shown[index]
        row = self.outline.rows[position]
        folded = row.key in self.state.folded and not self.state.filter
        found = bisect_left(self.matches.found, position) < bisect_right(self.matches.found, position)
        marks = finding_marks.marks(finding_marks.of_span(self.findings, row.span))
        decisions = self.decisions.on(row.span) if self.decisions else ()
        marks += labels.marks(decisions)
        return span_rows.span_line(
            self.outline,
            position,
            self.axis,
            width,
            self._now_ms,
            folded=folded,
            found=found,
            hit=self.matches.hit_on(row.span.id),
            marks=marks,
            stopped=labels.stopped(decisions),
            serious=not position and any(each.is_serious for found in self.findings.values() for each in found),
        )

    # The axis

    @property
    def axis(self) -> Axis:
        assert self._scale is not None
        state = self.state
        made_for = (self.top, self.size, self._now_ms, state.window, state.whole)
        if self._axis is None or self._axis[0] != made_for:
            width = span_rows.bar_width(self.line_width - 1)
            self._axis = made_for, Axis(self._scale, self._window(), width, self._now_ms)
        return self._axis[1]

    def _extent(self, rows: list[OutlineRow]) -> Window:
        assert self._scale is not None
        first = min(row.span.start_ms for row in rows)
        return self._scale.at(first), self._scale.at(max(row.span.reach_ms(self._now_ms) for row in rows))

    def _whole(self) -> Window:
        assert self.outline is not None
        return self._extent([self.outline.rows[0], *self.outline.outlasting])

    def _window(self) -> Window:
        """Return the stretch of time on the axis: the user's zoom, or else what fits the rows in view."""
        assert self.outline is not None
        if self.state.window:
            return self.state.window
        in_view = [self.outline.rows[position] for position in self._shown[self.top : self.top + self.page] if position]
        # A turn that runs on below the view would squeeze the rows that are in it.
        bars = [row for row in in_view if row.span.kind != "turn" or row.key in self.state.folded]
        everything = self.length <= self.page and not self.state.filter
        if self.state.whole or everything or not bars:
            return self._whole()
        start, end = self._extent(bars)
        if self.top == 0 and not self.state.filter:
            start = 0
        return start, end

    def _set_window(self, start: float, length: float) -> None:
        first, last = self._whole()
        length = max(_NARROWEST_MS, min(length, last - first))
        start = max(first, min(start, last - length))
        self.state.window = start, start + length
        self._axis_changed()

    def _axis_changed(self) -> None:
        self.refresh()
        self.post_message(self.Redrawn())

    def _zoom(self, factor: float) -> None:
        if not (row := self.row):
            return
        (start, end), (row_start, row_end) = self._window(), self._extent([row])
        length = (end - start) * factor
        spills = row_start < start and row_end > end
        middle = (start + end) / 2 if spills else (row_start + row_end) / 2
        self._set_window(middle - length / 2, length)

    def _pan(self, share: float) -> None:
        if self.outline:
            start, end = self._window()
            self._set_window(start + share * (end - start), end - start)

    def action_more(self) -> None:
        self._zoom(0.5)

    def action_less(self) -> None:
        self._zoom(2)

    def action_pan_left(self) -> None:
        self._pan(-0.25)

    def action_pan_right(self) -> None:
        self._pan(0.25)

    def action_fit(self) -> None:
        self.state.whole = self.state.window is None and not self.state.whole
        self.state.window = None
        self._axis_changed()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if new_value < old_value and self.top + self.page < self.length:
            self.state.following = False
        self.post_message(self.Redrawn())

    # Moving

    def place_cursor(self, index: int, reveal: bool = True) -> None:
        following = self.state.following  # only the user's own scrolling pauses it
        super().place_cursor(index, reveal)
        self.state.following = following

    def move_cursor(self, index: int, reveal: bool = True) -> None:
        if self.outline:
            self.state.following, self.awaits_a_match = index >= self.length - 1, False
            self.place_cursor(index, reveal)
            self._save_cursor()

    def go_to(self, position: int) -> None:
        """Put the cursor on a row, unfolding and clearing the filter if need be."""
        assert self.outline is not None
        state, rows = self.state, self.outline.rows
        state.folded -= {rows[above].key for above in self.outline.ancestors(position)}
        if position not in self._shown:
            state.filter = ""
            self._bookkeeping |= rows[position].is_bookkeeping
        state.key, state.following = rows[position].key, False
        self._update_rows()
        if state.window:
            self._zoom(1)

    def jump(self, positions: list[int], forward: bool) -> bool:
        """Go to the next or previous of `positions`, wrapping round. False if there are none."""
        if positions:
            index = bisect_right(positions, self.position) if forward else bisect_left(positions, self.position) - 1
            self.go_to(positions[index % len(positions)])
        return bool(positions)

    def set_filter(self, text: str) -> None:
        """Show only the rows that match. A bad filter raises `DshwError` and changes nothing."""
        words_in(text)
        if self.outline:
            self.state.filter = text
            self._update_rows()
            self._go_to_a_match()

    def find(self, text: str) -> None:
        """Highlight the rows that match, and go to the next one. A bad filter raises `DshwError`."""
        words_in(text)
        if self.outline:
            self.find_text = text
            self._update_rows(reveal=False)
            self._go_to_a_match()

    def _go_to_a_match(self) -> None:
        self.awaits_a_match = not self.matches.is_whole
        passing = self._existing(self.matches.passing)
        if self.find_text and self.position not in self.found:
            self.jump(self.found, forward=True)
        elif not self.find_text and passing and self.position not in passing and not self.state.following:
            self.go_to(passing[0])

    # Folding

    def _fold(self, folded: bool) -> None:
        if (row := self.row) and row.foldable:
            if folded:
                self.state.folded.add(row.key)
            else:
                self.state.folded.discard(row.key)
            self.state.following = False
            self._update_rows()

    def action_toggle_fold(self) -> None:
        self._fold(bool(self.row and self.row.key not in self.state.folded))

    def action_fold(self) -> None:
        if (row := self.row) and row.foldable and row.key not in self.state.folded and not self.state.filter:
            self._fold(True)
        elif row and row.parent is not None:
            self.go_to(row.parent)

    def action_unfold(self) -> None:
        self._fold(False)

    def action_fold_all(self) -> None:
        if self.outline:
            self.state.folded |= {row.key for row in self.outline.rows if row.foldable and row.parent is None}
            self._update_rows()

    def action_unfold_all(self) -> None:
        self.state.folded.clear()
        self._update_rows()

    def action_reveal(self) -> None:
        self._bookkeeping = not self._bookkeeping
        self._update_rows()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if self.outline and offset and (index := self.top + offset.y) < self.length:
            on_the_arrow = offset.x == 1 + 2 * self.outline.rows[self._shown[index]].depth
            if on_the_arrow:
                event.prevent_default()
                self.move_cursor(index, reveal=False)
                self.action_toggle_fold()
