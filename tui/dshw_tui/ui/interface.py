"""What panes, screens and features may ask of the app, so that none of them imports the app itself."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol, TypeVar, cast

from textual.app import App
from textual.content import Content
from textual.dom import DOMNode
from textual.message import Message
from textual.notifications import SeverityLevel
from textual.widget import Widget

from dshw.home import FullHome
from dshw.pricing.table import PriceTable
from dshw.settings import Config
from dshw_tui.text.lines import Line
from dshw_tui.ui.keymap import Keymap

if TYPE_CHECKING:
    from dshw.sessions.span_refs import SpanRef

AnyPane = TypeVar("AnyPane", bound=Widget)


class HelpSubject(Protocol):
    """A pane or a view that the help screen can describe."""

    TITLE: ClassVar[str]

    def guide(self) -> list[Line]: ...


class ConfigChanged(Message):
    """Post this to the app to put new settings into effect."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config


class FooterNoteChanged(Message):
    """Post this to the app to show `line` at the right of the panes' footer. An empty line removes the note."""

    def __init__(self, line: Line, on_click: Callable[[], object]) -> None:
        super().__init__()
        self.line, self.on_click = line, on_click


class StatusChanged(Message):
    """Post this to the app to set the status, which is in the footer of every screen and in the terminal's title.

    `forms` say the same at different lengths, the longest first. With none, there is no status.
    """

    def __init__(self, forms: Sequence[Line], title: str, on_click: Callable[[], object]) -> None:
        super().__init__()
        self.forms, self.title, self.on_click = forms, title, on_click


class WorkbenchBase(App[str]):
    """The interface that `app.Workbench` implements. It has no behaviour of its own."""

    home: Path
    config: Config
    prices: PriceTable  # a new object whenever the settings change, which shows that costs are out of date
    keymap: Keymap
    demo: bool  # everything shown is scripted
    has_started: bool  # the first trace is on screen, so other work no longer delays it

    @property
    def now_ms(self) -> int:
        """The time by the app's clock, which tests replace."""
        raise NotImplementedError

    def open_home(self) -> FullHome:
        """Return a new `FullHome` with the current settings. It serves one thread, so each job opens its own."""
        raise NotImplementedError

    def styled(self, line: Line) -> Content:
        """Return `line` in the current theme's colours."""
        raise NotImplementedError

    def toast(self, message: str, severity: SeverityLevel = "information") -> None:
        """Show a notification, from any thread. Never call `notify`, which reads its text as markup."""
        raise NotImplementedError

    def write_to_terminal(self, sequence: str) -> None:
        """Send an escape sequence past the screen. The caller must have cleaned any text in it."""
        raise NotImplementedError

    def pane(self, pane_class: type[AnyPane]) -> AnyPane:
        """Return the app's one pane of that class."""
        raise NotImplementedError

    def show_pane(self, number: int) -> None:
        """Bring a pane into view and give it the focus."""
        raise NotImplementedError

    @property
    def chosen_source(self) -> Path | None:
        """The folder or log that a key acts on: the picker's while that has the focus, and otherwise the trace's."""
        raise NotImplementedError

    def show_session(self, source: Path) -> None:
        """Turn the trace and the other panes to a session, before the next key is handled."""
        raise NotImplementedError

    def follow_trace(self, folder: Path) -> None:
        """Turn the picker and the other panes to the session that the trace has entered by itself."""
        raise NotImplementedError

    def go_to(self, ref: "SpanRef", reopen: Callable[[], object] | None = None) -> None:
        """Show a row in the waterfall. The back key then returns to the pane now in focus, and calls `reopen`."""
        raise NotImplementedError

    def draw_hints(self) -> None:
        """Redraw the footer of the screen in view."""
        raise NotImplementedError

    def action_suspend(self) -> None:
        """Give the terminal back to the shell, until the user returns."""
        raise NotImplementedError

    def show_help(self, subject: HelpSubject) -> None:
        """List the keys that work where the focus is, with the subject's guide."""
        raise NotImplementedError


def workbench_of(node: DOMNode) -> WorkbenchBase:
    """Return `node.app` with its real type."""
    return cast(WorkbenchBase, node.app)
