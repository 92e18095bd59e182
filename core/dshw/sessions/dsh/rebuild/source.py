"""Reads a log's events as plain records, past any damage, and with each event only once."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from dshw.base.text import encodable
from dshw.sessions.dsh.frames import MAGIC
from dshw.sessions.dsh.lines import LogLines
from dshw.sessions.dsh.loader import javascript
from dshw.sessions.dsh.loader.shapes import is_count
from dshw.sessions.dsh.rebuild import fixes as fix
from dshw.sessions.dsh.rebuild.fixes import Fixes
from dshw.sessions.dsh.rows import split_stream
from dshw.sessions.dsh.upgrade import PACKED_RUNS, Json

Progress = Callable[[float], None]
"""Called now and then with the share done. It may raise to cancel the work."""

HOLE = " hole"  # the type of a record that stands for lost events. Its `events` counts them, or is None

_decode_record = msgspec.json.Decoder(dict[str, Any]).decode
_decode_raw = msgspec.json.Decoder(msgspec.Raw).decode
_START_OF_RECORD = re.compile(r'\{"type": ?"[^"]+", ?"(?:seq0?|version)":')
_MESSAGES = frozenset({"user/message", "assistant/message", "tool/result"})
_SAFE_INTEGERS = 2**53
_CLOSERS = frozenset({"step/end", "turn/end", "session/end-seed"})


def header_of(log: Path) -> Json:
    """Return the log's header as it is written, or an empty dict if it is lost."""
    for batch in _lines_of(log).read():
        for line in batch.lines:
            for record in _recovered(line):
                return record if record.get("type") == "session" else {}
    return {}


class SourceLog:
    def __init__(self, log: Path, fixes: Fixes) -> None:
        self._log, self._fixes = log, fixes
        self._is_damaged = False  # since the last event

    def events(self, progress: Progress | None) -> Iterator[Json]:
        """Yield each event, with a valid `type`, `seq` and `time`, and a `HOLE` wherever some are lost.

        A harness that takes a live session for a crashed one closes its turn, and the live one then writes the same
        seqs again. So such closers are held back until it is clear that nothing overwrites them.
        """
        due = time = 0
        seen: set[int] = set()
        held: list[Json] = []
        for record in self._records(progress):
            if not is_count(seq := record.get("seq", -1)):
                seq = record["seq"] = due
            if type(stamp := record.get("time")) is int and abs(stamp) < _SAFE_INTEGERS:
                time = stamp
            record["time"] = time
            if (identity := _identity(record)) in seen:
                self._fixes.count(fix.REPEATS)
                continue
            seen.add(identity)
            if seq < due:
                self._fixes.count(fix.STEPS_BACK)
                held = [each for each in held if not (_is_closer(each) and each["seq"] >= seq)]
            elif seq > due:
                held.append({"type": HOLE, "seq": due, "time": time, "events": seq - due})
            due, self._is_damaged = seq + _seqs_taken(record), False
            if _is_closer(record) or (held and record["type"] not in _MESSAGES):
                held.append(record)
                continue
            if held:
                yield from held
                held = []
            yield record
        yield from held
        if self._is_damaged:
            yield {"type": HOLE, "seq": due, "time": time, "events": None}

    def _records(self, progress: Progress | None) -> Iterator[Json]:
        lines, size = _lines_of(self._log), max(1, self._log.stat().st_size)
        for batch in lines.read():
            self._is_damaged |= batch.skipped is not None
            for line in batch.lines:
                try:
                    records = [_decode_quickly(line)]
                except (ValueError, RecursionError):
                    records = self._recover(line)
                for record in records:
                    if not isinstance(kind := record.get("type"), str) or kind in ("", HOLE):
                        self._is_damaged = True
                    elif kind in PACKED_RUNS:
                        yield record | {"seq": record.get("seq0"), "time": record.get("time0")}
                    elif kind != "session":
                        yield record
            if progress:
                progress(min(1, lines.offset / size))
        self._is_damaged |= lines.tail is not None

    def _recover(self, line: bytes) -> list[Json]:
        records = list(_recovered(line))
        self._is_damaged |= not (records or line.isspace())
        if len(records) > 1:
            self._fixes.count(fix.MERGED, len(records))
        return [self._well_formed(record) for record in records]

    def _well_formed(self, record: Json) -> Json:
        """Replace each half of a surrogate pair. One in a stream is not counted, since that is never sent."""
        mended: Json = json.loads(encodable(json.dumps(record, ensure_ascii=False)))
        if _message_of(mended) != _message_of(record):
            self._fixes.count(fix.SURROGATES)
        return mended


def _decode_quickly(line: bytes) -> Json:
    """Decode a line. An answer's stream only passes through, so it is checked but stays undecoded."""
    rest, stream = split_stream(line)
    record = _decode_record(rest)
    if not stream:
        return record
    if isinstance(data := record.get("data"), dict) and data.get("stream") == []:
        data["stream"] = _decode_raw(stream)
        return record
    return _decode_record(line)


def _recovered(line: bytes) -> Iterator[Json]:
    """Yield the whole records in a line that a strict parser rejects, such as two that share the line."""
    text = line.decode("utf-8-sig", "replace")
    end = 0
    for start in dict.fromkeys([len(text) - len(text.lstrip()), *(m.start() for m in _START_OF_RECORD.finditer(text))]):
        if start >= end:
            with suppress(ValueError, RecursionError):
                record, end = javascript.DECODER.raw_decode(text, start)
                if isinstance(record, dict):
                    yield record


def _lines_of(log: Path) -> LogLines:
    """Go by what the file holds, since it may have been compressed or decompressed under its old name."""
    with log.open("rb") as file:
        start = file.read(len(MAGIC))
    is_recognised = start == MAGIC or start.startswith(b'{"')
    return LogLines(log, compressed=(start == MAGIC) if is_recognised else None)


def _identity(record: Json) -> int:
    """The same for an event and its repetition."""
    id = _message_of(record).get("id") if record["type"] in _MESSAGES else None
    return hash((record["seq"], record["type"], id if isinstance(id, str) else record["time"]))


def _message_of(record: Json) -> Json:
    data = record.get("data")
    message = data.get("message", data) if isinstance(data, dict) else None
    return message if isinstance(message, dict) and "content" in message else {}


def _seqs_taken(record: Json) -> int:
    if record["type"] in PACKED_RUNS:
        match record.get("data"):
            case {"dt": list(gaps)}:
                return 1 + len(gaps)
    return 1


def _is_closer(record: Json) -> bool:
    if record["type"] != "tool/result":
        return record["type"] in _CLOSERS
    error = data.get("error") if isinstance(data := record.get("data"), dict) else None
    return isinstance(error, dict) and error.get("code") in ("TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED")
