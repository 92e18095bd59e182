import asyncio
import codecs
import socket

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from dshw.base.errors import DshwError
from dshw.cordis.patch import Js, operations
from dshw.cordis.profiles import STOCK, Profile, read_profile
from dshw.harness.attach import bridge_row
from dshw.plugins import scaffold
from dshw.plugins.dev_profile import dev_profile
from dshw.plugins.presets import hidden_skills
from dshw.plugins.profile_file import profile_text, read_profile_file
from dshw.plugins.profiles import export_profile, import_profile
from dshw.plugins.verify import verify
from dshw.sessions.logs import LogHome
from dshw.settings import Config
from tests.support.attached import attach, attached
from tests.support.cli import dshw, dshw_json
from tests.support.doctor import attached_context
from tests.support.logs import simple
from tests.support.plugins import PATIENT, codes, composed, plugin, profile, said, snapshot, write

PATCH = """\
# 我的设置
- id: agent-default-model
  config: {provider: deepseek-official, model: off, version: 1.10}

- id: sample
  disabled: !!js process.platform === 'aix'
  config:
    apiKeyEnv: MY_KEY
    note: |
      two
        lines
"""
SECRETS = """\
# was: api_key=Zq81hunter2Zq81
- id: a
  config:
    apiKey: &key hunter2-plain
    again: *key
    password: 918273645
    token: !!js process.env.TOKEN ?? 'hunter2-fallback'
    secret: !!js process.env['MY_SECRET']
    url: https://me:hunter2@example.com/
    headers: {Authorization: "Bearer hunter2"}
    args: [--verbose, --api-key, hunter2, --port, "80"]
    env:
      GITHUB_TOKEN: >-
        hunter2
      GITHUB_PAT: hunter2
      KEY: hunter2
      MODE: fast   # stays
    maxTokens: 4096
    credentials: false
    smtp: {user: me, pass: hunter2}
    apiKeys: [hunter2]
    secrets: {mail: hunter2}
    budget: {tokens: 500, compat: old}
"""
THUNDERFORGE = """\
# dshp profile
dshp: 1
name: demo
bundles:
  - @deepseek-ai/dsh-base
  - @me/dsh-mine
plugins:
  @me/dsh-mine: "github:me/dsh-mine#v1"
  dsh-far: "link:C:/plugins/far"
  dsh-old: 1.10
patch: |
    # indented more than what follows
  - id: a
    config: {key: !!js process.env.A, mail: "x: @y"}
"""


def test_a_profile_survives_export_and_import_with_the_same_composed_config(tmp_path, home):
    folder = profile(home, "mine", (*STOCK["sdk"], "dsh-sample"), PATCH, **{"dsh-sample": "link:../../../sample"})
    (folder / "node_modules").mkdir()
    (folder / "node_modules" / "dsh-sample").symlink_to(plugin(tmp_path / "sample"))
    before, other = composed(home, "mine"), tmp_path / "another home"
    attach(home, "mine")

    file = write(tmp_path, {"mine.dshp": dshw("--home", home, "profile", "export", "mine").stdout}) / "mine.dshp"
    assert yaml.safe_load(file.read_text("utf-8"))["patch"] == PATCH
    assert dshw_json("--home", other, "profile", "import", file, "--name", "副本")["problems"] == []
    assert composed(other, "副本") == before
    assert "  disabled: !!js process.platform === 'aix'" in before


def test_an_export_holds_no_secret_and_both_ends_say_what_to_fill_in(tmp_path, home):
    profile(home, "mine", STOCK["sdk"], SECRETS, private="git+https://me:hunter2@example.com/a.git")
    report = dshw_json("--home", home, "profile", "export", "mine", "-o", file := tmp_path / "out.dshp")
    assert "hunter2" not in (text := file.read_text())
    assert "918273645" not in text
    assert "MODE: fast   # stays" in text
    assert "{tokens: 500, compat: old}" in text
    assert "cordis.patch.yml:6: The secret in password" in dshw("--home", home, "profile", "export", "mine").stderr

    imported = import_profile(home, file, "copy")
    config = operations(read_profile(home / "profiles" / "copy").patch)[0]["config"]
    assert config["args"] == ["--verbose", "--api-key", "[REDACTED]", "--port", "80"]
    assert config["token"] == Js("process.env.TOKEN ?? '[REDACTED]'")
    assert (config["secret"], config["maxTokens"], config["credentials"]) == (
        Js("process.env['MY_SECRET']"),
        4096,
        False,
    )
    assert codes(imported, "advice") == [*(each["code"] for each in report["problems"]), "not_installed"]
    assert "cordis.patch.yml:6: The secret in password was removed" in said(imported)


