"""A doubt about the judge's answer reaches the review's record and its row."""

import asyncio
from contextlib import nullcontext

import pytest

from dshw.llm.chat import Reply
from tests.support.cli import dshw, dshw_json
from tests.support.judging import judge
from tests.support.steering import PROOF, by_proof
from tests.support.steering_loop import Loop, bash
from tests.unit.steering.test_routing import edits

pytestmark = pytest.mark.anyio


def doubtful(prompt):
    return Reply(text=by_proof(prompt), may_be_cut=True)


async def reviewed(loop):
    loop.do(*edits(), bash("pytest", PROOF))
    await loop.stop()
    (cycle,) = (await asyncio.to_thread(dshw_json, "--home", loop.home, "trace", loop.log.id))["cycles"]
    return cycle


async def test_a_judge_that_may_not_have_read_it_all_passes_nothing(home):
    cycle = await reviewed(Loop(home, doubtful))
    assert (cycle["outcome"], cycle["reason"]["code"]) == ("error", "may_be_cut")


@pytest.mark.parametrize("has_doubt", [True, False])
async def test_a_pass_without_one_of_the_judges_says_so(home, has_doubt):
    loop = Loop(home)
    loop.steward.judges = lambda _: nullcontext([loop.judge, judge(doubtful if has_doubt else by_proof, "second")])
    cycle = await reviewed(loop)
    assert (cycle["outcome"], [each["code"] for each in cycle["warnings"]]) == ("passed", ["judge_failed"] * has_doubt)
    shown = await asyncio.to_thread(dshw, "--home", home, "trace", loop.log.id)
    assert ("second failed" in shown.stdout) == has_doubt, shown.stdout
