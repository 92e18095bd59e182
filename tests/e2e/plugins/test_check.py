import asyncio
import codecs
import json
import shutil
import signal
import sys

import psutil
import pytest

from dshw.base.errors import DshwError
from dshw.plugins import scaffold
from dshw.plugins.check import check, upgrade
from dshw.plugins.package import Package
from dshw.plugins.replay_tests import run_replay_tests
from dshw.plugins.smoke import smoke_test
from dshw.settings.plugins import Plugins
from tests.support.attached import is_gone, until
from tests.support.cli import dshw, dshw_json
from tests.support.plugins import PATIENT, codes, plugin, registering, said, snapshot, timing_out, tool, write

IDLE = "export function apply() {}"
ROW = "- insert:\n    - id: a\n      name: {}\n"


def run(folder, depth="read", settings=PATIENT):
    return asyncio.run(check(folder, settings, depth))


@pytest.mark.parametrize(
    ("files", "manifest", "code", "words"),
    [
        ({"package.json": '{\n"name": "a",\nb}'}, {}, "bad_json", "package.json, line 3"),
        ({"package.json": "[]"}, {}, "bad_manifest", "JSON object"),
        ({"package.json": "[" * 300 + "]" * 300}, {}, "too_deep", "200 levels"),
        ({}, {"dsh": []}, "no_bundle", "dsh.bundle.patch"),
        ({}, {"dsh": {"bundle": {"patch": "gone.yml"}}}, "unreadable_file", "gone.yml"),
        ({}, {"dsh": {"bundle": {"patch": "../other.yml"}}}, "outside_package", "other.yml"),
        ({}, {"type": "commonjs"}, "module_type", '"type": "module"'),
        ({}, {"exports": {"./other": "./index.js"}}, "no_entry", "cordis.patch.yml:2"),
        ({"cordis.patch.yml": "# nothing\n"}, {}, "bad_patch", "must hold []"),
        ({"cordis.patch.yml": "[]\n" + ROW.format("x")}, {}, "bad_yaml", "cordis.patch.yml, line 2"),
        ({"cordis.patch.yml": "- insert: {id: a}\n"}, {}, "bad_patch", "entry 1"),
        ({"cordis.patch.yml": ROW.format("dsh-smaple")}, {}, "no_entry", "dsh-smaple"),
        ({"cordis.patch.yml": ROW.format("./index.js") * 2}, {}, "duplicate_row", "cordis.patch.yml:5"),
        ({"cordis.patch.yml": "- insert: [{id: a}]"}, {}, "bad_row", "needs a name"),
        ({"index.js": "export function apply() {\n\n  const = 1\n}"}, {}, "syntax", "index.js:3"),
        ({"dshw.debug.json": {"smoke": [{"call": "a", "get": "/"}]}}, {}, "bad_shape", "exactly one of"),
        ({"dshw.debug.json": {"smoke": [{"call": "a", "expects": ""}]}}, {}, "bad_shape", "expects"),
    ],
)
def test_errors_name_their_cause_and_place(tmp_path, files, manifest, code, words):
    report = run(plugin(tmp_path / "p", IDLE, files, **manifest))
    assert (codes(report), report.ok) == ([code], False)
    assert words in said(report)


@pytest.mark.parametrize(
    ("files", "manifest", "code"),
    [
        ({}, {"dependencies": {"@deepseek-ai/dsh-tools": "1"}}, "harness_dependency"),
        ({"index.js": "export const apply = () => import('@deepseek-ai/cordis')"}, {}, "harness_import"),
        ({}, {"files": ["index.js"]}, "not_published"),
        ({}, {"version": None}, "no_version"),
        ({"cordis.patch.yml": "- {id: tools, config: {}}"}, {}, "config_replaced"),
        ({"cordis.patch.yml": "- insert: [{id: timer, name: dsh-sample}]"}, {}, "stock_row"),
        ({"cordis.patch.yml": "- {id: sample, name: dsh-sample}"}, {}, "ignored_row"),
        ({"index.js": "export const apply = c => c.emit({ source: { kind: 'plugin' } })"}, {}, "message_source"),
        ({"index.js": "export default c => c.webServer.register({})"}, {}, "open_route"),
        ({"index.js": "export default c => c.llm.registerAdapter([], {})"}, {}, "old_adapter"),
        ({"index.js": "export const inject = []\nexport default () => {}"}, {}, "default_export"),
        ({"index.ts": "export const apply = (): void => {}"}, {"main": "index.ts"}, "not_read"),
    ],
)
def test_what_the_harness_accepts_is_only_advice(tmp_path, files, manifest, code):
    report = run(plugin(tmp_path / "p", IDLE, files, **manifest))
    assert (codes(report, "advice"), report.ok) == ([code], True)


