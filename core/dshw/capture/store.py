"""The captured calls of one harness home. Any number of processes may read and write them at once."""

import json
import os
import sqlite3
from collections.abc import Callable, Collection, Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from dshw.base import clock, jsontext
from dshw.base.errors import DshwError
from dshw.base.limits import MIB
from dshw.base.paths import data_dir
from dshw.base.pids import is_running
from dshw.base.store import ANY_OF, Store, listed
from dshw.base.text import encodable
from dshw.capture import chains
from dshw.capture.calls import CallPayload, CapturedCall, PendingCall, Response
from dshw.capture.feature import STORE_FILE
from dshw.pricing.usage import Usage
from dshw.secrets import sweep
from dshw.settings import Capture
from dshw.settings.loading import load_config

if TYPE_CHECKING:
    from dshw.redaction import Redactor  # slow to load, and every trace opens this store

_DAY_MS = 86_400_000
_SAME_START_MS = 500  # two plugins that watch one call read the clock this close together
_MIGRATIONS = [
    chains.SCHEMA
    + """
    -- `seen_ms` outlasts the session's calls, so that deleting them is not taken for a failure to capture.
    CREATE TABLE sessions (id INTEGER PRIMARY KEY, home TEXT NOT NULL, name TEXT NOT NULL, seen_ms INTEGER NOT NULL,
        UNIQUE (home, name));
    CREATE TABLE calls (id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL, stored_ms INTEGER NOT NULL,
        writer INTEGER, origin BLOB, options_end INTEGER, messages_end INTEGER,
        purpose TEXT NOT NULL, turn INTEGER, step INTEGER, provider TEXT NOT NULL, model TEXT NOT NULL,
        state TEXT NOT NULL, started_ms INTEGER NOT NULL, first_token_ms INTEGER, ended_ms INTEGER,
        usage TEXT, messages INTEGER NOT NULL, gist TEXT NOT NULL, fate TEXT, response BLOB NOT NULL);
    CREATE INDEX calls_by_time ON calls (started_ms);
    CREATE INDEX calls_by_session ON calls (session, started_ms);
    CREATE INDEX calls_by_options ON calls (options_end);
    CREATE INDEX calls_by_messages ON calls (messages_end);
    CREATE UNIQUE INDEX calls_by_origin ON calls (origin) WHERE origin IS NOT NULL;
    """,
    sweep.SCHEMA,
]
_FACTS = CapturedCall.__struct_fields__[2:]  # each is a column
_SELECT = f"""SELECT calls.id, name, writer, {", ".join(_FACTS)}
    FROM calls CROSS JOIN sessions ON sessions.id = session WHERE home = :home"""
_OWNERS = "SELECT home, name FROM sessions WHERE id IN (SELECT session FROM calls)"
_HOLDERS = ("SELECT 1 FROM calls WHERE options_end = :id", "SELECT 1 FROM calls WHERE messages_end = :id")


