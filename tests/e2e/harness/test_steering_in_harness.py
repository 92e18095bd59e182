"""The judge in the loop of the real harness."""

import json
import re
import shutil
import threading
from contextlib import closing

import pytest

from dshw.harness.attach import apply, plan_detach
from dshw.judge.store import JudgeStore
from tests.support.attached import attached, until
from tests.support.cli import dshw_json
from tests.support.judging import block, by_quality, judge_server, shown, tagged
from tests.support.scripted_model import Reply
from tests.support.steering import (
    PROOF,
    by_proof,
    cycles_in,
    interrupted,
    run_tests,
    told,
    untested_work,
    use,
    write,
)

BAD_PLAN, GOOD_PLAN = "# Plan\nChange things.", f"# Plan\nChange things until pytest says {PROOF}."


@pytest.fixture
def judge():
    with judge_server(answer=by_proof) as server:
        yield server


@pytest.fixture
def steering(judge, write_config):
    return lambda settings: write_config(judge.config("retries: 0, cache: false") + f"steering: {{{settings}}}")


def steps(harness, session):
    return [each.request for each in harness.model.exchanges if (each.session_id, each.purpose) == (session, "step")]


def last_heard(request):
    return json.dumps(request["messages"][-1], ensure_ascii=False)


def plan(harness, prompt, *replies, wait=True):
    session = harness.start(f"Hello. {len(harness.model.exchanges)}")
    harness.control("plan", id=session)
    harness.say(session, prompt, *replies, wait=wait)
    return session


def test_a_false_done_is_sent_back_and_a_hopeless_one_stops_at_its_budget(tmp_path, judge, steering):
    steering("mode: smart")
    with attached(tmp_path) as harness, closing(JudgeStore()) as verdicts:
        chat = harness.start("What is a coupon?", Reply("A discount."))
        asking = harness.start("Add a flag.", *untested_work("q")[:-1], Reply("Which name should it have?"))
        assert (told(harness, chat), told(harness, asking)) == ([], [("acceptance", "awaiting_user", None)])
        assert judge.requests == []

        fixed = harness.start("Fix the coupon.", *untested_work("a"), run_tests(), Reply("Now it is done."))
        assert told(harness, fixed) == [("acceptance", "rejected", "steer"), ("acceptance", "passed", None)]
        feedback = last_heard(steps(harness, fixed)[4])
        assert "Failed criteria: output_match (0.18)." in feedback
        assert r"The tests were never run\n  To do: Run the tests" in feedback
        first, second = cycles_in(harness.home, fixed)
        assert (first.turn, first.step, first.spend.requests, second.left.acceptance) == (1, 4, 6, 0)
        assert verdicts.load(first.verdict).case.task == "Fix the coupon."
        assert "dshw judge" not in verdicts.load(second.verdict).case.candidates[0].text

        # The next task has a budget of its own, and the proof of the last one does not count for it.
        harness.say(fixed, "Now the refund.", *untested_work("b"), Reply("Really."), Reply("Truly."), Reply("Unheard."))
        assert told(harness, fixed)[2:] == [("acceptance", "rejected", "steer")] * 2 + [
            ("acceptance", "no_attempts", "tell")
        ]
        assert len(steps(harness, fixed)) == 6 + 6
        assert "Fix the coupon." in block(judge.requests[-1]["messages"][0]["content"], "CONTEXT")

    apply(harness.home, plan_detach(harness.home, None))
    with attached(tmp_path, attaching=False) as harness:
        harness.control("resume", id=fixed)
        harness.say(fixed, "Still there?", Reply("Yes."))
        (request,) = steps(harness, fixed)
        assert json.dumps(request).count("this turn ends without the judge's acceptance") == 1


def test_a_plan_is_denied_until_it_is_good_and_never_for_ever(tmp_path, steering):
    steering("mode: smart")
    with attached(tmp_path) as harness:
        planned = plan(harness, "Plan it.", *(use("exit_plan_mode", plan=each) for each in (BAD_PLAN, GOOD_PLAN)))
        denied, approved = harness.results(planned)
        assert denied.is_error
        assert "Failed criteria: verification_design" in denied.text
        assert "Plan approved" in approved.text
        assert told(harness, planned)[:2] == [("plan", "rejected", "deny"), ("plan", "passed", None)]

        stubborn = plan(harness, "Plan badly.", *[use("exit_plan_mode", plan=BAD_PLAN)] * 3)
        assert [result.is_error for result in harness.results(stubborn)] == [True, True, False]
        assert told(harness, stubborn)[2] == ("plan", "no_attempts", None)

        unfinished = plan(harness, "Think.", *untested_work("p"))
        assert told(harness, unfinished) == [("acceptance", "planning", None)]


