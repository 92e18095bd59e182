"""Stores the reviews, from which the budgets are worked out. Each change is one transaction."""

import os
import sqlite3
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from dshw.base import jsontext
from dshw.base.errors import Problem, problem
from dshw.base.paths import data_dir
from dshw.base.pids import is_running
from dshw.base.store import ANY_OF, Store, listed
from dshw.base.text import encodable
from dshw.pricing.usage import UNMETERED, Spend
from dshw.secrets import sweep
from dshw.sessions.reviews import BudgetLeft, Review
from dshw.settings.steering import Steering
from dshw.steering.budget import CallEstimate, TaskBudget

if TYPE_CHECKING:
    from dshw.redaction import Redactor

MOST_CYCLES = 100_000

_LEASE_GRACE_S = 60
_INTERRUPTED = problem("interrupted", "The worker ended before the judge had answered.")
_MIGRATIONS = [
    """
    CREATE TABLE cycles (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, home TEXT NOT NULL, session TEXT NOT NULL,
        time_ms INTEGER NOT NULL, pid INTEGER NOT NULL, lease_ms INTEGER NOT NULL, cycle BLOB NOT NULL
    );
    CREATE INDEX cycles_by_session ON cycles (session);
    """,
    sweep.SCHEMA,
]
_OWNERS = "SELECT DISTINCT home, session FROM cycles"
_ROWS = "SELECT cycle, pid, lease_ms FROM cycles WHERE home = ? {only} ORDER BY time_ms, number"


class ReviewStore:
    """The reviews of one harness home. Reading creates no file."""

    def __init__(self, home: Path, clock: Callable[[], float] = time.time) -> None:
        self._home, self._clock = encodable(os.path.realpath(home)), clock
        self._store = Store(data_dir() / "steering.sqlite", _MIGRATIONS, upkeep=lambda: self.sweep.run())
        self.sweep = sweep.Sweep(self._store, lambda: self._store.rows(_OWNERS), _redact)

    def close(self) -> None:
        self._store.close()

    def reserve(
        self, settings: Steering, review: Review, claim: CallEstimate, keep_back: CallEstimate
    ) -> Review | Problem:
        """Reserve a claim for the review and store it, or return the reason for refusing."""
        with self._store.write() as db:
            reviews = [review if each.id == review.id else each for each in self._of_session(db, review.session)]
            held = TaskBudget(settings, reviews, review.task).reserve(review, claim, keep_back)
            if isinstance(held, Review):
                self._put(db, settings, held)
            return held

    def commit(self, settings: Steering, review: Review) -> Review:
        """Records a review that has ended, or a skip, with the budget that it leaves."""
        with self._store.write() as db:
            others = [each for each in self._of_session(db, review.session) if each.id != review.id]
            review = replace(review, left=TaskBudget(settings, [*others, review], review.task).left())
            self._put(db, settings, review)
        return review

    def left_without(self, settings: Steering, review: Review) -> BudgetLeft:
        """Return the budget that would be left without this review."""
        return TaskBudget(
            settings, [each for each in self.reviews(review.session) if each.id != review.id], review.task
        ).left()

    def reviews(self, session: str | None = None) -> list[Review]:
        """Return the reviews of one session or of all, oldest first."""
        if not self._store.path.exists():
            return []
        with self._store.read() as db:
            if session is not None:
                return self._of_session(db, session)
            return [self._decoded(*row) for row in db.execute(_ROWS.format(only=""), (self._home,))]

    def revisions(self) -> dict[str, tuple[int, int]]:
        """For each session, a value that changes whenever one of its reviews is added, ended or deleted."""
        if not self._store.path.exists():
            return {}
        with self._store.read() as db:
            rows = db.execute("SELECT session, max(number), count(*) FROM cycles GROUP BY session")
            return {session: (latest, count) for session, latest, count in rows}

    def all_sessions(self) -> set[str]:
        """Return the ids of the sessions that have reviews, in every home."""
        return {session for _, session in self._store.rows(_OWNERS)}

    def forget(self, sessions: Collection[str]) -> int:
        """Erase their reviews, in every home, which also resets their budgets. Returns how many there were."""
        return self._store.erase(f"DELETE FROM cycles WHERE session IN {ANY_OF}", listed(sessions))

    def _of_session(self, db: sqlite3.Connection, session: str) -> list[Review]:
        rows = db.execute(_ROWS.format(only="AND session = ?"), (self._home, encodable(session)))
        return [self._decoded(*row) for row in rows]

    def _put(self, db: sqlite3.Connection, settings: Steering, review: Review) -> None:
        lease_ms = round(1000 * (self._clock() + settings.timeout_s + _LEASE_GRACE_S))
        facts = (review.id, self._home, encodable(review.session), review.time_ms, os.getpid(), lease_ms)
        put = "INSERT OR REPLACE INTO cycles VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
        number = db.execute(put, (*facts, jsontext.dumps(review))).lastrowid or 0
        db.execute("DELETE FROM cycles WHERE number <= ?", (number - MOST_CYCLES,))

    def _decoded(self, data: Any, pid: int, lease_ms: int) -> Review:
        """Decode a review.

        A running one counts as interrupted if its worker is gone, or if its lease has expired, since process ids are
        reused.
        """
        review = jsontext.decode(data, Review)
        if review.outcome == "running" and (lease_ms < 1000 * self._clock() or not is_running(pid)):
            unknown = review.spent.get(review.model, Spend()) + UNMETERED  # which must not read as nothing
            return replace(
                review, outcome="interrupted", reason=_INTERRUPTED, spent=review.spent | {review.model: unknown}
            )
        return review


def _redact(db: sqlite3.Connection, session: str, redactor: "Redactor") -> None:
    changed = []
    for number, data in db.execute("SELECT number, cycle FROM cycles WHERE session = ?", (session,)).fetchall():
        old = jsontext.decode(data, Review)
        new = replace(old, feedback=redactor.text(old.feedback), reason=old.reason and old.reason.masked(redactor.text))
        new = replace(new, warnings=tuple(warning.masked(redactor.text) for warning in old.warnings))
        if new != old:
            changed.append((jsontext.dumps(new), number))
    db.executemany("UPDATE cycles SET cycle = ? WHERE number = ?", changed)
