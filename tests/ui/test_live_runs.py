"""The workbench shows which run needs the user, and its keys give exactly the orders that the user meant."""

import json
import shlex
import sys
from contextlib import nullcontext

import pytest
from msgspec.structs import replace
from textual.events import Key

import dshw
from dshw.live.board import Board
from dshw.live.control import Control
from dshw.live.runs import GuardPreview, Option, Run, UserAnswer, UserQuestion
from dshw.live.seen import has_seen
from dshw.sessions.span_refs import SpanRef
from dshw_tui.demo.logger import controlled_run
from dshw_tui.live import panels
from tests.support.attached import until
from tests.support.live_runs import LiveHome, bash, calling, held_call, stands, todos
from tests.support.logs import HOSTILE, NOW_MS, simple
from tests.support.screen import Driver, running, workbench
from tests.support.watching import enters, reads, runs_of, toasted

DIFF = {"file_path": "fines.py", "old_string": "late < GRACE", "new_string": "late <= GRACE"}
DENIED = GuardPreview("deny", "delete-everything", "This would delete a whole home.")
CALLS = (
    held_call("a", "bash", GuardPreview("allow"), command="pytest", description="Test"),
    held_call("b", "edit", GuardPreview("allow"), matched=True, **DIFF),
    held_call("c", "bash", DENIED, command="rm -rf ~/ .cache"),
)
QUESTIONS = (
    UserQuestion(id="db", text="Which database?", options=(Option("main", "The one in use"), Option("archive"))),
    UserQuestion(id="when", text="On which days?", options=tuple(map(Option, ("Mon", "Tue", "Wed"))), multiple=True),
)


@pytest.fixture
def live(home, write_config, monkeypatch):
    write_config("capabilities: {machine: false}")
    monkeypatch.setattr(panels, "QUIET_S", 0)
    with LiveHome(home) as live:
        yield live


def busy_home(live):
    for number in range(30):
        simple(f"old {number}", ago_ms=3_600_000 + 1000 * number).save(live.home)
    build = live.begin("Build the docs", ago_ms=500_000)
    build.step("", todos("completed", "completed", "in_progress"))
    live.save(calling(build, bash("make html")))
    live.looping("Reach the server", ago_ms=400_000)
    live.asking("Migrate", ago_ms=300_000)
    return build, live.waiting("Release", "git push --tags", ago_ms=200_000)


async def given(screen, live, *states, receipt=""):
    """Plays the harness until the workbench has given an order, and returns it."""
    orders = []
    await screen.until(lambda: orders.extend(live.take_orders(*states, receipt=receipt)) or orders, "an order")
    (order,) = orders
    return order


@pytest.mark.anyio
async def test_who_needs_me_is_always_in_view_from_the_logs_alone(live, write_config, tmp_path):
    told = tmp_path / "told"
    command = [sys.executable, "-Sc", "import sys; open(sys.argv[1], 'ab').write(sys.stdin.buffer.read())", str(told)]
    write_config(f"notify: {{terminal: osc9, events: [waiting], command: {json.dumps(command)}}}")
    build, _ = busy_home(live)
    async with running(live.home, (80, 24)) as screen:
        written = []
        screen.app.write_to_terminal = written.append
        await screen.settled()
        await screen.press("1", "G")
        await screen.sees("bash make html", "2/3", "looping bash curl", "asks Which one", "approve? bash git", "old 29")
        await screen.until(lambda: screen.app.title == "2 waiting, 1 looping, 1 running - dshw", "the title")
        await screen.press("u")
        await screen.sees("Usage", "^n ◆2 ↻1 ●1")

        await screen.press("ctrl+n")
        await screen.sees("Live run  Migrate", "I found two databases.")
        await screen.press("ctrl+n")
        await screen.sees("git push --tags", "No attached harness", "Answer it in the harness's own window", "◆1 ↻1 ●1")
        await screen.press("O")
        await toasted(screen, "No attached harness is running")

        live.waiting("$(x) \x1b[2J\x07", "ls")
        await toasted(screen, "waiting for you, approve? bash ls")
        await screen.until(lambda: told.exists() and told.read_text(), "the user's command")
        assert json.loads(told.read_text())["title"] == "$(x) ␛[2J␇"
        notice = "]9;dshw: $(x) ␛[2J␇: waiting for you, approve? bash ls\x07"
        await screen.until(lambda: any(notice in each for each in written), "the terminal's notice")
        assert "\x1b]2;2 waiting, 1 looping, 1 running - dshw\x1b\\" in written

        await screen.press("ctrl+n", "i")
        await screen.sees("send $(x) ␛[2J␇")
        await screen.press("escape")
        await toasted(screen, "No attached harness")

        build.abort_turn()
        live.save(build)
        await screen.pilot.resize_terminal(20, 6)
        await screen.until(lambda: "◆2 ↻1" in screen.lines[-1] and "●" not in screen.lines[-1])
        assert screen.toasts == []  # an ending is not among the events
    assert written[-1] == "\x1b[23;2t"


