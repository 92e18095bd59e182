"""What the package that installed a program says of itself: dpkg, rpm, pacman, Homebrew, pip or npm."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dshw.base import jsontext
from dshw.capabilities.probes import foreign, rpm

_DPKG_PACKAGE = re.compile(r"(?m)^Package: (.+)\n(?:.+\n)*?Description: (.+)")
_PACMAN_SUMMARY = re.compile(r"%DESC%\n(.+)")
_BREW_SUMMARY = re.compile(r'(?m)^ *desc "(.+)"')
_PYTHON_SUMMARY = re.compile(r"(?m)^Summary: (.+)")
_PROGRAM = re.compile(r"(?:bin|Scripts|games)/([^/,\n]+)(?:,.*)?$", re.M)


class Packages:
    """Finds the packages of programs. The records under each prefix, such as `/usr`, are read once."""

    def __init__(self) -> None:
        self._read: dict[Path, dict[str, str]] = {}

    def summary(self, program: Path) -> str:
        real = Path(os.path.realpath(program))
        if "node_modules" in real.parts:
            return _of_npm(real)
        if keg := next((folder for folder in real.parents if folder.parent.parent.name == "Cellar"), None):
            return _first(_BREW_SUMMARY, keg / ".brew" / f"{keg.parent.name}.rb").replace("\\", "")
        for path in (program, real):
            if (prefix := path.parent.parent) not in self._read:
                self._read[prefix] = {
                    name: summary for files, summary in _packages(prefix) for name in _PROGRAM.findall(files)
                }
            if summary := self._read[prefix].get(path.name):
                return summary
        return ""


def _packages(prefix: Path) -> Iterator[tuple[str, str]]:
    """Yield each package's files, one a line, and its summary."""
    if prefix.name == "usr":
        records = prefix.parent / "var" / "lib"
        summaries = dict(_DPKG_PACKAGE.findall(_text(records / "dpkg" / "status")))
        for files in records.glob("dpkg/info/*.list"):
            yield _text(files), summaries.get(files.stem.partition(":")[0], "")
        for files in records.glob("pacman/local/*/files"):
            yield _text(files), _first(_PACMAN_SUMMARY, files.with_name("desc"))
        yield from rpm.packages(prefix / "lib" / "sysimage" / "rpm") or rpm.packages(records / "rpm")
    for pattern in ("lib/python*/*-packages/*.dist-info/RECORD", "Lib/site-packages/*.dist-info/RECORD"):
        for files in prefix.glob(pattern):
            yield _text(files), _first(_PYTHON_SUMMARY, files.with_name("METADATA"))


def _of_npm(script: Path) -> str:
    for folder in script.parents:
        if folder.name == "node_modules":
            break
        with suppress(ValueError):
            if summary := foreign.text(foreign.mapping(jsontext.loads(_text(folder / "package.json"))), "description"):
                return summary
    return ""


def _first(pattern: re.Pattern[str], path: Path) -> str:
    return found[1].strip() if (found := pattern.search(_text(path))) else ""


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace")
    except OSError:
        return ""
