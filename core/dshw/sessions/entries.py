"""Reads a span's text, which stays in the log until someone asks for it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from dshw.base.errors import DshwError, Problem, reason
from dshw.base.limits import NESTING
from dshw.sessions.dsh import rows, wire
from dshw.sessions.dsh.lines import lines_at
from dshw.sessions.dsh.wire.messages import message_in
from dshw.sessions.events import Event, LogPosition
from dshw.sessions.session import Session


class LogEntry(Struct, frozen=True):
    """One line of the log, as written and as understood."""

    raw: str
    event: Event | None  # None if the line is not an event


class _MessageData(Struct, gc=False):
    message: msgspec.Raw


class _MessageRow(Struct, gc=False):
    type: str
    data: _MessageData


_MESSAGE_ROW = msgspec.json.Decoder(_MessageRow)


def read_entries(session: Session, places: Sequence[LogPosition]) -> list[LogEntry]:
    """Fetch lines again from the log."""
    lines = _lines(session, places)
    return [LogEntry(line.decode("utf-8", "replace").strip(), _lift(line, place)) for place, line in lines]


def read_events(
    session: Session, places: Iterable[LogPosition], is_wanted: Callable[[bytes], bool] = bool
) -> Iterator[Event]:
    """Yield the events on any number of lines, in the order of the file. Only a line that `is_wanted` is parsed."""
    return filter(None, (_lift(line, place) for place, line in _lines(session, places) if is_wanted(line)))


def read_messages(session: Session, places: Sequence[LogPosition]) -> dict[LogPosition, dict[str, Any]]:
    """Return the messages on those lines, as the model was sent them."""
    return dict(iter_messages(session, places))


def iter_messages(session: Session, places: Sequence[LogPosition]) -> Iterator[tuple[LogPosition, dict[str, Any]]]:
    """Like `read_messages`, one at a time and in the order of the file."""
    for place, line in _lines(session, places):
        if isinstance(record := _parse(line), dict) and (message := message_in(record)):
            yield place, message


def _lines(session: Session, places: Iterable[LogPosition]) -> Iterator[tuple[LogPosition, bytes]]:
    try:
        yield from lines_at(Path(session.log), places)
    except OSError as error:
        raise DshwError("unreadable_file", "The log cannot be read: {why}.", why=reason(error)) from error


def _parse(line: bytes) -> object:
    """Parse as much of a line as its message needs. Most of an answer's line is its stream, which is passed over."""
    with suppress(ValueError, RecursionError):
        row = _MESSAGE_ROW.decode(line)
        if _is_shallow(message := bytes(row.data.message)):
            return {"type": row.type, "data": {"message": msgspec.json.decode(message)}}
    if _is_shallow(line):
        with suppress(ValueError):
            return msgspec.json.decode(line)
    return rows.parse(line, 0)


def _is_shallow(text: bytes) -> bool:
    """Whether some JSON has too few brackets to nest past the limit."""
    return text.count(b"{") + text.count(b"[") < NESTING - 2  # a message lies two levels down


def _lift(line: bytes, place: LogPosition) -> Event | None:
    if row := rows.decode_sound(line):
        return row.data.lift((rows.TYPE_NAMES[type(row)], row.seq, row.time, place), wire.Context())
    record = rows.parse(line, 0)
    if isinstance(record, Problem):
        return None
    name, row, _ = rows.salvage_row(record, 0, 0, 0)
    return row.data.lift((name, row.seq, row.time, place), wire.Context())
