"""An SQLite file for what cannot be rebuilt: readable by its owner only, versioned, and shared between processes."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

from dshw.base.errors import DshwError, reason
from dshw.base.paths import create_private
from dshw.base.text import encodable

ANY_OF = "(SELECT value FROM json_each(?))"  # for `IN`, with `listed` as its parameter

_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA journal_size_limit = 1048576;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA foreign_keys = ON;
"""

_stores: "WeakSet[Store]" = WeakSet()
_listing = threading.Lock()


def close_stores_in(folder: Path) -> None:
    """Close this process's stores in a folder that is to be deleted. Windows deletes no file that is open."""
    with _listing:
        stores = list(_stores)
    for store in stores:
        if store.path.is_relative_to(folder):
            store.close()


class Store:
    """One database, opened on first use. Threads may share it, and take turns.

    `migrations` are SQL scripts, oldest first, and their number is the schema version. Never edit one that was
    released: add another. Every failure of the file is a `DshwError` whose code starts with `store_`.

    `upkeep` runs when the file has been opened, before anything is read, and may use the store. If it fails, as on a
    locked or read-only file, the store can still be read, and the next opening tries again.
    """

    def __init__(
        self, path: Path, migrations: Sequence[str], *, wait_s: float = 5.0, upkeep: Callable[[], object] | None = None
    ) -> None:
        self.path = path
        self._migrations, self._wait_s, self._upkeep = migrations, wait_s, upkeep
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        with _listing:
            _stores.add(self)

    def read(self) -> AbstractContextManager[sqlite3.Connection]:
        """Open a read transaction, which other processes' writes do not disturb."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[sqlite3.Connection]:
        """Open a write transaction. It commits if the block ends normally, and otherwise changes nothing."""
        return self._transaction("BEGIN IMMEDIATE")

    def rows(self, query: str, *values: object) -> list[Any]:
        """Run one query and return its rows. A file that does not exist has no rows, and is not created."""
        if not self.path.exists():
            return []
        with self._connection() as db:  # one statement is a transaction by itself
            return db.execute(query, values).fetchall()

    def erase(self, statement: str, *values: object) -> int:
        """Run a DELETE, and leave no byte of its rows in the files. Returns how many rows there were."""
        if not self.path.exists():
            return 0
        with self.write() as db:
            count = db.execute(statement, values).rowcount
        self.erase_deleted(rebuild=count > 0)
        return count

    def erase_deleted(self, *, rebuild: bool = False) -> None:
        """Empty the write-ahead log, which would otherwise keep a copy of deleted rows for a while.

        Deleted rows are overwritten, but SQLite can leave a piece of one in a page that it once moved the row from.
        `rebuild` writes the file anew to be rid of those too, which takes as long as copying it.
        """
        with self._connection() as db:
            try:
                if rebuild:
                    db.execute("VACUUM")
            except sqlite3.OperationalError as error:
                if not _is(error, "SQLITE_FULL"):  # deleting is how a user makes room
                    raise
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise self._locked()

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
                self._db = None

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._connection() as db, db:
            db.execute(begin)
            yield db

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                if self._db and not self.path.exists():  # deleted under us: writes would go nowhere
                    self.close()
                if not self._db:
                    self._db = self._open()
                    if self._upkeep:
                        with suppress(DshwError):
                            self._upkeep()
                yield self._db
            except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
                raise  # the caller's mistake, not the file's
            except sqlite3.DatabaseError as error:
                raise self._explain(error) from error

    def _open(self) -> sqlite3.Connection:
        try:
            create_private(self.path)
        except OSError as error:
            raise self._unusable(reason(error)) from error
        db = sqlite3.connect(self.path, timeout=self._wait_s, isolation_level=None, check_same_thread=False)
        try:
            self._set_up(db)
            if self._version(db) < len(self._migrations):
                self._migrate(db)
        except BaseException:
            db.close()
            raise
        return db

    def _set_up(self, db: sqlite3.Connection) -> None:
        """Set the pragmas, retrying while the file is busy.

        SQLite does not wait when two processes switch to WAL at once.
        """
        deadline = time.monotonic() + self._wait_s
        # A new file is made to shrink when rows go. Saying so takes the write lock, which later readers must not need.
        shrink = "PRAGMA auto_vacuum = FULL;" if self.path.stat().st_size == 0 else ""
        while True:
            try:
                db.executescript(shrink + _SETUP)
            except sqlite3.OperationalError as error:
                if not _is(error, "SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
            else:
                return

    def _version(self, db: sqlite3.Connection) -> int:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(self._migrations):
            raise too_new(self.path)
        return version

    def _migrate(self, db: sqlite3.Connection) -> None:
        with db:
            db.execute("BEGIN IMMEDIATE")
            for script in self._migrations[self._version(db) :]:  # another process may just have done it
                for statement in _statements(script):
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(self._migrations)}")

    def _explain(self, error: sqlite3.DatabaseError) -> DshwError:
        path = str(self.path)
        if _is(error, "SQLITE_BUSY", "SQLITE_LOCKED"):
            return self._locked()
        if _is(error, "SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"):  # even a reader needs room, for the shared index
            return DshwError("store_full", "The disk that holds {path} is full.", path=path)
        if _is(error, "SQLITE_CORRUPT", "SQLITE_NOTADB"):
            return DshwError("store_damaged", "{path} is damaged. Move it away to start a new one.", path=path)
        if _is(error, "SQLITE_CANTOPEN", "SQLITE_READONLY"):
            return DshwError("store_unusable", "Cannot open {path}. It and its folder must be writable.", path=path)
        return self._unusable(str(error))

    def _locked(self) -> DshwError:
        return DshwError("store_locked", "{path} is locked by another program.", path=str(self.path))

    def _unusable(self, why: str) -> DshwError:
        return DshwError("store_unusable", "Cannot use {path}: {why}", path=str(self.path), why=why)


def too_new(path: Path) -> DshwError:
    """Return the refusal of any file whose version this release does not know."""
    return DshwError("store_too_new", "{path} was written by a newer dshw. Upgrade dshw.", path=str(path))


def listed(names: Iterable[str]) -> str:
    """Encode any number of names as one parameter of a query, for `ANY_OF`."""
    return json.dumps(list(map(encodable, names)))


def _is(error: sqlite3.Error, *names: str) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(names)


def _statements(script: str) -> Iterator[str]:
    """Split a script into statements. `executescript` would commit first, and a migration must be atomic."""
    statement = ""
    for part in script.split(";"):
        statement += f"{part};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
