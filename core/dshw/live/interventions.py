"""What the user did to a run. It is kept here because an event of ours would make the log unloadable."""

import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.base import jsontext
from dshw.base.paths import data_dir
from dshw.base.store import Store
from dshw.base.text import encodable

if TYPE_CHECKING:
    from dshw.redaction import Redactor  # slow to load, and every trace reads this store

FILE = "interventions.sqlite"

_MIGRATIONS = (
    """
    CREATE TABLE interventions (id TEXT PRIMARY KEY, home TEXT NOT NULL, session TEXT NOT NULL, body BLOB NOT NULL);
    CREATE INDEX interventions_by_session ON interventions (session);
    """,
)

# The first three last, and are held time. `ask` is an approval that only dshw could show, and so is not in the log.
Kind = Literal["pause", "breakpoint", "ask", "stop", "send", "approve", "deny", "answer", "edit", "skip", "replace"]
HOLDS: tuple[Kind, ...] = ("pause", "breakpoint", "ask")


class Intervention(Struct, frozen=True, kw_only=True):
    id: str
    session: str
    parents: tuple[str, ...] = ()  # of a subagent, the nearest first
    kind: Kind
    start_ms: int
    end_ms: int | None = None  # of a hold, once it is over
    outcome: str = ""  # the action that ended a hold, or `cancelled`, or `refused` if the worker did not come back
    turn: int | None = None
    step: int | None = None
    call_id: str | None = None
    detail: str = ""  # the filter, the message, the answer, or a call's new arguments or result
    before: str = ""  # the arguments or the result that the user replaced

    def masked(self, redactor: "Redactor") -> "Intervention":
        return replace(self, detail=redactor.text(self.detail), before=redactor.text(self.before))


class InterventionStore:
    def __init__(self, home: Path) -> None:
        self._home, self._store = encodable(os.path.realpath(home)), _open()

    def close(self) -> None:
        self._store.close()

    def save(self, interventions: Iterable[Intervention]) -> None:
        """Add interventions, or bring those with the same ids up to date."""
        rows = [(each.id, self._home, encodable(each.session), jsontext.dumps(each)) for each in interventions]
        with self._store.write() as db:
            insert = "INSERT INTO interventions VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET body = excluded.body"
            db.executemany(insert, rows)

    def of_session(self, session: str) -> list[Intervention]:
        query = "SELECT body FROM interventions WHERE session = ? AND home = ? ORDER BY rowid"
        rows = self._store.rows(query, encodable(session), self._home)
        return [jsontext.decode(body, Intervention) for (body,) in rows]

    def of_descendants(self, session: str) -> list[Intervention]:
        """Return the interventions in the session's subagents, and in theirs."""
        query = "SELECT body FROM interventions WHERE home = ? AND instr(body, ?) ORDER BY rowid"
        rows = self._store.rows(query, self._home, jsontext.dumps(session))
        return [each for (body,) in rows if session in (each := jsontext.decode(body, Intervention)).parents]

    def revisions(self) -> dict[str, tuple[int, int]]:
        """For each session, a value that changes whenever one of its interventions is added, ended or deleted."""
        query = "SELECT session, count(*), sum(length(body)) FROM interventions WHERE home = ? GROUP BY session"
        return {session: (count, size) for session, count, size in self._store.rows(query, self._home)}


def intervention_revisions(home: Path) -> Mapping[str, object]:
    with closing(InterventionStore(home)) as store:
        return store.revisions()


def redact_interventions(redactor: "Redactor") -> None:
    with closing(_open()) as store:
        stored = (jsontext.decode(body, Intervention) for (body,) in store.rows("SELECT body FROM interventions"))
        if changed := [(jsontext.dumps(new), old.id) for old in stored if (new := old.masked(redactor)) != old]:
            with store.write() as db:
                db.executemany("UPDATE interventions SET body = ? WHERE id = ?", changed)
            store.erase_deleted(rebuild=True)


def forget_interventions(session: str) -> int:
    with closing(_open()) as store:
        return store.erase("DELETE FROM interventions WHERE session = ?", encodable(session))


def _open() -> Store:
    return Store(data_dir() / FILE, _MIGRATIONS)
