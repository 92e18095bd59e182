"""Deletes drafts and temporary folders, even those of a process that was killed.

They hold conversations and files that are not redacted. So each is noted in a private folder before it is made, beside
a lock that ends with its process.
"""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from dshw.base import disk
from dshw.base.errors import DshwError
from dshw.base.files import write_whole
from dshw.base.paths import cache_dir
from dshw.base.store import Store

_NOTE = "draft-"  # and then a token, which is in the draft's name too
_PATH_FILE = "path"


@contextmanager
def draft_in(parent: Path, prefix: str, suffix: str = "") -> Iterator[Path]:
    """Yield an unused path for a file or a folder. What is still there afterwards is deleted."""
    drop_abandoned_drafts()
    token = secrets.token_hex(6)
    draft, note = parent.absolute() / f"{prefix}{token}{suffix}", cache_dir() / f"{_NOTE}{token}"
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, note, ignore_errors=True)
        with suppress(DshwError, OSError):  # a cache that cannot be written must not stop the work
            cache_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(_locked(note))
            write_whole(note / _PATH_FILE, [os.fsencode(draft)], overwrite=True)
        try:
            yield draft
        finally:
            with suppress(DshwError, OSError):
                _delete(draft)


def drop_abandoned_drafts() -> None:
    """Delete the drafts whose process has gone."""
    for file in list(cache_dir().glob(f"{_NOTE}*/{_PATH_FILE}")):
        with suppress(DshwError, OSError):
            with _locked(file.parent), suppress(FileNotFoundError, ValueError):  # just finished, or damaged
                draft = Path(os.fsdecode(file.read_bytes()))
                if file.parent.name.removeprefix(_NOTE) in draft.name:  # a damaged note must not lead to anything else
                    _delete(draft)
            shutil.rmtree(file.parent)


@contextmanager
def _locked(note: Path) -> Iterator[None]:
    with closing(Store(note / "lock", (), wait_s=0)) as lock, lock.write():
        yield


def _delete(draft: Path) -> None:
    if draft.is_dir() and not draft.is_symlink():
        disk.delete(draft)
    else:
        draft.unlink(missing_ok=True)
