"""The inspector, whose tabs show the waterfall's current row in depth."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from dshw.analysis.findings.explain import Explanation
from dshw.analysis.findings.finding import Finding
from dshw.analysis.requests.content import largest, request_for
from dshw.guard.session_decisions import SessionDecisions
from dshw.sessions.outline import Outline
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw.sessions.trace import Trace
from dshw_tui.guard.text.details import decisions_of
from dshw_tui.requests.text import request_of
from dshw_tui.steering.text import details as review_texts
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later
from dshw_tui.trace.text import details as span_texts
from dshw_tui.trace.text.summary import summary_of
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.tabbed_reader import TabbedReader
from dshw_tui.ui.workbench_base import shell_of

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
        self.decisions: SessionDecisions | None = None
        self.others: list[Session] = []  # the home's sessions, among which are this one's subagents and forks
        self._subject: tuple[Outline, int] | None = None
        self._decisions_shown: SessionDecisions | None = None
        self._stale = False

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

    def _builder(self) -> Callable[[], Document]:
        if self._subject and self.tab == "decisions":
            return partial(_decisions_document, self.decisions, *self._subject, shell_of(self).demo)
        return partial(self._document, self.tab, self.explanation, *self._subject) if self._subject else Document

    def _document(self, tab: str, explanation: Explanation | None, outline: Outline, position: int) -> Document:
        texts: dict[str, Callable[[Trace, Span], Document]] = {
            "input": span_texts.input_of,
            "output": span_texts.output_of,
            "raw": span_texts.raw_of,
        }
        if review := outline.trace.cycles.get(outline.rows[position].span.cycle or ""):  # the log holds no review
            return review_texts.summary(review, shell_of(self).keymap.key_for("open"))
        if tab in texts:
            return texts[tab](outline.trace, outline.rows[position].span)
        if tab == "request":
            return self._request(explanation, outline.rows[position].span) if explanation else Document()
        # The session's own row lists the findings. Any other row shows each occurrence on it, repeats included.
        findings: Sequence[Finding] = ()
        if explanation:
            findings = explanation.occurrences if position else explanation.findings
        return summary_of(outline, position, shell_of(self).prices, findings, self.others)

    def _request(self, explanation: Explanation, span: Span) -> Document:
        home, session = shell_of(self).open_home(), explanation.session
        if span.kind == "compaction":
            return request_of(home.compaction_content(session, span.reach_ms(span.start_ms)), None, ())
        logged = request_for(explanation.own_requests, span)
        if logged is None:
            return Document()
        items = largest(session, explanation.history, logged, _LARGEST_ITEMS)
        return request_of(home.request_content(explanation, logged), logged, items)


def _decisions_document(
    decisions: SessionDecisions | None, outline: Outline, position: int, scripted: bool
) -> Document:
    return decisions_of(decisions, outline, position, scripted) if decisions else Document()


def _identity(subject: tuple[Outline, int] | None) -> object:
    return subject and (subject[0].trace.session.id, subject[0].rows[subject[1]].key)
