"""Packs and unpacks a zip of one family's logs: the harness's own export, or a bundle.

Only logs and images are unpacked, into a temporary folder that is removed when the process ends.
"""

import json
import re
import shutil
import threading
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from dshw.base.drafts import lasting_folder
from dshw.base.errors import DshwError, reason
from dshw.base.limits import MIB, ZIP_BYTES, ZIP_ENTRIES
from dshw.base.store import too_new
from dshw.sessions.dsh.layout import SUBAGENTS, LogFile, escaped, format_of, look_at

ABOUT = "dshw-bundle.json"  # for people. Only its `schema` is read, so nothing else in it can take effect
BUNDLE_SCHEMA = 1

# Others can expand without bound in a single read, and the harness uses neither.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_PLAIN_FILE = 0o100644 << 16
_IMAGE = re.compile(r"attachments/v1/objects/[0-9a-f]{2}/[0-9a-f]{64}")

_unpacked: dict[LogFile, Path] = {}
_unpacking = threading.Lock()


class ArchiveEntry(NamedTuple):
    name: str
    size: int
    pieces: Iterable[bytes]


def pack(entries: list[ArchiveEntry]) -> bytes:
    """Return a zip that `unpack` accepts. The same entries give the same bytes, whenever they are packed."""
    if _is_too_large([entry.size for entry in entries]):
        said = "That is too large for a bundle, which may unpack to {gib} GiB. Keep only the first turns."
        raise DshwError("too_large", said, gib=ZIP_BYTES // (1024 * MIB))
    with zipfile.ZipFile(result := BytesIO(), "w") as packed:
        for entry in entries:
            info = zipfile.ZipInfo(entry.name)
            info.compress_type, info.file_size, info.external_attr = zipfile.ZIP_DEFLATED, entry.size, _PLAIN_FILE
            with packed.open(info, "w") as file:
                file.writelines(entry.pieces)
    return result.getvalue()


def unpack(archive: Path) -> Path:
    """Return the folder of the unpacked export. A zip that has not changed is unpacked only once."""
    stamp = look_at(str(archive.resolve()))
    with _unpacking:
        if stamp not in _unpacked:
            folder = lasting_folder("dshw-export-")
            try:
                _extract(archive, folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            _unpacked[stamp] = folder
        return _unpacked[stamp]


def _extract(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as packed:
            _check_schema(archive, packed)
            for target, entry in _wanted(archive, packed.infolist()).items():
                (folder / target).parent.mkdir(parents=True, exist_ok=True)
                # `zipfile` gives no more than the size that an entry declares, so the limit holds even if that lies.
                with packed.open(entry) as source, (folder / target).open("wb") as copy:
                    shutil.copyfileobj(source, copy, MIB)
    except (OSError, ValueError) as error:
        raise _cannot_unpack(archive, reason(error)) from error
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise _cannot_unpack(archive, str(error) or type(error).__name__) from error


def _check_schema(archive: Path, packed: zipfile.ZipFile) -> None:
    """Refuse a newer release's bundle. One whose note is missing or damaged is judged by its logs alone."""
    about = next((entry for entry in packed.infolist() if _parts(entry)[-1:] == (ABOUT,)), None)
    if about and _is_plain(about):
        with packed.open(about) as file, suppress(ValueError, TypeError, KeyError, RecursionError):
            if json.loads(file.read(MIB))["schema"] > BUNDLE_SCHEMA:
                raise too_new(archive)


def _is_plain(entry: zipfile.ZipInfo) -> bool:
    """Whether an entry is unencrypted, and packed in a usual way."""
    return not entry.flag_bits & 1 and entry.compress_type in _METHODS


def _wanted(archive: Path, entries: list[zipfile.ZipInfo]) -> dict[Path, zipfile.ZipInfo]:
    """Return the entries that are logs or images, by where each goes. No name from the zip becomes a path unescaped."""
    _check_limits(archive, entries)
    logs = {parts: entry for entry in entries if (parts := _parts(entry)) and format_of(parts[-1]) is not None}
    # Somebody who unpacks an export and packs it again puts it in a folder.
    roots = {parts[:-1] for parts in logs if parts[-3:-2] != (SUBAGENTS,) and parts[0] != "__MACOSX"}
    if len(roots) != 1:
        raise DshwError(
            "not_an_export",
            "{path} is not an export of one session: it holds {count} main logs. Unpack it, and open what you need.",
            path=str(archive),
            count=len(roots),
        )
    root = roots.pop()
    inside = {parts[len(root) :]: entry for entry in entries if (parts := _parts(entry))[: len(root)] == root}
    wanted = {Path(*map(escaped, parts)): entry for parts, entry in inside.items() if _belongs(parts)}
    if not all(map(_is_plain, wanted.values())):
        raise DshwError(
            "bad_zip", "{path} is encrypted, or packed in an unusual way. Unpack it first.", path=str(archive)
        )
    return wanted


def _belongs(parts: tuple[str, ...]) -> bool:
    """Whether an export has a file in this place. Any other could make its folder pass for a home, with profiles."""
    is_a_logs_place = len(parts) == 1 or parts[:-2] == (SUBAGENTS,)
    return format_of(parts[-1]) is not None if is_a_logs_place else bool(_IMAGE.fullmatch("/".join(parts)))


def _is_too_large(sizes: list[int]) -> bool:
    return len(sizes) > ZIP_ENTRIES or sum(sizes) > ZIP_BYTES


def _check_limits(archive: Path, entries: list[zipfile.ZipInfo]) -> None:
    if _is_too_large([entry.file_size for entry in entries]):
        raise DshwError(
            "too_large",
            "{path} is too large: a zip may hold {entries} entries and unpack to {gib} GiB.",
            path=str(archive),
            entries=f"{ZIP_ENTRIES:,}",
            gib=ZIP_BYTES // (1024 * MIB),
        )
    for entry in entries:
        if PureWindowsPath(entry.filename).anchor or ".." in _parts(entry):
            raise DshwError(
                "bad_zip", "{path} has an entry that leads outside it: {name!r}", path=str(archive), name=entry.filename
            )


def _parts(entry: zipfile.ZipInfo) -> tuple[str, ...]:
    """Split an entry's name at either kind of slash, since Windows tools write both."""
    return PureWindowsPath(entry.filename).parts


def _cannot_unpack(archive: Path, why: str) -> DshwError:
    return DshwError("bad_zip", "Cannot unpack {path}: {why}", path=str(archive), why=why)
