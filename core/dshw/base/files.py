"""The files that a user or an agent names: read within a limit, and written whole or not at all."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dshw.base.errors import DshwError, unreadable, unwritable


def read_start(path: Path, limit: int) -> bytes:
    """At most `limit` bytes and one more, by which the caller can tell that the file is too large."""
    try:
        if path.exists() and not path.is_file():  # opening a pipe or a device could wait for ever
            raise DshwError("unreadable_file", "{path} is not a regular file.", path=str(path))
        with path.open("rb") as file:
            return file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from error


def decode_text(data: bytes, errors: str = "strict") -> str:
    """Decode UTF-8, UTF-16 or UTF-32, and drop the byte order mark. `errors` is as in `bytes.decode`."""
    return data.decode(json.detect_encoding(data), errors)


def as_text(data: bytes, name: str, limit: int) -> str:
    """Decode a user's file and normalize its line ends. `name` is what an error calls the file."""
    if len(data) > limit:
        raise DshwError("too_large", "{name} is larger than {mib} MiB.", name=name, mib=limit >> 20)
    try:
        text = decode_text(data)
    except UnicodeDecodeError as error:
        raise DshwError(
            "not_text", "{name} is not UTF-8 text (at byte {at}). Save it as UTF-8.", name=name, at=error.start
        ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int) -> str:
    return as_text(read_start(path, limit), str(path), limit)


def check_target(path: Path, overwrite: bool) -> None:
    """Refuse now what `write_whole` would refuse, before the work of making the text."""
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 (these take any text)
        raise DshwError("unwritable_file", "{path} is not a regular file. Name a file to write.", path=str(path))
    if not overwrite and os.path.lexists(path):
        raise _exists(path)


def write_whole(path: Path, pieces: Iterable[bytes], overwrite: bool = False) -> None:
    """Readable by its owner only. If anything fails or is interrupted, `path` stays as it was."""
    from tempfile import TemporaryDirectory

    check_target(path, overwrite)
    try:
        with TemporaryDirectory(prefix=".dshw-", dir=path.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            if overwrite:
                draft.replace(path)
            else:
                _move_to_new(draft, path)
    except FileExistsError as error:
        raise _exists(path) from error
    except (OSError, ValueError) as error:
        raise unwritable(path, error) from error


def _move_to_new(draft: Path, path: Path) -> None:
    try:
        path.touch(0o600, exist_ok=False)  # someone may have taken the name meanwhile
        draft.replace(path)
    except FileExistsError:
        raise
    except BaseException:
        with suppress(OSError):
            if draft.exists() and not path.stat().st_size:  # the empty file that held the name
                path.unlink()
        raise


def write_if_changed(path: Path, data: bytes) -> None:
    """Like `write_whole`, for a small file of our own, whose folder is made if need be."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.is_file() and path.read_bytes() == data:
            return
    except OSError as error:
        raise unwritable(path, error) from error
    write_whole(path, [data], overwrite=True)


def _exists(path: Path) -> DshwError:
    return DshwError("exists", "{path} already exists, and was left as it is.", path=str(path))
