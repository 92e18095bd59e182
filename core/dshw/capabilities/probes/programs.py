"""Programs on PATH, as the machine describes them. For the standard ones we add the words that people use."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from dshw.base.errors import DshwError
from dshw.base.programs import search_path
from dshw.capabilities.entry import Capability
from dshw.capabilities.probes import probe
from dshw.capabilities.probes.manuals import Manuals
from dshw.capabilities.probes.packages import Packages
from dshw.capabilities.probes.probe import ProbeResult, Source

_VERSION = re.compile(r"\d+(?:\.\d+)+")
_COMMAND = re.compile(r"\w[\w.+-]{0,63}")
_VARIANT = re.compile(r"[-_.].*[-_.]|[-.]\d+$")
_WINDOWS = sys.platform == "win32"
_WINDOWS_SUFFIXES = (".exe", ".com", ".bat", ".cmd", ".ps1")
_WINDOWS_DRIVE = re.compile(r"/mnt/[a-z]/(?:Windows|Program Files|Users)", re.I)
_OTHERWISE_ON_WINDOWS = frozenset(
    {"find", "timeout", "convert", "expand"}
)  # its own programs of these names do other jobs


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


@cache
def _uses() -> dict[str, tuple[str, ...]]:
    """Map the commands of the standard packages to what they are used for."""
    lines = files(__package__).joinpath("uses.txt").read_text("utf-8").splitlines()
    uses: dict[str, tuple[str, ...]] = {}
    for names, *said in (re.split(r" ?[|;；] ?", line) for line in lines if line and not line.startswith("#")):
        uses |= {name: (*uses.get(name, ()), *filter(None, said)) for name in names.split()}
    return uses


def sources(described: Mapping[str, str], *, everyday: bool) -> Iterator[Source]:
    """Yield either the programs that we or the user describe, or all the others."""
    own = [KnownProgram((name,), name, description) for name, description in described.items()]
    listed = [*own, *(each for each in known_programs() if each.commands[0] not in described)]
    present = _on_path({os.path.normcase(name) for each in listed for name in each.commands} if everyday else None)
    reader = _Reader()
    known: dict[str, KnownProgram] = {}
    for program in listed:
        if name := next((name for name in map(os.path.normcase, program.commands) if name in present), None):
            known.setdefault(name, program)
    for name, (path, stamp) in present.items():
        if (ours := known.get(name)) and not (_WINDOWS and name in _OTHERWISE_ON_WINDOWS and name not in described):
            if everyday:
                yield Source(name, f"{stamp} {probe.digest(ours)}", partial(reader.known, ours, name, path))
        elif not everyday:
            yield Source(name, stamp, partial(reader.other, name, path))


def _on_path(only: set[str] | None) -> dict[str, tuple[str, str]]:
    """Return each command's path and stamp. Listing the folders is far quicker than looking for each program."""
    found: dict[str, tuple[str, str]] = {}
    for folder in search_path():
        with suppress(OSError), os.scandir(folder) as files:
            for file in files:
                name = os.path.splitext(file.name)[0].lower() if _WINDOWS else file.name  # noqa: PTH122
                is_wanted = name not in found and (only is None or name in only)
                if is_wanted and _COMMAND.fullmatch(name) and (stamp := _stamp_if_program(file)):
                    found[name] = file.path, stamp
    return found


def _stamp_if_program(file: os.DirEntry[str]) -> str | None:
    suffix = os.path.splitext(file.name)[1].lower()  # noqa: PTH122
    if _WINDOWS_DRIVE.match(file.path):  # under WSL every file there is executable, and slow to ask about
        return file.path if suffix in ("", ".exe") and file.is_file() else None
    try:
        status = file.stat()
    except OSError:  # a broken link
        return None
    runs = suffix in _WINDOWS_SUFFIXES if _WINDOWS else status.st_mode & 0o111
    return f"{file.path} {status.st_size}:{status.st_mtime_ns}" if runs and S_ISREG(status.st_mode) else None


class _Reader:
    def __init__(self) -> None:
        self._manuals, self._packages = Manuals(), Packages()

    def known(self, program: KnownProgram, name: str, path: str) -> Iterator[ProbeResult]:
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
            details=" ".join(self._manuals.about(_real(path))).strip(),
            triggers=_uses().get(name, ()),
            source=path,
            call=program.example if name == os.path.normcase(program.commands[0]) else f"{name} --help",
            version=version[0] if version else "",
        )

    def other(self, name: str, path: str) -> Iterator[Capability]:
        summary, details = self._manuals.about(_real(path))
        uses = () if _WINDOWS and name in _OTHERWISE_ON_WINDOWS else _uses().get(name, ())
        yield Capability(
            type="tool",
            name=name,
            description=summary or self._packages.summary(_real(path)) or "".join(uses[:1]),
            details=details,
            triggers=uses,
            source=path,
            call=name,
            # A package's summary is of all its programs, and a long name is usually a helper's or a variant's.
            obscurity=1 if uses or (summary and not _VARIANT.search(name)) else 2,
        )


def _real(path: str) -> Path:
    """Resolve the folder alone, since /bin is often a link into /usr, where the manuals are."""
    return Path(os.path.realpath(Path(path).parent), Path(path).name)
