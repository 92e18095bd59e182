"""Best-of-N and the thinking rewrite, with a stand-in for the bridge."""

import asyncio
import json
from contextlib import closing

import pytest

from dshw.base.errors import DshwError
from dshw.llm.chat import Reply
from dshw.redaction import Redactor
from dshw.settings.loading import load_config
from dshw.steering.hooks import LiveSteering
from dshw.steering.stream.notes import SHAPES, read_notes
from dshw.steering.stream.situation import FAILURE_CHARS, Situation, failure_note
from dshw.steering.stream.step import Generating
from tests.support.held import EVERY_ROUTE, NOTES, THINKING, configure
from tests.support.judging import judge_server
from tests.support.steering import cycles_in, story

KEY = "sk-" + "a1B2" * 8
EVERY_STEP = {"mode": "every_step"}


def text(said):
    return {"type": "text", "text": said}


def call(command, id="call"):
    return {"type": "tool-call", "id": id, "name": "bash", "arguments": json.dumps({"command": command})}


def history(*runs, request="Mend it."):
    messages = [{"role": "user", "source": "user", "content": [text(request)]}]
    for number, (command, output) in enumerate(runs):
        messages.append({"role": "assistant", "content": [call(command, str(number))]})
        messages.append({"role": "tool", "toolCallId": str(number), "content": [text(output)]})
    return messages


def chunks(*blocks, ending="stop"):
    ends = [{"type": "block-end", "index": index, "block": block} for index, block in enumerate(blocks)]
    usage = {"type": "usage", "usage": {"inputTokens": 1000, "outputTokens": 10}}
    return [*ends, usage, {"type": "finish", "reason": {"kind": ending}}]


class Bridge:
    """The first of `replies` is the original."""

    def __init__(self, *replies, messages=None):
        self.replies, self.messages, self.asked, self.replayed = replies, messages or history(), [], None

    async def __call__(self, method, params):
        self.asked.append(method)
        if method in ("originalReply", "alternativeReply"):
            number = self.asked.count(method) if method == "alternativeReply" else 0
            return {"number": number, "chunks": self.replies[number], "oversized": False}
        if method == "replay":
            self.replayed = params["reply"], params["thinking"] and params["thinking"].text
        return {"taskMessages": self.messages, "requestBytes": 30_000, "chat": chunks(text(NOTES))}.get(method)


@pytest.fixture
def judge():
    with judge_server(logprobs=False) as server:
        yield server


@pytest.fixture
def steps(home, judge):
    """Runs the hook on each bridge, as the steps of one task. Gives the story of the cycles."""

    def run(*bridges, model="deepseek-v4-pro", subagent=False, prices=(), **steering):
        async def in_turn():
            with closing(LiveSteering(home)) as feature:
                (hook,) = feature.hooks(load_config())
                for step, bridge in enumerate(bridges, 1):
                    place = {"session": "s", "task_id": "t", "turn": 1, "step": step, "subagent": subagent}
                    await hook.run(Generating(provider="deepseek-official", model=model, **place), bridge)

        configure(judge, prices, **steering)
        asyncio.run(in_turn())
        return story(cycles_in(home))

    return run


def test_every_step_stops_at_its_budget_and_says_so_once(steps):
    bridges = [Bridge(chunks(call(f"ls {step}")), chunks(call("GOOD"))) for step in range(7)]
    told = steps(*bridges, best_of_n=EVERY_STEP)
    assert told == [("best_of_n", "replaced", "replace")] * 4 + [("best_of_n", "no_attempts", None)]
    assert [bridge.replayed for bridge in bridges] == [(1, None)] * 4 + [None] * 3
    assert "alternativeReply" not in bridges[4].asked
    assert bridges[5].asked == []


@pytest.mark.parametrize(
    ("replies", "request_text", "why"),
    [
        ((chunks(call("ls", "one")), chunks(text(" "), call("ls", "two"))), "Go.", "identical"),
        ((chunks(call(f"use {KEY}")), chunks(call(f"use {KEY}x"))), "Go.", "difference_hidden"),
        ((chunks(call("ls")), chunks(call("GOOD " * 5000))), "Go.", "too_large"),
        ((chunks(call("ls")), chunks(call("GOOD"))), "A constraint. " * 2000, "too_large"),
        ((chunks(call("ls")), chunks(call("GOOD"), ending="max-tokens")), "Go.", "unfinished"),
    ],
    ids=["identical", "hidden", "long move", "long task", "cut off"],
)
def test_what_cannot_be_judged_fairly_is_not_judged(steps, judge, replies, request_text, why):
    bridge = Bridge(*replies, messages=history(request=request_text))
    assert steps(bridge, best_of_n=EVERY_STEP) == [("best_of_n", why, None)]
    assert (bridge.replayed, judge.requests) == (None, [])


@pytest.mark.parametrize(("second", "replayed"), [("GOOD", (1, None)), ("GOOD too", None)])
def test_two_best_alternatives_tie_unless_they_are_the_same(steps, second, replayed):
    bridge = Bridge(chunks(call("ls")), chunks(call("GOOD")), chunks(call(second)))
    steps(bridge, best_of_n=EVERY_STEP | {"n": 3})
    assert bridge.replayed == replayed


