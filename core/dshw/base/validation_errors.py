"""Explains in plain words why a value that a user wrote does not fit its type.

A value is quoted back only if it is a misspelt choice, since any other may be a key pasted in the wrong place.
"""

from collections.abc import Iterator
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from msgspec import inspect as kinds

from dshw.base.errors import DshwError, Problem, closest, problem


def conversion_error(
    value: Any, shape: Any, path: Path | str, key: str, *, code: str, strict: bool
) -> DshwError | None:
    """Return the error for the innermost part of `value` that does not convert to `shape`, or None."""
    try:
        msgspec.convert(value, shape, strict=strict)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        refusal = error
    else:
        return None
    for part, part_shape, step in _parts(value, shape):
        if found := conversion_error(part, part_shape, path, (key + step).removeprefix("."), code=code, strict=strict):
            return found
    wrong = _problem(value, kinds.type_info(shape), key, refusal)
    return DshwError(code, wrong.template, **{"path": str(path), "key": key or "(top level)"} | wrong.params)


def unknown_choice(word: str, choices: list[str]) -> Problem:
    """Return the problem of `word` not being among `choices`. The caller must add `path` and `key`."""
    if guess := closest(word, choices):
        return problem("bad_config", "{path}: {key}: unknown {word!r}. Did you mean {guess!r}?", word=word, guess=guess)
    return problem(
        "bad_config", "{path}: {key}: unknown {word!r}. Choose from: {choices}.", word=word, choices=", ".join(choices)
    )


def _parts(value: Any, shape: Any) -> Iterator[tuple[Any, Any, str]]:
    origin, arguments = get_origin(shape), get_args(shape)
    if origin in (Annotated, Union, UnionType):
        for member in arguments:
            yield from _parts(value, member)
    elif origin in (tuple, list, frozenset) and isinstance(value, list):
        yield from ((item, arguments[0], f"[{index}]") for index, item in enumerate(value))
    elif origin is dict and isinstance(value, dict):
        yield from ((item, arguments[1], f".{name}") for name, item in value.items())
    elif isinstance(shape, type) and issubclass(shape, msgspec.Struct) and isinstance(value, dict):
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(shape)}
        yield from ((item, fields[name], f".{name}") for name, item in value.items() if name in fields)


def _problem(value: Any, kind: kinds.Type, key: str, refusal: Exception, example: str = "") -> Problem:
    match kind:
        case kinds.UnionType(types=(usual, *_)):
            return _problem(value, usual, key, refusal)
        case kinds.Metadata(type=inner, extra_json_schema=extra):
            return _problem(value, inner, key, refusal, *(extra or {}).get("examples", ())[:1])
        case kinds.StructType() if isinstance(value, dict):
            return _section_problem(value, kind, key, refusal)
        case kinds.LiteralType(values=choices) if isinstance(value, bool):  # as YAML reads `off` and `no`
            return problem("bad_config", "{path}: {key} must be one of: {all}.", all=", ".join(map(str, choices)))
        case kinds.LiteralType(values=choices):
            return unknown_choice(str(value), [str(choice) for choice in choices])
        case kinds.IntType() | kinds.FloatType():
            return _number_problem(value, kind)
        case kinds.StrType() if isinstance(value, str):
            return _text_problem(value, kind, example)
        case kinds.StrType():
            return problem("bad_config", "{path}: {key} must be one piece of text. Try it in quotes.")
        case kinds.BoolType():
            return problem("bad_config", "{path}: {key} must be true or false.")
        case kinds.DateType():
            return problem("bad_config", "{path}: {key} must be a date, such as 2026-01-31.")
        case kinds.CollectionType(max_length=int(most)) if isinstance(value, list) and value:
            return problem("bad_config", "{path}: {key} may have at most {most} entries.", most=most)
        case kinds.CollectionType():
            return problem("bad_config", "{path}: {key} must be a list, such as [a, b].")
    return problem("bad_config", "{path}: {key} must hold names with their values, as in name: value.")


def _section_problem(value: dict[Any, Any], kind: kinds.StructType, key: str, refusal: Exception) -> Problem:
    names = [field.encode_name for field in kind.fields]
    for name in value:
        if kind.forbid_unknown_fields and name not in names:
            found = unknown_choice(str(name), names)
            return problem(found.code, found.template, key=f"{key}.{name}".removeprefix("."), **found.params)
    for field in kind.fields:
        if field.required and field.encode_name not in value:
            return problem("bad_config", "{path}: {key} is missing.", key=f"{key}.{field.encode_name}".lstrip("."))
    if isinstance(refusal.__cause__, DshwError):  # the section's own check, in its own words
        return problem("bad_config", "{path}: {key}: {why}", why=refusal.__cause__.problem)
    return problem("bad_config", "{path}: {key} must hold names with their values, as in name: value.")


def _number_problem(value: Any, kind: kinds.IntType | kinds.FloatType) -> Problem:
    try:
        number = float(str(value))
    except ValueError:
        return problem("bad_config", "{path}: {key} must be a number.")
    if kind.ge is not None and not number >= kind.ge:
        return problem("bad_config", "{path}: {key} must be at least {bound}.", bound=f"{kind.ge:.15g}")
    if kind.gt is not None and not number > kind.gt:
        return problem("bad_config", "{path}: {key} must be more than {bound}.", bound=f"{kind.gt:.15g}")
    if kind.le is not None and not number <= kind.le:
        return problem("bad_config", "{path}: {key} must be at most {bound}.", bound=f"{kind.le:.15g}")
    if isinstance(kind, kinds.IntType):
        return problem("bad_config", "{path}: {key} must be a whole number.")
    return problem("bad_config", "{path}: {key} must be a number.")


def _text_problem(text: str, kind: kinds.StrType, example: str) -> Problem:
    if not text.strip():
        return problem("bad_config", "{path}: {key} must not be empty.")
    if kind.max_length is not None and len(text) > kind.max_length:
        return problem("bad_config", "{path}: {key} may have at most {most} characters.", most=kind.max_length)
    if example:
        return problem("bad_config", "{path}: {key} must be written like {example}.", example=example)
    return problem("bad_config", "{path}: {key} holds characters that it may not.")
