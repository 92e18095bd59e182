"""`dshw usage`, `stats`, `explain`, `request` and `changes` on large homes, against only decompressing them."""

import sys

from tests.benchmarks.measure import DSHW, Result, medians, peak_megabytes, ratio, wall_time
from tests.benchmarks.reading import FLOOR, big_home, on_a_long_run


def run(folder):
    many = big_home(folder, "many")
    usage = DSHW, "--home", many, "usage", "--json"
    wall_time(*usage)  # fills the index
    floor, warm = medians(lambda: wall_time(sys.executable, FLOOR, many), lambda: wall_time(*usage))
    yield ratio("usage --json, 1,000 sessions, warm index", warm, floor, "× floor", 0.3)

    stats = DSHW, "--home", many, "stats", "--json"
    first = wall_time(*stats)
    floor, warm = medians(lambda: wall_time(sys.executable, FLOOR, many), lambda: wall_time(*stats))
    yield ratio("stats --json, 1,000 sessions, warm", warm, floor, "× floor", 1)
    yield Result("  its memory", peak_megabytes(*stats), "MB")
    yield ratio("  the first time, which reads every log", first, floor, "× floor", None)

    yield from on_a_long_run(folder, "explain session --json", most_floors=8, most_megabytes=200)
    yield from on_a_long_run(folder, "request session last --json", most_floors=6, most_megabytes=120)
    yield from on_a_long_run(folder, "changes session --json")
