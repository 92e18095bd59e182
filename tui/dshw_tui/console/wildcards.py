"""Expands `*`, `?` and `~` in the names of files, which the shells of Windows leave to the program.

click could do so too, but for every argument: filters, prompts, and the command given to `guard check`.
"""

import glob
import sys
from pathlib import Path
from typing import TypeVar

import click

from dshw.base.paths import expand_user

Name = TypeVar("Name", str, Path)


def expand_wildcards(_ctx: click.Context, _param: click.Parameter, names: tuple[Name, ...]) -> tuple[Name, ...]:
    """The callback of an argument that takes many files. A name that matches nothing stays as it is."""
    if sys.platform != "win32":
        return names
    return tuple(type(name)(each) for name in names for each in _matches(str(name)) or [str(name)])


def _matches(name: str) -> list[str]:
    if not (name.startswith("~") or {"*", "?"} & set(name)):
        return []
    pattern = str(expand_user(name)).replace("[", "[[]")  # brackets are ordinary in a name there
    return sorted(glob.glob(pattern), key=str.lower)  # noqa: PTH207 (pathlib takes no absolute pattern)
