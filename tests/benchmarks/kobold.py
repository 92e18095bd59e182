"""The local model, against the fake KoboldCpp: what a call through the worker adds, and what the open panel costs."""

import json
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path

from dshw.harness.bridge_files import bridge_build
from dshw.kobold.password import generated_password
from dshw.settings.loading import config_path
from tests.benchmarks.measure import DSHW, Result, Terminal, medians, ratio, wall_time
from tests.support.kobold import Rig

PROMPT = "#write 40"  # at 25 ms a token


def direct(rig, password):
    """The least that a client can do: one unstreamed request, with no checks."""
    start, connection = time.perf_counter(), HTTPConnection("127.0.0.1", rig.port)
    body = {"messages": [{"role": "user", "content": PROMPT}], "max_tokens": 100}
    connection.request("POST", "/v1/chat/completions", json.dumps(body), {"Authorization": f"Bearer {password}"})
    assert json.load(connection.getresponse())["usage"]["completion_tokens"] == 40
    return time.perf_counter() - start


def through(worker):
    """From the line that the bridge would write to the line that it would read."""
    start, call = time.perf_counter(), {"name": "koboldcpp_run", "arguments": {"prompt": PROMPT}}
    print(json.dumps({"id": 1, "method": "tool", "params": call}), file=worker.stdin, flush=True)
    messages = (json.loads(line.lstrip("\x1e")) for line in worker.stdout)
    answer = next(message for message in messages if "id" in message)
    assert answer["result"]["usage"]["completionTokens"] == 40
    return time.perf_counter() - start


def run(folder):
    with tempfile.TemporaryDirectory() as scratch:
        rig, home = Rig(Path(scratch, "kobold")), Path(scratch, "home")
        rig.set_model(token_s=0.025)
        rig.configure()
        command = [sys.executable, "-m", "dshw.harness.worker", home, bridge_build()]
        try:
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:
                through(worker)  # launches the server
                password = generated_password()
                ours, theirs = medians(lambda: through(worker), lambda: direct(rig, password), rounds=11)
            yield ratio("a local model call through the worker", ours, theirs, "× direct", 1.03)

            with Terminal(DSHW, "--home", home) as terminal:
                terminal.until("idle stop in")
                terminal.drain(1)
                yield Result("idle with the KoboldCpp panel open", 100 * terminal.cpu_share(20), "% of a core", 2)
        finally:
            wall_time(DSHW, "kobold", "stop")
            config_path().unlink()
