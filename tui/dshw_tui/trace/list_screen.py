"""The base of the views that list something about the session in the trace pane."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import ClassVar

from textual.widget import Widget

from dshw.sessions.span_refs import SpanRef
from dshw_tui.text import glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import Line
from dshw_tui.trace.pane import TracePane
from dshw_tui.ui import text_actions
from dshw_tui.ui.drawn import DrawnList
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.reading_keys import ReadingKeys
from dshw_tui.ui.screen import View
from dshw_tui.ui.virtual_list import LineView


class TraceListView(ReadingKeys, View):
    """A list above, and its row in full below. Enter goes to the waterfall, whose back key leads here again."""

    KEY_SCOPES: ClassVar[tuple[str, ...]] = ("answers", "view")
    DEFAULT_CSS = "TraceListView > Reader.box { height: 1fr; }"

    def __init__(self, trace: TracePane, cursor: int | None = None) -> None:
        super().__init__()
        self.trace, self._cursor = trace, cursor
        self.list, self.reader = DrawnList(self.line, self.is_selectable), Reader()
        self.reader.add_class("box")
        self.reader.can_focus = False
        self._loaded = self._has_an_answer = False

    @property
    def is_empty(self) -> bool:
        """Whether there are no rows. If so, the footer offers none of the view's keys."""
        return not self.list.length

    @property
    def is_loading(self) -> bool:
        return self.trace.has_readable_log and not self._has_an_answer

    def line(self, index: int, width: int) -> Line:
        raise NotImplementedError

    def is_selectable(self, index: int) -> bool:
        return True

    def details(self, index: int) -> Callable[[], Document]:
        """Return a function that builds the row's document. It runs in a thread, so it may read files."""
        raise NotImplementedError

    def span_ref(self, index: int) -> SpanRef:
        """Return the row of the waterfall that Enter goes to."""
        raise NotImplementedError

    def catch_up(self) -> None:
        """Update the rows. Called at the start, and whenever the trace pane has read more."""
        raise NotImplementedError

    def parts(self) -> Iterable[Widget]:
        yield self.list

    def parts_below(self) -> Iterable[Widget]:
        yield self.reader

    def on_mount(self) -> None:
        self.trace.advanced.subscribe(self, lambda _: self.catch_up())
        self.catch_up()

    def show_waiting(self) -> None:
        feed = self.trace.feed
        if feed and feed.problem:
            notice: Line = [(f"{glyphs.FAILED} {explain(feed.problem)}", "bad")]
        else:
            notice = [(t("Reading the log…") if feed else t("There is no session to look at yet."), "dim")]
        self.list.set_length(0, [notice])

    def show_rows(self, count: int, if_none: list[Line], start_on: int = 0) -> None:
        """Show `count` rows, or `if_none`. The first time, put the cursor on `start_on`."""
        self._has_an_answer = True
        self.list.set_length(count, if_none)
        if count and not self._loaded:
            self.list.place_cursor(start_on if self._cursor is None else self._cursor)
            self._loaded = True
        self.list.cursor = max(0, min(self.list.cursor, count - 1))
        self.reader.display = bool(count)
        self.workbench.draw_hints()
        self._read(rewind=False)

    def _read(self, rewind: bool) -> None:
        if self.list.length:
            self.reader.show(self.details(self.list.cursor), rewind)

    def cursor_moved(self) -> None:
        self._read(rewind=True)

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if self.list.length:
            app, again = self.app, partial(type(self), self.trace, self.list.cursor)
            app.pop_screen()
            self.trace.reveal(self.span_ref(self.list.cursor), reopen=lambda: app.push_screen(again()))

    def action_trace(self) -> None:
        self.action_open()

    def text_beside(self) -> LineView:
        return self.reader

    def action_copy(self) -> None:
        if self.list.length:
            copy = partial(self.app.call_from_thread, text_actions.copy, self.workbench)
            text_actions.fetch(self, self.details(self.list.cursor), copy)