@pytest.mark.anyio
async def test_keys_and_looks_concern_the_run_that_is_in_view(live):
    asking, shown, other = (
        live.asking("Migrate", ago_ms=90_000),
        live.working("Shown"),
        live.working("Other", ago_ms=9000),
    )
    states = [Run(session=log.id, state="running") for log in (shown, other)]
    now = [NOW_MS / 1000]
    async with running(live.home, (120, 24), clock=lambda: now[0]) as screen:
        await screen.settled()
        await screen.sees("1 waiting")
        live.publish(*states)
        await screen.press("g", "j")  # scrolling past a question is not reading it
        await screen.sees("Trace  Shown", "p pause", "1 waiting")
        screen.app.dispatcher.press(Key("k", "k"))
        screen.app.picker.pin(runs_of(screen)[:2])  # news that comes before the move is handled must not undo it
        await screen.sees("Trace  Migrate")
        assert has_seen(runs_of(screen)[0].foremost) is False
        now[0] += 2
        await screen.press("j")
        await screen.until(lambda: asking.id not in [run.session.id for run in runs_of(screen)])

        await screen.press("/", *"Other", "enter")
        await screen.sees("Trace  Other")
        screen.app.go_to(SpanRef(shown.id))  # the filter hides it, and the picker's cursor stays on the other
        await screen.sees("Trace  Shown")
        await screen.press("O")
        order = await given(screen, live, *states)
        assert (order.action, order.session) == ("stop", shown.id)


@pytest.mark.anyio
async def test_an_order_in_a_burst_is_for_the_run_that_was_moved_to(live):
    first, second = live.working("First", ago_ms=90_000), live.working("Second")
    states = [Run(session=log.id, state="running") for log in (first, second)]
    live.publish(*states)
    async with running(live.home, (120, 24)) as screen:
        await screen.settled()
        await screen.press("1", "g")
        await screen.sees("Trace  First", "p pause")
        screen.burst("j", "2", "O")
        assert (await given(screen, live, *states)).session == second.id

        screen.app.go_to(SpanRef(first.id))  # as Enter does on a search's hit
        screen.app.dispatcher.press(Key("O", "O"))
        assert (await given(screen, live, *states)).session == first.id

        screen.burst("1", "/", *"Second", "enter", "p")
        assert (await given(screen, live, *states)).session == second.id


