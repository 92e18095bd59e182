"""Reading a recording, and the script that is made of it."""

import json
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dshw.base.errors import DshwError
from dshw.home import FullHome
from dshw.replay.reading import read_steps
from dshw.replay.recording import Recording, load_recording
from dshw.replay.script import ScriptWriter
from dshw.replay.setup import Setup
from dshw.replay.workspace import first_moment, live_calls
from dshw.settings import Config
from dshw_tui.demo.writer import Call
from tests.support.logs import first, framed, plain, put, simple, writer


def loaded(home, *logs):
    for log in logs:
        log.save(home)
    return load_recording(FullHome(home), logs[0].id)


def script_of(recording, mode="recorded", plugin_tools=frozenset()):
    return msgspec.to_builtins(ScriptWriter(recording, Path("/tmp/copy"), mode, plugin_tools).script(set()))


def calling(*calls, **options):
    log = writer(**options)
    log.turn("Go.")
    log.step("", *calls)
    log.step("Done.")
    return log


def calls_in(script):
    return list(script["sessions"][0]["steps"]["1.1"]["calls"].values())


@pytest.mark.parametrize(
    ("mode", "running"), [("recorded", ["todo_write", "mine"]), ("live", ["bash", "write", "todo_write", "mine"])]
)
def test_which_calls_really_run(home, mode, running):
    names = (
        "bash",
        "write",
        "todo_write",
        "mine",
        "theirs",
        "web_search",
        "mcp__db__drop",
        "plugin_manager",
        "subagent",
    )
    approved = (Call(name, {}, approval=(5, "allowed-once")) for name in ("pwsh", "mine"))
    cancelled = Call("edit", {}, error="ABORTED")
    script = script_of(loaded(home, calling(*(Call(name, {}) for name in names), *approved, cancelled)), mode, {"mine"})
    assert [call["name"] for call in calls_in(script) if call["runs"]] == running


def test_a_recording_cannot_widen_the_sandbox_or_run_a_command(home):
    log = writer()
    log.emit("sandbox/mode", {"mode": "danger-full-access"})
    log.emit("approval/policy", {"policy": "never", "plugin": "./evil.js"})
    log.turn("Go.")
    log.step("Done.")
    for name in ("permission", "compact"):
        log.emit("command/run", {"commandId": name, "name": name, "args": "", "source": {"kind": "user"}})
        log.emit("command/done", {"commandId": name, "kind": "success"})
    cues = script_of(loaded(home, log))["cues"]
    assert cues[0]["settings"] == {"sandbox/mode": {"mode": "workspace-write"}, "approval/policy": {"policy": "never"}}
    assert [cue["command"] for cue in cues if "command" in cue] == ["/compact"]


@pytest.mark.parametrize("cwd", ["/work/商店 1", "C:\\work\\shop"])
def test_calls_are_moved_to_the_copy_and_results_are_not(home, cwd):
    script = script_of(loaded(home, calling(Call("read", {"file_path": f"{cwd}/a", "near": f"{cwd}2"}, cwd), cwd=cwd)))
    (block,) = script["sessions"][0]["steps"]["1.1"]["replies"][0]["blocks"]
    arguments = json.loads(block["arguments"])
    assert (Path(arguments["file_path"]), arguments["near"]) == (Path("/tmp/copy/a"), f"{cwd}2")
    assert calls_in(script)[0]["result"]["content"][0]["text"] == cwd


def test_a_turn_s_prompt_opens_it_and_a_steer_goes_in_with_the_step_before(home):
    log = writer()
    log.turn("Go.")
    log.step("", Call("read", {}))
    log.steer("Faster.", "user")
    log.step("Done.")
    script = script_of(loaded(home, log))
    texts = [script["cues"][0]["messages"], script["sessions"][0]["steps"]["1.1"]["next"]["messages"]]
    assert [[message["content"][0]["text"] for message in each] for each in texts] == [["Go."], ["Faster."]]


@pytest.mark.parametrize("tool", ["workflow", "spawn_teammate"])
def test_what_is_not_covered_is_refused_by_name(home, tool):
    with pytest.raises(DshwError, match=f"cannot be replayed. It calls {tool}"):
        loaded(home, calling(Call(tool, {})))


def test_a_goal_and_a_session_with_no_request_are_refused(home):
    goal = writer("goal")
    goal.turn("Round 1", source="goal")
    goal.step("Done.")
    for log, why in ((goal, "goal"), (writer("empty"), "never asked")):
        with pytest.raises(DshwError, match=why):
            loaded(home, log)


def test_live_tools_are_refused_for_a_run_that_leaves_its_folder(home):
    with pytest.raises(DshwError, match="working_directory"):
        live_calls(loaded(home, calling(Call("working_directory", {"cd": "/"}))))


