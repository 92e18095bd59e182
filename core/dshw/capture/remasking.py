"""Redacts a call again, when a secret or a pattern has become known since it was first redacted."""

from collections import defaultdict
from typing import Any

from dshw.capture.calls import Json, PendingCall, Response
from dshw.capture.chains import Rewriter
from dshw.capture.redacting import gist_of
from dshw.capture.stream import DELTAS, masked_pieces
from dshw.redaction import Redactor


class Remasker:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self.messages, self.options = Rewriter(redactor.value), Rewriter(self._option)

    def entry(self, entry: PendingCall) -> None:
        entry.options, entry.messages = self.options.copy(entry.options), self.messages.copy(entry.messages)
        if (masked := self.response(entry.response)) != entry.response:
            entry.response = masked
            entry.call.gist = entry.call.gist and gist_of(masked, failed=entry.call.state == "failed")

    def response(self, response: Response) -> Response:
        said = (response.blocks, response.usage, response.finish, response.error)
        blocks, usage, finish, error = map(self._redactor.value, said)
        return Response(blocks, usage, finish, error, response.deltas and self._chunks(response.deltas))

    def _option(self, option: list[Any]) -> list[Any]:
        name, value = option
        return [name, self._redactor.value(value, name)]

    def _chunks(self, chunks: list[Json]) -> list[Json]:
        """Redact a stream's chunks. The deltas of a block count as one text, since a secret may run through several."""
        masked, blocks = list(chunks), defaultdict(list)
        for at, chunk in enumerate(chunks):
            if chunk.get("type") in DELTAS:
                blocks[chunk.get("index"), DELTAS[chunk["type"]].source].append(at)
            else:
                masked[at] = self._redactor.value(chunk)
        for (_, source), places in blocks.items():
            pieces = [chunks[at].get(source) or "" for at in places]
            whole = self._redactor.value("".join(pieces))
            for at, old, new in zip(places, pieces, masked_pieces(pieces, whole, self._redactor), strict=True):
                if new != old:
                    masked[at] = chunks[at] | {source: new}
        return masked
