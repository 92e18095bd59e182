"""How quickly an order takes effect in the real harness, and what being controllable costs a run."""

import os
import statistics
import time
from contextlib import ExitStack

import psutil

from dshw.live.control import Control
from tests.benchmarks.bridge import STEPS, fresh, long_run, processor_time, working
from tests.benchmarks.measure import ROUNDS, Result, medians, ratio
from tests.support.attached import attached, until
from tests.support.guarding import bash, write_rules
from tests.support.scripted_model import Reply

IDLE_S = 10
LIVE_RUNS = 10


def orders(folder):
    """Each time runs from giving the order to reading the harness's receipt, so the effect came sooner."""
    delays = {name: [] for name in ("step", "continue", "approve", "pause", "send", "stop")}

    def timed(name, action, *args):
        start = time.perf_counter()
        action(*args)
        delays[name].append(1000 * (time.perf_counter() - start))

    def pending(session, kind):
        return until(lambda: next((each for each in control.run(session).pending if each.kind == kind), None))

    with attached(fresh(folder)) as harness, Control(harness.home) as control:
        write_rules()
        control.watch()
        control.add_breakpoint("first")
        for round in range(2 * ROUNDS):
            replies = (Reply(calls=(bash(command),)) for command in ("echo first", "touch asked"))
            session = harness.start(f"Round {round}.", *replies, Reply("Thinking", ending="hang"), wait=False)
            timed("step", control.step, session, pending(session, "calls"))
            timed("continue", control.resume, session, pending(session, "request"))
            timed("approve", control.approve, pending(session, "approval"))
            harness.await_hang()
            timed("pause", control.pause, session)
            timed("send", control.send, session, "A message.")
            timed("stop", control.stop, session)
        for name, times in delays.items():
            detail = f"the slowest of {len(times)} took {max(times):.0f} ms"
            yield Result(f"{name}, until the harness has confirmed it", statistics.median(times), "ms", 300, detail)

        for number in range(LIVE_RUNS):
            pending(harness.start(f"Idle {number}.", Reply(calls=(bash("echo first"),)), wait=False), "calls")
        spent = []
        with processor_time(harness.worker(), spent):
            time.sleep(IDLE_S)
        yield Result(f"the worker, idle with {LIVE_RUNS} held runs", 100 * spent[0] / IDLE_S, "% of a core", 2)


def overhead(folder):
    """The `bridge` suite compares a run that nobody controls with a detached one."""

    def processor_seconds(watching, breaking):
        spent = []
        with attached(fresh(folder)) as harness, Control(harness.home) as control, ExitStack() as meters:
            if watching:
                control.watch()
            if breaking:
                control.add_breakpoint("tool:write never-written")
            for process in (psutil.Process(harness.sdk.client._proc.pid), harness.worker()):
                meters.enter_context(processor_time(process, spent))
            long_run(harness, working)
        return sum(spent)

    alone, watched, armed = medians(
        lambda: processor_seconds(False, False),
        lambda: processor_seconds(True, False),
        lambda: processor_seconds(True, True),
    )
    yield ratio(f"{STEPS} steps' processor time with a workbench open", watched, alone, "× without", 1.1)
    yield ratio("  and a breakpoint that never matches", armed, alone, "× without", None)


def run(folder):
    state = os.environ["DSHW_DIR"]
    try:
        for measure in (orders, overhead):
            yield from measure(folder / "control")
    finally:
        os.environ["DSHW_DIR"] = state
