"""What the trace, `changes` and search make of each of the harness's tools."""

import json

import pytest

from dshw.sessions.dsh import tools
from dshw_tui.demo.writer import Call
from dshw_tui.text.lines import text_of
from dshw_tui.trace.text.details import input_of
from tests.support.cli import dshw, dshw_json
from tests.support.logs import first, spans, trace_of, writer

RESET = "The persistent pwsh shell was reset; the next pwsh call starts from the workspace."


def logged(*calls):
    log = writer()
    log.turn("Go")
    for call in calls:
        log.step("", call)
    log.step("Over.")
    return log


def changes(home, log):
    log.save(home)
    return dshw_json("--home", home, "changes", log.id)


@pytest.mark.parametrize(
    ("tool", "arguments", "shown"),
    [
        ("web_search", {"queries": ["ferry times", "轮渡"]}, "ferry times; 轮渡"),
        ("terminal_send", {"sessionId": "pty-1", "text": "make"}, "make"),
        ("str_replace_editor", {"command": "view", "path": "/a.py"}, "view /a.py"),
        ("ask_user_question", {"questions": [{"id": "a", "question": "Which?"}]}, "Which?"),
        ("update_goal", {"goal_id": "g", "revision": 1, "action": "complete", "objective": None}, "complete"),
        ("workflow", {"script": "return 1", "meta": {"name": "review"}}, "review"),
        ("todo_write", {"todos": [{"content": "a"}, {"content": "b"}, None]}, "a; b"),
        ("bash", {"cmd": "ls"}, "ls"),
        ("mcp__mail__send", {"id": 3, "to": ["ann", "bo"]}, "ann; bo"),
    ],
)
def test_what_a_row_shows(tool, arguments, shown):
    assert tools.gist(json.dumps(arguments), tool) == shown


@pytest.mark.parametrize(
    ("tool", "output", "ending"),
    [
        ("bash", "[timed out after 9ms]\n[killed by signal: SIGTERM]", ("failed", None, "timed out")),
        ("pwsh", "[timed out after 9ms]\n[exit code: 1]", ("failed", None, "timed out")),
        ("bash", "[stopped: by the user]\n[killed by signal: SIGTERM]", ("failed", None, "stopped")),
        ("bash", "x\n[exit code: 3]\n\n(Omitted 9 bytes. Full formatted result stored at: a.)", ("failed", 3, "")),
        ("pwsh", f"Your command timed out after 6 seconds\nx\n{RESET}", ("failed", None, "timed out")),
        ("pwsh", f"[shell killed by signal: SIGKILL]\n{RESET}", ("failed", None, "SIGKILL")),
        ("pwsh", f"[shell exited]\n{RESET}", ("failed", None, "shell exited")),
        ("terminal_send", "[wait: session_exit]\n[session: exited code=4 signal=null]", ("failed", 4, "")),
        ("terminal_send", "[wait: timeout]\n[session: running]", ("ok", None, "")),
        ("str_replace_editor", "a log\n[exit code: 1]", ("ok", None, "")),
        ("a_plugins_shell", "[exit code: 1]", ("failed", 1, "")),
    ],
)
def test_how_a_call_ended(home, tool, output, ending):
    (call,) = spans(trace_of(home, logged(Call(tool, {}, output))), "tool")
    assert (call.status, call.exit_code, call.outcome) == ending


@pytest.mark.parametrize(("arguments", "code"), [(["command"], None), (["command", "description"], 0)])
def test_silence_means_exit_0_only_from_a_one_shot_shell(home, arguments, code):
    log = logged(Call("bash", {"command": "read name"}, "Name:"))
    (bash,) = (tool for tool in first(log, "request/header")["data"]["header"]["tools"] if tool["name"] == "bash")
    bash["parameters"]["properties"] = {name: {"type": "string"} for name in arguments}
    assert [each["exit_code"] for each in changes(home, log)["commands"]] == [code]
    assert ("exit ?" in dshw("--home", home, "changes", log.id).stdout) == (code is None)


def test_a_job_of_an_older_release_ends_when_the_log_says_so(home):
    log = logged(
        *(Call("bash", {"command": f"make {at}"}, f"started background job bash-{at}") for at in range(3)),
        Call("job_output", {"job_id": "bash-0"}, "[status: completed, exit code: 2]"),
        Call("job_output", {"job_id": "bash-1"}, "[status: running]"),
    )
    notice = "background job bash-2 (bash: make 2) finished [status: completed, exit code: 0]. Read its output."
    log.turn(notice, source="tool-jobs")
    log.step("Seen.")
    assert [each["exit_code"] for each in changes(home, log)["commands"]] == [2, None, 0]
    assert spans(trace_of(home, log), "turn")[1].detail == notice


def test_a_write_that_changed_nothing_adds_no_lines(home):
    meta = {"operation": "update", "path": "/work/shop/src/a.py", "diffs": []}
    (file,) = changes(home, logged(Call("write", {"file_path": "a.py", "content": "x\n"}, meta=meta)))["files"]
    assert (file["path"], file["added"], file["removed"]) == ("src/a.py", 0, 0)


def test_a_goal_names_its_turns_and_is_found_once(home):
    log = writer()
    for number in (1, 2):
        log.turn(f'<goal_round>\nObjective: "Count the \\"ferries\\""\nRound: {number}/9\n\nContinue.', source="goal")
        log.step("Counting.")
    assert [turn.detail for turn in spans(trace_of(home, log), "turn")] == ['Count the "ferries"'] * 2
    assert [(hit["part"], hit["turn"]) for hit in dshw_json("--home", home, "search", "ferries")] == [("prompt", 1)]
    assert dshw_json("--home", home, "search", "Continue") == []


def test_the_recorded_faults(corpus):
    def run(*arguments):
        return dshw_json("--home", corpus / "faults" / "tools", *arguments)

    assert [each["exit_code"] for each in run("changes", "persistent-shell")["commands"]] == [2, 0, None, 9]
    assert [each["kind"] for each in run("explain", "persistent-shell")["findings"]] == ["hung_call"]
    assert [each["kind"] for each in run("explain", "persistent-loop")["findings"]] == ["loop"]
    (file,) = run("changes", "editor")["files"]
    assert (file["path"], len(file["edits"]), file["added"], file["removed"]) == ("list.txt", 3, 4, 1)
    assert [hit["session"] for hit in run("search", "ferries")] == ["goal"]


def test_the_inspector_shows_an_editors_call_as_a_diff(home):
    arguments = {"command": "str_replace", "path": "/a.txt", "old_str": "milk", "new_str": "oats", "file_text": None}
    trace = trace_of(home, logged(Call("str_replace_editor", arguments)))
    lines = [text_of(line) for line in input_of(trace, spans(trace, "tool")[0]).lines]
    assert {"-milk", "+oats"} <= set(lines)
