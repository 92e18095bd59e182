"""The base of the panes that follow the chosen session."""

from pathlib import Path

from dshw.sessions.session import Session
from dshw.sessions.subagents import with_descendants
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line
from dshw_tui.ui.pane import Pane

Scope = frozenset[str] | None  # the ids of sessions; None stands for all


class ScopedPane(Pane):
    """Shows what concerns the chosen session and its subagents, until the user widens it to all sessions."""

    def __init__(self) -> None:
        super().__init__()
        self.sessions: list[Session] = []
        self.family: list[Session] = []  # the chosen session first; empty while the pane shows all
        self._chosen: Path | None = None
        self._shows_all = False

    @property
    def scope(self) -> Scope:
        """The ids of the sessions to show, or None for all."""
        return frozenset(session.id for session in self.family) or None

    def rescoped(self) -> None:
        """Called when `scope` has changed."""
        raise NotImplementedError

    def set_sessions(self, sessions: list[Session]) -> None:
        self.sessions = sessions
        self._find_family()

    def session_chosen(self, folder: Path) -> None:
        self._chosen = folder
        self._find_family()

    def trace_moved(self, folder: Path) -> None:
        """Follow the trace, except into a subagent, so that going back finds the same rows."""
        if not any(session.is_in(str(folder)) for session in self.family):
            self.session_chosen(folder)

    def action_scope(self) -> None:
        self._shows_all = not self._shows_all
        self._find_family()

    def scoped_heading(self) -> Line:
        return [*self.heading(), ("  ", "plain"), (self._session_name or t("all sessions"), "dim")]

    def all_sessions_hint(self) -> Line:
        """Return the hint that an empty pane shows while it is limited to one session."""
        return [(t("Press {key} to see all sessions.", key=self.workbench.keymap.key_for("scope")), "dim")]

    @property
    def _session_name(self) -> str:
        return self.family[0].name[:80] if self.family else ""

    def _find_family(self) -> None:
        scope, name, folder = self.scope, self._session_name, str(self._chosen)
        chosen = None if self._shows_all else next((each for each in self.sessions if each.is_in(folder)), None)
        self.family = with_descendants(chosen, self.sessions) if chosen else []
        if self.scope != scope:
            self.rescoped()
        if (self.scope, self._session_name) != (scope, name):
            self.redraw()
