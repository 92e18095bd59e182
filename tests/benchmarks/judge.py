"""The judge against a server that takes a fixed time to answer."""

import itertools
import math
import time
from functools import partial

from dshw.judge import outcomes
from dshw.settings import JudgeModel
from tests.benchmarks.measure import DSHW, Result, medians, ratio, wall_time
from tests.support.judging import ONE_CRITERION, case_of, decide, judge_server, settings

DELAY_S = 1
EVIDENCE = "$ pytest\n31 passed in 2.02s\n" * 700  # just under one candidate's budget
_fresh = itertools.count()


def ideal_s(repeats, concurrency):
    """One call of each order goes first. The others follow in as few waves as the limit allows."""
    return DELAY_S * (1 + math.ceil((3 * repeats - 2) / concurrency))


def run(folder):
    # A count too low for the prompt would have the client test for a cut.
    with judge_server(delay_s=DELAY_S, count=len) as server:
        config = partial(settings, models=(JudgeModel(**server.settings()),))

        def compare(repeats, concurrency):
            start = time.perf_counter()
            case = case_of(f"GOOD {next(_fresh)} {EVIDENCE}", EVIDENCE, repeats=repeats)
            decide(case, config=config(concurrency=concurrency))
            return time.perf_counter() - start

        for repeats, concurrency in ((2, 8), (8, 8), (2, 2)):
            (seconds,) = medians(partial(compare, repeats, concurrency), rounds=3)
            job = f"judge: compare, {3 * repeats} calls, {concurrency} at once"
            yield ratio(job, seconds, ideal_s(repeats, concurrency), "× ideal", 1.2)

        for name in "ab":
            (folder / f"{name}.txt").write_text(name + EVIDENCE)
        files = (folder / "a.txt", folder / "b.txt")
        command = partial(wall_time, DSHW, "judge", "compare", *files, "--base-url", server.url, "--task")
        (seconds,) = medians(lambda: command(f"Task {next(_fresh)}"), rounds=3)
        yield ratio("judge: the whole command, start-up included", seconds, ideal_s(2, 8), "× ideal", None)
        command("The same")
        before, seconds = len(server.requests), command("The same")
        yield Result("judge: a cached comparison", len(server.requests) - before, "requests", 0, f"{seconds:.2f} s")

        server.delay_s = 0
        for count in (5, 16):
            case = case_of(*map(str, range(count)), rubric=ONE_CRITERION, repeats=1)
            pairs, bound = len(outcomes.games(decide(case, config=config()))), count + 2 * (count - 2) + 1
            yield Result(f"judge: select of {count}", pairs / bound, "× bound", 1, f"{pairs} pairs of {bound}")
