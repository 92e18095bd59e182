"""A snapshot of 10,000 files with one changed, against `git status` in the same workspace."""

import itertools
import os
import tempfile
import time
from pathlib import Path

from dshw.snapshots.folders import SnapshotMoment, make_folder, why_no_snapshot
from dshw.snapshots.recorder import SnapshotRecorder
from tests.benchmarks.measure import Result, medians, ratio, wall_time
from tests.support.workspaces import commit_all, fill

FILES, PER_FOLDER = 10_000, 10
AN_HOUR_S = 3600


def timed(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def run(folder):
    with tempfile.TemporaryDirectory() as scratch:
        names = [f"p{n // 500}/m{n // PER_FOLDER}/f{n}.py" for n in range(FILES)]
        workspace = fill(Path(scratch, "workspace"), {name: f"# {name}\n" * 100 for name in names})
        for name in names:  # git reads a file again for as long as it is as new as the index
            os.utime(workspace / name, (time.time() - AN_HOUR_S,) * 2)
        commit_all(workspace)
        recorder, steps = SnapshotRecorder(Path(scratch, "home")), itertools.count(2)

        def snapshot(turn, step):
            fill(workspace, {names[0]: f"{turn}.{step}"})
            seconds = timed(
                recorder.take, workspace, moment := SnapshotMoment("timed", turn, step), drop_ignored=step == 1
            )
            assert why_no_snapshot(moment) is None
            return seconds

        first = snapshot(1, 1)
        status, in_turn, at_start = medians(
            lambda: wall_time("git", "-C", workspace, "status"),
            lambda: snapshot(1, next(steps)),
            lambda: snapshot(next(steps), 1),
            rounds=15,
        )
        copy = timed(make_folder, workspace, Path(scratch, "rerun"), before=SnapshotMoment("timed", 1, 1))
        recorder.close()
    yield ratio("snapshot of 10,000 files, one changed", in_turn, status, "× git status", 3)
    yield ratio("the same, at the start of a turn", at_start, status, "× git status", 3)
    yield Result("first snapshot of 10,000 files", first, "s")
    yield Result("a rerun's folder of 10,000 files", copy, "s")
