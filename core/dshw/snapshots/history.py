"""Gives a rerun's folder a git repository of its own, so that `git status` and `git log` say what they said before."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from dshw.base import disk
from dshw.base.errors import DshwError
from dshw.snapshots.git import Git
from dshw.snapshots.project import Head, Project

MAX_HISTORY_BYTES = 1_000_000_000
# Nothing here names a program, a remote or another folder.
_COPIED = ("objects", "refs", "packed-refs", "shallow", "info/exclude")
_SETTINGS = (
    r"^(user\.(name|email)|extensions\.objectformat"
    r"|core\.(repositoryformatversion|filemode|symlinks|ignorecase|precomposeunicode|autocrlf|eol))$"
)


def copy_history(project: Project, draft: Path, head: Head | None, *, staged: bool) -> bool:
    """Copy the commits and refs, check `head` out, and return whether that worked. `staged` keeps today's index."""
    objects, repository = project.common / "objects", draft / ".git"
    if not head or (objects / "info" / "alternates").exists() or disk.size_of(objects) > MAX_HISTORY_BYTES:
        return False
    try:
        for name in ("objects", "refs", "info"):
            (repository / name).mkdir(parents=True)
        for name in _COPIED:
            _copy_files(project.common / name, repository / name)
        (repository / "HEAD").write_bytes(os.fsencode(f"ref: {head.branch}\n" if head.branch else f"{head.commit}\n"))
        git = Git(repository, draft)
        for key, value in _settings(git, project.common / "config"):
            git.run("config", "--file", str(repository / "config"), "--", key, value)
        if head.branch:
            git.run("update-ref", *((head.branch, head.commit) if head.commit else ("-d", head.branch)))
        if staged and not any(project.private.glob("sharedindex.*")):
            _copy_files(project.private / "index", repository / "index")
        elif head.commit:
            git.run("read-tree", head.commit)
    except DshwError:  # such as a commit that has since been deleted
        disk.delete(repository)
        return False
    return True


def _settings(git: Git, config: Path) -> list[tuple[str, str]]:
    if config.is_file():
        with suppress(DshwError):  # it also fails if no key matches
            found = git.names("config", "--no-includes", "--file", str(config), "--get-regexp", _SETTINGS)
            return [(key, value or "true") for key, _, value in (each.partition("\n") for each in found)]
    return []


def _copy_files(source: Path, target: Path) -> None:
    for path, status in disk.walk(source):
        if stat.S_ISDIR(status.st_mode):
            (target / path.relative_to(source)).mkdir(exist_ok=True)
        elif stat.S_ISREG(status.st_mode) and path.suffix != ".lock":
            with suppress(FileNotFoundError):  # the user's git may be at work
                shutil.copyfile(path, target / path.relative_to(source))
