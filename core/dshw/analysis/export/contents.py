"""Gathers what an export for reading holds. Each such format is made from an `Export`, so all are redacted alike."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Self

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from dshw.analysis.export.redactor import ExportRedactor, masked
from dshw.analysis.export.relatives import recall_for_file
from dshw.analysis.export.screening import Screening
from dshw.analysis.export.shareable import Shareable
from dshw.analysis.export.texts import SpanTexts, texts_for
from dshw.analysis.family import (
    CheckCancelled,
    event_batches,
    inherited_events,
    is_worth_a_process,
    traces_with_subagents,
)
from dshw.analysis.findings.explain import FindingCollector
from dshw.analysis.findings.finding import Finding, finding_record
from dshw.base import clock
from dshw.base.version import __version__
from dshw.redaction import Redactor
from dshw.redaction.printouts import printed_secrets
from dshw.secrets.family import shared_memory
from dshw.sessions.dsh.masking import Masks
from dshw.sessions.events import Event
from dshw.sessions.logs import LogHome, Reference, locate
from dshw.sessions.records import session_record, span_record
from dshw.sessions.reviews import review_record
from dshw.sessions.trace import Trace

_SCHEMA = 1


class ExportedRun(Struct, frozen=True):
    """One session of an export."""

    trace: Trace
    texts: dict[int, SpanTexts]  # by span id
    findings: list[Finding]

    @property
    def end_ms(self) -> int:
        """The time up to which a span that is still open is drawn."""
        return max([self.trace.end_ms, *(span.reach_ms(0) for span in self.trace.spans if span.kind == "subagent")])


class Export(Shareable, frozen=True):
    runs: list[ExportedRun]  # the session, and then its subagents and theirs

    @property
    def traces(self) -> list[Trace]:
        return [run.trace for run in self.runs]

    def masked_with(self, masks: Masks) -> Self:
        return replace(self, runs=masked(self.runs, masks))


def gather(
    home: LogHome,
    session: Reference,
    redactor: Redactor | None,
    new_collector: Callable[[], FindingCollector],
    check_cancelled: CheckCancelled,
) -> Export:
    source = locate(home, session)
    with Screening(redactor) if redactor and is_worth_a_process(home, source) else nullcontext() as screening:
        runs = _runs(home, source, _Reading(new_collector(), screening, check_cancelled))
        cleared = screening.cleared() if screening else None
    if redactor is None:
        return Export(runs)
    redactor = redactor.remembering(shared_memory())
    export_redactor = ExportRedactor(redactor, check_cancelled, lists_leftovers=True, cleared=cleared)
    recall_for_file([run.trace.session for run in runs], export_redactor.memory)
    export_redactor.learn_secrets(inherited_events(runs[0].trace.session, check_cancelled))
    calls = (texts for run in runs for texts in run.texts.values() if texts.output)
    export_redactor.memory.add(secret for call in calls for secret in printed_secrets(call.arguments, call.output))
    runs = export_redactor.redact(runs)
    return Export(runs, secrets_removed=export_redactor.count, left_in=export_redactor.leftovers())


class _Reading:
    """An observer that keeps a log's events, since the spans that their texts belong to are known only at its end."""

    def __init__(
        self, collector: FindingCollector, screening: Screening | None, check_cancelled: CheckCancelled
    ) -> None:
        self._collector, self._screening, self._check_cancelled = collector, screening, check_cancelled
        self._events: list[Event] = []

    def start_over(self) -> None:
        self._collector.start_over()
        self._events = []

    def add(self, events: list[Event]) -> None:
        self._check_cancelled()
        if self._screening:
            self._screening.add(events)
        self._collector.add(events)
        self._events += events

    def run(self, trace: Trace) -> ExportedRun:
        findings = self._collector.explanation(trace.session, clock.now_ms()).findings
        light = [replace(finding, miss=None) for finding in findings]  # a miss holds whole requests
        return ExportedRun(trace, texts_for(trace.spans, self._events), light)


def _runs(home: LogHome, session: Reference, reading: _Reading) -> list[ExportedRun]:
    root, *subagents = traces_with_subagents(home, session, reading)
    runs = [reading.run(root)]
    for trace in subagents:
        reading.start_over()
        for events in event_batches(trace.session):
            reading.add(events)
        runs.append(reading.run(trace))
    return runs


def export_record(export: Export) -> dict[str, Any]:
    """Return the JSON format, which is that of `dshw trace` with the texts. Scripts depend on these names."""
    own, *subagents = map(_run_record, export.runs)
    about = {"schema": _SCHEMA, "dshw": __version__, "secrets_removed": export.secrets_removed}
    about["partial"] = export.partial
    return about | own | {"subagents": subagents}


def _run_record(run: ExportedRun) -> dict[str, Any]:
    session = session_record(run.trace.session)
    del session["log"]  # a path on this machine
    spans = [to_builtins(span_record(span)) | _texts_record(run.texts.get(span.id)) for span in run.trace.spans]
    findings = list(map(finding_record, run.findings))
    cycles = list(map(review_record, run.trace.cycles.values()))
    return {"session": session, "time": run.trace.time, "findings": findings, "spans": spans, "cycles": cycles}


def _texts_record(texts: SpanTexts | None) -> dict[str, Any]:
    record: dict[str, Any] = to_builtins(texts) if texts else {}
    if texts and texts.changes:
        record["changes"] = [{"path": change.path, "old": change.old, "new": change.new} for change in texts.changes]
    return record
