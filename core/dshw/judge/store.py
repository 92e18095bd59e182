"""What the judge keeps: its verdicts, the replies worth reusing, and which endpoints give no logprobs."""

import json
from collections.abc import Collection
from itertools import islice
from typing import Any, TypeVar

import msgspec
import zstandard
from msgspec.structs import replace

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.paths import data_dir
from dshw.base.store import Store
from dshw.base.text import one_line
from dshw.judge.verdict import Verdict
from dshw.llm.chat import Image, Reply

MOST_REPLIES, MOST_VERDICTS, MOST_IN_FULL = 10_000, 50_000, 2_000
_MARK_MS = 24 * 3_600_000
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
    """
]


class JudgeStore:
    """Reading creates no file."""

    def __init__(self) -> None:
        self._store = Store(data_dir() / "judge.sqlite", _MIGRATIONS)

    def close(self) -> None:
        self._store.close()

    # Verdicts

    def save(self, verdict: Verdict) -> None:
        """Replaces an earlier state of the same verdict. Images are counted, and not kept."""
        images = tuple(Image(image.media_type, b"") for image in verdict.case.images)
        verdict, origin = replace(verdict, case=replace(verdict.case, images=images)), verdict.origin
        facts = (verdict.id, verdict.created_ms, origin.caller, origin.home, origin.session, _packed(_brief(verdict)))
        whole = _packed(verdict)
        with self._store.write() as db:
            db.execute("DELETE FROM verdicts WHERE id = ?", (verdict.id,))
            number = db.execute("INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?)", facts).lastrowid or 0
            db.execute("INSERT INTO texts VALUES (?, ?)", (number, whole))
            db.execute("DELETE FROM texts WHERE number <= ?", (number - MOST_IN_FULL,))
            db.execute("DELETE FROM verdicts WHERE number <= ?", (number - MOST_VERDICTS,))

    def revision(self) -> int:
        """Changes whenever a verdict is saved."""
        return next((number or 0 for (number,) in self._rows("SELECT max(number) FROM verdicts")), 0)

    def briefs(self, limit: int = MOST_VERDICTS, *, evals: bool = False) -> list[Verdict]:
        """Newest first, with every score and cost but without the evidence, prompts and replies."""
        query = "SELECT brief FROM verdicts WHERE ? OR caller != 'eval' ORDER BY number DESC LIMIT ?"
        found = [_unpacked(brief, Verdict) for (brief,) in self._rows(query, evals, limit)]
        return sorted(found, key=lambda verdict: -verdict.created_ms)

    def about(self, sessions: Collection[str], limit: int) -> list[Verdict]:
        """The briefs of those that were asked in one of the sessions, or that judged one. Newest first."""
        query = """SELECT brief FROM verdicts WHERE caller != 'eval'
            AND (session IS NULL OR session IN (SELECT value FROM json_each(?))) ORDER BY number DESC"""
        briefs = (_unpacked(brief, Verdict) for (brief,) in self._rows(query, json.dumps(list(sessions))))
        found = (
            brief
            for brief in briefs
            if brief.origin.session or any(candidate.session in sessions for candidate in brief.case.candidates)
        )
        return sorted(islice(found, limit), key=lambda verdict: -verdict.created_ms)

    def asked_by_agents(self, session: str | None = None) -> list[Verdict]:
        """The briefs of what the `verifier_*` tools were asked."""
        only = "" if session is None else "AND session = ?"
        found = self._rows(f"SELECT brief FROM verdicts WHERE caller = 'agent' {only}", *filter(None, [session]))
        return [_unpacked(brief, Verdict) for (brief,) in found]

    def load(self, prefix: str) -> Verdict:
        """With its texts, unless it is so old that only the brief is left."""
        query = """SELECT coalesce(whole, brief) FROM verdicts LEFT JOIN texts USING (number)
            WHERE id >= ?1 AND id < ?1 || 'z' LIMIT 2"""
        found = self._rows(query, prefix) if prefix.isalnum() and prefix.isascii() else []
        if not found:
            raise DshwError("no_verdict", "No verdict matches {text!r}.", text=prefix)
        if len(found) > 1:
            raise DshwError("ambiguous_verdict", "Several verdicts match {text!r}.", text=prefix)
        return _unpacked(found[0][0], Verdict)

    def erase_texts(self, session: str) -> int:
        """Of the verdicts about a session: evidence, prompts and replies, cached ones too. Returns how many had any."""
        ids = json.dumps([brief.id for brief in self.about([session], MOST_VERDICTS)])
        chosen = "FROM texts WHERE number IN (SELECT number FROM verdicts WHERE id IN (SELECT value FROM json_each(?)))"
        if not (wholes := self._rows(f"SELECT whole {chosen}", ids)):
            return 0
        keys = [(call.cache_key,) for (whole,) in wholes for call in _unpacked(whole, Verdict).calls]
        with self._store.write() as db:
            db.executemany("DELETE FROM replies WHERE key = ?", keys)
            db.execute(f"DELETE {chosen}", (ids,))
        self._store.erase_deleted()
        return len(wholes)

    # The cache

    def reply(self, key: str) -> Reply | None:
        found = self._rows("SELECT reply FROM replies WHERE key = ?", key)
        return _unpacked(found[0][0], Reply) if found else None

    def keep_reply(self, key: str, reply: Reply) -> None:
        data = _packed(replace(reply, reasoning=""))
        with self._store.write() as db:
            number = db.execute("INSERT OR REPLACE INTO replies VALUES (NULL, ?, ?)", (key, data)).lastrowid or 0
            db.execute("DELETE FROM replies WHERE number <= ?", (number - MOST_REPLIES,))

    # What endpoints support

    def lacks_logprobs(self, route: str, now_ms: int) -> bool:
        query = "SELECT 1 FROM without_logprobs WHERE route = ? AND since_ms > ?"
        return bool(self._rows(query, route, now_ms - _MARK_MS))

    def note_logprobs(self, route: str, now_ms: int, *, given: bool) -> None:
        with self._store.write() as db:
            db.execute("INSERT OR REPLACE INTO without_logprobs VALUES (?, ?)", (route, 0 if given else now_ms))

    def _rows(self, query: str, *values: object) -> list[Any]:
        if not self._store.path.exists():
            return []
        with self._store.read() as db:
            return db.execute(query, values).fetchall()


def _brief(verdict: Verdict) -> Verdict:
    case = verdict.case
    candidates = tuple(replace(candidate, text="") for candidate in case.candidates)
    return replace(
        verdict,
        case=replace(case, task=one_line(case.task), context="", candidates=candidates),
        calls=tuple(replace(call, prompt="", reply=None, cache_key="") for call in verdict.calls),
    )


def _packed(value: Verdict | Reply) -> bytes:
    """Each prompt repeats the evidence, which compression all but removes."""
    return zstandard.compress(jsontext.dumps(value))


def _unpacked(data: bytes, shape: type[_Kept]) -> _Kept:
    return msgspec.convert(json.loads(zstandard.decompress(data)), shape)
