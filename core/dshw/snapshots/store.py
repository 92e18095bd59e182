"""Which tree each step of a session began with. The trees themselves are in the shadow repositories."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec import Struct

from dshw.base.errors import Problem
from dshw.base.paths import data_dir
from dshw.base.store import ANY_OF, Store, listed
from dshw.base.text import encodable
from dshw.snapshots.project import Head
from dshw.snapshots.scan import Omission

if TYPE_CHECKING:
    from dshw.redaction import Redactor

FILE = "snapshots.sqlite"
_END_OF_TURN = -1  # in the column `step`
_MIGRATIONS = (
    """
    CREATE TABLE snapshots (
        session TEXT NOT NULL,
        turn INTEGER NOT NULL,
        step INTEGER NOT NULL,
        shadow TEXT NOT NULL,
        time_ms INTEGER NOT NULL,
        tree TEXT,
        details TEXT NOT NULL,
        PRIMARY KEY (session, turn, step)
    );
    CREATE INDEX by_shadow ON snapshots (shadow);
    CREATE INDEX by_time ON snapshots (time_ms);
    CREATE TABLE baselines (name TEXT PRIMARY KEY, session TEXT NOT NULL);
    """,
)
_SELECT = "SELECT session, turn, step, shadow, time_ms, tree, details FROM snapshots"


class SnapshotMoment(NamedTuple):
    """The time just before a step, or with no step, the end of a turn."""

    session: str
    turn: int
    step: int | None


class Details(Struct, frozen=True, omit_defaults=True):
    head: Head | None = None  # of the user's repository
    left_out: dict[str, Omission] = {}
    problem: Problem | None = None  # why there is no tree


class Snapshot(Struct, frozen=True):
    moment: SnapshotMoment
    shadow: str  # the name of the repository
    time_ms: int  # when it was begun
    tree: str | None  # None if it is missing
    details: Details


class SnapshotStore(Store):
    def __init__(self, path: Path | None = None) -> None:
        super().__init__(path or data_dir() / FILE, _MIGRATIONS)

    def put(self, snapshot: Snapshot) -> None:
        """Record a snapshot, in place of any other of that moment."""
        left_out = {encodable(name): why for name, why in snapshot.details.left_out.items()}
        problem = snapshot.details.problem and snapshot.details.problem.masked(encodable)
        details = msgspec.json.encode(Details(snapshot.details.head, left_out, problem)).decode()
        row = (*_key(snapshot.moment), snapshot.shadow, snapshot.time_ms, snapshot.tree, details)
        with self.write() as db:
            db.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def at(self, moment: SnapshotMoment) -> Snapshot | None:
        return next(iter(self._select("WHERE session = ? AND turn = ? AND step = ?", *_key(moment))), None)

    def of_session(self, session: str) -> list[Snapshot]:
        return self._select("WHERE session = ?", encodable(session))

    def latest_failures(self, sessions: Collection[str], since_ms: int) -> list[Snapshot]:
        """Return the latest snapshot that these sessions took of each workspace, where it is missing."""
        latest = (
            f"SELECT rowid FROM (SELECT rowid, max(time_ms) FROM snapshots WHERE session IN {ANY_OF} GROUP BY shadow)"
        )
        return self._select(f"WHERE rowid IN ({latest}) AND tree IS NULL AND time_ms >= ?", listed(sessions), since_ms)

    def shadows(self) -> set[str]:
        """Return the repositories with a record. A missing snapshot counts, since the next builds on its work."""
        return {shadow for (shadow,) in self.rows("SELECT DISTINCT shadow FROM snapshots")}

    def trees(self, shadow: str, without: str = "") -> list[str]:
        """Return the trees that a repository holds for every session but `without`."""
        query = "SELECT DISTINCT tree FROM snapshots WHERE shadow = ? AND session != ? AND tree IS NOT NULL"
        return [tree for (tree,) in self.rows(query, shadow, encodable(without))]

    def times(self) -> list[int]:
        """Return when each snapshot was taken, oldest first."""
        return [time_ms for (time_ms,) in self.rows("SELECT time_ms FROM snapshots ORDER BY time_ms")]

    def drop_until(self, time_ms: int) -> set[str]:
        """Delete the records up to this time, and return the repositories that held their trees."""
        with self.write() as db:
            shadows = db.execute("SELECT DISTINCT shadow FROM snapshots WHERE time_ms <= ?", (time_ms,)).fetchall()
            db.execute("DELETE FROM snapshots WHERE time_ms <= ?", (time_ms,))
        return {shadow for (shadow,) in shadows}

    def put_baseline(self, name: str, session: str) -> None:
        with self.write() as db:
            db.execute("INSERT OR REPLACE INTO baselines VALUES (?, ?)", (name, encodable(session)))

    def baselines(self, session: str) -> list[str]:
        """Return the repositories that hold what a rerun's folder began with."""
        return [name for (name,) in self.rows("SELECT name FROM baselines WHERE session = ?", encodable(session))]

    def forget(self, session: str) -> int:
        name = encodable(session)
        snapshots = self.erase("DELETE FROM snapshots WHERE session = ?", name)
        return snapshots + self.erase("DELETE FROM baselines WHERE session = ?", name)

    def redact(self, redactor: "Redactor") -> None:
        """Mask the names and messages in the records."""
        for snapshot in self._select("WHERE details LIKE '%\"left_out\"%' OR tree IS NULL"):
            old = snapshot.details
            left_out = {redactor.text(name): why for name, why in old.left_out.items()}
            new = Details(old.head, left_out, old.problem and old.problem.masked(redactor.text))
            if new != old:
                self.put(msgspec.structs.replace(snapshot, details=new))
                self.erase_deleted()

    def _select(self, condition: str, *values: object) -> list[Snapshot]:
        return [
            Snapshot(
                SnapshotMoment(session, turn, None if step == _END_OF_TURN else step),
                shadow,
                time_ms,
                tree,
                msgspec.json.decode(details, type=Details),
            )
            for session, turn, step, shadow, time_ms, tree, details in self.rows(f"{_SELECT} {condition}", *values)
        ]


def _key(moment: SnapshotMoment) -> tuple[str, int, int]:
    return encodable(moment.session), moment.turn, _END_OF_TURN if moment.step is None else moment.step
