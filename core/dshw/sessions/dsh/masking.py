"""Masks the texts in a log's own records, so that they are still a log that loads and replays."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from dshw.redaction.fields import kind_of_name
from dshw.sessions.dsh import wire

Record = dict[str, Any] | bytes
"""A line of a log: parsed, or else a note of ours that stands for a damaged one."""

_OWN_TYPES = frozenset({"session", *wire.PAYLOADS, *wire.BOOKKEEPING})
_STREAM_LINES = frozenset({"assistant/chunk", "text-chunks", "reasoning-chunks", "tool-call-chunks"})  # in old formats
_AFTER_A_STREAM = frozenset(
    {"assistant/message", "assistant/attempt", "llm/retry", "step/start", "step/end", "turn/end"}
)
_DAMAGED = "damaged"  # a line that may have been of any type
_DELTA_FIELDS = ("text", "argumentsDelta")
_RUN_FIELDS = ("texts", "args")
_FREE_FORM = frozenset({"arguments", "meta", "parameters"})  # a tool's or the model's JSON, in which names are data too
_KEYWORD_FIELDS = frozenset(
    {"type", "kind", "role", "blockType", "surfaceOp", "op", "origin", "target", "outcome", "mode", "form", "policy"}
)
_KEYWORD = re.compile(r"[a-z][a-z/:-]{0,63}")
_ID_FIELD = re.compile(r"id|\w+Ids?|parentSession|owner|digest|signature")


class Masks(NamedTuple):
    text: Callable[[str, str], str]  # of a text and what it is: "id", "title" if it may be cut short, or ""
    data: Callable[[Any], Any]  # of any JSON value


class _Delta(NamedTuple):
    holder: Any  # a chunk, or the list in a packed run
    key: str | int


def masked_records(records: Iterable[Record], masks: Masks) -> Iterator[Record]:
    """Yield the records with every text masked. They are changed in place.

    The deltas of a block are masked as one text, and so agree with the block itself.
    """
    for group in _with_whole_streams(records):
        blocks = _deltas_by_block(group)
        pieces = {index: [holder[key] for holder, key in deltas] for index, deltas in blocks.items()}
        texts = {index: "".join(each) for index, each in pieces.items()}
        walker = _Walker(masks, {texts[index] for index in _cut_short(group, list(blocks))})
        types = set(map(_type_of, group))
        has_a_hole = _DAMAGED in types and types & _STREAM_LINES  # and half a secret cannot be recognised
        wholes = {index: "" if has_a_hole else walker.text(text) for index, text in texts.items()}
        for holder, key in (delta for deltas in blocks.values() for delta in deltas):
            holder[key] = ""
        for record in group:
            if isinstance(record, dict):
                walker.mask(record)
        for index, deltas in blocks.items():
            for (holder, key), piece in zip(deltas, _split_like(pieces[index], wholes[index]), strict=False):
                holder[key] = piece
        yield from group


def _type_of(record: Record) -> str:
    return str(record.get("type")) if isinstance(record, dict) else _DAMAGED


def _with_whole_streams(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Yield each record alone, except that a stream of many lines is yielded whole, with whatever lies inside it."""
    group: list[Record] = []
    streaming = False
    for record in records:
        group.append(record)
        streaming = _type_of(record) in (_DAMAGED, *_STREAM_LINES) or (
            streaming and _type_of(record) not in _AFTER_A_STREAM
        )
        if not streaming:
            yield group
            group = []
    yield group


def _stream_parts(group: list[Record]) -> Iterator[dict[str, Any]]:
    """Yield the chunks and the packed runs of deltas."""
    for record in group:
        if isinstance(record, dict) and isinstance(data := record.get("data"), dict):
            entries = [data] if _type_of(record) in _STREAM_LINES else data.get("stream")
            for entry in entries if isinstance(entries, list) else ():
                if isinstance(entry, dict) and isinstance(part := entry.get("chunk", entry), dict):
                    yield part


def _deltas_by_block(group: list[Record]) -> dict[str, list[_Delta]]:
    blocks: dict[str, list[_Delta]] = defaultdict(list)
    for part in _stream_parts(group):
        runs = (run for field in _RUN_FIELDS if isinstance(run := part.get(field), list))
        found = [_Delta(part, field) for field in _DELTA_FIELDS if isinstance(part.get(field), str)]
        found += [_Delta(run, at) for run in runs for at, piece in enumerate(run) if isinstance(piece, str)]
        if found:
            blocks[str(part.get("index"))] += found
    return blocks


def _cut_short(group: list[Record], blocks: list[str]) -> set[str]:
    """Return the blocks that may end in the middle of a secret."""
    cut = set(blocks)
    for part in _stream_parts(group):
        if part.get("type") == "block-end":
            cut.discard(str(part.get("index")))
        elif isinstance(reason := part.get("reason"), dict) and reason.get("kind") not in ("stop", "tool-calls"):
            cut.update(blocks[-1:])
    return cut


def _split_like(pieces: Sequence[str], whole: str) -> Iterator[str]:
    """Yield the pieces for as long as `whole` agrees with them, and then all the rest of it."""
    at = 0
    for piece in pieces[:-1]:
        if not whole.startswith(piece, at):
            break
        yield piece
        at += len(piece)
    yield whole[at:]


class _Walker(NamedTuple):
    masks: Masks
    cut_short: set[str]

    def text(self, text: str) -> str:
        masked = self.masks.text(text, "")
        return self.masks.text(masked, "title") if text in self.cut_short else masked

    def mask(self, record: dict[str, Any]) -> None:
        is_foreign = _type_of(record) not in _OWN_TYPES
        for key, item in record.items():
            record[key] = self.masks.data(item) if is_foreign and key == "data" else self._field(key, item)

    def _field(self, key: str, value: Any) -> Any:
        if key in _FREE_FORM and not isinstance(value, str):
            return self.masks.data(self._with_lines_masked(value))
        if isinstance(value, str) and (not value or (key in _KEYWORD_FIELDS and _KEYWORD.fullmatch(value))):
            return value
        if isinstance(value, str) and _ID_FIELD.fullmatch(key):
            return self.masks.text(value, "id")
        if isinstance(value, list) and not kind_of_name(key):
            value[:] = [self._field(key, item) for item in value]
        elif isinstance(value, str | list | dict) and kind_of_name(key):
            (value,) = self.masks.data({key: value}).values()
        elif isinstance(value, dict):
            value.update({name: self._field(name, item) for name, item in value.items()})
        elif isinstance(value, str):
            return self.masks.text(value, "title") if key == "title" else self.text(value)
        return value

    def _with_lines_masked(self, meta: Any) -> Any:
        """Mask a file that `read` gives line by line as one text, since a line may name the secret in another."""
        lines = meta.get("lines") if isinstance(meta, dict) else None
        if isinstance(lines, list) and lines and all(isinstance(line, dict) and "text" in line for line in lines):
            masked = self.text("\n".join(str(line["text"]) for line in lines)).split("\n", len(lines) - 1)
            for line, text in zip(lines, [*masked, *[""] * len(lines)], strict=False):
                line["text"] = text
        return meta
