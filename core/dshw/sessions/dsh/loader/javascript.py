"""JSON as JavaScript reads it: 5.0 is 5, and bad UTF-8 or half a surrogate pair is no fault."""

import json
import math

_SAFE_INTEGERS = 2**53


def parse(line: bytes) -> object:
    """Parse a line as JavaScript would, or raise ValueError."""
    try:
        return json.loads(line.decode(errors="replace"), parse_float=_number, parse_constant=_reject)
    except RecursionError:
        raise ValueError("too deep") from None


def as_utf8(value: object) -> bytes:
    """Convert what `parse` returned into a form that msgspec accepts."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _number(text: str) -> int | float | None:
    number = float(text)
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < _SAFE_INTEGERS else number


def _reject(constant: str) -> None:
    raise ValueError(constant)
