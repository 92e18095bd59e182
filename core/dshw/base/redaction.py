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
from dshw.base.secret_names import PASSWORD_NAME, SECRET_NAME, assigned
from dshw.base.secret_shapes import SECRET_OPTION, SHAPES
from dshw.base.settings import Config

MASK = "[REDACTED]"
Span = tuple[int, int]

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

    def text(self, text: str) -> str:
        if text in self._clean:
            return text
        if not (spans := self._spans(text)) and len(text) <= _LONGEST_REMEMBERED:
            if len(self._clean) >= _MOST_REMEMBERED:
                self._clean.clear()
            self._clean.add(text)
        return self._mask(text, spans)

    def value(self, value: Any, name: str = "") -> Any:
        """A JSON value of the same shape, masked by key and inside every string. JSON in a string stays JSON."""
        if isinstance(value, str):
            return self._mask_all(value) if value and SECRET_NAME.search(name) else self._string(value)
        if isinstance(value, dict):
            return {self.text(key): self.value(item, _name_in(value, key)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item, _as_option(before) or name) for before, item in pairwise([None, *value])]
        return self._mask_all(str(value)) if type(value) is int and PASSWORD_NAME.search(name) else value

    def unfinished(self, text: str) -> str:
        """Text that is still arriving, without an end that might yet turn out to be a secret."""
        begun = [start for start, end in self._spans(text + _CONTINUATION) if end > len(text)]
        begun += [at for secret in self._known if (at := _begun_at(secret, text)) >= 0]
        if self._patterns:  # a regular expression cannot say whether it has half matched
            begun.append(max(0, len(text) - _HELD_FOR_OWN_PATTERNS))
        safe = min([len(text), *begun])
        return _masked(text[:safe], [span for span in self._spans(text) if span[0] < safe])

    def cut(self, text: str) -> str:
        """Text that may have been cut short, such as a title, masked even where only part of a secret is left."""
        spans = self._spans(text)
        spans += [(start, len(text)) for start, end in self._spans(text + _CONTINUATION) if _is_cut(start, end, text)]
        return self._mask(text, _merged(spans))

    def suspects(self, text: str) -> bool:
        """Whether `text`, which may have been cut short, holds a secret or a good part of one."""
        spans = self._spans(text) or self._spans(text + _CONTINUATION)
        return any(end <= len(text) or _is_cut(start, end, text) for start, end in spans)

    def pieces(self, pieces: Sequence[str]) -> list[str]:
        """The deltas of one text. A secret that runs through several is masked in the first and gone from the rest."""
        spans, start, masked = self._spans("".join(pieces)), 0, []
        for piece in pieces:
            end = start + len(piece)
            masked.append(_masked(piece, [(a - start, b - start) for a, b in spans if a < end and b > start]))
            start = end
        return masked

    def _mask(self, text: str, spans: list[Span]) -> str:
        for start, end in spans:
            self._note(text[start:end])
        return _masked(text, spans)

    def _mask_all(self, secret: str) -> str:
        return self._mask(secret, [(0, len(secret))])

    def _string(self, text: str) -> str:
        if text.startswith(("{", "[")) and text.endswith(("}", "]")):
            try:
                inner = jsontext.loads(text)
            except ValueError:
                return self.text(text)
            if (masked := self.value(inner)) != inner:
                return json.dumps(masked, ensure_ascii=False)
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
        found = [*_shaped(text), *assigned(text)]
        found += [match.span() for pattern in self._patterns for match in pattern.finditer(text) if match[0]]
        found += [m.span() for secret in self._known if secret in text for m in re.finditer(re.escape(secret), text)]
        return _merged(found)


def _forget(_: str) -> None:
    pass


def _name_in(record: dict[str, Any], key: str) -> str:
    """The value in `{"name": "API_TOKEN", "value": …}` goes by the name beside it."""
    name = record.get("name") if key == "value" else key
    return name if isinstance(name, str) else key


def _as_option(argument: object) -> str:
    return argument if isinstance(argument, str) and _SECRET_OPTION.fullmatch(argument) else ""


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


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


def _masked(text: str, spans: list[Span]) -> str:
    parts, kept_from = [], 0
    for start, end in spans:
        if start >= 0:
            parts += [text[kept_from:start], MASK]
        kept_from = end
    return "".join([*parts, text[kept_from:]])
