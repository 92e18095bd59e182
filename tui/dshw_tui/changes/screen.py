"""The screen of the files that a session and its subagents changed, and the commands that they ran."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from textual.message import Message

from dshw.analysis.changes.activity import ChangedFile, Changes
from dshw.analysis.changes.calls import CommandRun
from dshw.base.errors import DshwError, Problem
from dshw.sessions.span_refs import SpanRef
from dshw_tui.changes import text
from dshw_tui.text import glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later
from dshw_tui.text.lines import Line
from dshw_tui.trace.list_screen import TraceListView
from dshw_tui.trace.pane import TracePane
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_REREAD_S = 1


class ChangesView(TraceListView):
    TITLE = later("Changed and ran")
    _activity: Changes

    class Read(Message):
        def __init__(self, result: Changes | Problem) -> None:
            super().__init__()
            self.result = result

    def __init__(self, trace: TracePane, cursor: int | None = None) -> None:
        super().__init__(trace, cursor)
        self._rows: list[Line | ChangedFile | CommandRun] = []
        self._reading = self._stale = False

    def catch_up(self) -> None:
        """Read the changes again. If a read is under way, let it finish and read once more afterwards."""
        feed = self.trace.feed
        if not self._rows:
            self.show_waiting()
        self._stale = self._reading
        if feed and feed.view and not self._reading:
            self._reading = True
            pause_s = _REREAD_S if self._rows else 0

            def read() -> None:
                sleep_or_cancel(pause_s)
                try:
                    self.post_message(self.Read(self.workbench.open_home().changes(feed.source)))
                except DshwError as error:
                    self.post_message(self.Read(error.problem))

            in_thread(self, "read", read)

    def on_changes_view_read(self, message: Read) -> None:
        self._reading = False
        if isinstance(activity := message.result, Problem):
            self._rows = []
            self.show_rows(0, [[(f"{glyphs.FAILED} {explain(activity)}", "bad")]])
            return
        self._activity = activity
        headings = text.files_heading(activity), text.commands_heading(activity)
        self._rows = [headings[0], *activity.files, headings[1], *activity.commands]
        self.set_title([(activity.session.name[:80], "plain")], *text.caveats(activity)[-1:])
        first = next(filter(self.is_selectable, range(len(self._rows))), None)
        self.show_rows(0 if first is None else len(self._rows), list(headings), start_on=first or 0)
        if self.list.length and not self.is_selectable(self.list.cursor):  # a new file has pushed the rows down
            self.list.step(1)
        if self._stale:
            self.catch_up()

    def is_selectable(self, index: int) -> bool:
        return not isinstance(self._rows[index], list)

    def line(self, index: int, width: int) -> Line:
        row = self._rows[index]
        if isinstance(row, list):
            return row
        return text.file_line(row) if isinstance(row, ChangedFile) else text.command_line(row, self._activity)

    def span_ref(self, index: int) -> SpanRef:
        row = self._rows[index]
        assert not isinstance(row, list)
        return replace(row.edits[-1].span_ref if isinstance(row, ChangedFile) else row.span_ref, tab="output")

    def details(self, index: int) -> Callable[[], Document]:
        row = self._rows[index]
        if isinstance(row, ChangedFile):
            return partial(text.file_of, row, self._activity)
        return partial(text.command_of, row, self._activity) if isinstance(row, CommandRun) else Document

    def guide(self) -> list[Line]:
        return text.caveats(self._activity) if self._rows else []
