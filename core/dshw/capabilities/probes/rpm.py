"""Reads rpm's database of installed packages, in the SQLite form of rpm 4.16 and later."""

import sqlite3
import struct
from contextlib import closing
from pathlib import Path

_SUMMARY, _FOLDER_OF_EACH, _FILE_NAMES, _FOLDERS = 1004, 1116, 1117, 1118  # the tags of a header
_SIZES, _ENTRY = struct.Struct(">II"), struct.Struct(">IIII")


def packages(folder: Path) -> list[tuple[str, str]]:
    """Return each package's programs, one path a line, and its summary. A damaged database has none."""
    try:  # as immutable, it needs no lock, which only root could take
        with closing(sqlite3.connect(f"{(folder / 'rpmdb.sqlite').as_uri()}?immutable=1", uri=True)) as db:
            return [_package(header) for (header,) in db.execute("SELECT blob FROM Packages")]
    except (sqlite3.Error, struct.error, IndexError):
        return []


def _package(header: bytes) -> tuple[str, str]:
    start = _SIZES.size + _ENTRY.size * _SIZES.unpack_from(header)[0]
    entries = _ENTRY.iter_unpack(header[_SIZES.size : start])
    places = {tag: (start + offset, count) for tag, _, offset, count in entries}

    def texts(tag: int) -> list[str]:
        at, count = places.get(tag, (0, 0))
        return [text.decode(errors="replace") for text in header[at:].split(b"\0", count)[:count]]

    at, count = places.get(_FOLDER_OF_EACH, (0, 0))
    folders, numbers = texts(_FOLDERS), struct.unpack_from(f">{count}I", header, at)
    files = zip((folders[number] for number in numbers), texts(_FILE_NAMES), strict=False)
    programs = (folder + name for folder, name in files if folder.endswith("bin/"))
    return "\n".join(programs), "".join(texts(_SUMMARY)[:1])
