"""What every full-screen view has: a title, keys from the key table, hints in the footer and a way back."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import Screen
from textual.widget import Widget

from dshw.sessions.span_refs import SpanRef
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line
from dshw_tui.ui.bars import ButtonBar
from dshw_tui.ui.interface import WorkbenchBase, workbench_of
from dshw_tui.ui.prompt import Prompt


class View(Screen[None], inherit_bindings=False):
    """Open one with `app.push_screen`. The app's own keys rest while it is up.

    A subclass sets `TITLE`, puts its scope before "view" in `KEY_SCOPES`, and yields its widgets from `parts`. The
    first that can take the focus gets it. Textual runs the `on_mount` of a subclass as well as this one.
    """

    TITLE: ClassVar[str]
    KEY_SCOPES: ClassVar[tuple[str, ...]] = ("view",)
    AUTO_FOCUS = "LineView"
    DEFAULT_CSS = "View > .box { height: 1fr; }"

    def __init__(self) -> None:
        super().__init__()
        self.box, self.prompt = Vertical(classes="box"), Prompt()

    @property
    def shell(self) -> WorkbenchBase:
        return workbench_of(self)

    def parts(self) -> Iterable[Widget]:
        """What goes inside the titled box."""
        raise NotImplementedError

    def parts_below(self) -> Iterable[Widget]:
        """Boxes of their own under it, such as a reader for the row under the cursor."""
        return ()

    def guide(self) -> list[Line]:
        """What the help screen says about this view, below its keys."""
        return []

    def compose(self) -> ComposeResult:
        with self.box:
            yield from self.parts()
        yield from self.parts_below()
        yield self.prompt
        yield ButtonBar("hints")

    def on_mount(self) -> None:
        if not self.box.border_title:
            self.set_title()
        self.watch(self, "focused", self.shell.draw_hints)

    def set_title(self, detail: Line | None = None, note: Line | None = None) -> None:
        """`detail` follows the heading; `note` goes in the bottom border."""
        heading: Line = [(t(self.TITLE), "strong")]
        self.box.border_title = self.shell.styled([*heading, ("  ", "plain"), *detail] if detail else heading)
        self.box.border_subtitle = self.shell.styled(note or [])

    def go_to(self, spot: SpanRef, reopen: Callable[[], object] | None = None) -> None:
        """Leave for a row of the waterfall. Its back key returns to the pane that was in use, and calls `reopen`."""
        while isinstance(self.app.screen, View):
            self.app.pop_screen()
        self.shell.go_to(spot, reopen)

    def on_screen_resume(self) -> None:
        self.shell.draw_hints()

    def action_back(self) -> None:
        self.app.pop_screen()

    def action_help(self) -> None:
        self.shell.show_help(self)

    def action_quit(self) -> None:
        self.app.exit()
