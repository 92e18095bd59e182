"""Drops sessions from the caches that have a row for each log. A row comes back when its log is next read."""

import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.base.paths import cache_dir
from dshw.sessions.dsh.layout import id_from_folder

# Each file's table, and the column that has the row's content.
_CACHES = {
    "index.sqlite": ("totals", "record"),
    "use.sqlite": ("logs", "visits"),
    "stats.sqlite": ("tallies", "record"),
}


def drop_cached(sessions: Collection[str], holding: Callable[[str], bool] = lambda content: True) -> int:
    """Drop the sessions' rows for whose content `holding` is true, and return their number."""
    count = 0
    for name, (table, column) in _CACHES.items():
        if (path := cache_dir() / name).exists():
            try:
                count += _drop(path, table, column, sessions, holding)
            except sqlite3.Error as error:
                _discard(path, error)
    return count


def _drop(path: Path, table: str, column: str, sessions: Collection[str], holding: Callable[[str], bool]) -> int:
    with closing(sqlite3.connect(path)) as db:
        with db:
            theirs = [
                (id,) for id, log in db.execute(f"SELECT rowid, log FROM {table}") if _session_of(log) in sessions
            ]
            content = f"SELECT {column} FROM {table} WHERE rowid = ?"
            gone = [
                id for id in theirs if any(holding(_as_text(data)) for (data,) in db.execute(content, id).fetchall())
            ]
            db.executemany(f"DELETE FROM {table} WHERE rowid = ?", gone)
        if gone:
            db.execute("VACUUM")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return len(gone)


def _discard(path: Path, cause: sqlite3.Error) -> None:
    """Delete a whole cache that is damaged or locked."""
    try:
        for suffix in ("", "-journal", "-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
    except OSError as error:
        raise DshwError("store_unusable", "Cannot use {path}: {why}", path=str(path), why=str(cause)) from error


def _session_of(log: bytes) -> str:
    return id_from_folder(Path(_as_text(log)).parent)


def _as_text(data: bytes) -> str:
    return data.decode(errors="replace")
