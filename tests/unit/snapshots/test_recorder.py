"""Taking snapshots, getting a folder back from one, and deleting them."""

import asyncio
import os
import random
import shutil
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from dshw.base import clock
from dshw.base.paths import data_dir
from dshw.privacy.forget import forget
from dshw.settings import Config
from dshw.settings.snapshots import Snapshots
from dshw.snapshots import recorder as recording
from dshw.snapshots import scan
from dshw.snapshots.doctor import snapshot_problems
from dshw.snapshots.folders import SnapshotMoment, make_folder, why_no_snapshot
from dshw.snapshots.git import Git
from dshw.snapshots.hooks import LiveSnapshots
from dshw.snapshots.patch import take_patch
from dshw.snapshots.retention import enforce_limits
from dshw.snapshots.shadow import Shadow, shadows_dir
from dshw.snapshots.store import SnapshotStore
from tests.support.attached import until
from tests.support.doctor import attached_context
from tests.support.platforms import needs_git
from tests.support.workspaces import commit_all, contents, fill, git

pytestmark = needs_git


def step(number, session="s"):
    return SnapshotMoment(session, 1, number)


def restored(workspace, moment):
    folder = make_folder(workspace, before=moment, patchable=False)
    assert folder.source == "snapshot", folder.notes
    return contents(folder.path)


def why_missing(moment):
    return why_no_snapshot(moment).params["why"].code


def stored_bytes(workspace):
    return Git(Shadow.of(workspace).path).run("cat-file", "--batch-all-objects", "--batch")


def test_nothing_is_taken_or_written_unless_the_user_opts_in(home):
    assert list(LiveSnapshots(home).hooks(Config())) == []
    assert not data_dir().exists()


@pytest.mark.not_on_windows("a symbolic link needs a privilege")
def test_every_step_comes_back_whatever_replaced_what(workspace, recorder):
    chance, states = random.Random(7), {}
    for number in range(1, 13):
        for _ in range(6):
            path = workspace.joinpath(*chance.choices("xy", k=chance.randint(1, 3)))
            if any(parent.is_symlink() or parent.is_file() for parent in path.parents):
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
            kind = chance.choice(["file", "file", "folder", "link", "nothing"])
            if kind == "link":
                path.symlink_to(os.path.relpath(workspace / "src", path.parent))
            elif kind != "nothing":
                path.mkdir() if kind == "folder" else path.write_text(str(chance.randrange(10)))
        recorder.take(workspace, step(number))
        states[number] = contents(workspace)
    shutil.rmtree(workspace)
    for number, state in states.items():
        assert restored(workspace, step(number)) == state


@pytest.mark.not_on_windows("a symbolic link needs a privilege")
def test_a_folder_that_became_a_link_is_not_read_through_it(workspace, recorder, tmp_path):
    recorder.take(workspace, step(1))
    fill((workspace / "src").rename(tmp_path / "moved"), {"b.py": "OUTSIDE"})
    (workspace / "src").symlink_to(tmp_path / "moved")
    recorder.take(workspace, step(2))
    assert restored(workspace, step(2)) == {"a.txt": b"one\n"}
    assert b"OUTSIDE" not in stored_bytes(workspace)


def test_the_folder_has_the_commit_of_that_step(workspace, recorder):
    fill(commit_all(workspace), {"a.txt": "two\n"})
    git(workspace, "pack-refs", "--all")
    said = git(workspace, "status", "--short", "--branch"), git(workspace, "log", "--oneline")
    recorder.take(workspace, step(1))
    commit_all(fill(workspace, {"later": ""}), "Later")
    folder = make_folder(workspace, before=step(1)).path
    assert (git(folder, "status", "--short", "--branch"), git(folder, "log", "--oneline")) == said


def test_ignored_files_are_not_stored_and_come_back_only_if_unchanged(workspace, recorder):
    fill(workspace, {".gitignore": ".env\nout/\n", ".env": "PRIVATE", "out/old": "1"})
    written_ms = clock.now_ms()
    until(lambda: clock.now_ms() > written_ms + 1)
    recorder.take(workspace, step(1))
    os.utime(fill(workspace, {"out/new": "2"}) / "out/new", (time.time() + 1,) * 2)
    folder = make_folder(workspace, before=step(1))
    assert {".env", "out/old", "out/new"} & set(contents(folder.path)) == {".env", "out/old"}
    assert [note.params["names"] for note in folder.notes] == ["out/"]
    assert b"PRIVATE" not in stored_bytes(workspace)


def test_a_file_that_comes_to_be_ignored_can_be_dropped(workspace, recorder):
    recorder.take(workspace, step(1))
    fill(workspace, {".gitignore": "src/\n", "src/b.py": "PRIVATE"})
    recorder.take(workspace, SnapshotMoment("s", 2, 1), drop_ignored=True)
    assert b"PRIVATE" not in stored_bytes(workspace)


