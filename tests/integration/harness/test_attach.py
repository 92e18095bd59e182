"""`attach`, `detach` and `doctor`, with no harness running."""

import os
import stat
import sys
import time

import msgspec
import pytest

from dshw.harness.status import BridgeStatus, status_folder
from tests.support import attached
from tests.support.cli import dshw, dshw_json
from tests.support.guarding import write_rules

MINE = "\ufeff# 我的设置\r\n- id: llm\r\n  config: {key: !!js process.env.MY_KEY}".encode()


def attach(home, *options):
    return dshw_json("--home", home, "attach", "--no-proof", *options)


def contents(home):
    return {str(path.relative_to(home)): path.is_file() and path.read_bytes() for path in home.rglob("*")}


def problems(home):
    return [problem["code"] for problem in dshw_json("--home", home, "doctor", code=1)["problems"]]


def add_profile(home, name):
    (folder := home / "profiles" / name).mkdir(parents=True)
    (folder / "package.json").write_text("{}")
    (patch := folder / "cordis.patch.yml").write_text("# yours\n[]\n")
    return patch


def pretend_a_harness_starts(home):
    now_ms, pid = int(time.time() * 1000), os.getpid()
    status = BridgeStatus(str(home), pid, now_ms, now_ms + 60_000, False, pid, 0, 0, 0, 0, "", "", build="any")
    status_folder().mkdir(parents=True, exist_ok=True)
    (status_folder() / "harness.json").write_bytes(msgspec.json.encode(status))


@pytest.mark.parametrize("written", [None, MINE])
def test_attaching_says_what_is_on_is_idempotent_and_is_undone_exactly(home, written):
    if written:
        (home / "cordis.patch.yml").write_bytes(written)
    before = contents(home)
    preview = dshw("--home", home, "attach", "--dry-run").stdout
    assert "+  - id: dshw-bridge" in preview
    assert contents(home) == before
    assert problems(home) == ["not_attached"]

    said = dshw("--home", home, "attach", "--no-proof").stdout
    assert all(word in said for word in ("Attached to", "redacted", "dshw_debugger", "debug-a-run"))
    assert "the call is denied (guard.unanswered: deny)" in said
    attached = contents(home)
    assert attached["cordis.patch.yml"].startswith(written or b"#")
    assert attach(home)["changes"] == []
    assert dshw_json("--home", home, "doctor")["ok"]
    assert {change["action"] for change in dshw_json("--home", home, "detach", "--dry-run")["changes"]} >= {"delete"}
    assert contents(home) == attached

    assert "Detached" in dshw("--home", home, "detach").stdout
    assert contents(home) == before
    assert "Not attached" in dshw("--home", home, "detach").stdout


def test_the_users_own_files_among_our_skills_are_kept(home):
    for name in ("mine/SKILL.md", "debug-a-run/notes.md"):
        (path := home / "dshw" / "skills" / name).parent.mkdir(parents=True)
        path.write_text("我的笔记")
    before = contents(home)
    attach(home)
    assert before.items() < contents(home).items()
    dshw_json("--home", home, "detach")
    assert contents(home) == before


def test_the_bridge_is_never_in_a_profile_and_the_home_at_once(home):
    assert "has no profiles yet" in dshw("--home", home, "attach", "--profile", "web").stderr
    web, sdk = add_profile(home, "web"), add_profile(home, "sdk")
    before = contents(home)
    assert "it has: sdk, web" in dshw("--home", home, "attach", "--profile", "../web").stderr
    for name in ("web", "sdk"):
        attach(home, "--profile", name)
    dshw_json("--home", home, "detach", "--profile", "sdk")
    assert (sdk.read_text(), dshw_json("--home", home, "doctor")["profiles"]) == ("# yours\n[]\n", ["web"])

    attach(home)
    assert web.read_text() == "# yours\n[]\n"
    for command in ("attach", "detach"):
        assert dshw_json("--home", home, command, "--profile", "web", code=1)["error"]["code"] == "attached_to_home"
    dshw_json("--home", home, "detach")
    assert contents(home) == before


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (b"- id: a\n  config: [unclosed\n", "cordis.patch.yml, line 3"),
        (b"id: a\n", "is not a YAML list"),
        ("- id: a\n".encode("utf-16"), "is not UTF-8"),
        (b"- id: a\n  text: |\n    no line break", "without changing its others"),
    ],
)
def test_a_patch_that_cannot_be_edited_safely_is_left_alone(home, written, cause):
    (home / "cordis.patch.yml").write_bytes(written)
    before = contents(home)
    done = dshw("--home", home, "attach")
    assert (done.returncode, contents(home)) == (1, before)
    assert cause in done.stderr


