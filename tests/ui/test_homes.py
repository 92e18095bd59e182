"""The choice of a home, in the workbench."""

import pytest

from dshw.base.paths import harness_home
from tests.support.homes import command_home, desktop_home
from tests.support.screen import running

pytestmark = pytest.mark.anyio


async def test_the_choice_is_offered_until_it_is_made():
    first, second = command_home("one"), desktop_home("two", "three")
    async with running(first) as screen:
        await screen.sees("Which home?", "✓ The dsh command", "1 session", "The desktop app", "2 sessions")
        await screen.press("j", "enter")
    assert (screen.app.return_value, harness_home()) == (str(second), second)

    async with running(second) as screen:
        await screen.sees("Title of two")
        await screen.settled()
        assert "Which home?" not in screen.text
        await screen.press("ctrl+p", *"homes")
        await screen.sees("choose the harness's home")
        await screen.press("enter")
        await screen.sees("✓ The desktop app")
        await screen.press("j", "enter")
        await screen.loses("Which home?")
