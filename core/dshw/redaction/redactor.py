"""Masks the secrets in a text or a JSON value."""

import json
import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from itertools import accumulate, pairwise
from typing import Any, Self

from dshw.base import jsontext
from dshw.redaction import values
from dshw.redaction.decoding import decode, readings
from dshw.redaction.fields import Walker, kind_of_name
from dshw.redaction.formats import has_a_vendors_prefix
from dshw.redaction.memory import Memory
from dshw.redaction.names import Kind, kind_of_variable
from dshw.redaction.scanner import scan
from dshw.redaction.spans import MASK, Span, masked, merged
from dshw.settings import Config

RULES_VERSION = 1  # raise it when a release finds more, so that what is stored is redacted again

# Completes a secret that has begun, and so shows whether the end of a text could still become one.
_CONTINUATION = "Z8X3L9V2K7W5Y1N6H4q0JsAe7Tu2Xk9Bn4Mh6Wd"
_CLOSINGS = ("\"'`", "</", "@x")
_END = 1024  # how much of a text is read again with the continuation
_LAST_WORD = re.compile(r"(?<![!-~])(?![A-Za-z][a-z]{0,15}[.,:;!?]?\Z)[!-~]+\Z")
_WORDS = re.compile(r"[A-Za-z]+(?:[_-][A-Za-z]+)*[_-]?\d{0,4}")
_SESSION_ID = re.compile(r"session-[0-9a-f]{0,8}(?:-[0-9a-f]{0,12}){0,4}")  # or the start of one
_HELD_FOR_OWN_PATTERNS = 80
_SHORTEST_FROM_ENVIRONMENT, _SHORTEST_PART = 12, 6
_LONGEST_CACHED, _MOST_CACHED = 64, 4096


