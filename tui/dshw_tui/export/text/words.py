"""The texts that the HTML and Markdown exports share."""

import json
from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from dshw.analysis.changes.edits import FileChange
from dshw.analysis.export.bundle import Bundle
from dshw.analysis.export.contents import ExportedRun
from dshw.analysis.export.shareable import Shareable
from dshw.analysis.export.texts import SpanTexts
from dshw.analysis.findings.finding import Finding
from dshw.sessions.spans import Span
from dshw_tui.findings.text.details import amount_of
from dshw_tui.sessions.text import status
from dshw_tui.steering.text import labels
from dshw_tui.text import figures
from dshw_tui.text.document import diff_line
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import Piece
from dshw_tui.trace.text.rows import outcome_of

_IN_A_DIFF = ("file_path", "old_string", "new_string", "content")

DiffOf = Callable[[FileChange], list[str]]


class SpanSection(Struct, frozen=True):
    """A titled piece of a span's text."""

    heading: str
    text: str
    style: Literal["prose", "aside", "code", "diff", "error"]


def redaction_note(secrets_removed: int | None) -> str:
    if secrets_removed is None:
        return t("Not redacted: any secrets are still in it.")
    if secrets_removed == 1:
        return t("Redacted: 1 secret removed.")
    return t("Redacted: {count:,} secrets removed.", count=secrets_removed)


def warnings(export: Shareable) -> list[str]:
    found = []
    if export.partial:
        found.append(t("Part of a log could not be read, so this is incomplete."))
    if export.traces[0].session.is_live:
        found.append(t("The session was still running."))
    if isinstance(export, Bundle) and export.images_left_out:
        found.append(t("Images left out, since they cannot be redacted: {count:,}.", count=export.images_left_out))
    return found


def facts(run: ExportedRun) -> list[tuple[str, str]]:
    """Return the labels and values that head a run, leaving out the empty ones."""
    session, time = run.trace.session, run.trace.time
    own, cached = session.own, session.own.usage.cached_share
    with_subagents = figures.cost(session.with_subagents, session.partial) if session.subagents.requests else ""
    found = {
        t("status"): status(session.shown_status, any(finding.is_serious for finding in run.findings))[0],
        t("cost"): figures.cost(own, session.partial),
        t("with subagents"): with_subagents,
        t("judge"): figures.cost(session.judge) if session.judge_charges else "",
        t("tokens"): figures.tokens(own),
        t("cached"): "" if cached is None else figures.share(cached),
        t("working time"): figures.duration(time.wall_ms - time.idle_ms),
        t("steps"): str(session.steps),
        t("tool calls"): str(session.tool_calls),
        t("model"): ", ".join(session.models),
        t("started"): figures.clock(session.created_ms),
        t("workspace"): session.cwd or "",
        t("forked from"): (session.parent or "") if session.kind == "fork" else "",
    }
    return [(label, value) for label, value in found.items() if value]


def ending(run: ExportedRun, span: Span) -> Piece:
    review = run.trace.cycles.get(span.cycle or "")
    return labels.ending(review) if review else outcome_of(span, run.trace.session)


def detail(run: ExportedRun, span: Span) -> str:
    review = run.trace.cycles.get(span.cycle or "")
    return labels.gist(review) if review else span.detail


def took(span: Span) -> str:
    return figures.UNKNOWN if span.duration_ms is None else figures.duration(span.duration_ms)


def finding_lines(finding: Finding) -> list[str]:
    """Return the finding with its cost, and then its evidence."""
    summary, cost = explain(finding.summary), amount_of(finding)
    return [f"{summary} ({cost})" if cost else summary, *map(explain, finding.evidence)]


def sections(run: ExportedRun, span: Span, diff_of: DiffOf = FileChange.diff) -> Iterator[SpanSection]:
    """Yield every text of a span, in reading order."""
    texts, cwd = run.texts.get(span.id), run.trace.session.cwd
    if (review := run.trace.cycles.get(span.cycle or "")) and review.feedback:
        yield SpanSection(labels.feedback_heading(review), review.feedback, "prose")
    for problem in span.problems:
        yield SpanSection(t("Fault in the log"), explain(problem), "error")
    if texts is None:
        return
    is_prompt = span.kind == "turn" or span.name == "user"
    if texts.message:
        yield SpanSection(t("Prompt") if is_prompt else t("Message"), texts.message, "prose")
    if texts.reasoning:
        yield SpanSection(t("Reasoning"), texts.reasoning, "aside")
    if texts.answer:
        yield SpanSection(t("Answer"), texts.answer, "prose")
    if texts.arguments:
        yield from _arguments(texts)
    if texts.output:
        yield SpanSection(t("Output"), texts.output, "code")
    for change in texts.changes:
        if diff := "\n".join(map(diff_line, diff_of(change))):
            yield SpanSection(change.path_from(cwd), diff, "diff")
    if texts.error:
        yield SpanSection(t("Error"), texts.error, "error")


def _arguments(texts: SpanTexts) -> Iterator[SpanSection]:
    """Yield each argument that no diff shows. A string is shown as plain text, without JSON's escapes."""
    if not isinstance(texts.arguments, dict):
        yield SpanSection(t("Arguments"), texts.arguments or "", "code")
        return
    for name, value in texts.arguments.items():
        if value != "" and not (texts.changes and name in _IN_A_DIFF):
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
            yield SpanSection(name, text, "code")
