"""What each answer of the judge does to a run, and to the budget."""

import asyncio
import json
import re
from contextlib import closing
from dataclasses import replace

import pytest

from dshw.base.errors import DshwError
from dshw.base.paths import data_dir
from dshw.extension.hooks import HookEvent
from dshw.llm.chat import Reply
from dshw.pricing.usage import Usage
from dshw.sessions.reviews import Review
from dshw.settings import Config
from dshw.settings.loading import config_path, load_config
from dshw.settings.steering import Steering
from dshw.steering.budget import CallEstimate
from dshw.steering.hooks import LiveSteering
from dshw.steering.replay import read_labels
from dshw.steering.store import ReviewStore
from dshw.steering.work import TaskWork, group_in
from dshw_tui.demo.writer import Call
from tests.support import manual
from tests.support.attached import attach
from tests.support.cli import dshw, dshw_json
from tests.support.judging import by_quality, case_of, judge, tagged
from tests.support.steering import FINDING, PROOF, by_proof
from tests.support.steering_loop import Loop, bash, edit, todos
from tests.unit.steering.test_routing import edits, group, workflow

pytestmark = pytest.mark.anyio


def answering(route="none", confidence=1, progress="T", finding=""):
    def answer(prompt):
        if '"route"' in prompt:
            said = {"route": route, "confidence": confidence, "evidence": ["E1", "E2"]}
            return f"```json\n{json.dumps(said)}\n```"
        if tags := re.findall(r"<(c\d+)> LETTER", prompt):
            return finding + "".join(f"<{tag}> {progress} </{tag}>" for tag in tags)
        return (by_proof if "No work was done" in prompt else by_quality)(prompt)

    return answer


def test_the_defaults_have_no_hook_and_open_no_store(home):
    assert list(LiveSteering(home).hooks(Config())) == []
    assert not (data_dir() / "steering.sqlite").exists()


async def test_finding_a_route_and_taking_it_is_one_cycle_and_makes_acceptance_due(home):
    loop = Loop(home, answering("compare"))
    loop.do(Call("subagent", {}, "A poor way. api_key=sk-abcdefghijklmnop1234"), Call("subagent", {}, "A GOOD way."))
    (notice,) = (await loop.stop()).notices
    assert "starts 'A GOOD way.' first" in notice
    assert (loop.cycles[0].spend.requests, loop.cycles[0].left.routing) == (7, 1)
    assert (await loop.stop()).notices
    assert loop.story == [("compare", "chosen", "steer"), ("acceptance", "rejected", "steer")]
    assert not any("abcdefghijklmnop" in text for text in (*loop.prompts, notice))


async def test_an_unsure_route_is_not_taken_and_a_tie_is_told_as_one(home):
    loop = Loop(home, answering("compare", confidence=0.89))
    loop.do(Call("subagent", {}, "One way."), Call("subagent", {}, "Another."))
    assert not (await loop.stop("There are two ways.")).notices
    loop.do(workflow(group("one", "two", "three")))
    assert "a tie between c0 and c1 and c2" in (await loop.stop()).notices[0]
    assert loop.story == [("route", "nothing", None), ("select", "tie", "steer")]


@pytest.mark.parametrize(
    ("mode", "progress", "finding", "expected"),
    [
        ("smart", "N", FINDING, [("track", "passed", None), ("acceptance", "passed", None)]),
        ("smart", "M", "", [("track", "rejected", None), ("acceptance", "passed", None)]),
        ("smart", "M", FINDING, [("track", "rejected", "steer")]),
        ("strict", "M", "", [("track", "rejected", "steer")]),
        ("strict", "?", "", [("track", "error", None), ("acceptance", "passed", None)]),
    ],
)
async def test_progress_leads_on_to_acceptance(home, mode, progress, finding, expected):
    loop = Loop(home, answering(progress=progress, finding=finding), mode=mode)
    loop.do(todos("pending", "pending"), bash("./check", PROOF), todos("completed", "pending"))
    await loop.stop()
    assert loop.story == expected
    assert PROOF in loop.prompts[0]


async def test_a_judged_choice_of_replies_makes_acceptance_due(home):
    loop = Loop(home, answering(), best_of_n={"mode": "recovery"})
    loop.do(bash("ls"))
    await loop.stop("There are two files.")
    assert loop.cycles == []
    async with loop.steward.attempt("best_of_n", HookEvent(**loop.place), None) as attempt:
        await attempt.decide(case_of("GOOD", "poor"))
        attempt.end("kept")
    await loop.stop()
    assert loop.story == [("best_of_n", "kept", None), ("acceptance", "rejected", "steer")]


async def test_a_claim_that_was_accepted_is_not_judged_again(home):
    loop = Loop(home)
    loop.do(bash("cat report", PROOF))
    for _ in range(2):
        await loop.stop("All tests pass.")
    assert loop.story == [("acceptance", "passed", None)]


