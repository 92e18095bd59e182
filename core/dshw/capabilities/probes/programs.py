"""Programs on PATH. There are thousands, so only those that we or the user can describe become entries."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files
from typing import NamedTuple

from dshw.base.errors import DshwError
from dshw.base.programs import find_program, search_path
from dshw.capabilities.entry import Capability
from dshw.capabilities.probes import probe
from dshw.capabilities.probes.probe import ProbeResult, Source

_VERSION = re.compile(r"\d+(?:\.\d+)+")
_COMMAND = re.compile(r"\w[\w.+-]{1,63}")


class KnownProgram(NamedTuple):
    commands: tuple[str, ...]  # the first that is there counts
    example: str
    description: str
    tells_version: bool = False


@cache
def known_programs() -> list[KnownProgram]:
    lines = files(__package__).joinpath("programs.txt").read_text("utf-8").splitlines()
    rows = (line.split(" | ") for line in lines if not line.startswith("#"))
    return [KnownProgram(tuple(names.lstrip("*").split()), call, about, names[0] == "*") for names, call, about in rows]


def sources(described: Mapping[str, str]) -> Iterator[Source]:
    own = [KnownProgram((name,), name, description) for name, description in described.items()]
    present = _names_on_path()
    for program in [*own, *(each for each in known_programs() if each.commands[0] not in described)]:
        for name in program.commands:
            if name.lower() in present and (path := find_program(name)):
                stamp = f"{path} {probe.stamp(path)} {probe.digest(program)}"
                yield Source(name, stamp, partial(_read, program, name, path))
                break


def by_name(name: str) -> Capability | None:
    """Return an entry for any program on PATH with exactly this name."""
    path = find_program(name) if _COMMAND.fullmatch(name) else None
    return Capability(type="tool", name=name, source=path, call=name) if path else None


def _names_on_path() -> set[str]:
    """Return the names of all files on PATH. Listing each folder is quicker than looking for each program."""
    names: set[str] = set()
    for folder in search_path():
        with suppress(OSError):
            names.update(os.listdir(folder))  # noqa: PTH208
    return {name.lower().rpartition(".")[0] if os.name == "nt" else name.lower() for name in names}


def _read(program: KnownProgram, name: str, path: str) -> Iterator[ProbeResult]:
    version = None
    if program.tells_version:
        try:
            version = _VERSION.search(probe.output_of(name, "-version" if name == "ffmpeg" else "--version"))
        except DshwError as error:
            yield error.problem
    yield Capability(
        type="tool",
        name=name,
        description=program.description,
        source=path,
        call=program.example if name == program.commands[0] else f"{name} --help",
        version=version[0] if version else "",
    )
