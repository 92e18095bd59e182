"""Reads a JSON file that a person wrote, within the limits."""

from json import JSONDecodeError
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.files import read_text
from dshw.base.limits import CONFIG_BYTES, NESTING

T = TypeVar("T")


def read_json(path: Path) -> Any:
    try:
        return jsontext.loads(read_text(path, CONFIG_BYTES))
    except JSONDecodeError as error:
        raise DshwError(
            "bad_json", "{path}, line {line}: {why}", path=str(path), line=error.lineno, why=error.msg
        ) from error
    except jsontext.TooDeepError as error:
        raise DshwError(
            "too_deep", "{path} nests more than {levels} levels deep.", path=str(path), levels=NESTING
        ) from error
    except ValueError as error:  # a number of thousands of digits
        raise DshwError("bad_json", "{path}: {why}", path=str(path), why=str(error)) from error


def shaped(value: object, shape: type[T], path: Path) -> T:
    """`value`, which was read from `path`, as a `shape`. An error names the key."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        from dshw.base.misfits import misfit

        raise misfit(value, shape, path, "", code="bad_shape", strict=True) or error from error
