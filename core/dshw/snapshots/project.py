"""Reads the user's own repository as plain files. Git is never run on it, and nothing in it is written."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dshw.base.errors import DshwError
from dshw.base.files import read_start
from dshw.base.limits import CONFIG_BYTES

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_BRANCH = re.compile(r"ref: (refs/heads/(?!.*\.\.)[^\s\\:]+)")


class Head(Struct, frozen=True):
    """What is checked out."""

    branch: str | None  # such as refs/heads/main
    commit: str | None  # None on a branch that has no commit yet


class Project(Struct, frozen=True):
    """The git repository that a workspace is in."""

    top: Path
    private: Path  # has HEAD and the index
    common: Path  # has objects and refs. It is another folder only for a linked worktree

    def head(self) -> Head | None:
        text = _read(self.private / "HEAD").strip()
        if not (branch := _BRANCH.fullmatch(text)):
            return Head(None, text) if _COMMIT.fullmatch(text) else None
        commit = _read(self.common / branch[1]).strip()
        if not commit:
            packed = _read(self.common / "packed-refs").splitlines()
            commit = next((line.split()[0] for line in packed if line.endswith(f" {branch[1]}")), "")
        return Head(branch[1], commit if _COMMIT.fullmatch(commit) else None)

    def prefix(self, folder: Path) -> str:
        """Return the path of `folder` from the top, with a final slash. It is empty for the top itself."""
        return "".join(f"{part}/" for part in folder.relative_to(self.top).parts)

    def ignore_patterns(self, folder: Path) -> Iterator[str]:
        """Yield the patterns that reach `folder` from outside it, as they would be written in it."""
        yield from _rebased(_read(self.common / "info" / "exclude"), self.prefix(folder))
        for parent in reversed(folder.parents):
            if parent.is_relative_to(self.top):
                yield from _rebased(_read(parent / ".gitignore"), f"{folder.relative_to(parent).as_posix()}/")


def project_of(folder: Path) -> Project | None:
    for top in (folder, *folder.parents):
        private = top / ".git"
        if (pointer := _read(private).strip()).startswith("gitdir: "):
            private = top / pointer.removeprefix("gitdir: ")
        if os.path.isfile(private / "HEAD"):  # noqa: PTH113 (it takes any text)
            return Project(top, private, private / _read(private / "commondir").strip())
    return None


def _rebased(text: str, prefix: str) -> Iterator[str]:
    for line in text.splitlines():
        sign, pattern = ("!", line[1:]) if line.startswith("!") else ("", line)
        if prefix and pattern.strip() == "*":  # a repository of dotfiles, which does not mean the projects below it
            continue
        if not prefix or "/" not in pattern.rstrip("/ ") or pattern.startswith("**/"):
            yield line
        elif (anchored := pattern.removeprefix("/")).startswith(prefix) and anchored != prefix:
            yield f"{sign}/{anchored.removeprefix(prefix)}"


def _read(path: Path) -> str:
    with suppress(DshwError):
        return os.fsdecode(read_start(path, CONFIG_BYTES)).removeprefix("\ufeff")
    return ""
