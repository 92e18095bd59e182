"""`dshw replay`, against the same run on the scripted model at pace 0, each with its start of the harness."""

import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.measure import DSHW, ROUNDS, Result, medians, ratio, wall_time
from tests.support.harness import SWITCHED_OFF
from tests.support.plugins import write
from tests.support.scripted_model import Call, Reply, ScriptedModel

SHORT, LONG = 10, 200  # steps
BUNDLES = 20


def replies(steps):
    calls = Call("read", {"file_path": "notes.txt"}), Call("bash", {"description": "Count", "command": "wc notes.txt"})
    return [*(Reply("Looking.", "One more look.", (calls[step % 2],)) for step in range(steps - 1)), Reply("Done.")]


def real_run(scratch, script, keep=None):
    """The harness's own command in a new home, as a replay's is. With `keep`, the run is saved there as a bundle."""
    with tempfile.TemporaryDirectory() as home, ScriptedModel(0) as model:
        model.on("Look.", *script)
        variables = [
            f"DSH_HOME={home}",
            f"DEEPSEEK_BASE_URL={model.url}",
            "DEEPSEEK_API_KEY=x",
            "DSH_TELEMETRY_DISABLED=1",
        ]
        dsh = [Path(sys.executable).with_name("dsh"), "headless", "--patch", scratch / "offline.yml", "Look."]
        seconds = wall_time("env", "-C", scratch / "work", *variables, *dsh)
        if keep:
            wall_time(DSHW, "export", next(Path(home).glob("sessions/*/*/")), "--format", "bundle", "-o", keep)
        return seconds


def run(folder):
    with tempfile.TemporaryDirectory() as name:
        offline = [{"id": row, "disabled": True} for row in (*SWITCHED_OFF, "deepseek-account", "session-title-llm")]
        scratch = write(Path(name), {"offline.yml": offline, "work/notes.txt": "A line of notes.\n" * 50})
        os.environ["PKG_NATIVE_CACHE_PATH"] = str(scratch / "unpacked")  # the same for both sides
        replay = partial(wall_time, DSHW, "replay", "--json")
        for steps, rounds in ((SHORT, ROUNDS), (LONG, 3)):  # a long run starts a hundred shells
            real_run(scratch, replies(steps), bundle := scratch / f"{steps}.zip")
            real, again = medians(partial(real_run, scratch, replies(steps)), partial(replay, bundle), rounds=rounds)
            yield ratio(f"replay of {steps} steps", again, real, "× the run", 1.3)

        short, slow = scratch / f"{SHORT}.zip", scratch / "slow.zip"
        nap = Reply(calls=(Call("bash", {"description": "Wait", "command": "sleep 5"}),))
        real_run(scratch, [*[Reply("Busy", status=500)] * 3, nap, *replies(SHORT - 1)], slow)
        (many := scratch / "many").mkdir()
        for number in range(BUNDLES):
            shutil.copyfile(short, many / f"{number}.zip")
        one, waited, together = medians(*(partial(replay, each) for each in (short, slow, many)))
    yield ratio("replay of a run with 8 s of retries and sleep", waited, one, "× without", 1.3)
    detail = f"{together * 1000:.0f} ms against {one * 1000:.0f} ms for one"
    yield Result(f"{BUNDLES} bundles in one command", together / one / BUNDLES, "× one by one", 0.25, detail)
