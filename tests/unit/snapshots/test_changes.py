"""With snapshots, the list of a run's changes has what its commands did to files."""

import shutil

import pytest

import dshw
from dshw.base import clock
from dshw.snapshots.shadow import shadows_dir
from dshw.snapshots.store import SnapshotMoment
from dshw_tui.changes import text
from dshw_tui.demo.writer import Call
from tests.support.logs import framed, put, writer
from tests.support.platforms import needs_git
from tests.support.workspaces import fill

pytestmark = needs_git


def bash(command):
    return Call("bash", {"command": command})


@pytest.fixture
def play(workspace, recorder, monkeypatch):
    def step(log, *calls, does=None, snapshot=True):
        """Log a step, with a snapshot before it. `does` is what happens to the files meanwhile."""
        log.begin_step()
        monkeypatch.setattr(clock, "now_ms", lambda: log.time_ms)
        if snapshot:
            recorder.take(workspace, SnapshotMoment(log.id, log.place["turn"], log.place["step"]))
        log.answer("Working.", *calls)
        log.finish_step(*calls)
        for name, content in (does or {}).items():
            (workspace / name).unlink() if content is None else fill(workspace, {name: content})

    return step


@pytest.fixture
def log(workspace):
    log = writer(cwd=str(workspace))
    log.turn("Go.")
    return log


def changes_of(home, *logs):
    for log in logs:
        put(home, log, framed(log.records))
    return dshw.Home(home).changes(logs[0].id)


def summary(changes):
    return {
        file.path: [(edit.span.name, edit.span.step, edit.seen, *edit.lines) for edit in file.edits]
        for file in changes.files
    }


def test_a_commands_changes_are_listed_and_the_users_are_not(home, workspace, log, play):
    play(log, bash("make"), does={"a.txt": "two\n", "src/b.py": None, "new/pic": b"\0"})
    play(log, Call("read", {"file_path": "a.txt"}), does={"while-reading": "the user's"})
    play(log)
    fill(workspace, {"between-turns": "the user's"})
    log.turn("Again.")
    play(log, bash("true"))
    play(log)
    changes = changes_of(home, log)
    assert summary(changes) == {
        "a.txt": [("bash", 1, "modified", "-one", "+two")],
        "new/pic": [("bash", 1, "created")],
        "src/b.py": [("bash", 1, "deleted", "-print(1)")],
    }
    assert text.caveats(changes) == []


def test_a_logged_edit_is_counted_once_and_a_command_gets_the_rest(home, log, play):
    writes = [Call("write", {"file_path": name, "content": "x\n"}) for name in ("plain", "formatted")]
    play(log, *writes, bash("ls"), bash("format"), does={"plain": "x\n", "formatted": "X\n"})
    play(log)
    changes = changes_of(home, log)
    assert summary(changes) == {
        "formatted": [("write", 1, None, "+x"), ("bash", 1, "modified", "-x", "+X")],
        "plain": [("write", 1, None, "+x")],
    }
    assert changes.files[0].edits[1].suspects == 2


def test_what_no_pair_of_snapshots_covers_is_said_to_be_unknown(home, workspace, log, play):
    play(log, bash("true"))
    play(log, bash("cancelled"), does={"a.txt": "two\n"})
    log.end_turn("aborted")
    log.turn("Again.")
    play(log)
    changes = changes_of(home, log)
    assert summary(changes) == {}
    assert text.caveats(changes)[0][0][0].startswith("1 command has no snapshots")


def test_lost_snapshots_leave_what_the_log_says(home, log, play):
    play(log, bash("make"), does={"a.txt": "two\n"})
    play(log)
    shutil.rmtree(shadows_dir())
    changes = changes_of(home, log)
    assert (len(changes.commands), changes.observed_commands, changes.problem.code) == (1, 0, "git_failed")
