"""JSON as JavaScript reads it: 5.0 is 5, and bad UTF-8 or half a surrogate pair is no fault."""

import json
import math

import msgspec

_SAFE_INTEGERS = 2**53


def parse(line: bytes) -> object:
    """Parse a line as JavaScript would, or raise ValueError."""
    try:
        return DECODER.decode(line.decode(errors="replace"))
    except RecursionError:
        raise ValueError("too deep") from None


def parse_quickly(line: bytes) -> object:
    """Like `parse`, for what msgspec is to check: half a surrogate pair becomes `?`, and 5.0 may stay a float."""
    try:
        return msgspec.json.decode(line)
    except (ValueError, RecursionError):
        return parse(as_utf8(parse(line)))


def as_utf8(value: object) -> bytes:
    """Convert what `parse` returned into a form that msgspec accepts."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _number(text: str) -> int | float | None:
    number = float(text)
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < _SAFE_INTEGERS else number


def _reject(constant: str) -> None:
    raise ValueError(constant)


DECODER = json.JSONDecoder(parse_float=_number, parse_constant=_reject)
