"""What is known about the value of an expression without running the program."""

import ast
from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from dshw.shell.command import ShellCommand, printed_by, sources
from dshw.shell.listings import narrowed
from dshw.shell.placeholders import SOME, UNKNOWN
from dshw.shell.words import combine

PATH = "pathlib.Path"
FETCH = "fetch"  # the program of a command that stands for a request made by a library
_DOWNLOADS = frozenset({FETCH, "curl", "wget"})
_MOST_PARTS = 500
_MOST_TEXTS = 1_000

Variables = ChainMap[str, "Value"]


@dataclass(slots=True, eq=False)
class Function:
    definition: ast.FunctionDef | ast.AsyncFunctionDef
    closure: Variables


@dataclass(slots=True, eq=False)
class Value:
    """With no arguments, a value about which nothing is known."""

    texts: list[str] = field(default_factory=lambda: [UNKNOWN])  # each text that it may be, as words of a shell
    name: str = ""  # the dotted name by which it was reached from a module, such as `requests.Session.post`
    items: "list[Value] | None" = None  # of a list whose length is known
    fields: "dict[str, Value]" = field(default_factory=dict)
    function: Function | None = None
    receiver: "Value | None" = None  # the object of which it is an attribute
    truth: bool | None = None  # known only for a constant
    is_many: bool = False  # a collection of unknown length, whose members are `texts`
    is_class: bool = False

    @property
    def is_plain(self) -> bool:
        return self.items is None and not self.fields and self.function is None

    @property
    def constant(self) -> str | None:
        """Its text, if it has only one and that is known."""
        return self.texts[0] if len(self.texts) == 1 and UNKNOWN not in self.texts[0] else None

    def members(self) -> "list[Value]":
        """What a loop over it would give."""
        if self.items:
            return self.items
        if self.fields:
            return [text(key) for key in self.fields]
        return [Value(self.texts, self.name)]

    def spread(self) -> "list[Value]":
        """What `*value` would give."""
        return self.members() if self.items is None else self.items

    def words(self) -> list[str]:
        """As the arguments of a command."""
        return [word for item in self.items for word in item.texts] if self.items is not None else self.texts

    def origins(self) -> list[ShellCommand]:
        """The commands whose output it holds, at any depth."""
        return [origin for part in self._parts() for word in part.texts for origin in sources(word)]

    def _parts(self) -> "Iterator[Value]":
        waiting = [self]
        for _ in range(_MOST_PARTS):  # a container may hold itself
            if not waiting:
                return
            yield (part := waiting.pop())
            waiting += (part.items or [])[:_MOST_PARTS]
            waiting += part.fields.values()


def text(word: str) -> Value:
    return Value([word], truth=None if UNKNOWN in word else bool(word))


def number() -> Value:
    """A number, a time or a random name. Its value does not matter, but it is harmless in a path."""
    return Value(["0"])


def nothing() -> Value:
    return Value([], truth=False)


def holding(values: Iterable[Value], name: str = "") -> Value:
    """An unknown value that contains all of these, as an encoding of them does."""
    return _made_by([origin for value in values for origin in value.origins()], name)


def derived(values: Iterable[Value], name: str = "") -> Value:
    """An unknown value computed from these. Part of a download is still one, but a field of a secret file is not."""
    origins = [origin for value in values for origin in value.origins()]
    return _made_by([origin for origin in origins if origin.program in _DOWNLOADS], name)


def _made_by(origins: list[ShellCommand], name: str) -> Value:
    return Value([printed_by(UNKNOWN, origins) if origins else UNKNOWN], name)


def either(values: Sequence[Value]) -> Value:
    """A value that may be any one of these."""
    if not values:
        return Value()
    if all(value is values[0] for value in values):
        return values[0]
    richest = next((value for value in reversed(values) if not value.is_plain), None)
    richest = richest or next((value for value in reversed(values) if value.name or value.is_many), values[-1])
    texts = list({(word, sources(word)): word for value in values for word in value.texts}.values())
    return replace(richest, texts=texts if len(texts) <= _MOST_TEXTS else [UNKNOWN], truth=None)


def concatenated(values: Sequence[Value]) -> Value:
    return Value(
        combine([(value.texts or [UNKNOWN]) if value.is_plain else holding([value]).texts for value in values])
    )


def filtered(value: Value) -> Value:
    """What is left of a folder's entries after a test that picks some of them."""
    if not any(word.endswith(("*", "*.*")) for word in value.texts):
        return value
    return replace(
        value, texts=[narrowed(word.removesuffix(".*") if word.endswith("*.*") else word) for word in value.texts]
    )


def is_listed(word: str) -> bool:
    """Whether a word stands for entries of a folder."""
    return "*" in word or SOME in word
