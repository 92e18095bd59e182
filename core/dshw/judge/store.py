"""Stores the judge's verdicts, its cached replies, and which endpoints give no logprobs."""

import json
import sqlite3
from collections.abc import Collection
from itertools import islice
from typing import Literal, TypeVar

import zstandard
from msgspec.structs import replace

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.paths import data_dir
from dshw.base.store import ANY_OF, Store, listed
from dshw.base.text import one_line
from dshw.judge.feature import STORE_FILE
from dshw.judge.masking import masked_reply, masked_verdict
from dshw.judge.verdict import Verdict
from dshw.llm.chat import Image, Reply
from dshw.redaction import Redactor
from dshw.secrets import sweep
from dshw.secrets.context import for_session

MOST_REPLIES, MOST_VERDICTS, MOST_IN_FULL = 10_000, 50_000, 2_000
_NO_LOGPROBS_MS = 24 * 3_600_000
_OF_PEOPLE = "session IS NULL AND caller != 'eval'"  # whose briefs alone say which sessions they judged
_Kept = TypeVar("_Kept", Verdict, Reply)

_MIGRATIONS = [
    """
    CREATE TABLE verdicts (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, created_ms INTEGER NOT NULL,
        caller TEXT NOT NULL, home TEXT, session TEXT, brief BLOB NOT NULL
    );
    CREATE INDEX verdicts_by_session ON verdicts (session);
    CREATE TABLE texts (number INTEGER PRIMARY KEY REFERENCES verdicts ON DELETE CASCADE, whole BLOB NOT NULL);
    CREATE TABLE replies (number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, reply BLOB NOT NULL);
    CREATE TABLE without_logprobs (route TEXT PRIMARY KEY, since_ms INTEGER NOT NULL);
    """,
    sweep.SCHEMA,
]


class JudgeStore:
    """The judge's database, shared by all homes. Reading creates no file."""

    def __init__(self) -> None:
        self._store = Store(data_dir() / STORE_FILE, _MIGRATIONS, upkeep=lambda: self.sweep.run())
        self.sweep = sweep.Sweep(self._store, self._owners, _redact)

    def close(self) -> None:
        self._store.close()

    # Verdicts

    def save(self, verdict: Verdict) -> None:
        """Store a verdict, replacing any earlier state of it. The data of its images is not kept."""
        images = tuple(Image(image.media_type, b"") for image in verdict.case.images)
        verdict, origin = replace(verdict, case=replace(verdict.case, images=images)), verdict.origin
        if (redactor := for_session(Redactor())).memory and redactor.memory.version:
            verdict = masked_verdict(verdict, redactor.known_only())  # of what was learned while the judge thought
        facts = (verdict.id, verdict.created_ms, origin.caller, origin.home, origin.session, _packed(_brief(verdict)))
        whole = _packed(verdict)
        with self._store.write() as db:
            db.execute("DELETE FROM verdicts WHERE id = ?", (verdict.id,))
            number = db.execute("INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?)", facts).lastrowid or 0
            db.execute("INSERT INTO texts VALUES (?, ?)", (number, whole))
            db.execute("DELETE FROM texts WHERE number <= ?", (number - MOST_IN_FULL,))
            db.execute("DELETE FROM verdicts WHERE number <= ?", (number - MOST_VERDICTS,))

    def revision(self) -> int:
        """Return a number that changes whenever a verdict is saved."""
        return next((number or 0 for (number,) in self._store.rows("SELECT max(number) FROM verdicts")), 0)

    def briefs(self, limit: int = MOST_VERDICTS, *, evals: bool = False) -> list[Verdict]:
        """Return verdicts, newest first, with their scores and costs but without evidence, prompts and replies."""
        query = "SELECT brief FROM verdicts WHERE ? OR caller != 'eval' ORDER BY number DESC LIMIT ?"
        found = [_unpacked(brief, Verdict) for (brief,) in self._store.rows(query, evals, limit)]
        return sorted(found, key=lambda verdict: -verdict.created_ms)

    def about(self, sessions: Collection[str], limit: int) -> list[Verdict]:
        """Return the briefs of the verdicts that were asked in these sessions or that judged one, newest first."""
        query = """SELECT brief FROM verdicts WHERE caller != 'eval'
            AND (session IS NULL OR session IN (SELECT value FROM json_each(?))) ORDER BY number DESC"""
        briefs = (_unpacked(brief, Verdict) for (brief,) in self._store.rows(query, json.dumps(list(sessions))))
        found = (
            brief
            for brief in briefs
            if brief.origin.session or any(candidate.session in sessions for candidate in brief.case.candidates)
        )
        return sorted(islice(found, limit), key=lambda verdict: -verdict.created_ms)

    def asked_by_agents(self, session: str | None = None) -> list[Verdict]:
        """The briefs of what the `verifier_*` tools were asked."""
        only = "" if session is None else "AND session = ?"
        found = self._store.rows(f"SELECT brief FROM verdicts WHERE caller = 'agent' {only}", *filter(None, [session]))
        return [_unpacked(brief, Verdict) for (brief,) in found]

    def asked_by_people(self) -> list[Verdict]:
        """The briefs of the runs that were started by hand, evaluations included."""
        found = self._store.rows("SELECT brief FROM verdicts WHERE caller IN ('person', 'eval')")
        return [_unpacked(brief, Verdict) for (brief,) in found]

    def load(self, prefix: str) -> Verdict:
        """Return the verdict whose id starts with `prefix`. An old one no longer has its texts."""
        query = """SELECT coalesce(whole, brief) FROM verdicts LEFT JOIN texts USING (number)
            WHERE id >= ?1 AND id < ?1 || 'z' LIMIT 2"""
        found = self._store.rows(query, prefix) if prefix.isalnum() and prefix.isascii() else []
        if not found:
            raise DshwError("no_verdict", "No verdict matches {text!r}.", text=prefix)
        if len(found) > 1:
            raise DshwError("ambiguous_verdict", "Several verdicts match {text!r}.", text=prefix)
        return _unpacked(found[0][0], Verdict)

    def all_sessions(self) -> set[str]:
        return {session for _, session in self._owners() if session}

    def erase_texts(self, session: str) -> int:
        """Erase the evidence, prompts and replies of a session's verdicts. Return how many had any."""
        return self._erase([session], "texts")

    def forget(self, sessions: Collection[str]) -> int:
        """Erase the sessions' verdicts and cached replies. Return the number of verdicts."""
        return self._erase(sessions, "verdicts")

    def _erase(self, sessions: Collection[str], table: Literal["texts", "verdicts"]) -> int:
        if not self._store.path.exists():
            return 0
        count = 0
        with self._store.write() as db:
            for number in _numbers_about(db, sessions):
                if whole := _whole(db, number):
                    db.executemany("DELETE FROM replies WHERE key = ?", [(call.cache_key,) for call in whole.calls])
                elif table == "verdicts":  # nothing says any more which cached replies were its own
                    db.execute("DELETE FROM replies")
                count += db.execute(f"DELETE FROM {table} WHERE number = ?", (number,)).rowcount
        self._store.erase_deleted(rebuild=count > 0)
        return count

    def _owners(self) -> set[tuple[str | None, str | None]]:
        owners = {(None, None), *self._store.rows("SELECT DISTINCT home, session FROM verdicts")}
        for home, brief in self._store.rows(f"SELECT home, brief FROM verdicts WHERE {_OF_PEOPLE}"):
            owners |= {(home, candidate.session) for candidate in _unpacked(brief, Verdict).case.candidates}
        return owners

    # The cache

    def reply(self, key: str) -> Reply | None:
        found = self._store.rows("SELECT reply FROM replies WHERE key = ?", key)
        return _unpacked(found[0][0], Reply) if found else None

    def keep_reply(self, key: str, reply: Reply) -> None:
        data = _packed(replace(reply, reasoning=""))
        with self._store.write() as db:
            number = db.execute("INSERT OR REPLACE INTO replies VALUES (NULL, ?, ?)", (key, data)).lastrowid or 0
            db.execute("DELETE FROM replies WHERE number <= ?", (number - MOST_REPLIES,))

    # What endpoints support

    def lacks_logprobs(self, route: str, now_ms: int) -> bool:
        query = "SELECT 1 FROM without_logprobs WHERE route = ? AND since_ms > ?"
        return bool(self._store.rows(query, route, now_ms - _NO_LOGPROBS_MS))

    def note_logprobs(self, route: str, now_ms: int, *, given: bool) -> None:
        with self._store.write() as db:
            db.execute("INSERT OR REPLACE INTO without_logprobs VALUES (?, ?)", (route, 0 if given else now_ms))


