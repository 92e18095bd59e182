"""`dshw live` and `dshw break` under `web`, `headless` and `acp`, each by its own command and stock profile."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from dshw.base.errors import DshwError
from dshw.harness.status import bridge_statuses
from tests.support.attached import attach, until
from tests.support.cli import dshw_json
from tests.support.controlling import Commands, requests_of
from tests.support.front_ends import Launch
from tests.support.guarding import bash, write_rules
from tests.support.scripted_model import Reply, ScriptedModel
from tests.support.web_page import web_page

pytestmark = pytest.mark.usefixtures("sandbox")

LOOP = [Reply(calls=(bash("sleep 0.1"),))] * 500


@pytest.fixture
def launch(tmp_path):
    write_rules()
    with ScriptedModel(pace=0) as model:
        launch = Launch(tmp_path, model)
        launch.variables["DSHW_DIR"] = os.environ["DSHW_DIR"]
        attach(launch.home)
        yield launch


def made(launch):
    return {path.name for path in launch.workspace.iterdir()}


def edit_send_and_stop(launch, commands, rows=()):
    """The run is held at `touch wrong`, after which it loops. It stays held while its worker is killed."""
    held = commands.pending("calls")
    session, killed = held["session"], bridge_statuses(launch.home)[0].worker
    psutil.Process(killed).kill()
    commands.live("edit", session, json.dumps({"command": "touch right", "description": "x"}), "--pending", held["id"])
    commands.live("send", session, "A word from the user.")
    assert not made(launch) & {"wrong", "right"}
    commands.live("continue", session)
    following = until(lambda: requests_of(launch.model, session)[held["step"] :])[0]
    assert ["touch right" in following, "A word from" in following, "touch wrong" in following] == [True, True, False]
    assert made(launch) & {"wrong", "right"} == {"right"}
    until(lambda: commands.live("list")[0]["looping"], "the loop to be noticed")
    stopped = dshw_json("--home", launch.home, "live", "stop", session.removeprefix("session-")[:8])
    assert stopped == {"session": session, "state": "idle", "pending": None}
    assert commands.ended(session).session.status == "cancelled"
    assert commands.rows(session, len(rows) + 4) == [*rows, "breakpoint", "edit", "send", "stop"]
    assert commands.live("list") == []


def test_headless(launch):
    added = dshw_json("--home", launch.home, "break", "add", "tool:bash", "wrong")
    assert added == {"id": 1, "filter": "tool:bash wrong", "session": None, "temporary": False}
    launch.model.on("Go.", Reply(calls=(bash("touch wrong"),)), *LOOP)
    with launch.process("headless", "Go.") as process:
        process.stdin.close()
        edit_send_and_stop(launch, Commands(launch.home))
        process.wait()


def test_acp(launch):
    commands = Commands(launch.home)
    commands.breakpoint("add", "wrong")
    launch.model.on("Go.", Reply(calls=(bash("touch asked"),)), Reply(calls=(bash("touch wrong"),)), *LOOP)
    with launch.process("acp") as process:
        messages = map(json.loads, process.stdout)

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

        def result_of(method):
            return next(each["result"] for each in messages if each.get("id") == method)

        def call(method, **params):
            send(id=method, method=method, params=params)

        call("initialize", protocolVersion=1, clientCapabilities={})
        result_of("initialize")
        call("session/new", cwd=str(launch.workspace), mcpServers=[])
        session = result_of("session/new")["sessionId"]
        call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "Go."}])
        asked = next(each for each in messages if each.get("method") == "session/request_permission")
        commands.pending("approval", session)
        commands.live("deny", session)
        allow = next(each["optionId"] for each in asked["params"]["options"] if each["kind"] == "allow_once")
        send(id=asked["id"], result={"outcome": {"outcome": "selected", "optionId": allow}})  # too late
        with ThreadPoolExecutor(1) as reader:  # or the harness would block on a full pipe
            ended = reader.submit(result_of, "session/prompt")
            try:
                edit_send_and_stop(launch, commands, rows=["deny"])
                assert ended.result(60)["stopReason"] == "end_turn"  # though its log says cancelled
            finally:
                process.kill()
        assert "asked" not in made(launch)


def test_web(launch):
    commands = Commands(launch.home)
    with web_page(launch) as page:
        launch.model.on(
            "Ask.", *(Reply(calls=(bash(f"touch asked {name}"),)) for name in ("ours", "theirs")), Reply("Ok.")
        )
        session = page.prompt("Ask.")
        first = page.asked()
        commands.pending("approval", session)
        commands.live("approve", session)
        assert page.withdrawn() == first
        second = page.asked()
        shown = commands.pending("approval", session)
        page.answer(second, "rejected")
        with pytest.raises(DshwError, match="answered"):
            commands.live("approve", session, "--pending", shown["id"])
        assert [result.is_error for result in commands.results(session)] == [False, True]
        assert made(launch) == {"asked", "ours"}

        commands.breakpoint("add", "wrong")
        launch.model.on("Go.", Reply(calls=(bash("touch wrong"),)), *LOOP)
        page.prompt("Go.")
        edit_send_and_stop(launch, commands)
