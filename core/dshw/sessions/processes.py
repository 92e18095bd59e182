"""Which processes have a session's lock file open, and whether some that might are hidden from this one."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

FileId = tuple[int, int]
"""A device and an inode. A process in a container knows the same file by another path."""

_LOCK_NAME = "session.lock"
_HOST_PID_NAMESPACE = "pid:[4026531836]"  # a constant of the Linux kernel


def file_id(path: str | Path) -> FileId | None:
    try:
        stat = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return stat.st_dev, stat.st_ino


class Holder(NamedTuple):
    """A process that has a lock file open."""

    pid: int
    lock: FileId
    path: str  # on Linux that of its descriptor, which is gone once the file is closed

    def still_holds(self) -> bool:
        """This is asked several times a second for each live session, so on Linux it is one system call."""
        return file_id(self.path) == self.lock and (sys.platform == "linux" or self.path in _lock_paths(self.pid))


def lock_holders() -> dict[FileId, Holder]:
    import psutil  # noqa: PLC0415  # slow to import, and needed only while a session is live

    found = ((pid, file_id(path), path) for pid in psutil.pids() for path in _lock_paths(pid))
    return {lock: Holder(pid, lock, path) for pid, lock, path in found if lock}


def _lock_paths(pid: int) -> list[str]:
    import psutil  # noqa: PLC0415  # slow to import, and needed only while a session is live

    paths = []
    with suppress(psutil.Error, OSError):
        if sys.platform == "linux":  # psutil leaves out a file whose path does not exist outside the container
            for link in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(OSError):
                    if link.readlink().name == _LOCK_NAME:
                        paths.append(str(link))
        else:
            paths = [file.path for file in psutil.Process(pid).open_files() if file.path.endswith(_LOCK_NAME)]
    return paths


def may_have_hidden_holder(lock: Path) -> bool:
    """Whether there is a sign that the lock belongs to a process that cannot be seen from here."""
    if sys.platform == "win32":
        return True
    import psutil  # noqa: PLC0415  # slow to import, and needed only while a session is live

    with suppress(psutil.Error, OSError):
        stat = lock.stat()
        if os.geteuid() not in (0, stat.st_uid):
            return True
        if sys.platform == "linux" and str(Path("/proc/self/ns/pid").readlink()) != _HOST_PID_NAMESPACE:
            # Either the session is older than this container, or its home is mounted from outside.
            return stat.st_mtime < psutil.Process(1).create_time() + 1 or stat.st_dev != Path("/").stat().st_dev
    return False
