"""Creates a folder atomically, and never over an existing one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dshw.base.errors import DshwError, unwritable


def refuse_existing(target: Path) -> None:
    if os.path.lexists(target):
        raise DshwError("exists", "{path} exists already, and nothing is overwritten.", path=str(target))


@contextmanager
def new_folder(target: Path, mode: int = 0o777) -> Iterator[Path]:
    """Yield an empty draft folder, which becomes `target` unless the block raises."""
    refuse_existing(target)
    draft = target.with_name(f".dshw-draft-{secrets.token_hex(4)}")
    try:
        draft.mkdir(mode, parents=True)
        yield draft
        refuse_existing(target)
        draft.rename(target)
    except OSError as error:
        raise unwritable(target, error) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def require_folder(path: Path) -> Path:
    """Return the folder with links resolved, or raise if it is not a folder."""
    if not os.path.isdir(path):  # noqa: PTH112, which raises for a name that is too long
        raise DshwError("no_folder", "{path} is not a folder.", path=str(path))
    return path.resolve()
