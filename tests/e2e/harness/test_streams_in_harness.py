"""Best-of-N and the thinking rewrite change what the real harness acts on, and no fault of theirs does."""

import json
import re
import sys
import threading
from collections import deque

import pytest

import dshw
from dshw.capture.diff import readable
from dshw.capture.store import CaptureStore
from tests.support.attached import attached, until
from tests.support.cli import dshw_json
from tests.support.guarding import bash
from tests.support.held import EVERY_ROUTE, NOTES, THINKING, Asides, cycles, holding
from tests.support.judging import block, by_quality
from tests.support.scripted_model import Call, Reply
from tests.support.steering import story

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a shell")

ONE_CYCLE = {"best_of_n": {"task": 1}}


def writing(name, thinking=""):
    return Reply("Writing.", thinking, (Call("write", {"file_path": name, "content": "x"}),))


def written(harness):
    return sorted(path.name for path in harness.workspace.iterdir())


def sent(harness, purpose, session=None):
    return [e.request for e in harness.model.exchanges if e.purpose == purpose and session in (None, e.session_id)]


def status(harness, session):
    return dshw.Home(harness.home).trace(session).session.status


def finished(harness, *replies):
    session = harness.start(f"Task {len(harness.model.exchanges)}.", *replies, Reply("Done."))
    until(lambda: status(harness, session) == "done", "the turn to finish")
    return session


def endings(harness, session, count):
    found = cycles(harness.home, session, count)
    return sorted((cycle.kind, cycle.outcome, cycle.reason and cycle.reason.code) for cycle in found)


def streams_as_it_comes(harness):
    session = harness.start("Begin.", Reply("Half of it", ending="hang"), wait=False)
    until(lambda: "Half of it" in harness.heard(), "the start of a reply that has not ended")
    harness.control("cancel", id=session)


def captured(harness, session, step, fates):
    """The replies to one step, once `fates` of them have one."""

    def told():
        with CaptureStore(harness.home) as store:
            calls = store.calls(lambda call: call.step == step, sessions=[session])
            found = [(call, readable(store.response(call.id).blocks)) for call in calls if call.state != "streaming"]
        return sum(bool(call.fate) for call, _ in found) == fates and found

    return until(told, "the replies to be captured")


@pytest.mark.usefixtures("sandbox")
def test_after_two_failed_checks_a_better_alternative_replaces_the_reply(tmp_path):
    best_of_n = {"mode": "recovery", "n": 3, "models": ["deepseek-v4-pro", "deepseek-flash"]}
    with holding(tmp_path, best_of_n=best_of_n) as harness:
        by_model = {"deepseek-flash": writing("GOOD", "The winner's thoughts."), "deepseek-v4-pro": writing("poor")}
        harness.model.aside = lambda request: harness.asides(request) and by_model[request["model"]]
        check = Reply(calls=(bash("python3 -m unittest missing_module 2>&1 | tail -3; echo 1 failed"),))
        session = finished(harness, check, check, writing("original"), check)

        assert written(harness) == ["GOOD"], "no loser's tool ran"
        steps, alternatives = sent(harness, "step", session), sent(harness, "aside", session)
        assert (len(steps), len(alternatives)) == (5, 2), "ours set off no more of ours"
        assert all("The last two checks both failed" in json.dumps(each["messages"][-1]) for each in alternatives)
        history = json.dumps(steps[-1]["messages"])
        assert "The winner's thoughts." in history
        assert not re.search(r'original\\?"|poor|last two checks', history)
        prompts = " ".join(request["messages"][0]["content"] for request in harness.judge.requests)
        assert not re.search("call_0|winner's|deepseek|alternative", prompts), "the judge is blind to origin"

        won, refused = cycles(harness.home, session, 2)
        assert (won.step, won.outcome, won.action, won.left.best_of_n) == (3, "replaced", "replace", 0)
        assert (refused.step, refused.outcome, refused.reason.code) == (5, "skipped", "no_attempts")
        replies = captured(harness, session, 3, fates=3)
        assert sorted((call.purpose, call.fate, "GOOD" in text) for call, text in replies) == [
            ("alternative", "chosen", True),
            ("alternative", "discarded", False),
            ("step", "discarded", False),
        ]
        losers = won.spent["deepseek-v4-pro"]
        assert losers.usage.total == sum(call.usage.total for call, _ in replies if call.fate == "discarded")
        assert (losers.requests, won.spent["deepseek-flash"].requests) == (2, len(harness.judge.requests)) == (2, 18)
        assert losers.usd > 0
        streams_as_it_comes(harness)  # when it is not due
        a_message_during_the_work_adds_to_the_task(harness, check)


