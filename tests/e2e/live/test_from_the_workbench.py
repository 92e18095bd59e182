"""The workbench's keys against the real harness, under each front end. `HOLD_S` makes the hold last that long."""

import asyncio
import os
import time

import psutil
import pytest

from dshw.harness.status import bridge_statuses
from tests.support import front_ends
from tests.support.attached import attach
from tests.support.controlling import Commands, requests_of
from tests.support.guarding import bash, write_rules
from tests.support.screen import running
from tests.support.scripted_model import Call, Reply, ScriptedModel
from tests.support.watching import enters, reads, runs_of, toasted
from tests.support.web_page import web_page

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("sandbox")]

HOLD_S = float(os.environ.get("HOLD_S", 0))
QUESTION = {"id": "db", "question": "Which database?", "options": [{"label": "main"}, {"label": "archive"}]}


@pytest.fixture
def launch(tmp_path, write_config):
    write_config("capabilities: {machine: false}")
    write_rules()
    with ScriptedModel(pace=0) as model:
        launch = front_ends.Launch(tmp_path, model)
        launch.variables["DSHW_DIR"] = os.environ["DSHW_DIR"]
        attach(launch.home)
        yield launch


def script(launch, *more):
    """Two calls that the guard asks about, then `more`, then one to edit, and then a loop."""
    calls = [
        bash("touch asked ours"),
        bash("touch asked theirs"),
        *more,
        bash("touch wrong"),
        *[bash("sleep 0.3")] * 500,
    ]
    launch.model.on("Go.", *(Reply(calls=(call,)) for call in calls))


def made(launch):
    return {path.name for path in launch.workspace.iterdir()} - {"asked"}


async def set_a_breakpoint(screen):
    await screen.sees("No sessions found")
    await screen.press("#", "+")
    await enters(screen, "tool:bash wrong")
    await toasted(screen, "Set the breakpoint")
    await screen.press("escape")


async def approve_one_and_see_the_next(screen):
    await screen.until(lambda: runs_of(screen) and runs_of(screen)[0].foremost.pending, "the first approval")
    await screen.sees("◆ 1 waiting")
    await screen.press("ctrl+n")
    await reads(screen, "touch asked ours", "o approve")
    await screen.press("o")
    await reads(screen, "touch asked theirs", "o approve")
    return runs_of(screen)[0].session.id


async def edit_send_and_stop(screen, launch, session):
    await reads(screen, "breakpoint before bash touch wrong", "guard allows")
    psutil.Process(bridge_statuses(launch.home)[0].worker).kill()
    await asyncio.sleep(HOLD_S)
    await screen.press("enter")
    await enters(screen, "touch right")
    await reads(screen, "touch right", "edited")
    await screen.press("i")
    await enters(screen, "A word from the user.")
    await toasted(screen, "Sent to")
    assert made(launch) & {"wrong", "right"} == set()
    before = len(requests_of(launch.model, session))

    await screen.press(")")
    await reads(screen, "paused before a model call")
    assert (made(launch) & {"wrong", "right"}, len(requests_of(launch.model, session))) == ({"right"}, before)
    await screen.press("U")
    await toasted(screen, "looping bash sleep 0.3")
    following = requests_of(launch.model, session)[before]
    assert ["touch right" in following, "A word from" in following, "touch wrong" in following] == [True, True, False]

    await screen.press("escape", "O")
    await toasted(screen, "Stopped")
    await screen.until(lambda: not runs_of(screen), "the run to be unpinned")
    await screen.until(lambda: screen.app.title == "dshw", "the title to lose its counts")
    assert Commands(launch.home).ended(session).session.status == "cancelled"
    assert made(launch) & {"ours", "theirs"} == {"ours"}


async def test_web(launch):
    script(launch, Call("ask_user_question", {"questions": [QUESTION]}))
    async with running(launch.home, (120, 30), clock=time.time) as screen:
        await set_a_breakpoint(screen)
        with web_page(launch) as page:
            page.prompt("Go.")
            session = await approve_one_and_see_the_next(screen)
            assert page.asked() == page.withdrawn()
            page.answer(page.asked(), "rejected")
            await reads(screen, "Which database?", "Type an answer")
            await screen.press("j", "enter")
            await edit_send_and_stop(screen, launch, session)
    assert "archive" in Commands(launch.home).results(session)[2].text


@pytest.mark.parametrize("front_end", [front_ends.headless, front_ends.sdk])
async def test_a_front_end_that_cannot_ask(launch, front_end):
    """The other side is a command. The subagent's approval is one that nobody else could give."""
    delegate = Call("subagent", {"description": "Helper", "prompt": "Help."})
    script(launch, delegate, bash("until [ -e helped ]; do sleep 0.05; done"))
    launch.model.on("Help.", Reply(calls=(bash("touch asked helped"),)), Reply("Helped."))
    async with running(launch.home, (120, 30), clock=time.time) as screen:
        await set_a_breakpoint(screen)
        ended = asyncio.create_task(asyncio.to_thread(front_end, launch, "Go."))
        try:
            session = await approve_one_and_see_the_next(screen)
            await asyncio.to_thread(Commands(launch.home).live, "deny", session)
            await reads(screen, "Helper", "touch asked helped", "o approve")
            await screen.press("o")
            await edit_send_and_stop(screen, launch, session)
            await ended
        finally:
            for status in () if ended.done() else bridge_statuses(launch.home):  # a held run would never end
                psutil.Process(status.pid).kill()
    assert "helped" in made(launch)
