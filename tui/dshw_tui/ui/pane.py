"""The base class of the panes."""

from pathlib import Path
from typing import ClassVar, Literal

from textual.containers import Vertical

from dshw.sessions.session import Session
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line
from dshw_tui.ui.interface import WorkbenchBase, workbench_of
from dshw_tui.ui.sizes import Border, Sizes


class Pane(Vertical):
    """One numbered area of the screen. To add one, subclass this in a feature's `pane.py` and name it in `features.py`.

    A subclass sets the class variables and implements `take_focus`. The other methods are optional.
    """

    NUMBER: ClassVar[int]  # the next free one, up to 9; that digit is the pane's key
    TITLE: ClassVar[str]
    COLUMN: ClassVar[Literal["side", "main", "bottom"]]  # the bottom row lies under the main column
    KEY_SCOPES: ClassVar[tuple[str, ...]] = ()
    fills_screen = False  # while it has the focus, as if zoomed

    @property
    def workbench(self) -> WorkbenchBase:
        return workbench_of(self)

    @property
    def is_empty(self) -> bool:
        """The footer offers none of an empty pane's keys. Call the app's `draw_hints` when this changes."""
        return False

    @property
    def is_loading(self) -> bool:
        """Whether rows that were asked for are still to come. Keys then wait a moment for them."""
        return False

    def vacancy(self) -> Line:
        """If no session has anything for this pane, return a few words on how to change that. It then shrinks to them.

        This is called in a thread, every second, and first before the pane is mounted.
        """
        return []

    def inner_border(self, alone: bool) -> tuple[Border, int] | None:
        """Return the pane's own border that resizes the part in focus, if any, and the direction that enlarges it."""
        return None

    def set_sizes(self, sizes: Sizes) -> None:
        """Called whenever the panes are laid out, for a pane that has a border of its own to place."""

    def badge(self) -> Line:
        """Return a short note for the pane's tab, which is shown while the pane is out of view."""
        return []

    def heading(self) -> Line:
        """Return the pane's number and title, for its border."""
        return [(f"{self.NUMBER} ", "key"), (t(self.TITLE), "strong")]

    def guide(self) -> list[Line]:
        """Return what the help screen says about this pane, below its keys."""
        return []

    def take_focus(self) -> None:
        """Give the focus to the widget in the pane that should have it."""
        raise NotImplementedError

    def redraw(self) -> None:
        """Bring titles and rows up to date. The app calls this when the theme or the settings change."""

    def set_sessions(self, sessions: list[Session]) -> None:
        """Called with all the sessions of the home, whenever they change."""

    def session_chosen(self, folder: Path) -> None:
        """Called when the user chooses the session in `folder`."""

    def trace_moved(self, folder: Path) -> None:
        """Called when the trace pane goes to another session by itself, such as a subagent's."""
