"""A finding as a line of a list, as a mark on its row of the waterfall, and in full."""

from collections.abc import Iterable

from dshw.insight.findings import Finding, Kind, Severity
from dshw.insight.misses import Cause, Miss, changes_behind
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw_tui.present import figures, glyphs
from dshw_tui.present.document import Document, diff_lines
from dshw_tui.present.i18n import explain, later, t
from dshw_tui.present.lines import Line, Piece, Role, fit, flush_right

_KINDS: dict[Kind, str] = {
    "error": later("error"),
    "loop": later("loop"),
    "hung_call": later("hung call"),
    "interrupted": later("interrupted"),
    "cut_off": later("cut off"),
    "retry_storm": later("retry storm"),
    "cache_miss": later("cache miss"),
    "oversized_output": later("large output"),
}
_SEVERITIES: dict[Severity, Piece] = {
    "fatal": (glyphs.FAILED, "bad"),
    "high": (glyphs.FAILED, "bad"),
    "medium": (glyphs.WARNING, "warn"),
    "low": (glyphs.DOT, "dim"),
}
_CAUSES: dict[Cause, str] = {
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
_ADVICE: dict[str, str] = {
    "loop": later("The cost is that of the requests after the first round."),
    "retry_storm": later("A failed request that reported no usage may still have been billed."),
    "cut_off": later("Raise maxTokens, or ask for less at a time."),
    "oversized_output": later("The cost is an estimate of sending it once, and then again with each later request."),
    "nothing": later("Providers drop a cached prompt after a while, and promise no hit even before that."),
    "unknown": later("dshw attach captures the requests that the log does not describe."),
}
_PARTS = {"option": later("setting"), "tool": later("tool"), "message": later("message")}
_MOST_DIFF_LINES = 60
RowKey = tuple[str, int | None, int | None, str | None]


def cost_of(finding: Finding) -> str:
    if finding.cost_usd is None:
        return t("unpriced") if finding.kind in ("cache_miss", "loop") else ""
    cost = figures.dollars(finding.cost_usd)
    return "~" + cost if finding.estimated and not cost.startswith("<") else cost


def finding_line(finding: Finding) -> Line:
    mark, role = _SEVERITIES[finding.severity]
    spot = finding.spot
    place = figures.step(spot.turn, spot.step)
    return [
        *fit([(f"{mark} {t(_KINDS[finding.kind])}", role)], 15),
        *fit([(place, "dim")], max(7, len(place) + 1)),
        (flush_right(cost_of(finding), 9) + "  ", "plain"),
        (explain(finding.problem), "plain"),
    ]


def describe(document: Document, finding: Finding, session: Session) -> None:
    mark, role = _SEVERITIES[finding.severity]
    document.line([(f"{mark} {explain(finding.problem)}", role if finding.severity != "low" else "plain")])
    if finding.miss:
        _miss(document, finding, finding.miss)
    elif cost := cost_of(finding):
        document.fact(t("  Cost"), cost)
    if advice := _ADVICE.get(finding.miss.cause if finding.miss else finding.kind):
        document.line([("  " + t(advice), "dim")])
    if finding.miss:
        document.line(*miss_diff(finding.miss, session, _MOST_DIFF_LINES))


def _miss(document: Document, finding: Finding, miss: Miss) -> None:
    usage = miss.sent.request.usage if miss.sent.request else None
    extra = t("{cost} more than if they had been cached", cost=cost_of(finding))
    document.fact(t("  Cost"), t("unpriced") if finding.cost_usd is None else extra)
    template = later("{cached:,} of {prompt:,} tokens, {pause} after a request of {before:,}")
    cached, pause = usage.cache_read if usage else 0, figures.duration(miss.pause_ms)
    document.fact(
        t("  Cached"), t(template, cached=cached, prompt=miss.sent.tokens, before=miss.before.tokens, pause=pause)
    )
    document.fact(t("  Also"), ", ".join(t(_CAUSES[cause]) for cause in miss.causes[1:]))
    if miss.captured_changes:
        document.line([("  " + t("The log does not show this change. It was found in the captured calls."), "dim")])


def miss_diff(miss: Miss, session: Session, most_lines: int) -> list[Line]:
    """What changed, with at most `most_lines` for each change."""
    lines: list[Line] = []
    for change in changes_behind(miss, session):
        title: Line = [(f"{t(_PARTS[change.part])} ", "dim"), (change.name, "strong")]
        body = diff_lines(change.lines())
        more: list[Line] = [[(t("{count:,} more lines", count=len(body) - most_lines), "faint")]]
        lines += [[("  ", "plain"), *line] for line in [title, *body[:most_lines], *more * (len(body) > most_lines)]]
    return lines


def by_row(findings: Iterable[Finding]) -> dict[RowKey, list[Finding]]:
    rows: dict[RowKey, list[Finding]] = {}
    for finding in findings:
        spot = finding.spot
        place = (None, None) if spot.kinds == ("compaction",) else (spot.turn, spot.step)
        rows.setdefault((spot.kinds[0], *place, spot.call_id), []).append(finding)
    return rows


def of_span(rows: dict[RowKey, list[Finding]], span: Span) -> list[Finding]:
    place = (None, None) if span.kind == "compaction" else (span.turn, span.step)
    found = rows.get((span.kind, *place, span.call_id), [])
    # A step may have several attempts, and a session several compactions.
    return [each for each in found if each.spot.at_ms is None or _is_about(span, each.spot.at_ms)]


def _is_about(span: Span, at_ms: int) -> bool:
    return span.start_ms <= at_ms <= span.reach_ms(at_ms) if span.kind == "compaction" else span.status == "failed"


def marks(findings: Iterable[Finding]) -> Line:
    """For what the row does not show by itself."""
    line: Line = []
    for finding in findings:
        role: Role = _SEVERITIES[finding.severity][1]
        if finding.miss:
            line.append((" " + t("cache miss: {cause}", cause=t(_CAUSES[finding.miss.cause])), role))
        elif finding.kind in ("loop", "oversized_output"):
            times = finding.problem.params.get("count")
            line.append((f" {t(_KINDS[finding.kind])}" + (f" ×{times}" if times else ""), role))
    return line


def caveats(session: Session) -> list[Line]:
    lines: list[Line] = [[(f"{glyphs.WARNING} {explain(problem)}", "warn")] for problem in session.problems]
    if session.partial:
        lines.append([(t("Part of the log could not be read, so this answer is partial."), "warn")])
    return lines
