"""A step of the real harness with best-of-N off and on, against a scripted model that streams at a real pace."""

import os
import statistics
import time
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

from dshw.judge.store import JudgeStore
from tests.benchmarks.bridge import fresh
from tests.benchmarks.measure import Result, ratio
from tests.support.held import cycles, holding
from tests.support.scripted_model import Call, Reply

STEPS = 4  # of which the first only warms up
ROOMY = {"best_of_n": {"task": STEPS}, "calls": {"task": 1000, "session": 1000}}


class Times(NamedTuple):
    """Medians, in seconds from the loop's request."""

    first_text: float  # until the loop hears the reply begin
    step: float  # until its next request, less the judging
    judging: float


def reply(mark):
    """About three seconds long."""
    return Reply(f"{mark} " + "word " * 180, calls=(Call("glob", {"pattern": "*"}),), ttft=0.5)


def timed(folder, attaching=True, **steering):
    with holding(fresh(folder), pace=1, attaching=attaching, budget=ROOMY, **steering) as harness:
        asked, heard, steps = [], [], range(STEPS)

        def answer(request):
            if request.get("tools") and not request.get("temperature"):
                asked.append(time.perf_counter())
            return harness.asides(request)

        harness.model.aside = answer
        harness.asides.alternatives += [reply(f"#{step}# {mark}") for step in steps for mark in ("GOOD", "poor")]
        session = harness.start("Look around.", *(reply(f"#{step}#") for step in steps), Reply("Done."), wait=False)
        for step in steps:
            deadline = time.monotonic() + 60
            while f"#{step}#" not in harness.heard():
                assert time.monotonic() < deadline
                time.sleep(0.003)
            heard.append(time.perf_counter())
        harness.control("settle")
        judged = [cycle for cycle in cycles(harness.home, session) if cycle.verdict]
    selects = steering.get("best_of_n", {}).get("mode") == "every_step"
    assert [cycle.outcome for cycle in judged] == ["replaced"] * STEPS * selects
    with closing(JudgeStore()) as store:
        judging = [store.load(cycle.verdict).elapsed_ms / 1000 for cycle in judged] or [0] * STEPS
    waits = [end - start for start, end in zip(asked, heard, strict=False)]
    whole = [end - start - judge for (start, end), judge in zip(pairwise(asked), judging, strict=True)]
    return Times(*(statistics.median(each[1:]) for each in (waits, whole, judging)))


def run(folder):
    state, folder = os.environ["DSHW_DIR"], folder / "streams"
    try:
        bare, off = timed(folder, attaching=False), timed(folder)
        waiting = timed(folder, best_of_n={"mode": "recovery"})
        three = timed(folder, best_of_n={"mode": "every_step", "n": 3})
    finally:
        os.environ["DSHW_DIR"] = state
    yield ratio("streams: first text, attached with all off", off.first_text, bare.first_text, "× detached", 1.1)
    yield ratio("  in recovery mode, when it is not due", waiting.first_text, bare.first_text, "× detached", 1.1)
    yield ratio("  held back for best of 3", three.first_text, bare.first_text, "× detached", None)
    yield ratio("streams: a step, attached with all off", off.step, bare.step, "× detached", 1.1)
    yield ratio("  with best of 3, less the judging", three.step, bare.step, "× detached", 1.3)
    yield Result("  the judging, 18 calls answered at once", 1000 * three.judging, "ms")
