"""The names of findings, and their marks on the rows of the waterfall."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from dshw.sessions.spans import Span
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, Piece, Role

if TYPE_CHECKING:
    from dshw.analysis.findings.finding import Finding, Severity
    from dshw.analysis.requests.cache_misses import Cause

KINDS: dict[str, str] = {
    "error": later("error"),
    "loop": later("loop"),
    "hung_call": later("hung call"),
    "interrupted": later("interrupted"),
    "cut_off": later("cut off"),
    "retry_storm": later("retry storm"),
    "cache_miss": later("cache miss"),
    "oversized_output": later("large output"),
    "unsupported_claim": later("unproven claim"),
    "judge_rejected": later("judge rejected"),
    "guard_stopped": later("guard stopped"),
    "unguarded_call": later("unguarded"),
}
SEVERITIES: dict[Severity, Piece] = {
    "fatal": (glyphs.FAILED, "bad"),
    "high": (glyphs.FAILED, "bad"),
    "medium": (glyphs.WARNING, "warn"),
    "low": (glyphs.DOT, "dim"),
}
CAUSES: dict[Cause, str] = {
    "model": later("model changed"),
    "settings": later("settings changed"),
    "system": later("system changed"),
    "tools": later("tools changed"),
    "compaction": later("compacted"),
    "pruning": later("pruned"),
    "message": later("message changed"),
    "nothing": later("nothing changed"),
    "unknown": later("cause unknown"),
}
_SHOWN_BY_THE_ROW = {
    *("error", "hung_call", "interrupted", "cut_off", "retry_storm"),
    *("judge_rejected", "guard_stopped", "unguarded_call"),
}
RowKey = tuple[str, int | None, int | None, str | None]


def kind_name(kind: str) -> str:
    """Return the word for a kind of finding. One that a feature added is named after its code."""
    return t(KINDS[kind]) if kind in KINDS else kind.replace("_", " ")


def by_row(findings: Iterable[Finding]) -> dict[RowKey, list[Finding]]:
    """Index findings by the row that they point at, for `of_span`."""
    rows: dict[RowKey, list[Finding]] = {}
    for finding in findings:
        span_ref = finding.span_ref
        place = (None, None) if span_ref.kinds == ("compaction",) else (span_ref.turn, span_ref.step)
        kind = span_ref.kinds[0] if span_ref.kinds else "tool" if span_ref.call_id else "model"
        rows.setdefault((kind, *place, span_ref.call_id), []).append(finding)
    return rows


def of_span(rows: dict[RowKey, list[Finding]], span: Span) -> list[Finding]:
    """Return the findings about a span."""
    place = (None, None) if span.kind == "compaction" else (span.turn, span.step)
    found = rows.get((span.kind, *place, span.call_id), [])
    # A step may have several attempts, and a session several compactions.
    return [each for each in found if each.span_ref.at_ms is None or _is_about(span, each.span_ref.at_ms)]


def _is_about(span: Span, at_ms: int) -> bool:
    return span.start_ms <= at_ms <= span.reach_ms(at_ms) if span.kind == "compaction" else span.status == "failed"


def marks(findings: Iterable[Finding]) -> Line:
    """Return marks for the findings that a row does not already show."""
    line: Line = []
    for finding in findings:
        role: Role = SEVERITIES[finding.severity][1]
        if finding.miss:
            line.append((" " + t("cache miss: {cause}", cause=t(CAUSES[finding.miss.cause])), role))
        elif finding.kind not in _SHOWN_BY_THE_ROW:
            times = finding.problem.params.get("count")
            line.append((f" {kind_name(finding.kind)}" + (f" ×{times}" if times else ""), role))
    return line