class Redactor:
    """Masks built-in kinds of secret, the user's `patterns`, and the exact strings in `known`.

    A secret that is recognised once is masked wherever it recurs: in one call, or with a `Memory` in all later ones.
    """

    def __init__(self, patterns: Iterable[str] = (), known: Iterable[str] = ()) -> None:
        self.memory: Memory | None = None
        self._patterns = [re.compile(pattern) for pattern in patterns]
        self._known = {secret for secret in known if secret}
        self._note: Callable[[str], None] | None = None
        self._recognises = True
        self._clean = _CleanStrings()

    @classmethod
    def from_config(cls, config: Config) -> Self:
        """Make a redactor for the user's patterns, and for environment variables that are named like secrets."""
        named = (value for name, value in os.environ.items() if kind_of_variable(name) >= Kind.SECRET)
        known = [value for value in named if len(value) >= _SHORTEST_FROM_ENVIRONMENT and not values.is_place(value)]
        return cls(config.redaction.patterns, [value for value in known if not value.startswith(("/", "~"))])

    def remembering(self, memory: Memory) -> Self:
        """Return a copy that adds each secret that it recognises to `memory`, and masks all that are there."""
        twin = copy(self)
        twin.memory, twin._clean = memory, _CleanStrings()
        return twin

    def without_memory(self) -> Self:
        """Return a copy with only the patterns and the known strings, which can go to another process."""
        return type(self)((pattern.pattern for pattern in self._patterns), self._known)

    def noting(self, note: Callable[[str], None]) -> Self:
        """Return a copy that calls `note` with each secret that `text`, `cut` and `value` mask."""
        twin = copy(self)
        twin._note = note
        return twin

    def known_only(self) -> Self:
        """Return a copy that masks only the values that it knows or remembers. It is quicker, and learns nothing."""
        twin = copy(self)
        twin._recognises, twin._clean = False, _CleanStrings()
        return twin

    def knowing(self, secrets: Iterable[str]) -> Self:
        """Return a copy that also masks these exact strings, however ordinary they look."""
        twin = copy(self)
        twin._known, twin._clean = self._known | set(filter(None, secrets)), _CleanStrings()
        return twin

    def learn(self, value: Any) -> None:
        """Remember the secrets in a text or a JSON value, so that what is redacted next is rid of them too."""
        if self.memory:
            self.noting(lambda _: None)._walker([]).walk(value)

    def text(self, text: str) -> str:
        return self._mask(text, spans, []) if (spans := self._spans(text)) else text

    def value(self, value: Any, name: str = "") -> Any:
        """Mask a JSON value by key and inside every string, keeping its shape. JSON in a string stays JSON."""
        if isinstance(value, str) and not name and not _may_be_json(value):
            return self.text(value)
        found: list[str] = []
        before = self.memory.version if self.memory else 0
        redacted = self._walker(found).walk(value, kind_of_name(name) if name else Kind.NONE)
        if not found:
            return redacted
        memory = self.memory or Memory()
        memory.add(found)
        # A secret may have stood bare before the place that gave it away.
        return (
            redacted if memory.version == before else self.remembering(memory).known_only()._walker([]).walk(redacted)
        )

    def pieces(self, pieces: Sequence[str]) -> list[str]:
        """Mask the deltas of one text.

        A secret that runs through several is masked in the first and gone from the rest.
        """
        text = "".join(pieces)
        spans = self._spans(text)
        starts, ends = [start for start, _ in spans], [end for _, end in spans]
        return [
            masked(text, spans[bisect_right(ends, start) : bisect_right(starts, end)], start, end)
            for start, end in pairwise([0, *accumulate(map(len, pieces))])
        ]

    def unfinished(self, text: str) -> str:
        """Mask text that is still arriving, and leave out an end that might yet turn out to be a secret."""
        spans, safe = self.scan_unfinished(text)
        return masked(text, spans, 0, safe)

    def scan_unfinished(self, text: str) -> tuple[list[Span], int]:
        """Where the secrets are in a text that is still arriving, and how much of it is safe to show."""
        held = [len(text), *self._begun(text, takes_words=True)]
        if last_word := _LAST_WORD.search(text, max(0, len(text) - _END)):
            held.append(last_word.start())
        if self._patterns:  # a regular expression cannot say whether it has half matched
            held.append(max(0, len(text) - _HELD_FOR_OWN_PATTERNS))
        return self._spans(text, complete_to=min(held)), min(held)

    def cut(self, text: str) -> str:
        """Mask text that may have been cut short, such as a title, even where only part of a secret is left."""
        spans = self._spans(text, complete_to=len(text) - 1)
        spans += [(start, len(text)) for start in self._cut_short(text)]
        return self._mask(text, merged(spans), []) if spans else text

    def suspects(self, text: str) -> bool:
        """Whether `text`, which may have been cut short, holds a secret or a good part of one."""
        return bool(self._spans(text, complete_to=0) or self._cut_short(text))

    def _walker(self, found: list[str]) -> Walker:
        """A walker that adds the secrets that it masks to `found`."""

        def mask_text(text: str) -> str:
            if _may_be_json(text):
                return self._json_text(text, found)
            return self._mask(text, spans, found) if (spans := self._spans(text)) else text

        def mask_whole(secret: str) -> str:
            if self.memory:
                self.memory.add([secret])
            return self._mask(secret, [(0, len(secret))], found)

        return Walker(mask_text, mask_whole if self._recognises else None, self._clean.strings(self.memory))

    def _json_text(self, text: str, found: list[str]) -> str:
        """Mask JSON by its structure and then as text, since a user's pattern may cover both a key and its value."""
        try:
            inner = jsontext.loads(text)
        except ValueError:
            return self._mask(text, self._spans(text), found)
        if (redacted := self._walker(found).walk(inner)) != inner:
            text = json.dumps(redacted, ensure_ascii=False)
        if not (spans := self._spans(text)) or (redacted != inner and not _is_json(masked(text, spans))):
            return text
        return self._mask(text, spans, found)

    def _mask(self, text: str, spans: list[Span], found: list[str]) -> str:
        for start, end in spans:
            found.append(secret := _decoded(text[start:end]))
            if self._note:
                self._note(self.memory.secret_of(secret) if self.memory else secret)
        return masked(text, spans) if spans else text

    def _spans(self, text: str, complete_to: int | None = None) -> list[Span]:
        """Where the secrets are, in order. One that ends after `complete_to` may be only a part, and is not learned."""
        clean = self._clean.strings(self.memory) if len(text) <= _LONGEST_CACHED else None
        if clean and text in clean:
            return []
        spans, memory = self._recognised(text), self.memory
        if spans and self._recognises:
            memory = memory or Memory()
            limit = len(text) if complete_to is None else complete_to
            memory.add(_decoded(text[start:end]) for start, end in spans if end <= limit)
        if memory and memory.version:
            spans += memory.find(text)
        if not spans and clean is not None and not _may_be_json(text):
            clean.add(text)
        return merged(spans) if spans else spans

    def _recognised(self, text: str) -> list[Span]:
        found: list[Span] = []
        if not (self._recognises or self._known):
            return found
        for reading, back in readings(text):
            spans = scan(reading) if self._recognises else []
            if self._known or self._patterns:
                spans += self._own(reading)
            if spans:
                found += map(back, spans)
        if (self._known or self._patterns) and "\\" in text:  # a backslash may be part of the secret
            found += self._own(text)
        return merged(found) if found else found

    def _own(self, text: str) -> list[Span]:
        """Where the known values and the user's patterns are."""
        found = [m.span() for secret in self._known if secret in text for m in re.finditer(re.escape(secret), text)]
        if self._recognises:
            found += [match.span() for pattern in self._patterns for match in pattern.finditer(text) if match[0]]
        return [span for span in found if not _is_inside_a_mask(text, *span)] if found else found

    def _begun(self, text: str, takes_words: bool) -> list[int]:
        """Where a secret starts that may go on past the end of the text. Any word could, as far as the rules know."""
        offset = max(0, len(text) - _END)
        end = text[offset:]
        found = [
            back(span)
            for closing in (_CLOSINGS if self._recognises else ())
            for reading, back in readings(end + _CONTINUATION + closing)
            for span in scan(reading)
        ]
        starts = [start for start, last in found if last > len(end) and (takes_words or not _is_a_word(end[start:]))]
        starts += [at for secret in self._known if (at := _begun_at(secret, end)) >= 0]
        if self.memory and (at := self.memory.find_begun(end)) >= 0:
            starts.append(at)
        return [offset + start for start in starts]

    def _cut_short(self, text: str) -> list[int]:
        return [start for start in self._begun(text, takes_words=False) if len(text) - start >= _SHORTEST_PART]


