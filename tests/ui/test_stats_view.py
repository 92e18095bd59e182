"""The stats screen, driven by keys."""

import pytest

from dshw.base.paths import cache_dir
from dshw_tui.demo.writer import Call
from tests.support.logs import HOSTILE, simple
from tests.support.screen import running

pytestmark = pytest.mark.anyio


async def test_an_error_leads_to_its_step_and_back(demo):
    async with running(demo, size=(80, 24)) as screen:
        await screen.settled()
        await screen.press("S")
        await screen.sees("[Tools 5]", "▌bash")
        await screen.loses("still reading")
        await screen.press("s", "s", "s")
        await screen.sees("Median↓", "Median · by day")
        await screen.press("]")
        await screen.sees("▌no answer from <path>", "bash  no answer from /dev/ttyUSB0")
        await screen.press("enter")
        await screen.sees("▌Read the roof sensor")
        await screen.press("enter", "j")
        await screen.sees("▌✗ 1.2")
        await screen.press("enter")
        await screen.sees("Trace  Read the roof sensor")
        await screen.until(lambda: (screen.row.kind, screen.row.step) == ("tool", 2))
        await screen.press("escape")
        await screen.sees("▌✗ 1.2")
        await screen.press("escape", "escape", "]", "enter", "enter")
        await screen.sees("cache miss ▸", "The cache missed")


async def test_it_starts_under_the_pickers_filter_and_follows_the_home(home):
    simple("one", cwd="/work/one").save(home)
    simple("two", cwd="/work/two").save(home)
    async with running(home, size=(100, 24)) as screen:
        await screen.settled()
        await screen.until(lambda: (cache_dir() / "stats.sqlite").exists(), "the marks")
        await screen.press("1", "/", *"cwd:one", "enter", "S")
        await screen.sees("1 session · 1 of 2 calls failed", "/ cwd:one")
        log = simple("three", cwd="/work/one")
        log.turn("Again.")
        log.step("", Call(HOSTILE, {}, HOSTILE, error="UNKNOWN_TOOL"))
        log.save(home)
        await screen.sees("2 sessions · 3 of 5 calls failed", "[/a/b] [bold]x[/]")
        await screen.press("/", "ctrl+u", *"cwd:x/y", "enter")
        await screen.sees("No session matches.")
