"""Takes the secrets out of everything that is about to leave, and counts them.

A secret is often recognisable in one place only: `DB_PASSWORD=…` in a file, and then bare in an answer, or cut short
in a title. So a first pass masks and notes what can be recognised, and a second masks the same values everywhere.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import groupby, pairwise
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import astuple, replace

from dshw.base.redaction import MASK, Redactor
from dshw.insight.family import Pulse, carry_on
from dshw.insight.search import texts_of
from dshw.pricing.usage import Spend, Usage
from dshw.sessions.cycles import Cycle
from dshw.sessions.events import Event

T = TypeVar("T")
Mask = Callable[[str, str], Any]  # of a text and the name of its field

_WORDLESS = frozenset({int, float, bool, type(None), Spend, Usage})
_OURS = frozenset({"kind", "kinds", "status", "severity", "code", "template", "places", "inputs"})  # nothing of a log's
_IDS = frozenset({"id", "parent", "session", "call_id", "cycle"})  # which a pattern for, say, six digits must not break
_EXCERPTS = frozenset({"title", "label", "prompt", "detail", "params"})  # the start of some text, on one line
_WORDS = re.compile(r"[A-Za-z]{1,19}(?:[_. -][A-Za-z]{1,19})*|\d{1,11}")
_LONG_PIECE = re.compile(r"[A-Za-z0-9+/=]{24,}")  # such as one line of a private key
_SHORTEST_SOUGHT, _LONGEST_SOUGHT = 6, 4_096
_CUT_LENGTH = 190  # a row's detail is cut at about this
_EXCERPT_LENGTH = 256
_BRANCHING_LEVELS = 3


class Sweep:
    """Remembers what it has found, so a later value is swept of an earlier one's secrets too."""

    def __init__(self, redactor: Redactor, pulse: Pulse = carry_on) -> None:
        self._pulse = pulse
        self._secrets: set[str] = set()
        self._redactor, self._for_ids = redactor.noting(self._secrets.add), Redactor().noting(self._secrets.add)
        self._repeats = _Repeats(self._secrets)
        self._heard: set[str] = set()
        self._hearsay: _Repeats | None = None

    @property
    def count(self) -> int:
        """Of different secrets. One that was also found cut short counts once."""
        ordered = sorted({" ".join(secret.split()) for secret in self._secrets})
        return len(ordered) - sum(longer.startswith(secret) for secret, longer in pairwise(ordered))

    def overhear(self, events: Iterable[Event]) -> None:
        """Learn the secrets of events that stay behind. Only those that then turn up are counted."""
        listener, known = self._redactor.noting(self._heard.add), len(self._heard)
        for event in events:
            for _, text in texts_of(event):
                listener.value(text)
        if len(self._heard) > known:
            self._hearsay = _Repeats(self._heard)

    def of(self, value: T) -> T:
        """A copy of any nest of structs, containers and JSON, with every string in it swept."""
        swept = _walk(value, "", cache(self._recognised), self._in_arguments)  # names and ids repeat
        if self._secrets:
            if self._repeats.count != len(self._secrets):
                self._repeats = _Repeats(self._secrets)
            mask = cache(self._repeats.mask)
            swept = _walk(swept, "", mask, lambda arguments: _walk(arguments, "", mask, None))
        return cast(T, swept)

    def _recognised(self, text: str, field: str) -> str:
        self._pulse()
        if field in _IDS:
            return self._for_ids.text(text)
        self._note_hearsay(text, field)
        if field == "title" or (field in _EXCERPTS and len(text) >= _CUT_LENGTH):
            return self._redactor.cut(text)
        return cast(str, self._redactor.value(text))

    def _in_arguments(self, arguments: Any) -> Any:
        if self._hearsay:
            _walk(arguments, "", self._note_hearsay, None)
        return self._redactor.value(arguments)

    def _note_hearsay(self, text: str, field: str) -> str:
        if self._hearsay:
            self._secrets.update(self._hearsay.found_in(text, field))
        return text


def _walk(value: Any, field: str, mask: Mask, mask_arguments: Callable[[Any], Any] | None) -> Any:
    if isinstance(value, str):
        return mask(value, field)
    if isinstance(value, Cycle):  # the rest of it is in our own words
        return replace(value, feedback=mask(value.feedback, ""), reason=_walk(value.reason, "", mask, mask_arguments))
    if isinstance(value, Struct):
        fields = zip(value.__struct_fields__, astuple(value), strict=True)
        wordy = [(name, item) for name, item in fields if type(item) not in _WORDLESS and name not in _OURS and item]
        return replace(value, **{name: _walk(item, name, mask, mask_arguments) for name, item in wordy})
    if field == "arguments" and mask_arguments:  # the model's JSON, in which names are data too
        return mask_arguments(value)
    if isinstance(value, dict):
        names = value if mask_arguments else (mask(name, "") for name in value)
        return dict(zip(names, (_walk(item, field, mask, mask_arguments) for item in value.values()), strict=True))
    if isinstance(value, list | tuple):
        return type(value)(_walk(item, field, mask, mask_arguments) for item in value)
    return value


class _Repeats:
    """Masks known secrets wherever they stand. One that reads like ordinary words is masked only in excerpts."""

    def __init__(self, secrets: set[str]) -> None:
        self.count = len(secrets)
        forms = {form for secret in secrets for form in (secret, " ".join(secret.split()))}
        forms |= {piece for secret in forms for piece in _LONG_PIECE.findall(secret)}
        sought = sorted(form for form in forms if _SHORTEST_SOUGHT <= len(form) <= _LONGEST_SOUGHT)
        self._short = {form for form in forms if len(form) < _SHORTEST_SOUGHT}
        self._all = re.compile(_any_of(sought))
        self._distinctive = re.compile(_any_of([form for form in sought if not _WORDS.fullmatch(form)]))
        self._heads = re.compile(f"(?={_any_of(sorted({form[:_SHORTEST_SOUGHT] for form in sought}))})")
        self._beginnings = {
            form[:length] for form in sought for length in range(_SHORTEST_SOUGHT, min(len(form), _EXCERPT_LENGTH))
        }

    def found_in(self, text: str, field: str) -> list[str]:
        cut = self._cut_one(text) if field in _EXCERPTS else ""
        return self._distinctive.findall(text) + [cut] * bool(cut)

    def mask(self, text: str, field: str) -> str:
        if field in _IDS:
            return text
        if field not in _EXCERPTS:
            return self._distinctive.sub(MASK, text)
        text = MASK if text in self._short else self._all.sub(MASK, text)
        return text.removesuffix(cut) + MASK if (cut := self._cut_one(text)) else text

    def _cut_one(self, text: str) -> str:
        """The beginning of a secret that `text` ends in, if any."""
        starts = (match.start() for match in self._heads.finditer(text, max(0, len(text) - _EXCERPT_LENGTH)))
        return next((text[start:] for start in starts if text[start:] in self._beginnings), "")


def _any_of(ordered: list[str], level: int = 0) -> str:
    """A pattern for the longest that fits. It branches on their first characters, so thousands cost little."""
    if level == _BRANCHING_LEVELS:
        return "|".join(re.escape(text[level:]) for text in reversed(ordered))
    groups = groupby(ordered, key=lambda text: text[level])
    return "|".join(f"{re.escape(first)}(?:{_any_of(list(texts), level + 1)})" for first, texts in groups) or "(?!)"
