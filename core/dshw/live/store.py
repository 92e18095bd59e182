"""The file through which commands and workbenches talk to the workers of attached harnesses. No port is opened.

Only breakpoints last here. A pending call or a message is whole, and is erased as soon as it has been dealt with.
If its harness and worker were both killed, the next to open the file erases it.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct

from dshw.base import clock, jsontext
from dshw.base.files import write_if_changed
from dshw.base.paths import data_dir
from dshw.base.pids import is_running
from dshw.base.store import Store
from dshw.base.text import encodable
from dshw.live.filters import Filter
from dshw.live.orders import Order, Receipt
from dshw.live.runs import Run

FILE = "control.sqlite"
ARMED_FILE = f"{FILE}-armed"  # an outline of the breakpoints, as JSON, for a bridge that has no worker

_MIGRATIONS = (
    """
    CREATE TABLE harnesses (pid INTEGER PRIMARY KEY, home TEXT NOT NULL, worker INTEGER NOT NULL, runs BLOB NOT NULL);
    CREATE TABLE orders (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        harness INTEGER NOT NULL REFERENCES harnesses ON DELETE CASCADE,
        expires_ms INTEGER NOT NULL,
        body BLOB,  -- NULL once a worker has taken it
        receipt TEXT  -- empty if it was carried out, and otherwise why not
    );
    CREATE TABLE watchers (id INTEGER PRIMARY KEY AUTOINCREMENT, home TEXT NOT NULL, pid INTEGER NOT NULL);
    CREATE TABLE breakpoints (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        home TEXT NOT NULL,
        filter TEXT NOT NULL,
        session TEXT,
        watcher INTEGER REFERENCES watchers ON DELETE CASCADE
    );
    """,
)


class Breakpoint(Struct, frozen=True):
    id: int
    filter: str
    session: str | None = None  # with its subagents. None for every session
    temporary: bool = False  # it ends with the workbench that set it


class HarnessState(Struct, frozen=True):
    pid: int
    worker: int
    runs: tuple[Run, ...]


class ControlStore:
    """One home's part of the file. Rows of processes that have ended are never returned."""

    def __init__(self, home: Path, folder: Path | None = None) -> None:
        self._home = encodable(os.path.realpath(home))
        self._store = Store((folder or data_dir()) / FILE, _MIGRATIONS, upkeep=lambda: self._remove_ended("harnesses"))

    def close(self) -> None:
        self._store.close()

    def revision(self) -> object:
        """Return a value that changes whenever another connection writes."""
        return self._store.rows("PRAGMA data_version")

    # The user's end

    def harnesses(self) -> list[HarnessState]:
        rows = self._store.rows("SELECT pid, worker, runs FROM harnesses WHERE home = ? ORDER BY pid", self._home)
        return [
            HarnessState(pid, worker, jsontext.decode(runs, tuple[Run, ...]))
            for pid, worker, runs in rows
            if is_running(pid)
        ]

    def post(self, harness: int, order: Order, expires_ms: int) -> int | None:
        """Leave an order for a harness, and return its id. Return None if that harness has left."""
        with self._store.write() as db:
            insert = "INSERT INTO orders (harness, expires_ms, body) SELECT pid, ?, ? FROM harnesses WHERE pid = ?"
            cursor = db.execute(insert, (expires_ms, jsontext.dumps(order), harness))
            return cursor.lastrowid if cursor.rowcount else None

    def receipt(self, order: int) -> Receipt | None:
        """Return an empty text if the order was carried out, a refusal if it was not, and None until that is known."""
        rows = self._store.rows("SELECT receipt FROM orders WHERE id = ?", order)
        receipt: Receipt | None = rows[0][0] if rows else "not_open"
        return receipt

    def withdraw(self, order: int) -> bool:
        """Remove an order. Return whether that was before a worker took it."""
        with self._store.write() as db:
            untaken = db.execute("DELETE FROM orders WHERE id = ? AND body IS NOT NULL", (order,)).rowcount
            db.execute("DELETE FROM orders WHERE id = ?", (order,))
        if untaken:  # no worker has seen it, so none will erase it
            self.erase_answered()
        return bool(untaken)

    def add_watcher(self) -> int:
        with self._store.write() as db:
            return (
                db.execute("INSERT INTO watchers (home, pid) VALUES (?, ?)", (self._home, os.getpid())).lastrowid or 0
            )

    def remove_watcher(self, watcher: int) -> None:
        with self._changing_breakpoints() as db:
            db.execute("DELETE FROM watchers WHERE id = ?", (watcher,))

    def is_watched(self) -> bool:
        return any(
            is_running(pid) for (pid,) in self._store.rows("SELECT pid FROM watchers WHERE home = ?", self._home)
        )

    def breakpoints(self) -> list[Breakpoint]:
        query = """SELECT breakpoints.id, filter, session, pid FROM breakpoints
            LEFT JOIN watchers ON watcher = watchers.id WHERE breakpoints.home = ? ORDER BY 1"""
        return [
            Breakpoint(id, filter, session, pid is not None)
            for id, filter, session, pid in self._store.rows(query, self._home)
            if pid is None or is_running(pid)
        ]

    def add_breakpoint(self, filter: str, session: str | None, watcher: int | None) -> Breakpoint:
        """Add a breakpoint, unless the same owner has set it already."""
        values = self._home, encodable(filter), session, watcher
        with self._changing_breakpoints() as db:
            query = "SELECT id FROM breakpoints WHERE (home, filter, session, watcher) IS (?, ?, ?, ?)"
            insert = "INSERT INTO breakpoints (home, filter, session, watcher) VALUES (?, ?, ?, ?)"
            (id,) = db.execute(query, values).fetchone() or [db.execute(insert, values).lastrowid]
        return Breakpoint(id, values[1], session, watcher is not None)

    def remove_breakpoint(self, id: int) -> None:
        with self._changing_breakpoints() as db:
            db.execute("DELETE FROM breakpoints WHERE id = ? AND home = ?", (id, self._home))

    def remove_breakpoints_of(self, session: str) -> int:
        count = self._store.erase("DELETE FROM breakpoints WHERE session = ?", encodable(session))
        self.refresh_armed()
        return count

    def refresh_armed(self) -> None:
        """Bring the bridge's outline up to date, as it may not be once the store has been replaced."""
        if self._store.path.with_name(ARMED_FILE).exists():
            with self._changing_breakpoints():
                pass

    @contextmanager
    def _changing_breakpoints(self) -> Iterator[sqlite3.Connection]:
        """Open a transaction that ends by writing the outline. Its lock keeps two writers in order."""
        query = """SELECT breakpoints.home, filter, session, pid FROM breakpoints
            LEFT JOIN watchers ON watcher = watchers.id ORDER BY breakpoints.id"""
        with self._store.write() as db:
            yield db
            armed = [
                {"home": home, "stage": Filter(filter).stage, "session": session, "pid": pid}
                for home, filter, session, pid in db.execute(query)
            ]
            if (path := self._store.path.with_name(ARMED_FILE)).exists() or armed:
                write_if_changed(path, jsontext.dumps(armed))

    # The harness's end

    def publish(self, harness: int, runs: Iterable[Run], receipts: Mapping[int, Receipt] | None = None) -> None:
        """Say how a harness's runs stand, and with that what became of the orders that it took."""
        with self._store.write() as db:
            db.execute(
                """INSERT INTO harnesses VALUES (?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET home = excluded.home, worker = excluded.worker, runs = excluded.runs""",
                (harness, self._home, os.getpid(), jsontext.dumps(list(runs))),
            )
            settled = [(receipt, id) for id, receipt in (receipts or {}).items()]
            db.executemany("UPDATE orders SET receipt = ? WHERE id = ?", settled)

    def has_harness(self, harness: int) -> bool:
        return bool(self._store.rows("SELECT 1 FROM harnesses WHERE pid = ?", harness))

    def take_orders(self, harness: int) -> dict[int, Order]:
        """Return the harness's new orders by id, oldest first. Each is given out once, and never after it expires."""
        new = "harness = ? AND body IS NOT NULL"
        if not self._store.rows(f"SELECT 1 FROM orders WHERE {new}", harness):
            return {}
        with self._store.write() as db:
            db.execute(f"DELETE FROM orders WHERE {new} AND expires_ms < ?", (harness, clock.now_ms()))
            rows = db.execute(f"SELECT id, body FROM orders WHERE {new} ORDER BY id", (harness,)).fetchall()
            db.execute(f"UPDATE orders SET body = NULL WHERE {new}", (harness,))
        return {id: jsontext.decode(body, Order) for id, body in rows}

    def remove_ended(self) -> None:
        """Remove what processes that have ended left behind, in any home."""
        self._remove_ended("harnesses")
        self._remove_ended("watchers")

    def _remove_ended(self, table: str) -> None:
        for (pid,) in self._store.rows(f"SELECT pid FROM {table}"):
            if not is_running(pid):
                self._store.erase(f"DELETE FROM {table} WHERE pid = ?", pid)

    def erase_answered(self) -> None:
        """Leave no copy in the files of a call or a message that has been dealt with."""
        self._store.erase_deleted(rebuild=True)


def forget_breakpoints(session: str) -> int:
    """Remove a session's own breakpoints, and whatever a harness that was killed left pending."""
    with closing(ControlStore(Path())) as store:
        store.remove_ended()
        return store.remove_breakpoints_of(session)


def remove_leftovers(_: object) -> None:
    """Stand in for redaction, which would hide part of what the user is to rule on, or change a filter."""
    with closing(ControlStore(Path())) as store:
        store.remove_ended()
