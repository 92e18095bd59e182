"""The secrets that have been recognised so far, so that they are masked wherever they recur."""

import json
import re
import secrets
import threading
from collections.abc import Iterable
from urllib.parse import quote, unquote

from dshw.base.text import encodable
from dshw.redaction.blobs import decoded, encodings, key_lines, password_in
from dshw.redaction.decoding import decode
from dshw.redaction.fingerprints import Fingerprints
from dshw.redaction.literals import Literals
from dshw.redaction.spans import MASK, Span
from dshw.redaction.values import looks_random, token_end
from dshw.redaction.words import is_distinctive

_LONGEST, _LONGEST_BEGUN = 4096, 256
_HEAD = 4
_START = 12  # so much of a long key is known by itself, since `head -c` or a quotation may cut off the rest
_REST_OF_A_RUN = re.compile(r"[A-Za-z0-9]{0,4096}")


class Memory:
    """Holds values in this process only. What may be saved is `fingerprints()`. Threads may share one.

    `key` is up to 64 random bytes, which must not be stored with the fingerprints.
    """

    def __init__(self, key: bytes = b"", fingerprints: Iterable[bytes] = ()) -> None:
        self._lock = threading.Lock()
        self._hasher = Fingerprints(key or secrets.token_bytes(32))
        self._fingerprints: dict[bytes, None] = {}  # in the order of their coming
        self._secrets: dict[str, str] = {}  # each spelling, and the secret that it spells
        self._by_head: dict[str, list[str]] = {}
        self._literals, self._heads = Literals(), Literals()
        self.add_fingerprints(fingerprints)

    @property
    def version(self) -> int:
        """A number that grows with each new secret. Text that was redacted under a lower one may hold that secret."""
        return len(self._fingerprints)

    @property
    def is_seeking(self) -> bool:
        """Whether some secret is known only by its fingerprint, since no text has held it yet."""
        return self._hasher.is_seeking

    def fingerprints(self, since: int = 0) -> list[bytes]:
        """The fingerprints that have come since `version` was `since`."""
        with self._lock:
            return list(self._fingerprints)[since:]

    def add_fingerprints(self, fingerprints: Iterable[bytes]) -> None:
        """Take in what a memory with the same key has saved."""
        with self._lock:
            for fingerprint in fingerprints:
                if fingerprint not in self._fingerprints:
                    self._fingerprints[fingerprint] = None
                    self._hasher.seek(fingerprint)

    def add(self, values: Iterable[str]) -> None:
        """Remember the values, except those like `password` or `true`, which would take ordinary text with them."""
        if fresh := [encodable(value) for value in values if value not in self._secrets and MASK not in value]:
            with self._lock:
                self._add([(spelling, value) for value in fresh for spelling in _spellings(value)])

    def secret_of(self, spelling: str) -> str:
        """The secret that a string spells, as `p%40ss` does `p@ss`. Any other string stands for itself."""
        return self._secrets.get(spelling) or self._secrets.get(spelling[:_START], spelling)

    def find(self, text: str) -> list[Span]:
        """Return where remembered secrets stand in the text, in no order."""
        found = self._find(text)
        if plain := decode(text):
            found += map(plain.original, self._find(plain.text))
        return found

    def find_begun(self, text: str) -> int:
        """Return where the text ends in the first few or more characters of a secret, or -1."""
        if not self._heads.find(encodable(text[-_LONGEST_BEGUN:])):  # as nearly always, and quicker to tell
            return -1
        for start in range(max(0, len(text) - _LONGEST_BEGUN), len(text) - _HEAD + 1):
            for spelling in self._by_head.get(text[start : start + _HEAD], ()):
                if spelling.startswith(text[start:]) and not _is_inside_a_word(text, start, len(text)):
                    return start
        return -1

    def _find(self, text: str) -> list[Span]:
        if not text.isascii():
            text = encodable(text)
        if self._hasher.is_seeking:
            with self._lock:
                # Few texts ever hold a secret's base64, so to wait for one would keep the search going for good.
                found = list(self._hasher.recover(text))
                self._add([(each, value) for value in found for each in (value, *encodings(value))], are_new=False)
        return [_whole(text, *span) for span in self._literals.find(text) if not _is_inside_a_word(text, *span)]

    def _add(self, spellings: list[tuple[str, str]], are_new: bool = True) -> None:
        """Add pairs of a spelling and its secret. Those that were recovered have their fingerprints already."""
        added = []
        for whole, secret in spellings:
            has_a_start = len(whole) >= _START + _HEAD and looks_random(whole[:_START], _START)
            for spelling in (whole, whole[:_START]) if has_a_start else (whole,):
                if spelling not in self._secrets:
                    added.append(spelling)
                    self._hasher.stop_seeking(spelling)
                    self._by_head.setdefault(spelling[:_HEAD], []).append(spelling)
                    if are_new and (fingerprint := self._hasher.of(spelling, goes_on=spelling != whole)):
                        self._fingerprints[fingerprint] = None
                if self._secrets.get(spelling, spelling) == spelling:
                    self._secrets[spelling] = secret
        self._literals.add(added)
        self._heads.add({spelling[:_HEAD] for spelling in added})


def _whole(text: str, start: int, end: int) -> Span:
    """Extend what may be only the start of a key over as much of the key as stands there."""
    if end - start == _START and (rest := _REST_OF_A_RUN.match(text, end)):
        return start, token_end(text, rest.end())
    return start, end


def _spellings(value: str) -> list[str]:
    """Return the value as it is, in JSON, in a URL and in and out of base64. A private key gives each of its lines."""
    if len(value) > _LONGEST or "\n" in value:
        return key_lines(value)
    plain = decoded(value).strip()
    in_base64 = [plain, password_in(plain)] if plain else encodings(value)
    spellings = (value, json.dumps(value)[1:-1], quote(value, safe=""), unquote(value), *in_base64)
    return [spelling for spelling in spellings if is_distinctive(spelling)] if is_distinctive(value) else []


def _is_inside_a_word(text: str, start: int, end: int) -> bool:
    """Whether a value that could be a word or a number is here only part of a longer one."""
    value = text[start:end]
    if len(value) >= 12 or not (value.isascii() and (value.rstrip("0123456789").isalpha() or value.isdigit())):
        return False
    before, after = text[max(0, start - 2) : start], text[end : end + 1]
    continues_before = before[-1:].isalnum() and before[-1:].isascii() and before[0] not in "-\\"
    return continues_before or (after.isalnum() and after.isascii())
