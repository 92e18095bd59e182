"""Reads each setting's type, default and description from `dshw.settings`, and makes the example file from them."""

import ast
import textwrap
from functools import cache
from inspect import getsource
from itertools import pairwise
from typing import NamedTuple

import msgspec
import yaml
from msgspec import inspect

from dshw.settings import Config
from dshw.settings.section import Section

HEADER = """\
## Settings for dshw. `dshw config` checks this file.
## To use a setting, remove the "# " before it and before the keys that it stands under.
## The value shown is the default, unless it is called an example."""


class Setting(NamedTuple):
    path: str  # such as `judge.models[].via`. `[]` is an item of a list, and `*` is any name
    field: inspect.Field
    description: str
    example: str  # as YAML, or empty
    members: list["Setting"]


def settings_of(section, prefix=""):
    """Return the settings of a section's class, each with those that stand under it."""
    found = []
    for field in inspect.type_info(section).fields:
        path = prefix + field.encode_name
        description, _, example = docstrings(section).get(field.name, "").partition(" Example: ")
        if not description:
            raise ValueError(f"{section.__name__}.{field.name} needs a docstring under it, to describe {path}")
        inner, step = item_type(field.type)
        members = settings_of(inner.cls, f"{path}{step}.") if isinstance(inner, inspect.StructType) else []
        found.append(Setting(path, field, description, example.strip("`"), members))
    return found


def flatten(settings):
    """Yield each setting, followed by those under it."""
    for setting in settings:
        yield setting
        yield from flatten(setting.members)


def item_type(kind):
    """Return the type inside an optional value, a list or a map, and what stands for it in a path."""
    match kind:
        case inspect.UnionType(types):
            return types[0], ""
        case inspect.VarTupleType(item_type=item):
            return item, "[]"
        case inspect.DictType(value_type=value):
            return value, ".*"
    return kind, ""


@cache
def docstrings(section):
    """Return the docstring of each field, including inherited ones. Python keeps them only in the source."""
    found = {} if section.__base__ is Section else dict(docstrings(section.__base__))
    for pair in pairwise(ast.parse(getsource(section)).body[0].body):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = " ".join(text.split())
    return found


def example_file():
    """Return the text of `config.example.yaml`, in which every setting is commented out."""
    return "\n\n".join([HEADER, *("\n".join(example_lines(setting)) for setting in settings_of(Config))]) + "\n"


def example_lines(setting, indent=""):
    field = setting.field
    notes = [setting.description]
    if isinstance(field.type, inspect.LiteralType):
        notes.append(f"One of: {', '.join(field.type.values)}.")
    if setting.example:
        notes.append("For example:")
    yield from (
        f"## {indent}{line}" for line in textwrap.wrap(" ".join(notes), 96 - len(indent), break_on_hyphens=False)
    )
    if isinstance(field.type, inspect.StructType):
        yield f"# {indent}{field.encode_name}:"
        for member in setting.members:
            yield from example_lines(member, indent + "  ")
    else:
        yield from (f"# {indent}{line}" for line in as_yaml(field.encode_name, shown_value(setting)))


def shown_value(setting):
    if setting.example:
        return yaml.safe_load(setting.example)
    default = setting.field.default
    return None if default in (msgspec.NODEFAULT, ()) else msgspec.to_builtins(default)


def as_yaml(key, value):
    """Return the lines of `key: value`, with a list of plain values on one line."""
    if value is None:
        return [f"{key}:"]
    if not isinstance(value, dict | list | tuple):
        return yaml.safe_dump({key: value}).splitlines()
    first, *rest = yaml.safe_dump({key: value}, default_flow_style=None, sort_keys=False, width=120).splitlines()
    return [first, *(f"  {line}" if line.startswith("-") else line for line in rest)]
