"""Loads `config.yaml`. An error names the key and suggests the right one."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from dshw.base.errors import DshwError, closest
from dshw.base.paths import config_dir
from dshw.base.settings import Config

T = TypeVar("T")


def config_path() -> Path:
    return config_dir() / "config.yaml"


def load_config(path: Path | None = None) -> Config:
    path = path or config_path()
    if not path.exists():
        return Config()
    from dshw.base.yamlfile import read_yaml

    return as_shape(read_yaml(path) or {}, Config, path)


def as_shape(written: Any, shape: type[T], path: Path, key: str = "") -> T:
    """What a person wrote at `key` of a file, as a typed value."""
    written = _without_blanks(written)
    try:
        return msgspec.convert(written, shape, strict=False)
    except msgspec.ValidationError as error:
        _check_names(written, msgspec.inspect.type_info(shape), key, path)
        why, _, where = str(error).partition(" - at ")
        key = (key + re.sub(r"^`\$|`$", "", where)).removeprefix(".") or "(top level)"
        raise DshwError("bad_config", "{path}: {key}: {why}", path=str(path), key=key, why=why) from error


def unknown_name(path: Path, key: str, word: str, choices: list[str]) -> DshwError:
    """The error for `word`, found at `key`, not being one of `choices`."""
    facts = {"path": str(path), "key": key, "word": word}
    if guess := closest(word, choices):
        return DshwError("bad_config", "{path}: {key}: unknown {word!r}. Did you mean {guess!r}?", guess=guess, **facts)
    return DshwError(
        "bad_config", "{path}: {key}: unknown {word!r}. Choose from: {choices}.", choices=", ".join(choices), **facts
    )


def _without_blanks(value: Any) -> Any:
    """A key with nothing after it, as when its entries are commented out, means the default."""
    if isinstance(value, dict):
        return {key: _without_blanks(item) for key, item in value.items() if item is not None}
    return [_without_blanks(item) for item in value] if isinstance(value, list) else value


def _check_names(value: Any, shape: "msgspec.inspect.Type", key: str, path: Path) -> None:
    """Raise for the first misspelt key or choice, since msgspec does not say what would have been right."""
    kinds = msgspec.inspect
    if isinstance(shape, kinds.UnionType):
        for member in shape.types:
            _check_names(value, member, key, path)
    elif isinstance(shape, kinds.StructType) and isinstance(value, dict):
        fields = {field.encode_name: field.type for field in shape.fields}
        for name, item in value.items():
            inner = f"{key}.{name}".removeprefix(".")
            if name not in fields:
                raise unknown_name(path, inner, str(name), list(fields))
            _check_names(item, fields[name], inner, path)
    elif isinstance(shape, kinds.VarTupleType) and isinstance(value, list):
        for index, item in enumerate(value):
            _check_names(item, shape.item_type, f"{key}[{index}]", path)
    elif isinstance(shape, kinds.LiteralType) and value is not None and value not in shape.values:
        raise unknown_name(path, key, str(value), [str(choice) for choice in shape.values])
