"""Numbers and writes events. Each passes the loader's own rules first, so no draft breaks one."""

import os
from typing import IO, Any, NamedTuple

import msgspec
from msgspec import Struct

from dshw.sessions.dsh.loader import javascript, shapes
from dshw.sessions.dsh.loader.refusal import RefusalError
from dshw.sessions.dsh.loader.rules import Rules
from dshw.sessions.dsh.rebuild import fixes as fix
from dshw.sessions.dsh.rebuild.fixes import Fixes
from dshw.sessions.dsh.rows import without_stream
from dshw.sessions.dsh.upgrade import Json
from dshw.sessions.problems import NEWEST_FORMAT

_ANY_COPY = shapes.Header("session", NEWEST_FORMAT, "copy", 0, is_seeded=True, delegation_depth=0)
_encode = msgspec.json.Encoder().encode


class Kept(Struct):
    turns: int = 0
    prompts: int = 0
    answers: int = 0
    results: int = 0


class SurfaceMessage(NamedTuple):
    """A message that is in the model's context."""

    seq: int
    old_seq: int | None  # in the source; None if it stands in for one that is lost
    kind: str


class LogDraft:
    def __init__(self, file: IO[bytes], fixes: Fixes) -> None:
        self._file, self._fixes = file, fixes
        self._rules = Rules(_ANY_COPY, self.data_at)
        self._size = file.tell()
        self._offsets: list[int] = []  # by seq
        self._time = 0
        self._pending: Json = {}  # the data of the event that is being checked
        self.seq = 0  # of the next event
        self.place = {"turn": 0, "step": 0}
        self.kept = Kept()
        self.new_seqs: dict[int, int] = {}  # by the seq in the source
        self.surface: list[SurfaceMessage] = []

    def write_in_step(self, event: Json, envelope: Json | None = None) -> int:
        """Write an event that the caller has made sound, as part of the open step, and return its seq."""
        event["data"] |= self.place
        return self.write(event, envelope)

    def write(self, event: Json, envelope: Json | None = None) -> int:
        """Write an event that the caller has made sound, and return its seq."""
        if (seq := self.try_to_write(event, envelope)) is None:
            # Only the model's own figures can be at fault, and the conversation does not depend on them.
            data: Json = {key: value for key, value in event["data"].items() if key != "usage"} | {"stream": []}
            self._fixes.count(fix.MESSAGES)
            seq = self.try_to_write(event | {"data": data}, envelope)
        assert seq is not None, f"{event['type']} was not mended"
        return seq

    def try_to_write(self, event: Json, envelope: Json | None = None) -> int | None:
        """Write an event and return its seq, or None if the harness would refuse it."""
        kind, seq = event["type"], self.seq
        self._time = event.get("time", self._time)
        record = {"type": kind, "seq": seq, "time": self._time, "data": event["data"], **(envelope or {})}
        line = _encode(record) + b"\n"
        self._pending = record["data"]
        if kind in shapes.KNOWN_TYPES and not self._obeys_rules(line):
            return None
        self._offsets.append(self._size)
        self._size += self._file.write(line)
        self.seq += 1
        if (old := event.get("seq")) is not None:
            self.new_seqs[old] = seq
        if envelope and envelope.get("surfaceOp") == "append":
            self.surface.append(SurfaceMessage(seq, old, kind))
            self._count(event)
        return seq

    def data_at(self, seq: int) -> Json:
        if seq == self.seq:
            return self._pending
        self._file.seek(self._offsets[seq])
        record: Any = javascript.parse_quickly(self._file.readline())
        self._file.seek(0, os.SEEK_END)
        data: Json = record["data"]
        return data

    def _count(self, message: Json) -> None:
        if "seq" not in message:  # it stands in for one that is lost
            return
        if message["type"] == "assistant/message":
            self.kept.answers += 1
        elif message["type"] == "tool/result":
            self.kept.results += 1
        elif message["type"] == "user/message" and message["data"]["source"]["kind"] == "user":
            self.kept.prompts += 1

    def _obeys_rules(self, line: bytes) -> bool:
        try:
            try:
                row = shapes.ROWS.decode(without_stream(line))
            except msgspec.ValidationError:  # perhaps only over a number such as 5.0
                row = shapes.ROWS.decode(javascript.as_utf8(javascript.parse(line)))
            if rule := self._rules.by_row_type[type(row)]:
                rule(row, row.seq)
        except (RefusalError, ValueError, RecursionError):
            return False
        is_in_doubt = bool(self._rules.doubts)
        self._rules.doubts.clear()
        return not is_in_doubt
