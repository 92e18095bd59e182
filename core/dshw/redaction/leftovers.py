"""The random-looking strings of a redacted text. Nothing calls them secrets, so only a person can tell."""

import re
from collections.abc import Iterator
from string import ascii_letters, digits
from typing import NamedTuple

from dshw.redaction import values
from dshw.redaction.spans import Span

_SHORTEST = 12
_UNBROKEN = re.compile(r"(?=[A-Za-z]{0,19}[0-9])[A-Za-z0-9]{8}|[A-Za-z]{20}")  # which most names in code lack
# With letters turned into `a` and digits into `0`, those runs start with a literal, and are many times quicker to find.
_CLASS_OF = dict.fromkeys(ascii_letters, "a") | dict.fromkeys(digits, "0") | dict.fromkeys("+/_-", "-")
_CLASSES = bytes(ord(_CLASS_OF.get(chr(code), " ")) for code in range(256))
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
        for first, last in _unbroken_words(text):
            if (word := text[first:last]) in self._seen:
                continue
            self._seen.add(word)
            for part in _random_parts(word):
                start = first + word.find(part)
                self._found.setdefault(part, text[max(0, start - _CONTEXT) : start].rpartition("\n")[2])

    def listed(self) -> list[Leftover]:
        """Return the strings. Those that look like a hash or an id come last."""
        found = [Leftover(*each) for each in self._found.items()]
        return sorted(found, key=lambda each: bool(_HASH_OR_ID.fullmatch(each.text)))


def has_leftovers(text: str) -> bool:
    return any(_random_parts(text[first:last]) for first, last in _unbroken_words(text))


def _unbroken_words(text: str) -> Iterator[Span]:
    """Yield where the long words with an unbroken run are, in order. Only they can be random."""
    if len(text) < _SHORTEST:
        return
    classes = text.encode("ascii", "replace").translate(_CLASSES) + b" "
    runs, at = [run.start() for run in _RUN_WITH_A_DIGIT.finditer(classes)], 0
    while (at := classes.find(_RUN_OF_LETTERS, at)) >= 0:
        runs.append(at)
        at += len(_RUN_OF_LETTERS)
    end = 0
    for at in sorted(runs):
        if at >= end:
            start, end = classes.rfind(b" ", 0, at) + 1, classes.find(b" ", at)
            if end - start >= _SHORTEST:
                yield start, end


def _random_parts(word: str) -> list[str]:
    if not _UNBROKEN.search(word):
        return []
    parts = word.split("/") if values.is_place(word.strip("/")) else [word.strip("+-/")]
    return [part for part in parts if _UNBROKEN.search(part) and values.looks_random(part, _SHORTEST)]