async def test_a_pass_holds_until_something_changes(home):
    loop = Loop(home)
    loop.do(*edits(), bash("pytest", PROOF))
    for _ in range(2):
        await loop.stop()
    assert len(loop.cycles) == 1
    loop.do(edit())
    await loop.stop()
    assert loop.story == [("acceptance", "passed", None)] * 2


@pytest.mark.parametrize(("mode", "steers", "decision"), [("smart", 0, "allow"), ("strict", 1, "deny")])
async def test_an_unreadable_verdict_is_no_pass(home, mode, steers, decision):
    loop = Loop(home, lambda _: tagged("fine", "T"), mode=mode, budget={"routing": {"task": 3}})
    assert (await loop.hold("exit_plan_mode", plan="# Plan")).decision == "allow"
    assert (await loop.hold("team_task_update", action="complete")).decision == decision
    loop.do(*edits())
    assert len((await loop.stop()).notices) == steers
    assert {cycle.outcome for cycle in loop.cycles} == {"error"}
    assert all(cycle.spend.requests for cycle in loop.cycles)


async def test_a_crash_while_reading_the_log_is_recorded(home, monkeypatch):
    loop = Loop(home, answering())
    loop.do(*edits())
    monkeypatch.setattr(TaskWork, "see", lambda *_: 1 / 0)
    await loop.stop()
    assert [cycle.reason.code for cycle in loop.cycles] == ["hook_crashed"]


async def test_a_slow_judge_is_given_up_on(home):
    loop = Loop(home, lambda _: asyncio.sleep(60), timeout_s=0.5)
    loop.do(*edits())
    assert not (await loop.stop()).notices
    assert [(cycle.outcome, cycle.reason.code) for cycle in loop.cycles] == [("error", "timed_out")]


async def test_routing_cannot_starve_the_acceptance(home):
    loop = Loop(home, answering(), budget={"calls": {"task": 11}})
    loop.do(*edits(), workflow(group("poor", "GOOD")))
    await loop.stop()
    assert loop.story == [("compare", "no_calls", None), ("acceptance", "rejected", "steer")]


