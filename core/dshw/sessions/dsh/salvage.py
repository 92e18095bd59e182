"""Fits parsed JSON to a struct as well as it can, naming each field that does not fit."""

from functools import cache
from typing import Any, TypeVar, cast

import msgspec
from msgspec import inspect

from dshw.base import jsontext

T = TypeVar("T")


def salvage(value: object, target: type[T], path: str, bad_fields: list[str]) -> T:
    """Build a `target` from `value`. A field that does not fit gets a default, and is added to `bad_fields`."""
    return cast(T, _fit(value, _shape(cast(type, target)), path, bad_fields))


@cache
def _shape(target: type) -> inspect.Type:
    return inspect.type_info(target)


def _fit(value: Any, shape: inspect.Type, path: str, bad_fields: list[str]) -> Any:
    options = shape.types if isinstance(shape, inspect.UnionType) else (shape,)
    for option in options:
        match option:
            case inspect.StructType() if isinstance(value, dict):
                return _fit_struct(value, option, path, bad_fields)
            case inspect.ListType() if isinstance(value, list):
                return [_fit(item, option.item_type, path, bad_fields) for item in value]
            case inspect.RawType():
                return msgspec.Raw(jsontext.dumps(value))
            case inspect.IntType() if type(value) is float and value.is_integer() and _accepts(option, int(value)):
                return int(value)  # JavaScript does not tell 5.0 from 5
        if _accepts(option, value):
            return value
    bad_fields.append(path)
    return _blank(shape)


def _fit_struct(value: dict[str, Any], shape: inspect.StructType, path: str, bad_fields: list[str]) -> Any:
    fields = {}
    for field in shape.fields:
        inner = f"{path}.{field.encode_name}".removeprefix(".")
        if field.encode_name in value:
            fields[field.name] = _fit(value[field.encode_name], field.type, inner, bad_fields)
        elif field.required:
            bad_fields.append(inner)
            fields[field.name] = _blank(field.type)
    return shape.cls(**fields)


def _accepts(shape: inspect.Type, value: object) -> bool:
    match shape:
        case inspect.IntType(ge=least, le=most):
            return type(value) is int and (least is None or value >= least) and (most is None or value <= most)
        case inspect.StrType(min_length=shortest):
            return isinstance(value, str) and len(value) >= (shortest or 0)
        case inspect.BoolType():
            return isinstance(value, bool)
        case inspect.DictType():
            return isinstance(value, dict)
        case inspect.NoneType():
            return value is None
    return isinstance(shape, inspect.AnyType)


def _blank(shape: inspect.Type) -> Any:
    match shape:
        case inspect.StructType():
            return _fit_struct({}, shape, "", [])
        case inspect.ListType():
            return []
        case inspect.DictType():
            return {}
        case inspect.IntType():
            return 0
        case inspect.StrType():
            return ""
        case inspect.BoolType():
            return False
    return None
