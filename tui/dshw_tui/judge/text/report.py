"""A verdict in full, as rows. The comparison view and the commands show the same ones."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from dshw.base.text import one_line
from dshw.judge import outcomes
from dshw.judge.outcomes import Mark, PairOutcome, Scores
from dshw.judge.tournament import Pair
from dshw.judge.verdict import JudgeCall, JudgeRemark, Verdict
from dshw_tui.judge.text import labels as words
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import explain, later, t, translated
from dshw_tui.text.lines import Line, Piece, Role, fit, flush_right, joined, spread, wrap

_WIDEST, _WIDEST_BAR = 132, 30
_LETTERS_SHOWN = 4
_CURVE_ROWS = 5
_CHANNELS = {"logprobs": later("logprobs"), "letter": later("letter")}


class ReportRow(NamedTuple):
    """A line, and what it is about."""

    line: Line
    call: JudgeCall | None = None
    pair: Pair | None = None
    step: tuple[int, str] | None = None  # a candidate, and one of its steps
    finding: JudgeRemark | None = None


def report(verdict: Verdict, width: int, *, calls: bool = True) -> list[ReportRow]:
    page = _Page(verdict, min(width, _WIDEST))
    parts = [page.opening(), page.scores(), page.findings(), page.bill(calls)]
    return [row for part in map(list, parts) if part for row in (ReportRow([]), *part)][1:]


def glance(verdict: Verdict, width: int, height: int) -> list[Line]:
    """Return the whole report if it fits, or else the main bars and the findings."""
    if len(whole := report(verdict, width, calls=False)) <= height:
        return [row.line for row in whole]
    page = _Page(verdict, min(width, _WIDEST))
    if verdict.problem:
        return [row.line for row in page.wrapped([(explain(verdict.problem), "bad")])]
    bars, found = list(page.main_bars()), [row.line for row in page.findings() if row.finding]
    gap: list[Line] = [[]] if len(bars) + len(found) < height else []
    return [*bars, *gap, *found]


def bar(value: float | None, width: int, role: Role) -> Line:
    """Return a score and its bar, `width` cells wide."""
    cells = max(1, min(width - 7, _WIDEST_BAR))
    filled = 0 if value is None else round(max(0, min(value, 1)) * cells)
    drawn: Line = [(glyphs.METER * filled, role), ("" if value is None else glyphs.DOT * (cells - filled), "faint")]
    return fit([(f"{words.score(value):5}", "plain" if value is not None else "faint"), *drawn], width)


class _Page:
    def __init__(self, verdict: Verdict, width: int) -> None:
        self._verdict, self._case, self._width = verdict, verdict.case, width
        self._label = min(24, width * 2 // 5)
        self._column = min((width - self._label) // 2, _WIDEST_BAR + 14)

    def wrapped(self, line: Line, about: ReportRow | None = None) -> Iterator[ReportRow]:
        return ((about or ReportRow([]))._replace(line=part) for part in wrap(line, self._width))

    def opening(self) -> Iterator[ReportRow]:
        verdict, notes = self._verdict, []
        if self._case.kind in ("compare", "session", "probe") and verdict.status == "done":
            notes = words.steadiness(verdict, outcomes.comparison(verdict))
        if self._case.kind == "session" and verdict.status == "done":
            notes = [*self._shortfalls(), *notes]
        if self._case.kind in ("select", "best_of_n") and verdict.status == "done":
            notes = words.ranking_notes(verdict)
        yield from self.wrapped(joined([words.result(verdict), *notes]))
        if verdict.status == "planned":
            yield from self.wrapped([(words.plan_sentence(verdict.estimate, verdict.judges), "strong")])
        if verdict.problem and verdict.status == "failed":
            failed = next((call for call in verdict.calls if call.problem == verdict.problem), None)
            yield from self.wrapped([(explain(verdict.problem), "bad")], ReportRow([], failed))
        if verdict.origin.caller == "demo":
            yield from self.wrapped([(t("Scripted for the demo: no model gave these scores."), "warn")])
        for warning in outcomes.warnings(verdict):
            yield from self.wrapped([(f"{glyphs.WARNING} {explain(warning)}", "warn")])
        yield ReportRow(fit([(t("Task") + "  ", "dim"), (one_line(self._case.task), "plain")], self._width))

    def _shortfalls(self) -> list[Piece]:
        if not (tested := outcomes.acceptance(self._verdict)):
            return []
        criteria = self._case.rubric_for(tested.comparison.pair).criteria
        low = t(
            "too low on {names}",
            names=", ".join(translated(each.name) for each in criteria if each.id in tested.failed_criteria),
        )
        reasons: list[Piece] = [
            (low if reason == "criterion" else t(words.SHORTFALLS[reason]), "bad") for reason in tested.shortfalls
        ]
        return [*reasons, (t("pass mark {score}", score=f"{tested.threshold:g}"), "dim")]

    def scores(self) -> Iterator[ReportRow]:
        if self._verdict.problem:  # some scores may have come, and are no result
            return
        if self._case.kind == "track":
            yield from self._progress()
        elif self._case.kind in ("select", "best_of_n"):
            yield from self._ranking()
        else:
            yield from self._comparison(outcomes.comparison(self._verdict))

    def main_bars(self) -> Iterator[Line]:
        """An acceptance leaves out the baseline of no work."""
        verdict, case = self._verdict, self._case
        if case.kind == "track" and len(scores := outcomes.progress(verdict) or ()) > 1:
            yield from _curve(scores, case.checkpoints, self._width)
        elif case.kind == "session":
            compared = outcomes.comparison(verdict)
            criteria = case.rubric_for(compared.pair).criteria
            rows: list[tuple[Piece, Scores | None]] = [((t("Overall"), "strong"), compared.scores)]
            for label, pair in rows + [((each.name, "plain"), compared.criteria.get(each.id)) for each in criteria]:
                role: Role = "bad" if pair and pair[0] < case.threshold else "good"
                yield fit([label], self._label + 1) + bar(
                    pair[0] if pair else None, self._width - self._label - 1, role
                )
        else:
            yield from takewhile(bool, (row.line for row in self.scores()))

    # Two side by side

    def _comparison(self, compared: PairOutcome) -> Iterator[ReportRow]:
        verdict, pair = self._verdict, compared.pair
        rows = [
            self._cells([], *(words.named(verdict, at) for at in pair)),
            self._bars([(t("Overall"), "strong")], compared.scores, pair),
            *(
                self._bars([(translated(criterion.name), "plain")], compared.criteria.get(criterion.id), pair)
                for criterion in self._case.rubric_for(pair).criteria
            ),
        ]
        if compared.marks:
            rows.append([])
            for at in pair[: self._case.repeats]:
                label = t("{name} shown first", name=words.side(verdict, at))
                rows.append(self._bars([(label, "dim")], compared.orders.get(at), pair))
            for judge in verdict.judges:
                rows += [[], *self._judge(judge, compared)]
        return (ReportRow(line, pair=pair) for line in rows)

    def _judge(self, judge: str, compared: PairOutcome) -> Iterator[Line]:
        yield self._bars([(judge, "model")], compared.judges.get(judge), compared.pair)
        if marks := [mark for mark in compared.marks if mark.judge == judge]:
            channels = sorted({t(_CHANNELS[score.channel]) for mark in marks for score in mark.scores})
            yield self._cells([("  " + " + ".join(channels), "dim")], _letters(marks, 0), _letters(marks, 1))

    def _bars(self, label: Line, scores: Scores | None, pair: Pair) -> Line:
        if scores is None:
            return self._cells(label, *[bar(None, self._column - 1, "dim")] * 2)
        ahead = {"a": 0, "b": 1}.get(outcomes.winner_of(scores))
        roles: list[Role] = ["good" if at == ahead else "dim" for at in range(2)]
        if self._case.baseline in pair and scores[0] < self._case.threshold:
            roles[0] = "bad"
        return self._cells(label, *(bar(score, self._column - 1, roles[at]) for at, score in enumerate(scores)))

    def _cells(self, label: Line, *sides: Line) -> Line:
        gap: Piece = (" ", "plain")
        return fit(label, self._label) + [piece for side in sides for piece in (gap, *fit(side, self._column - 1))]

    # Many

    def _ranking(self) -> Iterator[ReportRow]:
        verdict, ranked = self._verdict, outcomes.ranking(self._verdict)
        name = self._width * 2 // 5
        room = min(self._width - name - 7, _WIDEST_BAR + 8)
        yield ReportRow(
            [*fit([], name), *fit([(" " + t("fitted score"), "dim")], room), (flush_right(t("share"), 7), "dim")]
        )
        waiting = [at for at in range(len(self._case.candidates[: self._case.baseline])) if at not in ranked.order]
        for place, at in enumerate([*ranked.order, *waiting], 1):
            label = fit([(f"{place:>2}. " if at in ranked.order else "    ", "dim"), *words.named(verdict, at)], name)
            drawn = bar(ranked.scores.get(at), room - 1, "good" if at in ranked.leaders else "dim")
            share: Piece = (flush_right(words.score(ranked.shares.get(at)), 7), "dim")
            rival = next((other for other in ranked.order if other != at), at)
            yield ReportRow([*label, (" ", "plain"), *drawn, share], pair=(rival, at) if place > 1 else (at, rival))
        if ranked.comparisons:
            yield from (
                ReportRow([]),
                ReportRow([(t("{count} pairs compared", count=len(ranked.comparisons)), "strong")]),
            )
        for game in ranked.comparisons:
            first, second = (words.side(verdict, at) for at in game.pair)
            flipped = f" {glyphs.WARNING} " + t("by order") if game.held_in_both_orders is False else ""
            label = [(t("{one} v {other}", one=first, other=second), "plain"), (flipped, "warn")]
            yield ReportRow(self._bars(label, game.scores, game.pair), pair=game.pair)
        if (tested := outcomes.acceptance(verdict)) and tested.comparison.marks:
            outcome = [words.passed(tested), *self._shortfalls()] if verdict.status == "done" else []
            yield from (ReportRow([]), *self.wrapped(joined([(t("The winner against no work"), "strong"), *outcome])))
            yield from self._comparison(tested.comparison)

    # One over time

    def _progress(self) -> Iterator[ReportRow]:
        steps, scores = self._case.checkpoints, outcomes.progress(self._verdict)
        if scores and len(scores) > 1:
            yield from map(ReportRow, _curve(scores, steps, self._width))
        for at, step in enumerate(steps):
            fell = bool(scores and at and scores[at] < scores[at - 1])
            label = fit(
                [(t("step {step}", step=step), "plain"), (" " + t("fell") if fell else "", "warn")], self._label
            )
            drawn = bar(scores[at] if scores else None, self._width - self._label, "warn" if fell else "accent")
            yield ReportRow(label + drawn, step=(0, step))
        if counts := outcomes.channels(self._verdict.calls):
            channels = " + ".join(t(_CHANNELS[channel]) for channel in sorted(counts))
            note = t("By {channels}. Every checkpoint but the last is scored with hindsight.", channels=channels)
            yield from self.wrapped([(note, "dim")])

    # Why, and at what cost

    def findings(self) -> Iterator[ReportRow]:
        if found := outcomes.findings(self._verdict):
            yield ReportRow([(t("Findings"), "strong")])
        case = self._verdict.case
        has_sides = len(case.candidates) > 1 + (case.baseline is not None)
        for finding in found:
            call = next(call for call in self._verdict.calls if finding in call.findings)
            line: Line = [
                (f"{words.side(self._verdict, finding.candidate)} " if has_sides else "", "key"),
                (t("step {step}", step=finding.step) + "  " if finding.step else "", "accent"),
                (finding.text, "plain"),
                (f" {glyphs.ARROW} {finding.action}" if finding.action else "", "dim"),
            ]
            step = (finding.candidate, finding.step) if finding.step else None
            yield from self.wrapped(line, ReportRow([], call, _pair_of(call), step, finding))

    def bill(self, each_call: bool) -> Iterator[ReportRow]:
        verdict = self._verdict
        if verdict.status == "planned":
            return
        reused = sum(call.cached for call in verdict.calls)
        notes: list[Piece] = [
            (t("{count} from the cache", count=reused) if reused else "", "dim"),
            (self._took(verdict.elapsed_ms), "dim"),
            (verdict.id, "faint"),
        ]
        yield from self.wrapped(joined([(t("Calls"), "strong"), *words.spending(verdict.spend), *notes]))
        for call in verdict.calls if each_call else ():
            yield ReportRow(self._call_line(call), call, _pair_of(call))

    def _call_line(self, call: JudgeCall) -> Line:
        shown = " ".join(words.side(self._verdict, at) for at in call.job.slots) if call.job else ""
        asked = fit([(f"{shown} ", "key"), (call.job.criterion if call.job else t("draft"), "plain")], self._label)
        if call.problem:
            said: Line = [(f"{glyphs.FAILED} {explain(call.problem)}", "bad")]
        else:
            said = [(f"{each.letter} {words.score(each.value)}  ", "plain") for each in call.scores]
            if self._case.checkpoints:
                said = [(" ".join(each.letter for each in call.scores) + "  ", "plain")]
            said.append((" + ".join(sorted({t(_CHANNELS[each.channel]) for each in call.scores})), "dim"))
        cost = t("cached") if call.cached else f"{self._took(call.elapsed_ms)} {figures.cost(call.spend)}"
        judge = fit([(f" {call.judge}", "model")], min(20, self._width // 5))
        return spread([*asked, *judge, (" ", "plain"), *said], [(f" {cost}", "dim")], self._width)

    def _took(self, ms: int) -> str:
        return "" if self._verdict.origin.caller == "demo" else figures.duration(ms)


def _pair_of(call: JudgeCall) -> Pair | None:
    return (min(call.job.slots), max(call.job.slots)) if call.job else None


def _letters(marks: Sequence[Mark], side: int) -> Line:
    """The likeliest letters, in the order of the scale."""
    odds = outcomes.letter_odds([mark.scores[side] for mark in marks])
    likeliest = sorted(odds, key=lambda letter: -odds[letter])[:_LETTERS_SHOWN]
    line: Line = []
    for letter in sorted(likeliest):
        line += [(letter, "accent"), (f" {figures.share(odds[letter])} ", "dim")]
    return line


def _curve(scores: Scores, steps: Sequence[str], width: int) -> Iterator[Line]:
    cells = max(1, min(8, (width - 5) // len(scores)))
    for floor in reversed(range(_CURVE_ROWS)):
        heights = (max(0, min(8, round((score * _CURVE_ROWS - floor) * 8))) for score in scores)
        columns = "".join((glyphs.EIGHTHS[height] * max(1, cells - 1)).ljust(cells) for height in heights)
        axis = {_CURVE_ROWS - 1: "1", 0: "0"}.get(floor, "")
        yield [(f"{axis:>2} {glyphs.TRUNK} ", "faint"), (columns, "accent")]
    yield [(" " * 5 + "".join(step.ljust(cells) if len(step) < cells else " " * cells for step in steps), "dim")]
