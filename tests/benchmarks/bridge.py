"""What attaching costs a run of the real harness, and how quickly the Capture pane follows it."""

import json
import os
import shutil
import statistics
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psutil

from dshw.capture.calls import PendingCall, Response
from dshw.capture.chains import extend
from dshw.capture.redacting import CallRedactor, conclude
from dshw.capture.store import CaptureStore
from dshw.harness import attach
from dshw.settings import Config
from tests.benchmarks.measure import DSHW, ROUNDS, Result, Terminal, medians, ratio
from tests.support.attached import attached, until
from tests.support.guarding import bash, decisions
from tests.support.scripted_model import Call, Reply

STEPS = 200
WINDOW = 21  # steps around 20 and up to 200, whose median is taken
METER = Path(__file__).with_name("bridge_meter.mjs")


def fresh(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.environ["DSHW_DIR"] = str(folder / "state")
    return folder


def reading(step):
    return Call("read", {"file_path": f"part{step}.py"})


def working(step):
    """Only calls that the guard must check. A write is the cheapest of them, so the check weighs most there."""
    if step % 2:
        return Call("write", {"file_path": f"new{step}.py", "content": f"LIMIT = {step}\n"})
    return bash(f"mkdir -p out && grep -c price part{step}.py | tee out/{step}.txt && test -s out/{step}.txt")


def long_run(harness, call_at=reading):
    """Seconds from the prompt to the last request. Each step is about a different file."""
    for step in range(STEPS):
        lines = (f"def price_{step}_{n}(cents):\n    return cents * {step * n + 7} // 100\n" for n in range(12))
        (harness.workspace / f"part{step}.py").write_text("".join(lines))
    calls = map(call_at, range(STEPS - 1))
    replies = [Reply(f"Reading part {step}.", "One more file.", (call,)) for step, call in enumerate(calls)]
    start = time.perf_counter()
    harness.start("Read every part.", *replies, Reply("Done."), title="Parts", wait=False)
    while len(harness.model.exchanges) <= STEPS:  # with the title
        time.sleep(0.005)
    seconds = time.perf_counter() - start
    harness.control("settle")
    return seconds


@contextmanager
def processor_time(process, readings):
    before = sum(process.cpu_times()[:2])
    yield
    readings.append(sum(process.cpu_times()[:2]) - before)


def overhead(folder):
    worker_s = []

    def timed(attaching):
        with attached(fresh(folder), attaching=attaching) as harness:
            with processor_time(harness.worker(), worker_s) if attaching else nullcontext():
                seconds = long_run(harness)
            assert not attaching or len(harness.captured()) == STEPS + 1
            return seconds

    plain, watched = medians(lambda: timed(False), lambda: timed(True))
    yield ratio(f"a {STEPS}-step run, attached", watched, plain, "× detached", 1.1)
    yield Result("  the worker's processor time", 1000 * statistics.median(worker_s) / STEPS, "ms a step")
    log = sum(path.stat().st_size for path in folder.glob("home/sessions/*/*/*.zstd"))
    store = sum(path.stat().st_size for path in folder.glob("state/capture.sqlite*"))
    yield Result("  its store", store / log, "× the log", 2, f"{store // 1024} KiB against {log // 1024} KiB")


def guarding(folder):
    checks, harness_s, worker_s = [], {False: [], True: []}, []

    def timed(attaching):
        with attached(fresh(folder), attaching=attaching) as harness:
            with (
                processor_time(psutil.Process(harness.sdk.client._proc.pid), harness_s[attaching]),
                processor_time(harness.worker(), worker_s) if attaching else nullcontext(),
            ):
                seconds = long_run(harness, working)
            assert len(list(harness.workspace.glob("out/*"))) == STEPS // 2
            checks.extend(decisions(harness.home, count=STEPS - 1) if attaching else ())
            return seconds

    plain, guarded = medians(lambda: timed(False), lambda: timed(True))
    assert {(each.feature, each.action) for each in checks} == {("rules", "allow")}
    yield ratio(f"{STEPS} guarded steps, attached", guarded, plain, "× detached", 1.1)
    bare, bridged = map(statistics.median, harness_s.values())
    yield ratio("  the harness's processor time, bridge included", bridged, bare, "× detached", None)
    yield Result("  the worker's processor time", 1000 * statistics.median(worker_s) / STEPS, "ms a step")
    yield Result("  one check, in the worker", statistics.median(each.latency_ms for each in checks), "ms")


def flatness(folder):
    readings = fresh(folder) / "meter.json"
    bridge = Path(attach.__file__).with_name("bridge.mjs").as_uri()
    config = attach.rows_for()[0]["config"] | {"home": str(folder / "home")}
    meter = {"id": "meter", "name": str(METER), "config": {"file": str(readings), "bridge": bridge, "config": config}}
    with attached(folder, attaching=False, patch=[{"insert": [meter]}]) as harness:
        harness.worker()
        long_run(harness)
        calls = until(lambda: readings.exists() and len(found := json.loads(readings.read_text())) >= STEPS and found)
    early, late = calls[20 - WINDOW // 2 :][:WINDOW], calls[STEPS - WINDOW : STEPS]
    for name, unit in (("microseconds", "µs"), ("bytes", "B")):
        before, after = (statistics.median(call[name] for call in part) for part in (early, late))
        detail = f"{after:.0f} {unit} against {before:.0f} {unit}"
        yield Result(f"the bridge's {name} per call, step {STEPS}", after / before, "× step 20", 1.5, detail)


def latency(folder):
    delays = []
    with attached(fresh(folder)) as harness, Terminal(DSHW, "--home", harness.home) as terminal:
        terminal.until("Attached.")
        terminal.press("3a")  # each round is a session of its own, so the pane has to show them all
        terminal.drain(1)
        for round in range(2 * ROUNDS):
            reply = Reply(f"marker{round}x and", ending="hang")  # the last word is held back, as it may become a secret
            session = harness.start(f"Question {round}.", reply, title="Question", wait=False)
            while not harness.model.hanging.is_set():
                terminal.mark()
                harness.model.hanging.wait(0.005)
            harness.model.hanging.clear()
            delays.append(terminal.until(f"marker{round}x"))
            harness.control("cancel", id=session)
            harness.control("settle")
    detail = f"the slowest of {len(delays)} took {max(delays) * 1000:.0f} ms"
    yield Result("text in flight, from server to screen", statistics.median(delays) * 1000, "ms", 300, detail)


def tail_memory(folder):
    home, scrubber = fresh(folder) / "home", CallRedactor(Config())
    (home / "sessions").mkdir(parents=True)

    def entry(number):
        response = Response([{"type": "text", "text": f"answer{number}x " + "word " * 200}], finish={"kind": "stop"})
        call = scrubber.begin({"sessionId": f"s{number // 100}"}, int(time.time() * 1000), 1)
        conclude(call, response, call.started_ms)
        return PendingCall(
            call, None, extend(None, [scrubber.message({"role": "user", "content": str(number)})]), response
        )

    sizes = {}
    with CaptureStore(home) as store, Terminal(DSHW, "--home", home) as terminal:
        for count in range(500, 20_001, 500):
            terminal.mark()
            store.save(map(entry, range(count - 500, count)))
            terminal.until(f"answer{count - 1}x")
            sizes[count] = terminal.process.memory_info().rss / 1e6
    detail = f"{sizes[20_000]:.0f} MB against {sizes[2000]:.0f} MB"
    yield Result("the workbench's memory after 20,000 calls", sizes[20_000] / sizes[2000], "× after 2,000", 1.2, detail)


def run(folder):
    state = os.environ["DSHW_DIR"]
    try:
        for measure in (flatness, latency, tail_memory, overhead, guarding):
            yield from measure(folder / "bridge")
    finally:
        os.environ["DSHW_DIR"] = state
