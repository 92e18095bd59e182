"""Recorded judges and real outcomes, replayed through the engine. They test our sums, not any model."""

import asyncio
import json
from collections import Counter

import pytest

from dshw.base.errors import DshwError
from dshw.judge import evaluation, outcomes
from dshw.judge.cases import CaseBuilder, JudgeOptions
from dshw.judge.engine import Engine
from dshw.judge.verdict import Origin
from tests.support.judging import ONE_CRITERION, NoStore, block, case_of, exactly, judge, settings, shown, tagged

CONFIG = settings(cache=False)


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["GPT-4"], (339, 30, 50, 0)),
        (["PaLM2"], (235, 115, 65, 4)),
        (["Falcon"], (114, 245, 60, 0)),
        (["GPT-4", "PaLM2", "LLaMA2"], (259, 87, 73, 0)),
        (["GPT-4", "PaLM2", "LLaMA2", "ChatGPT", "Falcon"], (170, 154, 95, 0)),
    ],
    ids=lambda value: "+".join(map(str, value)),
)
def test_llmbar(corpus, names, expected):
    folder = corpus / "judge" / "llmbar"
    pairs = evaluation.read_pairs(folder / "pairs.jsonl", CaseBuilder(CONFIG, JudgeOptions(rubric=ONE_CRITERION)))
    recorded = {
        (row["judge"], row["id"]): row for row in rows(folder / "verdicts.jsonl") if row["strategy"] == "Vanilla"
    }
    places = {}
    for pair in pairs:
        one, two = (candidate.text for candidate in pair.case.candidates)
        places[pair.case.task, one, two] = pair.id, "winner_original", 1
        places[pair.case.task, two, one] = pair.id, "winner_swapped", 2
    assert len(places) == 2 * 419

    def replaying(name):
        def answer(prompt):
            id, order, first = places[block(prompt, "TASK"), *shown(prompt)]
            if (winner := recorded[name, id][order]) is None:
                raise DshwError("no_score", "The recorded verdict was unreadable.")
            return tagged(*("AT" if winner == first else "TA"))

        return judge(answer, name)

    judges = list(map(replaying, names))
    result = asyncio.run(evaluation.evaluate(pairs, Engine(CONFIG, NoStore()), judges, lambda _: None))
    assert (result.judge.right, result.judge.tie, result.judge.wrong, result.judge.error) == expected
    if names == ["Falcon"]:
        assert round(result.first_slot_share, 3) == 0.776


@pytest.mark.parametrize(
    ("run", "trials", "oracle", "first_trial"),
    [
        ("2.1/mini-swe-agent/deepseek-v4-flash", 3, 82, 71),
        ("2.1/mini-swe-agent/deepseek-v4-flash", 5, 86, 71),
        ("2.0/capy/gpt-5.5", 5, 82, 72),
    ],
)
def test_terminal_bench(corpus, run, trials, oracle, first_trial):
    tasks = [
        row["trials"][:trials] for row in rows(corpus / "judge/terminal-bench/outcomes.jsonl") if row["run"] == run
    ]
    rewards = {trial["name"]: trial["reward"] for task in tasks for trial in task}
    exact = judge(lambda prompt: exactly(*map(rewards.get, shown(prompt))))
    constant = judge(lambda _: tagged("K", "K"))
    engine, solved = Engine(CONFIG, NoStore()), Counter()

    async def play():
        for number, task in enumerate(tasks):
            names = [trial["name"] for trial in task]
            for name, asked, pivots in (("one pivot", exact, 1), ("two pivots", exact, 2), ("constant", constant, 2)):
                case = case_of(*names, rubric=ONE_CRITERION, repeats=1, pivots=pivots, seed=number)
                verdict = await engine.decide(engine.plan(case, [asked], Origin()), [asked])
                solved[name] += rewards[names[outcomes.ranking(verdict).order[0]]]

    asyncio.run(play())
    assert solved == {"one pivot": oracle, "two pivots": oracle, "constant": first_trial}
