"""Keys that arrive in one burst, as over a slow link, do what they do one by one."""

from pathlib import Path

import pytest

import dshw
from tests.support.logs import simple
from tests.support.screen import running

pytestmark = pytest.mark.anyio


async def test_each_question_of_a_job_gets_its_own_answer(home):
    async with running(home) as screen:
        await screen.press("P")
        await screen.sees("Pick a job")
        screen.burst("enter", *"quick", "enter", *"tool", "enter", *"quay")
        await screen.sees("in the folder quay")


@pytest.mark.parametrize(("typed", "turns"), [("", 2), ("1", 1)])
async def test_a_bundle_gets_its_turns_and_then_its_name(home, typed, turns):
    log = simple()
    log.turn("Go on")
    log.step("Done.")
    log.save(home)
    async with running(home) as screen:
        await screen.settled()
        screen.burst("e", "G", "enter", *typed, "enter", "ctrl+u", *"bug.dshw.zip", "enter")
        await screen.until(lambda: any("bug.dshw.zip. Redacted" in toast for toast in screen.toasts))
    assert [session.turns for session in dshw.Home(Path("bug.dshw.zip")).sessions()] == [turns]


@pytest.mark.parametrize(("before", "moves"), [("2", "j"), ("2", "n"), ("2G", "h"), ("3a", "k")])
async def test_the_row_that_was_moved_to_is_copied(demo, before, moves):
    async def copied(screen, *keys):
        screen.app.copy_to_clipboard("")
        screen.burst(*keys, "y")
        await screen.until(lambda: screen.app.clipboard, "the copy")
        return screen.app.clipboard

    async with running(demo, demo=True) as screen:
        await screen.settled()
        await screen.press(*before)
        await screen.until(lambda: screen.app.focused.length > 1, "the rows")
        left = await copied(screen)
        at_once = await copied(screen, *moves)
        assert left != at_once == await copied(screen)


@pytest.mark.parametrize("key", "eYV!")
async def test_a_view_is_of_the_session_that_was_moved_to(home, key):
    simple("left", ago_ms=10_000).save(home)
    wanted = simple("wanted", ago_ms=20_000).save(home)
    async with running(home) as screen:
        await screen.settled()
        sources = []
        push = screen.app.push_screen
        screen.app.push_screen = lambda view: (sources.append(screen.app.trace.source), push(view))
        screen.burst("1", "j", "2", key)
        await screen.until(lambda: sources, "the view")
    assert sources == [wanted.parent]


async def test_the_keys_after_the_help_is_closed_are_for_the_pane(demo):
    async with running(demo) as screen:
        await screen.settled()
        screen.burst("1", "?", "escape", "/", *"queue", "enter")
        await screen.sees("Sessions  / queue ")
