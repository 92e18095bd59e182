"""The recorder's processor time: for a streamed answer as it grows, and for a step as the conversation does."""

import os
import tempfile
import time
from pathlib import Path

from dshw.capture.recorder import Recorder
from dshw.settings import Config
from tests.benchmarks.measure import medians, ratio
from tests.support.calls import TOOLS, message

SENTENCE = "The handler reads the `token` from the request, and passes it to `check(user, token)`.\n"
BURST_S, SENTENCES_A_BURST = 0.02, 10  # about 40,000 characters a second, which no model reaches
SHORT, LONG = 50, 400  # bursts
STEP_S, STEPS = 0.03, 100


def processor_time(folder, report):
    """Of this process, while `report(add)` tells a recorder of some calls."""
    os.environ["DSHW_DIR"] = tempfile.mkdtemp(dir=folder)
    start, recorder = time.process_time(), Recorder(Path(folder, "home"), Config(), lambda receipt: None)
    report(recorder.add)
    recorder.close()
    return time.process_time() - start


def begin(add, number, keep, messages):
    options = {"sessionId": "s", "provider": "p", "model": "m", "tools": TOOLS}
    request = {"slot": 0, "keep": keep, "messages": messages, "names": list(options)}
    add("call_begin", request | {"changed": {} if keep else options, "call": number, "time": number})


def end(add, number, text):
    block = {"type": "block-end", "index": 0, "block": {"type": "text", "text": text}}
    add("call_end", {"call": number, "time": number, "chunks": [block, {"type": "finish", "reason": {"kind": "stop"}}]})


def answer(bursts):
    def report(add):
        begin(add, 1, 0, [message("Explain.")])
        for _ in range(bursts):
            chunks = [{"type": "text-delta", "index": 0, "text": SENTENCE}] * SENTENCES_A_BURST
            add("call_chunks", {"call": 1, "chunks": chunks})
            time.sleep(BURST_S)
        end(add, 1, SENTENCE * SENTENCES_A_BURST * bursts)

    return report


def conversation(steps):
    def report(add):
        for step in range(steps):
            shown = "DB_PASSWORD=Kq7zWm4rTx9b" if step == 1 else SENTENCE * 10
            begin(add, step, 2 * step, [message(f"Step {step}.", "assistant"), message(f"{step}: {shown}")])
            end(add, step, f"Step {step + 1}.")
            time.sleep(STEP_S)

    return report


def run(folder):
    state = os.environ["DSHW_DIR"]
    try:
        reports = answer(SHORT), answer(LONG), conversation(STEPS // 4), conversation(STEPS)
        short, long, few, many = medians(
            *(lambda each=each: processor_time(folder, each) for each in reports), rounds=3
        )
    finally:
        os.environ["DSHW_DIR"] = state
    yield ratio(
        f"recording an answer {LONG // SHORT} times as long", long, short * LONG / SHORT, "× per character", 1.3
    )
    yield ratio("recording 4 times as many steps", many, few * 4, "× per step", 1.3)