class CaptureStore:
    """The captured calls of one home. Reading never creates the file.

    Opening it applies the limits and any new redaction rules, unless `upkeep` is off.
    """

    def __init__(self, home: Path, *, wait_s: float = 5, upkeep: bool = True) -> None:
        self.home = encodable(os.path.realpath(home))
        on_open = self._upkeep if upkeep else lambda: self.sweep.begin()
        self._store = Store(data_dir() / STORE_FILE, _MIGRATIONS, wait_s=wait_s, upkeep=on_open)
        self.path = self._store.path
        self.sweep: sweep.Sweep = sweep.Sweep(self._store, lambda: self._store.rows(_OWNERS), _redact)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    def _upkeep(self) -> None:
        """Apply the limits and new redaction rules.

        Unreadable settings raise first, so no default limit deletes anything.
        """
        self.prune(load_config().capture)
        self.sweep.run()

    # Reading

    def calls(
        self,
        wanted: Callable[[CapturedCall], bool] | None = None,
        *,
        sessions: Collection[str] | None = None,
        limit: int | None = None,
    ) -> list[CapturedCall]:
        """Return the latest `limit` of the wanted calls, oldest first."""
        names = {f"name{at}": name for at, name in enumerate(sessions or ())}
        named = f"SELECT id FROM sessions WHERE home = :home AND name IN ({', '.join(f':{key}' for key in names)})"
        only = "" if sessions is None else f"AND session IN ({named})"
        return self._select(f"{only} ORDER BY started_ms DESC, calls.id DESC", wanted, limit, **names)[::-1]

    def calls_after(self, id: int, *, streaming: bool = False) -> list[CapturedCall]:
        """Return the calls with a higher id, in the order in which they were stored."""
        calls = self._select(f"AND calls.id > :id {'AND writer' if streaming else ''} ORDER BY calls.id", id=id)
        return [call for call in calls if call.state == "streaming" or not streaming]

    def last_id(self) -> int:
        return next((id for (id,) in self._store.rows("SELECT id FROM calls ORDER BY id DESC LIMIT 1")), 0)

    def call_before(self, call: CapturedCall) -> CapturedCall | None:
        """Return the previous call of the same session and purpose, if there is one."""

        def precedes(other: CapturedCall) -> bool:
            return other.purpose == call.purpose and (other.started_ms, other.id) < (call.started_ms, call.id)

        return next(iter(self.calls(precedes, sessions=[call.session or ""], limit=1)), None)

    def call(self, id: int) -> CapturedCall:
        if not (0 < id < 2**63 and (found := self._select("AND calls.id = :id", id=id))):
            raise _no_call(id)
        return found[0]

    def response(self, id: int) -> Response:
        """Return as much of a call's response as has arrived."""
        if (response := self.responses([id]).get(id)) is None:
            raise _no_call(id)
        return response

    def responses(self, ids: Iterable[int]) -> dict[int, Response]:
        """Return the responses of those calls that still exist, by id."""
        rows = (row for id in ids for row in self._store.rows("SELECT id, response FROM calls WHERE id = ?", id))
        return {id: msgspec.convert(chains.unpack(data), Response) for id, data in rows}

    def payload(self, id: int) -> CallPayload:
        with self._store.read() as db:
            row = db.execute("SELECT options_end, messages_end, response FROM calls WHERE id = ?", (id,)).fetchone()
            if row is None:
                raise _no_call(id)
            options_end, messages_end, response = row
            request = dict(chains.load(db, options_end)) | {"messages": chains.load(db, messages_end)}
        return CallPayload(request, msgspec.convert(chains.unpack(response), Response))

    def sessions(self) -> dict[str, int]:
        """Return when a call of each session was last seen, whether or not it was kept."""
        return dict(self._store.rows("SELECT name, seen_ms FROM sessions WHERE home = ? AND name != ''", self.home))

    def all_sessions(self) -> set[str]:
        """Return the sessions of every home, since a home may have moved."""
        return {name for (name,) in self._store.rows("SELECT name FROM sessions WHERE name != ''")}

    def providers(self) -> set[str]:
        query = "SELECT DISTINCT provider FROM calls CROSS JOIN sessions ON sessions.id = session WHERE home = ?"
        return {provider for (provider,) in self._store.rows(query, self.home)}

    def has_imported(self, origin: bytes) -> bool:
        return bool(self._store.rows("SELECT 1 FROM calls WHERE origin = ?", origin))

    def has_captured(self, call: CapturedCall) -> bool:
        """Whether the bridge saw this imported call too, as it does while both plugins are installed."""
        query = """SELECT 1 FROM calls CROSS JOIN sessions ON sessions.id = session
            WHERE started_ms BETWEEN ? AND ? AND origin IS NULL AND (home, name, purpose, messages) = (?, ?, ?, ?)"""
        about = call.started_ms - _SAME_START_MS, call.started_ms + _SAME_START_MS
        return bool(self._store.rows(query, *about, self.home, call.session or "", call.purpose, call.messages))

    def version(self) -> object:
        """Return a value that changes whenever another connection has written. It is cheap enough to poll."""
        return self._store.rows("PRAGMA data_version")

    def _select(
        self,
        clauses: str,
        wanted: Callable[[CapturedCall], bool] | None = None,
        limit: int | None = None,
        **values: object,
    ) -> list[CapturedCall]:
        if not self.path.exists():
            return []
        with self._store.read() as db:
            rows = db.execute(f"{_SELECT} {clauses}", {"home": self.home, **values})
            found = list(islice(filter(wanted, map(_call, rows)), limit))
            rows.close()
        return found

    # Writing

    def save(self, entries: Iterable[PendingCall], passed_over: Iterable[CapturedCall] = ()) -> None:
        """Add new calls, which get their ids, and update the others. Of `passed_over`, only note that they happened."""
        with self._store.write() as db:
            for call in passed_over:
                self._note_session(db, call)
            ids = [(entry.call, self._save(db, entry)) for entry in entries]
        for call, id in ids:  # only now is it certain that they are theirs
            call.id = id

    def save_fates(self, calls: Iterable[CapturedCall]) -> None:
        """Update the fates of calls that are already stored."""
        with self._store.write() as db:
            db.executemany("UPDATE calls SET fate = ? WHERE id = ?", [(call.fate, call.id) for call in calls])

    def _save(self, db: sqlite3.Connection, entry: PendingCall) -> int:
        call, session = entry.call, self._note_session(db, entry.call)
        usage = call.usage and jsontext.dumps(msgspec.structs.astuple(call.usage)).decode()
        row = {name: getattr(call, name) for name in _FACTS} | {"usage": usage, "response": chains.pack(entry.response)}
        row["writer"] = os.getpid() if call.state == "streaming" else None
        if call.id:  # if it was deleted meanwhile, it stays deleted
            db.execute(
                f"UPDATE calls SET {', '.join(f'{name} = ?' for name in row)} WHERE id = ?", (*row.values(), call.id)
            )
            return call.id
        row |= {"session": session, "stored_ms": clock.now_ms(), "origin": entry.origin}
        row |= {"options_end": chains.save(db, entry.options), "messages_end": chains.save(db, entry.messages)}
        insert = f"INSERT OR IGNORE INTO calls ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return db.execute(insert, tuple(row.values())).lastrowid or 0

    def _note_session(self, db: sqlite3.Connection, call: CapturedCall) -> int:
        key = {"home": self.home, "name": call.session or "", "ms": call.ended_ms or call.started_ms}
        db.execute(
            """INSERT INTO sessions VALUES (NULL, :home, :name, :ms)
               ON CONFLICT (home, name) DO UPDATE SET seen_ms = max(seen_ms, :ms)""",
            key,
        )
        id: int = db.execute("SELECT id FROM sessions WHERE home = :home AND name = :name", key).fetchone()[0]
        return id

    def delete_session(self, session: str) -> int:
        """Delete its calls in every home, and each message that no other call holds. Returns how many calls."""
        return self._delete_sessions([session], keep_names=True)

    def forget(self, sessions: Collection[str]) -> int:
        """Like `delete_session` for each session, but without keeping even its id."""
        return self._delete_sessions(sessions, keep_names=False)

    def _delete_sessions(self, sessions: Collection[str], keep_names: bool) -> int:
        if not self.path.exists():
            return 0
        named, names = f"FROM sessions WHERE name IN {ANY_OF}", (listed(sessions),)
        with self._store.write() as db:
            ids = [id for (id,) in db.execute(f"SELECT id FROM calls WHERE session IN (SELECT id {named})", names)]
            for id in ids:
                _delete(db, id)
            if not keep_names:
                db.execute(f"DELETE {named}", names)
        self._store.erase_deleted(rebuild=True)
        return len(ids)

    def prune(self, limits: Capture) -> int:
        """Delete calls, of any home and in the order they were stored, until all limits hold. Returns how many."""
        if not self.path.exists():
            return 0
        with self._store.read() as db:  # as a rule nothing is due, and a reader must not wait for the write lock
            if not _oldest_past(limits, db, _count(db)):
                return 0
        with self._store.write() as db:
            count = before = _count(db)
            while oldest := _oldest_past(limits, db, count):
                _delete(db, oldest)
                count -= 1
        return before - count

    def tidy(self) -> None:
        """Close the calls of writers that have died, before their process ids are used again."""
        interrupted = self._select("AND writer IS NOT NULL", lambda call: call.state == "interrupted")
        if self.path.exists():
            with self._store.write() as db:
                closing = "UPDATE calls SET state = 'interrupted', writer = NULL WHERE id = ? AND writer IS NOT NULL"
                db.executemany(closing, [(call.id,) for call in interrupted])
                forgetting = "DELETE FROM sessions WHERE seen_ms < ? AND id NOT IN (SELECT session FROM calls)"
                db.execute(forgetting, (clock.now_ms() - 7 * _DAY_MS,))


