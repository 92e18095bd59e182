"""The app left open: following a busy run, and sitting idle. `ENDURANCE_MINUTES` shortens the ten of the run."""

import os
import shutil
import statistics
import time
from contextlib import closing

from dshw.base.errors import problem
from dshw.guard.store import Decision, DecisionStore
from dshw.sessions.dsh.writer import frame
from dshw_tui.demo.writer import Call, SessionWriter
from tests.benchmarks.measure import DSHW, Result, Terminal, wall_time
from tests.benchmarks.reading import big_home
from tests.benchmarks.workbench import opened
from tests.support.calls import recording
from tests.support.logs import append

STEPS_A_SECOND, STEPS_A_TURN = 3, 40
IDLE_S = 30


class BusyRun:
    """Writes what an attached harness would: its log, each call as it streams, and the guard's decisions."""

    def __init__(self, home, bridge, decisions):
        self._bridge, self._decisions = bridge, decisions
        self._log = SessionWriter("busy", "/work", int(time.time() * 1000))
        self.steps = 0
        self._log.turn("Begin.")
        self._log.step("Ready.")
        self.path, self._written = self._log.save(home), len(self._log.records)

    def step(self, pause):
        log, number = self._log, self.steps
        turn, step = number // STEPS_A_TURN + 2, number % STEPS_A_TURN + 1
        if step == 1:
            log.turn(f"Work on part {turn}.")
        log.begin_step()
        self._flush()
        output = "".join(f"line {line} of step {number}\n" for line in range(200))
        call = self._bridge.begin(log.id, f"Work on part {turn}.", output, step=(turn, step))
        for word in range(5):
            self._bridge.stream(call, f"word {word} " * 20)
            pause(1 / STEPS_A_SECOND / 5)
        self._bridge.end(call, f"Answer {number}.", wait=False)
        command = f"make part{number}"
        calls = [Call("bash", {"command": command}, output), Call("read", {"file_path": f"{number}.py"}, output)]
        calls = calls if step < STEPS_A_TURN else []
        log.answer(f"Answer {number}.", *calls, think=f"Part {number} is next, so build it and read its source.")
        log.finish_step(*calls)
        self._flush()
        if calls and number % 10 == 0:
            place = {"session": log.id, "turn": turn, "step": step, "call_id": calls[0].id, "tool": "bash"}
            why = problem("rule", "A rule asks.")
            self._decisions.add(
                [Decision(time_ms=log.time_ms, feature="rules", action="ask", subject=command, reason=why, **place)]
            )
        self.steps += 1

    def _flush(self):
        append(self.path, frame(self._log.records[self._written :]))
        self._written = len(self._log.records)


def megabytes(terminal):
    return terminal.process.memory_info().rss / 1e6


def follow(home, seconds):
    with recording(home) as bridge, closing(DecisionStore(home)) as decisions:
        busy, samples = BusyRun(home, bridge, decisions), []
        # With this open, the run counts as running.
        with busy.path.with_name("session.lock").open("w"), opened(home) as terminal:

            def pause(seconds):
                time.sleep(seconds)
                terminal.drain(0)

            terminal.press("G")
            cpu_before, deadline = sum(terminal.process.cpu_times()[:2]), time.monotonic() + seconds
            while time.monotonic() < deadline:
                busy.step(pause)
                samples.append(megabytes(terminal))
            cpu = (sum(terminal.process.cpu_times()[:2]) - cpu_before) / seconds
            terminal.mark()
            event = {"type": "plugin:last", "seq": 0, "time": int(time.time() * 1000), "data": {}, "ignorable": True}
            append(busy.path, frame([event]))
            terminal.until(event["type"])  # it was following all along
    fifth = len(samples) // 5
    fifths = [statistics.median(samples[at * fifth : (at + 1) * fifth]) for at in range(5)]
    detail = f"{' '.join(f'{size:.0f}' for size in fifths)} MB over {busy.steps} steps"
    yield Result("memory while following, last fifth of the run", fifths[4] / fifths[1], "× second fifth", 1.15, detail)
    yield Result("  CPU meanwhile", 100 * cpu, "% of a core")


def idle(home):
    wall_time(DSHW, "--home", home, "sessions", "is:problem")  # or the app would still be examining them
    with Terminal(DSHW, "--home", home) as terminal:
        terminal.until("Own cost")
        terminal.cpu_share(15)  # the capabilities are scanned, and the log on show goes quiet
        yield Result("idle with 1,000 sessions", 100 * terminal.cpu_share(IDLE_S), "% of a core", 2)


def run(folder):
    yield from idle(big_home(folder, "many"))
    shutil.rmtree(folder / "busy", ignore_errors=True)
    yield from follow(folder / "busy", 60 * float(os.environ.get("ENDURANCE_MINUTES", 10)))
