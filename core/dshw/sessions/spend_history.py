"""Keeps the token counts of the sessions that dshw has seen, so that totals outlast their logs. It holds no text."""

import os
import zlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from dshw.base import jsontext
from dshw.base.paths import data_dir
from dshw.base.store import Store
from dshw.base.text import encodable
from dshw.pricing.charges import Charge
from dshw.sessions.session import SideRequest, Status

Identity = tuple[str, int]

NO_SESSION = ""  # the id under which requests that were made for no session are kept

_MIGRATIONS = [
    """
    CREATE TABLE sessions (home TEXT NOT NULL, session TEXT NOT NULL, created_ms INTEGER NOT NULL,
        updated_ms INTEGER NOT NULL, checksum INTEGER NOT NULL, record BLOB NOT NULL,
        PRIMARY KEY (home, session, created_ms));
    -- Captured requests that no log has the usage of. They stay here when the capture store drops them.
    CREATE TABLE requests (number INTEGER PRIMARY KEY AUTOINCREMENT, home TEXT NOT NULL, session TEXT NOT NULL,
        call INTEGER NOT NULL, sent_ms INTEGER NOT NULL, prices INTEGER NOT NULL, record BLOB NOT NULL,
        UNIQUE (home, session, call, sent_ms));
    -- The last captured call that has been looked at for `requests`.
    CREATE TABLE positions (home TEXT PRIMARY KEY, call INTEGER NOT NULL, sent_ms INTEGER NOT NULL);
    """
]


class SessionRecord(Struct, frozen=True, gc=False):
    id: str
    created_ms: int
    updated_ms: int
    status: Status
    kind: Literal["root", "fork", "subagent"]
    parent: str | None
    workspace: int  # a checksum of its path: enough to tell which of the known workspaces it was
    prices: int  # the fingerprint of the table that priced it
    charges: tuple[Charge, ...]

    @property
    def checksum(self) -> int:
        """A checksum of the fields that are worth another write. A later `updated_ms` alone is not."""
        return zlib.crc32(jsontext.dumps((self.status, self.prices, self.charges)))


class RequestRecord(NamedTuple):
    session: str
    call: int  # its id in the capture store
    prices: int
    request: SideRequest


class CapturePosition(NamedTuple):
    call: int = 0
    sent_ms: int = 0  # tells that call from one with the same id in a capture store that was started again


class SpendHistory:
    """The store of past spend. Reading never creates its file."""

    def __init__(self) -> None:
        self._store = Store(data_dir() / "spend.sqlite", _MIGRATIONS, wait_s=1)

    def close(self) -> None:
        self._store.close()

    def sessions(self) -> set[str]:
        """Return the id of every session that it knows, in any home."""
        return {id for (id,) in self._rows("SELECT session FROM sessions UNION SELECT session FROM requests") if id}

    def forget(self, sessions: Collection[str]) -> int:
        """Delete their rows, in any home. Return how many there were."""
        if not self._store.path.exists():
            return 0
        ids = [(encodable(id),) for id in sessions]
        with self._store.write() as db:
            deleted = db.executemany("DELETE FROM sessions WHERE session = ?", ids).rowcount
            deleted += db.executemany("DELETE FROM requests WHERE session = ?", ids).rowcount
        self._store.erase_deleted(rebuild=deleted > 0)
        return deleted

    # Sessions

    def versions(self, home: Path, session: str | None = None) -> dict[Identity, tuple[int, int]]:
        """Return the `updated_ms` and `checksum` of each stored session, or of one."""
        query = "SELECT session, created_ms, updated_ms, checksum FROM sessions WHERE home = ?"
        return {(row[0], row[1]): (row[2], row[3]) for row in self._of_session(query, home, session)}

    def records(self, home: Path, wanted: Iterable[Identity]) -> list[SessionRecord]:
        query = "SELECT record FROM sessions WHERE home = ? AND session = ? AND created_ms = ?"
        key = _key(home)
        return [jsontext.decode(data, SessionRecord) for each in wanted for (data,) in self._rows(query, key, *each)]

    def save_records(self, home: Path, records: Iterable[SessionRecord]) -> None:
        """Save the records. An older state of a session never replaces a newer one."""
        key = _key(home)
        rows = [
            (key, encodable(each.id), each.created_ms, each.updated_ms, each.checksum, jsontext.dumps(each))
            for each in records
        ]
        with self._store.write() as db:
            db.executemany(
                """INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (home, session, created_ms) DO UPDATE
                   SET updated_ms = excluded.updated_ms, checksum = excluded.checksum, record = excluded.record
                   WHERE excluded.updated_ms >= updated_ms""",
                rows,
            )

    # Captured requests

    def requests(self, home: Path, session: str | None = None, after: int = 0) -> dict[int, RequestRecord]:
        """Return the requests whose row number is above `after`, by that number."""
        query = "SELECT number, session, call, prices, record FROM requests WHERE home = ? AND number > ?"
        return {
            number: RequestRecord(id, call, prices, jsontext.decode(data, SideRequest))
            for number, id, call, prices, data in self._of_session(query, home, session, after)
        }

    def position(self, home: Path) -> CapturePosition:
        rows = self._rows("SELECT call, sent_ms FROM positions WHERE home = ?", _key(home))
        return CapturePosition(*rows[0]) if rows else CapturePosition()

    def save_requests(
        self, home: Path, records: Sequence[RequestRecord], position: CapturePosition | None = None
    ) -> None:
        key = _key(home)
        rows = [
            (key, encodable(session), call, side.request.sent_ms, prices, jsontext.dumps(side))
            for session, call, prices, side in records
        ]
        with self._store.write() as db:
            db.executemany(
                """INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?, ?) ON CONFLICT (home, session, call, sent_ms)
                   DO UPDATE SET prices = excluded.prices, record = excluded.record""",
                rows,
            )
            if position:
                db.execute("INSERT OR REPLACE INTO positions VALUES (?, ?, ?)", (key, *position))

    def _of_session(self, query: str, home: Path, session: str | None, *values: object) -> list[Any]:
        if session is None:
            return self._rows(query, _key(home), *values)
        return self._rows(f"{query} AND session = ?", _key(home), *values, encodable(session))

    def _rows(self, query: str, *values: object) -> list[Any]:
        if not self._store.path.exists():
            return []
        with self._store.read() as db:
            return db.execute(query, values).fetchall()


def _key(home: Path) -> str:
    return encodable(os.path.realpath(home))
