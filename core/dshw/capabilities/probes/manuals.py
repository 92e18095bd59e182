"""What a program's manual page, or a PowerShell script's help, says that it does. Nothing is run."""

import bz2
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dshw.base.files import decode_text

_START_BYTES = 24_000
_LONGEST_DETAILS, _MOST_LINES = 1000, 120
_SECTIONS = ("1", "8", "6")  # commands, administration, games
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_PAGE = re.compile(r"(.+)\.[168][a-z]*(?:\.gz|\.bz2|\.xz)?")
_INCLUDE = re.compile(r"(?m)^\.so +(?:man\w+/)?([^/\s]+)")
_HEADING = re.compile(r'(?m)^\.S[Hh][ \t]+"?([^"\n]*)"?[ \t]*$')
_BESIDE_THE_POINT = re.compile("NAME|SYNOPSIS|SEE ALSO|AUTHOR|COPYRIGHT|LICEN|BUGS|FILES|ENVIRON|EXIT|AVAIL|HISTORY")
_COMMENT = re.compile(r'\\".*')
_TEXT_MACRO = re.compile(r"^\.(?:[BIR]{1,2}|Nm|Ar|Xr|Em|Pa|Dq|Sy)\b")
_ESCAPE = re.compile(r"\\(?:[f*]?(?:\(..|\[[^\]]*\])|[f*].|s[-+]?\d|[^- ])")
_APOSTROPHE = re.compile(r"\\(?:\((?:aq|cq)|\[(?:aq|cq)\]|\*\(Aq|')")
_DASH = re.compile(r"\\\((?:em|en|mi)|\\\[(?:em|en)\]|^\.Nd\b")
_AFTER_NAMES = re.compile(r"\s[-–—]+\s")
_SCRIPT_HELP = re.compile(r"(?ims)^[ \t#<]*\.(SYNOPSIS|DESCRIPTION)\s+(.*?)(?=^[ \t#]*\.[A-Z]+\b|#>|\n\n|\Z)")


class About(NamedTuple):
    summary: str = ""
    details: str = ""


class Manuals:
    """Finds the pages of programs. Each folder of pages is listed once."""

    def __init__(self) -> None:
        self._listed: dict[Path, dict[str, Path]] = {}

    def about(self, program: Path) -> About:
        """Return what the program's page says, or nothing if there is none that can be read."""
        with suppress(OSError, EOFError, zlib.error, lzma.LZMAError):
            if program.suffix.lower() == ".ps1":
                return parse_script_help(_start_of(program))
            for folder, name in _places(program):
                if page := self._pages_in(folder).get(name):
                    text = _start_of(page)
                    if not _HEADING.search(text) and (other := _INCLUDE.search(text)):
                        text = _start_of(self._pages_in(folder).get(other[1].rpartition(".")[0], page))
                    return parse_page(text)
        return About()

    def _pages_in(self, folder: Path) -> dict[str, Path]:
        if folder not in self._listed:
            self._listed[folder] = {}
            with suppress(OSError):
                files = sorted(os.listdir(folder), reverse=True)  # noqa: PTH208
                self._listed[folder] = {page[1]: folder / page[0] for page in map(_PAGE.fullmatch, files) if page}
        return self._listed[folder]


def parse_page(roff: str) -> About:
    """Return the summary and the start of the text of a page in the `man` or the `mdoc` macros."""
    _, *parts = _HEADING.split(roff)
    sections = {title.strip().upper(): body for title, body in zip(parts[::2], parts[1::2], strict=True)}
    summary = _AFTER_NAMES.split(_plain(sections.get("NAME", "")), maxsplit=1)[1:]
    text = "".join(body for title, body in sections.items() if not _BESIDE_THE_POINT.search(title))
    return About("".join(summary), _shortened(_plain(text)))


def parse_script_help(script: str) -> About:
    found = {
        keyword.upper(): " ".join(text.replace("#", " ").split()) for keyword, text in _SCRIPT_HELP.findall(script)
    }
    return About(found.get("SYNOPSIS", ""), _shortened(found.get("DESCRIPTION", "")))


def _places(program: Path) -> Iterator[tuple[Path, str]]:
    """Yield where to look, as `man` does: beside the program's folder, and then beside what it links to."""
    listed = [Path(each) for each in os.environ.get("MANPATH", "").split(os.pathsep) if Path(each).is_absolute()]
    for path in (program, Path(os.path.realpath(program))):
        prefix = path.parent.parent
        for root in (prefix / "share" / "man", prefix / "man", *listed):
            yield from ((root / f"man{section}", path.name) for section in _SECTIONS)


def _start_of(path: Path) -> str:
    with _OPENERS.get(path.suffix, Path.open)(path, "rb") as file:
        return decode_text(file.read(_START_BYTES), "replace").replace("\r\n", "\n")


def _plain(roff: str) -> str:
    lines = (_TEXT_MACRO.sub("", _DASH.sub(" - ", _COMMENT.sub("", line))) for line in roff.splitlines()[:_MOST_LINES])
    text = " ".join(line for line in lines if not line.startswith((".", "'")))
    return " ".join(_ESCAPE.sub("", _APOSTROPHE.sub("'", text)).replace("\\", "").replace('"', "").split())


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_DETAILS else text[:_LONGEST_DETAILS].rpartition(" ")[0]
