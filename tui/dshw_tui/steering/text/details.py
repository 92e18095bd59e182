"""The judge in the loop at length: a review in the inspector, and the totals of `judge replay`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from dshw.sessions.reviews import BudgetLeft, Outcome, Review
from dshw_tui.steering.text.labels import ACTIONS, KINDS, OUTCOMES, ending, feedback_heading, name
from dshw_tui.text import figures, glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import Line, Piece, Role, fit, flush_right, joined

if TYPE_CHECKING:
    from dshw.steering.replay import Accuracy, KindTotals

_LISTED = 10


def summary(review: Review, open_key: str) -> Document:
    document, (word, role) = Document(), OUTCOMES[review.outcome]
    document.line([(name(review.kind), "strong")])
    facts: list[Piece] = [
        (t(word), role),
        ending(review) if ending(review)[0] != t(word) else ("", "plain"),
        ("" if review.score is None else t("score {score:.2f}", score=review.score), "plain"),
        (figures.duration(review.elapsed_ms) if review.reserved and review.elapsed_ms else "", "plain"),
        (figures.clock(review.time_ms), "dim"),
        (t("{key} opens the verdict", key=open_key) if review.has_verdict else "", "key"),
    ]
    document.line(joined(facts))
    for warning in review.warnings:
        document.line([(f"{glyphs.WARNING} {explain(warning)}", "warn")])
    if review.shadow:
        document.line([(t("Shadow mode: this was recorded, and changed nothing."), "warn")])
    document.fact(t("Why"), explain(review.reason) if review.reason else "")
    if review.reserved:
        used = t(
            "{cost}; calls: {used} of {reserved} reserved",
            cost=figures.cost(review.spend),
            used=review.spend.requests,
            reserved=review.reserved_calls,
        )
        document.fact(
            t("Cost"), used if review.left else t("unknown; {count} calls reserved", count=review.reserved_calls)
        )
    document.fact(t("Budget left"), _left(review.left) if review.left else "")
    if review.feedback:
        document.heading(feedback_heading(review))
        document.body(review.feedback)
    return document


def _left(left: BudgetLeft) -> str:
    counts = t(
        "acceptance {acceptance}, routing {routing}, best of N {best_of_n}, calls {calls}",
        acceptance=left.acceptance,
        routing=left.routing,
        best_of_n=left.best_of_n,
        calls=left.calls,
    )
    return counts if left.usd is None else f"{counts}, {figures.dollars(left.usd)}"


def totals_lines(totals: Sequence["KindTotals"]) -> Iterator[Line]:
    def row(title: str, *cells: object, role: Role = "plain") -> Line:
        return [*fit([(title, role)], 17), *((flush_right(str(cell), 9), role) for cell in cells), ("  ", "plain")]

    def counted(counts: Mapping[str, int]) -> str:
        return ", ".join(f"{count} {word}" for word, count in counts.items())

    if not totals:
        return
    yield []
    yield row(t("In the loop"), t("cycles"), t("reserved"), t("calls"), t("cost"), role="dim")
    for each in totals:
        cost = figures.UNKNOWN if each.cost_usd is None else figures.dollars(each.cost_usd)
        cost = f"≥{cost}" if each.cost_usd and each.unmetered else cost
        outcomes = Counter(each.outcomes)
        outcomes -= Counter[Outcome]({"replaced": each.shadow_actions.get("replace", 0)})  # those replaced nothing
        endings = {t(OUTCOMES[outcome][0]): count for outcome, count in outcomes.items()}
        acted = {t(ACTIONS[action][0]): count for action, count in each.actions.items() if action != "replace"}
        acted |= {t(ACTIONS[action][1]): count for action, count in each.shadow_actions.items()}
        yield row(t(KINDS[each.kind]), each.cycles, each.reserved_calls, each.used_calls, cost) + joined(
            [(counted(endings), "plain"), (counted(acted), "warn"), (counted(each.skips), "dim")]
        )


def accuracy_lines(modes: Sequence["Accuracy"]) -> Iterator[Line]:
    def named(phases: Sequence[str]) -> str:
        return ", ".join(phases) or t("no review")

    for each in modes:
        said = t(
            "precision {precision}, recall {recall}, phases as labelled {phases}",
            precision=figures.share(each.precision),
            recall=figures.share(each.recall),
            phases=figures.share(each.phase_match),
        )
        yield []
        yield joined([(each.mode, "strong"), (t("sessions: {count}", count=each.sessions), "dim"), (said, "plain")])
        for miss in each.misses[:_LISTED]:
            wanted = (
                t("a review") if miss.should_review and not miss.expected_phases else named(miss.expected_phases or ())
            )
            said = t("{got}, where the label has {wanted}", got=named(miss.phases), wanted=wanted)
            yield joined([(f"  {glyphs.FAILED} {miss.id}", "bad"), (miss.category, "dim"), (said, "plain")])
