"""Inputs just below each limit, and homes of ten times the usual size. Each run has a cap on memory and time."""

import os
import tempfile
from pathlib import Path
from unittest import mock

from tests.benchmarks.measure import ratio
from tests.benchmarks.reading import big_home, drop_index
from tests.e2e.stress.sizes import LIMITS, capped

CAPS = {"megabytes": 1200, "cpu_s": 120}


def below(make, share):
    limit, refusal = LIMITS[make]
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, DSHW_DIR=f"{folder}/state"):
        done = capped(make(Path(folder), int(limit * share)), **CAPS)
    assert refusal not in done.said, done.said
    assert not done.said.startswith('{"error"'), done.said
    return done.cpu_s


def cold(home, *args):
    drop_index()
    return capped(("--home", home, *args), **CAPS).cpu_s


def run(folder):
    for make in LIMITS:
        name = make.__name__.replace("_", " ")
        yield ratio(f"{name} at 99% of its limit", below(make, 0.99), below(make, 0.099), "× a tenth", 12)
    jobs = {
        "many": ("10,000 sessions", [("sessions",), ("usage",), ("search", "nowhere-to-be-found")]),
        "long": ("100,000 steps", [("trace", "session"), ("explain", "session"), ("changes", "session")]),
    }
    for shape, (size, commands) in jobs.items():
        usual, tenfold = big_home(folder, shape), big_home(folder, shape, 10)
        for args in commands:
            yield ratio(f"{args[0]}, {size}", cold(tenfold, *args), cold(usual, *args), "× a tenth", 13)
