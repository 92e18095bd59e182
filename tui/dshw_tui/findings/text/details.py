"""A finding as a line of a list, and in full."""

from collections.abc import Iterator

from rich.cells import cell_len

from dshw.analysis.findings.explain import Explanation
from dshw.analysis.findings.finding import Finding
from dshw.analysis.requests.cache_misses import CacheMiss, changes_behind
from dshw.capture.diff import CallChange
from dshw.sessions.session import Session
from dshw_tui.findings.text.marks import CAUSES, SEVERITIES, kind_name
from dshw_tui.sessions.text import caveats, status
from dshw_tui.text import figures, glyphs
from dshw_tui.text.document import Document, diff_lines
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, fit, flush_right, joined

_ADVICE: dict[str, str] = {
    "loop": later("The cost is that of the requests after the first round."),
    "unguarded_call": later("dshw doctor says why the guard gave no answer. guard.on_error can stop such calls."),
    "retry_storm": later("A failed request that reported no usage may still have been billed."),
    "cut_off": later("Raise maxTokens, or ask for less at a time."),
    "oversized_output": later("The cost is an estimate of sending it once, and again with each request of its turn."),
    "nothing": later("Providers drop a cached prompt after a while, and promise no hit even before that."),
    "unknown": later("dshw attach captures the requests that the log does not describe."),
}
_PARTS = {"option": later("setting"), "tool": later("tool"), "message": later("message from")}
_MESSAGES = {"system": later("system prompt"), "tool": later("tool result")}
_MOST_CHANGES, _MOST_DIFF_LINES = 200, 60
_MOST_REPEATS = 30
_PRINTED_DIFFS, _PRINTED_CHANGES, _PRINTED_DIFF_LINES = 5, 3, 12  # for a run, for a cache miss, for a change


def explanation_lines(explanation: Explanation) -> Iterator[Line]:
    """Yield what `dshw explain` prints."""
    session = explanation.session
    cost = figures.cost(session.own, session.partial)
    yield joined([(session.name, "strong"), status(session.shown_status, explanation.is_serious), (cost, "plain")])
    diffs_left = _PRINTED_DIFFS
    for finding in explanation.findings:
        yield finding_line(finding)
        yield from evidence_lines(finding)
        if finding.miss and finding.severity != "low" and diffs_left:
            diffs_left -= 1
            yield from miss_diff(finding.miss, session, _PRINTED_CHANGES, _PRINTED_DIFF_LINES)
    if explanation.is_all_clear:
        yield [(all_clear(session), "dim")]
    yield from notices(explanation)


def amount_of(finding: Finding) -> str:
    """Return what it cost, in the user's currency where that is known, or "" if it has no cost."""
    if finding.cost_usd is not None:
        cost = figures.amount(finding.cost_usd, finding.cost_cny)
    else:
        cost = "" if finding.cost_cny is None else figures.money(finding.cost_cny, "CNY")
    return "~" + cost if cost and finding.estimated and not cost.startswith("<") else cost


def cost_of(finding: Finding) -> str:
    return amount_of(finding) or (t("unpriced") if finding.kind in ("cache_miss", "loop") else "")


def finding_line(finding: Finding) -> Line:
    mark, role = SEVERITIES[finding.severity]
    span_ref = finding.span_ref
    place = t("compact") if span_ref.kinds == ("compaction",) else figures.step(span_ref.turn, span_ref.step)
    return [
        *fit([(f"{mark} {kind_name(finding.kind)}", role)], 17),
        (place, "dim"),
        (flush_right(f" {cost_of(finding)}", 16 - cell_len(place)), "plain"),
        ("  ", "label"),
        (explain(finding.summary), "plain"),
    ]


def evidence_lines(finding: Finding) -> list[Line]:
    return [[(f"  {glyphs.TRUNK} ", "label"), (explain(line), "dim")] for line in finding.evidence]


