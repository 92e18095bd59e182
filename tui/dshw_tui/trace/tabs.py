"""Builds the document for each of the inspector's tabs. It reads files, so it runs in a thread."""

from collections.abc import Callable, Sequence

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
from dshw_tui.trace.text.details import input_of, output_of, raw_of
from dshw_tui.trace.text.summary import summary_of
from dshw_tui.ui.interface import WorkbenchBase

_LARGEST_ITEMS = 3
_FROM_THE_LOG: dict[str, Callable[[Trace, Span], Document]] = {"input": input_of, "output": output_of, "raw": raw_of}


def tab_document(
    workbench: WorkbenchBase,
    tab: str,
    outline: Outline,
    position: int,
    explanation: Explanation | None,
    decisions: SessionDecisions | None,
    others: Sequence[Session],
) -> Document:
    """Build one tab for the row at `position`. `others` are the home's sessions."""
    span = outline.rows[position].span
    if tab == "decisions":
        return decisions_of(decisions, outline, position, workbench.demo) if decisions else Document()
    if review := outline.trace.cycles.get(span.cycle or ""):  # the log holds nothing of a review
        return review_texts.summary(review, workbench.keymap.key_for("open"))
    if tab in _FROM_THE_LOG:
        return _FROM_THE_LOG[tab](outline.trace, span)
    if tab == "request":
        return _request(workbench, explanation, span) if explanation else Document()
    # The session's own row lists the findings. Any other row shows each occurrence on it, repeats included.
    findings: Sequence[Finding] = ()
    if explanation:
        findings = explanation.occurrences if position else explanation.findings
    return summary_of(outline, position, workbench.prices, findings, others)


def _request(workbench: WorkbenchBase, explanation: Explanation, span: Span) -> Document:
    home, session = workbench.open_home(), explanation.session
    if span.kind == "compaction":
        return request_of(home.compaction_content(session, span.reach_ms(span.start_ms)), None, ())
    logged = request_for(explanation.own_requests, span)
    if logged is None:
        return Document()
    items = largest(session, explanation.history, logged, _LARGEST_ITEMS)
    return request_of(home.request_content(explanation, logged), logged, items)
