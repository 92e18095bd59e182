"""Snapshots of a run in the real harness: each step's files, the list of changes, a patch, and forgetting."""

import dshw
from dshw.snapshots.folders import SnapshotMoment, make_folder
from tests.support.attached import attached
from tests.support.cli import dshw as run_dshw
from tests.support.cli import dshw_json
from tests.support.scripted_model import Call, Reply
from tests.support.steering import use
from tests.support.workspaces import commit_all, contents, fill, git


def bash(command):
    return Call("bash", {"command": command, "description": "Change files"})


def test_a_run_with_snapshots(tmp_path, write_config):
    write_config("snapshots: {enabled: true}")
    workspace = commit_all(fill(tmp_path / "workspace", {"a.txt": "one\n", "old.txt": "old\n"}))
    at_first, users_git = contents(workspace), contents(workspace / ".git")
    with attached(tmp_path) as harness:
        harness.model.on("Help.", Reply(calls=(bash("echo help > helper.txt"),)), Reply("Helped."))
        write = Call("write", {"file_path": "new.txt", "content": "new\n"})
        session = harness.start(
            "Change things.",
            Reply(calls=(write, bash("echo two > a.txt; mv old.txt moved.txt; mkdir out"))),
            use("subagent", description="Help", prompt="Help."),
            Reply("Done."),
        )
        after_turn = contents(workspace)
        by_hand = contents(fill(workspace, {"a.txt": "the user's\n"}))
        harness.say(session, "Go on.", Reply(calls=(bash("echo more >> a.txt"),)), Reply("Done again."))
        assert not [each for each in dshw_json("--home", harness.home, "doctor")["problems"] if "snapshot" in str(each)]
    home = ("--home", harness.home)

    before_helper = {name: held for name, held in after_turn.items() if name != "helper.txt"}
    last = max(span.turn or 0 for span in dshw.Home(harness.home).trace(session).spans)  # the subagent may add a turn
    expected = {(1, 1): at_first, (1, 2): before_helper, (last, None): contents(workspace), (last, 1): by_hand}
    for (turn, step), files in expected.items():
        folder = make_folder(workspace, before=SnapshotMoment(session, turn, step))
        assert (folder.source, folder.notes, contents(folder.path)) == ("snapshot", [], files)
    assert contents(workspace / ".git") == users_git

    changes = dshw_json(*home, "changes", session)
    helper = next(each.id for each in dshw.Home(harness.home).sessions() if each.kind == "subagent")
    edits = {
        file["path"]: [(e["session"], e.get("snapshot", {}).get("effect"), e["diff"]) for e in file["edits"]]
        for file in changes["files"]
    }
    assert edits == {
        "a.txt": [(session, "modified", "-one\n+two"), (session, "modified", " the user's\n+more")],
        "helper.txt": [(helper, "created", "+help")],
        "moved.txt": [(session, "created", "+old")],
        "new.txt": [(session, None, "+new")],
        "old.txt": [(session, "deleted", "-old")],
    }
    assert changes["snapshots"]["commands"] == len(changes["commands"]) == 3
    assert "deleted by echo two" in run_dshw(*home, "changes", session).stdout

    fill(folder.path, {"a.txt": "another way\n"})
    assert dshw_json(*home, "patch", session, code=1)["error"]["code"] == "not_a_rerun"
    git(workspace, "apply", stdin=run_dshw("patch", folder.path).stdout.encode())
    assert contents(workspace) == contents(folder.path)

    assert dshw_json(*home, "forget", session)["deleted"]["snapshots"] >= 10
    assert make_folder(workspace, before=SnapshotMoment(session, 1, 1)).source == "today"