def describe(document: Document, finding: Finding, session: Session) -> None:
    """Add a finding in full: its evidence, repeats, cost and advice."""
    mark, role = SEVERITIES[finding.severity]
    document.line(
        [(mark, role), (" ", "label"), (explain(finding.summary), "plain" if finding.severity == "low" else role)]
    )
    document.line(*evidence_lines(finding))
    if finding.repeats:
        places = [figures.step(each.span_ref.turn, each.span_ref.step) for each in finding.repeats[:_MOST_REPEATS]]
        more = [glyphs.ELLIPSIS] if len(finding.repeats) > _MOST_REPEATS else []
        document.fact(t("  Also at"), ", ".join([*dict.fromkeys(filter(None, places)), *more]))
    if finding.miss:
        _describe_miss(document, finding, finding.miss)
    elif cost := cost_of(finding):
        document.fact(t("  Cost"), cost)
    if advice := _ADVICE.get(finding.miss.cause if finding.miss else finding.kind):
        document.line([("  ", "label"), (t(advice), "dim")])
    if finding.miss:
        document.line(*miss_diff(finding.miss, session, _MOST_CHANGES, _MOST_DIFF_LINES))


def _describe_miss(document: Document, finding: Finding, miss: CacheMiss) -> None:
    usage = miss.sent.request.usage if miss.sent.request else None
    extra = t("{cost} more than if they had been cached", cost=cost_of(finding))
    document.fact(t("  Cost"), extra if amount_of(finding) else t("unpriced"))
    template = later("{cached:,} of {prompt:,} tokens, {pause} after a request of {before:,}")
    cached, pause = usage.cache_read if usage else 0, figures.duration(miss.pause_ms)
    document.fact(
        t("  Cached"), t(template, cached=cached, prompt=miss.sent.tokens, before=miss.before.tokens, pause=pause)
    )
    document.fact(t("  Also"), ", ".join(t(CAUSES[cause]) for cause in miss.causes[1:]))
    if miss.captured_changes:
        document.line(
            [("  ", "label"), (t("The log does not show this change. It was found in the captured calls."), "dim")]
        )


def miss_diff(miss: CacheMiss, session: Session, most_changes: int, most_lines: int) -> list[Line]:
    """Return the diff of what changed before a cache miss, with at most `most_lines` for each change."""
    changes = changes_behind(miss, session)
    lines: list[Line] = []
    for change in changes[:most_changes]:
        body = diff_lines(change.lines())
        lines += [_title(change), *body[:most_lines]]
        if len(body) > most_lines:
            lines.append([(t("{count:,} more lines", count=len(body) - most_lines), "faint")])
    if len(changes) > most_changes:
        lines.append([(t("Other changes: {count:,}", count=len(changes) - most_changes), "dim")])
    return [[("  ", "label"), *line] for line in lines]


def _title(change: CallChange) -> Line:
    if change.part == "message" and change.name in _MESSAGES:
        return [(t(_MESSAGES[change.name]), "strong")]
    return [(f"{t(_PARTS[change.part])} ", "dim"), (change.name, "strong")]


def notices(explanation: Explanation) -> list[Line]:
    """Return what is worth knowing about a run besides its findings, the most urgent last."""
    session = explanation.session
    lines: list[Line] = [[(f"{glyphs.WARNING} {explain(problem)}", "warn")] for problem in explanation.store_problems]
    lines += caveats(session)
    if session.status == "waiting":
        waiting = t("The run is waiting for you. Answer it in the harness.")
        lines.append([(f"{glyphs.STATUS['waiting']} {waiting}", "warn")])
    elif session.shown_status in ("failed", "stopped") and not explanation.findings:
        lines.append([(f"{glyphs.FAILED} {t('The run did not finish, and its log does not say why.')}", "bad")])
    return lines


def all_clear(session: Session) -> str:
    return t("Nothing stands out so far.") if session.is_live else t("Nothing stands out in this session.")
