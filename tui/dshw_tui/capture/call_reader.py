"""Shows one call in depth, or how two differ."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from dshw.capture.diff import diff
from dshw_tui.capture.text import details
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.tabbed_reader import TabbedReader

if TYPE_CHECKING:
    from dshw.capture.calls import CapturedCall
    from dshw.capture.store import CaptureStore


class CaptureReader(TabbedReader):
    TABS: ClassVar[dict[str, str]] = {
        "answer": later("Answer"),
        "messages": later("Messages"),
        "options": later("Options"),
        "diff": later("Diff"),
        "raw": later("Raw"),
    }

    def __init__(self) -> None:
        super().__init__()
        self._subject: tuple[CaptureStore, CapturedCall, CapturedCall | None] | None = None
        self._progress: object = None

    def inspect(
        self, store: "CaptureStore | None", call: "CapturedCall | None", marked: "CapturedCall | None", progress: object
    ) -> None:
        """Show a call, if it or its answer has changed. `progress` is a value that changes while the answer grows."""
        before, self._subject = self._subject, (store, call, marked) if store and call else None
        moved = (before and before[1].id) != (call and call.id)
        # Each `show` cancels the one before it, so a steady stream has to let that finish.
        grew = progress != self._progress and self.tab == "answer" and self.is_current
        if before != self._subject or grew:
            self._progress = progress
            self.show(self._builder(), rewind=moved)

    def _builder(self) -> Callable[[], Document]:
        return partial(self._document, self.tab, *self._subject) if self._subject else Document

    def _document(
        self, tab: str, store: "CaptureStore", call: "CapturedCall", marked: "CapturedCall | None"
    ) -> Document:
        if tab == "answer":
            return details.answer_of(call, store.response(call.id), workbench_of(self).now_ms)
        if tab != "diff":
            texts = {"messages": details.messages_of, "options": details.options_of, "raw": details.raw_of}
            return texts[tab](store.payload(call.id))
        if not (other := marked if marked and marked.id != call.id else store.call_before(call)):
            return Document()
        return details.diff_of(other, call, diff(store.payload(other.id), store.payload(call.id)))
