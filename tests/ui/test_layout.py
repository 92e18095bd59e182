"""The screen gives its room to what has something to show, and to what the user asks for."""

import shutil

import pytest

from dshw.base.paths import data_dir
from dshw.harness.bridge_files import FOLDER, LOADER
from dshw.judge.feature import STORE_FILE
from dshw_tui.demo.stores import fill_stores
from dshw_tui.ui.bars import ButtonBar
from dshw_tui.ui.saved_state import load_state, state_path
from dshw_tui.ui.vacancies import VacancyLines
from tests.support.logs import NOW_MS, simple
from tests.support.paths import ROOT
from tests.support.screen import running

pytestmark = pytest.mark.anyio

WIDE, MEDIUM = (160, 45), (120, 32)


@pytest.fixture
def one_run(home):
    simple().save(home)
    return home


def in_view(screen):
    return sorted(pane.NUMBER for pane in screen.app.pane_layout.in_view)


async def test_an_empty_pane_is_a_line_until_it_is_visited_or_has_something(one_run, write_config):
    async with running(one_run, WIDE) as screen:
        await screen.sees("3 Capture  Not attached. ^o", "4 KoboldCpp  ^o sets up", "5 Judge  No verdicts yet. ^o")
        assert screen.app.trace.size.height == 45 - 3  # the footer, and two lines
        await screen.press("5")
        await screen.sees("To score two sessions")
        assert in_view(screen) == [1, 2, 5, 6]
        await screen.pilot.click(screen.app.query(VacancyLines).last())
        await screen.until(lambda: screen.capture.has_focus_within)
        await screen.press("2")
        assert in_view(screen) == [1, 2, 6]

        await screen.pilot.resize_terminal(*MEDIUM)
        await screen.press("5", "4", "1")
        assert in_view(screen) == [1, 2]

        await screen.pilot.resize_terminal(*WIDE)
        (one_run / FOLDER).mkdir()
        (one_run / FOLDER / LOADER).touch()
        await screen.until(lambda: in_view(screen) == [1, 2, 3, 6])
        (data_dir() / STORE_FILE).write_text("no database" * 100)
        await screen.sees("─ 5 Judge", "✗")


async def test_what_was_stored_keeps_its_pane_open_in_a_detached_home(demo):
    fill_stores(demo, NOW_MS)
    shutil.rmtree(demo / FOLDER, ignore_errors=True)
    async with running(demo, WIDE) as screen:
        await screen.sees("─ 3 Capture", "─ 5 Judge", "4 KoboldCpp  ^o sets up")


async def test_a_hidden_pane_stays_one_digit_away_and_is_remembered(one_run):
    async with running(one_run, MEDIUM) as screen:
        await screen.settled()
        await screen.press("6", "1", "_")
        await screen.sees("(1 Sessions)", "Sessions is hidden. 1 shows it")
        assert (in_view(screen), screen.app.trace.size.width) == ([2], 120)
        await screen.press("shift+tab")
        assert screen.capabilities.has_focus_within
        await screen.press("_", "_")
        assert screen.toasts[-1] == "No other pane has anything to show."
    async with running(one_run, WIDE) as screen:
        await screen.sees("(1 Sessions)", "(6 Capabilities)", "4 KoboldCpp  ^o sets up", "Own cost")
        assert in_view(screen) == [2]
        await screen.press("1")
        assert in_view(screen) == [1, 2]
        await screen.press("enter")
        assert in_view(screen) == [2]
        await screen.press("1", "_", "2", "_")
        await screen.until(lambda: screen.app.picker.outer_size.width == 160)
    assert load_state().hidden == (2, 6)


async def test_the_part_in_focus_is_resized_and_stays_so(one_run):
    def is_as_left():
        trace = screen.app.trace
        return screen.app.picker.outer_size.width == 48 and 3 <= trace.waterfall.size.height <= 12

    async def changes(keys, widget, dimension):
        await screen.press(*keys[:-1])
        await screen.pilot.pause()
        before = getattr(widget.outer_size, dimension)
        await screen.press(keys[-1])
        await screen.until(lambda: getattr(widget.outer_size, dimension) != before)
        return getattr(widget.outer_size, dimension) - before

    async with running(one_run, WIDE) as screen:
        await screen.settled()
        trace = screen.app.trace
        assert await changes("1{", trace, "width") > 0
        assert await changes("2}", trace.waterfall, "height") > 0
        assert await changes(["enter", "}"], trace.inspector, "height") > 0
        assert await changes("5}", trace, "height") < 0
        await screen.press("2", *"{" * 6)
        await screen.until(is_as_left)
    async with running(one_run, WIDE) as screen:
        await screen.until(is_as_left)
        await screen.press("1", "z", "}")
        assert screen.toasts == ["This already fills the screen."]


@pytest.mark.parametrize("layout", ['"hidden":[1,2,3,4,5,6,99],"sizes":{"side":900,"inspector":-900,"x":1}', None])
async def test_the_first_release_s_file_and_a_wild_one_both_open(one_run, layout):
    data_dir().mkdir(parents=True, exist_ok=True)
    released = (ROOT / "tests/promises/0.1.0/workbench.json").read_text()
    state_path().write_text(released.replace('"zoomed":true', layout) if layout else released)
    async with running(one_run, MEDIUM) as screen:
        await screen.sees("─ 3 Capture")
        await screen.press("2")
        await screen.sees("Own cost")
    assert (load_state().sizes, load_state().order) == ({}, "cost")


def test_in_a_crowded_footer_quit_gives_way_to_the_first_keys():
    def buttons(*labels):
        return [([(label, "plain")], print) for label in labels]

    bar = ButtonBar()
    keys = buttons("enter open", "n trouble", "/ filter", "! findings")
    bar.set_buttons(keys, buttons("today $12.40 of $20.00", "? help", "q quit"), buttons("^n ◆1 ●1"))
    narrow, wide = ("".join(text for text, _ in bar._lay_out(width)) for width in (80, 120))
    assert (len(narrow), "/ filter" in narrow, "? help" in narrow, "q quit" in narrow) == (80, True, True, False)
    assert "q quit" in wide
