"""A disposable cache of each finished session's serious findings. If it fails, the logs are simply read again.

It holds digests and kinds of finding, and no text, id or path. So it need not be cleaned when a session is deleted.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.base.paths import cache_dir
from dshw.base.store import Store

_SCHEMA = ["CREATE TABLE marks (log BLOB NOT NULL UNIQUE, state BLOB NOT NULL, kinds TEXT NOT NULL);"]
_MOST_ROWS = 100_000
_WAIT_S = 0.2


class MarkCache:
    """An entry counts only while `state`, and our own code, are what they were when it was put."""

    def __init__(self) -> None:
        self._path = cache_dir() / "marks.sqlite"
        self._rows: dict[bytes, tuple[bytes, str]] = {}
        if self._path.exists():
            with suppress(DshwError), disposable_store(self._path, _SCHEMA) as store, store.read() as db:
                self._rows = {log: (state, kinds) for log, state, kinds in db.execute("SELECT * FROM marks")}

    def get(self, log: str, state: object) -> tuple[str, ...] | None:
        saved, kinds = self._rows.get(_digest(log), (None, ""))
        return tuple(kinds.split()) if saved == seal(state) else None

    def put(self, log: str, state: object, kinds: tuple[str, ...]) -> None:
        key, row = _digest(log), (seal(state), " ".join(kinds))
        self._rows[key] = row
        with suppress(DshwError), disposable_store(self._path, _SCHEMA) as store, store.write() as db:
            number = db.execute("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", (key, *row)).lastrowid or 0
            db.execute("DELETE FROM marks WHERE rowid <= ?", (number - _MOST_ROWS,))


@contextmanager
def disposable_store(path: Path, schema: Sequence[str]) -> Iterator[Store]:
    """Open a cache for a moment. One that turns out to be damaged is deleted, so that the next try starts anew."""
    try:
        with closing(Store(path, schema, wait_s=_WAIT_S)) as store:
            store.rows("PRAGMA synchronous = OFF")  # or each session's row would wait for the disk several times
            yield store
    except DshwError as error:
        if error.code in ("store_damaged", "store_too_new"):
            with suppress(OSError):
                path.unlink()
        raise


def seal(state: object) -> bytes:
    """Return a digest that stays the same only while `state` and our own code do."""
    return _digest((state, _code_version()))


def _digest(value: object) -> bytes:
    return blake2b(ascii(value).encode(), digest_size=16).digest()


@cache
def _code_version() -> bytes:
    """Return a digest of the core's source, so that every fix to a detector reaches existing caches."""
    digest = blake2b(digest_size=16)
    for folder, _, names in sorted(os.walk(Path(__file__).parents[2])):  # `Path.rglob` takes much longer
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(os.path.join(folder, name), "rb", buffering=0) as source:  # noqa: PTH118, PTH123
                digest.update(source.read())
    return digest.digest()
