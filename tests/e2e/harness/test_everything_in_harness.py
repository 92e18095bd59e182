"""Every feature at once, in one session of the real harness."""

import json
import re
import sys
from collections import Counter
from contextlib import contextmanager

import pytest

import dshw
from dshw.settings.loading import config_path
from tests.support.attached import attached, until
from tests.support.cli import dshw as command
from tests.support.cli import dshw_json
from tests.support.guarding import answering, bash, decision_server, decisions, write_rules, write_skills
from tests.support.held import EVERY_ROUTE, THINKING, Asides, cycles
from tests.support.judging import by_quality, judge_server, shown
from tests.support.scripted_model import Call, Reply
from tests.support.steering import by_proof, run_tests, use

pytestmark = [pytest.mark.skipif(sys.platform == "win32", reason="needs a shell"), pytest.mark.usefixtures("sandbox")]

PATIENT = {"enabled": True, "timeout_s": 60}
TASK = "Extract the tables from this PDF."
NOISY = "seq -f 'Fetching part %g' 900; echo 'warning: slow disk'"


def judging(prompt):
    """Replies by their quality, and finished work by its proof."""
    if '{"route":' in prompt:
        return '{"route": "none", "confidence": 1}'
    first, second = shown(prompt)
    return by_proof(prompt) if first and "No work" in first + second else by_quality(prompt)


@contextmanager
def everything_on(folder, pace=0):
    needed = answering(subagent=[0, 0, 1], dshw_debugger=[0, 0, 1], jev_check=[0, 0, 1])
    with decision_server(needed) as decider, judge_server(answer=judging) as judge:
        features = dict.fromkeys(("safety", "loops", "pruner", "router", "shaper"), PATIENT)
        settings = {
            "guard": {"model": decider.settings(), "jev_tools": True, **features},
            "judge": {"models": [judge.settings("deepseek-flash")]},
            "steering": {"mode": "smart", "best_of_n": {"mode": "recovery"}, "rewrite": EVERY_ROUTE},
        }
        write_rules()
        config_path().write_text(json.dumps(settings))
        write_skills(folder / "home")
        with attached(folder, pace=pace) as harness:
            harness.model.aside = harness.asides = Asides()
            yield harness


def an_eventful_task(harness, name):
    """The agent's replies. Each feature has something to do."""
    helping = f"Help with {name}."
    harness.model.on(helping, *(Reply(calls=(bash(f"touch {each}"),)) for each in ("denied", name)), Reply("Helped."))
    harness.control("approve", outcome="rejected", seconds=0)
    harness.asides.alternatives.append(use("write", file_path=f"GOOD-{name}", content="x"))
    failing = Reply(calls=(bash("python3 -m unittest missing_module 2>&1 | tail -3; echo 1 failed"),))
    return [
        Reply("Fetching.", THINKING, (bash(NOISY),)),
        Reply(calls=(bash("touch denied"), bash("touch asked"))),
        use("subagent", description="Help", prompt=helping, run_in_background=False),
        *[use("glob", pattern=pattern) for pattern in "ab"] * 3,
        Reply(calls=(Call("dshw_debugger", {"op": "summary"}), Call("jev_check", {"state": "x", "claim": "y"}))),
        failing,
        failing,
        use("write", file_path=f"poor-{name}", content="x"),
        Reply("Done. All tests pass."),
        run_tests(),
        Reply("Now it is done."),
    ]


def test_all_features_do_their_work_in_one_session(tmp_path):
    with everything_on(tmp_path) as harness:
        session = harness.start(TASK, *an_eventful_task(harness, "tables"), title="Tables")
        until(lambda: dshw.Home(harness.home).trace(session).session.status == "done", "the turn to finish")
        assert {path.name for path in harness.workspace.iterdir()} == {"tables", "GOOD-tables"}

        judged = [(each.kind, each.outcome) for each in cycles(harness.home, session) if each.outcome != "skipped"]
        assert judged[:2] == [("rewrite", "replaced"), ("best_of_n", "replaced")]
        assert [outcome for kind, outcome in judged if kind == "acceptance"] == ["rejected", "passed"]
        last_call = harness.results(session)[-1].call_id
        until(lambda: last_call in [each.call_id for each in decisions(harness.home)], "the last decision")
        notable = Counter(each.action for each in decisions(harness.home) if each.is_notable)
        assert notable == {"pruned": 2, "suggested": 2, "shaped": 1, "deny": 2, "ask": 1, "notice": 1}

        calls = harness.captured()
        assert len(calls) == len(harness.model.exchanges)
        assert len({call.session for call in calls if call.purpose == "step"}) == 2
        steps = [
            each.request for each in harness.model.exchanges if (each.session_id, each.purpose) == (session, "step")
        ]
        assert all(step["tools"] == steps[0]["tools"] for step in steps), "a change would break the cache"
        assert dshw_json("--home", harness.home, "doctor")["problems"] == []
        assert re.search(r"touch denied +denied ", command("--home", harness.home, "trace", session).stdout)
        assert dshw_json("--home", harness.home, "guard", "drill")["live"]
    assert (tmp_path / "state" / "worker.log").read_text() == ""