@pytest.mark.anyio
async def test_an_answer_is_only_for_what_has_been_read(live, monkeypatch):
    log = live.waiting("Release")
    script = "\n".join(f"echo line {number}" for number in range(60))
    first, second = (
        stands(log, id, "approval", reason=HOSTILE[:60], calls=(held_call(id, "bash", command=command),))
        for id, command in (("1", script), ("2", "git push --force"))
    )
    live.publish(first)
    async with running(live.home, (80, 24)) as screen:
        await screen.until(lambda: live.take_orders(first) or (runs_of(screen) and runs_of(screen)[0].foremost.pending))
        await screen.press("U")  # from a pane, no key releases what has not been seen
        await reads(screen, "echo line 0")
        await screen.press("o")
        await toasted(screen, "Read to the end first")
        await screen.press("G")
        await reads(screen, "echo line 59")

        monkeypatch.setattr(panels, "QUIET_S", 3600)
        live.publish(second)
        await screen.sees("git push --force")
        await screen.press("o", "x")
        await toasted(screen, "only just appeared")
        monkeypatch.setattr(panels, "QUIET_S", 0)
        await reads(screen, "git push --force")
        await screen.press("o", "o")
        asks = stands(log, "3", "question", questions=QUESTIONS)
        order = await given(screen, live, asks, receipt="answered")
        assert (order.action, order.pending) == ("approve", "2")
        await toasted(screen, "answered, changed or withdrawn")

        await reads(screen, "Question 1 of 2", "The one in use")
        await screen.press("j", "enter")
        await reads(screen, "On which days?")
        await screen.press("space", "j", "j", "space", "j", "enter")
        await enters(screen, "not at night")
        order = await given(screen, live, asks)
        assert order.answers == (UserAnswer("db", ("archive",)), UserAnswer("when", ("Mon", "Wed"), "not at night"))

        helper = log.subagent("Helper")
        helper.turn("Help")
        live.publish(asks, stands(live.save(helper), "4", "approval", reason="From a subagent"))
        await reads(screen, "On which days?", "] other agents waiting: 1")
        await screen.press("]")
        await reads(screen, "Release · Helper", "From a subagent")
        await screen.press("ctrl+n")
        await reads(screen, "Which database?")

        await screen.press("i", "w")
        live.publish(second)  # a prompt that appears in the middle of a message takes none of its keys
        await screen.sees("approve?")
        await screen.press("o", "x", "up", "O", "enter")
        order = await given(screen, live, second, receipt="failed")
        assert (order.action, order.text) == ("send", "woxO")
        await toasted(screen, "could not do that")
        await screen.press("i")
        await screen.sees("send woxO")


@pytest.mark.anyio
async def test_the_calls_at_a_breakpoint_are_edited_skipped_and_replaced(live, monkeypatch):
    log = live.working("Fix the fine", "pytest")
    held = stands(log, "1", "calls", breakpoint="tool:edit", calls=CALLS, editable=True)
    editor = "import sys; open(sys.argv[1], 'w', encoding='utf-8-sig', newline='').write('{\"a\":\\r\\n\"数\"}')"
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-Sc", editor]))
    async with running(live.home, (100, 24)) as screen:
        screen.app.suspend = nullcontext
        await screen.sees("1 running")
        live.publish(held)
        await toasted(screen, "Fix the fine: breakpoint before edit fines.py")
        await screen.press("ctrl+n")
        await reads(screen, "guard denies", "+late <= GRACE")

        async def ordered(id):
            now = replace(held, pending=(replace(held.pending[0], id=id),))
            order = await given(screen, live, now)
            await screen.until(lambda: screen.app.screen._panel.shown.id == id)
            await reads(screen)
            return order.action, order.pending, order.call, order.text

        await screen.press("v")
        assert await ordered("2") == ("edit", "1", "b", '{"a":\n"数"}')
        await screen.press("k", "enter", "space", "-", "x", "enter")
        assert await ordered("3") == ("edit", "2", "a", '{"command": "pytest -x", "description": "Test"}')
        await screen.press("~", "o", "k", "enter")
        assert await ordered("4") == ("replace", "3", "a", "ok")
        await screen.press("G")
        await reads(screen, "This would delete a whole home.")
        await screen.press("x")
        assert await ordered("5") == ("skip", "4", "c", "")
        monkeypatch.setattr(panels, "QUIET_S", 3600)
        await screen.press("U", ")")
        await toasted(screen, "only just appeared")
        monkeypatch.setattr(panels, "QUIET_S", 0)
        await screen.press("U")
        order = await given(screen, live, Run(session=log.id, state="running"))
        assert (order.action, order.pending) == ("continue", "5")


