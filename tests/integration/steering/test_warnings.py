"""A doubt about the judge's answer reaches the review's record and its row."""

import asyncio

import pytest

from dshw.llm.chat import Reply
from tests.support.cli import dshw, dshw_json
from tests.support.steering import PROOF, by_proof
from tests.support.steering_loop import Loop, bash
from tests.unit.steering.test_routing import edits

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("may_be_cut", [True, False])
async def test_a_pass_by_a_judge_that_may_not_have_read_it_all_says_so(home, may_be_cut):
    loop = Loop(home, lambda prompt: Reply(text=by_proof(prompt), may_be_cut=may_be_cut))
    loop.do(*edits(), bash("pytest", PROOF))
    await loop.stop()
    (cycle,) = (await asyncio.to_thread(dshw_json, "--home", home, "trace", loop.log.id))["cycles"]
    assert (cycle["outcome"], [each["code"] for each in cycle["warnings"]]) == ("passed", ["may_be_cut"] * may_be_cut)
    shown = await asyncio.to_thread(dshw, "--home", home, "trace", loop.log.id)
    assert ("no usable" in shown.stdout) == may_be_cut, shown.stdout
