"""`dshw fork` near the end of 10,000 steps, against the cost of only decompressing them."""

import shutil
import sys
import tempfile
from pathlib import Path

import dshw
from tests.benchmarks.measure import DSHW, Result, medians, peak_megabytes, ratio, wall_time
from tests.benchmarks.reading import FLOOR, big_home


def run(folder):
    source = big_home(folder, "long")
    (session,) = dshw.Home(source).sessions()
    with tempfile.TemporaryDirectory() as scratch:
        home, workspace = Path(shutil.copytree(source, Path(scratch, "home"))), Path(scratch, "workspace")
        workspace.mkdir()
        fork = DSHW, "--home", home, "fork", session.id, "--at", f"{session.turns}.1", "--json"
        floor, in_place, moved = medians(
            lambda: wall_time(sys.executable, FLOOR, source),
            lambda: wall_time(*fork),
            lambda: wall_time(*fork, "--dir", workspace),
        )
        yield ratio("fork, 10,000 steps", in_place, floor, "× floor", 12)
        yield ratio("  into another folder, with its paths replaced", moved, floor, "× floor", 12)
        yield Result("  its memory", peak_megabytes(*fork), "MB", 150)
