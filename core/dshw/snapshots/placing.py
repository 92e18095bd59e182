"""Fills a rerun's folder with what a tree lacks, and cuts the links that would lead out of it."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from dshw.base import disk
from dshw.snapshots.scan import MAX_FILE_BYTES, MAX_FILES, Omission

MAX_IGNORED_BYTES = 500_000_000
_NOT_COPIED = (".git", "__pycache__")


def copy_ignored(
    workspace: Path, draft: Path, names: Iterable[str], until_ms: int | None, check_cancelled: Callable[[], None]
) -> dict[str, Omission]:
    """Copy ignored files and folders, which a run often needs, and return those that were left out.

    One that holds the workspace's path is left out whole: a Python environment or a configured build would go on
    reading and writing the original. With `until_ms`, only the files that have not changed since then are copied.
    """
    left_out: dict[str, Omission] = {}
    room, places = MAX_IGNORED_BYTES, MAX_FILES
    for name in sorted(names, key=lambda name: name.endswith("/")):  # single files first, such as local settings
        source = workspace / name
        if source.name in _NOT_COPIED or not _is_vacant(draft, name):
            continue
        entries = _entries(source, room, places)
        if entries is None or any(
            disk.is_junction(status) or _holds(path, status, workspace) for path, status in entries
        ):
            left_out[name] = "ignored"
            continue
        for path, status in entries:
            check_cancelled()
            relative = path.relative_to(workspace)
            is_newer = until_ms is not None and max(status.st_mtime, status.st_ctime) * 1000 > until_ms
            if stat.S_ISDIR(status.st_mode):
                if not is_newer:
                    (draft / relative).mkdir(parents=True, exist_ok=True)
            elif is_newer:
                left_out[name] = "ignored"
            elif status.st_size > MAX_FILE_BYTES:
                left_out[relative.as_posix()] = "too_large"
            elif stat.S_ISREG(status.st_mode) and not os.access(path, os.R_OK):
                left_out[relative.as_posix()] = "unreadable"
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                (draft / relative).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(path, draft / relative, follow_symlinks=False)
                room, places = room - status.st_size, places - 1
    return left_out


def _is_vacant(draft: Path, name: str) -> bool:
    """Whether nothing is there yet, and its folder is a real one. One that is missing was made after the snapshot."""
    path = draft / name
    return not os.path.lexists(path) and path.parent.is_dir() and path.parent.resolve() == path.parent


def _entries(source: Path, room: int, places: int) -> list[tuple[Path, os.stat_result]] | None:
    """Return all that is under `source`, or None if it must be left out whole."""
    entries = []
    for path, status in disk.walk(source):
        if set(path.relative_to(source).parts).isdisjoint(_NOT_COPIED):
            entries.append((path, status))
            room -= status.st_size if status.st_size <= MAX_FILE_BYTES else 0
        if room < 0 or len(entries) > places:
            return None
    return entries


def files_naming(workspace: Path, draft: Path) -> list[str]:
    """Return the files in the copy whose content has the workspace's path."""
    return [path.relative_to(draft).as_posix() for path, status in disk.walk(draft) if _holds(path, status, workspace)]


def _holds(path: Path, status: os.stat_result, workspace: Path) -> bool:
    if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES:
        with suppress(OSError):
            return _pattern_for(workspace).search(path.read_bytes()) is not None
    return False


@lru_cache(maxsize=1)
def _pattern_for(folder: Path) -> re.Pattern[bytes]:
    """Match the path where it is not part of another, as `/app` is of `./app` and `/apple`."""
    spellings = (re.escape(os.fsencode(each)) for each in {str(folder), folder.as_posix()})
    return re.compile(b"|".join(rb"%s(?<![\w.]%s)(?![\w-])" % (each, each) for each in spellings))


def confine_links(workspace: Path, draft: Path) -> dict[str, Omission]:
    """Point each link into the workspace at the same place in the copy. Remove the others, and return them."""
    links = [path for path, status in disk.walk(draft) if stat.S_ISLNK(status.st_mode)]
    for link in links:
        was_in = workspace / link.parent.relative_to(draft)
        written = link.readlink()
        if not written.is_absolute() and not os.path.relpath(link.parent / written, draft).startswith(os.pardir):
            continue
        target = Path(os.path.realpath(was_in / written))
        if target.is_relative_to(workspace):
            link.unlink()
            link.symlink_to(os.path.relpath(target, was_in), target_is_directory=target.is_dir())
    outside = [link for link in links if not Path(os.path.realpath(link)).is_relative_to(draft)]
    for link in outside:
        link.unlink()
    return {link.relative_to(draft).as_posix(): "outside_link" for link in outside}
