"""A verdict in a few words: what came of it, what it cost, and its line in a list."""

from dshw.judge import outcomes
from dshw.judge.outcomes import Acceptance, PairOutcome, Shortfall
from dshw.judge.verdict import Kind, Verdict
from dshw.pricing.usage import Spend
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import later, t, tn
from dshw_tui.text.lines import Line, Piece, flush_left, flush_right, spread

KINDS: dict[Kind, str] = {
    "compare": later("comparison"),
    "select": later("ranking"),
    "track": later("progress"),
    "session": later("acceptance"),
    "best_of_n": later("best of N"),
    "probe": later("probe"),
}
SHORTFALLS: dict[Shortfall, str] = {
    "unreadable": later("no score"),
    "baseline": later("no better than no work"),
    "mean": later("mean too low"),
    "criterion": later("a criterion too low"),
}
_CALLERS = {"agent": later("agent"), "loop": later("loop"), "eval": later("eval"), "demo": later("scripted")}
_DONE = glyphs.STATUS["done"]


def kind(verdict: Verdict) -> str:
    is_plan = verdict.case.kind == "session" and verdict.case.stage == "proposal"
    return t("plan review") if is_plan else t(KINDS[verdict.case.kind])


def side(verdict: Verdict, at: int) -> str:
    """A short name for a candidate. In a ranking it is a number, since letters are taken by the scale."""
    if verdict.case.kind not in ("select", "best_of_n"):
        return "AB"[at]
    return "#0" if at == verdict.case.baseline else f"#{at + 1}"


def named(verdict: Verdict, at: int) -> Line:
    label = verdict.case.candidates[at].label
    return [(f"{side(verdict, at)} ", "key"), (t("no work") if label == "no work" else label, "plain")]


def score(value: float | None) -> str:
    return figures.UNKNOWN if value is None else f"{value:.2f}"


def result(verdict: Verdict) -> Piece:
    """Return the verdict's result in a few words."""
    match verdict.status:
        case "planned":
            return f"{glyphs.STATUS['waiting']} " + t("Not started"), "warn"
        case "running":
            judging = t("Judging {done}/{all}", done=len(verdict.calls), all=verdict.planned)
            return f"{glyphs.STATUS['running']} {judging}", "accent"
        case "cancelled":
            return f"{glyphs.STATUS['cancelled']} " + t("Cancelled"), "dim"
        case "failed":
            return f"{glyphs.FAILED} " + t("No score"), "bad"
    if verdict.case.kind == "track":
        return f"{glyphs.ARROW} " + t(
            "Reached {score}", score=score((outcomes.progress(verdict) or [None])[-1])
        ), "plain"
    # A draft that beat the others may still be no good.
    if (tested := outcomes.acceptance(verdict)) and (verdict.case.kind == "session" or not tested.accepted):
        return passed(tested)
    if verdict.case.kind in ("select", "best_of_n"):
        leaders = outcomes.ranking(verdict).leaders
    else:
        leaders = {"a": [0], "b": [1]}.get(outcomes.comparison(verdict).winner or "", [0, 1])
    if len(leaders) > 1:
        return "= " + t("Tie"), "warn"
    return f"{_DONE} " + t("{name} wins", name=side(verdict, leaders[0])), "good"


def listed_result(verdict: Verdict) -> Piece:
    """Return the result for a list. An acceptance includes its score, to tell it from others of its task."""
    text, role = result(verdict)
    tested = outcomes.acceptance(verdict) if (verdict.case.kind, verdict.status) == ("session", "done") else None
    return f"{text} {score(tested.comparison.scores[0])}" if tested and tested.comparison.scores else text, role


def passed(tested: Acceptance) -> Piece:
    return (f"{_DONE} " + t("Accepted"), "good") if tested.accepted else (f"{glyphs.FAILED} " + t("Rejected"), "bad")


def steadiness(verdict: Verdict, compared: PairOutcome) -> list[Piece]:
    """How far a comparison, or an acceptance, can be trusted."""
    if compared.winner is None:
        return []
    if verdict.case.candidates[compared.pair[1]].twin is not None:
        return [(t("the two are identical, so no judge was asked"), "dim")]
    outcome = outcomes.acceptance(verdict) or compared
    held = outcome.held_in_both_orders
    notes: list[Piece] = [
        (t("the same in both orders"), "dim")
        if held
        else (t("tried in one order only") if held is None else t("it changed when the order was swapped"), "warn")
    ]
    if len(outcomes.steady_judges(verdict)) > 1 and (agreement := outcome.agreement) is not None:
        notes.append(
            (t("{share} of judges agree", share=figures.share(agreement)), "dim" if agreement == 1 else "warn")
        )
    return notes


def ranking_notes(verdict: Verdict) -> list[Piece]:
    """Who tied, and why some candidates have no score of their own."""
    case, leaders = verdict.case, outcomes.ranking(verdict).leaders
    if len(case.candidates) == 1:
        return [(t("it is the only candidate, so no judge was asked"), "warn")]
    if len(case.entrants) == 1:
        return [(t("all are identical, so they were not compared"), "warn")]
    notes: list[Piece] = []
    if len(leaders) > 1:
        notes.append((t("{names} are level", names=", ".join(side(verdict, at) for at in leaders)), "plain"))
    for at, candidate in enumerate(case.candidates):
        if candidate.twin is not None:
            same = t("{one} is the same as {other}", one=side(verdict, at), other=side(verdict, candidate.twin))
            notes.append((same, "dim"))
    return notes


def plan_sentence(estimate: Spend, judges: tuple[str, ...]) -> str:
    facts = {"count": estimate.requests, "judges": ", ".join(judges), "tokens": figures.count(estimate.usage.prompt)}
    if not estimate.requests:
        return t("No request is needed.")
    if estimate.usd is None:
        return t("Planned requests: {count} to {judges}, about {tokens} tokens in, at an unknown price.", **facts)
    cost = figures.amount(estimate.usd, estimate.cny)
    return t("Planned requests: {count} to {judges}, about {tokens} tokens in and {cost}.", cost=cost, **facts)


def spending(spend: Spend) -> list[Piece]:
    usage = spend.usage
    requests = tn("1 request", "{count} requests", spend.requests, count=spend.requests)
    if not usage.total:
        return [(requests, "dim"), (figures.cost(spend) if spend.requests else "", "dim")]
    tokens = f"{figures.count(usage.prompt)} {glyphs.ARROW} {figures.count(usage.output)} " + t("tokens")
    prefix = t("{share} cached by the provider", share=figures.share(usage.cached_share or 0))
    return [
        (requests, "dim"),
        (tokens, "dim"),
        (prefix if usage.cache_read else "", "dim"),
        (figures.cost(spend), "plain"),
    ]


def caller(verdict: Verdict) -> Piece:
    return t(_CALLERS.get(verdict.origin.caller, "")), "warn" if verdict.origin.caller == "demo" else "accent"


def list_line(verdict: Verdict, outcome: Piece, width: int, now_ms: int, column: int = 15) -> Line:
    """`outcome` is the verdict's `result`, which is slow to work out. It gets a `column` of so many cells."""
    text, role = outcome
    facts: Line = [(flush_right(" " + figures.age(verdict.created_ms, now_ms), 4), "dim")]
    if width >= 60:
        facts = [(" ", "plain"), caller(verdict), *facts]
    if width >= 80:
        cost = flush_right(figures.cost(verdict.spend), 9)
        facts = [(" " + flush_left(kind(verdict), 11), "dim"), *facts, (cost, "dim")]
    return spread([(flush_left(f"{text} ", column), role), (verdict.case.task, "plain")], facts, width)