@pytest.mark.parametrize("saved", [str.encode, lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()])
def test_thunderforges_files_are_read(tmp_path, home, saved):
    report = import_profile(home, write(tmp_path, {"demo.dshp": saved(THUNDERFORGE)}) / "demo.dshp")
    assert read_profile(home / "profiles" / "demo") == Profile(
        "demo",
        ("@deepseek-ai/dsh-base", "@me/dsh-mine"),
        {"@me/dsh-mine": "github:me/dsh-mine#v1", "dsh-far": "link:C:/plugins/far", "dsh-old": "1.10"},
        '  # indented more than what follows\n- id: a\n  config: {key: !!js process.env.A, mail: "x: @y"}\n',
    )
    assert "@me/dsh-mine, dsh-far, dsh-old. Run: dsh plugin --profile demo install" in said(report)


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])), st.sampled_from(["", "  ", "\n"]))
def test_any_text_survives_the_file(tmp_path_factory, text, indent):
    original = Profile("a", ("@s/b",), {"@s/b": text}, f"{indent}[] # {text}\n")
    path = write(tmp_path_factory.getbasetemp(), {"any.dshp": profile_text(original)}) / "any.dshp"
    assert read_profile_file(path) == original


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("name: demo", "name: ../../up", "cannot name a profile"),
        ("name: demo", "name: node_modules", "cannot name a profile"),
        ("dsh-old:", "../../../up:", "plugins"),
        ("dshp: 1", "dshp: 2", "dshp"),
        ("dshp: 1\n", "", "not an exported profile"),
        ("  - @deepseek-ai/dsh-base\n  - @me/dsh-mine\n", "", "bundles"),
        ("  - id: a\n", "  - id: a: b\n", "line 13"),
        ("dsh-old: 1.10", "dsh-old: a: b", "line 10"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(tmp_path, home, old, new, words):
    file = write(tmp_path, {"bad.dshp": THUNDERFORGE.replace(old, new)}) / "bad.dshp"
    before = snapshot(tmp_path)
    with pytest.raises(DshwError, match=words):
        import_profile(home, file)
    assert snapshot(tmp_path) == before


def test_nothing_is_overwritten(tmp_path, home):
    for name in ("demo", "dev-sample"):
        profile(home, name, STOCK["web"], PATCH)
    file, sample = write(tmp_path, {"demo.dshp": THUNDERFORGE}) / "demo.dshp", plugin(tmp_path / "sample")
    before = snapshot(tmp_path)
    for command in (("import", file), ("dev", sample), ("export", "demo", "-o", file)):
        assert "exists" in dshw_json("--home", home, "profile", *command, code=1)["error"]["message"]
    assert snapshot(tmp_path) == before


def test_listing_shows_a_broken_profile_beside_the_others(home):
    profile(home, "good", (*STOCK["web"], "dsh-a"), PATCH, **{"dsh-a": "^1"})
    write(profile(home, "broken", ()), {"package.json": "{\n,}"})
    broken, good = dshw_json("--home", home, "profile", "list")
    assert "package.json, line 2" in broken["problems"][0]["message"]
    assert (good["plugins"], good["patched"], good["problems"]) == ({"dsh-a": "^1"}, True, [])
    assert "good    base, web-app, dsh-a  patched" in dshw("--home", home, "profile", "list").stdout


def test_a_dev_profile_runs_the_plugin_under_work_with_capture_on(tmp_path):
    scaffold.write(planned := scaffold.plan("mine", "tool", tmp_path, PATIENT))
    home = tmp_path / "home"
    other = snapshot(profile(home, "web", STOCK["web"]))
    assert (
        asyncio.run(dev_profile(home, planned.target, Config(), "work", "sdk")).facts["start"] == "dsh --profile work"
    )
    (home / "profiles" / "work").rename(home / "profiles" / "sdk")  # the only one that the SDK starts
    assert (snapshot(home / "profiles" / "web"), (home / "cordis.patch.yml").exists()) == (other, False)

    code = planned.target / "index.js"
    code.write_text(code.read_text().replace("} words,", "} 个词,"))
    with attached(tmp_path, attaching=False) as harness:
        assert harness.use("mine", text="a b").text == "2 个词, 3 characters"
        assert harness.captured()


def test_dev_does_not_take_the_place_of_a_stock_profile_that_has_yet_to_start(tmp_path):
    with pytest.raises(DshwError, match="harness's own profiles"):
        asyncio.run(dev_profile(tmp_path / "new", plugin(tmp_path / "p"), Config(), "web"))
    assert not (tmp_path / "new").exists()


def test_dev_leaves_no_profile_when_it_fails_and_attaches_only_once(tmp_path, home):
    sample = plugin(tmp_path / "sample")
    with pytest.raises(DshwError, match="no package"):
        asyncio.run(dev_profile(home, tmp_path, Config()))
    write(home, {"dshw": "in the way"})
    with pytest.raises(DshwError, match="Cannot write"):
        asyncio.run(dev_profile(home, sample, Config()))
    assert list((home / "profiles").iterdir()) == []

    (home / "dshw").unlink()
    attach(home)
    asyncio.run(dev_profile(home, sample, Config()))
    assert not bridge_row(home / "profiles" / "dev-sample" / "cordis.patch.yml")
    assert "id: dshw-" not in export_profile(home, "dev-sample", Config())[0]


def test_verify_names_each_failed_row_apart_from_the_wheels_and_writes_nothing(tmp_path, home):
    rows = {
        "fine": "../../../outside/fine.mjs",
        "throws": "./own/throws.mjs",
        "waits": "./own/waits.mjs",
        "gone": "dsh-not-there",
    }
    with socket.create_server(("127.0.0.1", 0)) as its_real_self:
        port = {"id": "webserver", "config": {"host": "127.0.0.1", "port": its_real_self.getsockname()[1]}}
        patch = [{"insert": [{"id": id, "name": name} for id, name in rows.items()]}, port, {"id": "typo"}]
        folder = profile(home, "mine", (*STOCK["web"], "dsh-sample", "dsh-absent"), yaml.dump(patch))
        write(tmp_path, {"outside/fine.mjs": "export function apply() {}"})
        write(
            folder,
            {"own/throws.mjs": "import '@deepseek-ai/dsh-llm'\nexport default () => { throw new Error('no licence') }"},
        )
        write(folder, {"own/waits.mjs": "export const inject = ['unheardOf']\nexport function apply() {}"})
        plugin(folder / "node_modules" / "dsh-sample", "import '@deepseek-ai/dsh-llm'\nexport function apply() {}")
        attach(home)
        before = snapshot(home)
        report = asyncio.run(verify(home, "mine", PATIENT))

    assert report.facts == {
        "name": "mine",
        "started": True,
        "wheel_failures": ["workspace-controller", "office-to-pdf"],
    }
    assert codes(report) == ["bundle_skipped", "row_failed", "row_pending", "row_failed"]
    assert codes(report, "advice") == ["no_such_row"]
    for words in ("dsh-absent", "throws failed to load: no licence", "injects unheardOf", "dsh-not-there", str(folder)):
        assert words in said(report)
    assert snapshot(home) == before


@pytest.mark.parametrize("name", ["headless", "acp", "sdk-minimal"])
def test_the_stock_profiles_verify_before_their_first_start(home, name):
    report = dshw_json("--home", home, "profile", "verify", name, "--timeout", 180)
    assert (report["started"], report["problems"]) == (True, [])


def test_verify_reports_a_patch_that_would_stop_the_start(home):
    profile(home, "mine", STOCK["sdk"], "# only a comment\n")
    report = dshw_json("--home", home, "profile", "verify", "mine", code=1)
    assert (report["started"], report["problems"][0]["code"]) == (False, "bad_patch")
    assert dshw_json("--home", home, "profile", "verify", "../mine", code=1)["error"]["code"] == "no_profile"


REGISTRY = "- {{id: agent-preset-registry, config: {{default: standard, selectedDefault: {}}}}}\n"
OWN_PRESET = "- insert: [{{id: p, config: {{id: own, plugins: [{{name: '@deepseek-ai/dsh-{}'}}]}}}}]\n"


@pytest.mark.parametrize(
    ("app", "patch", "in_the_home", "hidden"),
    [
        ("web", "[]", {}, False),
        ("web", REGISTRY.format("minimal"), {}, True),
        ("web", REGISTRY.format("minimal"), {"cordis.patch.yml": REGISTRY.format("ptc")}, False),
        ("web", "[]", {"settings.yaml": "agent-presets: {default: minimal}"}, True),
        ("web", REGISTRY.format("own") + OWN_PRESET.format("tool-fs"), {}, True),
        ("web", REGISTRY.format("own") + OWN_PRESET.format("tool-skill"), {}, False),
        ("sdk", REGISTRY.format("minimal"), {}, False),
        ("sdk", "- {id: tool-skill, disabled: true}", {}, True),
        ("web", "- : :", {}, False),
    ],
)
def test_a_preset_that_hides_skills_is_noticed(home, app, patch, in_the_home, hidden):
    profile(write(home, in_the_home), "mine", STOCK[app], patch)
    assert [each.code for each in hidden_skills(attached_context(home))] == ["skills_hidden"] * hidden


@pytest.mark.parametrize(
    ("first", "chosen", "hidden"), [("minimal", None, 1), ("standard", "minimal", 1), ("minimal", "ptc", 0)]
)
def test_the_latest_sessions_preset_counts_too(home, first, chosen, hidden):
    log = simple()
    log.records[0]["agentPreset"] = first
    if chosen:
        log.emit("agent-preset/selected", {"agentPreset": chosen})
    log.save(home)
    assert len(hidden_skills(attached_context(home, LogHome(home).sessions()))) == hidden
