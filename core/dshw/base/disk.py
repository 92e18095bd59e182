"""Measures and deletes whole folders, and never follows a link."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from dshw.base.errors import unwritable
from dshw.base.long_paths import unlimited

_JUNCTION = 0xA000_0003


def name_for(folder: Path) -> str:
    """Return a short name that stands for a folder's path."""
    return sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()[:20]


def is_junction(status: os.stat_result) -> bool:
    """Whether it is Windows's link to a folder, such as pnpm makes. By its mode, that is a folder."""
    return getattr(status, "st_reparse_tag", None) == _JUNCTION


def walk(top: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Yield `top` and all that is under it, each folder before its contents. What cannot be read is passed over."""
    waiting = [top]
    while waiting:
        with suppress(OSError):
            status = (path := waiting.pop()).lstat()
            yield path, status
            if stat.S_ISDIR(status.st_mode) and not is_junction(status):
                waiting += path.iterdir()


def size_of(folder: Path) -> int:
    return sum(status.st_size for _, status in walk(folder) if stat.S_ISREG(status.st_mode))


def delete(folder: Path) -> None:
    """Delete a folder if it exists, with whatever in it is read-only, as git's objects are."""
    whole = Path(unlimited(folder))
    shutil.rmtree(whole, ignore_errors=True)
    if not folder.exists():
        return
    try:
        for path, status in walk(whole):
            if not (stat.S_ISLNK(status.st_mode) or is_junction(status)):
                path.chmod(stat.S_IRWXU)
        shutil.rmtree(whole)
    except OSError as error:
        raise unwritable(folder, error) from error
