"""No order of events exceeds a budget or steers for ever."""

import asyncio
import random
import re
from collections import Counter
from contextlib import suppress

import pytest

from dshw.judge.calls import JudgeCaller
from dshw.llm.chat import Reply
from dshw.llm.errors import ModelError
from dshw.pricing.usage import Usage
from dshw.sessions.reviews import Review
from dshw.steering.budget import CallEstimate
from dshw.steering.store import ReviewStore
from dshw.steering.stream.hook import stream_hooks
from dshw.steering.stream.step import Generating
from dshw_tui.demo.writer import Call
from tests.support.judging import tagged
from tests.support.logs import NOW_MS
from tests.support.steering_loop import Loop, bash, edit, todos
from tests.unit.steering.test_routing import group, workflow
from tests.unit.steering.test_stream import EVERY_STEP, Bridge, call, chunks

pytestmark = pytest.mark.anyio
SEEDS, EVENTS = 30, 30


@pytest.fixture(autouse=True)
def repeatable(monkeypatch):
    """So that the seed alone decides what happens, however busy the machine is and whatever the hour's prices."""

    async def in_turn(work, *arguments, **named):
        await asyncio.sleep(0)  # a cancellation can come before a thread starts,
        result = work(*arguments, **named)
        await asyncio.sleep(0)  # or too late to stop it
        return result

    monkeypatch.setattr(asyncio, "to_thread", in_turn)
    monkeypatch.setattr(JudgeCaller, "now_ms", NOW_MS)


class World:
    """A random agent, user and judge, with random settings. It keeps its own count of what was spent."""

    def __init__(self, home, seed):
        self.dice = dice = random.Random(seed)
        self.budget = {
            "routing": {"task": dice.randint(0, 3), "session": dice.randint(2, 7)},
            "acceptance": {"task": dice.randint(1, 3), "session": dice.randint(2, 7)},
            "best_of_n": {"task": dice.randint(0, 2), "session": dice.randint(1, 3)},
            "calls": {"task": dice.choice([7, 14, 96]), "session": dice.choice([20, 45, 240])},
            "usd": {"task": dice.choice([None, 0.012, 0.02]), "session": dice.choice([None, 0.02, 0.04])},
        }
        mode = dice.choice(["smart", "strict"])
        self.loop = Loop(home, self.answer, name=str(seed), mode=mode, budget=self.budget, best_of_n=EVERY_STEP)
        self.calls, self.steers, self.remarks = Counter(), Counter(), Counter()
        self.mood = "harsh"

    async def answer(self, prompt):
        self.calls[self.loop.tasks] += self.mood != "down"
        limit = self.loop.judge.model.chats[-1].max_tokens or 900
        await asyncio.sleep(0)
        if self.mood == "down":
            raise ModelError("SERVER", "Down.")
        letter = "B" if self.mood == "kind" else "R"
        text = "".join(f"<{tag}> {letter} </{tag}>" for tag in re.findall(r"<(c\d+)> LETTER", prompt))
        if '"route"' in prompt:
            text = '{"route": "compare", "confidence": 1, "evidence": ["E1", "E2"]}'
        text = "Hm." if self.mood == "unreadable" else text or tagged(letter, "K")
        output = self.dice.choice([100, 900, limit])  # the last thinks for as long as it may
        return Reply(text=text, usage=Usage(len(prompt) // 5, output=output))

    async def happen(self):
        dice, loop = self.dice, self.loop
        self.mood = dice.choice(["harsh", "harsh", "harsh", "kind", "down", "unreadable"])
        match dice.choice(["work", "work", "stop", "stop", "gates", "task", "cancel", "crash", "step"]):
            case "work":
                some = [bash("pytest", "1 failed"), todos(*dice.choices(["pending", "completed"], k=2))]
                some += [workflow(group(*(f"{at} {dice.random()}" for at in range(dice.randint(2, 4)))))]
                loop.do(edit(), *dice.sample([*some, Call("subagent", {}, f"report {dice.random()}")], 2))
            case "stop":
                await self.try_to_stop()
            case "gates":
                held = loop.hold("exit_plan_mode", plan="# Plan"), loop.hold("team_task_update", action="complete")
                self.steers[loop.tasks] += sum(each.decision == "deny" for each in await asyncio.gather(*held))
            case "step":
                loop.do(edit())
                (hook,), bridge = stream_hooks(loop.steward), Bridge(chunks(call("ls")), chunks(call("pwd")))
                await hook.run(Generating(provider="deepseek-official", model="deepseek-flash", **loop.place), bridge)
                self.calls[loop.tasks] += bridge.asked.count("alternativeReply")
            case "task":
                loop.task("Next.")
            case "cancel":
                await self.cancel_a_stop(after_pauses=dice.randint(1, 30))
            case "crash":
                place = {"session": loop.log.id, "task": loop.place["task_id"], "time_ms": NOW_MS}
                cycle = Review(id=str(dice.random()), kind=dice.choice(["acceptance", "track"]), **place)
                held = ReviewStore(loop.home, clock=lambda: 0).reserve(
                    loop.config.steering, cycle, CallEstimate(3, 0.004), CallEstimate()
                )
                self.calls[loop.tasks] += 3 * isinstance(held, Review)
                loop.restart()

    async def try_to_stop(self):
        """An agent that makes fresh evidence after every steer, and is never done."""
        for _ in range(20):
            if not self.note(await self.loop.stop()):
                return
            self.loop.do(edit(), todos(str(self.dice.random())))
        pytest.fail("the turn never ended")

    async def cancel_a_stop(self, after_pauses):
        stopping = asyncio.create_task(self.loop.stop())
        for _ in range(after_pauses):
            await asyncio.sleep(0)
        stopping.cancel()
        with suppress(asyncio.CancelledError):
            self.note(await stopping)

    def note(self, reaction):
        self.steers[self.loop.tasks] += len(reaction.notices)
        self.remarks[self.loop.tasks] += bool(reaction.remark)
        return reaction.notices

    def check(self):
        cycles, budget = self.loop.cycles, self.budget
        scopes = [("task", [task]) for task in range(1, self.loop.tasks + 1)]
        for scope, tasks in (*scopes, ("session", range(1, self.loop.tasks + 1))):
            own = [cycle for cycle in cycles if int(cycle.task.split()[1]) in tasks]
            attempts = Counter(cycle.pool for cycle in own if cycle.outcome != "skipped" and cycle.reserved)
            assert all(attempts[pool] <= budget[pool][scope] for pool in ("routing", "acceptance", "best_of_n"))
            assert sum(self.steers[task] for task in tasks) <= attempts.total()
            assert sum(self.calls[task] for task in tasks) <= budget["calls"][scope]
            assert sum(cycle.spend.priced_usd for cycle in own) <= (budget["usd"][scope] or 1)
        assert max(self.remarks.values(), default=0) <= 1
        assert [cycle for cycle in cycles if cycle.outcome == "running"] == []
        assert [cycle.reason for cycle in cycles if cycle.reason and cycle.reason.code == "hook_crashed"] == []


async def test_no_order_of_events_exceeds_a_budget_or_steers_for_ever(home):
    seen = set()
    for seed in range(SEEDS):
        world = World(home, seed)
        for _ in range(EVENTS):
            await world.happen()
        world.check()
        seen.update(word for row in world.loop.story for word in row)
    # Or the runs were too tame to show anything.
    assert seen >= {"no_attempts", "no_calls", "no_money", "error", "interrupted", "passed", "steer", "deny", "tell"}
    assert seen >= {"compare", "select", "track", "plan", "team", "acceptance", "best_of_n"}