def test_a_tracked_file_is_stored_though_a_pattern_covers_it(workspace, recorder):
    fill(commit_all(workspace), {".gitignore": "src/\n", "src/untracked": "PRIVATE"})
    for number in (1, 2):
        recorder.take(fill(workspace, {"src/b.py": f"version {number}"}), step(number))
    assert restored(workspace, step(1))["src/b.py"] == b"version 1"
    assert b"PRIVATE" not in stored_bytes(workspace)


def test_the_patch_applies_to_an_original_that_has_moved_on(workspace, recorder):
    lines = "".join(f"{number}\n" for number in range(20))
    recorder.take(fill(workspace, {"a.txt": lines}), step(1))
    fill(workspace, {"a.txt": f"first try\n{lines}", "notes": "of the first run"})
    folder = make_folder(workspace, before=step(1)).path
    fill(folder, {"a.txt": f"second try\n{lines}"})
    fill(workspace, {"a.txt": f"first try\n{lines}the user's\n"})
    patch = take_patch(folder)
    git(workspace, "apply", stdin=patch.data)
    assert (workspace / "a.txt").read_text() == f"second try\n{lines}the user's\n"
    assert {note.code: note.params["names"] for note in patch.notes} == {
        "patch_replaces": "a.txt",
        "patch_keeps": "notes",
    }


def test_a_failed_snapshot_is_missing_and_the_doctor_says_why(workspace, recorder, home, monkeypatch, write_config):
    def doctor():
        sessions = [SimpleNamespace(id="s", cwd=str(workspace))]
        return [each.params["why"].code for each in snapshot_problems(attached_context(home, sessions))]

    write_config("snapshots: {enabled: true}")
    recorder.take(workspace, step(1))
    assert doctor() == []
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(home))
        recorder.take(workspace, step(2))
        assert doctor() == ["no_git"]
    monkeypatch.setattr(scan, "MAX_FILES", 2)
    recorder.take(fill(workspace, {"third": ""}), step(3))
    assert [why_missing(step(2)), why_missing(step(3))] == ["no_git", "too_many_files"]
    assert doctor() == ["too_many_files"]
    monkeypatch.setattr(scan, "MAX_FILES", 3)
    assert make_folder(workspace, before=step(3)).source == "today"


def test_a_workspace_larger_than_the_limit_is_not_stored(workspace, recorder):
    recorder.configure(Snapshots(max_mb=1))
    recorder.take(fill(workspace, {"big": b"x" * 1_000_001}), step(1))
    assert why_missing(step(1)) == "snapshot_too_large"


def test_a_snapshot_that_the_run_did_not_wait_for_is_missing(workspace, recorder, monkeypatch):
    go_on = threading.Event()
    monkeypatch.setattr(recording, "scan", lambda *args, **options: go_on.wait() and scan.scan(*args, **options))

    async def run():
        await recorder.take_within(0, workspace, step(1))
        await recorder.take_within(60, workspace, step(2))  # which does not queue behind it
        go_on.set()

    asyncio.run(run())
    enforce_limits(Snapshots())
    assert b"print(1)" in stored_bytes(workspace)  # or a large workspace would never get its first
    asyncio.run(recorder.take_within(60, workspace, step(3)))
    assert [why_missing(step(1)), why_missing(step(2))] == ["snapshot_unfinished"] * 2
    assert why_no_snapshot(step(3)) is None


@pytest.mark.parametrize("name", ["index", "index.lock"])
def test_what_a_killed_git_left_does_not_stop_later_snapshots(workspace, recorder, name):
    recorder.take(workspace, step(1))
    (Shadow.of(workspace).path / name).write_bytes(b"torn")
    recorder.take(fill(workspace, {"a.txt": "two\n"}), step(2))
    assert restored(workspace, step(2)) == contents(workspace)


def test_the_oldest_go_first_by_size_and_then_all_by_age(workspace, recorder, monkeypatch):
    for number in range(1, 5):
        recorder.take(fill(workspace, {"noise": random.Random(number).randbytes(400_000)}), step(number))
    enforce_limits(Snapshots(max_mb=1))
    assert [why_no_snapshot(step(number)) is None for number in range(1, 5)] == [False, False, True, True]
    assert restored(workspace, step(3))["noise"] == random.Random(3).randbytes(400_000)
    later_ms = clock.now_ms() + 15 * 86_400_000
    monkeypatch.setattr(clock, "now_ms", lambda: later_ms)
    enforce_limits(Snapshots(max_days=0))
    assert why_no_snapshot(step(4)) is None
    enforce_limits(Snapshots())
    assert list(shadows_dir().glob("*.git")) == []


def test_forget_erases_the_files_that_only_that_session_had(workspace, recorder, home):
    recorder.take(workspace, step(1, "kept"))
    before = contents(workspace)
    recorder.take(fill(workspace, {"a.txt": "PRIVATE"}), step(1, "gone"))
    assert b"PRIVATE" in stored_bytes(workspace)
    assert forget(home, "gone").deleted["snapshots"] == 1
    assert b"PRIVATE" not in stored_bytes(workspace)
    assert restored(workspace, step(1, "kept")) == before
    forget(home, "kept")
    assert not Shadow.of(workspace).path.exists()
    with closing(SnapshotStore()) as store:
        assert store.times() == []
