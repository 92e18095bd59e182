import asyncio
import json
import shutil
import subprocess
import sys
from itertools import count
from xml.etree import ElementTree

import psutil
import pytest
from msgspec.structs import replace

import dshw
from dshw.analysis.export.bundle import gather_bundle
from dshw.home import FullHome
from dshw.live.control import Control
from dshw.redaction import Redactor
from dshw.replay.runner import replay
from dshw.replay.serving import recorded_model
from dshw.replay.setup import Setup
from dshw.sessions import events
from tests.support.front_ends import Launch, headless, web
from tests.support.harness import OLD_RELEASE
from tests.support.plugins import plugin, profile, registering, snapshot, tool, write
from tests.support.scripted_model import Call, Reply, ScriptedModel

PATIENT = Setup(timeout_s=180)  # for a busy machine


def replayed(recorded, names, keep=None, on_progress=None, **setup):
    references = [recorded.ids[name] for name in names]
    results = asyncio.run(
        replay(FullHome(recorded.home), references, replace(PATIENT, **setup), keep=keep, on_progress=on_progress)
    )
    return dict(zip(names, results, strict=True))


def place(result):
    found = result.divergence
    return found and (found.turn, found.step, found.what, found.name)


def bundle(recorded, name, path):
    path.write_bytes(gather_bundle(FullHome(recorded.home), recorded.ids[name], Redactor()).packed())
    return path


def test_every_kind_of_run_replays_alike_and_touches_nothing(recorded, tmp_path):
    before = snapshot(recorded.root)
    results = replayed(recorded, list(recorded.ids), keep=tmp_path / "kept")

    assert {name: (each.divergence, each.problem) for name, each in results.items() if not each.ok} == {}
    assert snapshot(recorded.root) == before
    # The recordings had the web tools off and two tools more. Their instructions and folder are no change.
    changed = {(change.what, change.name) for each in results.values() for change in each.context_changes}
    assert changed - {("system_prompt", "")} == {
        ("tool_schema", name) for name in ("count", "size", "web_fetch", "web_search")
    }

    home = dshw.Home(recorded.home)
    for name in ("edits", "subagents"):
        comparison = home.compare(recorded.ids[name], results[name].replayed)
        assert comparison.first_difference is None
        assert comparison.a.session.with_subagents.usage == comparison.b.session.with_subagents.usage
    log = map(json.loads, next(results["edits"].replayed.glob("*.jsonl")).read_bytes().splitlines())
    assert [each["data"]["delayMs"] < 1 for each in log if each["type"] == "llm/retry"] == [True]


def test_a_plugin_s_change_is_placed_at_its_step(recorded, monkeypatch):
    # The clock stands still until the plugin hangs, and then races. So a busy machine has all the time it needs.
    hanging, clock = [], count()
    monkeypatch.setattr("dshw.replay.playback.monotonic", lambda: next(clock) * 10 if hanging else 0)

    def note(progress):
        if (progress.reference, progress.steps) == (recorded.ids["hang"], 2):
            hanging.append(True)

    names = ["deny", "crash", "ask", "rewrite", "steer", "subagents", "edits", "hang"]
    results = replayed(recorded, names, on_progress=note, patches=(recorded.meddling,))

    assert {name: place(result) for name, result in results.items()} == {
        "deny": (1, 2, "tool_result", "grep"),
        "crash": None,
        "ask": (1, 2, "approval", "grep"),
        "rewrite": (1, 2, "tool_result", "grep"),
        "steer": (1, 2, "ran_out", ""),
        "subagents": (1, 1, "tool_result", "bash"),
        "edits": None,
        "hang": None,
    }
    denied, rewritten = results["deny"].divergence, results["rewrite"].divergence
    assert (denied.recorded, denied.replayed) == ("No matches found", "Error: not today")
    assert rewritten.replayed == f"{rewritten.recorded}\nchecked"
    assert results["steer"].divergence.replayed == "Check again."
    assert dshw.Home(recorded.home).trace(results["subagents"].divergence.subagent).session.label == "one"
    # The harness was started again for those after the crash.
    assert (results["crash"].problem.code, results["edits"].ok) == ("replay_crashes", True)
    assert "a stray promise" in results["crash"].problem.message
    assert results["hang"].problem.code == "replay_hangs"
    assert all("turn 1, step 2" in results[name].problem.message for name in ("crash", "hang"))
    assert [child for child in psutil.Process().children(recursive=True) if "deepseek" in child.name()] == []


def test_live_tools_run_in_a_copy_under_the_guard(recorded, write_config, tmp_path):
    rule = {"id": "word", "decision": "deny", "reason": "Not that word.", "commands": ["echo forbidden-word"]}
    write(write_config("").parent, {"guard-rules.yaml": {"rules": [rule]}})
    before, file = snapshot(recorded.root), bundle(recorded, "edits", tmp_path / "a.zip")
    references = [*(recorded.ids[name] for name in ("edits", "escape", "subagents")), file]
    asked = []

    def confirm(reference, calls):
        asked.append((reference, [call.name for call in calls]))
        return True

    results = asyncio.run(replay(FullHome(recorded.home), references, replace(PATIENT, tools="live"), confirm=confirm))
    edits, escape, _, imported = results
    assert list(map(place, results)) == [None, (1, 3, "tool_result", "bash"), None, (1, 1, "tool_result", "read")]
    assert "Not that word." in escape.divergence.replayed
    assert snapshot(recorded.root) == before  # though the recording has two writes outside the workspace
    # A file gets no copy of the folder that it names.
    assert [note.code for each in (edits, imported) for note in each.notes] == ["no_snapshot", "empty_workspace"]
    assert asked == [(str(file), ["read", "bash", "write"])]


