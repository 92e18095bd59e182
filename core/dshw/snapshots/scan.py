"""Records a folder as a git tree.

`git add` would not do. It stores a nested repository as a pointer, runs git inside it with its config, forgets empty
folders and has no limits. Here every folder has a marker in the index, which is not on disk. That keeps an empty one,
and makes git list a nested repository like any other folder.
"""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from msgspec import Struct

from dshw.base.errors import DshwError
from dshw.base.files import write_if_changed
from dshw.base.paths import data_dir
from dshw.snapshots.git import Git, nul_ended
from dshw.snapshots.project import Project, project_of

MAX_FILES = 200_000
MAX_FILE_BYTES = 50_000_000
MARKER = ".dshw-folder"
WITHOUT_MARKERS = f":(exclude,glob)**/{MARKER}"  # a pathspec

Omission = Literal["too_large", "unreadable", "outside_link", "ignored", "history"]


class WorkspaceScan(Struct, frozen=True):
    tree: str
    left_out: dict[str, Omission]
    read_bytes: int  # of the files that were new or had changed


def scan(
    git: Git,
    *,
    skip: Sequence[Path] = (),
    copy_of: Path | None = None,
    drop_ignored: bool = False,
    max_bytes: float = float("inf"),
    check_cancelled: Callable[[], None] = lambda: None,
) -> WorkspaceScan:
    """Bring the index up to date with `git.folder`, and write its tree.

    The folders in `skip` are not entered. If the folder is a `copy_of` a workspace, that one's repository says what is
    ignored. As in git, a file stays in the index when a pattern comes to cover it, until a scan with `drop_ignored`.
    """
    assert git.folder is not None
    if not git.folder.is_dir():
        raise no_workspace(git.folder)
    git.create()
    scanner = _Scanner(git, git.folder, copy_of or git.folder, skip)
    scanner.write_excludes()
    if drop_ignored:
        scanner.drop_ignored()
    return scanner.run(max_bytes, check_cancelled)


def no_workspace(folder: Path) -> DshwError:
    return DshwError("no_workspace", "The workspace {path} does not exist.", path=str(folder))


def ignored_entries(git: Git) -> list[str]:
    """Return the files and whole folders that the latest `scan` passed over because they are ignored."""
    return git.names("ls-files", "--others", "--ignored", "--directory", "--exclude-standard")


