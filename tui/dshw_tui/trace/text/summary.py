"""The inspector's Summary tab: the facts of a span or a session, and the breakdown of its cost."""

from collections.abc import Iterable, Sequence

from dshw.analysis.findings.finding import Finding
from dshw.base.errors import Problem
from dshw.pricing.charges import total
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Spend
from dshw.sessions.outline import Outline
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw.sessions.trace import Trace
from dshw_tui.findings.text import details, marks
from dshw_tui.fork.lineage import lineage_fact
from dshw_tui.sessions.text import status
from dshw_tui.text import figures, glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t, tn
from dshw_tui.text.lines import Line, Piece, joined
from dshw_tui.trace.text import cost as cost_texts
from dshw_tui.trace.text import details as span_texts
from dshw_tui.trace.text.rows import STATUS_WORDS, TIME_PARTS, name_of, outcome_of

_EXCERPT_LINES = 40
_FINDINGS_SHOWN = 3


def summary_of(
    outline: Outline,
    position: int,
    prices: PriceTable,
    findings: Sequence[Finding] = (),
    others: Sequence[Session] = (),
) -> Document:
    """Build the summary of a row. `others` are the home's sessions, among which its subagents and forks are found."""
    row, document = outline.rows[position], Document()
    if row.span.kind == "session":
        _add_session(document, outline, prices, findings, others)
        return document
    span = row.span
    _add_span(document, outline, position)
    for finding in marks.of_span(marks.by_row(findings), span):
        if finding.kind != "error":  # the row's own text shows an error
            details.describe(document, finding, outline.trace.session)
    if span.kind == "subagent":
        _add_subagent(document, span, others)
    if lines := _excerpt(outline.trace, span):
        # A failed command's reason is at the end of its output.
        at_end = span.kind == "tool" and span.status == "failed"
        more: list[Line] = [[(glyphs.ELLIPSIS, "dim")]] if len(lines) > _EXCERPT_LINES else []
        excerpt = more + lines[-_EXCERPT_LINES:] if at_end else lines[:_EXCERPT_LINES] + more
        document.line([], *excerpt)
    if span.kind == "turn":
        cost_texts.add_breakdown(document, (inner.span.request for inner in outline.rows[position : row.end]), prices)
    elif span.status != "open":
        cost_texts.add_breakdown(document, [span.request], prices)
    return document


def _excerpt(trace: Trace, span: Span) -> list[Line]:
    """Return the span's output, or its input while it is still running and has no output."""
    if span.kind in ("message", "note"):
        return span_texts.input_of(trace, span).lines
    if (lines := span_texts.output_of(trace, span).lines) or span.status != "open":
        return lines
    lines = span_texts.input_of(trace, span).lines
    if span.kind == "model":
        why = t("The log gets the answer when it is complete. Once attached, pane 3 shows it arriving.")
        return [[(why, "dim")], [], *lines]
    return lines


def _add_problems(document: Document, problems: Iterable[Problem]) -> None:
    for problem in problems:
        document.line([(f"{glyphs.WARNING} {explain(problem)}", "warn")])


def _add_span(document: Document, outline: Outline, position: int) -> None:
    row = outline.rows[position]
    span = row.span
    detail = "" if span.kind in ("model", "message", "compaction", "attempt", "retry") else span.detail
    name = span.name if span.kind == "model" and span.name != span.kind else name_of(span)  # named once it answers
    document.line([(name, "strong"), (f"  {detail}", "plain")])
    ending = outcome_of(span, outline.trace.session)
    if span.step is not None:
        place = t("step {turn}.{step}", turn=span.turn, step=span.step)
    else:
        place = "" if span.turn is None or span.kind == "turn" else t("turn {number}", number=span.turn)
    inside = [inner.span for inner in outline.rows[position + 1 : row.end]]
    facts: list[Piece] = [
        ending if ending[0] else (t(STATUS_WORDS[span.status]), "good"),
        *((text, "plain") for text in _timing(span, inside)),
        (place, "dim"),
        (t("seq {seq}", seq=span.seq), "dim"),
        (figures.clock(span.start_ms), "dim"),
    ]
    document.line(joined(facts))
    _add_problems(document, span.problems)
    if span.status == "unfinished" and span.kind != "subagent" and outline.trace.session.shown_status != "unknown":
        document.line([(t("The log has no end for this, and nothing is running it any more."), "warn")])


def _add_subagent(document: Document, span: Span, others: Sequence[Session]) -> None:
    if child := next((other for other in others if other.id == span.session), None):
        document.fact(t("Prompt"), child.prompt or "")
        document.fact(t("Model"), ", ".join(child.models))
    if span.spend:
        document.fact(t("Cost"), _spend_text(span.spend))
    else:
        document.line([(t("Its log is not in this home."), "warn")])
    document.fact(t("Session"), span.session or "", "dim")


