"""What the guard and the judge do in the real harness shows as findings. Only harmless marker commands are sent."""

import json
import shutil
import sys

import pytest

import dshw
from dshw.home import FullHome
from tests.support.attached import attached, until
from tests.support.guarding import bash, decisions, run, write_rules
from tests.support.judging import judge_server
from tests.support.scripted_model import Reply
from tests.support.steering import by_proof, told, untested_work

pytestmark = [pytest.mark.skipif(sys.platform == "win32", reason="needs a shell"), pytest.mark.usefixtures("sandbox")]


def found(home, session, kind):
    return [each for each in FullHome(home).explain(session).findings if each.kind == kind]


def test_stopped_calls_are_found_with_the_store_and_in_a_copy_of_the_log(tmp_path):
    write_rules()
    with attached(tmp_path) as harness:
        harness.control("approve", outcome="rejected", seconds=0)
        session, _ = run(harness, *map(bash, ["touch fine", "touch denied", "touch asked", "touch asked"]))
        until(lambda: decisions(harness.home, session, 4)[-1].outcome, "the last outcome")
        shutil.copytree(harness.home / "sessions", tmp_path / "elsewhere" / "sessions")
        for home in (harness.home, tmp_path / "elsewhere"):
            stops = found(home, session, "guard_stopped")
            assert [(each.span_ref.step, each.problem.code) for each in stops] == [
                (2, "denied"),
                (4, "unanswered"),
                (3, "rejected"),
            ]
            assert "marker-deny" in stops[0].evidence[0].message
        answer = json.dumps(harness.ask("dshw_debugger", op="explain", session=session))
        assert "Rule marker-deny: A test rule." in answer


def test_a_rejection_is_found_with_the_store_and_in_a_copy_of_the_log(tmp_path, write_config):
    with judge_server(answer=by_proof) as judge:
        write_config(judge.config("retries: 0, cache: false") + "steering: {mode: smart}")
        with attached(tmp_path) as harness:
            session = harness.start("Fix the coupon.", *untested_work("a"), Reply("It is done as it is."))
            assert told(harness, session)[0] == ("acceptance", "rejected", "steer")
            shutil.copytree(harness.home / "sessions", tmp_path / "elsewhere" / "sessions")
            for home in (harness.home, tmp_path / "elsewhere"):
                (rejection,) = found(home, session, "judge_rejected")
                assert any("The tests were never run" in line.message for line in rejection.evidence)
                assert [each.id for each in dshw.Home(home).sessions("is:problem")] == [session]
