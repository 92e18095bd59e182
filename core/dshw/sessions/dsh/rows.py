"""Decodes one line into a typed row: at full speed if it is sound, and leniently if it is not."""

import json
import operator
from functools import reduce
from typing import Any

import msgspec
from msgspec import Raw, Struct

from dshw.base import jsontext
from dshw.base.errors import Problem
from dshw.base.text import encodable, one_line
from dshw.sessions import problems as faults
from dshw.sessions.dsh import wire
from dshw.sessions.dsh.salvage import salvage
from dshw.sessions.events import Event, Other

_ENVELOPE_KEYS = {"type", "seq", "time", "data", "surfaceOp", "sourceEventSeqs", "ignorable"}
_SURFACE_TYPES = {"system/message", "developer/message", "user/message", "assistant/message", "tool/result"}
_STREAM, _END_OF_ANSWER = b',"stream":[', b']},"surfaceOp":"append"}\n'
_EMPTY_STREAM = _STREAM + _END_OF_ANSWER


class Row(Struct, gc=False, rename="camel", forbid_unknown_fields=True, tag_field="type"):
    seq: wire.Count
    time: wire.Time
    data: wire.Payload
    surface_op: str | wire.Replace | None = None
    source_event_seqs: Raw = Raw()


class _Unlisted(wire.Payload):
    """Stands in for the data of a type that we have no shape for."""

    summary: str

    def lift(self, at: wire.Stamp, context: wire.Context) -> Event:
        return Other(*at, at[0] in wire.BOOKKEEPING, self.summary)


def _row_type(name: str, payload: type[wire.Payload]) -> type[Struct]:
    # A packed run of deltas is stamped with the seq and time of its first member.
    stamps = [("seq", wire.Count), ("time", wire.Time)]
    rename = {"seq": "seq0", "time": "time0"} if payload is wire.RunLine else None
    return msgspec.defstruct(name, [*stamps, ("data", payload)], bases=(Row,), tag=name, rename=rename)


_ROW_TYPES = {name: _row_type(name, payload) for name, payload in wire.PAYLOADS.items()}
TYPE_NAMES = {row_type: name for name, row_type in _ROW_TYPES.items()}
_DECODER: "msgspec.json.Decoder[Row]" = msgspec.json.Decoder(reduce(operator.or_, _ROW_TYPES.values()))


def decode_sound(line: bytes) -> Row | None:
    """Decode a valid row of a type in `wire.PAYLOADS`. Return None for any other line."""
    try:
        return _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None


def without_stream(line: bytes) -> bytes:
    """Return a line with its stream emptied. An answer's stream is bulky, and repeats the answer."""
    if line.endswith(_END_OF_ANSWER) and (start := line.find(_STREAM)) > 0:
        return line[:start] + _EMPTY_STREAM
    return line


def split_stream(line: bytes) -> tuple[bytes, bytes]:
    """Return a line with its stream emptied, and the stream if it has one."""
    if (rest := without_stream(line)) is line:
        return line, b""
    return rest, line[len(rest) - len(_END_OF_ANSWER) - 1 : 1 - len(_END_OF_ANSWER)]


def parse(line: bytes, number: int) -> dict[str, Any] | Problem:
    """Parse a line that `decode_sound` turned down."""
    try:
        record = jsontext.loads(line.decode("utf-8-sig", "replace"))
    except jsontext.TooDeepError:
        return faults.too_deep(number)
    except ValueError:
        return faults.bad_line(number)
    return record if isinstance(record, dict) else faults.bad_line(number)


def salvage_row(record: dict[str, Any], number: int, seq: int, time: int) -> tuple[str, Row, list[Problem]]:
    """Return the type, the usable parts and the problems of `record`. `seq` and `time` replace unusable ones."""
    name = record["type"] if isinstance(record.get("type"), str) else ""
    payload = wire.PAYLOADS.get(name)
    if payload is wire.RunLine:
        record = {key.removesuffix("0"): value for key, value in record.items()}
    bad_fields: list[str] = []
    row = salvage({key: value for key, value in record.items() if key != "data"} | {"data": {}}, Row, "", bad_fields)
    row.seq = seq if "seq" in bad_fields else row.seq
    row.time = time if "time" in bad_fields else row.time
    data = record.get("data")
    if payload:
        row.data = salvage(data, payload, "data", bad_fields)
    else:
        row.data = _Unlisted(one_line(json.dumps(data, ensure_ascii=False)) if data else "")

    problems = []
    if broken := _broken_envelope(record):
        problems.append(faults.bad_envelope(name or "?", number, broken))
    elif name in faults.LATER_EVENTS:
        if "ignorable" not in record:
            problems.append(faults.later_event(name, row.seq))
    elif not (payload or "ignorable" in record or name in wire.BOOKKEEPING):
        problems.append(faults.unknown_event(name, row.seq))
    if bad_fields := [field for field in bad_fields if field not in broken]:
        problems.append(faults.bad_field(name or "?", number, bad_fields))
    if name in _SURFACE_TYPES and _has_half_a_pair(data):
        problems.append(faults.lone_surrogate(name, row.seq))
    return name or "?", row, problems


def _broken_envelope(record: dict[str, Any]) -> list[str]:
    """Return the fields for which the harness would reject the event."""
    sound = {
        "type": isinstance(record.get("type"), str) and record["type"] != "",
        "seq": type(record.get("seq")) in (int, float) and record["seq"] >= 0 and record["seq"] % 1 == 0,
        "time": type(record.get("time")) in (int, float) and record["time"] % 1 == 0,
        "data": "data" in record,
        "ignorable": record.get("ignorable", True) is True,
    }
    return [key for key, ok in sound.items() if not ok] + [key for key in record if key not in _ENVELOPE_KEYS]


def _has_half_a_pair(data: object) -> bool:
    # The stream is never sent back to the model, and may well split a pair between two deltas.
    sent = {key: value for key, value in data.items() if key != "stream"} if isinstance(data, dict) else data
    text = json.dumps(sent, ensure_ascii=False)
    return encodable(text) != text
