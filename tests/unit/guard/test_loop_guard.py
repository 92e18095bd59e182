"""The live loop guard reads results as `explain` does."""

from contextlib import closing

import pytest

from dshw.extension.hooks import AfterTool
from dshw.guard.live.loops import LoopGuard
from dshw.guard.live.recording import DecisionWriter
from dshw.settings import Config
from dshw_tui.demo.stories import bash
from tests.unit.analysis.test_findings import findings, finished
from tests.unit.analysis.test_outcomes import job

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("one_round", "is_loop"),
    [
        (lambda n: [bash(f"./open {n}", "busy\n[Command finished with exit code 2]", 5)], True),
        (lambda n: [bash(f"./open {n}", "fine\n[Command finished with exit code 0]", 5)], False),
        (lambda n: [bash(f"grep word{n} notes", "[Command finished with exit code 1]", 5)], False),
        (lambda n: [job(wait=True), bash("tail -1 build.log", "linking", 5)], False),
        (lambda n: [job(), bash("tail -1 build.log", "linking", 5)], True),
    ],
    ids=["persistent shell fails", "persistent shell works", "searches", "blocks on a job", "polls a job"],
)
async def test_the_guard_and_explain_agree(home, one_round, is_loop):
    calls = [call for number in range(12) for call in one_round(number)]
    with closing(DecisionWriter(home)) as journal:
        guard, notices = LoopGuard(Config(), journal), []
        for call in calls:
            after = AfterTool(
                tool=call.name, arguments=call.arguments, output=call.output, failed=False, rewritable=True
            )
            notices.append(await guard.watch(after, None))
    assert (any(notices), bool(findings(home, finished(*calls)))) == (is_loop, is_loop)
