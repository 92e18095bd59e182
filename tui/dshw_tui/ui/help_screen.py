"""Lists the keys that work where the focus is, and the pane's guide."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from dshw_tui.action import Action
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, Piece, fit, wrap
from dshw_tui.ui.compositor import BaseScreen
from dshw_tui.ui.interface import HelpSubject, workbench_of
from dshw_tui.ui.reader import Reader

_COLUMN_CELLS, _FRAME_CELLS, _TERM_CELLS = 76, 4, 17
_EVERYWHERE = later("Everywhere")
_HEADINGS = {
    "list": later("Moving"),
    "desk": later("Panes"),
    "run": later("Acting on a run"),
    "app": _EVERYWHERE,
    "view": _EVERYWHERE,
}


class HelpScreen(ModalScreen[None], BaseScreen):
    """A dialog with the actions in groups, in two columns where there is room."""

    # With priority it closes before the next key of a burst is handled.
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark,enter", "dismiss", priority=True)]
    DEFAULT_CSS = """
    HelpScreen { align: center middle; background: $background 60%; }
    HelpScreen > Reader { width: 86; max-width: 100%; height: 90%; border: round $primary; background: $background; }
    """

    def __init__(self, subject: HelpSubject, actions: Sequence[Action]) -> None:
        super().__init__()
        self._subject, self._actions, self._reader = subject, actions, Reader()

    def compose(self) -> ComposeResult:
        yield self._reader

    def on_mount(self) -> None:
        styled, keymap = workbench_of(self).styled, workbench_of(self).keymap
        self._reader.border_title = styled([(t("Help: {pane}", pane=t(self._subject.TITLE)), "strong")])
        self._reader.border_subtitle = styled([("esc ", "key"), (t("close"), "dim")])
        groups: dict[str, list[Line]] = {}
        for action in self._actions:
            heading = t(_HEADINGS.get(action.scope, self._subject.TITLE))
            lines = groups.setdefault(heading, [[(heading, "strong")]])
            lines.append(_key_line(keymap.all_keys_for(action.verb), t(action.help)))
        own, *shared = ([*lines, []] for lines in groups.values())
        left, right = [*own, *self._subject.guide(), []], [line for lines in shared for line in lines]
        document = Document()
        if self.app.size.width >= 2 * _COLUMN_CELLS + _FRAME_CELLS:
            self._reader.styles.width = 2 * _COLUMN_CELLS + _FRAME_CELLS
            columns = ([row for line in lines for row in wrap(line, _COLUMN_CELLS - 2)] for lines in (left, right))
            document.line(*(fit(a, _COLUMN_CELLS) + b for a, b in zip_longest(*columns, fillvalue=[])))
        else:
            document.line(*own, *right, *self._subject.guide())
        self._reader.show(lambda: document)
        self._reader.focus()

    def on_click(self) -> None:
        self.dismiss()


def _key_line(keys: str, meaning: str) -> Line:
    return _hanging((keys, "key"), meaning)


def guide_line(term: str, meaning: str) -> Line:
    """Return one line of a guide: a term, and its meaning lined up with those of the keys."""
    return _hanging((term, "accent"), meaning)


def _hanging(term: Piece, meaning: str) -> Line:
    return [*fit([term], _TERM_CELLS), ("", "label"), (meaning, "plain")]
