"""The secrets that have been recognised so far, so that they are masked wherever they recur."""

import json
import secrets
import threading
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

from dshw.base.redaction.fingerprints import Fingerprints
from dshw.base.redaction.literals import Literals
from dshw.base.redaction.spans import Span
from dshw.base.redaction.words import is_distinctive

_LONGEST = 4096
_HEAD = 4


class Memory:
    """Holds values in this process only. What may be saved is `fingerprints()`. Threads may share one.

    `key` is up to 64 random bytes, which must not be stored with the fingerprints. `salt` names the session family.
    """

    def __init__(self, key: bytes = b"", salt: str = "", fingerprints: Iterable[bytes] = ()) -> None:
        self._lock = threading.Lock()
        self._hasher = Fingerprints(key or secrets.token_bytes(32), salt)
        self._fingerprints: dict[bytes, None] = {}  # in the order of their coming
        self._secrets: dict[str, str] = {}  # each spelling, and the secret that it spells
        self._by_head: dict[str, list[str]] = {}
        self._literals = Literals()
        self.add_fingerprints(fingerprints)

    @property
    def version(self) -> int:
        """A number that grows with each new secret. Text that was redacted under a lower one may hold that secret."""
        return len(self._fingerprints)

    def fingerprints(self, since: int = 0) -> list[bytes]:
        """The fingerprints that have come since `version` was `since`."""
        with self._lock:
            return list(self._fingerprints)[since:]

    def add_fingerprints(self, fingerprints: Iterable[bytes]) -> None:
        """Take in what a memory with the same key and salt has saved."""
        with self._lock:
            for fingerprint in fingerprints:
                if fingerprint not in self._fingerprints:
                    self._fingerprints[fingerprint] = None
                    self._hasher.seek(fingerprint)

    def add(self, values: Iterable[str]) -> None:
        """Remember the values, except those like `password` or `true`, which would take ordinary text with them."""
        fresh = [value for value in values if value not in self._secrets and len(value) <= _LONGEST]
        if fresh := [value for value in fresh if is_distinctive(value)]:
            with self._lock:
                self._add(fresh)

    def find(self, text: str) -> Iterator[tuple[Span, str]]:
        """Yield where each remembered secret stands in the text, and the secret."""
        with self._lock:
            self._add(list(self._hasher.recover(text)))
        for start, end in self._literals.find(text):
            if not _is_inside_a_word(text, start, end):
                yield (start, end), self._secrets[text[start:end]]

    def find_begun(self, text: str) -> tuple[int, str] | None:
        """If the text ends in the first few or more characters of a secret, return where they start, and the secret."""
        for start in range(max(0, len(text) - 256), len(text) - _HEAD + 1) if self._by_head else ():
            for spelling in self._by_head.get(text[start : start + _HEAD], ()):
                if spelling.startswith(text[start:]) and not _is_inside_a_word(text, start, len(text)):
                    return start, self._secrets[spelling]
        return None

    def _add(self, values: list[str]) -> None:
        added = []
        for value in values:
            for spelling in _spellings(value):
                if spelling not in self._secrets:
                    self._secrets[spelling] = value
                    self._by_head.setdefault(spelling[:_HEAD], []).append(spelling)
                    added.append(spelling)
                    if fingerprint := self._hasher.of(spelling):
                        self._fingerprints[fingerprint] = None
        self._literals.add(added)


def _spellings(value: str) -> list[str]:
    """The value as it is, and as it is written in JSON and in a URL."""
    if value.isascii() and value.isalnum():
        return [value]
    spellings = (value, json.dumps(value)[1:-1], quote(value, safe=""), unquote(value))
    return [spelling for spelling in spellings if is_distinctive(spelling)]


def _is_inside_a_word(text: str, start: int, end: int) -> bool:
    """Whether a value that could be a word or a number is here only part of a longer one."""
    value = text[start:end]
    if len(value) >= 12 or not (value.isascii() and (value.isalpha() or value.isdigit())):
        return False
    before, after = text[max(0, start - 2) : start], text[end : end + 1]
    continues_before = before[-1:].isalnum() and before[-1:].isascii() and before[0] not in "-\\"
    return continues_before or (after.isalnum() and after.isascii())
