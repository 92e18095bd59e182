"""From letters to a winner: the worked examples, and what must hold for any judge."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dshw.base.errors import DshwError
from dshw.judge import outcomes, tournament
from dshw.judge.records import verdict_record
from dshw.judge.scale import LETTERS
from tests.support import judging
from tests.support.judging import ONE_CRITERION, NoStore, case_of, exactly, judge, shown, tagged


def decide(case, *judges):
    return judging.decide(case, *judges, config=judging.settings(cache=False), store=NoStore())


def exact_judge(qualities):
    return judge(lambda prompt: exactly(*(qualities[int(text)] for text in shown(prompt))))


def select(qualities, **options):
    case = case_of(*map(str, range(len(qualities))), kind="select", rubric=ONE_CRITERION, repeats=1, **options)
    return decide(case, exact_judge(qualities))


def test_the_median_of_three_judges_one_of_which_fails_once():
    def saying(x_first, y_first):
        def answer(prompt):
            if letters := x_first if shown(prompt)[0] == "X" else y_first:
                return tagged(*letters)
            raise DshwError("SERVER", "It broke.")

        return answer

    judges = [judge(saying(*each), f"judge {at}") for at, each in enumerate([("AE", "BC"), ("CD", "DB"), ("TB", "")])]
    verdict = decide(case_of("X", "Y", rubric=ONE_CRITERION), *judges)
    result = outcomes.comparison(verdict)
    assert [round(score, 6) for score in result.scores] == [0.907895, 0.868421]
    assert (result.winner, result.agreement, result.held_in_both_orders) == ("a", 1, True)
    assert round(tournament.win_chance(*result.scores), 6) == 0.509867
    assert [warning.message for warning in outcomes.warnings(verdict)] == [
        "judge 2 failed 1× and was left out there: It broke."
    ]


def test_the_tournament_of_five():
    verdict = select([0.6, 0.9, 0.3, 0.8, 0.5])
    pairs = [call.job.slots for call in verdict.calls]
    assert pairs == [(4, 2), (2, 3), (3, 0), (0, 1), (1, 4), (2, 1), (4, 3), (1, 3)]
    ranking = outcomes.ranking(verdict)
    games = outcomes.scores_by_pair(ranking.comparisons)
    after_ring = tournament.shares({pair: games[pair] for pair in pairs[:5]})
    assert [round(after_ring[at], 4) for at in range(5)] == [0.4379, 0.5866, 0.4139, 0.5861, 0.4756]
    assert [round(ranking.shares[at], 4) for at in range(5)] == [0.4379, 0.5859, 0.3940, 0.5554, 0.4589]
    assert tournament.best_first(ranking.shares) == [1, 3, 4, 0, 2]
    assert ranking.order == [1, 3, 0, 4, 2]  # the fit is not fooled by weak rivals
    assert [ranking.scores[at] for at in range(5)] == pytest.approx([0.6, 0.9, 0.3, 0.8, 0.5])


@settings(max_examples=60)
@given(st.lists(st.integers(0, 1000), min_size=1, max_size=16), st.integers(1, 4), st.integers(-5, 2**33))
def test_an_exact_judges_best_candidate_always_wins_within_the_bound_on_pairs(thousandths, pivots, seed):
    qualities, count = [each / 1000 for each in thousandths], len(thousandths)
    verdict = select(qualities, pivots=pivots, seed=seed)
    assert outcomes.ranking(verdict).order == sorted(range(count), key=lambda at: -qualities[at])
    leaders = min(pivots, count)
    assert len(verdict.calls) <= verdict.planned <= count + leaders * (count - leaders) + leaders * (leaders - 1) // 2
    assert len({frozenset(call.job.slots) for call in verdict.calls}) == len(verdict.calls)


@settings(max_examples=40)
@given(st.lists(st.integers(0, 19), min_size=2, max_size=2, unique=True), st.integers(2, 8), st.integers(2, 5))
def test_a_judge_that_always_prefers_the_first_slot_gives_a_tie(places, repeats, count):
    biased = judge(lambda _: tagged(*(LETTERS[at] for at in sorted(places))))
    verdict = decide(case_of(*"abcde"[:count], repeats=repeats, rubric=ONE_CRITERION), biased)
    ranking = outcomes.ranking(verdict)
    assert ranking.leaders == list(range(count))
    assert {(game.winner, game.held_in_both_orders) for game in ranking.comparisons} == {("tie", False)}


def test_the_fit_is_the_least_squares_solution():
    draw = random.Random(5).random
    games = {pair: (draw(), draw()) for pair in [*tournament.ring(range(16), 3), (0, 5), (5, 9)]}

    def error(fit):
        return sum((fit[a] - fit[b] - (one - other)) ** 2 for (a, b), (one, other) in games.items())

    best = tournament.strengths(games)
    assert all(error(best | {at: best[at] + nudge}) > error(best) for at in best for nudge in (-1e-5, 1e-5))


def test_identical_candidates_are_judged_once_or_not_at_all():
    asked = judge()
    pair = verdict_record(decide(case_of("same", "same\n"), asked))
    assert (pair["winner"], pair["scores"]) == ("tie", None)
    for count in (1, 3):
        ranked = verdict_record(decide(case_of(*["same"] * count), asked))
        assert (ranked["ranking"], ranked["tie"]) == (list(range(count)), count > 1)
        assert ranked["scores"] == ranked["shares"] == [None] * count
    assert asked.model.chats == []
    ranking = outcomes.ranking(decide(case_of("bad", "GOOD", "bad", "GOOD"), asked))
    assert (ranking.order, ranking.leaders, len(asked.model.chats)) == ([1, 3, 0, 2], [1, 3], 6)


def test_one_order_alone_is_not_passed_off_as_both():
    result = outcomes.comparison(decide(case_of("bad", "GOOD", repeats=1), judge()))
    assert (result.winner, result.held_in_both_orders) == ("b", None)
