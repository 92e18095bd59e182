"""Computes winners, rankings and acceptance from a verdict's calls, whether it is running or stored."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import zip_longest
from statistics import fmean, median
from typing import Literal, TypeVar

from msgspec import Struct

from dshw.base.errors import Problem, problem
from dshw.judge import tournament
from dshw.judge.scale import Channel, Score
from dshw.judge.tournament import Pair
from dshw.judge.verdict import JudgeCall, JudgeJob, JudgeRemark, Verdict
from dshw.llm.chat import Reply

Scores = tuple[float, ...]
"""One for each side of a comparison, or for each checkpoint."""
Winner = Literal["a", "b", "tie"]
Shortfall = Literal["unreadable", "baseline", "mean", "criterion"]

_TIE = 1e-12
_MOST_FINDINGS = 6
_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


class Mark(Struct, frozen=True):
    """A call's scores, put back in the order of the candidates."""

    judge: str
    job: JudgeJob
    scores: tuple[Score, ...]


class PairOutcome(Struct, frozen=True):
    """The result for one pair. It has no winner while calls are missing; identical texts tie without scores."""

    pair: Pair
    winner: Winner | None = None
    scores: Scores | None = None
    criteria: dict[str, Scores] = {}
    judges: dict[str, Scores] = {}
    orders: dict[int, Scores] = {}  # by the candidate that was shown first
    agreement: float | None = None  # the share of judges, among those that never failed, that back the winner
    marks: tuple[Mark, ...] = ()

    @property
    def held_in_both_orders(self) -> bool | None:
        """Whether both slot orders gave the same winner, or None if only one was tried."""
        if self.winner is None or len(self.orders) < 2:
            return None
        return {winner_of(scores) for scores in self.orders.values()} == {self.winner}


class Ranking(Struct, frozen=True):
    """The candidates, best first. One that has not been compared is missing from `scores` and `shares`."""

    order: list[int]
    scores: dict[int, float]  # the least-squares fit
    shares: dict[int, float]  # Bradley–Terry
    comparisons: list[PairOutcome]

    @property
    def leaders(self) -> list[int]:
        """The best candidate, or all that tie for first place."""
        if not self.scores:
            return self.order
        return [at for at in self.order if tournament.level_with(self.scores[at], self.scores[self.order[0]])]


class Acceptance(Struct, frozen=True):
    """Whether work passed: it must beat doing nothing, and reach the threshold on every criterion."""

    comparison: PairOutcome  # of the work with the baseline
    threshold: float
    failed_criteria: list[str]
    shortfalls: list[Shortfall]
    voters: frozenset[str] = frozenset()  # the judges that never failed

    @property
    def accepted(self) -> bool:
        return not self.shortfalls

    # As a comparison's, but of the pass or failure: work can beat the baseline every time and pass only some.

    @property
    def held_in_both_orders(self) -> bool | None:
        orders = self._backed(lambda mark: mark.job.slots)
        return all(orders.values()) if len(orders) > 1 else None

    @property
    def agreement(self) -> float | None:
        votes = [vote for judge, vote in self._backed(lambda mark: mark.judge).items() if judge in self.voters]
        return fmean(votes) if votes else None

    def _backed(self, key: Callable[[Mark], _Key]) -> dict[_Key, bool]:
        """Return whether each group of marks alone would give the same result."""
        if "unreadable" in self.shortfalls:
            return {}
        groups = _grouped(self.comparison.marks, key).items()
        return {name: (not _tested(marks, self.threshold)[1]) == self.accepted for name, marks in groups}


def winner_of(scores: Scores) -> Winner:
    return "tie" if abs(scores[0] - scores[1]) < _TIE else "a" if scores[0] > scores[1] else "b"


def comparison(verdict: Verdict, pair: Pair = (0, 1)) -> PairOutcome:
    case = verdict.case
    if case.candidates[pair[1]].twin == pair[0]:
        return PairOutcome(pair, "tie")
    calls = [(call, call.job) for call in verdict.calls if call.job and call.job.slots in (pair, pair[::-1])]
    marks = [
        Mark(call.judge, job, call.scores if job.slots == pair else call.scores[::-1])
        for call, job in calls
        if call.scores
    ]
    if not marks:
        return PairOutcome(pair)
    complete = len({mark.job for mark in marks}) == len(case.rubric_for(pair).criteria) * case.repeats
    winner = winner_of(_combined(marks)) if complete else None
    judges = _split(marks, lambda mark: mark.judge)
    steady = judges.keys() - {call.judge for call, _ in calls if call.problem}
    return PairOutcome(
        pair,
        winner,
        _combined(marks),
        criteria=_split(marks, lambda mark: mark.job.criterion),
        judges=judges,
        orders=_split(marks, lambda mark: mark.job.slots[0]),
        agreement=fmean(winner_of(judges[judge]) == winner for judge in steady) if winner and steady else None,
        marks=tuple(marks),
    )


def games(verdict: Verdict) -> list[PairOutcome]:
    """The finished comparisons between candidates, each as it was first shown."""
    jobs = (call.job for call in verdict.calls if call.job and call.job.repeat == 0)
    pairs = {(job.slots[0], job.slots[1]) for job in jobs if verdict.case.baseline not in job.slots}
    return [game for pair in sorted(pairs) if (game := comparison(verdict, pair)).winner]


def scores_by_pair(played: Iterable[PairOutcome]) -> tournament.Games:
    return {game.pair: (game.scores[0], game.scores[1]) for game in played if game.scores}