def test_exports_and_several_patches_are_followed(tmp_path):
    exports = {".": {"types": "./x.d.ts", "import": "./index.js"}, "./parts/*": "./lib/*.js"}
    files = {"more.yml": ROW.format("dsh-sample/parts/b"), "lib/b.js": registering(tool(output=""))}
    folder = plugin(tmp_path, IDLE, files, exports=exports, dsh={"bundle": {"patch": ["cordis.patch.yml", "more.yml"]}})
    assert [each.at for each in run(folder).findings if each.severity == "error"] == ["lib/b.js:4"]


def test_reading_runs_nothing_and_never_starts_the_harness(tmp_path, write_config):
    mark = tmp_path / "ran"
    touch = f"process.getBuiltinModule('node:fs').writeFileSync('{mark}', '')"
    patch = ROW.format("dsh-sample") + f'      disabled: !!js "{touch}"\n'
    folder = plugin(tmp_path / "p", f"{touch}\nexport function apply() {{}}", {"cordis.patch.yml": patch})
    harness = write(tmp_path, {"dsh": f"#!/bin/sh\ntouch '{mark}'\n"}) / "dsh"
    harness.chmod(0o755)
    write_config(f"plugins: {{harness: {harness}}}")
    for command in ("check", "upgrade"):
        assert dshw_json("plugin", command, folder)["ok"]
    assert not mark.exists()
    assert "runs its code" in dshw("plugin", "check", folder, "--load").stderr
    assert mark.exists()


def test_a_link_out_of_the_plugin_is_not_read(tmp_path):
    secret = write(tmp_path, {"secret.js": "import '@deepseek-ai/hunter2'"}) / "secret.js"
    folder = plugin(tmp_path / "p", "import './inner.js'\nexport function apply() {}")
    (folder / "inner.js").symlink_to(secret)
    assert codes(report := run(folder), "advice") == ["outside_package"]
    assert "hunter2" not in said(report)


def test_files_saved_on_windows_read_the_same_but_for_what_the_harness_itself_cannot_read(tmp_path):
    folder = plugin(tmp_path, registering(tool(schema="{ type: 'json' }")), {"dshw.debug.json": {"smoke": []}})
    clean = run(folder)
    for path in folder.glob("*.*"):
        mark = b"" if path.name == "package.json" else codecs.BOM_UTF8
        path.write_bytes(mark + path.read_bytes().replace(b"\n", b"\r\n"))
    assert run(folder) == clean

    write(folder, {"package.json": codecs.BOM_UTF8 + (folder / "package.json").read_bytes()})
    assert codes(run(folder)) == ["manifest_bom", "bad_schema"]
    assert [each.problem.code for each in asyncio.run(smoke_test(Package(folder), PATIENT))] == ["bundle_skipped"]


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("await new Promise(() => {})", "load_hangs", "Still loading after 45 s, and stopped: sample."),
        ("for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)", "load_hangs", "after 180 s"),
        ("Promise.reject(new Error('left unhandled'))", "load_crashes", "left unhandled"),
        ("process.exit(0)", "load_crashes", "exited with code 0"),
    ],
    ids=["waits", "blocks", "rejects", "exits"],
)
def test_a_plugin_that_hangs_or_crashes_is_stopped_and_reported(tmp_path, body, code, words):
    (pids := tmp_path / "pids").touch()
    child = "process.getBuiltinModule('node:child_process').spawn('sleep', ['600']).pid"
    leave_a_child = f"process.getBuiltinModule('node:fs').appendFileSync('{pids}', `${{process.pid}} ${{{child}}} `)"
    folder = plugin(tmp_path / "p", f"export async function apply() {{ {leave_a_child}; {body} }}")
    # Only the harness can name a row that waits, and its clock cannot be wound on.
    loading = check(folder, Plugins(timeout_s=45) if body.startswith("await") else PATIENT, "load")
    report = asyncio.run(timing_out(loading, pids.read_text) if "Atomics" in body else loading)
    assert code in codes(report)
    assert words in said(report)
    left = [int(pid) for pid in pids.read_text().split()]
    assert len(left) == 2
    assert [process for process in psutil.process_iter() if process.pid in left and not is_gone(process)] == []


