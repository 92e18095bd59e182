"""Puts a response together from the chunks of its stream."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from dshw.capture.calls import Json, Response
from dshw.capture.redacting import CallRedactor
from dshw.redaction import Redactor, StreamRedactor


class _Growth(NamedTuple):
    kind: str  # of the block
    field: str  # the block's, which grows
    source: str  # the delta's field that feeds it


DELTAS = {
    "text-delta": _Growth("text", "text", "text"),
    "reasoning-delta": _Growth("reasoning", "text", "text"),
    "tool-call-delta": _Growth("tool-call", "arguments", "argumentsDelta"),
}


class Stream:
    """Collects a stream's raw chunks, in memory only. Each `response` redacts only what has come since the last."""

    def __init__(self) -> None:
        self.thrown: Json | None = None
        self.size = 0  # the characters in its deltas
        self._chunks: list[Json] = []
        self._deltas: dict[object, list[Json]] = defaultdict(list)  # by the index of their block
        self._ended: dict[object, Json] = {}
        self._last: dict[object, Json] = {}  # of each other type
        self._growing: dict[object, tuple[StreamRedactor, int]] = {}  # and how many deltas it has been fed
        self._redacted: dict[object, Json] = {}  # the blocks that have ended

    def add(self, chunks: Iterable[Json]) -> None:
        for chunk in chunks:
            self._chunks.append(chunk)
            kind, index = chunk.get("type"), chunk.get("index")
            if kind in DELTAS:
                self._deltas[index].append(chunk)
                self.size += len(chunk.get(DELTAS[kind].source) or "")
            elif kind == "block-end":
                self._deltas.setdefault(index, [])
                self._ended[index] = chunk["block"]
            else:
                self._last[kind] = chunk

    def response(self, call_redactor: CallRedactor, ended: bool) -> Response:
        blocks = {index: self._block(index, call_redactor, ended) for index in self._deltas}
        finish = self._last.get("finish", {}).get("reason")
        error = self.thrown or (finish.get("failure") or finish if finish and finish.get("kind") == "error" else None)
        usage = self._last.get("usage", {}).get("usage")
        deltas = self._redacted_chunks(blocks, call_redactor) if ended and call_redactor.keeps_deltas else None
        usage, finish, error = map(call_redactor.value, (usage, finish, error))
        return Response(list(blocks.values()), usage, finish, error, deltas)

    def redact_anew(self) -> None:
        """Drop what has been redacted so far, because there is more to mask now."""
        self._growing, self._redacted = {}, {}

    def _block(self, index: object, call_redactor: CallRedactor, ended: bool) -> Json:
        if index in self._ended:
            if index not in self._redacted:
                self._redacted[index] = call_redactor.value(self._ended[index])
            return self._redacted[index]
        deltas = self._deltas[index]
        kind, field, source = DELTAS[deltas[0]["type"]]
        redactor, fed = self._growing.get(index) or (StreamRedactor(call_redactor.redactor), 0)
        redactor.feed("".join([delta.get(source) or "" for delta in deltas[fed:]]))
        self._growing[index] = redactor, len(deltas)
        names: Json = call_redactor.value({key: deltas[0][key] for key in ("id", "name") if key in deltas[0]})
        # A block that was cut off stays as it is, and so is read once more as a whole.
        return {
            "type": kind,
            **names,
            field: (call_redactor.value if ended else call_redactor.shortened)(redactor.shown()),
        }

    def _redacted_chunks(self, blocks: dict[object, Json], call_redactor: CallRedactor) -> list[Json]:
        pieces = {}
        for index, deltas in self._deltas.items():
            if deltas:
                _, field, source = DELTAS[deltas[0]["type"]]
                raw = [delta.get(source) or "" for delta in deltas]
                masked = masked_pieces(raw, blocks[index].get(field, ""), call_redactor.redactor)
                pieces[index] = iter([{source: piece} for piece in masked])
        return [
            chunk | next(pieces[chunk.get("index")]) if chunk.get("type") in DELTAS else call_redactor.value(chunk)
            for chunk in self._chunks
        ]


def masked_pieces(pieces: list[str], whole: str, redactor: Redactor) -> list[str]:
    """Split `whole`, the redacted text, to match `pieces`.

    If it was cut or masked as JSON, the first piece gets it all.
    """
    masked = redactor.pieces(pieces)
    return masked if "".join(masked) == whole else [whole, *[""] * (len(pieces) - 1)]
