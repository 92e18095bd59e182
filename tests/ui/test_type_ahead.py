"""Answers to several prompts in one burst, as over a slow link."""

from pathlib import Path

import pytest
from textual.events import Key

import dshw
from tests.support.logs import simple
from tests.support.screen import running

pytestmark = pytest.mark.anyio


def burst(screen, *keys):
    for key in keys:
        screen.app.post_message(Key(key, key if len(key) == 1 else None))


async def test_each_question_of_a_job_gets_its_own_answer(home):
    async with running(home) as screen:
        await screen.press("P")
        await screen.sees("Pick a job")
        burst(screen, "enter", *"quick", "enter", *"tool", "enter", *"quay")
        await screen.sees("in the folder quay")


@pytest.mark.parametrize(("typed", "turns"), [("", 2), ("1", 1)])
async def test_a_bundle_gets_its_turns_and_then_its_name(home, typed, turns):
    log = simple()
    log.turn("Go on")
    log.step("Done.")
    log.save(home)
    async with running(home) as screen:
        await screen.settled()
        burst(screen, "e", "G", "enter", *typed, "enter", "ctrl+u", *"bug.dshw.zip", "enter")
        await screen.until(lambda: any("bug.dshw.zip. Redacted" in toast for toast in screen.toasts))
    assert [session.turns for session in dshw.Home(Path("bug.dshw.zip")).sessions()] == [turns]
