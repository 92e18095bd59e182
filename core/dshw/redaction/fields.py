"""Walks a parsed JSON value, and tells which of its strings are secrets by their place in it."""

import re
from collections.abc import Callable, Container
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from dshw.redaction import values
from dshw.redaction.names import Kind, kind_of_variable
from dshw.redaction.records import NAME_FIELD, VALUE_FIELD, kind_of_child
from dshw.redaction.spans import MASK

_NAME_FIELD = re.compile(NAME_FIELD)
_NAMED_BY_A_SIBLING = re.compile(f"{VALUE_FIELD}|data|stringData|result")
_LONGEST_NAME = 128


class Walker(NamedTuple):
    mask_text: Callable[[str], str]
    mask_whole: Callable[[str], str] | None  # None if names do not count
    clean: Container[str]  # strings that `mask_text` is known to leave as they are

    def walk(self, value: Any, kind: Kind = Kind.NONE) -> Any:
        if isinstance(value, str):
            if kind and self.mask_whole and _is_secret(value, kind):
                return self.mask_whole(value)
            return value if value in self.clean else self.mask_text(value)
        if isinstance(value, dict):
            return self._record(value, kind)
        if isinstance(value, list | tuple):
            return [self.walk(item, _kind_of_item(before) or kind) for before, item in pairwise([None, *value])]
        is_a_pin = kind and type(value) is int and (kind >= Kind.PASSWORD or (kind is Kind.SHORT and value >= 100_000))
        return self.mask_whole(str(value)) if is_a_pin and self.mask_whole else value

    def _record(self, record: dict[str, Any], parent: Kind) -> dict[str, Any]:
        result, clean = {}, self.clean
        for key, item in record.items():
            kind = _kind_of_key(key)
            if kind is None:
                kind = _kind_by_siblings(record, key)
            if parent and not kind:
                kind = parent if parent is Kind.EVERYTHING else kind_of_child(parent, key)
            is_plain = not kind and (type(item) is int or (type(item) is str and item in clean))  # as most are
            result[key if key in clean else self.mask_text(key)] = item if is_plain else self.walk(item, kind)
        return result


def kind_of_name(name: str) -> Kind:
    return kind_of_variable(name) if len(name) <= _LONGEST_NAME else Kind.NONE


@lru_cache(maxsize=4096)
def _kind_of_key(key: str) -> Kind | None:
    """Return the kind that a key gives its value, or None if the other fields of the record decide."""
    return kind_of_name(key) or (None if _NAMED_BY_A_SIBLING.fullmatch(key) else Kind.NONE)


def _kind_by_siblings(record: dict[str, Any], key: str) -> Kind:
    if key in ("data", "stringData"):
        return Kind.EVERYTHING if record.get("kind") == "Secret" else Kind.NONE
    if key == "result":  # Terraform's random_password
        return Kind.HINT if "special" in record else Kind.NONE
    if record.get("sensitive") is True or record.get("Type") == "SecureString":
        return Kind.PASSWORD
    names = (name for field, name in record.items() if isinstance(name, str) and _NAME_FIELD.fullmatch(field))
    return max(map(kind_of_name, names), default=Kind.NONE)


def _kind_of_item(before: object) -> Kind:
    """Return the kind of an item of a command line, going by the option before it."""
    return kind_of_name(before) if isinstance(before, str) and before[:2] == "--" and "=" not in before else Kind.NONE


def _is_secret(value: str, kind: Kind) -> bool:
    """Whether a parsed string is a secret. It is never code, so under a sure name it need not look like one."""
    if kind in (Kind.SECRET, Kind.PASSWORD, Kind.EVERYTHING):
        return value not in ("", MASK)
    return values.fits(kind, value)