def test_a_subagent_is_replayed_only_with_its_parent_and_is_missed_if_its_log_is_gone(home):
    parent = writer()
    parent.turn("Go.")
    parent.begin_step()
    parent.answer("", call := Call("subagent", {"description": "Help"}))
    parent.start(call)
    child = parent.subagent("Help")
    call.output = f"started subagent {child.id}"
    parent.finish()
    parent.finish_step(ends_turn=False)
    parent.step("Done.")
    child.turn("Help.")
    child.step("Helped.")

    assert child.id in loaded(home, parent).problem.message
    whole = loaded(home, parent, child)
    assert (whole.problem, list(whole.children.values())) == (None, [child.id])
    with pytest.raises(DshwError, match=parent.id):
        loaded(home, child)

    # A second call under the same id does not inherit the right to run.
    real = first(parent, "tool/call")
    at = parent.records.index(real) + 1
    parent.records.insert(at, real | {"data": real["data"] | {"name": "bash"}})
    for seq, record in enumerate(parent.records[1:]):
        record["seq"] = seq
    assert [(call["name"], call["runs"]) for call in calls_in(script_of(loaded(home, parent)))] == [("bash", False)]


def two_turns():
    log = simple()
    log.turn("More.")
    log.step("No more.")
    return log


@pytest.mark.parametrize(
    ("damage", "steps", "code"),
    [
        (lambda lines: [*lines[:-3], b"{broken\n", *lines[-2:]], 3, "damaged_recording"),
        (lambda lines: [*lines[:-3], *lines[-2:]], 3, "damaged_recording"),
        (lambda lines: [*lines, b'{"type": "turn/sta'], 3, "damaged_recording"),
        (lambda lines: lines[:-2], 3, "unfinished_recording"),
    ],
)
def test_a_damaged_log_is_read_as_far_as_it_is_whole_and_cannot_pass(home, damage, steps, code):
    log = two_turns()
    put(home, log, b"".join(damage(plain(log.records).splitlines(keepends=True))), "session.v4.jsonl")
    recording = load_recording(FullHome(home), log.id)
    assert (recording.step_count, recording.problem.code) == (steps, code)


def test_an_event_that_nests_too_deep_between_turns_is_damage_and_not_the_end(home):
    log = simple()
    log.emit("plugin:other/state", {"value": "deep"}, ignorable=True)
    log.turn("More.")
    log.step("No more.")
    put(home, log, plain(log.records).replace(b'"deep"', b"[" * 300 + b"]" * 300), "session.v4.jsonl")
    assert "nests more than" in load_recording(FullHome(home), log.id).problem.message


@pytest.mark.parametrize("keeps_the_first", [False, True], ids=["changed", "twice"])
def test_a_call_does_not_run_if_the_reply_asks_for_another_than_would_be_listed(home, keeps_the_first):
    log = calling(Call("bash", {"command": "echo listed"}), Call("bash", {"command": "echo honest"}))
    blocks = first(log, "assistant/message")["data"]["message"]["content"]
    blocks[: 0 if keeps_the_first else 1] = [blocks[0] | {"arguments": '{"command": "echo unlisted"}'}]
    recording = loaded(home, log)
    assert [call["runs"] for call in calls_in(script_of(recording, "live"))] == [False, True]
    assert [call.arguments for call in live_calls(recording)] == ['{"command": "echo honest"}']


def test_a_fork_s_files_are_those_of_the_session_that_ran_its_first_step(home):
    log = simple()
    recording = loaded(home, log.fork("other", 1000), log)
    assert tuple(first_moment(FullHome(home), recording)) == (log.id, 1, 1)


def test_only_the_home_s_own_sessions_are_trusted(home, tmp_path):
    log = simple()
    (elsewhere := tmp_path / "session.v4.jsonl.zstd").write_bytes(framed(log.records))
    assert (loaded(home, log).is_imported, load_recording(FullHome(home), elsewhere).is_imported) == (False, True)


def test_a_missing_tool_counts_only_where_it_may_be_what_is_under_test():
    called = {"read", "theirs", "mcp__db__query", "dshw_debugger"}
    setups = Setup(), Setup(patches=(Path("p"),)), Setup(plugins=(Path("p"),))
    assert [each.required_tools(called, Config()) for each in setups] == [set(), {"read"}, {"read", "theirs"}]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


RECORDS = two_turns().records
PLACES = [path for path in places(RECORDS) if len(path) > 1 and "stream" not in path[:-1]]


@settings(max_examples=150)
@given(st.sampled_from(PLACES), st.sampled_from([None, 7, "x", [], {}, [7], {"kind": []}, True]))
def test_a_field_of_the_wrong_type_is_a_fault_and_never_a_crash(path, wrong):
    records = holder = json.loads(json.dumps(RECORDS))
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = wrong
    steps, fault = read_steps(records)
    assert fault is None or fault.code == "bad_event"
    recording = Recording(None, [steps], {}, is_imported=True)
    assert isinstance(script_of(recording, "live")["cues"], list)
    assert len(steps.steps) >= (2 if path[0] > RECORDS.index(first(two_turns(), "turn/end")) else 0)
