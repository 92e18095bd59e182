"""Stores how sessions are related, and fingerprints of the secrets that they have shown. It holds no secret."""

import os
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from dshw.base import clock
from dshw.base.errors import DshwError, reason
from dshw.base.files import write_whole
from dshw.base.paths import data_dir
from dshw.base.store import ANY_OF, Store, listed
from dshw.base.text import encodable
from dshw.redaction import Memory
from dshw.settings.loading import load_config

MOST_SESSIONS = 100_000

_KEY_BYTES = 32
_DAY_MS = 86_400_000
_MIGRATIONS = [
    """
    CREATE TABLE sessions (name TEXT PRIMARY KEY, parent TEXT, subagent INTEGER NOT NULL DEFAULT 0,
        log_seal TEXT NOT NULL DEFAULT '', log_offset INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX sessions_by_parent ON sessions (parent);
    CREATE TABLE fingerprints (number INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL,
        saved_ms INTEGER NOT NULL, fingerprint BLOB NOT NULL, UNIQUE (session, fingerprint));
    """
]
_FAMILIES = """WITH RECURSIVE family (name) AS (
    SELECT value FROM json_each(?)
    UNION SELECT parent FROM sessions JOIN family USING (name) WHERE parent IS NOT NULL
    UNION SELECT sessions.name FROM sessions JOIN family ON parent = family.name)
    SELECT name FROM family"""


class Kinship(NamedTuple):
    """Ties a subagent or a fork to its parent."""

    session: str
    parent: str
    subagent: bool


class Bookmark(NamedTuple):
    """How far a log has been searched for secrets. It holds only while `seal` is the same."""

    seal: str = ""
    offset: int = 0


