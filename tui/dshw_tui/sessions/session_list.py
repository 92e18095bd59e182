"""The list widget of workspaces and their sessions."""

from pathlib import Path
from typing import TYPE_CHECKING

from dshw.sessions.filters import is_plain_problem
from dshw.sessions.grouping import Node, Workspace, in_order_of_urgency
from dshw.sessions.session import Session
from dshw_tui.sessions.text import hidden_problem, session_line, work_columns, workspace_line
from dshw_tui.text.lines import Line, fit, width_of
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.virtual_list import VirtualList

if TYPE_CHECKING:
    from dshw.analysis.findings.marks import SessionMark

_ROOM_FOR_FINDING, _ROOM_FOR_WORK = 60, 100


class SessionList(VirtualList):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Workspace | Node] = []
        self.marked: list[Path] = []
        self.finding_marks: dict[str, SessionMark] = {}  # by log, as far as they have been worked out
        self._visited: str | None = None  # the log that `next_problem` last led to

    def is_selectable(self, index: int) -> bool:
        return isinstance(self.rows[index], Node)

    def is_problem(self, session: Session) -> bool:
        """Answer from the marks so far, and never read a log. A run that stopped in mid-turn always has a finding."""
        finding_mark = self.finding_marks.get(session.log)
        return is_plain_problem(session) or (
            bool(finding_mark.serious) if finding_mark else session.status == "stopped"
        )

    def next_problem(self, forward: bool) -> int | None:
        """Return the most urgent row. Called again, go through the rest in that order, wrapping round."""
        nodes = {index: row.session for index, row in enumerate(self.rows) if isinstance(row, Node)}
        logs = [session.log for session in in_order_of_urgency(nodes.values(), self.is_problem)]
        if not logs:
            return None
        here = nodes[self.cursor].log if self.cursor in nodes else None
        if here in logs and (here in (self._visited, logs[0]) or not forward):
            self._visited = logs[(logs.index(here) + (1 if forward else -1)) % len(logs)]
        else:
            self._visited = logs[0 if forward else -1]
        return next(index for index, session in nodes.items() if session.log == self._visited)

    def line(self, index: int, width: int) -> Line:
        row = self.rows[index]
        if not isinstance(row, Node):
            return fit(workspace_line(row), width)
        label = self._label(row.session.folder) if self.marked else []
        finding_mark = self.finding_marks.get(row.session.log)
        middle: Line = []
        if width >= _ROOM_FOR_WORK:
            middle = work_columns(row.session, finding_mark)
        elif (warning := hidden_problem(row.session, finding_mark)) and (
            width >= _ROOM_FOR_FINDING or row.session.is_live
        ):
            middle = [(" ", "plain"), warning]
        return label + session_line(row, width - width_of(label), workbench_of(self).now_ms, middle, finding_mark)

    def _label(self, folder: Path) -> Line:
        """Return the label of a session that the user has marked, which is its name in the comparison."""
        if folder not in self.marked:
            return []
        at = self.marked.index(folder)
        return [("AB"[at] if len(self.marked) <= 2 else f"#{at + 1}", "match"), (" ", "plain")]
