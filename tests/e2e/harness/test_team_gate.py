"""The gate on team tasks, in the real harness."""

import json
import threading

import pytest

from tests.support.attached import attached
from tests.support.harness import OLD_RELEASE
from tests.support.judging import judge_server
from tests.support.steering import by_proof, interrupted, run_tests, told, use, write

TEAMS = [
    {"id": row, "disabled": True}
    for row in ("tool-subagent-control", "tool-subagent-list-agents", "tool-subagent", "tool-subagent-fork")
] + [
    {
        "insert": [
            {"id": row, "name": f"@deepseek-ai/dsh-experimental-{row}"} for row in ("agent-team", "tool-agent-team")
        ]
    }
]


def team_task(*before_completing):
    return (
        use("team_task_create", subject="Parser", description="Write the parser and test it."),
        use("team_task_update", task_id="task-1", expected_revision=1, action="claim"),
        *before_completing,
    )


COMPLETE = use("team_task_update", task_id="task-1", expected_revision=2, action="complete")


@pytest.mark.skipif(OLD_RELEASE, reason="the 0.1 wheels lack the packages for teams")
def test_a_team_task_stays_open_until_it_is_good_or_cannot_be_judged(tmp_path, write_config):
    with judge_server(answer=by_proof) as judge:
        write_config(
            judge.config("retries: 0, cache: false") + "steering: {mode: strict, budget: {acceptance: {task: 0}}}"
        )
        with attached(tmp_path, patch=TEAMS) as harness:
            team = harness.start("Share it out.", *team_task(write("t.py"), COMPLETE, run_tests(), COMPLETE))
            *_, denied, _, completed = harness.results(team)
            assert (denied.error_code, "stays open" in denied.text) == ("DSHW_TEAM_REJECTED", True)
            assert json.loads(completed.text)["status"] == "completed"
            assert told(harness, team)[:2] == [("team", "rejected", "deny"), ("team", "passed", None)]
            assert "Write the parser and test it." in judge.requests[0]["messages"][0]["content"]
            assert "dshw judge" not in judge.requests[-1]["messages"][0]["content"]

            judge.fault = lambda _: (503, {"error": {"message": "down"}})
            team = harness.start("The judge is down.", *team_task(COMPLETE, COMPLETE, COMPLETE))
            assert [result.error_code for result in harness.results(team)[2:]] == ["DSHW_TEAM_UNJUDGED"] * 2 + [None]

            judge.gate = threading.Semaphore(0)
            team = interrupted(harness, judge, lambda: harness.start("Kill it.", *team_task(COMPLETE), wait=False))
            assert json.loads(harness.results(team)[2].text)["status"] == "completed"