@pytest.mark.parametrize(("thinks", "ending"), [(5_000, ("rejected", "steer")), (60_000, ("error", "tell"))])
async def test_calls_at_once_cannot_overspend_the_cap_in_money(home, thinks, ending):
    async def wordy(prompt):
        limit = loop.judge.model.chats[-1].max_tokens or thinks
        await asyncio.sleep(0.01)
        usage = Usage(len(prompt) // 4, output=min(thinks, limit))
        return Reply(text=by_proof(prompt), usage=usage, finish_reason="length" if limit < thinks else "stop")

    loop = Loop(home, wordy, budget={"usd": {"task": 0.05}})
    loop.do(*edits())
    await loop.stop()
    (cycle,) = loop.cycles
    assert (cycle.outcome, cycle.action) == ending
    assert 0.005 < cycle.spend.usd <= 0.05


async def test_a_server_that_ignores_the_limit_on_output_is_stopped_at_the_cap_in_money(home):
    def wordy(prompt):
        return Reply(text=by_proof(prompt), usage=Usage(1_000, output=60_000))

    loop = Loop(home, wordy, {"concurrency": 1}, budget={"usd": {"task": 0.03}})
    loop.do(*edits())
    assert "steering.budget.usd" in (await loop.stop()).remark
    (cycle,) = loop.cycles
    assert (cycle.outcome, cycle.reason.code, len(loop.prompts), cycle.left.usd) == ("error", "no_money", 1, 0)


async def test_a_cap_in_money_refuses_a_model_with_no_price(home):
    loop = Loop(home, budget={"usd": {"session": 5}})
    loop.judge = replace(loop.judge, model_id="unheard-of")
    loop.do(*edits())
    assert "has no price" in (await loop.stop()).remark
    assert loop.prompts == []


async def test_the_user_hears_once_that_the_sessions_budget_is_spent(home):
    loop, remarks = Loop(home, budget={"acceptance": {"session": 1}}), []
    for _ in range(3):
        loop.do(*edits())
        remarks += [bool((await loop.stop()).remark) for _ in range(2)]
        loop.restart()
        loop.task("More.")
    assert remarks == [False, True, False, False, False, False]

    (totals,) = dshw_json("--home", home, "judge", "replay")["routing"]
    assert (totals["reserved_calls"], totals["used_calls"], totals["skips"]) == (6, 6, {"no_attempts": 5})
    assert "1 rejected, 5 skipped · 1 steered, 1 told the user" in dshw("--home", home, "judge", "replay").stdout


async def test_the_doctor_names_a_failing_judge_until_it_answers_again(home):
    def failing():
        found = json.loads(dshw("--home", home, "doctor", "--json").stdout)["problems"]
        return [each["message"] for each in found if each["code"] == "judge_failing"]

    def refuse(_):
        raise DshwError("AUTH", "The key is wrong.")

    loop = Loop(home, refuse)
    attach(home)
    loop.do(*edits())
    await loop.stop()
    assert failing() == [], "the settings have the gates off"
    config_path().parent.mkdir(parents=True, exist_ok=True)
    config_path().write_text("{judge: {models: [{via: session}]}, steering: {mode: smart}}")
    await loop.stop("Shall I go on?")  # a skip proves nothing
    assert failing() == ["The judge gave no verdict the last time that a gate asked it. The key is wrong."]
    loop.judge = judge(by_proof)
    await loop.stop()
    assert failing() == []

    capped = Loop(home, name="capped", budget={"usd": {"session": 5}})
    capped.judge = replace(capped.judge, model_id="unheard-of")
    capped.do(*edits())
    await capped.stop()
    assert "has no price" in failing()[0]


def test_replay_does_not_count_what_shadow_mode_left_alone_as_replaced(home):
    ended = {"kind": "rewrite", "time_ms": 1, "session": "s", "task": "t", "outcome": "replaced", "action": "replace"}
    with closing(ReviewStore(home)) as ledger:
        for number in range(3):
            ledger.commit(Steering(), Review(id=str(number), shadow=number > 0, **ended))
    assert "1 replaced · 2 would replace" in dshw("--home", home, "judge", "replay").stdout


async def test_without_its_store_nothing_is_spent_or_steered(home):
    data_dir().mkdir(parents=True, exist_ok=True)
    (data_dir() / "steering.sqlite").write_bytes(b"rubbish" * 200)
    loop = Loop(home, mode="strict")
    loop.do(*edits())
    assert not (await loop.stop()).notices
    assert (await loop.hold("team_task_update", action="complete")).decision == "allow"
    assert loop.prompts == []


async def test_what_a_dead_worker_spent_is_unknown_and_not_nothing(home):
    loop = Loop(home)
    cycle = Review(id="lost", kind="acceptance", time_ms=1, session=loop.log.id, task="t")
    ReviewStore(home, clock=lambda: 0).reserve(
        loop.config.steering, cycle, CallEstimate(6, 0.01, "deepseek-flash"), CallEstimate()
    )
    loop.do(*edits())
    loop.log.save(home)
    (session,) = dshw_json("--home", home, "sessions")
    assert session["cost"]["judge_usd"] is None


async def test_a_log_is_read_once_unless_it_is_replaced(home, monkeypatch):
    seen, see = [], TaskWork.see
    monkeypatch.setattr(TaskWork, "see", lambda work, event: (seen.append(event.seq), see(work, event)))
    loop = Loop(home)
    loop.do(*edits())
    assert (await loop.stop()).notices
    loop.do(bash("pytest", PROOF))
    assert not (await loop.stop()).notices
    assert len(seen) == len(set(seen))

    loop.log.save(home)
    loop.task("Another.")
    loop.do(*edits())
    assert (await loop.stop()).notices, "the proof was the last task's"
    assert seen.count(0) == 2


async def test_erasing_a_sessions_verdicts_leaves_their_scores_and_no_text(home):
    mine, other = (Loop(home, judging={"cache": True}, name=name) for name in ("mine", "other"))
    for loop in (mine, other):
        loop.do(*edits(), bash(f"echo {loop.log.id}"))
        await loop.stop()
    store = mine.steward.engine.store
    keys = [[call.cache_key for call in store.load(loop.cycles[0].verdict).calls] for loop in (mine, other)]
    assert (store.erase_texts(mine.log.id), store.erase_texts(mine.log.id)) == (1, 0)
    erased, kept = (store.load(loop.cycles[0].verdict) for loop in (mine, other))
    assert all(call.scores and not (call.prompt or call.reply) for call in erased.calls)
    assert all(call.prompt and call.reply for call in kept.calls)
    assert [{bool(store.reply(key)) for key in each} for each in keys] == [{False}, {True}]


@pytest.mark.parametrize("subagents", [False, True])
async def test_subagents_are_judged_only_if_asked_for(home, subagents):
    loop = Loop(home, subagents=subagents)
    loop.do(*edits())
    assert bool((await loop.stop(subagent=True)).notices) == subagents


def test_the_examples_in_the_manual_work(write_config):
    examples = manual.blocks("docs/guide/steering.md", "yaml")
    assert [load_config(write_config(example)).steering.shadow for example in examples] == [True, True]
    (candidates,) = manual.blocks("docs/guide/steering.md", "json")
    (label,) = manual.blocks("docs/reference/json.md", "json")
    assert group_in(candidates)
    assert read_labels(write_config(label))[0].should_review


@pytest.mark.parametrize(("key", "value"), [("mode", "strict"), ("best_of_n", "{mode: recovery}")])
def test_steering_with_no_judge_is_refused(write_config, key, value):
    with pytest.raises(DshwError, match=rf"set judge\.models, which steering\.{key} "):
        load_config(write_config(f"steering: {{{key}: {value}}}"))
