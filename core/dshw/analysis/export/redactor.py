"""Applies the redactor to everything that is about to leave, and counts what it removes.

A secret is often recognisable in one place only: `DB_PASSWORD=…` in a file, and then bare in an answer, or cut short
in a title. So a first pass masks and learns what can be recognised, and a second masks the same values everywhere.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import compress
from operator import attrgetter
from types import UnionType
from typing import Any, TypeVar, cast, get_args

from msgspec import Struct
from msgspec.structs import fields, replace

from dshw.analysis.family import CheckCancelled, never_cancel
from dshw.analysis.search.scanner import texts_of
from dshw.base import jsontext
from dshw.pricing.usage import Spend, Usage
from dshw.redaction import MASK, Memory, Redactor
from dshw.redaction.counting import count_secrets
from dshw.redaction.leftovers import Leftover, Leftovers
from dshw.redaction.words import is_distinctive
from dshw.sessions.dsh.masking import Masks
from dshw.sessions.events import Event
from dshw.sessions.reviews import Review
from dshw.sessions.spans import Span

T = TypeVar("T")
Mask = Callable[[str, str], Any]  # of a text and the name of its field

_TEXTLESS_TYPES = frozenset({int, float, bool, type(None), Spend, Usage})
_OWN_FIELDS = frozenset(
    {"kind", "kinds", "status", "severity", "code", "template", "places", "inputs"}
)  # no text of a log
_IDS = frozenset({"id", "parent", "session", "call_id", "cycle"})  # which a pattern for, say, six digits must not break
_EXCERPTS = frozenset({"title", "label", "prompt", "detail", "params"})  # the start of some text, on one line
_CUT_LENGTH = 190  # a row's detail is cut at about this
_SHORTEST_IN_EXCERPT = 6
REMEMBERED = 512  # texts with their masked forms, since names and ids repeat


class Cleared(Struct, frozen=True):
    """What no rule matches, and has nothing that looks random. It may still repeat a secret from elsewhere."""

    texts: set[str] = set()
    excerpts: set[str] = set()  # which do not end in the start of a secret either
    arguments: set[bytes] = set()  # as `jsontext.dumps` writes them


class ExportRedactor:
    """Remembers what it has found, so a later value is cleared of an earlier one's secrets too."""

    def __init__(
        self,
        redactor: Redactor,
        check_cancelled: CheckCancelled = never_cancel,
        lists_leftovers: bool = False,
        cleared: Cleared | None = None,
    ) -> None:
        self._cleared = cleared or Cleared()
        self.memory, self._check_cancelled = redactor.memory or Memory(), check_cancelled
        self._whole: set[str] = set()
        self._perhaps_cut: set[str] = set()
        self._learner = redactor.remembering(self.memory)
        self._redactor = self._learner.noting(self._whole.add)
        self._known_only = self._redactor.known_only()
        self._for_excerpts = self._learner.noting(self._perhaps_cut.add)
        self._for_ids = Redactor().noting(self._whole.add)
        self._ids: set[str] = set()
        self._leftovers = Leftovers() if lists_leftovers else None

    @property
    def count(self) -> int:
        """The number of different secrets that were removed."""
        return count_secrets(self._whole, self._perhaps_cut)

    def leftovers(self) -> list[Leftover]:
        """Return the random-looking strings that were left in, except the ids of sessions and calls."""
        mask = self._learner.known_only().text
        found = (each for each in self._leftovers.listed() if each.text not in self._ids) if self._leftovers else ()
        return [Leftover(text, mask(before)) for text, before in found if mask(text) == text]

    def learn_secrets(self, events: Iterable[Event]) -> None:
        """Learn the secrets in events that are not exported. Only those that then appear in the export are counted."""
        for event in events:
            for _, text in texts_of(event):
                self._learner.learn(text)

    def redact(self, value: T) -> T:
        """Return a copy of nested structs, containers and JSON, with every string in it redacted."""
        for masks in self.passes():
            value = masked(value, masks)
        return value

    def passes(self) -> Iterator[Masks]:
        """Yield the masks of each pass. Apply one to everything before asking for the next."""
        yield Masks(self._first_pass, self._in_arguments)
        if self._whole or self.memory.version:
            yield everywhere(self._second_pass())

    def _first_pass(self, text: str, field: str) -> str:
        self._check_cancelled()
        if field in _IDS:
            self._ids.add(text)
            return self._for_ids.text(text)
        if field == "detail" and text in self._cleared.excerpts:
            return self._for_the_second_pass(text)
        if field in _EXCERPTS:
            return masked_excerpt(self._for_excerpts, text, field)
        if text in self._cleared.texts:
            return self._for_the_second_pass(text)
        return self._left_in(self._redactor.value(text), field)

    def _for_the_second_pass(self, cleared: T) -> T:
        """Pass over a value that is cleared, unless it may spell out a secret that is known only by its fingerprint.

        That must be learned before the second pass, which could not otherwise tell its start in an excerpt.
        """
        return cast(T, self._known_only.value(cleared)) if self.memory.is_seeking else cleared

    def _in_arguments(self, arguments: Any) -> Any:
        if self._cleared.arguments and jsontext.dumps(arguments) in self._cleared.arguments:
            self._cleared.texts.update([each for each in arguments.values() if type(each) is str])  # for its changes
            return self._for_the_second_pass(arguments)
        redacted = self._redactor.value(arguments)
        return _in_json(self._left_in, redacted) if self._leftovers else redacted

    def _left_in(self, text: str, field: str) -> str:
        if self._leftovers and field != "log":  # a path that no export holds
            self._leftovers.add(text)
        return text

    def _second_pass(self) -> Mask:
        """Return the mask of the second pass.

        An excerpt has lost the name beside a secret, so there even an ordinary word is masked.
        """
        ordinary = {secret for secret in self._whole if not is_distinctive(secret)}
        in_excerpts = self._for_excerpts.knowing(
            each for each in ordinary if len(each) >= _SHORTEST_IN_EXCERPT
        ).known_only()

        def mask(text: str, field: str) -> str:
            self._check_cancelled()
            if field in _EXCERPTS:
                return MASK if text in ordinary else in_excerpts.cut(text)
            return text if field in _IDS else self._known_only.text(text)

        return mask


