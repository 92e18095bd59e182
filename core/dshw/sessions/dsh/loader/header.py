"""The rules for a log's first line: its fields, the frame that holds it, and the folder that it names."""

import ntpath
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import zstandard

from dshw.base.errors import Problem
from dshw.sessions import problems
from dshw.sessions.dsh.frames import MAGIC
from dshw.sessions.dsh.layout import folder_for, format_of, is_in_a_home
from dshw.sessions.dsh.lines import LogLines
from dshw.sessions.dsh.loader import shapes
from dshw.sessions.dsh.loader.javascript import as_utf8, parse
from dshw.sessions.dsh.loader.refusal import field_of

_FIRST_FORMAT_WITH_IS_SEEDED = 2
_RETIRED_FIELDS = ("sandboxMode", "approvalPolicy")


def parse_header(line: bytes) -> dict[str, Any] | None:
    """Parse a log's first line. Return None if it is no session header at all, which the reader reports."""
    with suppress(ValueError):
        record = parse(line)
        if isinstance(record, dict) and record.get("type") == "session":
            return record
    return None


def header_fault(path: Path) -> Problem | None:
    """Return what `check_header` finds wrong with the log at `path`."""
    with suppress(OSError):
        line = next((line for batch in LogLines(path).read() for line in batch.lines), b"")
        if (record := parse_header(line)) and isinstance(fault := check_header(path, line, record), Problem):
            return fault
    return None


def check_header(path: Path, line: bytes, record: dict[str, Any]) -> shapes.Header | Problem:
    """Return the header, or the first reason why the harness would not get past it."""
    if path.suffix == ".zstd" and not _is_alone_in_first_frame(path, line):
        return problems.header_not_alone()
    if retired := next((field for field in _RETIRED_FIELDS if field in record), None):
        return problems.retired_header_field(retired)
    version, named = record.get("version"), format_of(path.name)
    if type(version) is int and named not in (None, version) and is_in_a_home(path):
        return problems.wrong_file_name(path.name, version)
    if type(version) is int and version > problems.NEWEST_FORMAT:
        return problems.newer_format(version)
    if type(version) is int and version < _FIRST_FORMAT_WITH_IS_SEEDED:
        record = {"isSeeded": False} | {key: value for key, value in record.items() if key != "seedLength"}
    try:
        header = msgspec.json.decode(as_utf8(record), type=shapes.Header)
    except msgspec.ValidationError as error:
        return problems.bad_header(field_of(error))
    cwd = record.get("cwd")
    if cwd is not None and not _is_absolute(cwd):
        return problems.bad_header("cwd")
    if is_in_a_home(path):
        folder = folder_for(cwd, record["id"])
        if "/".join(path.parts[-3:-1]) != folder and not _is_same_folder(path.parent, path.parents[2] / folder):
            return problems.wrong_folder(folder)
    return header


def _is_alone_in_first_frame(path: Path, line: bytes) -> bool:
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            return False
        file.seek(0)
        try:
            return zstandard.ZstdDecompressor().stream_reader(file, read_size=4096).read(len(line) + 1) == line
        except zstandard.ZstdError:
            return False


def _is_absolute(cwd: str) -> bool:
    """Whether a path is absolute on any system, since a log may come from another."""
    return cwd.startswith(("/", "\\")) or ntpath.isabs(cwd)


def _is_same_folder(found: Path, expected: Path) -> bool:
    """Two names may lead to one folder through a link, or where case does not matter."""
    try:
        return found.samefile(expected)
    except OSError:
        return False
