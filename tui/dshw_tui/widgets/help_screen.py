"""Lists the keys that work where the focus is, and the pane's guide."""

from collections.abc import Sequence
from itertools import groupby
from typing import ClassVar, Protocol

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import ModalScreen

from dshw_tui.keys import Action
from dshw_tui.present.document import Document
from dshw_tui.present.i18n import t
from dshw_tui.present.lines import Line, fit
from dshw_tui.widgets.reader import Reader
from dshw_tui.widgets.shell import shell_of


class Guided(Protocol):
    """A pane or a view."""

    TITLE: ClassVar[str]

    def guide(self) -> list[Line]: ...


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,q,question_mark,enter", "dismiss")]
    DEFAULT_CSS = """
    HelpScreen { align: center middle; background: $background 60%; }
    HelpScreen > Reader { width: 86; max-width: 100%; height: 90%; border: round $primary; background: $background; }
    """

    def __init__(self, pane: Guided, actions: Sequence[Action]) -> None:
        super().__init__()
        self._pane, self._actions, self._reader = pane, actions, Reader()

    def compose(self) -> ComposeResult:
        yield self._reader

    def on_mount(self) -> None:
        styled, keymap = shell_of(self).styled, shell_of(self).keymap
        self._reader.border_title = styled([(t("Help: {pane}", pane=t(self._pane.TITLE)), "strong")])
        self._reader.border_subtitle = styled([("esc ", "key"), (t("close"), "dim")])
        document = Document()
        for _, group in groupby(self._actions, key=lambda action: action.scope):
            document.line(*(_key_line(keymap.all_keys_for(action.verb), t(action.help)) for action in group), [])
        document.line(*self._pane.guide())
        self._reader.show(lambda: document)
        self._reader.focus()

    def on_click(self) -> None:
        self.dismiss()


def _key_line(keys: str, meaning: str) -> Line:
    return [*fit([(keys, "key")], 17), (meaning, "plain")]


def guide_line(term: str, meaning: str) -> Line:
    return [*fit([(term, "accent")], 17), (meaning, "plain")]
