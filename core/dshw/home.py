"""`FullHome`, the way into the core. It joins a harness home's logs with what the features have stored.

The library, the commands, the panes and the agent's tools all ask it, and so get the same answers.
"""

# Each method imports what it needs, so that listing sessions loads neither the log reader nor any analysis.
# ruff: noqa: PLC0415

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from msgspec.structs import replace

from dshw.analysis.usage.spending import Spending, total_spending, with_spend
from dshw.base import clock
from dshw.base.errors import DshwError
from dshw.extension.feature import Lazy
from dshw.features import FEATURES
from dshw.sessions.filters import is_plain_problem
from dshw.sessions.logs import LogHome, Reference, locate, relatives, with_copy
from dshw.sessions.session import Session

if TYPE_CHECKING:
    from dshw.analysis.annotators import SessionRecords, TraceAnnotator
    from dshw.analysis.changes.activity import Changes
    from dshw.analysis.compare.comparison import Comparison
    from dshw.analysis.export.collector import Collector
    from dshw.analysis.export.contents import Export
    from dshw.analysis.export.sender import SpanSender
    from dshw.analysis.findings.explain import Explanation, FindingCollector
    from dshw.analysis.findings.marks import MarkFinder
    from dshw.analysis.live import RunWatch
    from dshw.analysis.requests.content import RequestContent
    from dshw.analysis.requests.logged import LoggedRequest
    from dshw.analysis.requests.reading import Requests
    from dshw.analysis.search.scanner import SessionHits
    from dshw.analysis.stats.report import Stats
    from dshw.analysis.transcript.passages import Transcript
    from dshw.analysis.usage.report import UsageReport
    from dshw.redaction import Redactor
    from dshw.sessions.dsh.layout import LogFile
    from dshw.sessions.trace import Trace

R = TypeVar("R", bound="SessionRecords")

_SPEND_SOURCES = [feature.spend for feature in FEATURES if feature.spend]
_FILE_HISTORIES = [feature.file_history for feature in FEATURES if feature.file_history]


def _never_cancel() -> None:
    """The default `check_cancelled`."""


