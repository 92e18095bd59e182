import pytest

from dshw.analysis.changes.edits import FileChange, changes_in
from dshw.sessions.dsh.reader import LogReader
from dshw_tui.demo.stories import edit
from dshw_tui.demo.writer import Call
from tests.support.logs import writer


def test_only_changes_that_were_made_count(home):
    log = writer()
    log.turn("Change things.")
    refused = Call("edit", {"file_path": "a.py", "old_string": "x", "new_string": "no"}, "Read it first.", error="FS")
    created = Call("write", {"file_path": "new.md", "content": "hello\n"}, "Created file", meta={"diffs": []})
    log.step("", refused, Call("read", {"file_path": "a.py", "content": "x"}, "x = 1"))
    log.step("", edit("a.py", "x = 1\ny = 2\n", "1", "3"), created)
    log.begin_step()
    log.start(Call("write", {"file_path": "unanswered.md", "content": "?"}))
    found = list(changes_in(event for batch in LogReader(log.save(home)).read() for event in batch))
    assert [(change.path, change.turn, change.step, change.diff()) for change in found] == [
        ("a.py", 1, 2, ["-x = 1", "+x = 3", " y = 2"]),
        ("new.md", 1, 2, ["+hello"]),
    ]
    assert found[1].call_id == created.id


@pytest.mark.parametrize(
    ("path", "cwd", "shown"),
    [
        ("/w/a.py", "/w/", "a.py"),
        ("/w2/a.py", "/w", "/w2/a.py"),
        (r"C:\项目\a.py", r"C:\项目", "a.py"),
        ("c:/项目/src/a.py", r"C:\项目", r"src\a.py"),
        ("./src/a.py", r"C:\项目", r"src\a.py"),
        ("./src//a.py", "/w", "src/a.py"),
        ("/w/../etc/a", "/w", "/etc/a"),
        ("/a", None, "/a"),
    ],
)
def test_paths_inside_the_workspace_are_shown_relative(path, cwd, shown):
    assert FileChange(path, "", "", 1, 1, "call").path_from(cwd) == shown


def test_a_change_of_line_ends_is_a_change():
    assert FileChange("a", "x\r\n", "x\n", 1, 1, "call").diff() == ["-x\r", "+x", " "]