def test_bundles_replay_with_no_network_and_a_meant_change_is_accepted(recorded, tmp_path, home):
    folder, report = tmp_path / "replays", tmp_path / "report.xml"
    folder.mkdir()
    for name in ("deny", "rewrite", "steer", "subagents"):
        bundle(recorded, name, folder / f"{name}.zip")
    before = snapshot(folder)
    with Control(home) as control:
        control.add_breakpoint("tool:grep")  # which must not hold a script's replay

    def run(*options):
        alone = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", sys.executable, "-m", "dshw_tui", "--home", home]
        done = subprocess.run([*alone, "replay", folder, "--timeout", "180", "--json", *options], capture_output=True)
        assert done.returncode == 1, done.stderr
        return json.loads(done.stdout)

    accepted = run("--patch", recorded.meddling, "--accept")
    assert [each["accepted"] for each in accepted] == [True, True, False, True]
    assert accepted[2]["problem"]["code"] == "not_accepted"
    assert [path.name for path, data in snapshot(folder).items() if data == before[path]] == ["steer.zip"]

    again = run("--patch", recorded.meddling, "--junit", report)
    assert [each["ok"] and not each["context_changes"] for each in again] == [True, True, False, True]
    suite = ElementTree.parse(report).find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.find("*/failure").get("type")) == ("4", "1", "ran_out")

    # Without the plugin, its denials and its rewriting are missed.
    missed = [each["divergence"] and each["divergence"]["replayed"].strip() for each in run()]
    assert missed == ["No matches found", "No matches found", None, "deny-me"]


def test_only_the_tools_of_the_plugin_under_work_really_run(recorded, tmp_path):
    # Both tools have changed. One belongs to the user's profile, which also keeps its logs in a place of its own.
    theirs, ours = (
        plugin(tmp_path / name, registering(tool(f"'{name}'", result="args.text.length + 1")))
        for name in ("count", "size")
    )
    home = shutil.copytree(recorded.home, tmp_path / "own home")
    rows = [
        {"insert": [{"id": "theirs", "name": str(theirs / "index.js")}]},
        {"id": "session-persistence-jsonl", "config": {"root": str(home / "sessions")}},
    ]
    profile(home, "mine", ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-sdk-app"], json.dumps(rows))
    before = snapshot(home)
    setup = replace(PATIENT, profile="mine", plugins=(ours,))
    (result,) = asyncio.run(replay(FullHome(home), [recorded.ids["count"]], setup))
    assert (place(result), result.divergence.recorded, result.divergence.replayed) == (
        (1, 2, "tool_result", "size"),
        "4",
        "5",
    )
    assert snapshot(home) == before


def test_a_plugin_that_does_not_load_fails_every_recording(recorded, tmp_path):
    rows = [{"insert": [{"id": "broken", "name": "./broken.mjs"}]}]
    write(tmp_path, {"broken.yml": rows, "broken.mjs": "export function apply() { throw new Error('no licence') }"})
    results = replayed(recorded, ["deny", "ask"], patches=(tmp_path / "broken.yml",))
    assert ["no licence" in result.problem.message for result in results.values()] == [True, True]


@pytest.mark.skipif(OLD_RELEASE, reason="its web app has another protocol")
def test_a_run_of_the_web_app_replays_with_its_preset(tmp_path, sandbox):
    with ScriptedModel(0) as model:
        model.on("Look.", Reply(calls=(Call("bash", {"description": "Look", "command": "echo seen"}),)), Reply("Seen."))
        web(launch := Launch(tmp_path, model), "Look.")
    (session,) = (home := FullHome(launch.home)).sessions()
    (result,) = asyncio.run(replay(home, [session.id], PATIENT, keep=tmp_path / "kept"))
    assert (result.divergence, result.problem, result.steps) == (None, None, 2)
    assert {change.name for change in result.context_changes} <= {"", "web_search", "web_fetch"}
    assert home.trace(result.replayed).session.preset == session.preset


def test_a_harness_can_run_on_a_recording_in_place_of_a_key(recorded, tmp_path):
    rows = asyncio.run(recorded_model(FullHome(recorded.home), recorded.ids["edits"], tmp_path))
    with ScriptedModel(0) as model:
        launch = Launch(tmp_path, model, variables={})
        launch.rows += rows
        assert headless(launch, "Anything at all.").answer == "Seen."
    assert (model.exchanges, list(launch.workspace.iterdir())) == ([], [])
    assert "first" in events.text_of(launch.events(events.ToolResult)[0].blocks)


def test_the_corpus_replays_but_for_the_runs_that_were_killed(corpus):
    home = FullHome(corpus / "homes" / "current")
    roots = [session for session in home.sessions() if session.kind != "subagent"]
    results = asyncio.run(replay(home, [session.id for session in roots], PATIENT))
    assert [result.divergence for result in results if result.divergence] == []
    assert [result.problem.code for result in results if result.problem] == ["unfinished_recording"] * 2