class FullHome(LogHome):
    """A harness home with its stores. Use one from one thread at a time. `dshw.Home` wraps it for scripts."""

    _copy_usage = Lazy("dshw.capture.usage:copy_usage")

    def sessions(self, filter: str = "") -> list[Session]:
        """Return the sessions that match `filter`, newest first, with subagents and unreadable logs among them."""
        sessions = super().sessions(filter)
        for source in _SPEND_SOURCES:
            if source.in_listing:
                with suppress(DshwError):  # the agent's own figures stand, and `usage` reports the store's problem
                    sessions = with_spend(self.path, sessions, source)
        return sessions

    def trace(self, session: Reference) -> "Trace":
        """Return a session's spans, the judge's reviews among them."""
        return self._annotate(super().trace(session))

    def follow(self, session: Reference, interval: float = 0.1) -> Iterator["Trace"]:
        """Yield the trace now, and again whenever it changes. Looks every `interval` seconds and never ends."""
        watch, annotators = self.watch(locate(self, session)), self._annotators()
        logged = None
        while True:
            grown = watch.poll(relatives(self, watch.read()))
            logged = grown or logged
            assert logged is not None  # the first poll always gives a trace
            store_changes = [annotator.refresh(logged.session.id) for annotator in annotators]
            if grown or any(store_changes):
                trace = logged
                for annotator in annotators:
                    trace = annotator.annotate(trace)
                yield trace
            else:
                time.sleep(interval)

    def changes(self, session: Reference) -> "Changes":
        """Return the files that a session and its subagents changed, and the commands that they ran."""
        from dshw.analysis.changes.activity import collect_changes
        from dshw.analysis.family import traces_with_subagents

        rulings = [feature.rulings(self.path) for feature in FEATURES if feature.rulings]
        return collect_changes(traces_with_subagents(self, session), rulings, _FILE_HISTORIES)

    def usage(
        self,
        filter: str = "",
        *,
        by: Literal["day", "month", "model", "provider", "workspace", "session"] = "day",
        since: str | None = None,
        until: str | None = None,
        tz: str | None = None,
        currency: Literal["USD", "CNY"] | None = None,
        what_if: str | None = None,
    ) -> "UsageReport":
        """Add up the tokens and cost of the sessions that match `filter`, deleted ones included.

        The arguments are the options of `dshw usage`.
        """
        from dshw.analysis.usage.report import usage_of
        from dshw.analysis.usage.scope import scope_of, zone_named
        from dshw.pricing.currency import Currency
        from dshw.pricing.what_if import parse_what_if

        now_ms = clock.now_ms()
        scope = scope_of(since, until, None if tz is None else zone_named(tz), now_ms)
        matches = self.session_filter(filter)
        alternative = None if what_if is None else parse_what_if(what_if, self.prices, now_ms)
        spending = self.spending()
        counted = [session for session in spending.sessions if matches(session)]
        shown_in = Currency.from_config(self.config, currency)
        report = usage_of(counted, by, scope, shown_in, what_if=alternative, now_ms=now_ms)
        return replace(report, spending=spending)

    def compare(
        self, a: Reference, b: Reference, *, check_cancelled: Callable[[], None] = _never_cancel
    ) -> "Comparison":
        """Set two sessions side by side. `check_cancelled` is called often, and may raise to cancel."""
        from dshw.analysis.compare.comparison import compare

        return compare(self, a, b, self.finding_collector, check_cancelled, _FILE_HISTORIES)

    def explain(self, session: Reference) -> "Explanation":
        """Return a session's findings, with the requests behind them and whatever could not be read."""
        collector = self.finding_collector()
        read = self.watch(locate(self, session), collector, spans=False, once=True).read()
        read.require_readable()
        return collector.explanation(with_copy(self, read), clock.now_ms())

    def transcript(self, session: Reference, *, subagents: bool = False) -> "Transcript":
        """Return a session as a conversation, with a fork's copied part and, if asked, its subagents set in."""
        from dshw.analysis.transcript.whole import whole_transcript

        return whole_transcript(self, session, subagents=subagents)

    def stats(self, filter: str = "", progress: Callable[[int, int], None] = lambda done, total: None) -> "Stats":
        """Add up the tool calls, errors and findings of the sessions that match `filter`."""
        from dshw.analysis.stats.report import gather_stats

        return gather_stats(self.mark_finder(), self.sessions(filter), progress)

    def request_content(
        self, read: "Requests", request: "LoggedRequest", *, rebuilt: bool = False, encoded: bool = False
    ) -> "RequestContent":
        """Return what the model saw: the captured call, or else (and with `rebuilt`) the request as the log has it.

        With `encoded`, a rebuilt request's messages come as JSON text, which takes far less memory.
        """
        from dshw.analysis.requests.content import request_content
        from dshw.capture.store import CaptureStore

        with CaptureStore(self.path) as store:
            return request_content(read.session, read.history, request, None if rebuilt else store, encoded=encoded)

    def compaction_content(self, session: Session, ended_ms: int) -> "RequestContent":
        """Return what the model saw for a compaction. Only a capture holds that."""
        from dshw.analysis.requests.content import compaction_content
        from dshw.capture.store import CaptureStore

        with CaptureStore(self.path) as store:
            return compaction_content(session, ended_ms, store)

    def records(self, session_id: str, kind: type[R]) -> R:
        """Return one feature's stored records of a session."""
        return kind().refreshed(self.path, session_id)

    def finding_collector(self) -> "FindingCollector":
        """Return a collector with every detector, which has seen no events yet."""
        from dshw.analysis.findings.explain import FindingCollector

        return FindingCollector(self.prices, [detector for feature in FEATURES for detector in feature.detectors])

    def mark_finder(self) -> "MarkFinder":
        """Return a new finder of the marks that a list shows beside sessions with serious findings."""
        from dshw.analysis.findings.marks import MarkFinder

        revisions = {feature.name: feature.revisions for feature in FEATURES if feature.revisions}
        return MarkFinder(self, self.finding_collector, revisions)

    def watch_run(self, source: Path) -> "RunWatch":
        """Start to follow a session's folder or log, with its findings and stored records."""
        from dshw.analysis.live import RunWatch

        collector = self.finding_collector()
        records = [feature.records() for feature in FEATURES if feature.records]
        return RunWatch(self.path, self.watch(source, collector), collector, self._annotators(), records)

    def spending(self, listed: Sequence[Session] | None = None) -> Spending:
        """Return all that was spent in the home. `listed` saves a listing, and must hold every session."""
        listed = self.logged_sessions() if listed is None else listed
        return total_spending(self.path, self.prices, listed, _SPEND_SOURCES)

    def logs_to_search(self, filter: str = "") -> list["LogFile"]:
        """Return the logs that may match `filter`, newest first, without opening any."""
        from dshw.analysis.search.scanner import logs_to_search

        return logs_to_search(self, filter)

    def search_logs(
        self,
        logs: Sequence["LogFile"],
        text: str,
        filter: str = "",
        *,
        redactor: "Redactor | None" = None,
        progress: Callable[[int], None] = lambda done: None,
    ) -> Generator["SessionHits", None, None]:
        """Yield the hits session by session. `progress` is told how many logs are done, and may raise to cancel."""
        from dshw.analysis.search.scanner import search

        return search(self, logs, text, terms=filter, redactor=redactor, progress=progress)

    def export(
        self, session: Reference, redactor: "Redactor | None", check_cancelled: Callable[[], None] = _never_cancel
    ) -> "Export":
        """Gather everything that an exported file holds."""
        from dshw.analysis.export.contents import gather

        return gather(self, session, redactor, self.finding_collector, check_cancelled)

    def span_sender(
        self, collector: "Collector", redactor: "Redactor | None", *, with_text: bool, following: bool
    ) -> "SpanSender":
        """Return a sender of this home's sessions to an OpenTelemetry collector."""
        from dshw.analysis.export.sender import SpanSender

        return SpanSender(collector, self, redactor, with_text, following, self._annotate)

    def _problem_test(self) -> Callable[[Session], bool]:
        finder = cache(self.mark_finder)  # most filters never need one
        return lambda session: is_plain_problem(session) or bool(finder().mark(session).serious)

    def _annotators(self) -> list["TraceAnnotator"]:
        return [annotator(self.path) for feature in FEATURES for annotator in feature.annotators]

    def _annotate(self, trace: "Trace") -> "Trace":
        for annotator in self._annotators():
            annotator.refresh(trace.session.id)
            trace = annotator.annotate(trace)
        return trace