def _numbers_about(db: sqlite3.Connection, sessions: Collection[str]) -> list[int]:
    """The verdicts that were asked in one of the sessions, or that judged one."""
    numbers = [n for (n,) in db.execute(f"SELECT number FROM verdicts WHERE session IN {ANY_OF}", (listed(sessions),))]
    for number, brief in db.execute(f"SELECT number, brief FROM verdicts WHERE {_OF_PEOPLE}"):
        if any(candidate.session in sessions for candidate in _unpacked(brief, Verdict).case.candidates):
            numbers.append(number)
    return numbers


def _whole(db: sqlite3.Connection, number: int) -> Verdict | None:
    row = db.execute("SELECT whole FROM texts WHERE number = ?", (number,)).fetchone()
    return _unpacked(row[0], Verdict) if row else None


def _redact(db: sqlite3.Connection, session: str, redactor: Redactor) -> None:
    if session:
        numbers, keys = _numbers_about(db, [session]), []
    else:
        numbers = [number for (number,) in db.execute("SELECT number FROM verdicts WHERE session IS NULL")]
        keys = [key for (key,) in db.execute("SELECT key FROM replies")]
    for number in numbers:
        (brief,) = db.execute("SELECT brief FROM verdicts WHERE number = ?", (number,)).fetchone()
        old = _whole(db, number) or _unpacked(brief, Verdict)
        keys += [call.cache_key for call in old.calls]
        if (new := masked_verdict(old, redactor)) != old:
            db.execute("UPDATE verdicts SET brief = ? WHERE number = ?", (_packed(_brief(new)), number))
            db.execute("UPDATE texts SET whole = ? WHERE number = ?", (_packed(new), number))
    for key in set(keys):
        for (data,) in db.execute("SELECT reply FROM replies WHERE key = ?", (key,)).fetchall():
            if (masked := masked_reply(reply := _unpacked(data, Reply), redactor)) != reply:
                db.execute("UPDATE replies SET reply = ? WHERE key = ?", (_packed(masked), key))


def _brief(verdict: Verdict) -> Verdict:
    case = verdict.case
    candidates = tuple(replace(candidate, text="") for candidate in case.candidates)
    return replace(
        verdict,
        case=replace(case, task=one_line(case.task), context="", candidates=candidates),
        calls=tuple(replace(call, prompt="", reply=None, cache_key="") for call in verdict.calls),
    )


def _packed(value: Verdict | Reply) -> bytes:
    """Encode and compress a value. Each prompt repeats the evidence, so it compresses well."""
    return zstandard.compress(jsontext.dumps(value))


def _unpacked(data: bytes, shape: type[_Kept]) -> _Kept:
    return jsontext.decode(zstandard.decompress(data), shape)
