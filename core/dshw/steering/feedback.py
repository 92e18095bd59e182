"""What the agent and the user are told."""

from collections.abc import Iterator

from dshw.base.cutting import cut
from dshw.base.errors import Problem
from dshw.judge import outcomes
from dshw.judge.outcomes import Acceptance
from dshw.judge.verdict import Verdict
from dshw.sessions.reviews import Kind

_MOST_CHARS = 4_000
_FROM_US = "[dshw judge]"
_REJECTED: dict[Kind, tuple[str, str]] = {
    "acceptance": ("This work is not accepted yet.", "Mend what follows, show it with real output, and finish."),
    "team": ("This team task is not accepted yet, and stays open.", "Mend what follows, and complete it again."),
    "plan": ("This plan was not shown to the user.", "Revise the plan, and present it again."),
}


def rejection(kind: Kind, verdict: Verdict, tested: Acceptance, extent: str = "") -> str:
    """Tell the agent why its work was rejected. `extent` says which events the judge read."""
    (opening, advice), scores = _REJECTED[kind], tested.comparison.criteria
    mean, omitted = (tested.comparison.scores or (0,))[0], verdict.case.candidates[0].omitted
    failed = [each for each in verdict.case.rubric.criteria if each.id in tested.failed_criteria]
    names = ", ".join(f"{each.id} ({scores[each.id][0]:.2f})" for each in failed)
    return _message(
        f"{opening} {advice}",
        f"Failed criteria: {names}." if failed else "",
        "It was judged no better than doing nothing." if "baseline" in tested.shortfalls else "",
        f"Each criterion must reach {tested.threshold:.2f}. Their mean is {mean:.2f}.",
        f"The judge read {extent}{f', with {omitted:,} characters left out' if omitted else ''}." if extent else "",
        *_findings(verdict),
        *(f"{each.id} asks: {each.description}" for each in failed),
    )


def choice(verdict: Verdict) -> str:
    ranking, labels = outcomes.ranking(verdict), [each.label for each in verdict.case.candidates]
    if not ranking.scores:
        return _message(f"{' and '.join(labels)} are identical, so the judge was not asked. Go on with any of them.")
    leaders = " and ".join(labels[at] for at in ranking.leaders)
    return _message(
        f"The judge ranks {leaders} first. Go on with it, unless you know better."
        if len(ranking.leaders) == 1
        else f"The judge finds a tie between {leaders}. Choose on other grounds, and say which.",
        "Order: " + ", ".join(f"{labels[at]} ({ranking.scores[at]:.2f})" for at in ranking.order) + ".",
        "The scores order the candidates. They do not say that any is good enough.",
        *_findings(verdict),
    )


def too_little_progress(verdict: Verdict, score: float, needed: float) -> str:
    said = f"The output so far does not show that the task is done: {score:.2f}, where {needed:.2f} is needed."
    return _message(f"{said} Do what is left, and check it.", *_findings(verdict))


def unverified(why: Problem) -> str:
    return _message(
        f"This work could not be judged ({why.code}), so it is not accepted. That says nothing about its quality.",
        "Make sure that real output shows each requirement to be met, and then try again.",
    )


def budget_spent(why: Problem) -> str:
    return _message(f"For the user: this turn ends without the judge's acceptance. {why.message}")


def _findings(verdict: Verdict) -> Iterator[str]:
    found, several = outcomes.findings(verdict), len(verdict.case.entrants) > 1
    yield "Findings:" if found else ""
    for each in found:
        where = [verdict.case.candidates[each.candidate].label] if several else []
        where.append(each.criterion)
        if each.step:
            where.append(f"step {each.step}")
        yield f"- ({', '.join(where)}) {each.text}"
        if each.action:
            yield f"  To do: {each.action}"


def _message(*lines: str) -> str:
    return cut(f"{_FROM_US} " + "\n".join(filter(None, lines)), _MOST_CHARS, "head").text