def test_a_row_that_displaces_one_of_the_harnesss_own_is_named_beside_the_crash(tmp_path):
    report = run(plugin(tmp_path, IDLE, {"cordis.patch.yml": "- insert: [{id: tools, name: dsh-sample}]"}), "load")
    assert (codes(report, "advice"), codes(report)) == (["stock_row"], ["load_crashes"])
    assert "Full diagnostics" not in said(report)


@pytest.mark.parametrize("nohup", [[], ["nohup"]])
def test_ending_the_command_ends_the_harness_and_leaves_no_files(tmp_path, write_config, monkeypatch, nohup):
    harness = write(tmp_path, {"dsh": "#!/bin/sh\nexec sleep 600\n"}) / "dsh"
    harness.chmod(0o755)
    write_config(f"plugins: {{harness: {harness}}}")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    words = [*nohup, sys.executable, "-m", "dshw_tui", "plugin", "check", plugin(tmp_path / "p"), "--load"]
    command = psutil.Popen(words, cwd=tmp_path)
    (child,) = until(lambda: [each for each in command.children() if each.name() == "sleep"])
    if nohup:
        command.send_signal(signal.SIGHUP)
        with pytest.raises(psutil.TimeoutExpired):
            command.wait(1)
    command.terminate()
    assert command.wait(30) == 143
    assert is_gone(child)
    assert list(scratch.iterdir()) == []


def test_loading_finds_what_reading_cannot_and_keeps_keys_from_the_plugin(tmp_path, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "not-for-plugins")
    code = registering(
        tool("'computed'", "{ type: 'integer' }", "Math.random()"),
        tool("'key'", result="`key: ${process.env.DEEPSEEK_API_KEY}`"),
        tool("'forgotten'"),
    ).replace("['tools']", "['tools', 'webServer']")
    steps = [
        {"call": "computed"},
        {"call": "key", "expect": "key: undefined"},
        {"call": "write", "arguments": {"file_path": "a.txt", "content": "A tool of the harness's own."}},
        {"call": "key", "expect": "something else"},
        {"call": "key", "fails": True},
        {"ask": "Hello?", "provider": "nobody"},
    ]
    folder = plugin(tmp_path, code, {"dshw.debug.json": {"smoke": steps}})
    assert run(folder).ok
    report = run(folder, "load")  # which must move to the web app, for the service
    assert [each.severity for each in report.findings] == ["passed", "error", *["passed"] * 2, *["error"] * 3, "advice"]
    assert "returned invalid output" in said(report)
    assert said(report).endswith("Add a step for: forgotten.")


def test_a_release_needs_tests_a_changelog_and_no_harness_imports(tmp_path):
    message = "{ id: 'x', role: 'user', content: [], source: { kind: ['plug', 'in'].join('') } }"
    code = f"""import '@deepseek-ai/dsh-llm'
        export function apply(ctx) {{
          ctx.on('agent/pre-step', async (_, next) => ({{ ...(await next()), messages: [{message}] }}))
        }}"""
    scripts = {"test": "echo not ok 1 - adds; echo expected 2; exit 3", "prepublishOnly": "touch published"}
    folder = plugin(
        tmp_path / "p",
        code,
        {"CHANGELOG.md": "## Unreleased\n## [0.9.0]\n## 1.0.0\n"},
        scripts=scripts,
        peerDependencies={"@deepseek-ai/dsh-llm": "*"},
    )
    before = snapshot(folder)
    report = run(folder, "release")
    assert codes(report) == ["harness_import", "changelog", "tests_failed", "turn_failed"]
    assert "1.0.0, and is 0.9.0" in said(report)
    assert "code 3: not ok 1 - adds" in said(report)
    assert report.to_json()["problems"][2]["console"] == "not ok 1 - adds\nexpected 2"
    assert snapshot(folder) == before


@pytest.mark.skipif(not shutil.which("node"), reason="a plugin's own tests need Node")
def test_a_new_plugin_is_ready_for_release_and_its_replay_tests_notice_a_change(tmp_path):
    scaffold.write(planned := scaffold.plan("ready", "events", tmp_path, PATIENT))
    asyncio.run(scaffold.prove(planned, PATIENT))
    report = dshw_json("plugin", "check", planned.target, "--release", "--timeout", 180)
    assert (report["loaded"], report["problems"]) == (True, [])
    assert [note["code"] for note in report["notes"]] == ["changelog", "tests", "loads", "step", "step", "replays"]

    code = planned.target / "index.js"
    code.write_text(code.read_text().replace("Run the package manager", "Ask the user"))
    (differs,) = asyncio.run(run_replay_tests(Package(planned.target), PATIENT))
    assert differs.message == "test/replays/call-write.dshw.zip: The replay differs from this recording at 1.1."
    assert ("Run the package" in differs.evidence.recorded, "Ask the user" in differs.evidence.replayed) == (True, True)


