"""Finds secrets in text and JSON and masks them, leaving ordinary code as it is."""

import json
import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from itertools import accumulate, pairwise
from typing import Any, Self

from dshw.base import jsontext
from dshw.base.redaction.memory import Memory
from dshw.base.redaction.names import PASSWORD_NAME, SECRET_NAME, assigned
from dshw.base.redaction.shapes import SECRET_OPTION, SHAPES
from dshw.base.redaction.spans import Span, masked, merged
from dshw.base.settings import Config
from dshw.base.text import encodable

RULES_VERSION = 1  # raise it when the rules find more, so that what is stored is redacted again

_SECRET_OPTION = re.compile(SECRET_OPTION)
_COLOUR = re.compile(r"(\x1b\[[0-9;]{0,32}[mK])")

# Completes any built-in shape that has begun, and so shows whether the end of a text could still become a secret.
_CONTINUATION = "A1" * 24 + "@\"'<"
_HELD_FOR_OWN_PATTERNS = 80
_SHORTEST_KNOWN = 12
_LONGEST_REMEMBERED, _MOST_REMEMBERED = 64, 4096


class Redactor:
    """Masks built-in kinds of secret, the user's `patterns`, and the exact strings in `known`."""

    def __init__(self, patterns: Iterable[str] = (), known: Iterable[str] = ()) -> None:
        self._patterns = [re.compile(pattern) for pattern in patterns]
        self._known = {secret for secret in known if secret}
        self._note: Callable[[str], None] = _forget
        self.memory: Memory | None = None
        self._recognises = True
        self._clean: set[str] = set()  # most strings in JSON are the same few keys and names

    @classmethod
    def from_config(cls, config: Config) -> Self:
        """With the user's patterns, and the values of this process's variables that are named like secrets."""
        values = (value for name, value in os.environ.items() if SECRET_NAME.search(name))
        known = [value for value in values if len(value) >= _SHORTEST_KNOWN and not value.startswith(("/", "~"))]
        return cls(config.redaction.patterns, known)

    def noting(self, note: Callable[[str], None]) -> Self:
        """One like this that tells `note` each secret that `text`, `cut` and `value` mask."""
        twin = copy(self)
        twin._note = note
        return twin

    def remembering(self, memory: Memory) -> Self:
        """One like this that adds each secret that it recognises to `memory`, and masks all that are there."""
        twin = copy(self)
        twin.memory = memory
        return twin

    def known_only(self) -> Self:
        """One like this that masks only the values that it knows or remembers. It is quicker, and learns nothing."""
        twin = copy(self)
        twin._recognises = False
        return twin

    def learn(self, value: Any) -> None:
        """Remember the secrets in a text or a JSON value, so that what is redacted next is rid of them too."""
        if self.memory and self._recognises:
            found: list[str] = []
            Redactor(known=self._known).noting(found.append).value(value)
            self.memory.add(encodable(each) for each in found if "REDACTED" not in each)

    def text(self, text: str) -> str:
        self.learn(text)
        if text in self._clean and not self.memory:
            return text
        if not (spans := self._spans(text)) and len(text) <= _LONGEST_REMEMBERED:
            if len(self._clean) >= _MOST_REMEMBERED:
                self._clean.clear()
            self._clean.add(text)
        return self._mask(text, spans)

    def value(self, value: Any, name: str = "") -> Any:
        """A JSON value of the same shape, masked by key and inside every string. JSON in a string stays JSON."""
        self.learn({name: value})
        if isinstance(value, str):
            return self._mask_all(value) if value and SECRET_NAME.search(name) else self._string(value)
        if isinstance(value, dict):
            return {self.text(key): self.value(item, _name_in(value, key)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item, _as_option(before) or name) for before, item in pairwise([None, *value])]
        return self._mask_all(str(value)) if type(value) is int and PASSWORD_NAME.search(name) else value

    def unfinished(self, text: str) -> str:
        """Text that is still arriving, without an end that might yet turn out to be a secret."""
        spans, safe = self.scan_unfinished(text)
        return masked(text, spans, 0, safe)

    def scan_unfinished(self, text: str) -> tuple[list[Span], int]:
        """Where the secrets are in a text that is still arriving, and how much of it is safe to show."""
        begun = [start for start, end in self._spans(text + _CONTINUATION) if end > len(text)]
        begun += [at for secret in self._known if (at := _begun_at(secret, text)) >= 0]
        if self._patterns:  # a regular expression cannot say whether it has half matched
            begun.append(max(0, len(text) - _HELD_FOR_OWN_PATTERNS))
        return self._spans(text), min([len(text), *begun])

    def cut(self, text: str) -> str:
        """Text that may have been cut short, such as a title, masked even where only part of a secret is left."""
        spans = self._spans(text)
        spans += [(start, len(text)) for start, end in self._spans(text + _CONTINUATION) if _is_cut(start, end, text)]
        return self._mask(text, merged(spans))

    def suspects(self, text: str) -> bool:
        """Whether `text`, which may have been cut short, holds a secret or a good part of one."""
        spans = self._spans(text) or self._spans(text + _CONTINUATION)
        return any(end <= len(text) or _is_cut(start, end, text) for start, end in spans)

    def pieces(self, pieces: Sequence[str]) -> list[str]:
        """The deltas of one text. A secret that runs through several is masked in the first and gone from the rest."""
        text = "".join(pieces)
        self.learn(text)
        spans = self._spans(text)
        return [masked(text, spans, *edges) for edges in pairwise([0, *accumulate(map(len, pieces))])]

    def _mask(self, text: str, spans: list[Span]) -> str:
        for start, end in spans:
            self._note(text[start:end])
        return masked(text, spans)

    def _mask_all(self, secret: str) -> str:
        return self._mask(secret, [(0, len(secret))])

    def _string(self, text: str) -> str:
        if text.startswith(("{", "[")) and text.endswith(("}", "]")):
            try:
                inner = jsontext.loads(text)
            except ValueError:
                return self.text(text)
            if (redacted := self.value(inner)) != inner:
                return json.dumps(redacted, ensure_ascii=False)
        return self.text(text)

    def _spans(self, text: str) -> list[Span]:
        """Where the secrets are, in order and without overlaps."""
        if "\x1b[" not in text:
            return self._plain_spans(text)
        # `grep --color` puts its codes between a name and its value, or inside a key.
        parts = _COLOUR.split(text)
        codes_at, shifts = list(accumulate(map(len, parts[:-1:2]))), [0, *accumulate(map(len, parts[1::2]))]
        return [
            (start + shifts[bisect_right(codes_at, start)], end + shifts[bisect_left(codes_at, end)])
            for start, end in self._plain_spans("".join(parts[::2]))
        ]

    def _plain_spans(self, text: str) -> list[Span]:
        found = [*_shaped(text), *assigned(text)] if self._recognises else []
        found += [match.span() for pattern in self._patterns for match in pattern.finditer(text) if match[0]]
        found += [m.span() for secret in self._known if secret in text for m in re.finditer(re.escape(secret), text)]
        if self.memory:
            found += [span for span, _ in self.memory.find(encodable(text))]
        return merged(found)


def _forget(_: str) -> None:
    pass


def _name_in(record: dict[str, Any], key: str) -> str:
    """The value in `{"name": "API_TOKEN", "value": …}` goes by the name beside it."""
    name = record.get("name") if key == "value" else key
    return name if isinstance(name, str) else key


def _as_option(argument: object) -> str:
    return argument if isinstance(argument, str) and _SECRET_OPTION.fullmatch(argument) else ""


def _is_cut(start: int, end: int, text: str) -> bool:
    """Whether a good part of a secret lies inside `text`, and the rest beyond its end."""
    return start < len(text) - _SHORTEST_KNOWN // 2 and end > len(text)


def _shaped(text: str) -> list[Span]:
    shapes = {shape for hint, shape in SHAPES if hint in text}
    return [match.span(1) for shape in shapes for match in shape.finditer(text)]


def _begun_at(secret: str, text: str) -> int:
    """Where `text` ends in the first few or more characters of `secret`, or -1."""
    at = text.find(secret[:4], max(0, len(text) - len(secret)))
    while at >= 0 and not secret.startswith(text[at:]):
        at = text.find(secret[:4], at + 1)
    return at
