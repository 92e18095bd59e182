"""The picker shows how each run came out, and `n` goes to what is most urgent."""

import threading

import pytest

from dshw.analysis.findings.explain import FindingCollector
from dshw_tui.demo import stories
from tests.support.logs import NOW_MS, simple
from tests.support.screen import running
from tests.unit.analysis.test_outcomes import looped, review

pytestmark = pytest.mark.anyio


def titled(log, title):
    log.title(title)
    return log


async def test_n_goes_to_what_waits_and_then_to_the_newest_trouble(home):
    waiting = stories.waiting(NOW_MS - 86_400_000)
    for log in (stories.loop(NOW_MS), stories.crash(NOW_MS), simple(), titled(looped(ago_ms=60_000), "Looped")):
        log.save(home)
    with (waiting.save(home).parent / "session.lock").open("w"):
        async with running(home) as screen:
            await screen.sees("▲ Looped", "✓ Title of test")
            picker, visited = screen.app.query_one("SessionsPane"), []
            assert (
                picker.selected.name == "Looped"
            )  # in trouble itself, which must not make `n` skip the one that waits
            await screen.press("1")
            for key in "nnnnnN":
                await screen.press(key)
                visited.append(picker.selected.name.split()[0])
    assert visited == ["Restart", "Looped", "Read", "Compress", "Restart", "Compress"]


async def test_the_list_works_while_logs_are_examined_and_the_filter_catches_up(home, monkeypatch):
    go_on, explanation = threading.Event(), FindingCollector.explanation

    def held_up(examiner, session, *rest):
        if session.name == "Looped":
            go_on.wait(30)
        return explanation(examiner, session, *rest)

    monkeypatch.setattr(FindingCollector, "explanation", held_up)
    titled(looped(ago_ms=7_200_000), "Looped").save(home)
    simple().save(home)
    async with running(home) as screen:
        await screen.sees("✓ Looped")
        await screen.press("1", "n")
        assert "still being examined" in screen.toasts[0]
        await screen.press("/", *"is:problem", "enter")
        await screen.sees("No session matches so far")
        go_on.set()
        await screen.sees("▲ Looped", "1 of 2")


async def test_a_rejection_marks_a_run_whose_log_has_not_changed(home):
    (log := simple()).save(home)
    async with running(home) as screen:
        await screen.sees("✓ Title of test")
        review(home, log, "rejected")
        await screen.sees("▲ Title of test")
        await screen.press("!")
        await screen.sees("judge rejected", "No later review passed it.", "The last row is lost.")


async def test_a_pending_approval_is_no_clean_bill(home):
    with (stories.waiting(NOW_MS).save(home).parent / "session.lock").open("w"):
        async with running(home) as screen:
            await screen.settled()
            await screen.press("!")
            await screen.sees("The run is waiting for you.")
            assert "Nothing stands out" not in screen.text
