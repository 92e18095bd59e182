import threading
from pathlib import Path

import pytest

import dshw
from dshw_tui.export.screen import ExportView
from tests.support import planted
from tests.support.logs import simple
from tests.support.screen import running

pytestmark = pytest.mark.anyio


async def test_it_shows_what_is_removed_and_replaces_a_file_only_when_told_to(home):
    session, secrets = planted.with_secrets(home)
    target = Path(f"dshw-{session.removeprefix('session-')[:8]}.md")
    async with running(home) as screen:
        await screen.settled()
        await screen.press("e", "j")
        await screen.sees(f"{len(secrets)} secrets removed", "DB_PASSWORD=[REDACTED]", "its subagents: 1")
        await screen.press("enter", "enter")
        await screen.sees("1 Sessions", "Wrote")
        redacted = target.read_text("utf-8")
        assert "DEBUG=1" in redacted
        assert secrets.leaked_in(redacted) == []

        await screen.press("2", "e", "j", ".")
        await screen.sees("Not redacted")
        await screen.press("enter", "enter")
        await screen.sees("Replace it?")
        await screen.press("enter")
        await screen.sees(f"save as {target}")
        await screen.press("home", *"no/", "enter")
        await screen.until(lambda: any("No such file" in toast for toast in screen.toasts))
        await screen.sees(f"save as no/{target}")
        assert target.read_text("utf-8") == redacted
        await screen.press("home", "delete", "delete", "delete", "enter")
        await screen.sees("Replace it?")
        await screen.press("y", "enter")
        await screen.loses("Before you share it")
    assert secrets[0] in target.read_text("utf-8")
    assert list(Path().iterdir()) == [target]


async def test_a_key_masks_a_random_looking_string_that_was_left_in(home):
    planted.with_leftovers(home)
    async with running(home) as screen:
        await screen.settled()
        await screen.press("e", "j")
        await screen.sees("Random-looking strings: 2", planted.NAMELESS, f"commit {planted.COMMIT}")
        await screen.press("m", "n", "m", "m")
        await screen.sees("you masked 1")
        await screen.press("enter", "enter")
        await screen.until(lambda: any("2 secrets removed" in toast for toast in screen.toasts))
    text = next(Path().iterdir()).read_text("utf-8")
    assert (planted.NAMELESS[:8] in text, planted.COMMIT in text) == (False, True)


async def test_a_name_typed_while_the_log_is_read_is_a_name_and_its_dot_keeps_the_redaction(home, monkeypatch):
    _, secrets = planted.with_secrets(home)
    may_read, gather = threading.Event(), ExportView._gather
    monkeypatch.setattr(ExportView, "_gather", lambda *arguments: may_read.wait(30) and gather(*arguments))
    async with running(home) as screen:
        await screen.settled()
        await screen.press("e", "j", "enter", "ctrl+u", *"bug.md", "enter")
        may_read.set()
        await screen.until(lambda: any("Wrote" in toast for toast in screen.toasts))
    assert secrets.leaked_in(Path("bug.md").read_text("utf-8")) == []


async def test_keys_still_work_after_enter_on_a_log_that_could_not_be_read(home, monkeypatch):
    simple().save(home)
    monkeypatch.setattr(ExportView, "_gather", lambda *_: dshw.Home(home).trace("gone"))
    async with running(home) as screen:
        await screen.settled()
        await screen.press("e")
        await screen.sees("Before you share it", "gone")
        await screen.press("enter", "?")
        await screen.sees("Help: Export")


async def test_with_no_session_it_says_so(home):
    async with running(home) as screen:
        await screen.press("e")
        await screen.sees("There is no session to export.")


async def test_a_bundle_has_its_own_review_and_can_keep_the_first_turns(home):
    log = simple()
    log.turn("DB_PASSWORD=Yp1Nc6Hb4Gf0JsA7")
    log.step("Noted.")
    log.save(home)
    async with running(home) as screen:
        await screen.settled()
        await screen.press("e", "G")
        await screen.sees("Also the system prompt", "DB_PASSWORD=[REDACTED]")
        await screen.press("enter", "0", "enter")
        await screen.until(lambda: any("Type a number" in toast for toast in screen.toasts))
        await screen.sees("turns to keep (1 to 2)")
        await screen.press("1", "enter")
        await screen.sees("0 secrets removed", "save as")
        await screen.press("enter")
        await screen.loses("Before you share it")
    (path,) = Path().glob("*.dshw.zip")
    assert [session.turns for session in dshw.Home(path).sessions()] == [1]