class _Scanner:
    def __init__(self, git: Git, folder: Path, workspace: Path, skip: Sequence[Path]) -> None:
        self._git, self._workspace, self._root = git, workspace, f"{folder}{os.sep}"
        self._index = git.index or git.repository / "index"
        self._tracked_cache = self._index.with_suffix(".tracked")
        self._project = project_of(workspace)
        self._skipped = {
            each.relative_to(folder).as_posix()
            for each in (path.resolve() for path in (data_dir(), *skip))
            if each != folder and each.is_relative_to(folder)
        }
        self._sizes: dict[str, int] = {}  # of the files to store
        self._left_out: dict[str, Omission] = {}

    def run(self, max_bytes: float, check_cancelled: Callable[[], None]) -> WorkspaceScan:
        new, changed = self._list("--others", "--modified")
        unlisted = self._sort(changed)
        new += self._tracked_though_ignored()
        while self._sort(new) | unlisted:  # each round goes one folder deeper
            check_cancelled()
            self._check_count(len(self._sizes))
            new, unlisted = self._list("--others")[0], False
        read_bytes = sum(self._sizes.values())
        if read_bytes > max_bytes:
            said = "{path} holds more than snapshots.max_mb allows. Raise that, or have git ignore what is large."
            raise DshwError("snapshot_too_large", said, path=str(self._workspace))
        if self._sizes:
            self._check_count(len(self._sizes) + self._entries())
            self._git.run(
                "update-index", "-z", "--add", "--remove", "--replace", "--stdin", stdin=nul_ended(self._sizes)
            )
        return WorkspaceScan(self._git.text("write-tree"), self._left_out, read_bytes)

    def _list(self, *kinds: str) -> tuple[list[str], list[str]]:
        """Return what the index lacks, without entering a new folder, and what has changed or gone."""
        lines = self._git.names("ls-files", "-t", "--directory", "--exclude-standard", *kinds)
        return [line[2:] for line in lines if line[0] == "?"], [line[2:] for line in lines if line[0] != "?"]

    def _sort(self, names: Iterable[str]) -> bool:
        """Note the files to store, and update the index for the rest. Return whether there are new folders to list."""
        names = list(names)
        marked = [name.removesuffix(f"/{MARKER}") for name in names if name.endswith(f"/{MARKER}")]
        # What lies under a folder that has become a link must not be read through that link.
        gone = {name for name in marked if not stat.S_ISDIR(self._status(name)[0])}
        removed, folders = [f"{name}/{MARKER}" for name in gone], []
        for listed in names:
            name = listed.removesuffix("/")
            parent, _, base = name.rpartition("/")
            if base == MARKER or name in self._sizes or name in self._left_out:
                continue
            mode, size = (0, 0) if parent in gone else self._status(name)
            if stat.S_ISDIR(mode):
                folders.append(name)
            elif not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
                removed.append(name)
            elif size > MAX_FILE_BYTES or (stat.S_ISREG(mode) and not os.access(self._root + name, os.R_OK)):
                self._left_out[name] = "too_large" if size > MAX_FILE_BYTES else "unreadable"
                removed.append(name)
            else:
                self._sizes[name] = size
        for name in folders:
            if not os.access(self._root + name, os.R_OK | os.X_OK):
                self._left_out[name] = "unreadable"
        return self._edit_index(removed, folders)

    def _edit_index(self, removed: Sequence[str], folders: Sequence[str] = ()) -> bool:
        """Remove entries and mark folders. Return whether a folder was marked: git refuses some names, like `.GIT`."""
        if not (removed or folders):
            return False
        before = self._stamp()
        empty = self._git.text("hash-object", "-w", "--stdin") if folders else ""
        lines = [f"0 {'0' * 40}\t{name}" for name in removed] + [f"100644 {empty}\t{name}/{MARKER}" for name in folders]
        self._git.run("update-index", "-z", "--add", "--replace", "--index-info", stdin=nul_ended(lines))
        return bool(folders) and self._stamp() != before

    def drop_ignored(self) -> None:
        if ignored := self._git.names("ls-files", "--cached", "--ignored", "--exclude-standard"):
            self._edit_index(ignored)
            self._tracked_cache.unlink(missing_ok=True)

    def _tracked_though_ignored(self) -> list[str]:
        """Return what the user's repository tracks in spite of a pattern and our index lacks, with its folders."""
        names = self._ignored_in_index(self._project) if self._project else []
        stored = set(self._git.names("ls-files")) if names else set()
        lacking = [name for name in names if name not in stored and not self._is_behind_link(name)]
        present = [name for name in lacking if self._status(name)[0]]
        return [*present, *{parent for name in present for parent in _parents(name)}]

    def _ignored_in_index(self, project: Project) -> list[str]:
        """Match the user's index against the patterns. That is slow, so the answer is kept until the index changes."""
        theirs = project.private / "index"
        if not theirs.is_file():
            return []
        status = theirs.stat()
        stamp = f"{status.st_mtime_ns} {status.st_size}"
        with suppress(FileNotFoundError):
            kept = os.fsdecode(self._tracked_cache.read_bytes()).split("\0")[:-1]
            if kept[:1] == [stamp]:
                return kept[1:]
        names, prefix = [], project.prefix(self._workspace)
        with suppress(DshwError):  # an index that only its own repository can read, such as a split one
            git = replace(self._git, folder=project.top, index=theirs)
            listed = git.names("ls-files", "--cached", "--ignored", "--exclude-standard")
            names = [name.removeprefix(prefix) for name in listed if name.startswith(prefix)]
        names = [name for name in names if not {"..", ""} & set(re.split(r"[/\\]", name))]
        write_if_changed(self._tracked_cache, nul_ended([stamp, *names]))
        return names

    def _is_behind_link(self, name: str) -> bool:
        return not all(stat.S_ISDIR(self._status(parent)[0]) for parent in _parents(name))

    def write_excludes(self) -> None:
        patterns = list(self._project.ignore_patterns(self._workspace)) if self._project else []
        patterns += ["/" + re.sub(r"([\\*?\[ ])", r"\\\1", name) for name in sorted(self._skipped)]
        write_if_changed(self._git.repository / "info" / "exclude", os.fsencode("\n".join(patterns)))

    def _check_count(self, at_most: int) -> None:
        if at_most <= MAX_FILES:
            return
        stored = {name for name in self._git.names("ls-files") if not name.endswith(f"/{MARKER}")}
        if len(stored | self._sizes.keys()) > MAX_FILES:
            said = "{path} has more than {limit} files that git does not ignore."
            raise DshwError("too_many_files", said, path=str(self._workspace), limit=MAX_FILES)

    def _entries(self) -> int:
        """Return the number of files and markers in the index, which its header gives."""
        with suppress(FileNotFoundError), self._index.open("rb") as file:
            return int.from_bytes(file.read(12)[8:])
        return 0

    def _stamp(self) -> bytes:
        """Return the checksum with which the index ends."""
        with suppress(FileNotFoundError), self._index.open("rb") as file:
            file.seek(-20, os.SEEK_END)
            return file.read()
        return b""

    def _status(self, name: str) -> tuple[int, int]:
        """Return a path's mode and size, which are 0 if it is gone."""
        try:
            status = os.lstat(self._root + name)
        except OSError:
            return 0, 0
        return status.st_mode, status.st_size


def _parents(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name