class _CleanStrings:
    """Short strings that hold no secret. Most strings in JSON are the same few keys and names."""

    def __init__(self) -> None:
        self._as_of: tuple[int, set[str]] = (0, set())

    def strings(self, memory: Memory | None) -> set[str]:
        version = memory.version if memory else 0
        if version != self._as_of[0] or len(self._as_of[1]) > _MOST_CACHED:
            self._as_of = (version, set())
        return self._as_of[1]


def _is_json(text: str) -> bool:
    try:
        jsontext.loads(text)
    except ValueError:
        return False
    return True


def _may_be_json(text: str) -> bool:
    return text.startswith(("{", "[")) and text.endswith(("}", "]"))


def _decoded(text: str) -> str:
    return plain.text if (plain := decode(text)) else text


def _is_a_word(text: str) -> bool:
    """Whether the text is a word or a name such as `get_time`, rather than the start of a key."""
    if MASK in text or _SESSION_ID.fullmatch(text):
        return True
    if not _WORDS.fullmatch(text) or has_a_vendors_prefix(text):
        return False
    is_joined = not text.isalnum()
    return (is_joined and text.islower()) or ((is_joined or text.isalpha()) and not values.looks_random(text, 6))


def _is_inside_a_mask(text: str, start: int, end: int) -> bool:
    return MASK in text[max(0, end - len(MASK)) : start + len(MASK)]


def _begun_at(secret: str, text: str) -> int:
    """Where `text` ends in the first few or more characters of `secret`, or -1."""
    at = text.find(secret[:4], max(0, len(text) - len(secret)))
    while at >= 0 and not secret.startswith(text[at:]):
        at = text.find(secret[:4], at + 1)
    return at
