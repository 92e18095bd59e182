"""dshw is upgraded under a home that is already attached."""

import io
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import dshw
from dshw.base.paths import data_dir
from dshw.harness.attach import plan_attach, plan_files
from dshw.harness.status import status_folder
from dshw.sessions import events
from tests.support.attached import attach, attached, script, until
from tests.support.cli import dshw_json
from tests.support.front_ends import Launch, touch_two_files
from tests.support.guarding import bash, run, write_rules
from tests.support.paths import ROOT
from tests.support.scripted_model import ScriptedModel

pytestmark = [pytest.mark.skipif(sys.platform == "win32", reason="needs a shell"), pytest.mark.usefixtures("sandbox")]

FIRST_RELEASE = "1d83162"


def attach_first_release(home):
    """With that release's own bridge, out of the history."""
    command = ["git", "archive", f"{FIRST_RELEASE}:core/dshw/harness", "bridge.mjs", "bridge"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, check=False)
    if done.returncode:
        pytest.skip("needs the project's git history")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(home / "dshw", filter="data")
    policy = {"tools": "^bash$", "on_error": "allow", "unanswered": "deny"}
    (home / "dshw/bridge/guard.json").write_text(json.dumps({"policy": policy, "commands": {}, "catastrophes": []}))
    places = {"home": str(home), "status": str(status_folder()), "env": {"DSHW_DIR": str(data_dir())}}
    row = {"id": "dshw-bridge", "name": "./dshw/bridge.mjs", "config": {"python": sys.executable, **places}}
    (home / "cordis.patch.yml").write_text(f"- {json.dumps({'insert': [row]})}\n")


def test_the_next_start_uses_the_new_bridge_and_renews_the_copies(tmp_path):
    write_rules()
    with ScriptedModel(0) as model:
        launch = Launch(tmp_path, model)
        attach(launch.home)
        for name in ("checksum", "bridge/main.mjs", "bridge/retired.mjs", "skills/fix-a-plugin/references/schemas.md"):
            (launch.home / "dshw" / name).write_text("// of the release before")
        assert dshw_json("--home", launch.home, "doctor")["ok"]
        ended, made = touch_two_files(launch)
    assert (ended.answer, made) == ("Both tried.", {"fine"})
    assert "dshw rule marker-deny" in launch.events(events.ToolResult)[0].text
    assert plan_attach(launch.home) == []


def test_a_running_bridge_does_not_talk_to_the_next_releases_worker(tmp_path):
    write_rules()
    installed = shutil.copytree(Path(dshw.__file__).parent, tmp_path / "site" / "dshw")
    python = script(tmp_path / "python", f'shift\nPYTHONPATH="{installed.parent}" exec "$PYTHON" "$@"')
    attach(tmp_path / "home", python=python)
    with attached(tmp_path, attaching=False) as harness:
        worker = harness.worker()
        (installed / "harness" / "bridge" / "later.mjs").write_text("// of the next release")
        worker.kill()
        until(lambda: "upgraded" in harness.status.fault, "the refusal")
        _, said = run(harness, bash("touch denied"), bash("touch fine"))
        assert [path.name for path in harness.workspace.iterdir()] == ["fine"]
        assert "Restart the harness" in said[0]


def test_the_bridge_of_the_first_release_lets_nothing_through_and_is_renewed_for_the_next_start(tmp_path):
    write_rules()
    attach_first_release(home := tmp_path / "home")
    (found,) = dshw_json("--home", home, "doctor", code=1)["problems"]
    assert (found["code"], "0.1.0" in found["message"]) == ("bridge_outdated", True)
    with attached(tmp_path, attaching=False) as harness:
        until(lambda: harness.status.fault, "the refusal")
        _, said = run(harness, bash("touch denied"))
        assert list(harness.workspace.iterdir()) == []
        assert "bridge of dshw 0.1.0. Run dshw attach" in said[0]
    assert plan_files(home) == []


def test_after_any_look_at_a_home_of_the_first_release_a_headless_run_is_guarded(tmp_path):
    write_rules()
    with ScriptedModel(0) as model:
        launch = Launch(tmp_path, model)
        attach_first_release(launch.home)
        patch = (launch.home / "cordis.patch.yml").read_bytes()
        dshw_json("--home", launch.home, "sessions")
        ended, made = touch_two_files(launch)
    assert (ended.answer, made) == ("Both tried.", {"fine"})
    assert (launch.home / "cordis.patch.yml").read_bytes() == patch
    assert dshw_json("--home", launch.home, "doctor")["ok"]

    dshw_json("--home", launch.home, "attach", "--no-proof")
    assert (launch.home / "cordis.patch.yml").read_text().count("id: dshw-bridge") == 1
