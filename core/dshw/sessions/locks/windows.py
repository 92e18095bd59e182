"""The harness's lock on Windows: a semaphore named after the path of a lock file that is never made."""

import hashlib
import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from dshw.base import win32
from dshw.base.long_paths import plain, resolved
from dshw.sessions.dsh.layout import LOCK_NAME

assert sys.platform == "win32"

# The harness asks for `Local`, which is its own logon session. For one started over SSH, others see that as `Global`.
_NAMESPACES = ("Local", "Global")


class Holder(NamedTuple):
    semaphore: str

    def still_holds(self) -> bool:
        return win32.semaphore_exists(self.semaphore)


def holders_of(folders: Iterable[Path]) -> dict[Path, Holder]:
    """Return the holder of each session folder that has one."""
    return {
        folder: holder
        for folder in folders
        for spelling in {plain(folder), str(resolved(folder))}  # the home may be known by a link
        for namespace in _NAMESPACES
        if (holder := Holder(_semaphore(namespace, spelling))).still_holds()
    }


def may_have_hidden_holder(folder: Path, has_grown: bool) -> bool:
    """Whether there is a sign of a writer that cannot be seen: on another desktop, or in WSL, which makes the file."""
    return has_grown or not win32.is_on_a_desktop() or os.path.exists(folder / LOCK_NAME)  # noqa: PTH110


def holding(folder: Path) -> AbstractContextManager[object]:
    """Look like the harness of a made-up session. Never use it on a real one."""
    return win32.taken_semaphore(_semaphore("Local", plain(folder)))


def _semaphore(namespace: str, folder: str) -> str:
    path = str(Path(folder, LOCK_NAME).absolute()).lower()
    return rf"{namespace}\dsh-session-lock-{hashlib.sha256(path.encode(errors='replace')).hexdigest()}"
