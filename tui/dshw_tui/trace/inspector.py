"""Shows the row under the cursor in depth."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from dshw.sessions.outline import Outline
from dshw.sessions.reviews import Review
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw.sessions.trace import Trace
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.tabbed_reader import TabbedReader
from dshw_tui.ui.workbench_base import shell_of

if TYPE_CHECKING:
    from dshw.analysis.findings.explain import Explanation
    from dshw.guard.session_decisions import SessionDecisions

_LARGEST_ITEMS = 3


class Inspector(TabbedReader):
    TABS: ClassVar[dict[str, str]] = {
        "summary": later("Summary"),
        "input": later("Input"),
        "output": later("Output"),
        "request": later("Request"),
        "raw": later("Raw"),
        "decisions": later("Decisions"),
    }

    def __init__(self) -> None:
        super().__init__()
        self.explanation: Explanation | None = None  # of the outline that it is given
        self.docket: SessionDecisions | None = None
        self.cycles: dict[str, Review] = {}
        self.others: list[Session] = []  # the home's sessions, among which are this one's subagents and forks
        self._subject: tuple[Outline, int] | None = None
        self._docket_shown: SessionDecisions | None = None
        self._behind = False

    def inspect(self, outline: Outline | None, position: int = 0) -> None:
        before, self._subject = self._subject, (outline, position) if outline else None
        decided, self._docket_shown = self.docket is not self._docket_shown, self.docket
        if _identity(before) != _identity(self._subject):
            self._behind = False
            self.show(self._builder())
        elif self._subject != before or (decided and self.tab == "decisions"):
            self._behind = True
            self._catch_up()

    def _catch_up(self) -> None:
        """A growing log refreshes the same row without losing the reader's place, and never restarts a slow load."""
        if self._behind and self.is_current:
            self._behind = False
            self.show(self._builder(), rewind=False)

    def on_reader_ready(self, ready: Reader.Ready) -> None:
        self.call_later(self._catch_up)  # once the reader has taken it

    def _builder(self) -> Callable[[], Document]:
        if self._subject and self.tab == "decisions":
            return partial(_decisions, self.docket, *self._subject, shell_of(self).demo)
        return partial(self._document, self.tab, self.explanation, *self._subject) if self._subject else Document

    def _document(self, tab: str, explained: "Explanation | None", outline: Outline, position: int) -> Document:
        from dshw_tui.steering.text import details
        from dshw_tui.trace.text import details as span_texts
        from dshw_tui.trace.text import summary as summaries

        texts: dict[str, Callable[[Trace, Span], Document]] = {
            "input": span_texts.input_of,
            "output": span_texts.output_of,
            "raw": span_texts.raw_of,
        }
        if cycle := self.cycles.get(outline.rows[position].span.cycle or ""):  # which no log holds
            return details.summary(cycle, shell_of(self).keymap.key_for("open"))
        if tab in texts:
            return texts[tab](outline.trace, outline.rows[position].span)
        if tab == "request":
            return self._request(explained, outline.rows[position].span) if explained else Document()
        # The session's own row lists the findings. Any other shows what happened on it, though that be a repeat.
        findings = (explained.occurrences if position else explained.findings) if explained else ()
        return summaries.summary_of(outline, position, shell_of(self).prices, findings, self.others)

    def _request(self, explained: "Explanation", span: Span) -> Document:
        from dshw.analysis.requests import content
        from dshw.capture.store import CaptureStore
        from dshw_tui.requests.text import request_of

        session, history = explained.session, explained.history
        with CaptureStore(shell_of(self).home) as store:
            if span.kind == "compaction":
                return request_of(content.seen_by_compaction(session, span.reach_ms(span.start_ms), store), None, ())
            if (sent := content.request_for(explained.own_requests, span)) is None:
                return Document()
            seen = content.seen_in(session, history, sent, store)
        return request_of(seen, sent, content.largest(session, history, sent, _LARGEST_ITEMS))


def _decisions(docket: "SessionDecisions | None", outline: Outline, position: int, scripted: bool) -> Document:
    from dshw_tui.guard.text.details import decisions_of

    return decisions_of(docket, outline, position, scripted) if docket else Document()


def _identity(subject: tuple[Outline, int] | None) -> object:
    return subject and (subject[0].trace.session.id, subject[0].rows[subject[1]].key)
