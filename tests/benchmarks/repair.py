"""`dshw repair` on a long log with a hole in it, against the cost of only decompressing that log."""

import shutil
import sys

from tests.benchmarks.measure import DSHW, Result, medians, peak_megabytes, ratio, wall_time
from tests.benchmarks.reading import FLOOR, big_home


def run(folder):
    def damaged(scale):
        """Return a sound home, and a function that gives a command for a fresh, damaged copy of it."""
        sound, home = big_home(folder, "long", scale), folder / "damaged"

        def command(listed):
            shutil.rmtree(home, ignore_errors=True)
            (log,) = shutil.copytree(sound, home).glob("sessions/*/*/*.zstd")
            with log.open("r+b") as file:
                file.seek(log.stat().st_size // 2)
                file.write(bytes(4096))
            if listed:  # as it is once the user has found the session
                wall_time(DSHW, "--home", home, "sessions", "--json")
            return DSHW, "--home", home, "repair", log.parent.name, "--json", "--no-check"

        return sound, command

    (sound, long), (_, shorter) = damaged(1), damaged(0.1)
    floor, whole, cold, tenth = medians(
        lambda: wall_time(sys.executable, FLOOR, sound),
        lambda: wall_time(*long(listed=True)),
        lambda: wall_time(*long(listed=False)),
        lambda: wall_time(*shorter(listed=True)),
    )
    yield ratio("repair --no-check, 10,000 steps", whole, floor, "× floor", 12)
    yield ratio("  with no index", cold, floor, "× floor", 12)
    yield Result("  its memory", peak_megabytes(*long(listed=False)), "MB", 150)
    yield ratio("  against a tenth of the data", whole, tenth, "×", 12)
