"""A rerun's folder from today's files, and the patch that is taken from it."""

import os
import shutil

import pytest

from dshw.base.errors import DshwError
from dshw.base.paths import data_dir
from dshw.snapshots import placing, scan
from dshw.snapshots.baseline import drop_orphans, repository_for
from dshw.snapshots.folders import SnapshotMoment, make_folder, remove_folder
from dshw.snapshots.patch import take_patch
from tests.support.homes import desktop_home
from tests.support.platforms import needs_git
from tests.support.workspaces import commit_all, contents, fill, git

pytestmark = needs_git


def notes_of(made):
    return {note.code: note.params.get("names") for note in made.notes}


@pytest.mark.not_on_windows("it has no such names or modes")
def test_a_copy_holds_every_file_byte_for_byte(workspace):
    awkward = {
        ".gitattributes": "* text eol=lf ident\n",
        "crlf.txt": b"$Id: x $\r\n",
        "empty/inside/": "",
        "-n [x]*\n": "",
    }
    fill(workspace, awkward | {os.fsdecode(b"gbk\xd6\xd0"): b"\0\xff", "run.sh": "#!/bin/sh\n"})
    (workspace / "run.sh").chmod(0o755)
    folder = make_folder(workspace)
    assert (folder.source, folder.notes) == ("today", [])
    assert contents(folder.path) == contents(workspace)
    assert os.access(folder.path / "run.sh", os.X_OK)
    assert take_patch(folder.path).data == b""


def test_without_a_snapshot_the_user_is_told_and_offered_them(workspace):
    (note,) = make_folder(workspace, before=SnapshotMoment("s", 1, 1)).notes
    assert "today's files" in note.message
    assert "snapshots.enabled" in note.message


def test_nested_repositories_keep_their_files(workspace):
    commit_all(fill(workspace / "vendor/lib", {"lib.c": "x", ".gitignore": "*.o\n"}))
    git(fill(workspace / "fresh", {"new.txt": "y"}), "init", "-q")
    folder = make_folder(workspace)
    assert contents(folder.path) == contents(workspace)
    assert notes_of(folder) == {"left_out_history": "fresh/.git, vendor/lib/.git"}


@pytest.mark.not_on_windows("the planted program is a shell script")
def test_no_program_that_a_config_names_is_run_and_git_is_untouched(workspace, tmp_path, monkeypatch):
    ran = tmp_path / "ran"
    script = fill(tmp_path / "bin", {"note": f"#!/bin/sh\necho >> '{ran}'\ncat\n"}) / "note"
    script.chmod(0o755)
    config = f'[core]\nfsmonitor = {script}\n[filter "x"]\nclean = {script}\n[diff "x"]\ntextconv = {script}\n'
    for repository in (fill(workspace / "nested", {"n": "1"}), workspace):
        commit_all(fill(repository, {".gitattributes": "* filter=x diff=x\n"}))
    for path in (workspace / ".git/config", workspace / "nested/.git/config", tmp_path / "user/.gitconfig"):
        with path.open("a") as file:
            file.write(config)
    shutil.copy(script, workspace / ".git/hooks/post-index-change")
    monkeypatch.setenv("GIT_INDEX_FILE", str(workspace / ".git/index"))
    before = contents(workspace, with_git=True)
    folder = make_folder(workspace)
    fill(folder.path, {"a.txt": "two\n"})
    assert take_patch(folder.path).files == ["a.txt"]
    assert not ran.exists()
    assert contents(workspace, with_git=True) == before


@pytest.mark.not_on_windows("a symbolic link needs a privilege")
def test_links_never_lead_out_of_the_copy(workspace, tmp_path):
    fill(tmp_path / "elsewhere", {"secret": "s"})
    links = {
        "relative": "src/b.py",
        "src/absolute": workspace / "a.txt",
        "around": f"../{workspace.name}/src",
        "outside": tmp_path / "elsewhere",
        "up": "..",
        "src/top": "..",
        "sneaks": "src/top/..",
        "loop": "loop",
    }
    for name, target in links.items():
        (workspace / name).symlink_to(target)
    folder = make_folder(workspace)
    kept = {name: held for name, held in contents(folder.path).items() if isinstance(held, str)}
    assert kept == {
        "relative": "src/b.py",
        "src/absolute": "../a.txt",
        "around": "src",
        "src/top": "..",
        "loop": "loop",
    }
    assert notes_of(folder) == {"left_out_links": "outside, sneaks, up"}
    patch = take_patch(folder.path)
    assert (patch.data, patch.notes) == (b"", [])


def test_ignored_files_are_copied_unless_they_lead_back_or_are_too_large(workspace, monkeypatch):
    monkeypatch.setattr(placing, "MAX_IGNORED_BYTES", 100_000)
    ignored = {
        ".env": "A=1",
        "deps/x/i.js": "1",
        ".venv/bin/pip": f"#!{workspace}/.venv/bin/python",
        "target/big": "x" * 200_000,
    }
    fill(workspace, ignored | {".gitignore": ".env\ndeps\n.venv\ntarget/\n"})
    folder = make_folder(workspace)
    assert [name for name in ignored if (folder.path / name).exists()] == [".env", "deps/x/i.js"]
    assert notes_of(folder) == {"left_out_ignored": ".venv/, target/"}
    fill(folder.path, {".env": "A=2", ".gitignore": ".env\ndeps\na.txt\n"})
    assert take_patch(folder.path).files == [".gitignore"]


