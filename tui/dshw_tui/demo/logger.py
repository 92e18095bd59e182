"""The demo's run that the user can control: it waits for an approval, works a little, and then falls into a loop."""

from contextlib import AbstractContextManager
from pathlib import Path

from dshw.base import clock
from dshw_tui.demo import stories
from dshw_tui.demo.attached import ScriptedHarness
from dshw_tui.demo.stories import bash, edit, read
from dshw_tui.demo.writer import Call

_ROUNDS = 40
_SETTINGS = '[sensor]\nport = "/dev/ttyUSB0"\nbaud = 9600\n'
_TODOS = ("Restart the service", "Find why it died", "See a reading arrive")


def controlled_run(home: Path, now_ms: int, pace: float = 1) -> AbstractContextManager[None]:
    """Go on with the waiting session of a demo that was written at `now_ms`, for as long as the block lasts."""
    lag_ms = clock.now_ms() - now_ms
    return ScriptedHarness(home, stories.waiting(now_ms), lambda: clock.now_ms() - lag_ms, pace).playing(_script)


def _script(harness: ScriptedHarness) -> None:
    if not harness.ask():
        harness.step("Then I cannot restart it. Which way should I go on: run it by hand, or leave it to you?")
        return
    steps = [
        ("", _todos(done=1)),
        ("It is up. Why did it die?", bash("journalctl -u weather-logger -n1", "No such device: ttyUSB0", 1500)),
        ("", read("logger.toml", _SETTINGS)),
        ("The adapter has a new name.", edit("logger.toml", _SETTINGS, "ttyUSB0", "ttyUSB1")),
        ("", _todos(done=2)),
        *(("", bash("tail -n1 readings/today.csv", "time,celsius,humidity,wind,note", 1500)) for _ in range(_ROUNDS)),
    ]
    if all(harness.step(text, call) for text, call in steps):
        harness.step("No reading has arrived. The service may need another restart.")


def _todos(done: int) -> Call:
    statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(_TODOS)
    todos = [{"content": todo, "status": status} for todo, status in zip(_TODOS, statuses, strict=False)]
    return Call("todo_write", {"todos": todos}, "The list has been updated.")
