"""The demo's damaged session, which the harness would refuse and `repair` can save."""

from pathlib import Path

from dshw.sessions.dsh.writer import frame
from dshw_tui.demo.stories import WEATHER, bash, read
from dshw_tui.demo.writer import SessionWriter

_AGO_MS = 4 * 86_400_000  # older than the other troubles, which the tutorial reaches first


def write_refused(home: Path, now_ms: int) -> Path:
    """Write a session in which a power cut has left zeros in place of one tool's result, and return its log."""
    log = SessionWriter("power cut", WEATHER, now_ms - _AGO_MS)
    log.title("Calibrate the rain gauge")
    log.turn("The rain gauge reads a tenth too high. Correct it, and last month's readings too.")
    log.step("Looking at the gauge.", read("sensors/rain.py", "MM_PER_TIP = 0.3073"))
    log.step("Correcting the readings.", bash("python -m tools.rescale rain 0.909", "2,880 readings changed", 4200))
    lost = max(at for at, record in enumerate(log.records) if record["type"] == "tool/result")
    log.step("Last month's readings are corrected. The constant in sensors/rain.py is next.")
    log.turn("Go on, but first show me the wettest day.", 40_000)
    log.step("", bash("python -m tools.report --wettest", "12 November: 31.4 mm", 600))
    log.step("It was 12 November, with 31.4 mm.")
    header, before, hole, after = log.records[:1], log.records[1:lost], log.records[lost], log.records[lost + 1 :]
    path = log.save(home)
    path.write_bytes(frame(header) + frame(before) + bytes(len(frame([hole]))) + frame(after))
    return path
