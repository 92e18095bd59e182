"""What a pane may ask of the app around it."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, cast

from rich.text import Text
from textual import events
from textual.app import App
from textual.await_complete import AwaitComplete
from textual.containers import Vertical
from textual.content import Content
from textual.dom import DOMNode
from textual.worker import WorkerFailed

from dshw.base.text import clean
from dshw.home import Home
from dshw.pricing.currency import Currency
from dshw.pricing.table import PriceTable
from dshw.settings import Config
from dshw_tui.text import figures
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import Line
from dshw_tui.ui.keymap import Keymap
from dshw_tui.ui.theme import content
from dshw_tui.ui.workers import CancelledError as CancelledError
from dshw_tui.ui.workers import in_thread as in_thread
from dshw_tui.ui.workers import rest as rest

if TYPE_CHECKING:
    from textual.notifications import SeverityLevel

    from dshw.sessions.span_refs import SpanRef
    from dshw_tui.ui.help_screen import Guided

_MOST_THREADS = 64


class WorkbenchBase(App[str]):
    """The base of the app, so that panes need not import the app itself."""

    demo = False  # all that it shows is scripted

    def __init__(self, home: Path, config: Config, keymap: Keymap, clock: Callable[[], float] = time.time) -> None:
        super().__init__()
        self.home, self.keymap, self._clock = home, keymap, clock
        self.use_config(config)

    def use_config(self, config: Config) -> None:
        """`prices` is a new object each time, by which whoever holds costs can tell that they are out of date."""
        self.config, self.prices = config, PriceTable.from_config(config)
        figures.use_currency(Currency.from_config(config))

    def open_home(self) -> Home:
        """Return a new `Home` with the current settings. A `Home` serves one thread, so each job opens its own."""
        return Home(self.home, config=self.config)

    def on_load(self) -> None:
        # Each pane keeps a thread or two for good, and asyncio's own pool has only six on a small machine.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_MOST_THREADS))

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Paste):  # an input would draw its escape sequences as they are
            event.text = clean(event.text)
        await super().on_event(event)

    @property
    def now_ms(self) -> int:
        return int(self._clock() * 1000)

    def styled(self, line: Line) -> Content:
        return content(line, self.current_theme.dark)

    def show_pane(self, number: int) -> None:
        """Bring a pane into view and give it the focus."""
        raise NotImplementedError

    def go_to(self, spot: "SpanRef", reopen: Callable[[], object] | None = None) -> None:
        """Show that row in the waterfall. Its back key returns to the pane in focus now, and calls `reopen`."""
        raise NotImplementedError

    def open_verdict(self, id: str) -> None:
        """Show it in the comparison view. Its back key returns to the pane in focus now."""
        raise NotImplementedError

    def draw_hints(self) -> None:
        """Bring the footer of the screen in view up to date."""
        raise NotImplementedError

    def show_help(self, about: "Guided") -> None:
        """List the keys that work where the focus is."""
        raise NotImplementedError

    def pop_screen(self) -> AwaitComplete:
        """The second click of a double click can reach a screen that the first has closed."""
        return super().pop_screen() if len(self.screen_stack) > 1 else AwaitComplete()

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, which here hold prompts and perhaps keys."""
        from dshw.base.crash import crash_report

        error = self._exception.error if isinstance(self._exception, WorkerFailed) else self._exception
        assert error
        self.panic(Text(f"dshw: {clean(explain(crash_report(error)))}"))

    def toast(self, message: str, severity: "SeverityLevel" = "information") -> None:
        """Use this, never `notify`, which takes its text for markup. Safe to call from a thread."""
        self.notify(self.styled([(message, "plain")]).plain, severity=severity, markup=False)


def shell_of(node: DOMNode) -> WorkbenchBase:
    return cast(WorkbenchBase, node.app)


class Pane(Vertical):
    """One numbered area of the screen. To add one, subclass this and list it in `dashboard.py`."""

    NUMBER: ClassVar[int]
    TITLE: ClassVar[str]
    COLUMN: ClassVar[Literal["side", "main", "bottom"]]  # the bottom row lies under the main column
    KEY_SCOPES: ClassVar[tuple[str, ...]] = ()
    fills_screen = False  # while it has the focus, as if zoomed

    @property
    def shell(self) -> WorkbenchBase:
        return shell_of(self)

    @property
    def is_empty(self) -> bool:
        """If so, the footer offers none of its keys. Call `WorkbenchBase.draw_hints` when this changes."""
        return False

    def badge(self) -> Line:
        """What the user should know of while the pane is folded into a tab."""
        return []

    def heading(self) -> Line:
        return [(f"{self.NUMBER} ", "key"), (t(self.TITLE), "strong")]

    def guide(self) -> list[Line]:
        """What the help screen says about this pane, below its keys."""
        return []

    def take_focus(self) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        """Bring titles and rows up to date. Also called when the theme changes."""
