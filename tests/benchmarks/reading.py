"""`dshw sessions` and `dshw trace` on large homes, against the cost of only decompressing them."""

import os
import sys
from pathlib import Path

from tests.benchmarks.big_home import write_home
from tests.benchmarks.measure import DSHW, Result, medians, peak_megabytes, ratio, wall_time

FLOOR = Path(__file__).with_name("floor.py")


def big_home(folder, shape, scale=1):
    home = folder / f"{shape}-{scale}"
    if not home.exists():
        write_home(shape, home, scale)
    return home


def drop_index():
    for cache in ("index.sqlite", "marks.sqlite", "stats.sqlite"):
        Path(os.environ["DSHW_DIR"], cache).unlink(missing_ok=True)


def cold(*command):
    drop_index()
    return wall_time(*command)


def on_a_long_run(folder, arguments, most_floors=None, most_megabytes=None):
    """Time a command on 10,000 steps, with no index and with the one that listing the sessions leaves."""
    long, shorter = big_home(folder, "long"), big_home(folder, "long", 0.1)

    def command(home):
        return DSHW, "--home", home, *arguments.split()

    def listed(home):
        wall_time(DSHW, "--home", home, "sessions", "--json")
        return wall_time(*command(home))

    floor, unlisted, whole, tenth = medians(
        lambda: wall_time(sys.executable, FLOOR, long),
        lambda: cold(*command(long)),
        lambda: listed(long),
        lambda: listed(shorter),
        rounds=3,
    )
    yield ratio(f"{arguments}, 10,000 steps", whole, floor, "× floor", most_floors)
    yield ratio("  with no index", unlisted, floor, "× floor", most_floors)
    yield Result("  its memory", peak_megabytes(*command(long)), "MB", most_megabytes)
    yield ratio("  against a tenth of the data", whole, tenth, "×", 12)


def run(folder):
    def sessions(home):
        return DSHW, "--home", home, "sessions", "--json"

    many, fewer = big_home(folder, "many"), big_home(folder, "many", 0.1)
    floor, first, warm, tenth = medians(
        lambda: wall_time(sys.executable, FLOOR, many),
        lambda: cold(*sessions(many)),
        lambda: wall_time(*sessions(many)),
        lambda: cold(*sessions(fewer)),
    )
    yield ratio("sessions --json, 1,000 sessions, no index", first, floor, "× floor", 3)
    drop_index()
    yield Result("  its memory, all processes", peak_megabytes(*sessions(many)), "MB", 150)
    yield ratio("  with a warm index", warm, floor, "× floor", 0.3)
    yield ratio("  against a tenth of the data", first, tenth, "×", 12)

    listed = DSHW, "--home", many, "sessions"
    floor, first, warm, examined, cached = medians(
        lambda: wall_time(sys.executable, FLOOR, many),
        lambda: cold(*listed),
        lambda: wall_time(*listed),
        lambda: cold(*listed, "is:problem"),
        lambda: wall_time(*listed, "is:problem"),
    )
    yield ratio("sessions with marks, 1,000 sessions, no caches", first, floor, "× floor", 3)
    yield ratio("  with warm caches", warm, floor, "× floor", 0.3)
    yield ratio("sessions is:problem, which examines every log", examined, floor, "× floor", 12)
    yield ratio("  with warm caches", cached, floor, "× floor", 0.3)

    yield from on_a_long_run(folder, "trace session --json", most_floors=6, most_megabytes=150)
