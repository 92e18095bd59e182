"""The picker's list: workspaces, their sessions and the user's marks."""

from pathlib import Path
from typing import TYPE_CHECKING

from dshw.sessions.filters import is_plain_problem
from dshw.sessions.grouping import Node, Workspace, in_order_of_urgency
from dshw.sessions.session import Session
from dshw_tui.sessions.text import session_line, trouble, work_columns, workspace_line
from dshw_tui.text.lines import Line, fit, width_of
from dshw_tui.ui.virtual_list import VirtualList
from dshw_tui.ui.workbench_base import shell_of

if TYPE_CHECKING:
    from dshw.analysis.findings.marks import Mark

_ROOM_FOR_FINDING, _ROOM_FOR_WORK = 60, 100


class SessionList(VirtualList):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Workspace | Node] = []
        self.marked: list[Path] = []
        self.outcomes: dict[str, Mark] = {}  # by log, as far as they have been worked out
        self._visited: str | None = None  # the log that `next_in_trouble` last led to

    def is_selectable(self, index: int) -> bool:
        return isinstance(self.rows[index], Node)

    def is_problem(self, session: Session) -> bool:
        """Answer from the marks so far, and never read a log. A run that stopped in mid-turn always has a finding."""
        outcome = self.outcomes.get(session.log)
        return is_plain_problem(session) or (bool(outcome.serious) if outcome else session.status == "stopped")

    def next_in_trouble(self, forward: bool) -> int | None:
        """Return the most urgent row. Pressed again, go on through the rest in that order, wrapping round."""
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
        mark = self._mark(row.session.folder) if self.marked else []
        outcome = self.outcomes.get(row.session.log)
        middle: Line = []
        if width >= _ROOM_FOR_WORK:
            middle = work_columns(row.session, outcome)
        elif (wrong := trouble(row.session, outcome)) and (width >= _ROOM_FOR_FINDING or row.session.is_live):
            middle = [(" ", "plain"), wrong]
        return mark + session_line(row, width - width_of(mark), shell_of(self).now_ms, middle, outcome)

    def _mark(self, folder: Path) -> Line:
        """The name that the session will have in the verdict."""
        if folder not in self.marked:
            return []
        at = self.marked.index(folder)
        return [("AB"[at] if len(self.marked) <= 2 else f"#{at + 1}", "match"), (" ", "plain")]