def a_message_during_the_work_adds_to_the_task(harness, check):
    session = harness.start("An earlier task.", check, Reply("Given up."))
    waits = Reply(calls=(bash("touch begun; until [ -e go ]; do sleep 0.05; done"),))
    harness.say(session, "Mend the till.", check, waits, check, writing("original"), Reply("Done."), wait=False)
    until((harness.workspace / "begun").exists, "the call that waits")
    asked = len(harness.judge.requests)
    dshw_json("--home", harness.home, "live", "send", session, "Mind the gap.")
    (harness.workspace / "go").touch()
    harness.control("settle")
    assert "original" not in written(harness)
    (won,) = cycles(harness.home, session, 1)
    assert (won.turn, won.step, won.outcome) == (2, 4, "replaced"), "the earlier task's failure does not count"
    task = block(harness.judge.requests[asked]["messages"][0]["content"], "TASK")
    assert task == "Mend the till.\n\nAdded during the work:\nMind the gap."


def test_the_next_request_carries_the_notes_and_the_capture_keeps_the_thinking(tmp_path):
    with holding(tmp_path, rewrite=EVERY_ROUTE | {"level": "compact"}) as harness:
        harness.asides.notes += [Reply(NOTES), Reply("Sure! Here are the notes."), Reply("Busy.", status=500)]
        thoughts = [THINKING, "Brief.", f"Second. {THINKING}", f"Third. {THINKING}"]
        session = finished(harness, *map(writing, "abcd", thoughts))

        assert written(harness) == list("abcd")
        history = json.dumps(sent(harness, "step", session)[-1]["messages"])
        assert all(json.dumps(kept) in history for kept in (NOTES, *thoughts[1:]))
        assert json.dumps(THINKING) not in history
        ((call, text),) = captured(harness, session, 1, fates=1)
        assert (call.fate, THINKING in text, NOTES in text) == ("rewritten", True, False)
        assert [(each["max_tokens"], each.get("tools")) for each in sent(harness, "aside")] == [(800, None)] * 3
        found = cycles(harness.home, session, 3)
        assert [(each.step, each.outcome) for each in found] == [(1, "replaced"), (3, "kept"), (4, "error")]
        assert [each.spend.requests for each in found] == [1, 1, 0]

        harness.asides.notes.append(Reply("- [goal]", ending="hang"))
        session = harness.start("The worker dies.", writing("e", THINKING), Reply("Done."), wait=False)
        harness.await_hang()
        harness.worker().kill()
        until(lambda: status(harness, session) == "done", "the turn to finish")
        assert json.dumps(THINKING) in json.dumps(sent(harness, "step", session)[-1]["messages"])
        assert endings(harness, session, 1) == [("rewrite", "interrupted", "interrupted")]


def test_every_fault_replays_the_original(tmp_path):
    with holding(tmp_path, best_of_n={"mode": "every_step", "timeout_s": 8}, budget=ONE_CYCLE) as harness:
        stood = []

        def original_stands(name, alternative, original=None):
            stood.append(name)
            harness.asides.alternatives = deque([alternative])  # the last may have been stopped before it was sent
            session = finished(harness, *filter(None, [original]), writing(name, "As it was."))
            assert (harness.workspace / name).exists()
            assert '"As it was."' in json.dumps(sent(harness, "step", session)[-1]["messages"])
            first = cycles(harness.home, session, 1)[0]
            return first.outcome, first.reason and first.reason.code

        assert original_stands("GOOD-original", writing("lost")) == ("kept", None)
        assert original_stands("tie", writing("lost")) == ("tie", "tie")
        assert original_stands("dropped", Reply("GOOD", ending="drop")) == ("skipped", "unfinished")
        assert original_stands("retried", writing("lost-GOOD"), Reply("Slow down.", status=429))[1] == "unfinished"
        assert original_stands("slow", Reply("GOOD", ending="hang")) == ("error", "timed_out")
        harness.judge.fault = lambda body: (500, {})
        assert original_stands("judge-down", writing("lost-GOOD"))[0] == "error"

        long = "a" * 7 + " " * 1_100_000 + "z"
        session = finished(harness, Reply(long, calls=writing("oversized").calls))
        assert long in json.dumps(sent(harness, "step", session)[-1]["messages"])
        assert cycles(harness.home, session, 1)[0].reason.code == "oversized"

        harness.judge.fault, harness.judge.gate = lambda body: None, threading.Semaphore(0)

        def with_the_judge_at_work(name):
            before = len(harness.judge.requests)
            harness.asides.alternatives = deque([writing("lost-GOOD")])
            session = harness.start(f"Write {name}.", writing(name), wait=False)
            until(lambda: len(harness.judge.requests) == before + 2, "a call in each order")
            return session

        def calls_to_the_judge():
            return [each for each in harness.worker().net_connections() if each.raddr]

        session = with_the_judge_at_work("cancelled")
        assert calls_to_the_judge()
        assert harness.heard().endswith("Done."), "the reply is being held back"
        harness.control("cancel", id=session)
        assert endings(harness, session, 1) == [("best_of_n", "cancelled", "cancelled")]
        assert not calls_to_the_judge()
        until(lambda: status(harness, session) == "cancelled", "the turn to end")

        session = with_the_judge_at_work("killed")
        harness.worker().kill()
        until(lambda: status(harness, session) == "done", "the turn to finish")
        assert cycles(harness.home, session, 1)[0].outcome == "interrupted"
        assert written(harness) == sorted(["killed", "oversized", *stood])


