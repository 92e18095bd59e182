"""Keeps a collector up to date with some sessions, sending each span once."""

import os
from collections import defaultdict
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from dshw.analysis.export.genai import Ids, OtelSpan, otel_span, settled_spans
from dshw.analysis.export.redactor import ExportRedactor
from dshw.analysis.export.relatives import recall_for_collector
from dshw.analysis.export.texts import SpanTexts, texts_for
from dshw.analysis.family import event_batches, inherited_events
from dshw.base import clock
from dshw.base.errors import DshwError
from dshw.redaction import Redactor
from dshw.secrets.family import shared_memory
from dshw.sessions.entries import read_entries
from dshw.sessions.logs import LogHome, home_around, locate, require_home
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw.sessions.subagents import with_descendants
from dshw.sessions.trace import Trace
from dshw.sessions.watch import TraceWatch

if TYPE_CHECKING:
    from dshw.analysis.export.collector import Collector

_STOPPED_GRACE_MS = 15 * 60_000  # a harness in another container looks like one that has died
_FEW_SPANS = 100  # whose lines are fetched one by one; for more, the whole log is read


def session_lister(home: LogHome, reference: str | None, terms: str) -> Callable[[], list[Session]]:
    """Return a function that lists the sessions to send, oldest first: one with its subagents, or all that match."""
    if reference is None:
        require_home(home.path)
        matches, listed = home.session_filter(terms), _lister(home)
        return lambda: list(filter(matches, listed()))
    source = locate(home, reference)
    watch, around = home.watch(source, spans=False), home_around(source)
    watch.read().require_readable()
    others = _lister(home.at(around)) if around else list

    def family() -> list[Session]:
        session = watch.read()
        return with_descendants(session, others() if session.may_have_subagents else [])

    return family


def _lister(home: LogHome) -> Callable[[], list[Session]]:
    catalog = home.catalog()
    sessions: list[Session] = []

    def listed() -> list[Session]:
        for listing in catalog.refresh():
            sessions[:] = sorted(listing.sessions, key=lambda session: session.created_ms)
        return sessions

    return listed


class _Progress:
    """How far one session has been sent."""

    def __init__(self) -> None:
        self.sent: set[bytes] = set()
        self.as_of: tuple[Session, bool] | None = None  # and whether it might still go on then
        self.watch: TraceWatch | None = None  # kept only while it may go on


class SpanSender:
    """Sends each span once it has settled.

    A span cannot be taken back. So when `following`, a run that seems to have stopped is given time to go on.
    """

    def __init__(
        self,
        collector: "Collector",
        home: LogHome,
        redactor: Redactor | None,
        with_text: bool,
        following: bool,
        annotate: Callable[[Trace], Trace],
    ) -> None:
        self._collector, self._home, self._with_text, self._following = collector, home, with_text, following
        self._annotate = annotate
        self._redactor = ExportRedactor(redactor.remembering(shared_memory())) if redactor else None
        self._progress: dict[str, _Progress] = defaultdict(_Progress)  # by the session's folder
        self._learned: set[str | None] = set()  # the sessions whose secrets are known

    @property
    def spans_sent(self) -> int:
        return sum(len(progress.sent) for progress in self._progress.values())

    @property
    def sessions_sent(self) -> int:
        return sum(bool(progress.sent) for progress in self._progress.values())

    @property
    def secrets_removed(self) -> int | None:
        return self._redactor.count if self._redactor else None

    def send(self, session: Session) -> None:
        """Send the spans that have settled since the last call. If this raises, the next call sends the rest."""
        progress = self._progress[session.log.rpartition(os.sep)[0]]
        is_fresh = self._following and clock.now_ms() - session.updated_ms < _STOPPED_GRACE_MS
        may_go_on = session.is_live or (is_fresh and session.status == "stopped")
        if progress.as_of == (session, may_go_on):
            return
        watch, progress.watch = progress.watch, None
        if not (may_go_on and watch and str(watch.source) == session.log):  # a migration makes a new file
            watch = self._home.watch(Path(session.log))
        try:
            trace = watch.poll()
        except DshwError:  # deleted since it was listed
            return
        if trace:
            trace = self._annotate(trace)
            unsent = [(span, ids) for span, ids in settled_spans(trace, may_go_on) if ids.span not in progress.sent]
            for accepted in self._collector.send(self._prepared(trace, unsent)):
                progress.sent.update(accepted)
            if not may_go_on and any(span.kind == "judge" and span.status == "open" for span in trace.spans):
                return  # a cancelled cycle is recorded a moment after its turn has ended
        progress.as_of, progress.watch = (session, may_go_on), watch if may_go_on else None

    def _prepared(self, trace: Trace, unsent: list[tuple[Span, Ids]]) -> list[OtelSpan]:
        session, spans = trace.session, [span for span, _ in unsent]
        cycles = {span.id: trace.cycles[span.cycle] for span in spans if span.cycle in trace.cycles}
        texts = self._texts(session, spans) if self._with_text else {}
        if self._redactor:
            if self._with_text:
                self._learn_inherited(self._redactor, session)
                recall_for_collector(session, self._redactor.memory)
            session, spans, texts, cycles = self._redactor.redact((session, spans, texts, cycles))
        nothing = SpanTexts() if self._with_text else None
        pairs = zip(spans, unsent, strict=True)
        return [
            otel_span(session, span, ids, texts.get(span.id, nothing), cycles.get(span.id)) for span, (_, ids) in pairs
        ]

    def _learn_inherited(self, redactor: ExportRedactor, session: Session) -> None:
        """Learn the secrets that a session inherits. A parent's log is read once for all of its subagents."""
        if self._learned.isdisjoint((session.id, session.parent)):
            redactor.learn_secrets(inherited_events(session))
        self._learned.add(session.id)
        if session.kind == "subagent":
            self._learned.add(session.parent)

    def _texts(self, session: Session, spans: list[Span]) -> dict[int, SpanTexts]:
        if len(spans) > _FEW_SPANS:
            return texts_for(spans, chain.from_iterable(event_batches(session)))
        entries = read_entries(session, [place for span in spans for place in span.places])
        return texts_for(spans, (entry.event for entry in entries if entry.event))
