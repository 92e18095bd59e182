"""The repair screen."""

from pathlib import Path

import pytest

import dshw
from dshw.repair.outcome import Repair
from dshw.sessions import problems
from dshw.sessions.dsh.blockers import find_blockers
from dshw_tui.demo.refused import write_refused
from dshw_tui.repair import text
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.text.lines import text_of
from tests.support.logs import NOW_MS, plain, put, simple
from tests.support.screen import running


@pytest.fixture(autouse=True)
def no_harness(write_config):
    write_config("plugins: {harness: no-such-dsh}")


@pytest.mark.anyio
async def test_one_key_previews_and_enter_repairs_and_then_goes_to_the_copy(home, tmp_path):
    write_refused(home, NOW_MS)
    async with running(home) as screen:
        await screen.sees("Calibrate the rain gauge")
        await screen.press("ctrl+r")
        await screen.sees("2 turns · 2 prompts · 5 answers · 2 tool results", "unknown outcome: 1", "Write the copy.")
        await screen.sees("at turn 1, step 2: 1", "a new, empty folder")
        assert len(dshw.Home(home).sessions()) == 1

        await screen.press("i")
        await screen.type("nowhere")
        await screen.press("enter")
        await screen.until(lambda: any("nowhere is not a folder" in toast for toast in screen.toasts))
        await screen.press("i", ".", "enter")
        await screen.loses("a new, empty folder")
        await screen.sees("Write the copy.")

        await screen.press("enter")
        await screen.sees("No harness has checked it.", "For one task", "Go to the copy.")
        await screen.press("y")
        assert screen.app.clipboard.endswith(" web")
        picker = screen.app.pane(SessionsPane)
        await screen.press("enter")
        await screen.until(lambda: picker.selected and picker.selected.origin, "the copy to be selected")
        assert screen.app.trace.source == picker.selected.folder
        assert Path(picker.selected.cwd) == Path.cwd()


@pytest.mark.parametrize(
    "fault",
    [problems.no_header(), problems.later_event("x", 1), problems.lone_surrogate("x", 1), problems.bad_header("id")],
)
def test_a_repair_says_what_is_wrong_without_advising_a_repair(fault):
    repair = Repair(source=dshw.Session(id="a", log="a", status="done"), faults=[fault])
    assert "dshw repair" in fault.message
    assert not any("dshw repair" in text_of(line) for line in (*text.preview(repair), *text.summary(repair)))


@pytest.mark.anyio
async def test_a_stray_file_is_moved_only_by_a_key_of_its_own(home, tmp_path):
    for name in ("one", "two"):
        simple(name, ago_ms=7_200_000).save(home)
    stray = put(home, log := simple("stray", cwd=str(tmp_path)), plain(log.records), "session.v4.jsonl")
    async with running(home) as screen:
        await screen.sees("Title of stray")
        await screen.press("ctrl+r")
        await screen.sees("cannot use this home", "Write the copy.")
        await screen.press("enter")
        await screen.sees("Move what blocks the home to", "set-aside")
        assert stray.exists()
        await screen.press("enter")
        await screen.sees("Moved 1 item")
        assert (stray.exists(), find_blockers(home)) == (False, [])
