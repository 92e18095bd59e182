"""Where logs lie in a harness home: `sessions/<workspace>/<session>/session[.vN].jsonl[.zstd]`.

Paths are plain strings here, because a refresh handles thousands of them.
"""

import os
import re
from pathlib import Path

from msgspec import Struct

_LOG_NAME = re.compile(r"session(?:\.v(\d{1,9}))?\.jsonl(?:\.zstd)?")
_ESCAPED = re.compile(r"~([0-9A-F]{4})")


class LogFile(Struct, frozen=True, gc=False):
    """A log as the file system shows it now. Two are equal as long as nothing has been written."""

    path: str
    size: int = 0
    modified_ns: int = 0
    inode: int = 0

    @property
    def is_leftover(self) -> bool:
        return self.path.endswith(".tmp")


def format_of(name: str) -> int | None:
    """The format number in the name of a log; None for any other name."""
    match = _LOG_NAME.fullmatch(name)
    return int(match[1] or 0) if match else None


def id_from_folder(folder: Path) -> str:
    """The id that the folder was named after. The header's id is the one to trust."""
    units = _ESCAPED.sub(lambda match: chr(int(match[1], 16)), folder.name)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def abbreviated(id: str) -> str:
    """Enough of a session's id to name it on the command line, in all likelihood."""
    bare = id.removeprefix("session-")
    return bare[:8] if len(bare) >= 32 else id


def subfolders(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        return [entry.path for entry in entries if entry.is_dir()]


def look_at(path: str) -> LogFile:
    try:
        stat = os.stat(path)  # noqa: PTH116
    except OSError:
        return LogFile(path)  # reading it will name the cause
    return LogFile(path, stat.st_size, stat.st_mtime_ns, stat.st_ino)


def current_log(folder: str) -> LogFile | None:
    """The log that is the session: the one in the highest format. Failing that, a leftover temporary file."""
    try:
        with os.scandir(folder) as entries:
            paths = {entry.name: entry.path for entry in entries}
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return LogFile(folder)
    logs = [(number, look_at(path)) for name, path in paths.items() if (number := format_of(name)) is not None]
    if logs:
        return max(logs, key=lambda log: (log[0], log[1].modified_ns))[1]
    leftovers = (path for name, path in paths.items() if name.startswith("session.") and name.endswith(".tmp"))
    return next(map(look_at, leftovers), None)


def log_of(source: Path) -> LogFile | None:
    """`source` is a session's folder, or one very log."""
    return look_at(str(source)) if source.is_file() else current_log(str(source))
