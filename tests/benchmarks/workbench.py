"""The app on a pseudo-terminal: starting, key presses, following a log, and sitting idle."""

import shutil
import statistics
import sys
import time

from dshw.sessions.dsh.writer import frame
from dshw_tui.demo.writer import Call, SessionWriter
from tests.benchmarks.measure import DSHW, Result, Terminal, medians, ratio, wall_time
from tests.benchmarks.reading import big_home, drop_index
from tests.support.logs import append

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("ready")
Empty().run()
"""


def time_to(text, *command):
    with Terminal(*command) as terminal:
        return terminal.until(text)


def opened(home):
    terminal = Terminal(DSHW, "--home", home, "session")
    terminal.until("Own cost")
    terminal.drain(1)
    return terminal


def key_time(home):
    """From a key to its first pixels, walking down the waterfall and up again."""
    with opened(home) as terminal:
        times = []
        for key in ("j" * 20 + "k" * 20) * 2:
            terminal.press(key)
            times.append(terminal.until())
            terminal.drain(0.12)
        return statistics.median(times)


def transcript_key_time(home):
    """From a key to its first pixels, reading up from the end of the transcript and down again."""
    with opened(home) as terminal:
        terminal.press("GV")
        terminal.until("Transcript")
        terminal.drain(1)
        times = []
        for key in ("k" * 10 + "\x02") * 4 + ("j" * 5 + "\x06") * 3:  # with ctrl+b and ctrl+f, which turn a page
            terminal.press(key)
            times.append(terminal.until())
            terminal.drain(0.12)
        return statistics.median(times)


def follow_time(home):
    """From a write to the log until its row is on the screen."""
    log = next(home.glob("sessions/*/*/*.zstd"))
    wall_time(DSHW, "--home", home, "sessions")
    with opened(home) as terminal:
        terminal.press("G")
        times = []
        for number in range(10):
            terminal.drain(0.5 + 0.013 * number)
            terminal.mark()
            event = {"type": f"plugin:mark{number}", "seq": number, "time": int(time.time() * 1000), "data": {}}
            append(log, frame([event | {"ignorable": True}]))
            times.append(terminal.until(event["type"]))
        return statistics.median(times), max(times)


def ten_steps(folder):
    log = SessionWriter("ten steps", "/work", 1_790_000_000_000)
    log.turn("Take ten steps.")
    for _ in range(9):
        log.step("On we go.", *(Call("read", {"file_path": "a.py"}, "pass\n" * 200) for _ in range(2)))
    log.step("Done.\n\n" + "- One more point of the report.\n" * 250)  # so that there are pages to turn
    log.save(folder / "ten")
    return folder / "ten"


def run(folder):
    many, long = big_home(folder, "many"), big_home(folder, "long")
    drop_index()
    yield Result("first picker rows, no index", time_to("project-", DSHW, "--home", many) * 1000, "ms")
    wall_time(DSHW, "--home", many, "sessions")
    empty, rows, panes = medians(
        lambda: time_to("ready", sys.executable, "-c", EMPTY_APP),
        lambda: time_to("project-", DSHW, "--home", many),
        lambda: time_to("Own cost", DSHW, "--home", many),
    )
    yield ratio("first picker rows, index warm", rows, empty, "× empty app", 1.5)
    yield ratio("all panes drawn", panes, empty, "× empty app", 2.5)

    at_ten, at_ten_thousand = medians(lambda: key_time(ten_steps(folder)), lambda: key_time(long), rounds=1)
    yield ratio("a key press at 10,000 steps", at_ten_thousand, at_ten, "× at 10 steps", 1.5)

    at_ten, at_ten_thousand = transcript_key_time(ten_steps(folder)), transcript_key_time(long)
    yield ratio("a key press in the transcript at 10,000 steps", at_ten_thousand, at_ten, "× at 10 steps", 1.5)

    for name, source in (("10", ten_steps(folder)), ("10,000", long)):
        growing = shutil.copytree(source, folder / "growing")
        usual, worst = follow_time(growing)
        shutil.rmtree(growing)
        yield Result(
            f"write to screen at {name} steps, worst of 10", worst * 1000, "ms", 300, f"median {usual * 1000:.0f} ms"
        )
