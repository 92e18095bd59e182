"""The picker's list: workspaces, their sessions and the user's marks."""

from pathlib import Path

from dshw.sessions.grouping import Node, Workspace
from dshw_tui.present.lines import Line, fit, width_of
from dshw_tui.present.session_rows import loop_mark, session_line, work_columns, workspace_line
from dshw_tui.widgets.shell import shell_of
from dshw_tui.widgets.virtual_list import VirtualList

_TROUBLE = ("waiting", "failed", "stopped", "unreadable")
_ROOM_FOR_WORK = 100


class SessionList(VirtualList):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Workspace | Node] = []
        self.marked: list[Path] = []
        self.looping: frozenset[str] = frozenset()  # logs

    def is_selectable(self, index: int) -> bool:
        return isinstance(self.rows[index], Node)

    def next_in_trouble(self, forward: bool) -> int | None:
        """The nearest row that way, wrapping round, whose run went wrong or waits for the user."""
        count, step = len(self.rows), 1 if forward else -1
        for index in ((self.cursor + step * distance) % count for distance in range(1, count + 1)):
            row = self.rows[index]
            if isinstance(row, Node) and (row.session.status in _TROUBLE or row.session.log in self.looping):
                return index
        return None

    def line(self, index: int, width: int) -> Line:
        row = self.rows[index]
        if not isinstance(row, Node):
            return fit(workspace_line(row), width)
        mark = self._mark(row.session.folder) if self.marked else []
        looping: Line = [(" ", "plain"), loop_mark()] if row.session.log in self.looping else []
        work = work_columns(row.session) if width >= _ROOM_FOR_WORK else []
        return mark + session_line(row, width - width_of(mark), shell_of(self).now_ms, looping + work)

    def _mark(self, folder: Path) -> Line:
        """The name that the session will have in the verdict."""
        if folder not in self.marked:
            return []
        at = self.marked.index(folder)
        return [("AB"[at] if len(self.marked) <= 2 else f"#{at + 1}", "match"), (" ", "plain")]
