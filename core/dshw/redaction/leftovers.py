"""The random-looking strings of a redacted text. Nothing calls them secrets, so only a person can tell."""

import re
from collections.abc import Iterable
from string import ascii_letters, digits
from typing import NamedTuple

from dshw.redaction import values

_CHARACTERS = "A-Za-z0-9+/_-"
_SHORTEST = 12
# With every character of a word turned into `x`, a long word is a literal, which is many times quicker to search for.
_WORDS_AS_X = bytes(ord("x" if re.match(f"[{_CHARACTERS}]", chr(code)) else " ") for code in range(256))
_LONG_WORD = re.compile(b"x" * _SHORTEST + b"x*")
_UNBROKEN = re.compile(r"(?=[A-Za-z]{0,19}[0-9])[A-Za-z0-9]{8}|[A-Za-z]{20}")  # which most names in code lack
# The same two runs in a whole text, by the same trick.
_LETTERS_AS_A_DIGITS_AS_0 = bytes.maketrans((ascii_letters + digits).encode(), b"a" * 52 + b"0" * 10)
_RUN_WITH_A_DIGIT, _RUN_OF_LETTERS = re.compile(rb"0[a0]*+(?<=[a0]{8})"), b"a" * 20
_HASH_OR_ID = re.compile(r"[0-9a-f-]+")
_CONTEXT = 32


class Leftover(NamedTuple):
    text: str
    before: str  # the end of what precedes it on its line, where it first stands


class Leftovers:
    """Collects the random-looking strings of many texts, each once."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._found: dict[str, str] = {}

    def add(self, text: str) -> None:
        for match in _long_words(text):
            if (word := text[match.start() : match.end()]) in self._seen:
                continue
            self._seen.add(word)
            for part in _random_parts(word):
                start = match.start() + word.find(part)
                self._found.setdefault(part, text[max(0, start - _CONTEXT) : start].rpartition("\n")[2])

    def listed(self) -> list[Leftover]:
        """Return the strings. Those that look like a hash or an id come last."""
        found = [Leftover(*each) for each in self._found.items()]
        return sorted(found, key=lambda each: bool(_HASH_OR_ID.fullmatch(each.text)))


def has_leftovers(text: str) -> bool:
    return any(_random_parts(text[match.start() : match.end()]) for match in _long_words(text))


def _long_words(text: str) -> Iterable[re.Match[bytes]]:
    """Return the long words of a text, or none if none of them can be random."""
    ascii_text = text.encode("ascii", "replace")
    classes = ascii_text.translate(_LETTERS_AS_A_DIGITS_AS_0)
    if _RUN_WITH_A_DIGIT.search(classes) or _RUN_OF_LETTERS in classes:
        return _LONG_WORD.finditer(ascii_text.translate(_WORDS_AS_X))
    return ()


def _random_parts(word: str) -> list[str]:
    if not _UNBROKEN.search(word):
        return []
    parts = word.split("/") if values.is_place(word.strip("/")) else [word.strip("+-/")]
    return [part for part in parts if _UNBROKEN.search(part) and values.looks_random(part, _SHORTEST)]
