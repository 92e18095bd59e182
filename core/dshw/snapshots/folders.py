"""Makes the new folder in which a rerun works: the workspace as it was before a step, or else as it is today."""

import os
import secrets
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Literal

from msgspec import Struct

from dshw.base import disk
from dshw.base.drafts import draft_in
from dshw.base.errors import DshwError, Problem, problem, unwritable
from dshw.base.paths import data_dir, harness_home, usual_homes
from dshw.settings.loading import load_config
from dshw.snapshots.baseline import Baseline, drop_orphans, read_baseline, repository_for, write_baseline
from dshw.snapshots.git import Git, find_git, nul_ended
from dshw.snapshots.history import copy_history
from dshw.snapshots.notes import omission_notes, some_names
from dshw.snapshots.placing import confine_links, copy_ignored, files_naming
from dshw.snapshots.project import project_of
from dshw.snapshots.scan import MARKER, Omission, ignored_entries, no_workspace, scan
from dshw.snapshots.shadow import Shadow
from dshw.snapshots.store import Snapshot, SnapshotMoment, SnapshotStore

__all__ = ["Folder", "SnapshotMoment", "assign_folder", "make_folder", "remove_folder", "why_no_snapshot"]


class Folder(Struct, frozen=True):
    path: Path
    workspace: Path  # of which it is a copy
    source: Literal["snapshot", "today"]
    notes: list[Problem]  # for the user: why these are today's files, and what was left out


def make_folder(
    workspace: Path,
    target: Path | None = None,
    *,
    before: SnapshotMoment | None = None,
    patchable: bool = True,
    check_cancelled: Callable[[], None] = lambda: None,
) -> Folder:
    """Copy a workspace, from the snapshot at `before` if there is one. The folder appears whole or not at all.

    `target` must be missing or empty, and is by default a new folder among our data. Unless it is `patchable`, nothing
    else is kept. `check_cancelled` is called often, and may raise to cancel.
    """
    find_git()
    workspace = workspace.resolve()
    snapshot, why_not = _look_up(before) if before else (None, None)
    if not (snapshot or workspace.is_dir()):
        raise no_workspace(workspace)
    target = _checked(target.resolve(), workspace) if target else _new_target(workspace)
    drop_orphans()
    repository = repository_for(target)
    with draft_in(target.parent, ".dshw-") as draft:
        try:
            disk.delete(repository)  # of an earlier folder at this path
            target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.mkdir(mode=0o700)
            copy = _Copy(workspace, draft, Git(repository), check_cancelled)
            copy.fill(snapshot)
            if patchable:
                start = scan(Git(repository, draft), copy_of=workspace, check_cancelled=check_cancelled).tree
                write_baseline(repository, Baseline(str(target), str(workspace), start, copy.original or start))
            else:
                disk.delete(repository)
            check_cancelled()
            if target.exists():
                target.rmdir()
            draft.rename(target)
        except BaseException as error:
            disk.delete(repository)
            if isinstance(error, OSError):
                raise unwritable(target, error) from error
            raise
    notes = [*filter(None, [why_not]), *omission_notes(copy.left_out)]
    if copy.leading_back:
        said = "These files hold the original's path, so a rerun that follows it would reach the original: {names}"
        notes.append(problem("names_original", said, names=some_names(copy.leading_back)))
    return Folder(target, workspace, "snapshot" if snapshot else "today", notes)


def assign_folder(folder: Path, session: str) -> None:
    """Note which session works in a folder, so that the folder's baseline is forgotten with it."""
    with closing(SnapshotStore()) as store:
        store.put_baseline(repository_for(folder).name, session)


def why_no_snapshot(moment: SnapshotMoment) -> Problem | None:
    """Return why a folder for this moment would hold today's files, or None if it would come from a snapshot."""
    return _look_up(moment)[1]


def remove_folder(folder: Path) -> None:
    """Delete a patchable folder that `make_folder` made. Any other is refused."""
    read_baseline(folder)
    disk.delete(folder)
    disk.delete(repository_for(folder))


