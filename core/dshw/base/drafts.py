"""Deletes drafts and temporary folders, even those of a process that was killed.

They hold conversations and files that are not redacted. So each is noted in a private folder before it is made, beside
a lock that ends with its process.
"""

import atexit
import os
import secrets
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from dshw.base import disk
from dshw.base.errors import DshwError, unwritable
from dshw.base.files import write_whole
from dshw.base.paths import cache_dir, create_private

_NOTE = "draft-"  # and then a token, which is in the draft's name too
_PATH_FILE = "path"
_FAULTS = (DshwError, OSError, sqlite3.Error)


@contextmanager
def draft_in(parent: Path, prefix: str, suffix: str = "") -> Iterator[Path]:
    """Yield an unused path for a file or a folder. What is still there afterwards is deleted."""
    drop_abandoned_drafts()
    token = secrets.token_hex(6)
    draft, note = parent.absolute() / f"{prefix}{token}{suffix}", cache_dir() / f"{_NOTE}{token}"
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, note, ignore_errors=True)
        with suppress(*_FAULTS):  # a cache that cannot be written must not stop the work
            cache_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(_locked(note))
            write_whole(note / _PATH_FILE, [os.fsencode(draft)], overwrite=True)
        try:
            yield draft
        finally:
            with suppress(DshwError, OSError):
                _delete(draft)


def write_out(path: Path, pieces: Iterable[bytes], overwrite: bool = False) -> None:
    """Like `write_whole`, for a file in the user's own folders, where no draft may stay behind."""
    with draft_in(path.parent, ".dshw-") as drafts:
        write_whole(path, pieces, overwrite, drafts)


def lasting_folder(prefix: str) -> Path:
    """Make a private temporary folder that lasts as long as this process."""
    stack = ExitStack()
    atexit.register(stack.close)
    folder = stack.enter_context(draft_in(Path(tempfile.gettempdir()), prefix))
    try:
        folder.mkdir(0o700)
    except OSError as error:
        raise unwritable(folder, error) from error
    return folder


def drop_abandoned_drafts() -> None:
    """Delete the drafts whose process has gone."""
    for file in list(cache_dir().glob(f"{_NOTE}*/{_PATH_FILE}")):
        with suppress(*_FAULTS):
            with _locked(file.parent), suppress(FileNotFoundError, ValueError):  # just finished, or damaged
                draft = Path(os.fsdecode(file.read_bytes()))
                if file.parent.name.removeprefix(_NOTE) in draft.name:  # a damaged note must not lead to anything else
                    _delete(draft)
            shutil.rmtree(file.parent)


@contextmanager
def _locked(note: Path) -> Iterator[None]:
    """Hold SQLite's lock on the note. It is no `Store`, because another thread may be the one to let go."""
    create_private(file := note / "lock")
    with closing(sqlite3.connect(file, timeout=0, isolation_level=None, check_same_thread=False)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        yield


def _delete(draft: Path) -> None:
    if draft.is_dir() and not draft.is_symlink():
        disk.delete(draft)
    else:
        draft.unlink(missing_ok=True)
