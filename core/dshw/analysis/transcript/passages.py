"""Puts a run's spans in the order in which they are read. A passage holds no text, so a run may be any length."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Literal, NamedTuple

from dshw.sessions.dsh.wire import prompts
from dshw.sessions.outline import Key, key_of
from dshw.sessions.spans import STORED_KINDS, Span
from dshw.sessions.trace import Trace

INHERITED = "/inherited"
"""After a fork's id, this names the part that the fork copied from its parent."""

# Of the harness's bookkeeping, only what tells the model something new belongs to the conversation.
_TOLD = prompts.NEWS | {"workbench"}
_SILENT_KINDS = frozenset({"step", "retry", "event"})


class Passage(NamedTuple):
    """One thing that was said or done. It names the same thing in a later snapshot of a growing run."""

    source: str  # the name of its trace in the `Transcript`
    key: Key  # of its span
    part: Literal["body", "ending", "inherited"] = "body"  # a turn has an ending if it went wrong


class Transcript:
    """A session's passages, with those of other traces set in at their places.

    `inner` has the traces to set in: a subagent's by its id, and a fork's copy by the fork's id and `INHERITED`.
    """

    def __init__(self, trace: Trace, inner: Mapping[str, Trace] | None = None) -> None:
        self.trace, self._inner = trace, inner or {}
        self.passages: list[Passage] = []
        self.traces: dict[str, Trace] = {}  # this and the next two are by source
        self.depths: dict[str, int] = {}
        self.openers: dict[str, Passage] = {}  # the passage under which an inner trace stands
        self._named: dict[Passage, Span] = {}  # the spans whose keys are not their ids
        self._add(trace.session.id, trace, 0)
        self.indexes = {passage: index for index, passage in enumerate(self.passages)}

    def _add(self, source: str, trace: Trace, depth: int) -> None:
        self.traces[source], self.depths[source] = trace, depth
        session = trace.session
        if (session.kind == "fork" or session.inherited.requests) and not source.endswith(INHERITED):
            copy = Span(0, None, "session", "session", trace.start_ms, trace.start_ms, "ok", 0, session.parent or "")
            self._add_opener(Passage(source, 0, "inherited"), copy)
        for span, is_ending in _in_reading_order(trace):
            if isinstance(key := key_of(span), str):
                self._add_opener(Passage(source, key), span)
            else:
                self.passages.append(Passage(source, key, "ending" if is_ending else "body"))

    def _add_opener(self, passage: Passage, span: Span) -> None:
        self.passages.append(passage)
        self._named[passage] = span
        if (name := self.opens(passage)) and name in self._inner and name not in self.traces:
            self.openers[name] = passage
            self._add(name, self._inner[name], self.depths[passage.source] + 1)

    def span(self, passage: Passage) -> Span:
        return self._named.get(passage) or self.traces[passage.source].span(int(passage.key))

    def opens(self, passage: Passage) -> str | None:
        """Return the name of the trace that can be set in under a passage."""
        if passage.part == "inherited":
            return passage.source + INHERITED
        return span.session if (span := self.span(passage)).kind == "subagent" else None

    def outermost(self, passage: Passage) -> Passage:
        """Return the passage itself or, if it is of an inner trace, the session's own passage that it stands under."""
        while passage.source in self.openers:
            passage = self.openers[passage.source]
        return passage

    def nearest(self, span: Span) -> int:
        """Return the index of the passage for one of the session's own spans, or else of the last one before it."""
        candidates = (Passage(self.trace.session.id, key) for key in chain([key_of(span)], range(span.id, 0, -1)))
        return next((self.indexes[passage] for passage in candidates if passage in self.indexes), 0)


def _in_reading_order(trace: Trace) -> Iterator[tuple[Span, bool]]:
    """Yield the spans that have something to say, each with whether this is its ending.

    A span begins before what it waits for. So an answer is held back until its prompts and failed attempts have been
    read, and a turn's ending until the whole turn has.
    """
    logged, under_calls, by_time = _sort_out(trace)
    answer: Span | None = None
    turn: Span | None = None
    for span in logged:
        if answer and (span.kind in ("turn", "model", "tool") or _ended_before(answer, span)):
            yield answer, False
            answer = None
        while by_time and by_time[-1].start_ms < span.start_ms and not answer:
            yield by_time.pop(), False
        if turn and (span.kind == "turn" or _ended_before(turn, span)):
            yield turn, True
            turn = None
        if span.kind == "model":
            answer = span if span.status != "failed" or span.request else None  # else its attempt tells why
            continue
        yield span, False
        if span.kind == "turn" and span.status not in ("ok", "open"):
            turn = span
        for inner in under_calls.get(span.id, ()):
            yield inner, False
    if answer:
        yield answer, False
    yield from ((span, False) for span in reversed(by_time))
    if turn:
        yield turn, True


def _sort_out(trace: Trace) -> tuple[list[Span], dict[int, list[Span]], list[Span]]:
    """Return the log's own spans; then the added ones, by the call that they concern, or else the latest first."""
    logged, by_time = [], []
    under_calls: dict[int, list[Span]] = defaultdict(list)
    for span in trace.spans:
        if span.kind == "subagent" or span.kind in STORED_KINDS:
            if span.parent and trace.span(span.parent).kind == "tool":
                under_calls[span.parent].append(span)
            else:
                by_time.append(span)
        elif span.kind not in _SILENT_KINDS and (span.kind != "note" or span.name in _TOLD):
            logged.append(span)
    return logged, under_calls, sorted(by_time, key=lambda span: span.start_ms)[::-1]


def _ended_before(span: Span, other: Span) -> bool:
    """Compare places, since the clock can step back. A torn tail has none, and comes after everything."""
    return not other.places or (span.end_ms is not None and span.places[-1] < other.places[0])
