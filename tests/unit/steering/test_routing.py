"""Which questions are due, from a log alone."""

import json

import pytest

from dshw.base.errors import DshwError
from dshw.judge.evidence import Extent, read_evidence
from dshw.llm.chat import Reply
from dshw.redaction import Redactor
from dshw.sessions.dsh.reader import LogReader
from dshw.steering.effects import changes_state
from dshw.steering.routing import SessionState, moves
from dshw.steering.semantic import read_route
from dshw.steering.work import EvidenceItem, TaskWork, group_in
from dshw_tui.demo.writer import Call
from tests.support.cli import dshw, dshw_json
from tests.support.logs import writer
from tests.support.steering_loop import bash, edit, todos

PERSISTENT_FAILURE = "no rule\n[Command finished with exit code 2]"


def group(*texts, **fields):
    candidates = [{"id": f"c{at}", "status": "completed", "content": text} for at, text in enumerate(texts)]
    return {"protocol": "dsh-verifier-candidates", "version": 1, "groupId": "g", "candidates": candidates} | fields


def workflow(value):
    return Call("workflow", {}, f'workflow "w" completed (2 agents).\nReturn value:\n{json.dumps(value, indent=2)}')


def logged(*calls, words="That is all I have.", name="test"):
    log = writer(name)
    log.turn("Fix it.")
    log.step("", *calls)
    log.step(words)
    return log


def due(home, log, mode, **standing):
    work = TaskWork()
    for batch in LogReader(log.save(home)).read():
        for event in batch:
            work.see(event)
    return " ".join(move.skip.code if move.skip else move.kind for move in moves(mode, work, SessionState(**standing)))


def read():
    return Call("read", {"file_path": "a.py"}, "x = 1")


def review(accepted=True, **extent):
    return Call("verifier_current_session", extent, json.dumps({"accepted": accepted}))


def edits():
    return edit(), edit(), edit()


@pytest.mark.parametrize(
    ("calls", "smart", "strict"),
    [
        ([read()], "", ""),
        ([read(), bash("git status && ls"), read()], "", "route"),
        ([edit()], "", "acceptance"),
        (edits(), "acceptance", "route acceptance"),
        ([Call("write", {}, "denied", error="DENIED") for _ in range(3)], "", ""),
        ([Call("subagent", {}, "One way."), Call("subagent", {}, "Another.")], "route", "route acceptance"),
        ([workflow(group("a", "b")), workflow(group("a", "b", "c"))], "compare select", "compare select acceptance"),
        ([Call("read", {}, json.dumps(group("a", "b")))], "", ""),
        ([todos("pending"), todos("pending")], "", ""),
        ([todos("pending"), edit(), todos("completed")], "track acceptance", "track acceptance"),
        ([todos("pending"), bash("pytest", "2 passed"), todos("completed")], "todos_done acceptance", None),
        ([todos("pending"), bash("pytest | tail", "1 failed"), todos("completed")], "track acceptance", None),
        ([todos("pending"), bash("pytest", "2 passed"), edit(), todos("completed")], "track acceptance", None),
        ([todos("pending"), bash("make", PERSISTENT_FAILURE), todos("completed")], "track acceptance", None),
        ([todos("pending"), bash("pytest | head -1", "collecting"), todos("completed")], "track acceptance", None),
        ([*edits(), review()], "already_reviewed", None),
        ([*edits(), review(accepted=False)], "acceptance", None),
        ([*edits(), review(to_seq=5)], "acceptance", None),
        ([*edits(), review(), edit()], "acceptance", None),
        ([*edits(), Call("ask_user_question", {}, '{"pending": true}')], "awaiting_user", "awaiting_user"),
        ([*edits(), Call("ask_user_question", {}, '{"answers": []}')], "acceptance", None),
    ],
)
def test_what_is_due(home, calls, smart, strict):
    log = logged(*calls)
    assert (due(home, log, "manual"), due(home, log, "smart")) == ("", smart)
    assert strict in (None, due(home, log, "strict"))


@pytest.mark.parametrize(
    ("words", "standing", "expected"),
    [
        ("Done.", {"planning": True}, "planning"),
        ("Done.", {"subagents": 2}, "awaiting_subagents"),
        ("Done.", {"goal_paused": True}, "awaiting_user"),
        ("**Which database should it use?**\n", {}, "awaiting_user"),
        ("改好了。要用哪个数据库？", {}, "awaiting_user"),
        ("Why did it fail? A typo.", {}, "acceptance"),
        ("All done. Is there anything else?", {}, "acceptance"),
        ("改好了。还有其他问题吗？", {}, "acceptance"),
        ("Done. Shall I commit?", {}, "acceptance"),
        ("已完成，需要我提交吗？", {}, "acceptance"),
    ],
)
def test_nothing_is_due_while_the_agent_waits(home, words, standing, expected):
    assert due(home, logged(*edits(), words=words), "smart", **standing) == expected


@pytest.mark.parametrize("mode", ["smart", "strict"])
@pytest.mark.parametrize(
    ("calls", "words", "expected"),
    [
        ([], "Fixed. All tests pass.", "acceptance"),
        ([read()], "问题已修复。要我提交吗？", "acceptance"),
        ([edit()], "Done.", "acceptance"),
        ([read()], "It sets x to 1.", ""),
        ([read()], "Which test do you mean?", ""),
    ],
)
def test_a_claim_of_success_is_judged_however_little_was_done(home, mode, calls, words, expected):
    log = writer()
    log.turn("Fix it.")
    for call in calls:
        log.step("", call)
    log.step(words)
    assert due(home, log, mode) == expected


