"""Measures and deletes whole folders, and never follows a link."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from dshw.base.errors import unwritable


def name_for(folder: Path) -> str:
    """Return a short name that stands for a folder's path."""
    return sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()[:20]


def walk(top: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Yield `top` and all that is under it, each folder before its contents. What cannot be read is passed over."""
    waiting = [top]
    while waiting:
        with suppress(OSError):
            status = (path := waiting.pop()).lstat()
            yield path, status
            if stat.S_ISDIR(status.st_mode):
                waiting += path.iterdir()


def size_of(folder: Path) -> int:
    return sum(status.st_size for _, status in walk(folder) if stat.S_ISREG(status.st_mode))


def delete(folder: Path) -> None:
    """Delete a folder if it exists, with whatever in it is read-only, as git's objects are."""
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    try:
        for path, status in walk(folder):
            if not stat.S_ISLNK(status.st_mode):
                path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)
    except OSError as error:
        raise unwritable(folder, error) from error
