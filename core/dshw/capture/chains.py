"""Stores lists of JSON values so that each value, and each beginning that lists share, is there once.

A request repeats the one before it and adds a message or two. As a chain of links it costs only those.
"""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from dshw.base import jsontext

SCHEMA = """
CREATE TABLE parts (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
CREATE TABLE links (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, before INTEGER, part INTEGER NOT NULL);
CREATE INDEX links_by_before ON links (before);
CREATE INDEX links_by_part ON links (part);
"""


class Part(NamedTuple):
    digest: bytes
    data: bytes


class Link(NamedTuple):
    """The end of a chain. Its digest covers everything up to here."""

    digest: bytes
    part: Part
    before: "Link | None"


def pack(value: object) -> bytes:
    return zlib.compress(jsontext.dumps(value))


def unpack(data: bytes) -> Any:
    return json.loads(zlib.decompress(data))


def part_of(value: object) -> Part:
    text = jsontext.dumps(value)
    return Part(_digest(text), zlib.compress(text))


def extend(end: Link | None, parts: Iterable[Part]) -> Link | None:
    for part in parts:
        end = _after(end, part)
    return end


def save(db: sqlite3.Connection, end: Link | None) -> int | None:
    """Write whatever of the chain is missing, and return the id of its last link."""
    missing, id = [], None
    while end and not (id := _find(db, "links", end.digest)):
        missing.append(end)
        end = end.before
    for digest, part, _ in reversed(missing):
        part_id = _find(db, "parts", part.digest) or db.execute("INSERT INTO parts VALUES (NULL, ?, ?)", part).lastrowid
        id = db.execute("INSERT INTO links VALUES (NULL, ?, ?, ?)", (digest, id, part_id)).lastrowid
    return id


def load(db: sqlite3.Connection, end: int | None) -> list[Any]:
    rows = db.execute(
        """WITH RECURSIVE chain (before, part, depth) AS (
               SELECT before, part, 0 FROM links WHERE id = ?
               UNION ALL SELECT links.before, links.part, depth + 1 FROM links JOIN chain ON links.id = chain.before)
           SELECT data FROM chain JOIN parts ON parts.id = chain.part ORDER BY depth DESC""",
        (end,),
    )
    return [unpack(data) for (data,) in rows]


def release(db: sqlite3.Connection, end: int | None, holders: Sequence[str]) -> None:
    """Delete as much of a chain as nothing else needs. Each of `holders` is a query for rows that keep link `:id`."""
    needed = " OR ".join(f"EXISTS ({query})" for query in ("SELECT 1 FROM links WHERE before = :id", *holders))
    unneeded = f"SELECT before, part FROM links WHERE id = :id AND NOT ({needed})"
    while row := db.execute(unneeded, {"id": end}).fetchone():
        before, part = row
        db.execute("DELETE FROM links WHERE id = ?", (end,))
        db.execute(
            "DELETE FROM parts WHERE id = :id AND NOT EXISTS (SELECT 1 FROM links WHERE part = :id)", {"id": part}
        )
        end = before


class Rewriter:
    """Copies chains with `change` applied to each value. A part that chains share is changed only once."""

    def __init__(self, change: Callable[[Any], Any]) -> None:
        self._change = change
        self._copies: dict[bytes, Link] = {}  # by the digest of the original
        self._stored: dict[int | None, Link | None] = {None: None}  # by the id of the original

    def copy(self, end: Link | None) -> Link | None:
        todo = []
        while end and end.digest not in self._copies:
            todo.append(end)
            end = end.before
        copy = self._copies[end.digest] if end else None
        for link in reversed(todo):
            self._copies[link.digest] = copy = _after(copy, self.part(link.part))
        return copy

    def copy_stored(self, db: sqlite3.Connection, end: int | None) -> int | None:
        """Copy a stored chain, and return the id of the copy. That is `end` itself if nothing changed."""
        query = "SELECT before, parts.digest, data FROM links JOIN parts ON parts.id = part WHERE links.id = ?"
        todo = []
        while end not in self._stored:
            before, *part = db.execute(query, (end,)).fetchone()
            todo.append((end, Part(*part)))
            end = before
        copy = self._stored[end]
        for id, original in reversed(todo):
            self._stored[id] = copy = _after(copy, self.part(original))
        return save(db, copy)

    def part(self, part: Part) -> Part:
        changed = self._change(value := unpack(part.data))
        return part if changed == value else part_of(changed)


def _after(end: Link | None, part: Part) -> Link:
    return Link(_digest((end.digest if end else b"") + part.digest), part, end)


def _find(db: sqlite3.Connection, table: str, digest: bytes) -> int | None:
    row = db.execute(f"SELECT id FROM {table} WHERE digest = ?", (digest,)).fetchone()
    return row[0] if row else None


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()
