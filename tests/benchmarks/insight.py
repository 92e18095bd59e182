"""`dshw usage`, `stats`, `explain`, `request` and `changes` on large homes, against only decompressing them."""

import sys

from tests.benchmarks.measure import DSHW, Result, medians, peak_megabytes, ratio, wall_time
from tests.benchmarks.reading import FLOOR, big_home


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

    long, shorter = big_home(folder, "long"), big_home(folder, "long", 0.1)
    yield from _on_a_long_run(long, shorter, ["explain", "session"], most_floors=8, most_megabytes=200)
    yield from _on_a_long_run(long, shorter, ["request", "session", "last"], most_floors=6, most_megabytes=120)
    yield from _on_a_long_run(long, shorter, ["changes", "session"])


def _on_a_long_run(long, shorter, arguments, most_floors=None, most_megabytes=None):
    def command(home):
        return DSHW, "--home", home, *arguments, "--json"

    floor, whole, tenth = medians(
        lambda: wall_time(sys.executable, FLOOR, long),
        lambda: wall_time(*command(long)),
        lambda: wall_time(*command(shorter)),
    )
    yield ratio(f"{arguments[0]} --json, 10,000 steps", whole, floor, "× floor", most_floors)
    yield Result("  its memory", peak_megabytes(*command(long)), "MB", most_megabytes)
    yield ratio("  against a tenth of the data", whole, tenth, "×", 12)
