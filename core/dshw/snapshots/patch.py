"""Takes what a rerun did in its folder as a patch for the original workspace."""

from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from dshw.base.errors import DshwError, Problem, problem, unwritable
from dshw.sessions.session import Session
from dshw.snapshots.baseline import read_baseline, repository_for
from dshw.snapshots.git import Git, nul_ended
from dshw.snapshots.notes import omission_notes, some_names
from dshw.snapshots.project import project_of
from dshw.snapshots.scan import WITHOUT_MARKERS, scan
from dshw.snapshots.trees import Difference, differences


class Patch(Struct, frozen=True):
    data: bytes  # for `git apply`, run in the workspace. It is empty if there is nothing to change
    workspace: Path
    files: list[str]
    notes: list[Problem]


def folder_of(rerun: Session) -> Path:
    if not rerun.cwd:
        raise DshwError("not_a_rerun", "The log of {session} names no workspace.", session=rerun.id)
    return Path(rerun.cwd)


def take_patch(folder: Path) -> Patch:
    """Return the patch that makes each file that the rerun changed the same in the original.

    The first run usually went on after the step, so the patch starts from the original as it was when the folder was
    made. `git apply` then keeps what the user has edited since, or refuses.
    """
    folder = folder.resolve()
    baseline, repository = read_baseline(folder), repository_for(folder)
    workspace = Path(baseline.workspace)
    try:
        with TemporaryDirectory(dir=repository) as scratch:
            git = Git(repository, folder, Path(scratch, "index"))
            git.run("read-tree", baseline.start)
            result = scan(git, copy_of=workspace)
            changed = [
                each for each in differences(git, baseline.start, result.tree) if each.path not in result.left_out
            ]
            git.run("read-tree", baseline.original)
            git.run("update-index", "-z", "--add", "--replace", "--index-info", stdin=nul_ended(map(_entry, changed)))
            patched = git.text("write-tree")
    except OSError as error:
        raise unwritable(repository, error) from error
    files = [each.path for each in differences(git, baseline.original, patched)]
    notes = list(omission_notes(result.left_out))
    moved_on = {each.path for each in differences(git, baseline.start, baseline.original) if not each.is_link}
    if replaced := moved_on.intersection(files):
        said = "The original changed these files after the step, and the patch replaces those changes: {names}"
        notes.append(problem("patch_replaces", said, names=some_names(replaced)))
    if kept := moved_on - {each.path for each in changed} - replaced:
        said = "These files differ in the original, but the rerun did not change them, so they stay: {names}"
        notes.append(problem("patch_keeps", said, names=some_names(kept)))
    return Patch(_diff(git, baseline.original, patched, workspace), workspace, files, notes)


def _entry(difference: Difference) -> str:
    return f"{difference.new_mode} {difference.new}\t{difference.path}"


def _diff(git: Git, old: str, new: str, workspace: Path) -> bytes:
    # Below the top of a repository, `git apply` reads paths from the top, and skips the others without a word.
    prefix = project.prefix(workspace) if (project := project_of(workspace)) else ""
    prefixes = (f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}")
    return git.run("diff-tree", "-r", "--patch", "--binary", *prefixes, old, new, "--", WITHOUT_MARKERS)