def test_in_shadow_mode_the_agents_requests_are_those_of_a_run_without_it(tmp_path):
    def requests(harness):
        session = harness.start("Write.", writing("original", THINKING), Reply("Done."), session_id="session-same")
        until(lambda: status(harness, session) == "done", "the turn to finish")
        text = json.dumps(sent(harness, "step"))
        return re.sub(r"call_00_\w+", "call", text).replace(str(harness.home.parent), "")

    (tmp_path / "plain").mkdir()
    with holding(tmp_path / "plain") as harness:
        plain = requests(harness)
        assert {each.purpose for each in harness.model.exchanges} <= {"step", "title"}
        assert not harness.judge.requests
        streams_as_it_comes(harness)
    both = {"best_of_n": {"mode": "every_step"}, "rewrite": EVERY_ROUTE, "budget": ONE_CYCLE}
    with holding(tmp_path, shadow=True, **both) as harness:
        harness.asides.alternatives.append(writing("GOOD"))
        assert requests(harness) == plain
        assert written(harness) == ["original"]
        would = {(each.kind, each.shadow) for each in cycles(harness.home, "session-same", 3) if each.action}
        assert would == {("best_of_n", True), ("rewrite", True)}


def test_with_the_sessions_model_as_judge_and_the_gates_on_and_then_detached(tmp_path, write_config):
    def answer(request):
        content = request["messages"][-1]["content"]
        prompt = content if isinstance(content, str) else content[0].get("text", "")
        return Reply(by_quality(prompt)) if "<score_A>" in prompt else asides(request)

    steering = {"mode": "smart", "best_of_n": {"mode": "every_step"}, "rewrite": EVERY_ROUTE, "budget": ONE_CYCLE}
    write_config(json.dumps({"judge": {"models": [{"via": "session"}]}, "steering": steering}))
    (asides := Asides()).alternatives.append(writing("GOOD"))
    with attached(tmp_path) as harness:
        harness.model.aside = answer
        session = finished(harness, writing("original"), writing("second", THINKING))
        found = cycles(harness.home, session, 4)
        assert sorted(story(found)) == [
            ("acceptance", "passed", None),  # two calls would not have made it due
            ("best_of_n", "no_attempts", None),
            ("best_of_n", "replaced", "replace"),
            ("rewrite", "replaced", "replace"),
        ]
        assert sum(cycle.spend.requests for cycle in found) == len(sent(harness, "aside")) == 1 + 6 + 1 + 6
        billed = sum(each.usage.output for each in harness.model.exchanges if each.usage)
    (used,) = dshw_json("--home", harness.home, "usage", "--by", "session")
    assert used["output_tokens"] + sum(cycle.spend.usage.output for cycle in found) == billed, "each counts once"
    assert (used["requests"], used["judge_requests"]) == (3, 14)
    dshw_json("--home", harness.home, "detach")
    with attached(tmp_path, attaching=False) as harness:
        harness.control("resume", id=session)
        harness.say(session, "Go on.", Reply("Gone on."))
        assert all(kept in json.dumps(sent(harness, "step")[-1]) for kept in ("GOOD", json.dumps(NOTES)))
