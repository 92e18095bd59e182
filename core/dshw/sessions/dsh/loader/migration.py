"""The harness converts a log of formats 0 to 2 before it applies its rules, and refuses what it cannot convert."""

from typing import Any

import msgspec

from dshw.sessions.dsh import upgrade
from dshw.sessions.dsh.loader import old_shapes
from dshw.sessions.dsh.loader.refusal import field_of, invalid_field, refusal
from dshw.sessions.dsh.loader.shapes import Pair
from dshw.sessions.dsh.upgrade import Json

_FIRST_FORMAT_WITH_STREAMS = 2
_MESSAGES = ("user/message", "assistant/message", "tool/result")
_ENDS_AN_ATTEMPT = ("assistant/message", "llm/retry", "llm/retry-started", "step/end", "turn/end")


class FormatMigration:
    """Converts the events of one log, in order, or raises `RefusalError`."""

    def __init__(self, version: int, inherited_events: int) -> None:
        self._version, self._inherited_events = version, inherited_events
        self._prerelease = upgrade.Prerelease()
        self._has_stepped = False
        self._chunks = 0  # of the attempt that is being streamed
        self._place = 0, 0  # its turn and step
        self._has_finished = False

    def deltas(self, record: Json) -> int:
        """Return how many chunks of a stream the record holds. Each has a seq of its own."""
        if self._version >= _FIRST_FORMAT_WITH_STREAMS or record["type"] not in old_shapes.DELTAS:
            return 0
        data = _fitted(record.get("data"), old_shapes.DELTAS[record["type"]])
        is_run = record["type"] in upgrade.PACKED_RUNS
        count = len(data.args if record["type"] == "tool-call-chunks" else data.texts) if is_run else 1
        if is_run and len(data.dt) != count - 1:
            raise invalid_field("data.dt")
        goes_on = not self._has_finished and self._place == (data.turn, data.step)
        self._chunks, self._place = count + (self._chunks if goes_on else 0), (data.turn, data.step)
        self._has_finished = not is_run and data.chunk.type == "finish"
        return count

    def convert(self, record: Json) -> bool:
        """Change an event into format 4, in place. Return whether the rules of format 4 bear on it."""
        if self._version == 0:
            self._prerelease.respell(record)
        kind, data = record["type"], record.get("data")
        if kind in old_shapes.FORMAT_2_ONLY and self._version >= _FIRST_FORMAT_WITH_STREAMS:
            return True
        if kind not in old_shapes.DATA or kind in old_shapes.FORMAT_2_ONLY:
            raise refusal("unknown_event", "Format {found} has no such event, ignorable or not.", found=self._version)
        _fitted(data, old_shapes.DATA[kind])
        assert isinstance(data, dict)
        self._has_stepped |= kind == "step/start"
        if kind in _MESSAGES and not self._has_stepped:
            raise refusal("bad_order", "It comes before the first step.")
        if kind == "assistant/message" and self._version < _FIRST_FORMAT_WITH_STREAMS:
            self._take_stream(record)
        elif kind == "request/header":
            upgrade.settings_to_format_4(data["header"])
        if kind in _ENDS_AN_ATTEMPT:
            self._chunks = 0
        upgrade.to_format_4(record)
        is_inherited = isinstance(seq := record.get("seq"), int) and seq < self._inherited_events
        return not (is_inherited and kind == "session-log-deepseek/delivery-accepted")

    def _take_stream(self, answer: Json) -> None:
        """An answer must cite all the chunks of its attempt, or say that it has none."""
        cited = answer.pop("sourceEventSeqs", None)
        try:
            entries = msgspec.convert(cited or [], list[int | Pair])
        except msgspec.ValidationError:
            raise invalid_field("sourceEventSeqs") from None
        count = sum(1 if isinstance(entry, int) else entry[1] - entry[0] + 1 for entry in entries)
        if cited != [] and count != self._chunks:
            raise invalid_field("sourceEventSeqs")
        answer["data"]["stream"] = []


def _fitted(data: object, shape: Any) -> Any:
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        raise invalid_field(f"data.{field_of(error)}".removesuffix(".")) from None
