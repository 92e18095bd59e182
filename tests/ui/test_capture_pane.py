import time

import pytest

from dshw_tui.capture.feed import CALLS_KEPT
from tests.support.attached import attach
from tests.support.calls import recording
from tests.support.logs import HOSTILE, NOW_MS, simple
from tests.support.screen import running

pytestmark = pytest.mark.anyio
LARGE, SMALL = (230, 45), (80, 24)


@pytest.fixture
def log(home):
    simple("newer", ago_ms=60_000).save(home)
    (log := simple("older")).save(home)
    return log


@pytest.fixture
def bridge(home):
    with recording(home) as bridge:
        yield bridge


async def open_pane(screen):
    await screen.settled()
    await screen.press("3", "a")


async def test_an_empty_pane_says_what_to_do(home, log):
    async with running(home, LARGE) as screen:
        await screen.sees("1 Sessions", "2 Trace", "3 Capture", "^o attaches dshw")
        attach(home)
        await screen.sees("No call of this session was captured.")
        await open_pane(screen)
        await screen.sees("No calls yet. Start the harness")


async def test_two_workbenches_watch_an_answer_arrive(home, log, bridge):
    async with running(home, LARGE) as first, running(home, LARGE) as second:
        await open_pane(first)
        await open_pane(second)
        number = bridge.begin(log.id, "Why?", step=(1, 2))
        bridge.stream(number, "Perhaps the cache.", "reasoning")
        bridge.stream(number, "It is the coup")
        for screen in (first, second):
            await screen.sees(" 1.2 ", "streaming…", "thinking Perhaps the cache.", "It is the coup")
        bridge.end(number, "It is the coupon.")
        await first.sees("It is the coupon.", "1.2k → 34")
        await first.loses("thinking")


@pytest.mark.parametrize("size", [LARGE, (120, 40), SMALL])
async def test_one_key_goes_to_the_waterfall_and_one_comes_back(home, log, bridge, size):
    bridge.call(log.id, "Why?", step=(1, 2))
    bridge.call("session-elsewhere", "Why?", answer="No log.")
    async with running(home, size) as screen:
        await open_pane(screen)
        await screen.sees("No log.")
        await screen.press("t")
        await screen.until(lambda: screen.toasts == ["Its log is not in this home."])
        await screen.press("k", "t")
        await screen.until(lambda: screen.app.trace.waterfall.row and screen.row.step == 2)
        assert screen.app.trace.waterfall.outline.trace.session.id == log.id
        await screen.press("escape")
        assert screen.app.focused is screen.capture.calls
        assert screen.capture.calls.selected.id == 1


async def test_pause_and_filters(home, log, bridge):
    bridge.call(log.id, "a", answer="Worked.")
    bridge.call("other", "b", answer="Too many.", status=429)
    async with running(home, SMALL) as screen, running(home, LARGE) as witness:
        await open_pane(witness)
        await open_pane(screen)
        await screen.sees("Worked.", "429 Too many.")
        await screen.press("p")
        await screen.sees("paused, p resumes")
        bridge.call(log.id, "c", answer="Meanwhile.", purpose="compaction")
        await witness.sees("Meanwhile.")
        assert "Meanwhile." not in screen.text
        await screen.press("p")
        await screen.sees("Meanwhile.")

        await screen.type("/is:failed")
        await screen.loses("Worked.")
        await screen.type("x")
        await screen.sees("is: takes one of")


async def test_two_marks_show_one_inserted_message_as_one_change(home, log, bridge):
    bridge.call(log.id, "one", "two", "three")
    bridge.call("other", "unrelated")
    bridge.call(log.id, "one", "inserted", "two", "three", step=(1, 2))
    async with running(home, SMALL) as screen:
        await open_pane(screen)
        await screen.sees(" 1.2 ")
        await screen.press("g", "m", "G", "m")
        await screen.sees("call 1, step 1.1 → call 3, step 1.2", "Changes: 1.", "added message 1, user", "+inserted")


async def test_hostile_text_stays_text_in_every_view(home, log, bridge, tmp_path):
    bridge.call(HOSTILE, "plain", tools=[HOSTILE])
    number = bridge.begin(HOSTILE, HOSTILE, model=HOSTILE, tools=[{"name": HOSTILE, "description": HOSTILE}])
    bridge.stream(number, HOSTILE)
    async with running(home, (100, 24)) as screen:
        await open_pane(screen)
        await screen.sees("│ [/a/b] [bold]x[/]")
        await screen.press("enter")
        for tab in ("Answer", "Messages", "Options", "Diff", "Raw"):
            await screen.until(lambda: screen.capture.reader.is_current)
            await screen.sees(f"[{tab}]", "[bold]x[/]")
            assert "\x1b" not in screen.text
            await screen.press("]")
        await screen.press("w", "enter")
        await screen.until(lambda: screen.toasts)
    assert "[bold]x[/]" in (tmp_path / "user" / "dshw-call-2-answer.txt").read_text()


async def test_the_list_is_bounded_and_the_cursor_stays_on_its_call(home, log, bridge):
    for number in range(CALLS_KEPT):
        bridge.call(log.id, "a", answer=f"answer {number}.", wait=False)
    async with running(home, SMALL) as screen:
        await open_pane(screen)
        await screen.sees(f"answer {CALLS_KEPT - 1}.")
        await screen.press("k")
        calls = screen.capture.calls
        bridge.call(log.id, "a", answer="newest")
        await screen.until(lambda: calls.window.calls[-1].gist == "newest")
        assert (calls.length, calls.selected.gist) == (CALLS_KEPT, f"answer {CALLS_KEPT - 2}.")
        await screen.press("F")
        await screen.sees("newest")


async def test_logs_that_grow_with_nothing_captured_are_called_out(home):
    attach(home)
    simple(ago_ms=NOW_MS - int(time.time() * 1000) - 1000).save(home)
    async with running(home, LARGE, clock=lambda: time.time() + 60) as screen:
        await screen.sees("Logs are growing and nothing is captured")


async def test_a_broken_store_is_an_error_on_the_screen(home, log, tmp_path):
    (tmp_path / "state").mkdir(exist_ok=True)
    (tmp_path / "state" / "capture.sqlite").write_bytes(b"not a database" * 100)
    async with running(home, LARGE) as screen:
        await screen.sees("damaged")
        (tmp_path / "state" / "capture.sqlite").unlink()
        await screen.loses("damaged")