def test_under_a_money_cap_the_alternatives_and_the_judge_share_what_is_left(steps, judge):
    class Listening(Bridge):
        async def __call__(self, method, params):
            limits.extend([params["changes"]["maxTokens"]] if method == "alternativeReply" else [])
            return await super().__call__(method, params)

    limits, dollar_a_million = [], [{"model": model, "input": 0, "output": 1} for model in ("deepseek-flash", "m")]
    bridge = Listening(chunks(call("ls")), chunks(call("GOOD")))
    steps(bridge, model="m", prices=dollar_a_million, best_of_n=EVERY_STEP, budget={"usd": {"task": 0.035}})
    limits += [request["max_tokens"] for request in judge.requests]
    assert (len(limits), bridge.replayed) == (7, (1, None))
    assert 34_900 < sum(limits) <= 35_000


def test_the_money_cap_counts_the_alternatives_before_any_is_written(steps):
    bridge = Bridge(chunks(call("ls")), chunks(call("GOOD")))
    told = steps(bridge, best_of_n=EVERY_STEP | {"models": ["no-such-model"]}, budget={"usd": {"task": 10}})
    assert (told, "alternativeReply" in bridge.asked) == ([("best_of_n", "unpriced", None)], False)


def test_no_secret_reaches_the_judge(steps, judge):
    messages = history((f"pytest --key {KEY}", f"1 failed {KEY}"), request=f"Use {KEY}.")
    steps(Bridge(chunks(text(KEY), call(KEY)), chunks(call("GOOD")), messages=messages), best_of_n=EVERY_STEP)
    assert len(judge.requests) == 6
    assert KEY not in json.dumps(judge.requests)


def test_the_rewrite_comes_first_and_a_winning_alternative_is_left_as_it_is(steps):
    thinking = {"type": "reasoning", "text": THINKING}
    kept = Bridge(chunks(thinking, call("GOOD")), chunks(thinking, call("ls")))
    outdone = Bridge(chunks(thinking, call("ls")), chunks(thinking, call("GOOD")))
    told = steps(kept, outdone, best_of_n=EVERY_STEP, rewrite=EVERY_ROUTE)
    assert (kept.replayed, outdone.replayed) == ((0, NOTES), (1, None))
    assert [each[1] for each in told if each[0] == "rewrite"] == ["replaced", "outdone"]


def test_other_routes_and_subagents_are_not_held_back(steps):
    bridge, thinking = Bridge(), {"enabled": True, "routes": ["deepseek-official/*-pro"]}
    assert steps(bridge, model="deepseek-flash", rewrite=thinking) == []
    assert steps(bridge, subagent=True, rewrite=thinking, best_of_n=EVERY_STEP) == []
    assert bridge.asked == []


@pytest.mark.parametrize(("size", "told"), [(399, []), (24_001, [("rewrite", "too_large", None)])])
def test_thinking_outside_the_range_is_left_alone(steps, size, told):
    bridge = Bridge(chunks({"type": "reasoning", "text": "x" * size}, call("ls")))
    assert (steps(bridge, rewrite=EVERY_ROUTE), "chat" in bridge.asked) == (told, False)


@pytest.mark.parametrize("thinking", ["{enabled: true}", "{routes: [deepseek-v4-pro]}"])
def test_a_rewrite_needs_its_routes(write_config, thinking):
    with pytest.raises(DshwError, match="provider/model"):
        load_config(write_config(f"steering: {{rewrite: {thinking}}}"))


@pytest.mark.parametrize(
    ("said", "code"),
    [
        (" \n", "empty"),
        (f"Here you are:\n{NOTES}", "malformed"),
        ("- [risk] It may break.", "mislabelled"),
        ("\n".join(f"- [open] Question {number}." for number in range(6)), "too_many_lines"),
        (f"- [goal] {THINKING}", "not_shorter"),
        ("- [goal] Mend it.\n- [open] mend it", "repeated"),
        ("- [goal] what the agent is trying to bring about", "echo"),
        (f"- [goal] {THINKING[:500]}", "echo"),
        ("- [decision] Edit shop/coupon.py.", "invented"),
        ("- [decision] Run `make clean`.", "invented"),
    ],
    ids=lambda value: value[:16],
)
def test_bad_notes_are_refused(said, code):
    with pytest.raises(DshwError) as refusal:
        read_notes(Reply(text=said), THINKING, SHAPES["compact"])
    assert refusal.value.code == code


def test_good_notes_pass_unless_they_were_cut_off():
    notes = "- [risk] 改动shop/cart.py可能影响舍入。\n- [next] Try it with and/or without rounding."
    assert read_notes(Reply(text=f"\n{notes}\r\n"), THINKING, SHAPES["full"]) == notes
    with pytest.raises(DshwError, match="1600 tokens"):
        read_notes(Reply(text=notes, finish_reason="length"), THINKING, SHAPES["full"])


def test_a_recovery_is_due_while_the_last_two_checks_have_failed():
    bad, good, other = ("pytest", "1 failed"), ("pytest", "2 passed"), ("ls nothing", "[exit code: 2]")
    runs = [(bad, other, bad, other), (bad,), (bad, good, bad), (bad, bad, good), (bad, other)]
    assert [len(Situation.of(history(*each)).failures()) for each in runs] == [2, 0, 0, 0, 0]
    persistent = ('bash -c "make"', "no rule\n[Command finished with exit code 2]")
    assert len(Situation.of(history(persistent, persistent)).failures()) == 2


def test_the_note_to_an_alternative_keeps_the_end_of_each_failure_within_its_limit():
    runs = [("pytest", f"{KEY}\n" + "noise\n" * 5000 + f"{count} failed") for count in (7, 8)]
    note = failure_note(Situation.of(history(*runs)).failures(), Redactor())
    assert len(note) <= FAILURE_CHARS
    assert ("7 failed" in note, "8 failed" in note, KEY in note) == (True, True, False)
