"""Keeps the last scan of each home, the changes that scans found, and what the user has said about entries."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from dshw.base import jsontext
from dshw.base.paths import data_dir
from dshw.base.store import Store
from dshw.base.text import encodable
from dshw.capabilities.changes import CapabilityChange, likeliest
from dshw.capabilities.entry import Capability, Marks
from dshw.capabilities.probes.probe import Probe
from dshw.capabilities.scanning import Survey

_MIGRATIONS = [
    """
    CREATE TABLE surveys (home BLOB, probe TEXT, scope BLOB, saved_ms INTEGER NOT NULL, survey BLOB NOT NULL,
        PRIMARY KEY (home, probe, scope));
    CREATE TABLE changes (id INTEGER PRIMARY KEY, home BLOB NOT NULL, change BLOB NOT NULL);
    CREATE TABLE marks (entry TEXT PRIMARY KEY, type TEXT NOT NULL, name TEXT NOT NULL, source BLOB NOT NULL,
        gone INTEGER NOT NULL DEFAULT 0, marks BLOB NOT NULL)
    """
]
_CHANGES_KEPT = 1000
_SCOPES_KEPT_MS = 90 * 86_400_000


class CapabilityStore:
    def __init__(self, home: Path) -> None:
        self._home, self._store = os.fsencode(home), Store(data_dir() / "capabilities.sqlite", _MIGRATIONS)

    def close(self) -> None:
        self._store.close()

    def surveys(self, probes: Iterable[Probe]) -> dict[str, Survey]:
        with self._store.read() as db:
            return self._surveys(db, probes)

    def save(
        self,
        surveys: Mapping[Probe, Survey],
        compare: Callable[[dict[str, Survey]], list[CapabilityChange]],
        now_ms: int,
    ) -> list[CapabilityChange]:
        """Save the surveys and record the changes. `compare` gets what was saved before, under the lock."""
        with self._store.write() as db:
            changes = compare(self._surveys(db, surveys))
            db.executemany(
                "INSERT OR REPLACE INTO surveys VALUES (?, ?, ?, ?, ?)",
                [(*self._key(probe), now_ms, jsontext.dumps(survey)) for probe, survey in surveys.items()],
            )
            db.execute("DELETE FROM surveys WHERE scope != x'' AND saved_ms < ?", (now_ms - _SCOPES_KEPT_MS,))
            db.executemany(
                "INSERT INTO changes (home, change) VALUES (?, ?)",
                [(self._home, jsontext.dumps(change)) for change in changes],
            )
            db.execute("DELETE FROM changes WHERE id <= (SELECT max(id) FROM changes) - ?", (_CHANGES_KEPT,))
        return changes

    def changes(self) -> list[CapabilityChange]:
        """Return the recorded changes, newest first."""
        with self._store.read() as db:
            rows = db.execute("SELECT change FROM changes WHERE home = ? ORDER BY id DESC", (self._home,))
            return [jsontext.decode(change, CapabilityChange) for (change,) in rows]

    def marks(self) -> dict[str, Marks]:
        """Return the marks by entry id. They are shared by all homes, since a skill in a project belongs to none."""
        with self._store.read() as db:
            return {id: jsontext.decode(marks, Marks) for id, marks in db.execute("SELECT entry, marks FROM marks")}

    def change_marks(self, entry: Capability, change: Callable[[Marks], Marks]) -> Marks:
        with self._store.write() as db:
            row = db.execute("SELECT marks FROM marks WHERE entry = ?", (entry.id,)).fetchone()
            marks = change(jsontext.decode(row[0], Marks) if row else Marks())
            db.execute(
                "INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?, 0, ?)",
                (entry.id, entry.type, encodable(entry.name), os.fsencode(entry.source), jsontext.dumps(marks)),
            )
        return marks

    def follow_moves(self, removed: Iterable[str], added: Iterable[Capability], present: set[str]) -> None:
        """Keep the marks of an entry that has gone, and pass them to the next new entry of that type and name."""
        with self._store.write() as db:
            db.executemany("UPDATE marks SET gone = 1 WHERE entry = ?", [(id,) for id in removed])
            rows = db.execute("SELECT entry, type, name, source, gone FROM marks").fetchall()
            marked, newcomers = {row[0] for row in rows}, {entry.id: entry for entry in added}
            for id, type, name, source, gone in rows:
                if id in present:
                    db.execute("UPDATE marks SET gone = 0 WHERE entry = ?", (id,))
                elif gone or (source and not os.path.exists(source)):  # noqa: PTH110
                    namesakes = {each.id for each in newcomers.values() if (each.type, each.name) == (type, name)}
                    if heir := likeliest(id, sorted(namesakes - marked)):
                        marked.add(heir)
                        moved = (heir, os.fsencode(newcomers[heir].source), id)
                        db.execute("UPDATE marks SET entry = ?, source = ?, gone = 0 WHERE entry = ?", moved)

    def _surveys(self, db: sqlite3.Connection, probes: Iterable[Probe]) -> dict[str, Survey]:
        found = {}
        for probe in probes:
            query = "SELECT survey FROM surveys WHERE home = ? AND probe = ? AND scope = ?"
            for (survey,) in db.execute(query, self._key(probe)):
                with suppress(ValueError):  # another release's: scan afresh
                    found[probe.name] = jsontext.decode(survey, Survey)
        return found

    def _key(self, probe: Probe) -> tuple[bytes, str, bytes]:
        return self._home, probe.name, os.fsencode(probe.scope)
