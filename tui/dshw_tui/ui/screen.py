"""What every full-screen view has: a title, keys from the key table, hints in the footer and a way back."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from dshw.sessions.span_refs import SpanRef
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line
from dshw_tui.ui.bars import ButtonBar
from dshw_tui.ui.compositor import BaseScreen
from dshw_tui.ui.interface import WorkbenchBase, workbench_of
from dshw_tui.ui.prompt import Prompt
from dshw_tui.ui.type_ahead import TypeAhead


class View(BaseScreen, inherit_bindings=False):
    """A full-screen view. Open one with `push_screen`. The keys of the scope "app" do not work while it is open.

    A subclass sets `TITLE`, puts its scope before "view" in `KEY_SCOPES`, and yields its widgets from `parts`. The
    first that can take the focus gets it. Textual runs the `on_mount` of a subclass as well as this one. A view
    that is not ready for a prompt's keys yet holds them in `type_ahead`.
    """

    TITLE: ClassVar[str]
    KEY_SCOPES: ClassVar[tuple[str, ...]] = ("view",)
    AUTO_FOCUS = "LineView"
    DEFAULT_CSS = "View > .box { height: 1fr; }"

    def __init__(self) -> None:
        super().__init__()
        self.box, self.prompt = Vertical(classes="box"), Prompt()
        self.type_ahead = TypeAhead(self)

    @property
    def workbench(self) -> WorkbenchBase:
        return workbench_of(self)

    @property
    def is_loading(self) -> bool:
        """Whether rows that were asked for are still to come. Keys then wait a moment for them."""
        return False

    def parts(self) -> Iterable[Widget]:
        """Return the widgets inside the titled box."""
        raise NotImplementedError

    def parts_below(self) -> Iterable[Widget]:
        """Return any boxes under the titled one, such as a reader for the row under the cursor."""
        return ()

    def guide(self) -> list[Line]:
        """Return what the help screen says about this view, below its keys."""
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
        self.watch(self, "focused", self.workbench.draw_hints)

    def set_title(self, detail: Line | None = None, note: Line | None = None) -> None:
        """Draw the title with `detail` after it, and put `note` in the bottom border."""
        heading: Line = [(t(self.TITLE), "strong")]
        self.box.border_title = self.workbench.styled([*heading, ("  ", "plain"), *detail] if detail else heading)
        self.box.border_subtitle = self.workbench.styled(note or [])

    def go_to(self, ref: SpanRef, reopen: Callable[[], object] | None = None) -> None:
        """Close the views and show a row of the waterfall. Its back key returns to the pane and calls `reopen`."""
        while isinstance(self.app.screen, View):
            self.app.pop_screen()
        self.workbench.go_to(ref, reopen)

    def on_screen_resume(self) -> None:
        self.workbench.draw_hints()

    def action_back(self) -> None:
        self.app.pop_screen()

    def action_help(self) -> None:
        self.workbench.show_help(self)

    def action_suspend(self) -> None:
        self.workbench.action_suspend()

    def action_quit(self) -> None:
        self.app.exit()
