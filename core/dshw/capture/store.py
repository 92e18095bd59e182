"""The captured calls of one harness home. Any number of processes may read and write them at once."""

import json
import os
import sqlite3
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import msgspec

from dshw.base import clock, jsontext
from dshw.base.errors import DshwError
from dshw.base.limits import MIB
from dshw.base.paths import data_dir
from dshw.base.pids import is_running
from dshw.base.settings import Capture
from dshw.base.store import Store
from dshw.base.text import encodable
from dshw.capture import chains
from dshw.capture.calls import Call, Payload, Response
from dshw.capture.chains import Link
from dshw.pricing.usage import Usage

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
]
_FACTS = Call.__struct_fields__[2:]  # each is a column
_SELECT = f"""SELECT calls.id, name, writer, {", ".join(_FACTS)}
    FROM calls CROSS JOIN sessions ON sessions.id = session WHERE home = :home"""
_HOLDERS = ("SELECT 1 FROM calls WHERE options_end = :id", "SELECT 1 FROM calls WHERE messages_end = :id")


@dataclass
class Entry:
    """A call that has been redacted and is ready to be written."""

    call: Call
    options: Link | None
    messages: Link | None
    response: Response
    origin: bytes | None = None  # names an imported call, so that it is imported once


class CaptureStore:
    """Reading never creates the file."""

    def __init__(self, home: Path, *, wait_s: float = 5) -> None:
        self.home = encodable(os.path.realpath(home))
        self._store = Store(data_dir() / "capture.sqlite", _MIGRATIONS, wait_s=wait_s)
        self.path = self._store.path

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.close()

    # Reading

    def calls(
        self,
        wanted: Callable[[Call], bool] | None = None,
        *,
        sessions: Collection[str] | None = None,
        limit: int | None = None,
    ) -> list[Call]:
        """The latest `limit` of the wanted calls, oldest first."""
        names = {f"name{at}": name for at, name in enumerate(sessions or ())}
        named = f"SELECT id FROM sessions WHERE home = :home AND name IN ({', '.join(f':{key}' for key in names)})"
        only = "" if sessions is None else f"AND session IN ({named})"
        return self._select(f"{only} ORDER BY started_ms DESC, calls.id DESC", wanted, limit, **names)[::-1]

    def calls_after(self, id: int, *, streaming: bool = False) -> list[Call]:
        """In the order in which they were stored."""
        calls = self._select(f"AND calls.id > :id {'AND writer' if streaming else ''} ORDER BY calls.id", id=id)
        return [call for call in calls if call.state == "streaming" or not streaming]

    def last_id(self) -> int:
        return next((id for (id,) in self._rows("SELECT id FROM calls ORDER BY id DESC LIMIT 1")), 0)

    def call_before(self, call: Call) -> Call | None:
        """The one that its session made last for the same purpose."""

        def precedes(other: Call) -> bool:
            return other.purpose == call.purpose and (other.started_ms, other.id) < (call.started_ms, call.id)

        return next(iter(self.calls(precedes, sessions=[call.session or ""], limit=1)), None)

    def call(self, id: int) -> Call:
        if not (0 < id < 2**63 and (found := self._select("AND calls.id = :id", id=id))):
            raise _no_call(id)
        return found[0]

    def response(self, id: int) -> Response:
        """As much as has arrived."""
        if (response := self.responses([id]).get(id)) is None:
            raise _no_call(id)
        return response

    def responses(self, ids: Iterable[int]) -> dict[int, Response]:
        """Of those calls that still exist."""
        rows = (row for id in ids for row in self._rows("SELECT id, response FROM calls WHERE id = ?", id))
        return {id: msgspec.convert(chains.unpack(data), Response) for id, data in rows}

    def payload(self, id: int) -> Payload:
        with self._store.read() as db:
            row = db.execute("SELECT options_end, messages_end, response FROM calls WHERE id = ?", (id,)).fetchone()
            if row is None:
                raise _no_call(id)
            options_end, messages_end, response = row
            request = dict(chains.load(db, options_end)) | {"messages": chains.load(db, messages_end)}
        return Payload(request, msgspec.convert(chains.unpack(response), Response))

    def sessions(self) -> dict[str, int]:
        """When a call of each session was last seen, whether or not it was kept."""
        return dict(self._rows("SELECT name, seen_ms FROM sessions WHERE home = ? AND name != ''", self.home))

    def session_named(self, prefix: str, also: Iterable[str] = ()) -> str:
        """The session that an id or a unique prefix names. Its log need not exist any more."""
        names = {*self.sessions(), *also}
        found = [prefix] if prefix in names else [n for n in names if n.startswith((prefix, f"session-{prefix}"))]
        if not (found and prefix):
            raise DshwError("no_session", "No captured session matches {text!r}.", text=prefix)
        if len(found) > 1:
            raise DshwError(
                "ambiguous_session",
                "{count} sessions match {text!r}, among them {names}.",
                count=len(found),
                text=prefix,
                names=", ".join(sorted(found)[:5]),
            )
        return found[0]

    def has_imported(self, origin: bytes) -> bool:
        return bool(self._rows("SELECT 1 FROM calls WHERE origin = ?", origin))

    def has_captured(self, call: Call) -> bool:
        """Whether the bridge saw this imported call too, as it does while both plugins are installed."""
        query = """SELECT 1 FROM calls CROSS JOIN sessions ON sessions.id = session
            WHERE started_ms BETWEEN ? AND ? AND origin IS NULL AND (home, name, purpose, messages) = (?, ?, ?, ?)"""
        about = call.started_ms - _SAME_START_MS, call.started_ms + _SAME_START_MS
        return bool(self._rows(query, *about, self.home, call.session or "", call.purpose, call.messages))

    def version(self) -> object:
        """Changes whenever another connection has written. Cheap enough to ask many times a second."""
        return self._rows("PRAGMA data_version")

    def _rows(self, query: str, *values: object) -> list[Any]:
        if not self.path.exists():
            return []
        with self._store.read() as db:
            return db.execute(query, values).fetchall()

    def _select(
        self, clauses: str, wanted: Callable[[Call], bool] | None = None, limit: int | None = None, **values: object
    ) -> list[Call]:
        if not self.path.exists():
            return []
        with self._store.read() as db:
            rows = db.execute(f"{_SELECT} {clauses}", {"home": self.home, **values})
            found = list(islice(filter(wanted, map(_call, rows)), limit))
            rows.close()
        return found

    # Writing

    def save(self, entries: Iterable[Entry], passed_over: Iterable[Call] = ()) -> None:
        """Add new calls, which get their ids, and update the others. Of `passed_over`, only note that they happened."""
        with self._store.write() as db:
            for call in passed_over:
                self._note_session(db, call)
            ids = [(entry.call, self._save(db, entry)) for entry in entries]
        for call, id in ids:  # only now is it certain that they are theirs
            call.id = id

    def save_fates(self, calls: Iterable[Call]) -> None:
        """Of calls that are already stored."""
        with self._store.write() as db:
            db.executemany("UPDATE calls SET fate = ? WHERE id = ?", [(call.fate, call.id) for call in calls])

    def _save(self, db: sqlite3.Connection, entry: Entry) -> int:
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

    def _note_session(self, db: sqlite3.Connection, call: Call) -> int:
        key = {"home": self.home, "name": call.session or "", "ms": call.ended_ms or call.started_ms}
        db.execute(
            """INSERT INTO sessions VALUES (NULL, :home, :name, :ms)
               ON CONFLICT (home, name) DO UPDATE SET seen_ms = max(seen_ms, :ms)""",
            key,
        )
        id: int = db.execute("SELECT id FROM sessions WHERE home = :home AND name = :name", key).fetchone()[0]
        return id

    def delete_session(self, session: str) -> int:
        """Delete its calls, and every message that no other call holds. Returns how many calls there were."""
        query = "SELECT id FROM calls WHERE session IN (SELECT id FROM sessions WHERE home = ? AND name = ?)"
        with self._store.write() as db:
            ids = [id for (id,) in db.execute(query, (self.home, session))]
            for id in ids:
                _delete(db, id)
        self._store.erase_deleted()
        return len(ids)

    def prune(self, limits: Capture) -> int:
        """Delete calls, of any home and in the order they were stored, until all limits hold. Returns how many."""
        if not self.path.exists():
            return 0
        too_old_ms = clock.now_ms() - limits.max_days * _DAY_MS if limits.max_days else 0
        with self._store.write() as db:
            count = before = db.execute("SELECT count(*) FROM calls").fetchone()[0]
            while oldest := db.execute("SELECT id, stored_ms FROM calls ORDER BY id LIMIT 1").fetchone():
                too_many = 0 < limits.max_calls < count
                if not (too_many or oldest[1] < too_old_ms or 0 < limits.max_mb * MIB < _bytes_used(db)):
                    break
                _delete(db, oldest[0])
                count -= 1
        return int(before - count)

    def tidy(self) -> None:
        """Close the calls of writers that have died, before their process ids are used again."""
        interrupted = self._select("AND writer IS NOT NULL", lambda call: call.state == "interrupted")
        if self.path.exists():
            with self._store.write() as db:
                closing = "UPDATE calls SET state = 'interrupted', writer = NULL WHERE id = ? AND writer IS NOT NULL"
                db.executemany(closing, [(call.id,) for call in interrupted])
                forgetting = "DELETE FROM sessions WHERE seen_ms < ? AND id NOT IN (SELECT session FROM calls)"
                db.execute(forgetting, (clock.now_ms() - 7 * _DAY_MS,))


def _call(row: tuple[Any, ...]) -> Call:
    id, session, writer, *values = row
    facts = dict(zip(_FACTS, values, strict=True))
    facts["usage"] = facts["usage"] and Usage(*json.loads(facts["usage"]))
    if writer:
        facts["state"] = "streaming" if is_running(writer) else "interrupted"
    return Call(id=id, session=session or None, **facts)


def _delete(db: sqlite3.Connection, id: int) -> None:
    ends = db.execute("SELECT options_end, messages_end FROM calls WHERE id = ?", (id,)).fetchone()
    db.execute("DELETE FROM calls WHERE id = ?", (id,))
    for end in set(ends):
        chains.release(db, end, _HOLDERS)


def _bytes_used(db: sqlite3.Connection) -> int:
    pages, free, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def _no_call(id: int) -> DshwError:
    return DshwError("no_call", "There is no captured call {id}. dshw capture list shows them.", id=id)
