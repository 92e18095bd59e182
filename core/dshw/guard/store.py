"""Stores the guard's decisions. Allowed calls are stored too, to show that the guard was running."""

import os
import sqlite3
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.base import jsontext
from dshw.base.errors import Problem
from dshw.base.paths import data_dir
from dshw.base.store import ANY_OF, Store, listed
from dshw.base.text import encodable
from dshw.extension.hooks import ApprovalAnswered, ApprovalOutcome
from dshw.pricing.usage import Spend
from dshw.secrets import sweep

if TYPE_CHECKING:
    from dshw.redaction import Redactor

Feature = Literal["rules", "fallback", "safety", "loops", "pruner", "router", "shaper", "jev_tools"]
Action = Literal[
    "allow", "warn", "ask", "deny", "unguarded", "notice", "pruned", "suggested", "shaped", "answered", "none"
]

MOST_DECISIONS = 100_000

_MIGRATIONS = [
    """
    CREATE TABLE decisions (
        number INTEGER PRIMARY KEY AUTOINCREMENT, home TEXT NOT NULL, session TEXT, call_id TEXT,
        time_ms INTEGER NOT NULL, decision BLOB NOT NULL
    );
    CREATE INDEX decisions_by_session ON decisions (session);
    """,
    sweep.SCHEMA,
]
_OWNERS = "SELECT DISTINCT home, session FROM decisions"
# Most sessions have only passes, and a sweep need not read their logs.
_WITH_TEXT = f"""{_OWNERS} WHERE instr(decision, '"subject":') OR instr(decision, '"params":')"""


class Decision(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one feature of the guard decided about one call or prompt."""

    feature: Feature
    action: Action
    time_ms: int
    session: str | None = None
    turn: int | None = None
    step: int | None = None
    call_id: str | None = None
    tool: str = ""
    rule: str | None = None
    reason: Problem | None = None
    subject: str = ""  # the start of a call that was stopped or warned of, redacted
    outcome: ApprovalOutcome | None = None  # this and the next are for an ask that has been settled
    ran: bool | None = None
    names: tuple[str, ...] = ()  # the tools hidden, or the skill suggested
    removed_chars: int = 0
    latency_ms: float | None = None
    # If a model was asked:
    spend: Spend | None = None
    cached: bool = False
    probability: float | None = None
    confidence: float | None = None
    calibrated: bool = True
    unknown: int = 0  # answers that could not be used
    fault: Problem | None = None

    @property
    def is_notable(self) -> bool:
        return self.action not in ("allow", "answered", "none") or bool(self.fault)

    def masked(self, redactor: "Redactor") -> "Decision":
        reason, fault = (said and said.masked(redactor.text) for said in (self.reason, self.fault))
        return replace(self, subject=self.subject and redactor.cut(self.subject), reason=reason, fault=fault)


class DecisionStore:
    """The decisions of one harness home. Reading creates no file."""

    def __init__(self, home: Path) -> None:
        self._home = encodable(os.path.realpath(home))
        self._store = Store(data_dir() / "guard.sqlite", _MIGRATIONS, upkeep=lambda: self.sweep.run())
        self.sweep = sweep.Sweep(self._store, lambda: self._rows(_WITH_TEXT), _redact)

    def close(self) -> None:
        self._store.close()

    def add(self, entries: Iterable[Decision | ApprovalAnswered]) -> None:
        """Store decisions and the outcomes of asks, in one transaction."""
        with self._store.write() as db:
            for each in entries:
                if isinstance(each, ApprovalAnswered):
                    self._settle(db, each)
                else:
                    row = _storable(self._home, each.session, each.call_id, each.time_ms, jsontext.dumps(each))
                    db.execute("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?)", row)
            db.execute(
                "DELETE FROM decisions WHERE number <= (SELECT max(number) FROM decisions) - ?", (MOST_DECISIONS,)
            )

    def _settle(self, db: sqlite3.Connection, asked: ApprovalAnswered) -> None:
        """Adds the outcome to the call's open asks. They get new numbers, by which readers see the change."""
        query = "SELECT number, decision FROM decisions WHERE session = ? AND call_id = ? AND home = ?"
        renumbered = (
            "UPDATE decisions SET decision = ?, number = (SELECT max(number) + 1 FROM decisions) WHERE number = ?"
        )
        for number, data in db.execute(query, _storable(asked.session, asked.call_id, self._home)).fetchall():
            decision = jsontext.decode(data, Decision)
            if (decision.action, decision.outcome, decision.step) == ("ask", None, asked.step):
                settled = replace(decision, outcome=asked.outcome, ran=asked.runs)
                db.execute(renumbered, (jsontext.dumps(settled), number))

    def revision(self, session: str) -> int:
        """Return a number that grows whenever the session's decisions change."""
        found = self._rows("SELECT max(number) FROM decisions WHERE session = ?", session)
        return (found and found[0][0]) or 0

    def revisions(self) -> dict[str, tuple[int, int]]:
        """For each session, a value that changes whenever one of its decisions is added, settled or deleted."""
        rows = self._rows("SELECT session, max(number), count(*) FROM decisions GROUP BY session")
        return {session: (latest, count) for session, latest, count in rows}

    def decisions(self, session: str | None = None, since_ms: int = 0) -> list[Decision]:
        """Return the decisions of one session or of all, oldest first."""
        only = "" if session is None else "AND session = ?"
        query = f"SELECT decision FROM decisions WHERE home = ? AND time_ms >= ? {only} ORDER BY time_ms, number"
        return [
            jsontext.decode(data, Decision)
            for (data,) in self._rows(query, self._home, since_ms, *filter(None, [session]))
        ]

    def all_sessions(self) -> set[str]:
        """Return the ids of the sessions that have decisions, in every home."""
        return {session for _, session in self._rows(_OWNERS) if session}

    def forget(self, sessions: Collection[str]) -> int:
        """Erase their decisions, in every home. Returns how many there were."""
        return self._store.erase(f"DELETE FROM decisions WHERE session IN {ANY_OF}", listed(sessions))

    def with_spend(self) -> list[Decision]:
        """Return the decisions for which a model was asked."""
        query = """SELECT decision FROM decisions WHERE home = ? AND instr(decision, CAST('"spend":' AS BLOB))"""
        return [jsontext.decode(data, Decision) for (data,) in self._rows(query, self._home)]

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._store.rows(query, *_storable(*values))


def _redact(db: sqlite3.Connection, session: str, redactor: "Redactor") -> None:
    rows = db.execute("SELECT number, decision FROM decisions WHERE session IS ?", (session or None,)).fetchall()
    decisions = ((number, jsontext.decode(data, Decision)) for number, data in rows)
    changed = [(jsontext.dumps(new), number) for number, old in decisions if (new := old.masked(redactor)) != old]
    db.executemany("UPDATE decisions SET decision = ? WHERE number = ?", changed)


def _storable(*values: object) -> list[object]:
    return [encodable(value) if isinstance(value, str) else value for value in values]