def test_without_a_harness_loading_is_no_pass(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "deepseek_harness_runtime", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    report = run(plugin(tmp_path), "load")
    assert (codes(report), report.facts) == (["no_harness"], {"loaded": False})
    assert codes(run(tmp_path, "load", Plugins(harness="~/no/dsh"))) == ["cannot_start"]


def test_upgrade_says_what_a_thunderforge_scaffold_needs_and_changes_nothing(tmp_path):
    code = "export function apply(ctx) {\n ctx.on('session/event', (s, e) => e.type === 'assistant/chunk') }"
    files = {"thunderforge.debug.json": {"template": "webui"}, "README.md": "", ".github/workflows/ci.yml": ""}
    before = snapshot(folder := plugin(tmp_path / "p", code, files, scripts={"test": "node --test"}))
    report = upgrade(folder)
    assert codes(report, "advice") == [
        "dead_event",
        "no_smoke_steps",
        "no_replays",
        "thunderforge_manifest",
        "missing_file",
        "no_files",
    ]
    assert report.facts == {"current": False}
    assert snapshot(folder) == before


def test_the_command_exits_1_on_an_error_and_shows_text_as_text(tmp_path):
    folder = plugin(tmp_path / "p", registering(tool(schema="{ '\\x1b]0;[red]{x}': 1 }")))
    done = dshw("plugin", "check", folder)
    assert done.returncode == 1
    assert "✗ index.js:4: output.schema.␛]0;[red]{x} is not a supported keyword" in done.stdout
    (problem,) = json.loads(dshw("plugin", "check", folder, "--json").stdout)["problems"]
    assert (problem["code"], problem["severity"]) == ("bad_schema", "error")
    assert dshw_json("plugin", "check", tmp_path / "gone", code=1)["error"]["code"] == "no_folder"
    with pytest.raises(DshwError):
        run(folder / "index.js")


HARNESS_LLM = "import { LlmAdapter } from '@deepseek-ai/dsh-llm'"


@pytest.mark.parametrize(
    ("above", "adapter", "lacks_it"),
    [
        (f"{HARNESS_LLM}\nclass Mine extends LlmAdapter {{}}", "new Mine()", False),
        (f"{HARNESS_LLM}\nclass Base extends LlmAdapter {{}}\nclass Mine extends Base {{}}", "new Mine()", False),
        ("import * as llm from '@deepseek-ai/dsh-llm'", "new (class extends llm.LlmAdapter {})()", False),
        ("class Base { prepareCall() {} }\nclass Mine extends Base {}", "new Mine()", False),
        ("class Base {}\nclass Mine extends Base {}\nclass Oops extends Error {}", "new Mine()", True),
        (f"{HARNESS_LLM}\nclass Unused extends LlmAdapter {{}}", "{ stream() {} }", True),
    ],
)
def test_an_adapter_may_inherit_its_methods(tmp_path, above, adapter, lacks_it):
    code = f"{above}\nexport default ctx => ctx.llm.registerAdapter(['mine'], {adapter})"
    report = run(plugin(tmp_path / "p", code, peerDependencies={"@deepseek-ai/dsh-llm": "*"}))
    assert (codes(report), "old_adapter" in codes(report, "advice")) == ([], lacks_it)


@pytest.mark.parametrize(
    ("section", "name"),
    [("dependencies", "left-pad"), *((each, "@deepseek-ai/dsh-llm") for each in ("dependencies", "devDependencies"))],
)
def test_a_package_that_only_needs_installing(tmp_path, section, name):
    folder = plugin(tmp_path / "p", f"import '{name}'\n{IDLE}", **{section: {name: "*"}})
    report = run(folder)
    assert (codes(report), "run: npm install" in said(report), "peerDependencies" in said(report)) == ([], True, False)
    assert codes(run(folder, "load")) == ["not_installed"]
    write(folder / "node_modules" / name, {"package.json": {"name": name}, "index.js": ""})
    assert "not_installed" not in codes(run(folder), "advice")
