"""Looks for text in everything that dshw has stored."""

import json
import sqlite3
import zlib
from contextlib import closing, suppress

import zstandard

from dshw.base.paths import data_dir
from tests.support.attached import contents_of


def stored():
    """The bytes of each file in the state folder, and after those of a database, whatever it has compressed."""
    return {
        path.name: data + (b"\n".join(_unpacked(path)) if path.suffix == ".sqlite" else b"")
        for path, data in contents_of(data_dir()).items()
        if path.suffix != ".yaml"  # the user's own
    }


def holders(text, places=None):
    """The names of the places that hold the text, as it is or as JSON spells it."""
    spellings = {text.encode(), json.dumps(text)[1:-1].encode()}
    return sorted(name for name, data in (places or stored()).items() if any(each in data for each in spellings))


def _unpacked(path):
    with closing(sqlite3.connect(path)) as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        cells = [cell for table in tables for row in db.execute(f"SELECT * FROM {table}") for cell in row]
    for cell in (cell for cell in cells if isinstance(cell, bytes)):
        for unpack in (zlib.decompress, zstandard.decompress):
            with suppress(zlib.error, zstandard.ZstdError):
                yield unpack(cell)
