"""What a plugin's author sees in the real harness while working on it."""

import asyncio
import json

import dshw
from dshw.plugins.call import call_tool
from dshw.plugins.check import check
from dshw.plugins.dev_profile import dev_profile
from dshw.sessions.events import ToolResult
from dshw.settings import Config
from dshw_tui.demo.writer import Call
from dshw_tui.plugins.text import check_lines
from dshw_tui.text.lines import text_of
from tests.support.attached import attached, until
from tests.support.cli import dshw_json
from tests.support.front_ends import Launch
from tests.support.logs import writer
from tests.support.plugins import PATIENT, codes, plugin, registering, timing_out, tool
from tests.support.scripted_model import ScriptedModel

FAULTY = """\
export const inject = ['tools', 'llm']
console.log('imported')
const dig = value => value.deep.down
const output = (render = (_, value) => [{ type: 'text', text: value }]) => ({ schema: {}, render })
export function apply(ctx) {
  ctx.logger.warn('applied %d', 1)
  const add = (name, execute, render) =>
    ctx.tools.register({ name, description: name, parameters: { type: 'object' }, output: output(render), execute })
  add('throws', async args => {
    console.error('about to')
    try { dig(args) } catch (cause) { throw new Error('no luck', { cause }) }
  })
  add('long', async () => (console.log('长'), 'line\\n'.repeat(400)))
  add('renders', async () => 1, () => null.text)
  add('crashes', () => new Promise(() => setTimeout(() => { throw new Error('too late') })))
  ctx.on('tools/pre-execute', (exec, next) => (exec.name === 'read' ? dig({}) : next()), { prepend: true })
  const resolveModel = async (provider, id) => ({ provider, id, name: id })
  ctx.llm.registerAdapter(['mine'], {
    providerInfo: id => ({ id, name: id }), providerRetryPolicy() {}, imageRequestPricing() {}, resolveModel,
    prepareCall: async (...route) => ({ model: await resolveModel(...route), async *stream() { yield null.chunk } }),
  })
}
"""


def test_each_step_shows_where_it_threw_what_it_printed_and_all_its_result(tmp_path):
    calls = [{"call": name} for name in ("throws", "long", "renders", "read")]
    steps = [*calls, {"ask": "Hello?", "provider": "mine"}, {"call": "crashes"}]
    folder = plugin(tmp_path / "插件 (mine)", FAULTY, {"dshw.debug.json": {"smoke": steps}}, main="index.js")
    report = asyncio.run(check(folder, PATIENT, "load", tmp_path / "kept"))
    loads, throws, long, *others = (each for each in report.findings if each.severity in ("passed", "error"))

    assert loads.evidence.console == "imported\n[warn] applied 1"
    assert (throws.at, throws.evidence.console, long.evidence.console) == ("index.js:11", "about to", "长")
    assert "Caused by: TypeError" in throws.evidence.stack
    assert all("index.js:" in line for line in throws.evidence.stack.splitlines() if line.startswith("    at "))
    assert long.evidence.result == "line\n" * 400
    assert [each.at for each in others] == ["index.js:14", "index.js:3", "index.js:20", "", "index.js:15"]
    shown = [text_of(line).strip() for line in check_lines(report)]
    assert (shown.count("line"), "about to" in shown, "at dig (index.js:3:33)" in shown) == (400, True, True)
    assert report.to_json()["problems"][0]["stack"] == throws.evidence.stack

    (kept,) = dshw.Home(tmp_path / "kept" / "call-throws.dshw.zip").sessions()
    assert (kept.status, kept.tool_errors, codes(report, "note").count("kept")) == ("done", 1, len(steps))


