"""Where logs lie in a harness home: `sessions/<workspace>/<session>/session[.vN].jsonl[.zstd]`.

Paths are plain strings here, because a refresh handles thousands of them. Each folder is spelled as `reachable` does.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.long_paths import reachable

SUBAGENTS = "subagents"
LOCK_NAME = "session.lock"

_LOG_NAME = re.compile(r"session(?:\.v(\d{1,9}))?\.jsonl(?:\.zstd)?")
_NEEDS_ESCAPING = re.compile(r"[^A-Za-z0-9._-]")
_LONGEST_WORKSPACE_NAME = 251
_ESCAPED = re.compile(r"~([0-9A-F]{4})")


class LogFile(Struct, frozen=True, gc=False):
    """A log as the file system shows it now. Two are equal as long as nothing has been written."""

    path: str
    size: int = 0
    modified_ns: int = 0
    inode: int = 0
    twin: str = ""  # a log in the same folder that is compressed if this one is not, or the other way round

    @property
    def is_leftover(self) -> bool:
        return self.path.endswith(".tmp")

    def has_gone(self) -> bool:
        """Whether it has been deleted or renamed since it was found. A log that has gone is not unreadable."""
        try:
            os.lstat(self.path)
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)
        return False


def format_of(name: str) -> int | None:
    """Return the format number in the name of a log, or None for any other name."""
    match = _LOG_NAME.fullmatch(name)
    return int(match[1] or 0) if match else None


def id_from_folder(folder: Path) -> str:
    """Return the id that a folder was named after. Prefer the id in the log's header."""
    units = _ESCAPED.sub(lambda match: chr(int(match[1], 16)), folder.name)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def escaped(name: str) -> str:
    """Return `name` as the harness writes it in a path: each UTF-16 unit that is not plain becomes `~XXXX`."""
    if name in (".", ".."):
        return "~002E" * len(name)
    return _NEEDS_ESCAPING.sub(
        lambda match: "~" + match[0].encode("utf-16-be", "surrogatepass").hex("~", 2).upper(), name
    )


def folder_for(cwd: str | None, id: str) -> str:
    """Return the folder, under `sessions/`, in which the harness keeps a session."""
    if cwd is None:
        return f"_no-cwd/{escaped(id)}"
    workspace = escaped(re.sub(r"[/\\:]+", "-", cwd)).lstrip("-") or "root"
    return f"--{workspace[:_LONGEST_WORKSPACE_NAME]}--/{escaped(id)}"


def session_folder(home: Path, cwd: str | None, id: str) -> Path:
    return Path(reachable(home / "sessions" / folder_for(cwd, id)))


def workspaces_in(home: Path) -> list[str]:
    """Return the folder of each workspace, or none if they cannot be listed."""
    with suppress(OSError):
        return subfolders(str(home / "sessions"))
    return []


def folders_in(home: Path) -> Iterator[str]:
    """Yield the folder of each session, leaving out those that cannot be listed."""
    for workspace in workspaces_in(home):
        with suppress(OSError):
            yield from subfolders(workspace)


def logs_named(home: Path, name: str) -> Iterator[LogFile]:
    """Yield the log of each session whose folder has this name, in whichever workspace."""
    folders = (reachable(f"{workspace}{os.sep}{name}") for workspace in workspaces_in(home))
    return filter(None, (current_log(folder) for folder in folders if os.path.isdir(folder)))  # noqa: PTH112


def is_in_a_home(log: Path) -> bool:
    """Whether the harness would look at this file, by its name and its place."""
    return log.parts[-4:-3] == ("sessions",) and format_of(log.name) is not None


def abbreviated(id: str) -> str:
    """Return a prefix of a session's id that is almost certainly enough to name it."""
    bare = id.removeprefix("session-")
    return bare[:8] if len(bare) >= 32 else id


def subfolders(folder: str) -> list[str]:
    with os.scandir(reachable(folder)) as entries:
        return [reachable(entry.path) for entry in entries if entry.is_dir()]


def look_at(path: str) -> LogFile:
    """Return a file's size, time and inode as they are now."""
    try:
        stat = os.stat(path)  # noqa: PTH116
    except OSError:
        return LogFile(path)  # reading it will name the cause
    return LogFile(path, stat.st_size, stat.st_mtime_ns, stat.st_ino)


def current_log(folder: str) -> LogFile | None:
    """Return a session's log in the highest format or, if it has none, a leftover temporary file."""
    try:
        with os.scandir(reachable(folder)) as entries:
            paths = {entry.name: entry.path for entry in entries}
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return LogFile(folder)
    logs = [(number, look_at(path)) for name, path in paths.items() if (number := format_of(name)) is not None]
    if len(logs) == 1:
        return logs[0][1]
    if logs:
        log = max(logs, key=lambda log: (log[0], log[1].modified_ns))[1]
        twins = [other.path for _, other in logs if other.path.endswith(".zstd") != log.path.endswith(".zstd")]
        return replace(log, twin=min(twins)) if twins else log
    leftovers = (path for name, path in paths.items() if name.startswith("session.") and name.endswith(".tmp"))
    return next(map(look_at, leftovers), None)


def log_of(source: Path) -> LogFile | None:
    """Return the log that `source` names, which is a session's folder or a log itself."""
    return look_at(str(source)) if source.is_file() else current_log(str(source))
