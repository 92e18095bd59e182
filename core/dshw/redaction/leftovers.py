"""The random-looking strings of a redacted text. Nothing calls them secrets, so only a person can tell."""

import re
from typing import NamedTuple

from dshw.redaction import values

_CHARACTERS = "A-Za-z0-9+/_-"
_WORDS_APART = bytes(code if re.match(f"[{_CHARACTERS}]", chr(code)) else ord(" ") for code in range(256))
_SHORTEST = 12
_TOKEN = re.compile(f"[{_CHARACTERS}]{{{_SHORTEST},}}")
_UNBROKEN = re.compile(r"(?=[A-Za-z]{0,19}[0-9])[A-Za-z0-9]{8}|[A-Za-z]{20}")  # which most names in code lack
_HASH_OR_ID = re.compile(r"[0-9a-f-]+")
_CONTEXT = 32


class Leftover(NamedTuple):
    text: str
    before: str  # the end of what precedes it on its line, where it first stands


class Leftovers:
    """Collects them from many texts, each once."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()
        self._found: dict[str, str] = {}

    def add(self, text: str) -> None:
        words = text.encode("ascii", "replace").translate(_WORDS_APART).split()
        if not (fresh := {word for word in words if len(word) >= _SHORTEST} - self._seen):
            return
        self._seen |= fresh
        wanted = {word: parts for word in map(bytes.decode, fresh) if (parts := _random_parts(word))}
        for token in _TOKEN.finditer(text) if wanted else ():
            for part in wanted.pop(token[0], ()):
                start = token.start() + token[0].find(part)
                self._found.setdefault(part, text[max(0, start - _CONTEXT) : start].rpartition("\n")[2])

    def listed(self) -> list[Leftover]:
        """Those that look like a hash or an id come last."""
        found = [Leftover(*each) for each in self._found.items()]
        return sorted(found, key=lambda each: bool(_HASH_OR_ID.fullmatch(each.text)))


def _random_parts(word: str) -> list[str]:
    if not _UNBROKEN.search(word):
        return []
    parts = word.split("/") if values.is_place(word.strip("/")) else [word.strip("+-/")]
    return [part for part in parts if _UNBROKEN.search(part) and values.looks_random(part, _SHORTEST)]
