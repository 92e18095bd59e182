"""The app beside live runs: how soon a key reaches the real harness, and what sitting idle costs."""

import shutil
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, closing

from dshw.live.control import Control
from dshw.live.runs import Run
from dshw.live.store import ControlStore
from dshw_tui.demo.writer import Call, SessionWriter
from tests.benchmarks.measure import DSHW, ROUNDS, Result, Terminal, wall_time
from tests.benchmarks.reading import big_home
from tests.support.attached import attached
from tests.support.live_runs import bash, calling
from tests.support.scripted_model import Reply

IDLE_S, LIVE_RUNS = 30, 10
SETTLING_S = 20  # in which the capabilities are scanned
HOLDER = """
import os, sys
kept = [*map(open, [os.devnull] * 40), open(sys.argv[1], "w")]
print(flush=True)
sys.stdin.read()
"""


def keys(folder):
    """Each time runs from the key's byte to the harness's report of the new state, so the effect came sooner."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with attached(folder) as harness, Control(harness.home) as control:
        session = harness.start("Think.", Reply("Thinking", ending="hang"), wait=False)
        harness.await_hang()
        with Terminal(DSHW, "--home", harness.home) as terminal:
            terminal.until("1 running")
            times = []
            for key, state in [("p", "paused"), ("U", "running")] * ROUNDS + [("O", "idle")]:
                terminal.cpu_share(1)
                start = time.perf_counter()
                terminal.press(key)
                while control.run(session).state != state:
                    assert time.perf_counter() < start + 60, f"{key} had no effect"
                    terminal.drain(0.002)
                times.append(1000 * (time.perf_counter() - start))
    detail = f"the slowest of {len(times)} took {max(times):.0f} ms"
    yield Result("a key, until the harness has obeyed", statistics.median(times), "ms", 300, detail)


def idle(home, job, limit):
    """Each run is attached and in the middle of a long call, in a process with as many files open as a harness."""
    with ExitStack() as stack:
        store = stack.enter_context(closing(ControlStore(home)))
        for number in range(LIVE_RUNS):
            log = SessionWriter(f"live {number}", "/work", int(time.time() * 1000) - 20_000)
            log.turn(f"Live run {number}")
            for step in range(20):
                log.step("", Call("read", {"file_path": f"{step}.py"}, "pass"))
            log.time_ms = int(time.time() * 1000)
            calling(log, bash("make")).save(home)
            stack.callback(shutil.rmtree, log.folder(home))
            command = [sys.executable, "-c", HOLDER, log.folder(home) / "session.lock"]
            holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            holder.stdout.readline()
            store.publish(holder.pid, [Run(session=log.id, state="running")])
        wall_time(DSHW, "--home", home, "sessions", "is:problem")  # or the app would still be examining them
        with Terminal(DSHW, "--home", home) as terminal:
            terminal.until(f"{LIVE_RUNS} running")
            terminal.cpu_share(SETTLING_S)
            yield Result(job, 100 * terminal.cpu_share(IDLE_S), "% of a core", limit)


def run(folder):
    yield from keys(folder / "keys")
    (folder / "empty" / "sessions").mkdir(parents=True, exist_ok=True)
    yield from idle(folder / "empty", f"idle with {LIVE_RUNS} live runs", 2)
    yield from idle(big_home(folder, "many"), "  and 1,000 other sessions", None)
