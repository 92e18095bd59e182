"""The harness's lock on Linux and macOS: a file in the session's folder, which it keeps open."""

import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

from dshw.base.paths import create_private
from dshw.sessions.dsh.layout import LOCK_NAME

assert sys.platform != "win32"

_FileId = tuple[int, int]
"""A device and an inode. A process in a container knows the same file by another path."""

_HOST_PID_NAMESPACE = "pid:[4026531836]"  # a constant of the Linux kernel
_LISTING_ATTEMPTS = 3


class Holder(NamedTuple):
    """A process that has a lock file open."""

    pid: int
    lock: _FileId
    path: str  # on Linux that of its descriptor, which is gone once the file is closed

    def still_holds(self) -> bool:
        """This is asked several times a second for each live session, so on Linux it is one system call."""
        return _file_id(self.path) == self.lock and (sys.platform == "linux" or self.path in _lock_paths(self.pid))


def holders_of(folders: Iterable[Path]) -> dict[Path, Holder]:
    """Return the holder of each session folder that has one. It searches every process, which is slow."""
    import psutil  # noqa: PLC0415  # slow to import, and needed only while a session is live

    found = ((pid, _file_id(path), path) for pid in psutil.pids() for path in _lock_paths(pid))
    holders = {lock: Holder(pid, lock, path) for pid, lock, path in found if lock}
    return {folder: holders[lock] for folder in folders if (lock := _file_id(folder / LOCK_NAME)) in holders}


def may_have_hidden_holder(folder: Path, has_grown: bool) -> bool:
    """Whether there is a sign that the lock belongs to a process that cannot be seen from here."""
    import psutil  # noqa: PLC0415  # slow to import, and needed only while a session is live

    with suppress(psutil.Error, OSError):
        stat = (folder / LOCK_NAME).stat()
        if has_grown or os.geteuid() not in (0, stat.st_uid):
            return True
        if sys.platform == "linux" and str(Path("/proc/self/ns/pid").readlink()) != _HOST_PID_NAMESPACE:
            # Either the session is older than this container, or its home is mounted from outside.
            return stat.st_mtime < psutil.Process(1).create_time() + 1 or stat.st_dev != Path("/").stat().st_dev
    return False


def holding(folder: Path) -> AbstractContextManager[object]:
    """Look like the harness of a made-up session. Never use it on a real one."""
    create_private(folder / LOCK_NAME)
    return (folder / LOCK_NAME).open("rb")


def _file_id(path: str | Path) -> _FileId | None:
    try:
        stat = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return stat.st_dev, stat.st_ino


def _lock_paths(pid: int) -> list[str]:
    if sys.platform != "linux":
        return [path for path in _open_files(pid) if path.endswith(LOCK_NAME)]
    paths = []
    with suppress(OSError):  # psutil would leave out a file whose path does not exist outside the container
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if link.readlink().name == LOCK_NAME:
                    paths.append(str(link))
    return paths


def _open_files(pid: int) -> list[str]:
    import psutil  # noqa: PLC0415  # slow to import, and needed only while a session is live

    with suppress(psutil.Error, OSError):
        for _ in range(_LISTING_ATTEMPTS):
            with suppress(RuntimeError):  # on macOS, when the process's files change as they are listed
                return [file.path for file in psutil.Process(pid).open_files()]
    return []
