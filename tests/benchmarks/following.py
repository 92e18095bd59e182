"""The processor time that the workbench takes while a harness writes three steps a second."""

import os
import random
import shutil
import subprocess
import tarfile
import time
from io import BytesIO
from pathlib import Path

from tests.benchmarks.big_home import START_MS, Writer, sample_text
from tests.benchmarks.measure import DSHW, Terminal, medians, ratio, wall_time
from tests.support.logs import append
from tests.support.paths import ROOT

_STEPS_A_SECOND, _STEPS_A_TURN = 3, 20
_SECONDS = 10
_RELEASE_0_1_0 = "1d83162"


class LiveRun:
    """A session of `steps` finished steps, whose next turn is written in real time."""

    def __init__(self, home, steps):
        self.home = home
        self._writer = Writer(random.Random(1), sample_text(), "/srv/demo/live", START_MS)
        self._turns = steps // _STEPS_A_TURN
        for turn in range(self._turns):
            self._writer.turn(turn + 1, _STEPS_A_TURN, needle=False)
        self._log = Path(home, "sessions", "--srv-demo-live--", self._writer.id, "session.v4.jsonl.zstd")
        self._log.parent.mkdir(parents=True)
        self._finished = b"".join(self._writer.frames)

    def cpu_share(self, seconds, command=(DSHW,)):
        """Follow the run from its end, and return the share of a core that the workbench took."""
        writer, steps = self._writer, seconds * _STEPS_A_SECOND
        self._log.write_bytes(self._finished)
        wall_time(*command, "--home", self.home, "sessions", "--json")
        seq = writer.seq
        writer.frames, writer.time = [], int(time.time() * 1000) - 600_000
        writer.rng.seed(2)  # so that a short run and a long one go on alike
        writer.turn(self._turns + 1, steps + 2, needle=False)
        writer.seq = seq
        first, second, *frames, _ = writer.frames
        with self._log.with_name("session.lock").open("w"), Terminal(*command, "--home", self.home, "session") as app:
            app.until("Own cost")
            app.press("G")
            for frame in (first, second):  # the picker's threads read the whole log when it first goes live
                append(self._log, frame)
                while app.cpu_share(1) > 0.15:
                    pass
            before, began = app.cpu_seconds, time.monotonic()
            for number, frame in enumerate(frames, 1):
                append(self._log, frame)
                time.sleep(max(0, began + seconds * number / len(frames) - time.monotonic()))
                app.drain(0)
            return (app.cpu_seconds - before) / seconds


def released_command(folder):
    """Return the command that runs 0.1.0 from its source, with stores of its own. It needs a clone's history."""
    source = folder / "release-0.1.0"
    archive = subprocess.run(
        ["git", "archive", _RELEASE_0_1_0, "core", "tui"], cwd=ROOT, capture_output=True, check=True
    )
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(source, filter="data")
    path = os.pathsep.join([str(source / "core"), str(source / "tui")])
    return "env", f"PYTHONPATH={path}", f"DSHW_DIR={source / 'state'}", DSHW


def run(folder):
    shutil.rmtree(folder / "live", ignore_errors=True)
    short, long = LiveRun(folder / "live" / "short", 20), LiveRun(folder / "live" / "long", 10_000)
    released = released_command(folder / "live")
    before, at_twenty, at_ten_thousand = medians(
        lambda: short.cpu_share(_SECONDS, released),
        lambda: short.cpu_share(_SECONDS),
        lambda: long.cpu_share(_SECONDS),
        rounds=3,
    )
    yield ratio("CPU a second, following at 10,000 steps", at_ten_thousand, at_twenty, "× at 20 steps", 1.2)
    yield ratio("CPU a second, following at 20 steps", at_twenty, before, "× release 0.1.0", 0.6)