def masked_excerpt(redactor: Redactor, text: str, field: str) -> str:
    """Mask an excerpt. If it may have been cut short, then also the start of a secret at its end."""
    return redactor.cut(text) if field == "title" or len(text) >= _CUT_LENGTH else cast(str, redactor.value(text))


def with_strings_masked(masked_with: Callable[[Masks], T], strings: Iterable[str]) -> tuple[T, set[str]]:
    """Call `masked_with` to mask these exact strings. Return its result, and the strings that it met."""
    wanted, noted = set(strings), set[str]()
    memory = Memory()
    memory.add(wanted)
    redactor = Redactor(known=(each for each in wanted if not is_distinctive(each))).remembering(memory)
    redactor = redactor.known_only().noting(noted.add)
    result = masked_with(everywhere(lambda text, field: (redactor.cut if field in _EXCERPTS else redactor.text)(text)))
    merged = noted - wanted  # with a neighbour, or cut short
    return result, {each for each in wanted if each in noted or any(each in other for other in merged)}


def masked(value: T, masks: Masks) -> T:
    """Return a copy of nested structs, containers and JSON, with every string in it masked."""
    return cast(T, _walk(value, "", cache(masks.text), masks.data))


def everywhere(mask: Mask) -> Masks:
    """Return masks that treat every string alike, the names in JSON among them."""
    return Masks(mask, partial(_in_json, lru_cache(REMEMBERED)(mask)))


@cache
def _fields_to_redact(shape: type[Struct]) -> list[str]:
    return [field.name for field in fields(shape) if field.name not in _OWN_FIELDS and not _is_textless(field.type)]


def _is_textless(annotation: Any) -> bool:
    return _TEXTLESS_TYPES.issuperset(get_args(annotation) if isinstance(annotation, UnionType) else [annotation])


def _walk(value: Any, field: str, mask: Mask, mask_json: Callable[[Any], Any]) -> Any:
    if type(value) is Review:  # the rest of it is in our own words
        reason, *warnings = (_walk(each, "", mask, mask_json) for each in (value.reason, *value.warnings))
        return replace(value, feedback=mask(value.feedback, ""), reason=reason, warnings=tuple(warnings))
    if isinstance(value, Struct):
        for name in _fields_to_redact(type(value)):
            if item := getattr(value, name):
                new = mask(item, name) if type(item) is str else _walk(item, name, mask, mask_json)
                if new != item:
                    value = replace(value, **{name: new})
        return value
    if isinstance(value, str):
        return mask(value, field)
    if field == "arguments":  # the model's JSON, in which names are data too
        return mask_json(value)
    if field == "spans":
        return _by_field(list(value), mask, mask_json)
    if isinstance(value, dict):
        return {name: _walk(item, field, mask, mask_json) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)([_walk(item, field, mask, mask_json) for item in value])
    return value


def _by_field(spans: list[Span], mask: Mask, mask_json: Callable[[Any], Any]) -> list[Span]:
    """Mask spans in place, a field at a time. Most fields of most spans are empty, and so are passed over in C."""
    for name in _fields_to_redact(Span):
        items = list(map(attrgetter(name), spans))
        for at, item in compress(enumerate(items), items):
            new = mask(item, name) if type(item) is str else _walk(item, name, mask, mask_json)
            if new != item:
                spans[at] = replace(spans[at], **{name: new})
    return spans


def _in_json(mask: Mask, value: Any) -> Any:
    if isinstance(value, str):
        return mask(value, "")
    if isinstance(value, dict):
        return {mask(name, ""): _in_json(mask, item) for name, item in value.items()}
    return [_in_json(mask, item) for item in value] if isinstance(value, list) else value
