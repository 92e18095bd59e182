"""Keyed fingerprints, by which a secret is found again in a text although the secret itself was not kept.

Whatever can be recognised quickly can be guessed quickly: with the key, a weak password falls to a word list. So the
key must be kept apart from the fingerprints. Without it they give away nothing, not even a length.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2b

_RUN = re.compile(r"[A-Za-z0-9]+|[^\W\x00-\x7f]")
_ANCHOR_LENGTH = 8
_DIGEST_SIZE = 10
_LOCATOR = struct.Struct(">HHHb")  # the anchor's tag and offset, the value's length, and the anchor's signed size
_MOST_TAGS = 1 << 16


class Fingerprints:
    """A fingerprint is a digest of the value, and an encrypted locator that says where to try it.

    The locator names an anchor: the end of the value's longest run of letters and digits. A text is searched by its
    runs, so the time is linear, and a value is still found behind a prefix, as in `-pSECRET`.
    """

    def __init__(self, key: bytes) -> None:
        self._keyed = blake2b(key=key, digest_size=_DIGEST_SIZE)
        self._places: dict[int, dict[int, set[tuple[int, int]]]] = {}  # by the anchor's size, then by its tag
        self._sought: set[bytes] = set()
        self._tags: dict[str, int] = {}

    @property
    def is_seeking(self) -> bool:
        return bool(self._sought)

    def of(self, value: str, goes_on: bool = False) -> bytes | None:
        """The fingerprint of a value, or None if it has no letter or digit to be found by.

        If the value is the start of something that `goes_on`, the anchor is the start of the run instead.
        """
        if not (run := max(_RUN.finditer(value), key=lambda run: len(run[0]), default=None)):
            return None
        size, digest = min(len(run[0]), _ANCHOR_LENGTH), self._digest(b"value", value)
        size, offset = (size, run.start()) if goes_on else (-size, run.end())
        locator = _LOCATOR.pack(self._tag(_anchor(run[0], size)), offset, len(value), size)
        return digest + self._crypt(digest, locator)

    def seek(self, fingerprint: bytes) -> None:
        """Look for this fingerprint's value from now on. One that was made with another key never matches."""
        digest, locator = fingerprint[:_DIGEST_SIZE], fingerprint[_DIGEST_SIZE:]
        if len(locator) == _LOCATOR.size:
            tag, offset, length, size = _LOCATOR.unpack(self._crypt(digest, locator))
            if 0 < abs(size) <= _ANCHOR_LENGTH:
                self._places.setdefault(size, defaultdict(set))[tag].add((offset, length))
                self._sought.add(digest)

    def stop_seeking(self, value: str) -> None:
        if self._sought:
            self._sought.discard(self._digest(b"value", value))

    def recover(self, text: str) -> Iterator[str]:
        """Yield the sought values that stand in the text. Each is yielded once, and then no longer sought."""
        places: dict[str, list[tuple[int, int]]] = defaultdict(list)  # how far before the run, and how long
        runs = set(_RUN.findall(text))
        for size, by_tag in self._places.items():
            for run in runs:
                if len(run) >= abs(size) and (tag := self._tag(_anchor(run, size))) in by_tag:
                    places[run] += ((offset - len(run) * (size < 0), length) for offset, length in by_tag[tag])
        for match in _RUN.finditer(text) if places else ():
            for before, length in places.get(match[0], ()):
                start = match.start() - before
                if start >= 0 and (digest := self._digest(b"value", text[start : start + length])) in self._sought:
                    self._sought.remove(digest)
                    yield text[start : start + length]

    def _tag(self, anchor: str) -> int:
        if (tag := self._tags.get(anchor)) is None:
            if len(self._tags) >= _MOST_TAGS:
                self._tags.clear()
            tag = self._tags[anchor] = int.from_bytes(self._digest(b"anchor", anchor)[:2])
        return tag

    def _crypt(self, digest: bytes, locator: bytes) -> bytes:
        pad = self._digest(b"pad", digest.hex())
        return bytes(a ^ b for a, b in zip(locator, pad, strict=False))

    def _digest(self, purpose: bytes, text: str) -> bytes:
        hasher = self._keyed.copy()
        hasher.update(purpose + text.encode(errors="replace"))
        return hasher.digest()


def _anchor(run: str, size: int) -> str:
    return run[:size] if size > 0 else run[size:]
