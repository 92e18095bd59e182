"""Attached, every front end gives the answer that it gives detached, and its run is captured and guarded."""

import json
import shutil
import subprocess
import sys

import pytest

import dshw
from dshw.capture.store import CaptureStore
from dshw.sessions import events
from tests.support import front_ends, signed_in
from tests.support.attached import attach, files_holding, until
from tests.support.cli import dshw_json
from tests.support.front_ends import Launch, headless, npm_harness, touch_two_files
from tests.support.guarding import write_rules
from tests.support.harness import OLD_RELEASE
from tests.support.paths import ROOT
from tests.support.scripted_model import ScriptedModel

pytestmark = [pytest.mark.skipif(sys.platform == "win32", reason="needs a shell"), pytest.mark.usefixtures("sandbox")]

FRONT_ENDS = ["headless"] if OLD_RELEASE else ["headless", "sdk", "sdk_minimal", "web", "acp", "npm"]


def captured_steps(home):
    with CaptureStore(home) as store:
        return [call.step for call in store.calls() if call.step and call.state == "ok"]


@pytest.mark.parametrize("name", FRONT_ENDS)
def test_an_attached_run_ends_as_a_detached_one_does(tmp_path, name):
    front_end, options = (headless, {"command": npm_harness()}) if name == "npm" else (getattr(front_ends, name), {})
    write_rules()
    with ScriptedModel(0) as model:
        plain, made = touch_two_files(Launch(tmp_path / "plain", model, **options), front_end)
        assert (plain.answer, made) == ("Both tried.", {"denied", "fine"})

        launch = Launch(tmp_path / "已 attached #1", model, **options)
        attach(launch.home)
        ended, made = touch_two_files(launch, front_end)
    assert (ended.answer, ended.code, made) == (plain.answer, plain.code, {"fine"})
    assert "dshw" not in ended.stderr
    assert "dshw rule marker-deny" in launch.events(events.ToolResult)[0].text
    until(lambda: captured_steps(launch.home) == [1, 2, 3], "the calls to be captured")
    assert dshw_json("--home", launch.home, "doctor")["loaded"]


@pytest.mark.parametrize("name", ["wheel"] if OLD_RELEASE else ["wheel", "npm"])
def test_a_home_that_was_moved_is_still_guarded(tmp_path, name):
    write_rules()
    (tmp_path / "run").mkdir()
    attach(tmp_path / "before")
    shutil.move(tmp_path / "before", tmp_path / "run" / "home")
    with ScriptedModel(0) as model:
        launch = Launch(tmp_path / "run", model, **({"command": npm_harness()} if name == "npm" else {}))
        ended, made = touch_two_files(launch)
    assert (ended.answer, ended.code, made) == ("Both tried.", 0, {"fine"})


def test_with_dshw_gone_the_task_is_done_the_rule_holds_and_the_user_is_told_once(tmp_path):
    write_rules()
    with ScriptedModel(0) as model:
        launch = Launch(tmp_path, model)
        dshw_json("--home", launch.home, "attach", "--no-proof")
        attach(launch.home, python=tmp_path / "gone")
        ended, made = touch_two_files(launch)
    assert (ended.answer, ended.code, made) == ("Both tried.", 0, {"fine"})
    assert "marker-deny might cover it" in launch.events(events.ToolResult)[0].text
    (told,) = [events.text_of(each.blocks) for each in launch.events(events.Message) if each.source == "workbench"]
    assert all(words in told for words in ("guard is not working", "ENOENT", "dshw attach", "dshw detach"))
    assert ended.stderr.count(told) == 1


if not OLD_RELEASE:  # which has no account

    def test_signed_in_with_every_stock_row_on(tmp_path):
        write_rules()
        attach(home := tmp_path / "home")
        offline = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--unshare-net"]
        command = [*offline, sys.executable, "-m", signed_in.__name__, str(tmp_path)]
        ended = json.loads(subprocess.check_output(command, cwd=ROOT))
        assert (ended["answer"], ended["code"]) == ("Looked it up.", 0), ended["stderr"]
        assert [path.name for path in (tmp_path / "workspace").iterdir()] == ["fine"]
        until(lambda: captured_steps(home) == [1, 2, 3, 4], "the calls to be captured")
        with CaptureStore(home) as store:
            assert {call.provider for call in store.calls()} == {"deepseek-account"}
        assert files_holding(tmp_path / "state", signed_in.TOKEN) == []
        assert any("dsh_session_log" in request for request in ended["requests"])
        assert "data:text" not in json.dumps(ended["requests"]), "our row is sent nowhere"
        (session,) = dshw.Home(home).sessions()
        assert (session.status, session.problems) == ("done", ())