def test_one_call_gives_its_result_and_value_and_keeps_its_session(tmp_path):
    folder = plugin(tmp_path / "p", registering(tool(result="args")))
    told = dshw_json("plugin", "call", folder, "sample_tool", "a=1", "b:=[2]", "--timeout", 180, "--keep")
    assert told["value"] == json.loads(told["result"]) == {"a": "1", "b": [2]}
    assert [span["name"] for span in dshw_json("trace", told["kept"])["spans"] if span["kind"] == "tool"] == [
        "sample_tool"
    ]
    wrong = asyncio.run(call_tool(folder, "sample_tol", {}, PATIENT))
    assert (codes(wrong), wrong.findings[-1].message.endswith("adds: sample_tool.")) == (["no_tool"], True)


def test_a_row_that_throws_is_placed_and_what_the_web_app_prints_is_left_out(tmp_path):
    code = "export const inject = ['webServer']\nexport function apply() {\n  console.log('here')\n  null.x\n}"
    (finding,) = asyncio.run(call_tool(plugin(tmp_path, code, main="index.js"), "any", {}, PATIENT)).findings
    assert (finding.problem.code, finding.at, finding.evidence.console) == ("row_failed", "index.js:4", "here")


def test_a_tool_that_blocks_the_harness_is_stopped_and_leaves_its_output_and_session(tmp_path):
    mark = tmp_path / "blocked"
    touch = f"process.getBuiltinModule('node:fs').writeFileSync('{mark}', '')"
    blocks = f"(console.log('stuck'), {touch}, Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0))"
    folder = plugin(tmp_path / "p", registering(tool(result=blocks)))
    report = asyncio.run(timing_out(call_tool(folder, "sample_tool", {}, PATIENT, tmp_path), mark.exists))
    assert (codes(report), report.findings[1].evidence.console) == (["step_failed", "load_hangs"], "stuck")
    assert [session.tool_calls for session in dshw.Home(report.facts["kept"]).sessions()] == [1]


def test_a_dev_profile_reloads_a_saved_plugin_and_says_when_it_cannot(tmp_path):
    code = registering(tool(result="word"), above="import { word } from './lib/word.js'")
    folder = plugin(tmp_path / ".hidden" / "data", code, {"lib/word.js": "export const word = 'old'"})
    asyncio.run(dev_profile(home := tmp_path / "home", folder, Config(), "work", "sdk"))
    (home / "profiles" / "work").rename(home / "profiles" / "sdk")  # the only one that the SDK starts
    with attached(tmp_path, attaching=False) as harness:

        def printed():
            return "\n".join(harness.sdk.client._stderr_lines.copy())

        def saved(code, words):
            (folder / "lib" / "word.js").write_text(code)
            until(lambda: words in printed(), words)
            return harness.use("sample_tool").text

        assert harness.use("sample_tool").text == '"old"'
        assert saved("export const word = 'new'", "Reloaded") == '"new"'
        assert saved("export const word = null.word", "lib/word.js:1") == '"new"'
        assert "Not reloaded: TypeError" in printed()


def test_a_dev_profile_answers_from_a_recording_and_runs_only_the_plugins_tools(tmp_path):
    log, mark = writer(), tmp_path / "workspace" / "ran"
    log.turn("DB_PASSWORD=Yp1Nc6Hb4Gf0JsA7")
    touch = Call("bash", {"command": "touch ran", "description": "Touch"}, "recorded")
    log.step("", Call("sample_tool", {}, "recorded"), touch)
    log.step("It is Yp1Nc6Hb4Gf0JsA7.")
    log.save(source := tmp_path / "source")
    folder = plugin(tmp_path / "p", registering(tool(result="'live'")))
    with ScriptedModel(0) as model:
        launch = Launch(tmp_path, model, variables={})
        recording = str(log.folder(source))
        made = asyncio.run(dev_profile(launch.home, folder, Config(plugins=PATIENT), None, "headless", recording))
        with launch.process(made.facts["name"], "Anything.") as process:
            answer = process.communicate()[0].strip()
    assert (answer, model.exchanges, mark.exists()) == ("It is [REDACTED].", [], False)
    assert [result.text for result in launch.events(ToolResult)] == ['"live"', "recorded"]
