"""The guard's rules, their verdicts and a replay of them, as lines."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dshw.guard.rules import Decision, Rulebook, RuleVerdict
from dshw.guard.rules.loading import builtin_rules
from dshw_tui.sessions.text import short_id
from dshw_tui.text import figures
from dshw_tui.text.i18n import explain, later, t, translated
from dshw_tui.text.lines import Line, Piece, fit, joined, spread, wrap

if TYPE_CHECKING:
    from dshw.guard.replay import CheckedSession

_DECISIONS: dict[Decision, Piece] = {
    "allow": (later("allow"), "good"),
    "ask": (later("ask"), "warn"),
    "deny": (later("deny"), "bad"),
}
_DECISION_CELLS, _RULE_CELLS, _STEP_CELLS, _LABEL_CELLS = 7, 22, 9, 9


def verdict_lines(verdict: RuleVerdict, width: int) -> Iterator[Line]:
    yield [*_decision(verdict.decision, _LABEL_CELLS), (verdict.rule or t("No rule applies."), "strong")]
    if verdict.rule:
        facts = [
            (t("because"), translated(verdict.reason)),
            (t("command"), verdict.subject),
            (t("script"), verdict.script),
            (t("acts on"), verdict.target),
            (t("instead"), translated(verdict.instead)),
        ]
        for label, text in facts:
            if text:
                padded = "".join(part for part, _ in fit([(label, "label")], _LABEL_CELLS))
                yield from wrap([(padded, "label"), (text, "plain")], width)


def rulebook_lines(book: Rulebook, width: int) -> Iterator[Line]:
    exempted = {exemption.rule for exemption in book.exemptions}
    for rule in book.rules:
        notes = ["" if rule in builtin_rules() else t("yours"), t("has exemptions") if rule.id in exempted else ""]
        line = [*_decision(rule.decision), *_rule(rule.id), (translated(rule.reason), "plain")]
        yield spread(line, [(" ", "plain"), *joined((note, "accent") for note in notes)], width)


def replayed_lines(found: "CheckedSession", width: int, now_ms: int) -> Iterator[Line]:
    session = found.session
    if found.stops or found.problem:
        facts = joined([(short_id(session), "dim"), (figures.age(session.updated_ms, now_ms), "dim")])
        name: Line = [(session.name[:80], "strong"), (f"  {session.cwd or ''}", "faint")]
        yield spread(name, [(" ", "plain"), *facts], width)
    for stop in found.stops:
        verdict = stop.verdict
        step = fit([(f"  {stop.turn}.{stop.step}" if stop.turn is not None else "", "dim")], _STEP_CELLS)
        what = f"{stop.tool} {verdict.target}" if verdict.target and verdict.subject == stop.tool else verdict.subject
        yield fit([*step, *_decision(verdict.decision), *_rule(verdict.rule or ""), (what, "plain")], width)
    if found.problem:
        yield fit([("  " + t("Not read in full. {why}", why=explain(found.problem)), "warn")], width)


def replay_summary(replayed: "list[CheckedSession]") -> Iterator[Line]:
    by_rule = Counter((stop.verdict.decision, stop.verdict.rule or "") for each in replayed for stop in each.stops)
    if by_rule:
        yield []
    for (decision, rule), count in by_rule.most_common():
        yield [(f"{count:>{_STEP_CELLS - 2},}  ", "plain"), *_decision(decision), (rule, "accent")]
    denied = sum(count for (decision, _), count in by_rule.items() if decision == "deny")
    counts = {"calls": sum(each.checked for each in replayed), "denied": denied, "asked": by_rule.total() - denied}
    text = later("Sessions: {sessions:,}. Calls checked: {calls:,}. Would be denied: {denied:,}. Would ask: {asked:,}.")
    yield [(t(text, sessions=len(replayed), **counts), "strong")]


def _decision(decision: Decision, width: int = _DECISION_CELLS) -> Line:
    word, role = _DECISIONS[decision]
    return fit([(t(word), role)], width)


def _rule(name: str) -> Line:
    return [(f"{name} ".ljust(_RULE_CELLS), "accent")]
