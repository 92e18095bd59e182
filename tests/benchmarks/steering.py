"""How long the judge in the loop keeps a turn from ending, beyond the time that the judge itself takes."""

import asyncio
import time

from dshw.sessions.reader import LogReader
from tests.benchmarks.measure import medians, ratio
from tests.steering.loop import Loop, bash, edit
from tests.support.steering import PROOF, by_proof

DELAY_S = 1
OUTPUT = "collected 31 items\n" * 50 + PROOF


async def slow_judge(prompt):
    await asyncio.sleep(DELAY_S)
    return by_proof(prompt)


def timed(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def run(folder):
    for steps in (200, 5_000):
        loop = Loop(folder / f"steered-{steps}", slow_judge, name=str(steps))
        for number in range(steps):
            loop.do(edit(f"{number % 20}.py"), bash("pytest", OUTPUT))
        log = loop.log.save(loop.home)
        loop.log.save = loop.log.emit = lambda *_, **__: None  # writing the log is the harness's time

        def stop(loop=loop, **standing):
            loop.tasks += 1
            return timed(lambda: asyncio.run(loop.stop(**standing)))

        def read(log=log):
            return timed(lambda: sum(map(len, LogReader(log).read())))

        routing, reading = medians(lambda stop=stop: stop(planning=True), read, rounds=3)
        yield ratio(f"steering: finding what is due after {steps:,} steps", routing, reading, "× a bare read", None)
        (seconds,) = medians(stop, rounds=3)
        assert loop.story[-1] == ("acceptance", "passed", None)
        target = 1.2 if steps == 200 else None
        yield ratio(f"steering: an acceptance after {steps:,} steps", seconds, 2 * DELAY_S, "× ideal", target)