def test_a_file_that_holds_the_originals_path_is_named(workspace):
    folder = make_folder(fill(workspace, {"deploy.sh": f"cd {workspace}", "others": f".{workspace} {workspace}2"}))
    assert notes_of(folder) == {"names_original": "deploy.sh"}


@pytest.mark.not_on_windows("needs named pipes")
def test_a_huge_file_is_left_out_and_named_and_a_pipe_is_not_opened(workspace):
    with (workspace / "huge.bin").open("wb") as file:
        file.truncate(50_000_001)
    os.mkfifo(workspace / "pipe")
    folder = make_folder(workspace)
    assert set(contents(folder.path)) == {"a.txt", "src", "src/b.py"}
    assert notes_of(folder) == {"left_out_too_large": "huge.bin"}
    os.truncate(folder.path / "a.txt", 50_000_001)
    patch = take_patch(folder.path)
    assert (patch.data, notes_of(patch)) == (b"", {"left_out_too_large": "a.txt"})


@pytest.mark.parametrize("linked", [False, True])
def test_the_copy_has_its_own_repository_with_no_way_back(workspace, tmp_path, linked):
    commit_all(workspace)
    git(workspace, "remote", "add", "origin", str(workspace))
    if linked:
        git(workspace, "worktree", "add", "-q", str(workspace := tmp_path / "linked"))
    git(fill(workspace, {"a.txt": "staged\n", "new": ""}), "add", "a.txt")
    folder = make_folder(workspace)
    for command in (["status", "--short", "--branch"], ["log", "--oneline"]):
        assert git(folder.path, *command) == git(workspace, *command)
    assert not any(os.fsencode(tmp_path) in held for held in contents(folder.path, with_git=True).values() if held)


@pytest.mark.not_on_windows("it has no modes")
def test_a_patch_turns_the_original_into_the_result(workspace):
    fill(workspace, {"crlf.txt": b"a\r\nb\r\n", "file": "f", "folder/x": "x", "gone": "g"})
    folder = make_folder(workspace).path
    for name in ("file", "folder/x", "gone"):
        (folder / name).unlink()
    (folder / "folder").rmdir()
    fill(folder, {"crlf.txt": b"a\r\nc\r\n", "file/now": "n", "folder": "flat", "新/图.bin": b"\0\1"})
    (folder / "a.txt").chmod(0o755)
    git(workspace, "apply", stdin=take_patch(folder).data)
    assert contents(workspace) == contents(folder)
    assert os.access(workspace / "a.txt", os.X_OK)


def test_a_workspace_below_the_top_of_a_repository(tmp_path):
    top = fill(tmp_path / "top", {".gitignore": "\ufeff*.log\r\n/app/out\r\n", "app/a": "1\n", "app/kept.log": "1\n"})
    git(commit_all(top), "add", "-f", "app/kept.log")
    folder = make_folder(top / "app").path
    fill(folder, {"a": "2\n", "kept.log": "2\n", "other.log": "", "out/built": ""})
    git(top / "app", "apply", stdin=take_patch(folder).data)
    assert contents(top / "app") == {"a": b"2\n", "kept.log": b"2\n"}


def test_our_own_data_is_not_copied_from_a_workspace_that_holds_it(tmp_path, monkeypatch):
    workspace = fill(tmp_path / "user", {"a": "1", ".dsh/credentials": "key"})
    fill(desktop_home(), {"credentials": "key"})
    monkeypatch.setenv("DSHW_DIR", str(workspace / "state"))
    assert [name for name, data in contents(make_folder(workspace).path).items() if data] == ["a"]


def test_refusals_write_nothing(workspace, tmp_path, monkeypatch):
    def cancel():
        raise DshwError("cancelled", "Cancelled.")

    def refusal(*arguments, **options):
        before = contents(tmp_path)
        with pytest.raises(DshwError) as raised:
            make_folder(*arguments, **options)
        assert contents(tmp_path) == before
        return raised.value.code

    fill(data_dir(), {"reruns/": "", "baselines/": ""})
    assert refusal(tmp_path / "missing") == "no_workspace"
    assert refusal(workspace, workspace / "inside") == "inside_workspace"
    assert refusal(workspace, fill(tmp_path / "taken", {"x": ""})) == "exists"
    assert refusal(workspace, check_cancelled=cancel) == "cancelled"
    monkeypatch.setattr(scan, "MAX_FILES", 1)
    assert refusal(workspace) == "too_many_files"
    monkeypatch.setenv("PATH", str(tmp_path / "user"))
    assert refusal(workspace) == "no_git"


def test_only_a_folder_of_ours_is_removed_or_patched(workspace, tmp_path):
    for refused in (remove_folder, take_patch):
        with pytest.raises(DshwError, match="not a folder that dshw made"):
            refused(workspace)
    folder = make_folder(workspace, fill(tmp_path / "chosen", {})).path
    remove_folder(folder)
    assert not folder.exists()
    assert contents(data_dir()) == {"baselines": None}


def test_a_newer_releases_baseline_is_refused_and_is_no_orphan(workspace):
    folder = make_folder(workspace).path
    (file := repository_for(folder) / "baseline.json").write_text('{"version": 2}')
    os.utime(file.parent, (0, 0))
    drop_orphans()
    with pytest.raises(DshwError, match="newer dshw"):
        take_patch(folder)
