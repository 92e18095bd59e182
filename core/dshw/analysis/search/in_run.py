"""Finds a text in the whole of one run, span by span, and keeps up as the run grows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from dshw.analysis.family import CheckCancelled, never_cancel
from dshw.analysis.search.query import SearchText, snippet_of
from dshw.analysis.search.scanner import Part, texts_of
from dshw.sessions import events as ev
from dshw.sessions.entries import read_events
from dshw.sessions.spans import Span, changes_between
from dshw.sessions.trace import Trace

_BEFORE = 12  # characters of a snippet, which has to fit in a row


class SpanHit(Struct, frozen=True, gc=False):
    """The first match in one part of a span's text."""

    part: Part
    before: str
    match: str
    after: str


SpanHits = dict[int, list[SpanHit]]
"""By the id of the span, in the order of the log."""


class RunSearch:
    """One text, in any case, in one run. Each search reads only the spans that have changed since the last."""

    def __init__(self, text: str) -> None:
        self._needle = SearchText(text)
        self._searched: tuple[Sequence[Span], SpanHits] = (), {}

    def hits(self, trace: Trace, check_cancelled: CheckCancelled = never_cancel) -> SpanHits:
        """Search `trace`. A search that is cancelled or fails leaves nothing behind, so the next one is whole."""
        earlier, earlier_hits = self._searched
        changed = {index + 1 for index in changes_between(earlier, trace.spans)}
        hits = {span_id: found for span_id, found in earlier_hits.items() if span_id not in changed}
        owners: dict[ev.LogPosition, list[Span]] = defaultdict(list)
        for span in (trace.span(span_id) for span_id in changed if span_id <= len(trace.spans)):
            for place in span.places:
                owners[place].append(span)

        def may_match(line: bytes) -> bool:
            check_cancelled()
            return self._needle.may_be_in(line)

        for event in read_events(trace.session, owners, may_match):
            if found := self._hits_in(event):
                # A turn also points at its last answer, which belongs to the model's row.
                for span in owners[event.place]:
                    if span.kind != "turn" or not isinstance(event, ev.Answer):
                        hits[span.id] = [*hits.get(span.id, ()), *found]
        self._searched = trace.spans, hits
        return hits

    def _hits_in(self, event: ev.Event) -> list[SpanHit]:
        hits: dict[Part, SpanHit] = {}
        for part, text in _all_texts(event):
            if part not in hits and (match := self._needle.find(text)):
                hits[part] = SpanHit(part, *snippet_of(match, _BEFORE))
        return list(hits.values())


def _all_texts(event: ev.Event) -> Iterator[tuple[Part, str]]:
    """Add what a search of every session leaves out as noise, but which has a row here."""
    yield from texts_of(event)
    match event:
        case ev.Message():
            yield "prompt", ev.text_of(event.blocks)
        case ev.ApprovalAsked():
            yield "arguments", event.reason
        case ev.FailedAttempt():
            yield from (("reasoning" if block.type == "reasoning" else "answer", block.text) for block in event.blocks)
        case ev.CompactionEnd() if event.error:
            yield "error", event.error
