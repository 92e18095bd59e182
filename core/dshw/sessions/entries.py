"""Reads a span's text, which stays in the log until someone asks for it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from dshw.base import jsontext
from dshw.base.errors import DshwError, Problem, reason
from dshw.sessions.dsh import rows, wire
from dshw.sessions.dsh.lines import lines_at
from dshw.sessions.dsh.wire.messages import is_as_sent, message_in
from dshw.sessions.events import Event, LogPosition
from dshw.sessions.session import Logged


class LogEntry(Struct, frozen=True):
    """One line of the log, as written and as understood."""

    raw: str
    event: Event | None  # None if the line is not an event


class _MessageData(Struct, gc=False):
    message: Raw


class _MessageRow(Struct, gc=False):
    type: str
    data: _MessageData


_MESSAGE_ROW = msgspec.json.Decoder(_MessageRow)


def read_entries(session: Logged, places: Sequence[LogPosition]) -> list[LogEntry]:
    """Fetch lines again from the log."""
    lines = _lines(session, places)
    return [LogEntry(line.decode("utf-8", "replace").strip(), _lift(line, place)) for place, line in lines]


def read_events(
    session: Logged, places: Iterable[LogPosition], is_wanted: Callable[[bytes], bool] = bool
) -> Iterator[Event]:
    """Yield the events on any number of lines, in the order of the file. Only a line that `is_wanted` is parsed."""
    return filter(None, (_lift(line, place) for place, line in _lines(session, places) if is_wanted(line)))


def read_messages(session: Logged, places: Iterable[LogPosition]) -> dict[LogPosition, dict[str, Any]]:
    """Return the messages on those lines, as the model was sent them."""
    return {place: message for place, line in _lines(session, places) if (message := _message(line))}


def read_encoded_messages(session: Logged, places: Iterable[LogPosition]) -> dict[LogPosition, Raw]:
    """Like `read_messages`, as JSON text. That is quicker, and takes far less memory."""
    return {place: message for place, line in _lines(session, places) if (message := _encoded_message(line))}


def _lines(session: Logged, places: Iterable[LogPosition]) -> Iterator[tuple[LogPosition, bytes]]:
    try:
        yield from lines_at(Path(session.log), places)
    except OSError as error:
        raise DshwError("unreadable_file", "The log cannot be read: {why}.", why=reason(error)) from error


def _message(line: bytes) -> dict[str, Any] | None:
    return message_in(record) if isinstance(record := _parse(line), dict) else None


def _encoded_message(line: bytes) -> Raw | None:
    if (row := _message_row(line)) and is_as_sent(row.type, text := bytes(row.data.message)):
        return Raw(text)
    message = _message(line)
    return Raw(bytes(memoryview(jsontext.dumps(message)))) if message else None  # the encoder's has room to spare


def _parse(line: bytes) -> object:
    """Parse as much of a line as its message needs."""
    if row := _message_row(line):
        with suppress(ValueError):
            return {"type": row.type, "data": {"message": jsontext.loads(str(row.data.message, "utf-8"))}}
    return rows.parse(line, 0)


def _message_row(line: bytes) -> _MessageRow | None:
    line = rows.without_stream(line)
    try:
        return _MESSAGE_ROW.decode(line if line.isascii() else line.decode())  # msgspec passes over bad UTF-8
    except (ValueError, RecursionError):
        return None


def _lift(line: bytes, place: LogPosition) -> Event | None:
    if row := rows.decode_sound(line):
        return row.data.lift((rows.TYPE_NAMES[type(row)], row.seq, row.time, place), wire.Context())
    record = rows.parse(line, 0)
    if isinstance(record, Problem):
        return None
    name, row, _ = rows.salvage_row(record, 0, 0, 0)
    return row.data.lift((name, row.seq, row.time, place), wire.Context())
