"""The inspector's Summary tab: the facts of a span or a session, and the arithmetic behind its cost."""

from collections.abc import Iterable, Sequence

from dshw.analysis.findings.finding import Finding
from dshw.base.errors import Problem
from dshw.pricing.ledger import total
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Spend
from dshw.sessions.outline import Outline
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw.sessions.trace import Trace
from dshw_tui.findings.text import details, marks
from dshw_tui.sessions.text import status
from dshw_tui.text import figures, glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Piece, joined
from dshw_tui.trace.text import cost as cost_texts
from dshw_tui.trace.text import details as span_texts
from dshw_tui.trace.text.rows import STATUS_WORDS, TIME_PARTS, name_of, verdict

_EXCERPT_LINES = 40
_FINDINGS_SHOWN = 3


def summary_of(
    outline: Outline,
    position: int,
    prices: PriceTable,
    findings: Sequence[Finding] = (),
    others: Sequence[Session] = (),
) -> Document:
    row, document = outline.rows[position], Document()
    if row.span.kind == "session":
        _session(document, outline, prices, findings, others)
        return document
    span = row.span
    _span(document, outline, position)
    for finding in marks.of_span(marks.by_row(findings), span):
        if finding.kind != "error":  # which the row's own text tells
            details.describe(document, finding, outline.trace.session)
    if span.kind == "subagent":
        _subagent(document, span, others)
    if span.kind == "turn":
        cost_texts.arithmetic(document, (inner.span.request for inner in outline.rows[position : row.end]), prices)
    elif span.status != "open":
        cost_texts.arithmetic(document, [span.request], prices)
    if lines := _excerpt(outline.trace, span):
        # A failed command's reason is at the end of its output.
        at_end = span.kind == "tool" and span.status == "failed"
        more: list[Line] = [[(glyphs.ELLIPSIS, "dim")]] if len(lines) > _EXCERPT_LINES else []
        document.line([], *(more + lines[-_EXCERPT_LINES:] if at_end else lines[:_EXCERPT_LINES] + more))
    return document


def _excerpt(trace: Trace, span: Span) -> list[Line]:
    """What it gave or, while it has given nothing, what it is working on."""
    if span.kind in ("message", "note"):
        return span_texts.input_of(trace, span).lines
    if (lines := span_texts.output_of(trace, span).lines) or span.status != "open":
        return lines
    lines = span_texts.input_of(trace, span).lines
    if span.kind == "model":
        why = t("The log gets the answer when it is complete. Once attached, pane 3 shows it arriving.")
        return [[(why, "dim")], [], *lines]
    return lines


def _problems(document: Document, problems: Iterable[Problem]) -> None:
    for problem in problems:
        document.line([(f"{glyphs.WARNING} {explain(problem)}", "warn")])


def _span(document: Document, outline: Outline, position: int) -> None:
    row = outline.rows[position]
    span = row.span
    detail = "" if span.kind in ("model", "message", "compaction", "attempt", "retry") else span.detail
    name = span.name if span.kind == "model" and span.name != span.kind else name_of(span)  # named once it answers
    document.line([(name, "strong"), (f"  {detail}", "plain")])
    ending = verdict(span, outline.trace.session)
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
    _problems(document, span.problems)
    if span.status == "unfinished" and span.kind != "subagent":
        document.line([(t("The log has no end for this, and nothing is running it any more."), "warn")])


def _subagent(document: Document, span: Span, others: Sequence[Session]) -> None:
    if child := next((other for other in others if other.id == span.session), None):
        document.fact(t("Prompt"), child.prompt or "")
        document.fact(t("Model"), ", ".join(child.models))
    if span.spend:
        document.fact(t("Cost"), _spend(span.spend))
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
            later("{time} of it between retries") if waits == "retry" else later("{time} of it awaiting approval")
        )
        facts.append(t(template, time=figures.duration(waited)))
    if span.first_token_ms and span.request and span.end_ms:
        facts.append(
            t("first token after {time}", time=figures.duration(max(0, span.first_token_ms - span.request.sent_ms)))
        )
        if span.request.usage and (writing := span.end_ms - span.first_token_ms) > 0:
            facts.append(t("{rate:.0f} tokens/s", rate=1000 * span.request.usage.output / writing))
    return facts


def _session(
    document: Document, outline: Outline, prices: PriceTable, findings: Sequence[Finding], others: Sequence[Session]
) -> None:
    trace = outline.trace
    session = trace.session
    state = status(session.status, any(finding.is_serious for finding in findings))
    document.line([(session.name, "strong"), ("  ", "plain"), state])
    _problems(document, session.problems)
    document.line(*map(details.finding_line, findings[:_FINDINGS_SHOWN]))
    if session.status != "unreadable":
        if session.partial:
            document.line([(t("Part of the log could not be read, so these totals may be short."), "warn")])
        _totals(document, session, sum(span.kind == "tool" and span.status == "failed" for span in trace.spans))
        _children(document, session, others)
        parts = ((t(word), getattr(trace.time, part)) for part, (word, _) in TIME_PARTS.items())
        split = " + ".join(f"{word} {figures.duration(ms)}" for word, ms in parts if ms)
        document.fact(t("Time"), split and f"{figures.duration(trace.time.wall_ms)} = {split}")
        document.fact(t("Started"), figures.clock(session.created_ms) if session.created_ms else "")
    document.fact(t("Workspace"), session.cwd or "")
    document.fact(t("Id"), session.id)
    document.fact(t("Subagent of") if session.kind == "subagent" else t("Fork of"), session.parent or "")
    document.fact(t("Format"), "" if session.format is None else str(session.format))
    document.fact(t("Log"), session.log, "dim")
    cost_texts.session_arithmetic(document, trace, prices)


def _totals(document: Document, session: Session, failed_calls: int) -> None:
    document.fact(t("Own cost"), _spend(session.own, session.partial))
    parts = {
        t("  failed tries"): session.failed_attempts,
        t("  compaction"): session.compaction,
        t("  titles"): total(session.charges, "title"),
        t("  web searches"): total(session.charges, "search"),
        t("  plugins"): total(session.charges, "plugin"),
    }
    for label, part in parts.items():
        if part.requests:
            document.fact(label, _spend(part), "dim")
    if session.judge_charges:
        document.fact(t("Judge"), t("{spend}, beside its own", spend=_spend(session.judge)))
    if session.subagents.requests:
        document.fact(t("With subagents"), _spend(session.with_subagents, session.partial))
    if session.inherited.requests:
        document.fact(t("Inherited"), t("{spend}, paid by its parent", spend=_spend(session.inherited)), "dim")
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


def _children(document: Document, session: Session, others: Sequence[Session]) -> None:
    for child in sorted(
        (other for other in reversed(others) if other.parent == session.id), key=lambda other: other.created_ms
    ):
        facts: list[Piece] = [
            (child.name[:80], "plain"),
            status(child.status),
            (figures.cost(child.own, child.partial), "dim"),
        ]
        document.fact(t("Subagent") if child.kind == "subagent" else t("Fork"), joined(facts))


def _spend(spend: Spend, partial: bool = False) -> str:
    if not spend.requests:
        return t("no requests")
    if not spend.metered:
        return t("{cost}, requests: {count}", cost=figures.cost(spend), count=spend.requests)
    template = later("{cost} for {tokens} tokens in 1 request") if spend.requests == 1 else None
    return t(
        template or later("{cost} for {tokens} tokens in {requests} requests"),
        cost=figures.cost(spend, partial),
        tokens=figures.tokens(spend),
        requests=spend.requests,
    )
