"""The list widget of workspaces and their sessions."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from dshw.live.attention import LiveRun
from dshw.sessions.filters import is_plain_problem
from dshw.sessions.grouping import Node, Workspace, in_order_of_urgency
from dshw.sessions.session import Session
from dshw_tui.live.text import runs as run_texts
from dshw_tui.sessions.text import hidden_problem, session_line, work_columns, workspace_line
from dshw_tui.text.lines import Line, fit, width_of
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.ticking import keep_time
from dshw_tui.ui.virtual_list import VirtualList

if TYPE_CHECKING:
    from dshw.analysis.findings.marks import SessionMark

_ROOM_FOR_FINDING, _ROOM_FOR_WORK = 60, 100
_PINNED_SHARE = 0.65  # of the height. Live runs beyond that scroll with the other rows

_Part = Literal["whole", "name", "doing"]


class _Pinned(NamedTuple):
    """A live run on one line, or one of its two."""

    run: LiveRun
    part: _Part


_Row = Workspace | Node | _Pinned | Literal["heading", "rule"]


class SessionList(VirtualList):
    """The live runs, which stay in view, and under them every session in its workspace."""

    CHANGES_LITTLE = True

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[_Row] = []
        self.marked: list[Path] = []
        self.finding_marks: dict[str, SessionMark] = {}  # by log, as far as they have been worked out
        self.prefers_pinned = True  # a live run has two rows, and the cursor keeps to the kind that it was on
        self._runs: Sequence[LiveRun] = ()
        self._tree: list[_Row] = []
        self._followed: Path | None = None
        self._drawn_at_ms = 0
        self._visited: str | None = None  # the log that `next_problem` last led to

    def on_mount(self) -> None:
        keep_time(self, lambda: max((run.foremost.since_ms for run in self._runs), default=None), self._tick)

    def _tick(self) -> None:
        """Redraw only the rows whose time reads differently now."""
        before_ms, self._drawn_at_ms = self._drawn_at_ms, workbench_of(self).now_ms
        for index, row in enumerate(self.rows[: 2 * len(self._runs) + 1]):
            if isinstance(row, _Pinned) and row.part != "name":
                agent = row.run.foremost
                if run_texts.how_long(agent, before_ms) != run_texts.how_long(agent, self._drawn_at_ms):
                    self.refresh_row(index)

    def show(self, runs: Sequence[LiveRun], workspaces: Sequence[Workspace], placeholder: list[Line]) -> None:
        self._runs, self._placeholder = runs, placeholder
        self._tree = []
        for workspace in workspaces:
            self._tree += [workspace, *workspace.nodes]
        self._lay_out()

    def _lay_out(self) -> None:
        room = int(self.page * _PINNED_SHARE)
        if self.line_width <= _ROOM_FOR_WORK and 2 * len(self._runs) + 2 <= room:
            parts: tuple[_Part, ...] = "name", "doing"
        else:
            parts = ("whole",)
        live = [_Pinned(run, part) for run in self._runs for part in parts]
        section: list[_Row] = ["heading", *live, "rule"] if live else []
        self.rows, self.pinned = section + self._tree, min(len(section), room)
        self.set_length(len(self.rows), self._placeholder)

    def on_resize(self) -> None:
        self._lay_out()
        self.follow(self._followed, reveal=True)

    def follow(self, folder: Path | None, reveal: bool) -> bool:
        """Put the cursor on the session in `folder` and return True, or else on the first row."""
        self._followed, wanted = folder, str(folder)
        found = [at for at in range(self.length) if (session := self.session_at(at)) and session.is_in(wanted)]
        index = found[0 if self.prefers_pinned else -1] if found else 1
        if found and self.top and not reveal:
            self.scroll_to_line(self.top + index - self.cursor)  # rows came or went above it; it stays where the eye is
        if index != self.cursor or reveal:
            self.place_cursor(index)
        return bool(found)

    def move_cursor(self, index: int, reveal: bool = True) -> None:
        super().move_cursor(index, reveal)
        if session := self.session_at(self.cursor):
            self._followed, self.prefers_pinned = session.folder, isinstance(self.rows[self.cursor], _Pinned)

    def session_at(self, index: int) -> Session | None:
        row = self.rows[index] if index < len(self.rows) else None
        if isinstance(row, _Pinned):
            return None if row.part == "doing" else row.run.session
        return row.session if isinstance(row, Node) else None

    def is_selectable(self, index: int) -> bool:
        return self.session_at(index) is not None

    def is_problem(self, session: Session) -> bool:
        """Answer from the marks so far, and never read a log. A run that stopped in mid-turn always has a finding."""
        finding_mark = self.finding_marks.get(session.log)
        return is_plain_problem(session) or (
            bool(finding_mark.serious) if finding_mark else session.shown_status == "stopped"
        )

    def next_problem(self, forward: bool) -> int | None:
        """Return the most urgent row. Called again, go through the rest in that order, wrapping round."""
        nodes = {index: row.session for index, row in enumerate(self.rows) if isinstance(row, Node)}
        logs = [session.log for session in in_order_of_urgency(nodes.values(), self.is_problem)]
        if not logs:
            return None
        here = session.log if (session := self.session_at(self.cursor)) else None
        if here in logs and (here in (self._visited, logs[0]) or not forward):
            self._visited = logs[(logs.index(here) + (1 if forward else -1)) % len(logs)]
        else:
            self._visited = logs[0 if forward else -1]
        return next(index for index, session in nodes.items() if session.log == self._visited)

    def line(self, index: int, width: int) -> Line:
        row = self.rows[index]
        if isinstance(row, str):
            return run_texts.heading(len(self._runs), width) if row == "heading" else run_texts.rule(width)
        if isinstance(row, Workspace):
            return fit(workspace_line(row), width)
        if isinstance(row, _Pinned):
            return self._pinned_line(row, width)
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

    def _pinned_line(self, row: _Pinned, width: int) -> Line:
        now_ms = workbench_of(self).now_ms
        if row.part == "doing":
            return run_texts.doing_line(row.run, width, now_ms)
        label = self._label(row.run.session.folder)
        width -= width_of(label)
        if row.part == "name":
            return label + run_texts.name_line(row.run, width)
        return label + run_texts.whole_line(row.run, width, now_ms)

    def _label(self, folder: Path) -> Line:
        """Return the label of a session that the user has marked, which is its name in the comparison."""
        if folder not in self.marked:
            return []
        at = self.marked.index(folder)
        return [("AB"[at] if len(self.marked) <= 2 else f"#{at + 1}", "match"), (" ", "plain")]