def test_every_turn_ends_whatever_befalls_the_judge_or_the_worker(tmp_path, judge, write_config):
    write_config(judge.config("retries: 0") + "steering: {mode: strict}\nguard: {on_error: deny}")
    with attached(tmp_path) as harness:
        judge.fault = lambda _: (503, {"error": {"message": "down"}})
        down = harness.start("Judge down.", write("d.py"), Reply("Done."))
        assert told(harness, down) == [("acceptance", "error", "steer")] * 2 + [("acceptance", "no_attempts", "tell")]

        judge.fault, judge.answer = lambda _: None, lambda _: "Verdict: splendid"
        unread = plan(harness, "Unreadable.", use("exit_plan_mode", plan=BAD_PLAN))
        assert (told(harness, unread), harness.results(unread)[0].is_error) == ([("plan", "error", None)], False)

        judge.answer, judge.gate = by_proof, threading.Semaphore(0)

        def cancel(session):
            harness.control("cancel", id=session)
            until(lambda: told(harness, session) == [("acceptance", "cancelled", None)], "the cycle to be cancelled")

        interrupted(harness, judge, lambda: harness.start("Cancel.", write("c.py"), Reply("Done."), wait=False), cancel)
        planned = interrupted(
            harness, judge, lambda: plan(harness, "Kill.", use("exit_plan_mode", plan=BAD_PLAN), wait=False)
        )
        assert "Plan approved" in harness.results(planned)[0].text
        killed = interrupted(
            harness, judge, lambda: harness.start("Kill it.", write("k.py"), Reply("Done."), wait=False)
        )
        assert told(harness, killed) == [("acceptance", "interrupted", None)]

        # The new worker charges the session for what the old one had reserved.
        judge.gate.release(1000)
        harness.say(killed, "Again.", run_tests(), Reply("Done."))
        lost, passed = cycles_in(harness.home, killed)
        assert (lost.reserved_calls, passed.outcome, passed.left.calls) == (6, "passed", 96 - 6)


def test_a_workflows_candidates_are_ranked_and_subagents_are_awaited(tmp_path, judge, steering):
    steering("mode: smart")
    judge.answer = lambda prompt: (by_proof if "No work was done" in prompt else by_quality)(prompt)
    candidates = [{"id": id, "status": "completed", "content": text} for id, text in (("x", "poor"), ("y", "GOOD"))]
    group = {"protocol": "dsh-verifier-candidates", "version": 1, "groupId": "g", "candidates": candidates}
    meta = {"name": "two", "description": "Two ways"}
    with attached(tmp_path) as harness:
        flow = use("workflow", meta=meta, script=f"return {json.dumps(group)}", run_in_background=False)
        session = harness.start("Try two ways.", flow, run_tests(), Reply("Done."))
        assert told(harness, session) == [("compare", "chosen", "steer"), ("acceptance", "passed", None)]
        assert "The judge ranks y first" in json.dumps(steps(harness, session)[1]["messages"])
        assert set(shown(judge.requests[0]["messages"][0]["content"])) == {"poor", "GOOD"}

        harness.model.on("Look around.", Reply("Looking", ending="hang"))
        child = use("subagent", description="Look", prompt="Look around.", run_in_background=True)
        parent = harness.start("Delegate.", child, *untested_work("s"), wait=False)
        assert until(lambda: told(harness, parent)) == [("acceptance", "awaiting_subagents", None)]


def test_the_sessions_own_model_can_judge_and_its_calls_are_not_judged(tmp_path, write_config):
    write_config("judge: {models: [{via: session}]}\nsteering: {mode: smart, budget: {acceptance: {task: 1}}}")
    with attached(tmp_path) as harness:
        harness.model.on("<<<TASK", *[Reply(tagged("R", "R"))] * 6)
        session = harness.start("Fix it.", *untested_work("a"))
        assert told(harness, session) == [("acceptance", "rejected", "steer"), ("acceptance", "no_attempts", "tell")]
        assert [call.session for call in harness.captured() if call.purpose == "judge"] == [session] * 6
        assert cycles_in(harness.home)[0].spent["deepseek-v4-pro"].usd > 0
    assert dshw_json("--home", harness.home, "capture", "delete", session)["verdicts_erased"] == 1
    assert dshw_json("--home", harness.home, "capture", "list") == []


def test_shadow_mode_changes_no_request(tmp_path, judge, steering):
    def requests(settings):
        steering(settings)
        with attached(tmp_path) as harness:
            session = plan(harness, "Plan and do it.", use("exit_plan_mode", plan=BAD_PLAN), *untested_work("a"))
            harness.say(session, "And more.", *untested_work("b"))
            sent, cycles = json.dumps(steps(harness, session)), cycles_in(harness.home, session)
        for folder in (harness.home, harness.workspace):
            shutil.rmtree(folder)
        return re.sub(r"call_\w+|session-[\w-]+|\d{4}-\d\d-\d\dT[\d:.+Z-]+|Elapsed[^.]*", "…", sent), cycles

    plain, none = requests("mode: manual")
    assert (none, judge.requests) == ([], [])
    shadowed, cycles = requests("mode: smart, shadow: true")
    assert shadowed == plain
    acted = [(each.kind, each.action, each.shadow) for each in cycles if each.action]
    assert acted == [("plan", "deny", True), ("acceptance", "steer", True), ("acceptance", "steer", True)]
