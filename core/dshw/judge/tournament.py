"""Ranks many candidates from few comparisons: a ring, then everyone against its leaders.

The schedule is the probabilistic pivot tournament of Kwok et al., "LLM-as-a-Verifier" (arXiv 2607.05391).
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from statistics import fmean

Pair = tuple[int, int]
Games = Mapping[Pair, tuple[float, float]]
"""The two scores of each pair that was compared."""

_SAME_DIGITS = 9
_SETTLED = 1e-13
_U32 = 0xFFFFFFFF


def most_pairs(candidates: int, pivots: int) -> int:
    leaders = min(pivots, candidates)
    return min(candidates + leaders * (candidates - leaders) + math.comb(leaders, 2), math.comb(candidates, 2))


def ring(candidates: Sequence[int], seed: int) -> list[Pair]:
    """Pair up neighbours in a shuffled circle, so that each candidate is once in each slot."""
    if len(candidates) < 3:
        return list(combinations(candidates, 2))
    order, draws = list(candidates), _mulberry32(seed)
    for last in range(len(order) - 1, 0, -1):
        chosen = int(next(draws) * (last + 1))
        order[last], order[chosen] = order[chosen], order[last]
    return list(zip(order, order[1:] + order[:1], strict=True))


def pivot_round(played: Games, pivots: int) -> list[Pair]:
    """The pairs still needed for everyone to have met the ring's leaders."""
    order = best_first(shares(played))
    leaders, others = order[:pivots], sorted(order[pivots:])
    times_first: Counter[int] = Counter()
    pairs = []
    for one, other in (*product(others, leaders), *combinations(leaders, 2)):
        if (one, other) not in played and (other, one) not in played:
            first, second = (one, other) if times_first[one] <= times_first[other] else (other, one)
            times_first[first] += 1
            times_first[second] -= 1
            pairs.append((first, second))
    return pairs


def win_chance(score: float, rival: float) -> float:
    """Return the Bradley–Terry chance of winning. It stays within 0.269 to 0.731, so it is no pass mark."""
    return 1 / (1 + math.exp(rival - score))


def shares(games: Games) -> dict[int, float]:
    """Each candidate's mean chance of winning the games that it played, however strong its rivals were."""
    return {
        candidate: fmean(win_chance(own, theirs) for _, own, theirs in met) for candidate, met in _rivals(games).items()
    }


def strengths(games: Games) -> dict[int, float]:
    """The scores whose differences fit the observed ones best, by least squares. Their mean is the observed mean."""
    rivals = _rivals(games)
    fitted = {candidate: fmean(own for _, own, _ in met) for candidate, met in rivals.items()}
    level, moved = sum(fitted.values()), math.inf
    while moved > _SETTLED:  # Gauss–Seidel, which converges on any graph, a half-played one included
        before = dict(fitted)
        for candidate, met in rivals.items():
            fitted[candidate] = fmean(fitted[rival] + own - theirs for rival, own, theirs in met)
        moved = max((abs(fitted[candidate] - before[candidate]) for candidate in fitted), default=0)
    return {candidate: value + (level - sum(fitted.values())) / len(fitted) for candidate, value in fitted.items()}


def best_first(values: Mapping[int, float]) -> list[int]:
    """Sort the candidates by value, highest first, and ties by their number."""
    best, rest = [], sorted(values)
    while rest:
        top = max(values[candidate] for candidate in rest)
        best += [candidate for candidate in rest if level_with(values[candidate], top)]
        rest = [candidate for candidate in rest if candidate not in best]
    return best


def level_with(one: float, other: float) -> bool:
    return round(one - other, _SAME_DIGITS) == 0


def _rivals(games: Games) -> dict[int, list[tuple[int, float, float]]]:
    met = defaultdict(list)
    for (first, second), (first_score, second_score) in games.items():
        met[first].append((second, first_score, second_score))
        met[second].append((first, second_score, first_score))
    return met


def _mulberry32(state: int) -> Iterator[float]:
    """The generator that dsh-llm-verifier uses, so that a seed gives the same ring in both."""
    while True:
        state = (state + 0x6D2B79F5) & _U32
        mixed = (state ^ state >> 15) * (state | 1) & _U32
        mixed ^= mixed + (mixed ^ mixed >> 7) * (mixed | 61) & _U32
        yield (mixed ^ mixed >> 14) / 2**32
