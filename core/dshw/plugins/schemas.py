"""The part of JSON Schema that the harness takes for a tool's output, and whether a value fits such a schema."""

from collections.abc import Iterator
from typing import Any

from dshw.base.errors import Problem, problem
from dshw.plugins.values import SOME_STRING, UNDEFINED, UNKNOWN, JsFunction

_SCALARS = ("string", "number", "integer", "boolean", "null")
_TYPES = ("object", "array", *_SCALARS)
_ANNOTATIONS = ("description", "title", "default", "examples")
# The keywords that need a type, with the types that each suits.
_TYPED = {
    **dict.fromkeys(("properties", "required", "additionalProperties"), ("object",)),
    "items": ("array",),
    **dict.fromkeys(("enum", "const"), _SCALARS),
}
_KEYWORDS = ("type", "oneOf", *_TYPED)
_PYTHON_TYPES = {dict: "object", list: "array", str: "string", float: "number", int: "integer", bool: "boolean"}


def schema_faults(schema: Any, path: str = "output.schema") -> Iterator[Problem]:
    if schema is UNKNOWN:
        return
    if not isinstance(schema, dict):
        yield problem("bad_schema", "{path} must be a schema object; {{}} accepts anything.", path=path)
        return
    for key, value in schema.items():
        if key not in _KEYWORDS + _ANNOTATIONS:
            said = "{path}.{key} is not a supported keyword. Use only: {keywords}."
            yield problem("bad_schema", said, path=path, key=key, keywords=", ".join(_KEYWORDS + _ANNOTATIONS))
        elif key in ("description", "title") and not _is_a(value, "string"):
            yield _must_be(path, key, "string")
    if "oneOf" in schema:
        yield from _one_of_faults(schema, path)
    elif "type" in schema:
        yield from _typed_faults(schema, path)
    else:
        for key in filter(schema.__contains__, _TYPED):
            yield problem("bad_schema", "{path}.{key} needs a type beside it.", path=path, key=key)


def validation_problems(value: Any, schema: Any, path: str = "value") -> Iterator[Problem]:
    """Yield the reasons why the harness would reject `value` as output. `schema` must be valid."""
    schema = schema if isinstance(schema, dict) else {}
    if value is UNDEFINED or isinstance(value, JsFunction):
        yield problem("bad_output", "{path} is undefined or a function, which JSON cannot hold.", path=path)
    elif (kind := schema.get("type")) in _TYPES and not _is_a(value, kind):
        yield problem("bad_output", "{path} is not of the type {type}.", path=path, type=kind)
    elif _is_excluded(value, schema):
        yield problem("bad_output", "{path} is none of the values that the schema allows.", path=path)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from validation_problems(item, schema.get("items"), f"{path}[{index}]")
    elif isinstance(value, dict):
        yield from _object_problems(value, schema, path)


def _one_of_faults(schema: dict[str, Any], path: str) -> Iterator[Problem]:
    for key in filter(schema.__contains__, ("type", *_TYPED)):
        yield problem("bad_schema", "{path}.{key} is not supported beside oneOf.", path=path, key=key)
    if isinstance(choices := schema["oneOf"], list) and len(choices) >= 2:
        for index, choice in enumerate(choices):
            yield from schema_faults(choice, f"{path}.oneOf[{index}]")
    elif choices is not UNKNOWN:
        yield problem("bad_schema", "{path}.oneOf must be an array of at least two schemas.", path=path)


def _typed_faults(schema: dict[str, Any], path: str) -> Iterator[Problem]:
    kind = schema["type"]
    if isinstance(kind, list):
        yield problem("bad_schema", "{path}.type: type arrays are not supported. Use oneOf.", path=path)
    elif kind in _TYPES:
        for key in filter(schema.__contains__, _TYPED):
            if kind not in _TYPED[key]:
                yield problem(
                    "bad_schema", '{path}.{key} is not supported on type "{type}".', path=path, key=key, type=kind
                )
            elif schema[key] is not UNKNOWN:
                yield from _keyword_faults(schema, key, path)
    elif kind not in (UNKNOWN, SOME_STRING):
        yield problem("bad_schema", "{path}.type must be one of {types}.", path=path, types=", ".join(_TYPES))


def _keyword_faults(schema: dict[str, Any], key: str, path: str) -> Iterator[Problem]:
    kind, value = schema["type"], schema[key]
    if key == "items":
        yield from schema_faults(value, f"{path}.items")
    elif key == "properties" and isinstance(value, dict):
        for name, inner in value.items():
            yield from schema_faults(inner, f"{path}.properties.{name}")
    elif key == "required" and _is_list_of(value, "string"):
        declared = schema.get("properties", {})
        for name in value if isinstance(declared, dict) else ():
            if isinstance(name, str) and name not in declared:
                yield problem(
                    "bad_schema", "{path}.required names {name}, which is not in properties.", path=path, name=name
                )
    elif key == "enum" and not (value and _is_list_of(value, kind)):
        yield problem("bad_schema", "{path}.enum must be an array of one or more {type} values.", path=path, type=kind)
    elif key == "const" and (not _is_a(value, kind) or _is_excluded(value, {"enum": schema.get("enum")})):
        yield problem("bad_schema", "{path}.const does not fit the type or the enum.", path=path)
    elif key in ("properties", "required"):
        yield _must_be(path, key, "object" if key == "properties" else "array of strings")
    elif key == "additionalProperties" and not isinstance(value, bool):
        yield _must_be(path, key, "boolean")


def _object_problems(value: dict[str, Any], schema: dict[str, Any], path: str) -> Iterator[Problem]:
    required, declared = schema.get("required"), schema.get("properties", {})
    for name in required if isinstance(required, list) else ():
        if isinstance(name, str) and name not in value:
            yield problem("bad_output", "{path}.{name} is required, and missing.", path=path, name=name)
    for name, inner in value.items():
        if isinstance(declared, dict) and name not in declared and schema.get("additionalProperties") is False:
            yield problem("bad_output", "{path}.{name} is not among the schema's properties.", path=path, name=name)
        yield from validation_problems(
            inner, declared.get(name) if isinstance(declared, dict) else None, f"{path}.{name}"
        )


def _is_excluded(value: Any, schema: dict[str, Any]) -> bool:
    if isinstance(choices := schema.get("oneOf"), list):
        return all(any(validation_problems(value, choice)) for choice in choices)
    allowed = [schema["const"]] if "const" in schema else schema.get("enum")
    if not isinstance(allowed, list) or any(each in (UNKNOWN, SOME_STRING) for each in (value, *allowed)):
        return False
    return value not in allowed


def _is_a(value: Any, kind: str) -> bool:
    """Whether the value has this JSON type. An unknown value passes."""
    actual = "null" if value is None else "string" if value is SOME_STRING else _PYTHON_TYPES.get(type(value))
    return value is UNKNOWN or actual == kind or (actual, kind) == ("integer", "number")


def _is_list_of(value: Any, kind: str) -> bool:
    return isinstance(value, list) and all(_is_a(item, kind) for item in value)


def _must_be(path: str, key: str, kind: str) -> Problem:
    return problem("bad_schema", "{path}.{key} must be of the type {type}.", path=path, key=key, type=kind)
