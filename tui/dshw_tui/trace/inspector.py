"""The inspector, whose tabs show the waterfall's current row in depth."""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from textual.message import Message

from dshw.sessions.outline import Outline
from dshw.sessions.session import Session
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.tabbed_reader import TabbedReader

if TYPE_CHECKING:
    from dshw.analysis.findings.explain import Explanation
    from dshw.guard.session_decisions import SessionDecisions


class Inspector(TabbedReader):
    DEFAULT_CSS = "Inspector { overflow-y: scroll; }"  # a scroll bar that came and went would lay out the screen
    TABS: ClassVar[dict[str, str]] = {
        "summary": later("Summary"),
        "input": later("Input"),
        "output": later("Output"),
        "request": later("Request"),
        "raw": later("Raw"),
        "decisions": later("Decisions"),
    }

    class FirstShown(Message):
        """It has shown a row for the first time."""

    def __init__(self) -> None:
        super().__init__()
        self.explanation: Explanation | None = None  # of the outline that it is given
        self.decisions: SessionDecisions | None = None
        self.others: list[Session] = []  # the home's sessions, among which are this one's subagents and forks
        self._subject: tuple[Outline, int] | None = None
        self._decisions_shown: SessionDecisions | None = None
        self._stale = self._has_shown = False

    def inspect(self, outline: Outline | None, position: int = 0) -> None:
        """Show the row at `position`, or nothing if there is no outline."""
        before = self._subject
        self._subject = (outline, position) if outline else None
        decisions_changed = self.decisions is not self._decisions_shown
        self._decisions_shown = self.decisions
        if _identity(before) != _identity(self._subject):
            self._stale = False
            self.show(self._builder())
        elif self._subject != before or (decisions_changed and self.tab == "decisions"):
            self._stale = True
            self._catch_up()

    def _catch_up(self) -> None:
        """Refresh the same row as its log grows, keeping the scroll position. A load under way finishes first."""
        if self._stale and self.is_current:
            self._stale = False
            self.show(self._builder(), rewind=False)

    def on_reader_ready(self, ready: Reader.Ready) -> None:
        self.call_later(self._catch_up)  # once the reader has taken it
        if ready.lines and not self._has_shown:
            self._has_shown = True
            self.post_message(self.FirstShown())

    def _builder(self) -> Callable[[], Document]:
        if self._subject is None:
            return Document
        workbench, tab, (outline, position) = workbench_of(self), self.tab, self._subject
        explanation, decisions = self.explanation, self.decisions

        def build() -> Document:
            from dshw_tui.trace.tabs import tab_document  # noqa: PLC0415 - slow, so kept off the screen's thread

            return tab_document(workbench, tab, outline, position, explanation, decisions, self.others)

        return build


def _identity(subject: tuple[Outline, int] | None) -> object:
    return subject and (subject[0].trace.session.id, subject[0].rows[subject[1]].key)
