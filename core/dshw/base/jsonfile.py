"""Reads JSON that a person wrote, within the limits: a file, or one line of many."""

from json import JSONDecodeError
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.files import not_text, read_text
from dshw.base.limits import CONFIG_BYTES, NESTING

T = TypeVar("T")


def read_json(path: Path, limit: int = CONFIG_BYTES) -> Any:
    return parse_json(read_text(path, limit), path)


def parse_json(text: str, path: Path) -> Any:
    """Parse the text of a JSON file. `path` is used only in errors."""
    try:
        return jsontext.loads(text)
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


def parse_line(line: str | bytes, shape: type[T], place: str, code: str) -> T:
    """Parse one line of JSON Lines, which is always UTF-8. An error has this `code` and starts with `place`."""
    try:
        value = jsontext.loads(line if isinstance(line, str) else line.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise not_text(code, place, error) from error
    except JSONDecodeError as error:
        said = "{path}: each line must be one JSON object. At column {column}: {why}"
        raise DshwError(code, said, path=place, column=error.pos + 1, why=error.msg) from error
    except jsontext.TooDeepError as error:
        raise DshwError(code, "{path} nests more than {levels} levels deep.", path=place, levels=NESTING) from error
    except ValueError as error:
        raise DshwError(code, "{path}: {why}", path=place, why=str(error)) from error
    return shaped(value, shape, place, code)


def shaped(value: object, shape: type[T], path: Path | str, code: str = "bad_shape") -> T:
    """Convert `value`, which was read from `path`, to `shape`. An error names the key that is wrong."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        from dshw.base.validation_errors import conversion_error  # noqa: PLC0415 (msgspec.inspect is slow)

        raise conversion_error(value, shape, path, "", code=code, strict=True) or error from error