@pytest.mark.parametrize(("source", "expected"), [("user", ""), ("team-message", ""), ("goal", "acceptance")])
def test_a_task_starts_with_the_user_or_a_teammate(home, source, expected):
    log = logged(*edits())
    log.turn("And?", source=source)
    log.step("Nothing more.")
    assert due(home, log, "smart") == expected


def test_what_counts_as_a_change():
    reads = ["ls -la 2>&1 | head", "git diff; cat a 2>/dev/null", "grep 'a > b; c' x", "sed -n 1,5p a", "sh -c ls"]
    writes = ["echo x > a", "ls && make", "cat $(make)", "find . -delete", "sed -i s/a/b/ a", "git commit", "lsblk"]
    assert [each for each in reads + writes if changes_state("bash", {"command": each})] == writes
    assert not changes_state("pwsh", {"command": "Get-Content a 2>$null | Select-Object -First 3"})
    assert [changes_state("str_replace_editor", {"command": each}) for each in ("view", "insert")] == [False, True]
    tools = ["grep", "todo_write", "mcp__github__list_issues", "mcp__github__create_issue", "edit", "run_code"]
    assert [tool for tool in tools if changes_state(tool, {})] == tools[3:]


def test_a_group_must_keep_to_the_protocol():
    unfinished = group("a", "b", "c")
    unfinished["candidates"][0]["status"] = "failed"
    assert [each.label for each in group_in(workflow(unfinished).output).candidates] == ["c1", "c2"]
    assert group_in(json.dumps(group("a", "b", version=2, reviewStage="proposal"))).stage == "proposal"
    bad = [group("a"), group("a", " "), group(*"abcdefghi"), group("a", "b", version=2), group("a", "b", version=3)]
    assert [group_in(json.dumps(each)) for each in bad] == [None] * 5
    assert group_in(workflow(group("a", "b")).output[:-9]) is None


@pytest.mark.parametrize(
    "text",
    [
        'I think {"route": "none", "confidence": 1}',
        '{"route": "none", "confidence": 1, "why": "because"}',
        '{"route": "compare", "confidence": 1, "evidence": ["E1", "E9"]}',
        '{"route": "compare", "confidence": 1, "evidence": ["E1", "E1"]}',
        '{"route": "select", "confidence": 1, "evidence": ["E1", "E2"]}',
        '{"route": "none", "confidence": 90}',
        "",
    ],
)
def test_a_loose_route_is_void(text):
    with pytest.raises(DshwError, match="not the route"):
        read_route(Reply(text=text), [EvidenceItem("output", "x", True)] * 3)


def test_replay_measures_the_triggers_on_labelled_sessions(home, tmp_path):
    planning = writer("planning")
    planning.emit("plan/mode", {"active": True})
    planning.turn("Think.")
    planning.step("", *edits())
    planning.step("Still thinking.")
    sessions = [
        (
            logged(todos("pending"), edit(), todos("completed"), name="big"),
            {"expected_phases": ["track", "acceptance"]},
        ),
        (logged(edit(), name="small"), {"category": "one-liner"}),
        (logged(read(), read(), name="reading"), {"should_review": False}),
        (planning, {"should_review": False, "expected_phases": []}),
    ]
    for log, _ in sessions:
        log.save(home)
    labels = tmp_path / "labels.jsonl"
    lines = [json.dumps({"id": log.id, "should_review": True} | label) for log, label in sessions]
    labels.write_bytes(b"\xef\xbb\xbf" + "\r\n".join(lines).encode())
    command = ("--home", home, "judge", "replay", "--labels", labels)
    smart, strict = dshw_json(*command)["triggers"]
    assert (smart["precision"], smart["recall"], smart["phase_match"]) == (1, 0.5, 1)
    assert (strict["precision"], strict["recall"]) == (2 / 3, 1)
    assert [(miss["id"], miss["phases"]) for miss in strict["misses"]] == [(sessions[2][0].id, ["route"])]
    assert "one-liner · no review, where the label has a review" in dshw(*command).stdout

    labels.write_text(lines[0] + '\n{"id": "x"}')
    assert "labels.jsonl:2: should_review is missing." in dshw(*command).stderr


def test_a_message_during_the_work_adds_to_the_task_and_one_after_it_begins_another(home):
    def seen():
        work = TaskWork()
        for batch in LogReader(log.save(home)).read():
            for event in batch:
                work.see(event)
        return work, read_evidence(log.save(home), Redactor(), 80_000, Extent(latest_task=True)).run.text

    log = writer()
    log.turn("Fix it.")
    log.step("", *edits())
    log.steer("Use pnpm.", source="user")
    log.step("That is all I have.")
    work, run = seen()
    assert work.task == "Fix it.\n\nAdded during the work:\nUse pnpm."
    assert "call to write" in run
    assert due(home, log, "smart") == "acceptance"

    log.turn("Now explain it.")
    log.step("It was a typo.")
    work, run = seen()
    assert (work.task, work.calls, "call to write" in run) == ("Now explain it.", 0, False)
