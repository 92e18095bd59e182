"""What a newcomer reads: no row twice, no key that does nothing, no empty view without a way on."""

import re

import pytest

from dshw_tui.ui.palette import PaletteEntry, matching
from tests.support.played import DASHBOARD, played
from tests.support.screen import running

pytestmark = pytest.mark.anyio


async def test_the_keys_of_the_readme_lead_to_a_failure():
    async with played((80, 24)) as (screen, _):
        await screen.press("!")
        await screen.sees("Nothing stands out so far", "press esc, 1, n.")
        assert "go to row" not in screen.lines[-1]
        await screen.press("escape", "1", "n", "n")
        await screen.settled()
        await screen.press("!")
        await screen.sees("402 QUOTA", "go to row")


async def test_a_subagent_does_not_repeat_the_call_that_started_it():
    async with played(DASHBOARD) as (screen, _):
        await screen.press("/", *"reservations", "enter")
        await screen.sees("▾ subagent Check the migration", "↳ its session 17k tokens")
        assert screen.text.count("subagent Check the migration") == 1
        await screen.press("2", "f", *"kind:subagent", "enter", ";")
        await screen.sees("Prompt         ", "Model          deepseek-flash")


async def test_a_running_step_shows_what_it_is_answering():
    async with played(DASHBOARD, at_s=0.5) as (screen, _):
        await screen.sees("The log gets the answer when it is complete.", "Prompt")
        assert screen.text.count("Load all of it into SQLite.") == 2
        assert "reported no usage" not in screen.text


async def test_the_footer_says_what_the_zoom_key_would_do(demo):
    async with running(demo, DASHBOARD) as screen:
        await screen.sees("z zoom", "^p commands")
        await screen.press("z")
        await screen.sees("z unzoom")
        await screen.until(lambda: re.search(r"Fix the overdue fine +done +deepseek-v4-pro +7 steps", screen.text))
        await screen.press("z")
        await screen.pilot.resize_terminal(80, 24)
        await screen.loses("zoom")
        await screen.press("z")
        await screen.pilot.resize_terminal(*DASHBOARD)
        await screen.sees("z zoom", "6 Capabilities ─")


async def test_an_empty_trace_offers_no_keys(home):
    async with running(home) as screen:
        await screen.sees("is shown here")
        await screen.press("2")
        await screen.pilot.pause()
        assert screen.lines[-1].split() == ["z", "zoom", "?", "help", "q", "quit"]


async def test_help_wraps_beside_its_terms(demo):
    async with running(demo, DASHBOARD) as screen:
        await screen.settled()
        await screen.press("?")
        await screen.sees("│ " + " " * 17 + "unpriced", "■ stopped")


async def test_a_finding_about_the_only_candidate_names_no_side(demo):
    async with running(demo, DASHBOARD, demo=True) as screen:
        await screen.sees("│ step 1.3  A second test now fails.")


async def test_a_running_step_names_the_call_that_it_follows_and_an_acceptance_names_no_side():
    async with played((180, 50), at_s=36) as (screen, _):
        await screen.press("2", "G")
        await screen.sees("Result of read skipped.csv", "│ step 2.4  432 of 52,560")


def test_the_palette_wants_every_word_and_no_scattered_letters():
    names = ["Next problem in the trace", "profile export: Write one", "Export the session"]
    entries = [PaletteEntry(name, "", print) for name in names] + [PaletteEntry("导出会话", "e", print, also="export")]
    assert [entry.name for entry in matching(entries, "expo")] == [names[2], "导出会话", names[1]]
    assert [entry.name for entry in matching(entries, "SESSION  ex")] == [names[2]]
    assert [entry.name for entry in matching(entries, "会话")] == ["导出会话"]