def test_a_linked_patch_stays_a_link_and_keeps_its_mode(home, tmp_path):
    (real := tmp_path / "dotfiles.yml").write_text("[]\n")
    real.chmod(0o640)
    (home / "cordis.patch.yml").symlink_to(real)
    attach(home)
    assert "dshw-bridge" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_the_doctor_notices_old_files_another_state_folder_and_bad_settings(home, tmp_path, monkeypatch, write_config):
    attach(home)
    (home / "dshw" / "bridge.mjs").write_text("// older")
    monkeypatch.setenv("DSHW_DIR", str(tmp_path / "elsewhere"))
    assert problems(home) == ["bridge_outdated", "other_state"]
    attach(home)
    assert "No problems" in dshw("--home", home, "doctor").stdout

    monkeypatch.setenv("DSHW_DIR", str(tmp_path / "state"))
    attach(home)
    write_config("capture: {max_cals: 3}")
    assert "Did you mean 'max_calls'" in dshw("--home", home, "doctor").stdout
    assert dshw("--home", home, "detach").returncode == 0


def test_detaching_names_a_harness_that_still_has_the_bridge(home):
    attach(home)
    pretend_a_harness_starts(home)
    assert dshw("--home", home, "detach", "--dry-run").stderr == ""
    assert f"Harness {os.getpid()} has loaded the bridge" in dshw("--home", home, "detach").stderr
    health = dshw_json("--home", home, "doctor", code=1)
    assert (health["attached"], health["loaded"], health["alive"]) == (False, True, True)
    assert problems(home) == ["still_running"]


def test_the_doctor_does_not_advise_attaching_to_a_broken_patch(home):
    attach(home)
    with (home / "cordis.patch.yml").open("a") as patch:
        patch.write("oops: [")
    said = dshw("--home", home, "doctor").stdout
    assert "cordis.patch.yml, line" in said
    assert "Run dshw attach" not in said


def test_the_doctor_names_the_plugins_that_dshw_replaces(home):
    patch = add_profile(home, "web")
    manifest = '{"dependencies": {"@someone/dsh-jev": "1", "dsh-jeverything": "1"}}'
    patch.with_name("package.json").write_text(manifest)
    patch.write_text("- insert: [{id: forge, name: ../plugins/dsh-thunderforge/index.js}]")
    attach(home)
    first, second = dshw_json("--home", home, "doctor", code=1)["problems"]
    assert first["message"].endswith("dsh plugin --profile web remove @someone/dsh-jev")
    assert (second["code"], "dsh-thunderforge" in second["message"]) == ("replaced_plugin", True)


def test_the_doctor_names_settings_that_can_never_take_effect(demo, write_config):
    attach(demo)
    write_config(
        "capture: {providers: [deepsek]}\nprices: [{model: deepsek-v4-pro, input: 1, output: 2, cache_read: 0}]"
    )
    write_rules("rules: [{id: mine, decision: deny, reason: Mine., paths: [$NOWHERE/keep]}]")
    health = dshw_json("--home", demo, "doctor", code=1)
    assert {"inert_rule", "unknown_provider"} <= {problem["code"] for problem in health["problems"]}
    (warning,) = health["warnings"]
    assert "Did you mean deepseek-v4-pro?" in warning["message"]


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_command_renews_the_first_releases_bridge_unless_another_installation_serves_it(home, tmp_path, is_ours):
    attached.attach(home, python=sys.executable if is_ours else tmp_path / "other" / "python")
    fresh = contents(home)
    (home / "dshw" / "checksum").unlink()
    (home / "dshw" / "bridge" / "guard.json").write_text("{}")
    old = contents(home)
    attach(home, "--dry-run")
    assert contents(home) == old

    assert ("has been upgraded" in dshw("--home", home, "sessions").stderr) is is_ours
    assert contents(home) == (fresh if is_ours else old)
    assert "upgraded" not in dshw("--home", home, "sessions").stderr


def test_the_doctor_says_what_its_words_mean(home):
    said = dshw("--home", home, "doctor").stdout
    assert "dshw attach adds dshw's plugin, the bridge" in said
    assert "so no run is captured or guarded" in said
