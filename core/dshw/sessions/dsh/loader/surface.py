"""The surface is the list of messages that the model sees. Events append to it, or replace a stretch of it."""

from collections.abc import Callable
from typing import Any

from dshw.sessions.dsh.loader import shapes
from dshw.sessions.dsh.loader.refusal import invalid_field, refusal
from dshw.sessions.events import LogPosition

Reread = Callable[[LogPosition], dict[str, Any]]
"""Gives the `data` of the event at a place in the log, for the few rules that look back at one."""


class Surface:
    def __init__(self, reread: Reread) -> None:
        self._reread = reread
        self._seqs: list[int] = []
        self._system_prompt: int | None = None  # the seq of the first message, if that is a system message
        self._prompts: dict[int, LogPosition] = {}
        self._results: dict[int, tuple[LogPosition, int]] = {}  # each with the hash of what a replacement must keep
        self._offloaded: set[tuple[int, int]] = set()  # the seq of a message, and the index of an image in it

    def add(self, row: shapes.SurfaceRow[Any]) -> None:
        if row.surface_op == "append":
            if row.source_event_seqs and row.source_event_seqs != [row.seq - 1]:  # which is usual, and needs no check
                _cited(row)
            self._seqs.append(row.seq)
        else:
            self._replace(row, row.surface_op)

    def add_system(self, row: shapes.SurfaceRow[shapes.System]) -> None:
        if not self._seqs:
            self._system_prompt = row.seq
        elif self._system_prompt is None:
            raise refusal("bad_surface", "The context did not begin with a system message, so none may follow.")
        self.add(row)

    def add_prompt(self, row: shapes.SurfaceRow[shapes.UserMessage], place: LogPosition) -> None:
        self.add(row)
        self._prompts[row.seq] = place

    def add_result(self, row: shapes.SurfaceRow[shapes.Result], place: LogPosition) -> None:
        data, message = row.data, row.data.message
        kept = hash((data.turn, data.step, message.id, message.tool_call_id, message.is_error))
        kept ^= hash(bytes(data.error) + bytes(data.meta)) if data.error or data.meta else 0
        if (op := row.surface_op) != "append":
            original = self._results.get(op.start_seq)
            if original is None or op.start_seq != op.end_seq:
                raise refusal("bad_surface", "A tool result may replace only one tool result in the context.")
            # Equal JSON can be spelt in different ways, so a different hash proves nothing yet.
            if original[1] != kept and self._without_content(original[0]) != self._without_content(place):
                raise refusal("bad_surface", "It changes more than the content of the result that it replaces.")
        self.add(row)
        self._results[row.seq] = place, kept

    def check_shadowed(self, data: shapes.Prune) -> None:
        shadowed = self._seqs[self._stretch(data.shadowed_range.start, data.shadowed_range.end)]
        if shadowed != data.shadowed_seqs or self._system_prompt in shadowed:
            raise invalid_field("data.shadowedSeqs")

    def offload(self, data: shapes.Offload) -> None:
        if len({target.seq for target in data.targets}) < len(data.targets):
            raise invalid_field("data.targets")
        for target in data.targets:
            place = self._results[target.seq][0] if target.seq in self._results else self._prompts.get(target.seq)
            event = {} if place is None else self._reread(place)
            blocks = event.get("message", event).get("content", [])
            images = sum(isinstance(block, dict) and block.get("type") == "image" for block in blocks)
            indexes = target.image_indexes
            chosen = {(target.seq, index) for index in indexes}
            if indexes != sorted(set(indexes)) or indexes[-1] >= images or chosen & self._offloaded:
                raise refusal("bad_reference", "It names an image that is not in the context.")
            self._offloaded |= chosen

    def _replace(self, row: shapes.SurfaceRow[Any], op: shapes.Replace) -> None:
        stretch = self._stretch(op.start_seq, op.end_seq)
        removed = self._seqs[stretch]
        if uncited := set(removed) - _cited(row):
            raise refusal("bad_surface", "It replaces seq {seq}, which its sourceEventSeqs omit.", seq=min(uncited))
        if self._system_prompt in removed:
            if len(removed) > 1 or not isinstance(row.data, shapes.System):
                raise refusal("bad_surface", "It replaces the system prompt, which only a system message may do.")
            self._system_prompt = row.seq
        self._seqs[stretch] = [row.seq]
        for seq in removed:
            self._results.pop(seq, None)
            self._prompts.pop(seq, None)

    def _stretch(self, first: int, last: int) -> slice:
        try:
            start = self._seqs.index(first)
            return slice(start, self._seqs.index(last, start) + 1)
        except ValueError:
            raise refusal(
                "bad_surface", "Seq {first} to {last} is not a stretch of the context.", first=first, last=last
            ) from None

    def _without_content(self, place: LogPosition) -> dict[str, Any]:
        data = self._reread(place)
        return data | {"message": data.get("message", {}) | {"content": None}}


def _cited(row: shapes.SurfaceRow[Any]) -> set[int]:
    """Return the seqs in `sourceEventSeqs`. They must be distinct and earlier, and in order if any is a range."""
    entries = row.source_event_seqs or []
    if len(entries) == 1 and isinstance(only := entries[0], int) and only < row.seq:
        return {only}
    seqs: list[int] = []
    for entry in entries:
        first, last = (entry, entry) if isinstance(entry, int) else entry
        if not first <= last < row.seq or len(seqs) > row.seq:
            raise invalid_field("sourceEventSeqs")
        seqs += range(first, last + 1)
    has_range = any(isinstance(entry, list) for entry in entries)
    if len(cited := set(seqs)) < len(seqs) or (has_range and seqs != sorted(seqs)):
        raise invalid_field("sourceEventSeqs")
    return cited
