"""Finds a setting by its dotted name, and reads a value that was typed for it."""

import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect as kinds

from dshw.base.errors import DshwError
from dshw.base.text import encodable
from dshw.base.yaml_hints import parse_settings
from dshw.settings import Config
from dshw.settings.loading import config_path, unknown_name
from dshw.setup.yaml_edit import Keys, value_at

_PLACE = re.compile(r"\[([0-9]+)\]")


class Setting(NamedTuple):
    """A place in `config.yaml`, and the types that may stand there."""

    keys: Keys
    types: tuple[kinds.Type, ...]

    @property
    def name(self) -> str:
        return name_of(self.keys)

    @property
    def choices(self) -> tuple[Any, ...]:
        """Every value that it takes, if they can be listed."""
        match self.types[0]:
            case kinds.BoolType():
                return False, True
            case kinds.LiteralType(values=values):
                return values
        return ()

    def value_in(self, config: Config) -> Any:
        return value_at(msgspec.json.decode(msgspec.json.encode(config)), self.keys)

    def read(self, typed: str) -> Any:
        """Return the value that `typed` stands for. Nothing, or `null`, is None, which stands for the default.

        Text is taken as it is, so that a Windows path or a `#` needs no quotes. All else is YAML.
        """
        if typed.strip() in ("", "null"):
            return None
        takes_text = isinstance(self.types[0], kinds.StrType | kinds.LiteralType)
        if takes_text and not (len(self.types) > 1 and re.fullmatch(r"\[.*\]", typed.strip())):
            return typed.strip()
        parent, _, name = self.name.rpartition(".")
        # Under its own name, a redaction pattern gets the checks that it would get in the file.
        keys = (parent, name) if self.name == "redaction.patterns" else ("value",)
        line = f"{parent}: {{{name}: {typed}}}" if len(keys) > 1 else f"value: {typed}"
        return value_at(parse_settings(encodable(line).encode(), Path(self.name)), keys)


def name_of(keys: Keys) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).removeprefix(".")


def setting_named(name: str) -> Setting:
    """Look up a name such as `judge.repeats`, `judge.models[0].model` or `judge.models.0.model`."""
    words, found = _PLACE.sub(r".\1", name.strip()).split("."), Setting((), (_shape(),))
    while words:
        word = words.pop(0)
        key: str | int = word
        match found.types[0]:
            case kinds.StructType(fields=fields):
                members = {field.encode_name: field.type for field in fields}
                if word not in members:
                    raise unknown_name(config_path(), name_of((*found.keys, word)), word, list(members))
                inner = members[word]
            case kinds.VarTupleType(item_type=inner):
                if not word.isdecimal():
                    said = "{key} is a list. Name an entry by its place, as in {key}[0]."
                    raise DshwError("bad_config", said, key=found.name)
                key = int(word)
            case kinds.DictType(value_type=inner) if word:
                if isinstance(inner, kinds.StrType):  # the name of a program may have a dot
                    key, words = ".".join([word, *words]), []
            case kinds.AnyType() as inner:
                pass
            case _:
                raise DshwError("bad_config", "{key} has no setting {word!r} under it.", key=found.name, word=word)
        found = Setting((*found.keys, key), _alternatives(inner))
    return found


@cache
def _shape() -> kinds.Type:
    return kinds.type_info(Config)


def _alternatives(kind: kinds.Type) -> tuple[kinds.Type, ...]:
    match kind:
        case kinds.Metadata(type=inner):
            return _alternatives(inner)
        case kinds.UnionType(types=types):
            return tuple(each for member in types for each in _alternatives(member))
        case kinds.NoneType():
            return ()
    return (kind,)
