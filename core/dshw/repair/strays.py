"""Moves what blocks a home into a folder beside its sessions. Nothing is deleted or overwritten."""

import time
from pathlib import Path

from dshw.base import clock
from dshw.base.errors import DshwError, reason
from dshw.base.long_paths import plain, reachable
from dshw.sessions.dsh.blockers import Stray


def aside_folder(home: Path) -> Path:
    """Return a folder that does not exist yet, and in which the harness never looks."""
    name = time.strftime("%Y-%m-%d-%H%M%S", time.localtime(clock.now_ms() / 1000))
    folder = home / "set-aside" / name
    while folder.exists():
        folder = folder.with_name(f"{folder.name}+")
    return folder


def move_aside(home: Path, stray: Stray, folder: Path) -> Path:
    """Move a stray into `folder`, under the path that it had in `sessions/`, and return where it is now."""
    target = Path(reachable(folder / Path(plain(stray.path)).relative_to(home / "sessions")))
    if target.exists():
        raise DshwError("exists", "{path} already exists, and was left as it is.", path=str(target))
    try:
        for each in (folder.parent, folder):
            each.mkdir(mode=0o700, exist_ok=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        return stray.path.rename(target)
    except OSError as error:
        said = "Cannot move {path}: {why}"
        raise DshwError("unwritable_file", said, path=str(stray.path), why=reason(error)) from error
