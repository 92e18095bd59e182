import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dshw.base.errors import DshwError
from dshw.plugins import scaffold
from dshw.plugins.check import upgrade
from dshw.plugins.package import Package
from dshw.plugins.replay_tests import recordings_of
from tests.support.cli import dshw, dshw_json
from tests.support.plugins import PATIENT, said, snapshot, write

SHOWN = {
    "tool": "call my_idea gives: 3 words",
    "events": "call write fails as it should: is generated",
    "webui": "GET /plugins/my-idea is refused when not signed in.",
    "llm-adapter": "ask my-idea/echo gives: You said: Is anyone there?",
}


@pytest.mark.parametrize("template", SHOWN)
def test_each_template_passes_in_the_real_harness(tmp_path, home, template):
    parent = tmp_path / "插件 dir"
    made = dshw_json(
        "--home", home, "plugin", "new", "my-idea", "--template", template, "--dir", parent, "--timeout", 180
    )
    assert (made["ok"], made["smoke"], made["problems"]) == (True, "passed", [])
    assert any(SHOWN[template] in note["message"] for note in made["notes"])

    folder = Path(made["path"])
    assert list(parent.iterdir()) == [folder] == [parent / "dsh-my-idea"]
    assert (
        sorted(path.relative_to(folder).as_posix() for path, data in snapshot(folder).items() if data) == made["files"]
    )
    assert len([name for name in made["files"] if not name.startswith("test/replays/")]) == 8
    assert recordings_of(Package(folder))
    assert upgrade(folder).findings == []
    assert list(snapshot(home)) == [home / "sessions"]


@pytest.mark.skipif(not shutil.which("node"), reason="a plugin's own tests need Node")
@pytest.mark.parametrize("template", SHOWN)
def test_each_templates_own_tests_pass(tmp_path, template):
    scaffold.write(planned := scaffold.plan("x", template, tmp_path, PATIENT))
    done = subprocess.run(["node", "--test"], cwd=planned.target, capture_output=True, text=True)
    assert (done.returncode, " pass 2" in done.stdout) == (0, True), done.stdout


@pytest.mark.parametrize("name", ["My", "a_b", "a--b", "a-", "../a", "a/b", "a\\b", "", "1a", "插件", "a\n", "a" * 49])
def test_a_bad_name_is_refused(tmp_path, name):
    with pytest.raises(DshwError, match="kebab-case"):
        scaffold.plan(name, "tool", tmp_path, PATIENT)


def test_a_tool_is_named_after_its_plugin_unless_the_harness_has_that_name(tmp_path):
    for name, tool in {"word-count": b"word_count", "grep": b"dsh_grep"}.items():
        assert b"name: '%s'," % tool in scaffold.plan(name, "tool", tmp_path, PATIENT).files[Path("index.js")]


def test_refusals_write_nothing(tmp_path):
    parent = write(tmp_path / "parent", {"dsh-taken/mine.txt": "mine", "file": ""})
    (parent / "dsh-dangling").symlink_to("nowhere")
    before = snapshot(parent)

    def refusal(name, *more, code):
        return dshw_json("plugin", "new", name, "--dir", parent, *more, code=code)["error"]

    assert refusal("dsh-taken", code=1)["code"] == refusal("dangling", code=1)["code"] == "exists"
    assert refusal("../up", code=2)["code"] == "bad_name"
    assert "events, llm-adapter, tool, webui" in refusal("a", "--template", "common", code=2)["message"]
    assert refusal("a", "--dir", parent / "file", code=1)["code"] == "unwritable_file"
    assert snapshot(parent) == before


def test_a_failure_halfway_leaves_no_folder(tmp_path):
    planned = scaffold.plan("a", "tool", parent := tmp_path / "parent", PATIENT)
    planned.files[Path("index.js/impossible")] = b""
    with pytest.raises(DshwError, match="Cannot write"):
        scaffold.write(planned)
    assert list(parent.iterdir()) == []


def test_a_template_of_the_users_is_filled_in_and_its_failure_reported(tmp_path, write_config):
    own = {
        "index.js": "export function apply() { throw new Error('{{package}} is not ready') }",
        "{{snake_name}}.txt": "{{name}} ${{ github.ref }} {{other}}",
        "logo.png": b"\x89PNG\xff",
        "node_modules/big/index.js": "",
    }
    write(tmp_path / "mine" / "team", own)
    write_config(f"plugins: {{template_dirs: [{tmp_path / 'mine'}], timeout_s: 180}}")
    done = dshw("plugin", "new", "a-b", "--template", "team")
    assert done.returncode == 1
    assert "✗ index.js:1: The row dsh-a-b failed to load: dsh-a-b is not ready" in done.stdout
    assert Path("dsh-a-b/a_b.txt").read_text() == "a-b ${{ github.ref }} {{other}}"
    assert Path("dsh-a-b/logo.png").read_bytes() == own["logo.png"]
    assert not Path("dsh-a-b/node_modules").exists()

    by_path = dshw_json("plugin", "new", "c", "--template", tmp_path / "mine" / "team", "--no-smoke")
    assert (by_path["smoke"], "c.txt" in by_path["files"]) == ("skipped", True)
    (tmp_path / "mine" / "team" / "key").symlink_to(tmp_path / "state" / "config.yaml")
    assert dshw_json("plugin", "new", "d", "--template", "team", code=1)["error"]["code"] == "bad_template"


def test_with_no_harness_it_says_that_the_test_did_not_run_and_how_to_get_one(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "deepseek_harness_runtime", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    report = asyncio.run(scaffold.prove(scaffold.plan("a", "tool", tmp_path, PATIENT), PATIENT))
    assert (report.ok, report.facts["smoke"]) == (True, "skipped")
    assert "did not run" in said(report)
    assert "pipx install --pip-args=--pre deepseek-harness-runtime-bin" in said(report)
