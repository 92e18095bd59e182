"""Runs the harness's rules over a log as it is read. Like the harness, it stops at the first fault."""

import codecs
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from dshw.base.errors import Problem
from dshw.sessions import problems
from dshw.sessions.dsh import upgrade
from dshw.sessions.dsh.layout import is_in_a_home
from dshw.sessions.dsh.lines import LineBatch, lines_at
from dshw.sessions.dsh.loader import javascript, shapes
from dshw.sessions.dsh.loader.header import check_header, parse_header
from dshw.sessions.dsh.loader.refusal import RefusalError, field_of, invalid_field
from dshw.sessions.dsh.loader.rules import Rules
from dshw.sessions.dsh.rows import without_stream
from dshw.sessions.events import LogPosition

if TYPE_CHECKING:
    from dshw.sessions.dsh.loader.migration import FormatMigration

_HEADER_LINES = 1
_FORMAT_3 = 3  # differs so little from format 4 that most of its lines pass as they are


class LoaderCheck:
    """Finds why the harness would refuse a log. It stops at damage that the reader reports, such as a gap in `seq`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rules: Rules | None = None  # set by a sound header
        self._migration: FormatMigration | None = None
        self._next_seq = 0
        self._stopped = False
        self._awaits_newline = False  # the last line was read before its end was written

    def read(self, batch: LineBatch) -> tuple[int, Problem] | None:
        """Return the first problem in `batch`, with the index of its line."""
        self._stopped |= batch.skipped is not None
        if self._stopped or not batch.lines:
            return None
        start = 0
        if self._rules is None:
            if fault := self._read_header(batch.lines[0]):
                return 0, fault
            start = _HEADER_LINES
        elif self._awaits_newline and batch.lines[0].isspace():
            start = 1
        self._awaits_newline = not batch.lines[-1].endswith(b"\n")
        return None if self._stopped else self._read_events(batch, start)

    def fault_at_end(self, framing_fault: Problem | None) -> Problem | None:
        """Return what the harness would refuse if the log ended here. A further write may put it right."""
        if self._stopped or self._rules is None:
            return None
        if framing_fault:
            return framing_fault
        if self._rules.lacks_fork_point:
            return problems.no_fork_point()
        for row, error in self._rules.doubts.values():
            return _placed(error, shapes.TYPE_NAMES[type(row)], row.seq, row.seq + _HEADER_LINES + 1)
        return None

    def _read_header(self, line: bytes) -> Problem | None:
        self._stopped = True
        if line.isspace() or line.startswith(codecs.BOM_UTF8):
            return self._edited(1)
        if (record := parse_header(line)) is None:
            return None
        header = check_header(self._path, line, record)
        if isinstance(header, Problem):
            return header
        self._rules, self._stopped = Rules(header, partial(_reread, self._path, header.version)), False
        if header.version < _FORMAT_3:
            from dshw.sessions.dsh.loader.migration import FormatMigration  # noqa: PLC0415 - its schemas are slow to build

            seed_length = record.get("seedLength")
            self._migration = FormatMigration(header.version, seed_length if isinstance(seed_length, int) else 0)
        return None

    def _read_events(self, batch: LineBatch, start: int) -> tuple[int, Problem] | None:
        assert self._rules is not None
        rules, version, lines = self._rules.by_row_type, self._rules.header.version, batch.lines
        index, first_seq = start, self._next_seq - start
        rows = [None] * (len(lines) - start) if self._migration else list(map(_decode_quickly, lines[start:]))
        try:
            for index, row in enumerate(rows, start):
                if self._migration:
                    row, seqs = _migrate(lines[index], self._migration)
                    first_seq += seqs - 1
                elif row is None:
                    row = _decode_as_javascript(lines[index], version)
                if row is None:
                    continue
                if row.seq != first_seq + index:
                    raise _DamageError
                if rule := rules[type(row)]:
                    rule(row, batch.place + index)
        except RefusalError as error:
            self._stopped = True
            return index, _placed(error, _type_of(lines[index]), first_seq + index, batch.number + index)
        except _DamageError:
            self._stopped = True
            edited = lines[index].isspace() or lines[index].startswith(codecs.BOM_UTF8)
            return (index, fault) if edited and (fault := self._edited(batch.number + index)) else None
        self._next_seq = first_seq + len(lines)
        return None

    def _edited(self, line: int) -> Problem | None:
        """A copy that somebody saved elsewhere is only for reading, so what an editor added does no harm there."""
        return problems.edited_line(line) if is_in_a_home(self._path) else None


class _DamageError(Exception):
    """The line is not the next event."""


def _decode_quickly(line: bytes) -> shapes.Row[Any] | None:
    """Decode a line, or return None."""
    try:
        return shapes.ROWS.decode(without_stream(line))
    except (ValueError, RecursionError):
        return None


def _decode_as_javascript(line: bytes, version: int) -> shapes.Row[Any] | None:
    """Decode a line with what only JavaScript accepts, such as half a surrogate pair. None for a type to be ignored."""
    record = _event(_parse(line))
    if record["type"] not in shapes.KNOWN_TYPES:
        if record.get("ignorable") is True or record["type"] in problems.LATER_EVENTS:
            return None
        raise invalid_field("type")
    if version == _FORMAT_3:
        upgrade.to_format_4(record)
    return _as_row(record)


def _migrate(line: bytes, migration: "FormatMigration") -> tuple[shapes.Row[Any] | None, int]:
    """Return a line of formats 0 to 2 as format 4, or None if no rule bears on it, and how many seqs it takes up."""
    record = _event(_parse(line, javascript.parse_quickly))
    if deltas := migration.deltas(record):
        return None, deltas
    return _as_row(record) if migration.convert(record) else None, 1


def _event(record: object) -> dict[str, Any]:
    if not isinstance(record, dict) or not isinstance(record.get("type"), str):
        raise _DamageError
    return record


def _as_row(record: dict[str, Any]) -> shapes.Row[Any]:
    try:
        return shapes.ROWS.decode(javascript.as_utf8(record))
    except msgspec.ValidationError as error:
        raise invalid_field(field_of(error)) from None
    except (ValueError, RecursionError):
        raise _DamageError from None


def _reread(path: Path, version: int, place: LogPosition) -> dict[str, Any]:
    for _, line in lines_at(path, [place]):
        record = _event(_parse(line))
        if version == 0:
            upgrade.Prerelease().respell(record)
        if version <= _FORMAT_3:
            upgrade.to_format_4(record)
        if isinstance(data := record.get("data"), dict):
            return data
    raise _DamageError  # the file was rewritten while it was being read


def _parse(line: bytes, parse: Callable[[bytes], object] = javascript.parse) -> object:
    try:
        return parse(line)
    except ValueError:
        raise _DamageError from None


def _type_of(line: bytes) -> str:
    record = _parse(line)
    return str(record["type"]) if isinstance(record, dict) else "?"


def _placed(error: RefusalError, kind: str, seq: int, line: int) -> Problem:
    return problems.refused_event(error.code, kind, seq, line, error.why)