class SecretStore:
    """Stores session links and fingerprints by session id alone, so a home may move. Reading creates no file."""

    def __init__(self) -> None:
        self._store = Store(data_dir() / "secrets.sqlite", _MIGRATIONS, wait_s=1, upkeep=self._expire)
        self._key_path = self._store.path.with_suffix(".key")

    def close(self) -> None:
        self._store.close()

    @cached_property
    def key(self) -> bytes:
        """Return the key for fingerprints. It has a file of its own, so that a copy of the store gives nothing away."""
        try:
            if not self._key_path.exists():
                with self._store.write():  # as a lock, so that all processes end up with the same key
                    if not self._key_path.exists():
                        write_whole(self._key_path, [os.urandom(_KEY_BYTES)], overwrite=True)
            return self._key_path.read_bytes()[:_KEY_BYTES]
        except OSError as error:
            said = "Cannot use {path}: {why}"
            raise DshwError("store_unusable", said, path=str(self._key_path), why=reason(error)) from error

    # Families

    def link(self, links: Iterable[Kinship]) -> None:
        with self._store.write() as db:
            db.executemany(
                """INSERT INTO sessions (name, parent, subagent) VALUES (?, ?, ?)
                   ON CONFLICT (name) DO UPDATE SET parent = excluded.parent, subagent = excluded.subagent""",
                [(encodable(session), encodable(parent), subagent) for session, parent, subagent in links],
            )

    def links(self) -> list[Kinship]:
        query = "SELECT name, parent, subagent FROM sessions WHERE parent IS NOT NULL"
        return [Kinship(name, parent, bool(subagent)) for name, parent, subagent in self._store.rows(query)]

    def family(self, *sessions: str) -> set[str]:
        """Return the sessions, and every session that a chain of links ties to one of them."""
        return {*sessions, *(name for (name,) in self._store.rows(_FAMILIES, listed(sessions)))}

    def sessions(self) -> set[str]:
        query = "SELECT name FROM sessions UNION SELECT session FROM fingerprints"
        return {name for (name,) in self._store.rows(query)}

    # Logs

    def bookmarks(self, sessions: Iterable[str]) -> dict[str, Bookmark]:
        query = f"SELECT name, log_seal, log_offset FROM sessions WHERE name IN {ANY_OF}"
        return {name: Bookmark(seal, offset) for name, seal, offset in self._store.rows(query, listed(sessions))}

    def save_bookmarks(self, bookmarks: dict[str, Bookmark]) -> None:
        with self._store.write() as db:
            db.executemany(
                """INSERT INTO sessions (name, log_seal, log_offset) VALUES (?, ?, ?)
                   ON CONFLICT (name) DO UPDATE SET log_seal = excluded.log_seal, log_offset = excluded.log_offset""",
                [(encodable(session), *bookmark) for session, bookmark in bookmarks.items()],
            )

    # Fingerprints

    def revision(self) -> int:
        """A number that grows with each fingerprint that is added."""
        return next((seq for (seq,) in self._store.rows("SELECT seq FROM sqlite_sequence")), 0)

    def fingerprints(self, sessions: Iterable[str]) -> list[bytes]:
        query = f"SELECT fingerprint FROM fingerprints WHERE session IN {ANY_OF} ORDER BY number"
        return [fingerprint for (fingerprint,) in self._store.rows(query, listed(sessions))]

    def memory(self, *sessions: str) -> Memory:
        """Return what is saved of the secrets of the sessions' families."""
        return Memory(self.key, fingerprints=self.fingerprints(self.family(*sessions)))

    def add(self, session: str, fingerprints: Iterable[bytes]) -> None:
        rows = [(encodable(session), clock.now_ms(), fingerprint) for fingerprint in fingerprints]
        with self._store.write() as db:
            db.executemany("INSERT OR IGNORE INTO fingerprints VALUES (NULL, ?, ?, ?)", rows)

    def learned_since(self, revision: int) -> set[str]:
        """Return the sessions that have shown a new secret since that revision."""
        query = "SELECT DISTINCT session FROM fingerprints WHERE number > ?"
        return {session for (session,) in self._store.rows(query, revision)}

    # Deleting

    def forget(self, sessions: Collection[str]) -> int:
        """Delete the sessions' fingerprints and return how many there were.

        Relatives learn theirs again from their logs.
        """
        if not self._store.path.exists():
            return 0
        names = listed(sessions)
        self._reread_logs(self.family(*sessions))
        with self._store.write() as db:
            count = db.execute(f"DELETE FROM fingerprints WHERE session IN {ANY_OF}", (names,)).rowcount
            db.execute(f"DELETE FROM sessions WHERE name IN {ANY_OF}", (names,))
            db.execute(f"UPDATE sessions SET parent = NULL WHERE parent IN {ANY_OF}", (names,))
        self._store.erase_deleted(rebuild=True)
        return count

    def _expire(self) -> None:
        """Delete the fingerprints that are older than captured calls are kept."""
        days = load_config().capture.max_days
        too_old_ms = clock.now_ms() - days * _DAY_MS if days else 0
        if old := self._store.rows("SELECT DISTINCT session FROM fingerprints WHERE saved_ms < ?", too_old_ms):
            self._reread_logs(self.family(*(session for (session,) in old)))
            self._store.erase("DELETE FROM fingerprints WHERE saved_ms < ?", too_old_ms)
        excess = f"FROM sessions WHERE rowid <= (SELECT max(rowid) FROM sessions) - {MOST_SESSIONS}"
        if self._store.rows(f"SELECT 1 {excess} LIMIT 1"):
            self._store.erase(f"DELETE {excess}")

    def _reread_logs(self, sessions: Iterable[str]) -> None:
        with self._store.write() as db:
            db.execute(f"UPDATE sessions SET log_seal = '', log_offset = 0 WHERE name IN {ANY_OF}", (listed(sessions),))


def secret_store() -> SecretStore:
    """Return the store that all threads of this process share."""
    return _store_in(data_dir())


@lru_cache(1)
def _store_in(_folder: Path) -> SecretStore:
    return SecretStore()