def _call(row: tuple[Any, ...]) -> CapturedCall:
    id, session, writer, *values = row
    facts = dict(zip(_FACTS, values, strict=True))
    facts["usage"] = facts["usage"] and Usage(*json.loads(facts["usage"]))
    if writer:
        facts["state"] = "streaming" if is_running(writer) else "interrupted"
    return CapturedCall(id=id, session=session or None, **facts)


def _delete(db: sqlite3.Connection, id: int) -> None:
    ends = db.execute("SELECT options_end, messages_end FROM calls WHERE id = ?", (id,)).fetchone()
    db.execute("DELETE FROM calls WHERE id = ?", (id,))
    for end in set(ends):
        chains.release(db, end, _HOLDERS)


def _redact(db: sqlite3.Connection, session: str, redactor: "Redactor") -> None:
    # Listing sessions opens this store, and should not wait for these.
    from dshw.capture.redacting import gist_of  # noqa: PLC0415
    from dshw.capture.remasking import Remasker  # noqa: PLC0415

    query = "SELECT calls.id FROM calls JOIN sessions ON sessions.id = session WHERE name = ?"
    remasker, old_ends = Remasker(redactor), set()
    for (id,) in db.execute(query, (session,)).fetchall():
        row = db.execute("SELECT options_end, messages_end, response, state, gist FROM calls WHERE id = ?", (id,))
        options, messages, packed, state, gist = row.fetchone()
        ends = remasker.options.copy_stored(db, options), remasker.messages.copy_stored(db, messages)
        masked = remasker.response(response := msgspec.convert(chains.unpack(packed), Response))
        if gist and masked != response:
            gist = gist_of(masked, failed=state == "failed")
        if (*ends, masked) != (options, messages, response):
            update = "UPDATE calls SET options_end = ?, messages_end = ?, response = ?, gist = ? WHERE id = ?"
            db.execute(update, (*ends, chains.pack(masked), gist, id))
            old_ends |= {options, messages}
    for end in old_ends:
        chains.release(db, end, _HOLDERS)


def _count(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM calls").fetchone()[0])


def _oldest_past(limits: Capture, db: sqlite3.Connection, count: int) -> int | None:
    """Return the id of the call that was stored first if a limit is passed, and otherwise None."""
    id, stored_ms = db.execute("SELECT id, stored_ms FROM calls ORDER BY id LIMIT 1").fetchone() or (None, 0)
    too_old = 0 < limits.max_days * _DAY_MS < clock.now_ms() - stored_ms
    return id if too_old or 0 < limits.max_calls < count or 0 < limits.max_mb * MIB < _bytes_used(db) else None


def _bytes_used(db: sqlite3.Connection) -> int:
    pages, free, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def _no_call(id: int) -> DshwError:
    return DshwError("no_call", "There is no captured call {id}. dshw capture list shows them.", id=id)
