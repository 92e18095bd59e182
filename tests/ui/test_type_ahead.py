"""Keys that arrive in one burst, as over a slow link, do what they do one by one."""

import threading
from pathlib import Path

import pytest
from textual._xterm_parser import XTermParser

import dshw
from dshw_tui.trace.feed import TraceFeed
from dshw_tui.ui import dispatch
from tests.support.logs import simple
from tests.support.screen import PATIENCE_S, running

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(dispatch, "LOAD_WAIT_S", PATIENCE_S)


def send(screen, data):
    """Sends what a terminal would, in one piece."""
    for key in XTermParser().feed(data):
        screen.app.post_message(key)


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


@pytest.mark.parametrize(
    ("keys", "copied"),
    [
        ("1G\rjy", "帮我算一下"),
        ("1GV/BOM\ry", "开头多了 BOM"),
        ("1G\rf xxd\r]y", "head -c 24"),
        ("1G3ay", "call 51"),
        ("Sj\r\r\r]y", "library/fines.py"),
        ("u]]]]jj\ry", "Review the reservations"),
        ("!y", "cache missed"),
    ],
)
async def test_keys_wait_for_the_rows_that_they_are_meant_for(demo, keys, copied):
    async with running(demo, demo=True) as screen:
        await screen.settled()
        send(screen, keys)
        await screen.until(lambda: screen.app.clipboard, "the copy")
        assert copied in screen.app.clipboard


async def test_a_log_that_never_loads_holds_no_key_for_long(demo, monkeypatch):
    release = threading.Event()
    async with running(demo) as screen:
        await screen.settled()
        monkeypatch.setattr(TraceFeed, "run", lambda *_, **__: release.wait())
        try:
            send(screen, "1j\r1/queue\r")
            await screen.sees("Sessions  / queue ")
            monkeypatch.setattr(dispatch, "LOAD_WAIT_S", 0.2)
            send(screen, "\r" + "j" * 200 + "?")  # 40 seconds, if each key had a wait of its own
            await screen.sees("Help: Trace")
        finally:
            release.set()


@pytest.mark.parametrize("typed", ["!\x1b/queue\r", "!\x1b1/queue\r", "/junk\x1b/queue\r", "/ueue\x1bbq\r"])
async def test_esc_counts_though_the_next_key_comes_with_it(demo, typed):
    async with running(demo) as screen:
        await screen.settled()
        send(screen, "1" + typed)
        await screen.sees("Sessions  / queue ")


async def test_alt_with_a_key_can_be_bound(demo, write_config):
    write_config("keys: {findings: alt+j, stats: alt+shift+s}")
    async with running(demo) as screen:
        await screen.settled()
        send(screen, "\x1bj")
        await screen.sees("Findings  Fix the overdue fine")
        send(screen, "\x7f\x1bS")
        await screen.sees("[Tools 5]")
