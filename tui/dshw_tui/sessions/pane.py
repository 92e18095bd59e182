"""The pane that lists every session of the home, and keeps the list current."""

import datetime as dt
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.message import Message
from textual.signal import Signal

from dshw.base.errors import DshwError, Problem
from dshw.live.attention import LiveRun, live_runs
from dshw.sessions.catalog import Listing
from dshw.sessions.filters import parse_filter
from dshw.sessions.grouping import Node, Order, by_workspace, latest_in
from dshw.sessions.session import Session
from dshw_tui.sessions.blocker_notice import BlockerNotice
from dshw_tui.sessions.marks import MarksChanged, keep_marks_current
from dshw_tui.sessions.session_list import SessionList
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, joined
from dshw_tui.ui import text_actions
from dshw_tui.ui.pane import Pane
from dshw_tui.ui.prompt import Prompt
from dshw_tui.ui.saved_state import SavedState, Selection
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_POLL_S, _RETRY_S = 0.2, 2
_AGES_S = 20
_ORDERS: dict[Order, str] = {
    "recent": later("by time"),
    "cost": later("by cost"),
    "tokens": later("by tokens"),
    "name": later("by name"),
}


class SessionsPane(Pane):
    NUMBER, TITLE, COLUMN = 1, later("Sessions"), "side"
    KEY_SCOPES = ("sessions", "run")

    class Listed(Message):
        """The sessions of the home have changed, or they cannot be listed."""

        def __init__(self, listing: Listing, problem: Problem | None = None) -> None:
            super().__init__()
            self.listing, self.problem = listing, problem

    def __init__(self, start_on: Path | None, saved: SavedState) -> None:
        super().__init__(classes="box")
        self.listing: Listing | None = None
        self.listed: Signal[None] = Signal(self, "listed")
        self.chose: Signal[None] = Signal(self, "chose")  # `subject` may be another session now
        self.opened: Signal[Session] = Signal(self, "opened")  # by the user, to read it
        self._runs: Sequence[LiveRun] | None = None
        self._problem: Problem | None = None
        self._list, self._blockers = SessionList(), BlockerNotice()
        self._unexamined: int | None = None  # sessions whose marks are still to come; None before the first
        self._prompt = Prompt()
        self._look: object = None
        self.filter = ""
        self._filter_problem: Problem | None = None
        self._matches = parse_filter("")
        self.order = saved.order
        self._folder = _working_folder()
        self._last_selection = saved.selections.get(self._folder)
        self._chosen = start_on  # the folder of the selected session
        self._settled = start_on is not None  # until then, a better session to start on may still turn up

    def compose(self) -> ComposeResult:
        yield self._blockers
        yield self._list
        yield self._prompt

    def on_mount(self) -> None:
        self.redraw()
        in_thread(self, "list", self._keep_listing)
        in_thread(self, "mark", partial(keep_marks_current, self.workbench, lambda: self.listing, self.post_message))
        self.set_interval(_AGES_S, self._list.refresh)

    @property
    def is_empty(self) -> bool:
        return not (self.listing and self.listing.sessions)

    def take_focus(self) -> None:
        self.screen.set_focus(self._list)

    def _keep_listing(self) -> None:
        while True:
            try:
                self._list_until_prices_change()
            except DshwError as error:
                self.post_message(self.Listed(Listing([]), error.problem))
                sleep_or_cancel(_RETRY_S)

    def _list_until_prices_change(self) -> None:
        prices = self.workbench.prices
        catalog = self.workbench.open_home().catalog()
        while self.workbench.prices is prices:
            for listing in catalog.refresh():
                self.post_message(self.Listed(listing))
                sleep_or_cancel()
            sleep_or_cancel(_POLL_S)

    @property
    def is_examining(self) -> bool:
        return not self.is_empty and self._unexamined != 0

    def on_marks_changed(self, message: MarksChanged) -> None:
        self._list.finding_marks, self._unexamined = message.marks, message.unexamined
        if self.filter:  # `is:problem` may match more now
            self._arrange(reveal=self.selected is None)
        self._list.refresh()
        self.redraw()

    def on_sessions_pane_listed(self, message: Listed) -> None:
        self.listing, self._problem = message.listing, message.problem
        self._blockers.show(message.listing.blockers, self.workbench)
        if not self._settled and (start := self._starting_point(message.listing.sessions)):
            self._settled = not message.listing.unread
            self._choose(start)
        self._arrange()
        self.listed.publish(None)

    # The selection

    def _starting_point(self, sessions: list[Session]) -> Session | None:
        """Return the session that was selected last time, or the latest in this folder if one has run since."""
        latest, last = latest_in(sessions, self._folder), self._last_selection
        if latest and last and latest.updated_ms <= last.left_ms:
            return next((session for session in sessions if session.id == last.session), latest)
        return latest

    def selections(self) -> dict[str, Selection]:
        """Return the selection to save for the next start, by working folder."""
        return {self._folder: Selection(self.selected.id, self.workbench.now_ms)} if self.selected else {}

    @property
    def selected(self) -> Session | None:
        return self._list.session_at(self._list.cursor)

    @property
    def subject(self) -> Session | None:
        """The session that a key acts on: the cursor's, or from another pane the trace's, which a filter may hide."""
        selected, folder = self.selected, str(self._chosen)
        if self.has_focus_within or (selected and selected.is_in(folder)):
            return selected
        return next((each for each in self.listing.sessions if each.is_in(folder)), None) if self.listing else None

    def select(self, session: Session) -> None:
        """Choose a live run as if the user had moved to it, whatever the filter is."""
        self._choose(session)
        self._list.prefers_pinned = True
        if self._matches(session):
            self.point_at(session.folder)
        else:
            self._set_filter("")

    def point_at(self, folder: Path) -> None:
        """Put the cursor on a session that was opened from elsewhere."""
        self._chosen, self._settled = folder, True
        self._arrange()
        self.chose.publish(None)

    def _choose(self, session: Session) -> None:
        if session.folder != self._chosen:
            self._chosen = session.folder
            self.workbench.show_session(session.folder)
            self.chose.publish(None)

    def cursor_moved(self) -> None:
        self._settled = True
        if session := self.selected:
            self._choose(session)

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    # Drawing

    def pin(self, runs: Sequence[LiveRun]) -> None:
        """Show these at the top. Until this is first called, the list's own live sessions are there."""
        if runs != self._runs:
            self._runs = runs
            self._arrange()

    def _arrange(self, reveal: bool = False) -> None:
        """Filter and group the sessions into rows. With `reveal`, scroll to the cursor."""
        everything = self.listing.sessions if self.listing else []
        runs = live_runs(everything) if self._runs is None else self._runs
        view = self._list
        view.show(
            [run for run in runs if self._matches(run.session)],
            by_workspace(filter(self._matches, everything), self.order, figures.currency()),
            self._placeholder(),
        )
        if not view.follow(self._chosen, reveal) and reveal and (first := self.selected):
            self._choose(first)
        self.redraw()

    def _placeholder(self) -> list[Line]:
        keys = self.workbench.keymap
        if self._problem:
            return [[(f"{glyphs.FAILED} {explain(self._problem)}", "bad")]]
        if self.listing is None or self.listing.unread:
            return [[(t("Reading sessions…"), "dim")]]
        if self.is_examining:
            return [[(t("No session matches so far. Some are still being examined."), "dim")]]
        if self.listing.sessions:
            return [[(t("No session matches. {key} clears the filter.", key=keys.key_for("back")), "dim")]]
        return [
            [(t("No sessions found. Looked in:"), "strong")],
            [(str(self.workbench.home / "sessions"), "plain")],
            [],
            [(t("They will appear here as soon as the harness writes one."), "dim")],
            [(t("If its home is elsewhere, set DSH_HOME or run:"), "dim")],
            [("  dshw --home DIR", "accent")],
            [],
            [(keys.key_for("open"), "key"), ("  " + t("Look around the demo"), "plain")],
        ]

    def redraw(self) -> None:
        listing, shown = self.listing, sum(isinstance(row, Node) for row in self._list.rows)
        total = len(listing.sessions) if listing else 0
        title: Line = [*self.heading(), (f"  / {self.filter}" if self.filter else "", "accent")]
        if self._filter_problem:
            note: Line = [(explain(self._filter_problem), "bad")]
        elif listing and listing.unread:
            note = [(t("reading {done} of {total}", done=total, total=total + listing.unread), "warn")]
        elif self._unexamined:
            note = [(t("examining {done} of {total}", done=total - self._unexamined, total=total), "dim")]
        else:
            count = t("{shown} of {total}", shown=shown, total=total) if self.filter else str(total)
            note = joined([(count, "dim"), (t(_ORDERS[self.order]), "dim")]) if total else []
        if (look := (title, note, self.app.theme)) != self._look:  # setting a title repaints the whole box
            self._look = look
            self.border_title, self.border_subtitle = self.workbench.styled(title), self.workbench.styled(note)
        if not listing:
            self._list.set_length(0, self._placeholder())

    def guide(self) -> list[Line]:
        from dshw_tui.sessions.guide import sessions_guide  # noqa: PLC0415 (not needed for the first paint)

        return sessions_guide()

    # Actions

    def action_open(self) -> None:
        if session := self.selected:
            self._settled = True
            self._choose(session)
            self.opened.publish(session)
            self.workbench.show_pane(2)
        elif self.listing and not self.listing.sessions:
            self.app.exit("demo")

    def action_unfold(self) -> None:
        if self.selected:
            self.action_open()

    def action_next(self, forward: bool = True) -> None:
        if (index := self._list.next_problem(forward)) is None:
            so_far = t("No session has a problem so far. Some are still being examined.")
            self.workbench.toast(so_far if self.is_examining else t("No session has a problem or waits for you."))
        else:
            self._list.move_cursor(index)

    def action_previous(self) -> None:
        self.action_next(forward=False)

    def action_filter(self) -> None:
        self._prompt.ask(
            "/",
            self.filter,
            hint="is:problem tool:bash since:2h",
            changed=self._set_filter,
            accepted=self._show_filter_problem,
        )

    def _set_filter(self, text: str) -> None:
        self.filter, self._filter_problem, self._settled = text.strip(), None, True
        now = dt.datetime.fromtimestamp(self.workbench.now_ms / 1000, dt.UTC).astimezone()
        try:
            self._matches = parse_filter(text, now, self._list.is_problem)
        except DshwError as error:
            self._filter_problem = error.problem  # the last good filter stays in force
        self._arrange(reveal=True)

    def _show_filter_problem(self, _: str) -> None:
        if self._filter_problem:  # the border has no room for all of it
            self.workbench.toast(explain(self._filter_problem), "error")

    def action_back(self) -> None:
        if not self.filter:  # marks outlive a filter that was used to find their sessions
            self._list.marked.clear()
        self._set_filter("")

    def action_mark(self) -> None:
        if session := self.selected:
            if session.folder in self._list.marked:
                self._list.marked.remove(session.folder)
            else:
                self._list.marked.append(session.folder)
            self._list.refresh()

    def marked(self) -> list[Path]:
        """Return the sessions to compare: the marked ones, plus the one under the cursor if fewer than two are.

        With no marks, a fork is compared with its parent.
        """
        folders, session = list(self._list.marked), self.selected
        if not folders and session and session.kind == "fork" and self.listing:
            folders = [other.folder for other in self.listing.sessions if other.id == session.parent][:1]
        if len(folders) < 2 and session and session.folder not in folders:
            folders.append(session.folder)
        return folders

    def action_sort(self) -> None:
        orders = list(_ORDERS)
        self.order = orders[(orders.index(self.order) + 1) % len(orders)]
        self._arrange(reveal=True)

    def action_copy(self) -> None:
        if session := self.selected:
            text_actions.copy(self.workbench, session.id)


def _working_folder() -> str:
    try:
        return str(Path.cwd())
    except OSError:  # the agent may well have deleted it
        return ""