def _look_up(moment: SnapshotMoment) -> tuple[Snapshot | None, Problem | None]:
    with closing(SnapshotStore()) as store:
        snapshot = store.at(moment)
    if snapshot and snapshot.tree and Shadow(snapshot.shadow).path.exists():
        return snapshot, None
    if snapshot and (why := snapshot.details.problem):
        said = "The folder holds today's files, because the snapshot of this step is missing. {why}"
        return None, problem("snapshot_missing", said, why=why)
    if load_config().snapshots.enabled:
        said = (
            "The folder holds today's files. This step ran unattached or with snapshots off, or its snapshot expired."
        )
        return None, problem("no_snapshot", said)
    said = (
        "The folder holds today's files, because this step has no snapshot. "
        "To take them in attached runs from now on: dshw config set snapshots.enabled true"
    )
    return None, problem("no_snapshot", said)


def _new_target(workspace: Path) -> Path:
    return data_dir().resolve() / "reruns" / f"{workspace.name[:40]}-{secrets.token_hex(4)}"


def _checked(target: Path, workspace: Path) -> Path:
    if target.is_relative_to(workspace):
        said = "{path} is inside the original workspace. Choose a folder outside it."
        raise DshwError("inside_workspace", said, path=str(target))
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise DshwError("exists", "{path} already exists, and was left as it is.", path=str(target))
    except OSError as error:
        raise unwritable(target, error) from error
    return target


class _Copy:
    """Fills a draft of the folder."""

    def __init__(self, workspace: Path, draft: Path, git: Git, check_cancelled: Callable[[], None]) -> None:
        self._workspace, self._draft, self._git, self._check_cancelled = workspace, draft, git, check_cancelled
        self.original: str | None = None  # the workspace's tree today, if it still exists
        self.left_out: dict[str, Omission] = {}
        self.leading_back: list[str] = []

    def fill(self, snapshot: Snapshot | None) -> None:
        ignored: list[str] = []
        if self._workspace.is_dir():
            today = replace(self._git, folder=self._workspace, index=self._git.repository / "original")
            homes = [harness_home(), *usual_homes().values()]  # which hold keys
            found = scan(today, skip=homes, check_cancelled=self._check_cancelled)
            self.original, self.left_out = found.tree, found.left_out
            ours = [folder.resolve() for folder in (data_dir(), *homes)]
            ignored = [
                name
                for name in ignored_entries(today)
                if not any(each.is_relative_to(self._workspace / name) for each in ours)
            ]
        if snapshot:
            shadow = Shadow(snapshot.shadow)
            with shadow.locked():
                folders = self._check_out(shadow.path, snapshot.tree)
            self.left_out = dict(snapshot.details.left_out)
        else:
            folders = self._check_out(self._git.repository, self.original)
        self.leading_back = files_naming(self._workspace, self._draft)
        until_ms = snapshot.time_ms if snapshot else None
        self.left_out |= copy_ignored(self._workspace, self._draft, ignored, until_ms, self._check_cancelled)
        self.left_out |= confine_links(self._workspace, self._draft)
        nested = [f"{name}.git" for name in folders if os.path.lexists(self._workspace / name / ".git")]
        self.left_out |= dict.fromkeys(nested, "history")
        self._add_history(snapshot)

    def _check_out(self, repository: Path, tree: str | None) -> list[str]:
        """Write a tree's files, and return its folders."""
        assert tree is not None
        self._check_cancelled()
        self._git.create()
        git = Git(repository, self._draft, self._git.repository / "checkout")
        git.run("read-tree", tree)
        names = git.names("ls-files")
        folders = [name.removesuffix(MARKER) for name in names if name.endswith(f"/{MARKER}")]
        for name in folders:
            (self._draft / name).mkdir(parents=True, exist_ok=True)
        files = (name for name in names if not name.endswith(f"/{MARKER}"))
        # Where case does not count, a file that was renamed from `A` to `a` is there twice.
        git.run("checkout-index", "--force", "-z", "--stdin", stdin=nul_ended(files))
        return folders

    def _add_history(self, snapshot: Snapshot | None) -> None:
        self._check_cancelled()
        if not (project := project_of(self._workspace)):
            return
        head = snapshot.details.head if snapshot else project.head()
        if snapshot and not head:  # the repository was made after the snapshot
            return
        if project.top != self._workspace or not copy_history(project, self._draft, head, staged=not snapshot):
            self.left_out[str(project.top / ".git")] = "history"