def _timing(span: Span, inside: list[Span]) -> list[str]:
    if not span.duration_ms:
        return []
    facts = [figures.duration(span.duration_ms)]
    waits = {"model": "retry", "tool": "approval"}.get(span.kind)
    if waited := sum(inner.duration_ms or 0 for inner in inside if inner.kind == waits):
        template = (
            later("{time} of it waiting to retry") if waits == "retry" else later("{time} of it waiting for approval")
        )
        facts.append(t(template, time=figures.duration(waited)))
    if span.first_token_ms and span.request and span.end_ms:
        facts.append(
            t("first token after {time}", time=figures.duration(max(0, span.first_token_ms - span.request.sent_ms)))
        )
        if span.request.usage and (writing := span.end_ms - span.first_token_ms) > 0:
            facts.append(t("{rate:.0f} tokens/s", rate=1000 * span.request.usage.output / writing))
    return facts


def _add_session(
    document: Document, outline: Outline, prices: PriceTable, findings: Sequence[Finding], others: Sequence[Session]
) -> None:
    trace = outline.trace
    session = trace.session
    state = status(session.shown_status, any(finding.is_serious for finding in findings))
    document.line([(session.name, "strong"), ("  ", "plain"), state])
    _add_problems(document, session.problems)
    document.line(*map(details.finding_line, findings[:_FINDINGS_SHOWN]))
    if session.status != "unreadable":
        if session.partial:
            document.line([(t("Part of the log could not be read, so these totals may be short."), "warn")])
        _add_totals(document, session, sum(span.kind == "tool" and span.status == "failed" for span in trace.spans))
        _add_children(document, session, others)
        parts = ((t(word), getattr(trace.time, part)) for part, (word, _) in TIME_PARTS.items())
        split = " + ".join(f"{word} {figures.duration(ms)}" for word, ms in parts if ms)
        document.fact(t("Time"), split and f"{figures.duration(trace.time.wall_ms)} = {split}")
        document.fact(t("Started"), figures.clock(session.created_ms) if session.created_ms else "")
    document.fact(t("Workspace"), session.cwd or "")
    document.fact(t("Id"), session.id)
    document.fact(*lineage_fact(session))
    document.fact(t("Format"), "" if session.format is None else str(session.format))
    document.fact(t("Log"), session.log, "dim")
    cost_texts.add_session_breakdown(document, trace, prices)


def _add_totals(document: Document, session: Session, failed_calls: int) -> None:
    document.fact(t("Own cost"), _spend_text(session.own, session.partial))
    parts = {
        t("  failed attempts"): session.failed_attempts,
        t("  compaction"): session.compaction,
        t("  titles"): total(session.charges, "title"),
        t("  web searches"): total(session.charges, "search"),
        t("  plugins"): total(session.charges, "plugin"),
    }
    for label, part in parts.items():
        if part.requests:
            document.fact(label, _spend_text(part), "dim")
    if session.judge_charges:
        document.fact(t("Judge"), t("{spend}, beside its own", spend=_spend_text(session.judge)))
    if session.subagents.requests:
        document.fact(t("With subagents"), _spend_text(session.with_subagents, session.partial))
    if session.inherited.requests:
        document.fact(t("Inherited"), t("{spend}, paid by its parent", spend=_spend_text(session.inherited)), "dim")
    work = t(
        "turns {turns}, steps {steps}, tool calls {calls} ({failed} failed)",
        turns=session.turns,
        steps=session.steps,
        calls=session.tool_calls,
        failed=failed_calls,
    )
    document.fact(t("Work"), work)
    if session.context_tokens and session.context_window:
        used, window = figures.count(session.context_tokens), figures.count(session.context_window)
        document.fact(t("Context"), t("{used} of {window} tokens", used=used, window=window))


def _add_children(document: Document, session: Session, others: Sequence[Session]) -> None:
    children = [other for other in reversed(others) if other.parent == session.id]
    for child in sorted(children, key=lambda child: child.created_ms):
        facts: list[Piece] = [
            (child.name[:80], "plain"),
            status(child.shown_status),
            (figures.cost(child.own, child.partial), "dim"),
        ]
        document.fact(t("Subagent") if child.kind == "subagent" else t("Fork"), joined(facts))


def _spend_text(spend: Spend, partial: bool = False) -> str:
    if not spend.requests:
        return t("no requests")
    if not spend.metered:
        return t("{cost}, requests: {count}", cost=figures.cost(spend), count=spend.requests)
    return tn(
        "{cost} for {tokens} tokens in 1 request",
        "{cost} for {tokens} tokens in {requests} requests",
        spend.requests,
        cost=figures.cost(spend, partial),
        tokens=figures.tokens(spend),
        requests=spend.requests,
    )
