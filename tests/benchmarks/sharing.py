"""`dshw search`, `compare` and `export` on large homes, against the cost of only decompressing them."""

import sys

from tests.benchmarks.big_home import NEEDLE
from tests.benchmarks.measure import DSHW, Result, Terminal, medians, peak_megabytes, ratio, wall_time
from tests.benchmarks.reading import FLOOR, big_home, drop_index, on_a_long_run

LATIN, CHINESE = NEEDLE.split()


def run(folder):
    yield from searching(big_home(folder, "many"), big_home(folder, "many", 0.1))
    yield from on_a_long_run(folder, "compare session session --json", most_floors=10)
    yield from on_a_long_run(folder, "export session --format html", most_floors=14)


def searching(many, fewer):
    def first(home, *arguments):
        drop_index()
        return wall_time(DSHW, "--home", home, "search", *arguments, "--json")

    floor, latin, chinese, filtered, everywhere, tenth = medians(
        lambda: wall_time(sys.executable, FLOOR, many),
        lambda: first(many, LATIN),
        lambda: first(many, CHINESE),
        lambda: first(many, LATIN, "--filter", "tool:bash"),
        lambda: first(many, "import"),
        lambda: first(fewer, LATIN),
    )
    yield ratio("first search, 1,000 sessions", latin, floor, "× floor", 4)
    yield Result("  its memory, all processes", peak_megabytes(DSHW, "--home", many, "search", LATIN), "MB")
    yield ratio("  for two Chinese characters", chinese, floor, "× floor", 4)
    yield ratio("  with a filter, and no index", filtered, floor, "× floor", 4)
    yield ratio("  for a word that is in every session", everywhere, floor, "× floor", 4)
    yield ratio("  against a tenth of the data", latin, tenth, "×", 12)

    wall_time(DSHW, "--home", many, "sessions", "--json")
    with Terminal(DSHW, "--home", many) as app:
        app.until("Own cost")
        app.press("*import")
        yield Result("in the app, from the last key to the first hit", app.until(" hits in ") * 1000, "ms")
