"""Reads files within a size limit, and writes them atomically."""

import json
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dshw.base.errors import DshwError, unreadable, unwritable

_READER_PATIENCE_S = 2


def read_start(path: Path, limit: int) -> bytes:
    """Read at most `limit` + 1 bytes. The extra byte tells the caller that the file is too large."""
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
        raise not_text("not_text", name, error) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def not_text(code: str, name: str, error: UnicodeDecodeError) -> DshwError:
    """Return the error for bytes that could not be decoded. It names the encoding that they were taken to be in."""
    encoding = error.encoding.upper().removesuffix("-LE").removesuffix("-BE")
    return DshwError(
        code,
        "{name} is not {encoding} text (at byte {at}). Save it as UTF-8.",
        name=name,
        encoding=encoding,
        at=error.start,
    )


def read_text(path: Path, limit: int) -> str:
    """Read a user's text file of at most `limit` bytes."""
    return as_text(read_start(path, limit), str(path), limit)


def check_target(path: Path, overwrite: bool) -> None:
    """Raise now if `write_whole` would refuse `path`, so that the caller need not make the content first."""
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 (these take any text)
        raise DshwError("unwritable_file", "{path} is not a regular file. Name a file to write.", path=str(path))
    if not overwrite and os.path.lexists(path):
        raise _exists(path)


def write_whole(path: Path, pieces: Iterable[bytes], overwrite: bool = False, drafts: Path | None = None) -> None:
    """Write a file that only its owner can read. If anything fails or is interrupted, `path` stays as it was.

    The draft is made beside it, or in `drafts`, which is a new folder on the same disk.
    """
    from tempfile import TemporaryDirectory  # noqa: PLC0415 (slow to import)

    check_target(path, overwrite)
    try:
        if drafts:
            drafts.mkdir(0o700)
        with TemporaryDirectory(prefix=".dshw-", dir=drafts or path.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            if overwrite:
                replace_file(draft, path)
            else:
                _move_to_new(draft, path)
    except FileExistsError as error:
        raise _exists(path) from error
    except (OSError, ValueError) as error:
        raise unwritable(path, error) from error


def replace_file(draft: Path, path: Path) -> None:
    """Move `draft` over `path`. Windows refuses while anyone reads that, such as a worker or a virus scanner."""
    deadline = time.monotonic() + _READER_PATIENCE_S
    while sys.platform == "win32" and time.monotonic() < deadline:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(0.02)
    draft.replace(path)


def _move_to_new(draft: Path, path: Path) -> None:
    try:
        path.touch(0o600, exist_ok=False)  # someone may have taken the name meanwhile
        replace_file(draft, path)
    except FileExistsError:
        raise
    except BaseException:
        with suppress(OSError):
            if draft.exists() and not path.stat().st_size:  # the empty file that held the name
                path.unlink()
        raise


def write_if_changed(path: Path, data: bytes) -> None:
    """Write a small file of our own unless it already holds `data`, creating its folder if need be."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.is_file() and path.read_bytes() == data:
            return
    except OSError as error:
        raise unwritable(path, error) from error
    write_whole(path, [data], overwrite=True)


def _exists(path: Path) -> DshwError:
    return DshwError("exists", "{path} already exists, and was left as it is.", path=str(path))
