"""What `judge probe`, `judge eval` and `judge replay` print."""

from collections.abc import Iterator

from dshw.judge.evaluation import Evaluation, PairCounts
from dshw.judge.probe import probe_fault
from dshw.judge.replay import Replay
from dshw.judge.verdict import JudgeCall, Verdict
from dshw_tui.judge.text import labels as words
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, fit, flush_left, flush_right, joined

_BASELINES = {"longer": later("the longer answer"), "first": later("the first answer")}
_LISTED = 5
_CLEAR_LEAD = 0.2  # the probe's wrong answer is plainly wrong


def probe_lines(verdict: Verdict) -> Iterator[Line]:
    for call in verdict.calls:
        failed = probe_fault(call) is not None
        mark = glyphs.FAILED if failed else glyphs.STATUS["done"]
        yield [(f"{mark} ", "bad" if failed else "good"), (call.judge, "strong")]
        if call.problem:
            yield [(f"  {explain(call.problem)}", "bad")]
        else:
            yield from _scoring_lines(call, failed)
        for change in call.reply.adapted if call.reply else ():
            yield _fact(t("Adjusted"), [(explain(change), "plain")])
        yield _fact(t("Time"), [(figures.duration(call.elapsed_ms), "plain")])
        yield _fact(t("Cost"), joined(words.spending(call.spend)))


def _scoring_lines(call: JudgeCall, failed: bool) -> Iterator[Line]:
    right, wrong = call.scores
    said = t(
        "{right} for a right answer, {wrong} for a wrong one",
        right=words.score(right.value),
        wrong=words.score(wrong.value),
    )
    yield _fact(t("Scores"), [(said, "plain")])
    if failed:
        yield _fact("", [(t("It got this wrong. Choose a stronger model."), "bad")])
    elif right.value - wrong.value < _CLEAR_LEAD:
        yield _fact("", [(t("It barely tells them apart. Choose a stronger model."), "warn")])
    if right.channel == "logprobs":
        grading = t("fine: it also says how sure it is of each grade (logprobs)")
    else:
        grading = t("coarse: it gives only a grade, not how sure it is")
    yield _fact(t("Grading"), joined([(grading, "plain"), (explain(call.fallback) if call.fallback else "", "dim")]))


def evaluation_lines(evaluation: Evaluation) -> Iterator[Line]:
    def row(name: str, *cells: object) -> Line:
        return [*fit([(name, "plain")], 20), *((flush_right(str(cell), 9), "plain") for cell in cells)]

    def tally(name: str, counts: PairCounts) -> Line:
        low, high = counts.interval
        line = row(name, counts.right, counts.tie, counts.wrong, counts.error, f"{counts.accuracy:.1%}")
        return [*line, (f"  {low:.0%}–{high:.0%}", "dim")]

    heading = row(
        t("{count} pairs", count=evaluation.judge.total), t("right"), t("tie"), t("wrong"), t("error"), t("accuracy")
    )
    yield [(text, "dim") for text, _ in heading] + [("  " + t("95% interval"), "dim")]
    yield tally(t("your judge"), evaluation.judge)
    for name, baseline in evaluation.baselines.items():
        yield tally(t(_BASELINES[name]), baseline)
    yield []
    bias = t(
        "Position bias: {first} of the calls with a preference chose the first slot (50% is none); "
        "{held} of the verdicts held in both orders.",
        first=figures.share(evaluation.first_slot_share),
        held=figures.share(evaluation.both_orders_share),
    )
    if evaluation.first_slot_share is not None:
        yield [(bias, "plain")]
    if evaluation.judge.interval[0] <= max(baseline.accuracy for baseline in evaluation.baselines.values()):
        yield [(t("These pairs do not show the judge to be better than a rule that needs no model."), "warn")]
    for id, fault in evaluation.failures[:_LISTED]:
        yield [(f"{glyphs.FAILED} {id}: {explain(fault)}", "bad")]
    yield joined(words.spending(evaluation.spend))


def replay_lines(replayed: Replay) -> Iterator[Line]:
    if not (replayed.verdicts or replayed.replies):
        yield [(t("No stored verdict matches."), "plain")]
        return
    for each in replayed.thresholds:
        reasons = ", ".join(f"{count} {t(words.SHORTFALLS[reason])}" for reason, count in each.rejected.items())
        changed = t("would change: {ids}", ids=" ".join(each.changed[:_LISTED])) if each.changed else ""
        counts = t(
            "{accepted} accepted, {rejected} rejected", accepted=each.accepted, rejected=sum(each.rejected.values())
        )
        yield joined(
            [
                (t("pass mark {score}", score=f"{each.threshold:<4g}"), "strong"),
                (counts, "plain"),
                (reasons, "dim"),
                (changed, "warn"),
            ]
        )
    said = t(
        "Replies parsed again: {count}. Read differently now: {drift}.",
        count=replayed.replies,
        drift=len(replayed.drift),
    )
    yield [(said, "warn" if replayed.drift else "plain")]
    for drift in replayed.drift[:_LISTED]:
        then, now = (" ".join(map(words.score, scores)) or t("no score") for scores in (drift.stored, drift.reread))
        yield [(f"  {drift.verdict} {drift.judge}: {then} {glyphs.ARROW} {now}", "plain")]


def _fact(label: str, value: Line) -> Line:
    return [(flush_left(f"  {label} ", 12), "dim"), *value]
