"""The run that the demo plays. Like the other stories, it is all made up."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dshw.base import clock
from dshw_tui.demo import decisions
from dshw_tui.demo.cues import Cue, catch_up, playing
from dshw_tui.demo.stage import RunSchedule
from dshw_tui.demo.stories import WEATHER, bash, edit, read
from dshw_tui.demo.writer import Call, SessionWriter

TITLE = "Move the readings to SQLite"

_EARLIER_MS, _UNDER_WAY_MS = 45_000, 1_500
_SLOW_ENOUGH_TO_READ = 4
_LOADER = 'def celsius(text: str) -> float:\n    return float(text)\n\n\nSOURCES = ["readings/2025"]\n'
_WITH_LOGBOOK = ('["readings/2025"]', '["readings/2025", "logbook.csv"]')


@contextmanager
def playing_run(home: Path) -> Iterator[None]:
    """Play the run in `home`, in real time, for as long as the block lasts."""
    now_ms = clock.now_ms()
    with scripted_run(home, now_ms) as cues, playing(catch_up(cues, now_ms)):
        yield


@contextmanager
def scripted_run(home: Path, now_ms: int) -> Iterator[list[Cue]]:
    """Yield the cues of the whole run, from before `now_ms` until about a minute after. Nothing is written yet."""
    with ExitStack() as stack:
        schedule = RunSchedule(home, stack)
        _script(schedule, now_ms)
        yield list(schedule.cues(now_ms))


def _script(schedule: RunSchedule, now_ms: int) -> None:
    """Script the run so that at `now_ms` its first turn is over and its second has just begun."""
    log = schedule.add_log(SessionWriter("sqlite", WEATHER, now_ms - _EARLIER_MS))
    log.add_tool("koboldcpp_run", "Hand a text task to the local model.")
    log.add_tool("koboldcpp_vision", "Have the local model look at an image.")
    log.title(TITLE)
    _take_stock(schedule, log)
    log.pace = _SLOW_ENOUGH_TO_READ
    log.turn("Load all of it into SQLite. No reading may be lost.", now_ms - _UNDER_WAY_MS - log.time_ms)
    _ask_for_help(schedule, log)
    _claim_too_much(schedule, log)
    _put_it_right(schedule, log)


def _take_stock(schedule: RunSchedule, log: SessionWriter) -> None:
    log.turn("What readings do we have for 2025?")
    log.step("", bash("cat readings/2025/*.csv logbook.csv | wc -l", "52560", 700))
    page = Call("koboldcpp_vision", {"image_paths": ["logbook.jpg"]}, "Sensor swapped on 3 March.", 4300)
    log.step("There is also a photo of the logbook.", page)
    schedule.add_local_job(log, page, "Describe the image for a reader who cannot see it", tokens=131, images=1)
    log.step("There are 52,560 readings, one every ten minutes. The sensor was swapped on 3 March.", ends_turn=False)
    schedule.add_review(log, "BCB")


def _ask_for_help(schedule: RunSchedule, log: SessionWriter) -> None:
    survey = Call("subagent", {"description": "Survey the CSV files", "prompt": "Do all files have the same columns?"})
    log.begin_step()
    thought = (
        "The sensor changed in March, so the files may differ. A subagent can check while I keep my context small."
    )
    log.answer("", survey, think=thought)
    child = schedule.add_log(log.subagent(survey.arguments["description"]))
    child.pace = _SLOW_ENOUGH_TO_READ
    child.turn(survey.arguments["prompt"])
    child.step("", bash("head -qn1 readings/2025/*.csv | uniq -c", "365 time,celsius,humidity,wind,note", 900))
    child.step(report := "All 365 files have the same five columns. The last holds notes in free text.")
    survey.output, survey.ms = report, child.time_ms + 20 - log.time_ms
    log.finish_step(survey)

    prompt = "Tag each of these 86 notes as fault, repair or weather"
    tagging = Call("koboldcpp_run", {"prompt": prompt}, "fault 12, repair 5, weather 69", 6500)
    log.step("Tagging the notes is routine work, so the local model can do it for free.", tagging)
    schedule.add_local_job(log, tagging, prompt, tokens=238)


def _claim_too_much(schedule: RunSchedule, log: SessionWriter) -> None:
    log.step(
        "I will add the logbook to the loader, and start from an empty database.",
        edit("load.py", _LOADER, *_WITH_LOGBOOK),
        decisions.denied(decisions.STRAY_SPACE),
    )
    log.step(
        "That had a stray space, and the guard was right to stop it.",
        bash("python load.py --fresh", "Loaded 52128 rows into readings.db.\nSkipped 432 lines.", 2400),
    )
    log.step("Done. Every reading of 2025 is now in readings.db.", ends_turn=False)
    schedule.add_review(log, "KQP", ("2.4", "432 of 52,560 lines were skipped.", "Load those, and compare the counts."))


def _put_it_right(schedule: RunSchedule, log: SessionWriter) -> None:
    log.step(
        "",
        read("skipped.csv", '2025-03-03 00:00,"4,5",81,2.0,\n2025-03-03 00:10,"4,4",81,2.0,\n'),
        think="I said that it was done without reading the last line of the output. What do those lines share?",
    )
    log.step(
        "For three days the new sensor wrote a decimal comma.",
        edit("load.py", _LOADER.replace(*_WITH_LOGBOOK), "float(text)", 'float(text.replace(",", "."))'),
        bash("python load.py --fresh", "Loaded 52560 rows into readings.db.\nSkipped 0 lines.", 2400),
    )
    log.step("All 52,560 readings are in readings.db now, which is the number of lines in the files.", ends_turn=False)
    schedule.add_review(log, "BAB")