def ranking(verdict: Verdict) -> Ranking:
    case, played = verdict.case, games(verdict)
    scores, shares = tournament.strengths(scores_by_pair(played)), tournament.shares(scores_by_pair(played))
    twins = {at: candidate.twin for at, candidate in enumerate(case.candidates) if candidate.twin is not None}
    if len(case.entrants) == 1:  # there was nothing to compare it with
        return Ranking([0, *twins], {}, {}, [])
    for at, twin in twins.items():
        if twin in scores:
            scores[at], shares[at] = scores[twin], shares[twin]
    return Ranking(tournament.best_first(scores), scores, shares, played)


def progress(verdict: Verdict) -> Scores | None:
    marks = [Mark(call.judge, call.job, call.scores) for call in verdict.calls if call.job and call.scores]
    return _combined(marks) if marks else None


def acceptance(verdict: Verdict, threshold: float | None = None) -> Acceptance | None:
    """Test the work against the threshold. Return None if the verdict has no baseline."""
    if (baseline := verdict.case.baseline) is None:
        return None
    threshold = verdict.case.threshold if threshold is None else threshold
    tested = (at for call in verdict.calls if call.job and baseline in call.job.slots for at in call.job.slots)
    result = comparison(verdict, (min(tested, default=0), baseline))
    if verdict.status != "done" or result.winner is None or result.scores is None:
        return Acceptance(result, threshold, [], ["unreadable"])
    failed, shortfalls = _tested(result.marks, threshold)
    return Acceptance(result, threshold, failed, shortfalls, steady_judges(verdict))


def steady_judges(verdict: Verdict) -> frozenset[str]:
    """Return the judges that failed no call."""
    return frozenset(verdict.judges) - {call.judge for call in verdict.calls if call.job and call.problem}


def _tested(marks: Sequence[Mark], threshold: float) -> tuple[list[str], list[Shortfall]]:
    """The criteria that fall short, and every reason to reject."""
    scores, criteria = _combined(marks), _split(marks, lambda mark: mark.job.criterion)
    failed = [id for id, (score, _) in criteria.items() if score < threshold - _TIE]
    faults: dict[Shortfall, bool] = {
        "baseline": winner_of(scores) != "a",
        "mean": scores[0] < threshold - _TIE,
        "criterion": bool(failed),
    }
    return failed, [name for name, found in faults.items() if found]


def drafts(verdict: Verdict) -> list[Reply]:
    """Return the uncut drafts, in the order of the candidates."""
    return [call.reply for call in verdict.calls if call.job is None and call.reply and not call.problem]


def best_draft(verdict: Verdict) -> str | None:
    written = drafts(verdict) if verdict.status == "done" else []
    return written[ranking(verdict).order[0]].text if written else None


def findings(verdict: Verdict) -> list[JudgeRemark]:
    """Merge the calls' findings without repeats, taking each call's first before any call's second."""
    merged: dict[tuple[int, str], JudgeRemark] = {}
    for rank in zip_longest(*(call.findings for call in verdict.calls)):
        for finding in filter(None, rank):
            merged.setdefault((finding.candidate, finding.text.casefold()), finding)
    return list(merged.values())[:_MOST_FINDINGS]


def channels(calls: Iterable[JudgeCall]) -> Counter[Channel]:
    """How many scores each channel gave."""
    return Counter(score.channel for call in calls for score in call.scores)


def letter_odds(scores: Sequence[Score]) -> dict[str, float]:
    """Return the mean probability of each letter across these scores."""
    letters = sorted({letter for score in scores for letter in score.odds})
    return {letter: fmean(score.odds.get(letter, 0) for score in scores) for letter in letters}


def warnings(verdict: Verdict) -> list[Problem]:
    """Return what a reader should know before trusting the result."""
    found = list(verdict.case.warnings)
    for candidate in verdict.case.candidates:
        if candidate.omitted:
            found.append(candidate.cut_warning())
        if candidate.unfinished:
            found.append(problem("draft_cut_off", "{name} stops at its token limit.", name=candidate.label))
    return [*found, *left_out(verdict)]


def left_out(verdict: Verdict) -> Iterator[Problem]:
    """Yield a warning for each judge without some of whose answers the verdict was reached."""
    failed = (call for call in verdict.calls if call.problem and verdict.status == "done")
    for judge, calls in _grouped(failed, lambda call: call.judge).items():
        said, why = "{judge} failed {count}× and was left out there: {why}", calls[0].problem
        yield problem("judge_failed", said, judge=judge, count=len(calls), why=why or "")


def _combined(marks: Iterable[Mark]) -> Scores:
    """The median over judges, then the mean over repeats, over slot orders and over criteria.

    Each order has the same weight, so a liking for one slot cancels out with an odd number of repeats too.
    """
    by_job = _grouped(marks, lambda mark: mark.job)
    jobs = {job: _each(median, ([score.value for score in mark.scores] for mark in by_job[job])) for job in by_job}
    by_order = _grouped(jobs, lambda job: (job.criterion, job.slots))
    orders = {order: _each(fmean, (jobs[job] for job in by_order[order])) for order in by_order}
    by_criterion = _grouped(orders, lambda order: order[0])
    return _each(fmean, (_each(fmean, (orders[order] for order in group)) for group in by_criterion.values()))


def _each(average: Callable[[Sequence[float]], float], rows: Iterable[Sequence[float]]) -> Scores:
    return tuple(map(average, zip(*rows, strict=True)))


def _split(marks: Iterable[Mark], key: Callable[[Mark], _Key]) -> dict[_Key, Scores]:
    return {name: _combined(group) for name, group in _grouped(marks, key).items()}


def _grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