@pytest.mark.anyio
async def test_the_demos_run_is_approved_held_stepped_and_stopped(demo, monkeypatch):
    monkeypatch.setattr(panels, "QUIET_S", 0)
    with controlled_run(demo, NOW_MS, pace=0), Control(demo) as control:
        async with running(demo, (100, 24)) as screen:
            await screen.sees("◆ 1 waiting")
            await screen.press("#", "+")
            await enters(screen, "is:nonsense")
            await toasted(screen, "is: takes one of")
            await screen.press("+")
            await enters(screen, "tool:edit")
            await screen.sees("ends with its workbench")
            await screen.press("ctrl+n")
            await reads(screen, "systemctl restart weather-logger", "o approve")
            await screen.press("o")
            await reads(screen, "breakpoint before edit", "+ttyUSB1", "to-dos 1/3")
            await screen.press(")")
            await reads(screen, "paused before a model call")
            await screen.press("t")
            await screen.sees("breakpoint tool:edit", "U continue")
            await screen.press("f", *"tool:read", "enter", "&")
            await toasted(screen, 'Set the breakpoint tool:read path:"logger.toml" for Restart the logger')
            assert [each.session is None for each in control.breakpoints()] == [True, False]
            await screen.press("O")
            await toasted(screen, "Stopped Restart the logger")
            await screen.until(lambda: not runs_of(screen))
        assert control.breakpoints() == []
    (session,) = dshw.Home(demo).sessions("logger")
    assert (session.status, session.problems) == ("cancelled", ())
    rows = [span.name for span in dshw.Home(demo).trace(session.id).spans if span.kind in ("held", "intervention")]
    assert rows == ["approve", "breakpoint", "pause", "stop"]


def test_the_demos_run_can_be_denied_and_then_spoken_to(demo):
    with controlled_run(demo, NOW_MS, pace=0), Control(demo) as control:
        (run,) = control.runs()
        control.deny(run.pending[0])
        until(lambda: control.run(run.session).state == "idle")
        assert Board().runs(dshw.Home(demo).sessions(), NOW_MS)[0].foremost.activity.kind == "asked"
        control.send(run.session, "Leave it.")
        until(lambda: (session := dshw.Home(demo).trace(run.session).session).turns == 2 and not session.is_live)
    assert dshw.Home(demo).trace(run.session).session.problems == ()


SCENES = {
    "pinned": ((120, 30), None, ["looping bash curl", "approve? bash git", "◆2 ↻1 ●1"]),
    "approval": ((80, 24), {"kind": "approval", "reason": "Outside the workspace", "calls": CALLS[1:2]}, ["o approve"]),
    "question": ((80, 24), {"kind": "question", "questions": QUESTIONS}, ["Which database?", "Type an answer"]),
    "breakpoint": ((100, 24), {"kind": "calls", "breakpoint": "tool:edit", "calls": CALLS}, ["guard denies", "-late"]),
}


@pytest.mark.parametrize("scene", SCENES)
def test_scene(snap_compare, live, scene):
    size, facts, expected = SCENES[scene]
    log = live.working("Fix the fine") if facts else busy_home(live)[0]
    state = stands(log, "1", turn=1, step=1, **facts) if facts else None

    async def act(pilot):
        screen = Driver(pilot)
        await screen.settled()
        await screen.until(lambda: runs_of(screen))
        if state:
            live.publish(state)
            await toasted(screen, "Fix the fine")
            await screen.press("ctrl+n")
            await reads(screen, *expected)
        else:
            await screen.until(lambda: not screen.app.picker.is_examining)
            await screen.sees(*expected)

    assert snap_compare(workbench(live.home), terminal_size=size, run_before=act)
