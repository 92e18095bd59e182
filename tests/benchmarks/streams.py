"""How long a step of the real harness takes with best-of-N, against a scripted model that streams at a real pace."""

import os
import statistics
import time
from itertools import pairwise

from dshw.judge.store import JudgeStore
from tests.benchmarks.bridge import fresh
from tests.benchmarks.measure import ROUNDS, Result, ratio
from tests.support.held import cycles, holding
from tests.support.scripted_model import Call, Reply

ROOMY = {"best_of_n": {"task": ROUNDS + 1}, "calls": {"task": 1000, "session": 1000}}


def reply(mark):
    """About three seconds long."""
    return Reply(f"{mark} " + "word " * 180, calls=(Call("glob", {"pattern": "*"}),), ttft=0.5)


def step_times(folder, **steering):
    """From each request of the loop to the next, and the judging within that. The first step warms up."""
    with holding(fresh(folder), pace=1, budget=ROOMY, **steering) as harness:
        arrivals = []

        def answer(request):
            if request.get("tools") and not request.get("temperature"):
                arrivals.append(time.perf_counter())
            return harness.asides(request)

        harness.model.aside = answer
        steps = range(ROUNDS + 1)
        harness.asides.alternatives += [reply(f"{mark} {step}") for step in steps for mark in ("GOOD", "poor")]
        session = harness.start("Look around.", *(reply(step) for step in steps), Reply("Done."))
        judged = [cycle for cycle in cycles(harness.home, session) if cycle.verdict]
    assert [cycle.outcome for cycle in judged] in ([], ["replaced"] * len(steps))
    store = JudgeStore()
    judging = [store.load(cycle.verdict).elapsed_ms / 1000 for cycle in judged]
    store.close()
    return [end - start for start, end in pairwise(arrivals)][1:], judging[1:]


def run(folder):
    state, folder = os.environ["DSHW_DIR"], folder / "streams"
    try:
        plain = statistics.median(step_times(folder)[0])
        waiting = statistics.median(step_times(folder, best_of_n={"mode": "recovery"})[0])
        whole, judging = step_times(folder, best_of_n={"mode": "every_step", "n": 3})
    finally:
        os.environ["DSHW_DIR"] = state
    writing = statistics.median(step - judged for step, judged in zip(whole, judging, strict=True))
    yield ratio("a step with best of 3, less the judging", writing, plain, "× one reply", 1.3)
    yield Result("  the judging, 18 calls answered at once", 1000 * statistics.median(judging), "ms")
    yield ratio("a step in recovery mode that is not due", waiting, plain, "× one reply", 1.1)
