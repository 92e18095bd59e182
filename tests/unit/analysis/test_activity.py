import shutil
from contextlib import closing

import dshw
from dshw.analysis.changes.activity import changes_record
from dshw.base import diffs
from dshw.base.errors import problem
from dshw.guard.store import Decision, DecisionStore
from dshw_tui.changes.text import command_line, command_of, file_line
from dshw_tui.demo import stories
from dshw_tui.demo.stories import bash, edit, privileged
from dshw_tui.demo.writer import Call
from dshw_tui.text.lines import text_of
from tests.support.logs import NOW_MS, writer


def record_of(home, reference):
    return changes_record(dshw.Home(home).changes(reference))


def test_commands_come_with_their_end_and_their_approval(home):
    log = writer()
    log.emit("sandbox/mode", {"mode": "read-only"})
    log.turn("Go.")
    refused, unanswered = (privileged("chmod", "why", "No.", 5, outcome) for outcome in ("rejected", "unavailable"))
    refused.error = unanswered.error = "DENIED"
    long = "echo " + "x" * 500 + "\necho done"
    log.step("", bash(long, "", 5), bash("false", "[exit code: 1]", 5), bash("yes", "[killed by signal: SIGKILL]", 5))
    log.step(
        "", privileged("cp", "why", "", 5, "allowed-once"), refused, unanswered, privileged("mv", "why", "", 0, None)
    )
    commands = record_of(home, log.save(home))["commands"]
    assert [(each["command"], each["exit_code"], each["approval"]) for each in commands] == [
        (long, 0, "not_asked"),
        ("false", 1, "not_asked"),
        ("yes", None, "not_asked"),
        ("cp", 0, "approved"),
        ("chmod", None, "rejected"),
        ("chmod", None, "unanswered"),
        ("mv", None, "unanswered"),
    ]
    assert {each["sandbox"] for each in commands} == {"read-only"}


def test_files_gather_the_edits_of_subagents_at_any_depth_and_not_those_of_a_parent(home):
    log = writer()
    log.turn("Go.")
    failed = edit("b.py", "x\n", "x", "y")
    failed.error = "NO_MATCH"
    log.step("", edit("a.py", "one\ntwo\n", "one", "1"), failed, Call("subagent", {"description": "child"}))
    child = log.subagent("child")
    child.turn("Go.")
    child.step("", Call("subagent", {"description": "grandchild"}))
    grandchild = child.subagent("grandchild")
    grandchild.turn("Go.")
    grandchild.step(
        "", edit("/work/shop/a.py", "1\ntwo\n", "two", "2"), Call("write", {"file_path": "新.txt", "content": "a\nb"})
    )
    fork = log.fork("fork", 60_000)
    for each in (log, child, grandchild, fork):
        each.save(home)
    changed, new = record_of(home, log.id)["files"]
    assert (changed["path"], changed["added"], changed["removed"]) == ("a.py", 2, 2)
    assert [(each["session"], each["diff"]) for each in changed["edits"]] == [
        (log.id, "-one\n+1\n two"),
        (grandchild.id, " 1\n-two\n+2"),
    ]
    assert (new["path"], new["added"], new["removed"]) == ("新.txt", 2, 0)
    assert record_of(home, fork.id) == {"files": [], "commands": [], "partial": False}


def test_a_missing_subagent_makes_the_answer_partial(demo):
    parent, _, migration, _ = stories.review_with_subagents(NOW_MS)
    whole = record_of(demo, parent.id)
    assert ([each["exit_code"] for each in whole["commands"]], whole["partial"]) == ([2], False)
    shutil.rmtree(migration.folder(demo))
    assert record_of(demo, parent.id) == {"files": [], "commands": [], "partial": True}


def test_the_recorded_approvals(corpus):
    commands = record_of(corpus / "homes" / "current", "10ab072d")["commands"]
    assert [(each["exit_code"], each["approval"]) for each in commands] == [
        (1, "not_asked"),
        (0, "approved"),
        (None, "rejected"),
    ]


def test_a_line_says_how_a_command_ended_and_what_the_guard_did(home):
    log = writer()
    log.turn("Go.")
    wipe, reset, fine = bash("wipe", "No.", 5), privileged("reset", "why", "", 5, "allowed-once"), bash("ls", "", 5)
    lost, stopped = bash("migrate", "", 5), bash("sleep", "", 5)
    wipe.error, lost.error, stopped.error = "DENIED", "TOOL_OUTCOME_UNKNOWN", "ABORTED"
    log.step("", wipe, reset, fine, lost, stopped)
    said = {
        "feature": "rules",
        "time_ms": NOW_MS,
        "session": log.id,
        "rule": "mine",
        "reason": problem("x", "Too much."),
    }
    rulings = [(wipe, "warn"), (wipe, "deny"), (reset, "ask"), (fine, "allow")]
    with closing(DecisionStore(home)) as store:
        store.add(Decision(action=action, call_id=call.id, **said) for call, action in rulings)
    activity = dshw.Home(home).changes(log.save(home))
    assert [text_of(command_line(each, activity)) for each in activity.commands] == [
        "  1.1    not run     guard denied    wipe",
        "  1.1    exit 0      user approved   guard asked: reset",
        "  1.1    exit 0      not asked       ls",
        "  1.1    interrupted not asked       migrate",
        "  1.1    cancelled   not asked       sleep",
    ]
    assert "guard denied · mine · Too much." in command_of(activity.commands[0], activity).text
    denied, _, passed, *_ = changes_record(activity)["commands"]
    assert (denied["guard"], passed["guard"]) == ({"action": "denied", "rule": "mine", "reason": "Too much."}, None)


def test_code_that_was_run_is_listed(home):
    log = writer()
    log.turn("Go.")
    log.step("", Call("run_code", {"code": "fs.rmSync('a')"}), Call("run_code", {"code": "x("}, "Bad", error="SYNTAX"))
    activity = dshw.Home(home).changes(log.save(home))
    listed = [(each.text, each.status, each.exit_code) for each in activity.commands]
    assert listed == [("fs.rmSync('a')", "ok", None), ("x(", "failed", None)]
    assert "returned" in text_of(command_line(activity.commands[0], activity))


def test_counts_that_may_be_too_high_are_marked(home, monkeypatch):
    monkeypatch.setattr(diffs, "_EXACT_CELLS", 0)
    log = writer()
    log.turn("Go.")
    log.step("", Call("edit", {"file_path": "a", "old_string": "x\na\na", "new_string": "a\na\nx"}))
    activity = dshw.Home(home).changes(log.save(home))
    assert changes_record(activity)["files"][0]["approximate"]
    assert text_of(file_line(activity.files[0])).split() == ["~+2", "~-2", "a"]
