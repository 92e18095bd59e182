"""Replaces a workspace's path with another throughout a log, so that no path leads back to the original."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar, cast
from urllib.parse import quote

from dshw.base import jsontext
from dshw.base.text import encodable

T = TypeVar("T")

# A longer name goes on with one of these. Beside any other character, the path is taken to be the workspace.
_NOT_A_LONGER_NAME = rb"(?![A-Za-z0-9_]|[.-][A-Za-z0-9_])"
_END_OF_A_NAME = re.compile(rb"[A-Za-z0-9_.~]\Z")
_END_OF_AN_ESCAPE = re.compile(rb"(?:\\[nrt]|\\u[0-9a-f]{4}|\[[0-9;]*m| -[A-Za-z])\Z")  # or of an option, as in -I/x
_LOOK_BACK = 16


class Relocation:
    """Rewrites JSON. A call's arguments are JSON inside JSON, so a path may be escaped once or twice."""

    def __init__(self, old: str, new: str, *, is_local: bool = True) -> None:
        """Unless `old` `is_local`, it is another machine's path, and is never looked up here."""
        self._new_for: dict[bytes, bytes] = {}
        for before, after in _spellings(old.rstrip("/\\"), new, is_local) if old != new else ():
            for pair in zip(_escapings(before), _escapings(after), strict=True):
                self._new_for.setdefault(*pair)
        longest_first = sorted(self._new_for, key=len, reverse=True)
        self._pattern = re.compile(b"(?:%b)%b" % (b"|".join(map(re.escape, longest_first)), _NOT_A_LONGER_NAME))

    def line(self, line: bytes) -> bytes:
        return self._pattern.sub(self._replace, line) if any(old in line for old in self._new_for) else line

    def value(self, value: T) -> T:
        """Rewrite every text in a JSON value."""
        return cast(T, jsontext.decode(self.line(jsontext.dumps(value)), object))

    def _replace(self, found: re.Match[bytes]) -> bytes:
        lead = found.string[max(0, found.start() - _LOOK_BACK) : found.start()]
        is_a_tail = _END_OF_A_NAME.search(lead) and not _END_OF_AN_ESCAPE.search(lead)  # as /app is of /usr/app
        return found[0] if is_a_tail else self._new_for[found[0]]


def _spellings(old: str, new: str, is_local: bool) -> Iterator[tuple[str, str]]:
    """Yield each way in which a model or a program may write the old path, with the new one to put in its place."""
    if old.endswith(":") or not old:  # the root of a disk is the start of every path
        return
    slashed, new_slashed = old.replace("\\", "/"), new.replace(os.sep, "/")
    yield slashed, new_slashed
    yield old, new
    yield slashed.replace(" ", "\\ "), new_slashed.replace(" ", "\\ ")
    yield quote(encodable(slashed), safe="/:"), quote(encodable(new_slashed), safe="/:")
    if is_local and (path := Path(old)).is_absolute():
        yield os.path.realpath(old), new
        if Path.home() in path.parents:
            for name in ("~", "$HOME"):
                yield f"{name}/{path.relative_to(Path.home()).as_posix()}", new_slashed


def _escapings(text: str) -> Iterator[bytes]:
    for only_ascii in (False, True):
        once = json.dumps(encodable(text), ensure_ascii=only_ascii)[1:-1]
        yield once.encode()
        yield json.dumps(once, ensure_ascii=False)[1:-1].encode()
