"""Finds a text in a transcript, folded or not."""

from dshw.analysis.family import CheckCancelled, never_cancel
from dshw.analysis.search.in_run import RunSearch, SpanHits
from dshw.analysis.search.query import SearchText
from dshw.analysis.transcript.passages import Passage, Transcript


class TranscriptSearch:
    """One text, in any case. Give it each new transcript of a growing run, and it reads only what is new."""

    def __init__(self, text: str) -> None:
        self.text, self.needle = text, SearchText(text)
        self._searches: dict[str, RunSearch] = {}

    def passages(self, transcript: Transcript, check_cancelled: CheckCancelled = never_cancel) -> list[Passage]:
        """Return the passages that hold the text, in order."""
        hits = {
            source: self._searches.setdefault(source, RunSearch(self.text)).hits(trace, check_cancelled)
            for source, trace in transcript.traces.items()
        }
        return [each for each in transcript.passages if self._holds(transcript, each, hits[each.source])]

    def _holds(self, transcript: Transcript, passage: Passage, hits: SpanHits) -> bool:
        span = transcript.span(passage)
        if span.kind == "turn":  # which has two passages
            return any((hit.part == "error") == (passage.part == "ending") for hit in hits.get(span.id, ()))
        review = transcript.traces[passage.source].cycles.get(span.cycle or "")
        shown = span.name if span.kind == "tool" else "", span.detail, review.feedback if review else ""
        return span.id in hits or self.needle.find("\n".join(shown)) is not None
