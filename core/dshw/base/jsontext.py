"""Encodes and decodes JSON that may hold half a surrogate pair, which real logs contain and msgspec rejects."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import msgspec

from dshw.base.limits import NESTING

T = TypeVar("T")

# Making a decoder takes longer than decoding a short text.
_decoder: "Callable[[Any], msgspec.json.Decoder[Any]]" = cache(msgspec.json.Decoder)


class TooDeepError(ValueError):
    """The value nests past the limit."""


def dumps(value: object) -> bytes:
    """Encode `value` as compact JSON. `decode` reads it back."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()


def decode(data: bytes | str, shape: type[T]) -> T:
    """Decode JSON as a `shape`, or raise ValueError. It does not limit nesting, so untrusted text goes to `loads`."""
    try:
        return cast(T, _decoder(shape).decode(data))
    except ValueError:  # the standard parser is slower, but accepts half a surrogate pair
        return msgspec.convert(json.loads(data), shape)


def loads(text: str) -> Any:
    """Parse `text` into plain values. Raise ValueError if it is not JSON or nests past the limit."""
    if text.count("{") + text.count("[") <= NESTING:  # too few brackets to nest past it
        with suppress(ValueError):  # the standard parser accepts more, and has the last word
            return msgspec.json.decode(text)
    try:
        value = json.loads(text)
    except RecursionError:
        raise TooDeepError from None
    level = [value]
    for _ in range(NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return value
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    raise TooDeepError
