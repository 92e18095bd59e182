"""What the gates cost a turn: when they are off, when nothing is due, and beyond the judge's own time."""

import asyncio
import os
import statistics
import time
from contextlib import ExitStack
from functools import partial

from tests.benchmarks.bridge import fresh
from tests.benchmarks.measure import Result, medians, ratio
from tests.support.held import holding
from tests.support.scripted_model import Reply
from tests.support.steering import PROOF, by_proof, use
from tests.support.steering_loop import Loop, bash, edit

DELAY_S = 1
OUTPUT = "collected 31 items\n" * 50 + PROOF
TURNS = 40


def timed(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def turn(harness, session):
    """One read and an answer, which the model gives at once. It claims no success, which would be judged."""
    prompt = f"Question {len(harness.model.exchanges)}."
    harness.model.on(prompt, use("glob", pattern="*"), Reply("The folder is empty."))
    return timed(lambda: harness.sdk.run(prompt, session_id=session))


def turns_in_the_harness(folder):
    """The three harnesses run side by side and take turns, so that a change in the load falls on all alike."""
    with ExitStack() as stack:
        jobs = []
        for name, options in (("bare", {"attaching": False}), ("off", {}), ("smart", {"mode": "smart"})):
            harness = stack.enter_context(holding(fresh(folder / name), **options))
            jobs.append(partial(turn, harness, name))
        bare, off, smart = medians(*jobs, rounds=TURNS)
        steps = sum(each.purpose == "step" for each in harness.model.exchanges)
        assert steps == 2 * TURNS, steps
        assert not harness.judge.requests
    yield ratio("steering: a turn, attached with all off", off, bare, "× detached", 1.1)
    yield Result("  what smart mode adds when nothing is due", 1000 * (smart - off), "ms")


async def slow_judge(prompt):
    await asyncio.sleep(DELAY_S)
    return by_proof(prompt)


def stops(folder, steps):
    """The seconds of the first stop, which reads the log; of later ones; and of one with an acceptance."""
    loop = Loop(folder / f"steered-{time.time_ns()}", slow_judge, name=str(steps))
    for number in range(steps):
        loop.do(edit(f"{number % 20}.py"), bash("pytest", OUTPUT))
    loop.flush()

    def stop(**standing):
        loop.tasks += 1
        return timed(lambda: asyncio.run(loop.stop(**standing)))

    first, *later = (stop(planning=True) for _ in range(16))
    (accepting,) = medians(stop, rounds=3)
    assert loop.story[-3:] == [("acceptance", "passed", None)] * 3
    return first, statistics.median(later), accepting


def run(folder):
    (_, short, accepting), (first, long, accepting_long) = stops(folder, 200), stops(folder, 5_000)
    yield ratio("steering: a stop after 5,000 steps", long, short, "× after 200", 1.5)
    yield Result("  a worker's first, which reads the log", 1000 * first, "ms")
    yield ratio("steering: an acceptance after 200 steps", accepting, 2 * DELAY_S, "× the judge", 1.2)
    yield ratio("  after 5,000 steps", accepting_long, 2 * DELAY_S, "× the judge", 1.2)
    state = os.environ["DSHW_DIR"]
    try:
        yield from turns_in_the_harness(folder / "steering")
    finally:
        os.environ["DSHW_DIR"] = state
