"""Forking in the workbench. The demo's script stands in for the harness."""

import sys
import threading
from contextlib import nullcontext

import pytest

import dshw
from dshw.fork.harness import Answered, Asked
from dshw.snapshots.folders import make_folder
from dshw_tui.fork import demo as demo_script
from dshw_tui.fork.fields import ForkField
from dshw_tui.fork.patch_screen import PatchView
from dshw_tui.fork.screen import ForkView
from dshw_tui.live import panels
from tests.support.logs import simple
from tests.support.screen import running
from tests.support.workspaces import contents, fill, git

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def session(home, monkeypatch):
    monkeypatch.setattr(demo_script, "_POLL_S", 0.01)
    (log := simple()).save(home)
    return log


async def fork_at_the_failed_call(screen):
    await screen.settled()
    await screen.press("2", "n", "Y")
    await screen.sees("Title of test @1.1", "Result of bash", "may cost about $")


def forks_in(home):
    return [session for session in dshw.Home(home).sessions() if session.origin]


async def test_an_edit_is_run_and_ends_beside_the_original(home, tmp_path, monkeypatch):
    editor = tmp_path / "editor.py"
    editor.write_text("import sys; open(sys.argv[1], 'wb').write('[b]made[/] 好\\r\\n'.encode('utf-16'))")
    monkeypatch.setenv("EDITOR", f"{sys.executable} {editor}")
    async with running(home) as screen:
        screen.app.demo = True
        monkeypatch.setattr(screen.app, "suspend", nullcontext)
        await fork_at_the_failed_call(screen)
        await screen.press("j", "v")
        await screen.sees("changed  [b]made[/] 好", "It keeps step 1.1 with the new result")
        await screen.press("o")
        await screen.sees("They part at step 1.1: the same calls give different results.")
        pairs = screen.app.screen.comparison.pairs
        assert [(pair.a.turn, pair.a.step, pair.b.turn) for pair in pairs if pair.a and pair.b][-1] == (1, 2, 2)
        await screen.press("c")
        await screen.sees("Not started")
        assert "ended early" not in screen.text
    (fork,) = forks_in(home)
    assert (fork.status, fork.origin.edits, fork.harness_refuses) == ("done", ["results"], False)


async def test_keys_typed_while_the_log_is_read_wait_for_the_form_but_escape_does_not(home, monkeypatch):
    may_read, read = threading.Event(), ForkView._read
    monkeypatch.setattr(ForkView, "_read", lambda view: may_read.wait(30) and read(view))
    async with running(home) as screen:
        await screen.settled()
        await screen.press("2", "n", "Y", "w", "escape")
        await screen.sees("2 Trace")
        await screen.press("Y", "g", "enter", "ctrl+u", *"now", "enter", "ctrl+o", "j", "enter", *"1")
        may_read.set()
        await screen.sees("Take snapshots", "enter accept")
        await screen.press("escape", "escape")
        await screen.sees("changed  now")
    assert forks_in(home) == []


async def test_a_rerun_asks_goes_on_unwatched_and_is_cancelled(home, monkeypatch):
    orders, news, play = [], [[Asked(1, "bash", "Leave the sandbox", "rm -r x\n" * 99)]], demo_script._Player.order

    def order(player, kind, **fields):
        orders.append((kind, fields.get("outcome")))
        if kind == "run":
            play(player, kind, **fields)
            player.news = lambda: news.pop() if news else demo_script.time.sleep(0.01) or []
        else:
            news.append([Answered(1)])

    monkeypatch.setattr(demo_script._Player, "order", order)
    async with running(home) as screen:
        screen.app.demo = True
        await fork_at_the_failed_call(screen)
        await screen.press("+", "o")
        await screen.sees("bash asks for approval: Leave the sandbox", "x deny", "rm -r x")
        await screen.press("o")
        await screen.until(lambda: any("only just" in each or "to its end" in each for each in screen.toasts))
        monkeypatch.setattr(panels, "QUIET_S", 3600)
        await screen.press("x", "escape")  # too soon to be a denial
        await screen.loses("Leave the sandbox")
        await screen.press("Y")
        await screen.sees("x deny")
        await screen.until(lambda: screen.app.screen.detail.is_current)
        assert orders == [("run", None)]
        monkeypatch.setattr(panels, "QUIET_S", 0)
        await screen.press("x")
        await screen.sees("x cancel")
        monkeypatch.setattr(panels, "QUIET_S", 3600)
        await screen.press("x")  # the denial's key once more
        assert not screen.app.screen._cancelled.is_set()
        monkeypatch.setattr(panels, "QUIET_S", 0)
        await screen.press("x")
        await screen.sees("Cancelled.", "stopped", "as a patch")
    assert (orders, len(forks_in(home))) == ([("run", None), ("answer", "rejected")], 1)


async def test_a_bad_edit_is_kept_and_a_written_fork_says_how_to_resume(home):
    async with running(home) as screen:
        await fork_at_the_failed_call(screen)
        await screen.sees("today's files")
        await screen.press("enter", "!", "enter")
        await screen.sees("must be a JSON object", '"make"}!')
        await screen.press("w")
        await screen.until(lambda: "A call's arguments must be a JSON object." in screen.toasts)
        assert forks_in(home) == []
        await screen.press("x", "w")
        await screen.sees("Forked as", "is not there")
        await screen.press("j", "y")
        await screen.until(lambda: f"--session-id {forks_in(home)[0].id} " in screen.app.clipboard)


@pytest.mark.parametrize(
    ("original", "saved", "change"),
    [("a", "a\n", None), ("a\r\nb", "a\nb\n", None), ("a\n", "a\n", None), ("a", "b\n", "b"), ("a\n", "b\n", "b\n")],
)
def test_an_editors_line_ends_are_no_change(original, saved, change):
    assert ForkField("prompt", "", original).change_in(saved) == change


async def test_a_reruns_changes_are_shown_and_saved_as_a_patch(home, session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workspace = fill(tmp_path / "workspace", {"a.txt": "一\n".encode("gbk")})
    folder = fill(make_folder(workspace).path, {"a.txt": "[b]二[/]\n".encode("gbk")})
    rerun = simple("rerun", cwd=str(folder)).save(home)
    async with running(home) as screen:
        screen.app.push_screen(PatchView(rerun.parent))
        await screen.sees("+++ b/a.txt", "+[b]")
        await screen.press("w", "enter")
        await screen.sees("Wrote")
    git(workspace, "apply", *map(str, tmp_path.glob("rerun-*.patch")))
    assert contents(workspace) == contents(folder)


async def test_the_empty_message_says_what_it_is_for(home):
    async with running(home) as screen:
        await screen.settled()
        await screen.press("2", "G", "Y")
        await screen.sees("Add a message", "A message that the model reads before it goes on.")
