"""Everything that an exported file holds. Each format is drawn from this alone, so all are redacted alike."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from dshw.analysis.export.redactor import ExportRedactor, without
from dshw.analysis.export.relatives import recall_for_file
from dshw.analysis.export.texts import Texts, texts_for
from dshw.analysis.family import CheckCancelled, batches_of, family_of, prehistory
from dshw.analysis.findings.explain import FindingCollector
from dshw.analysis.findings.finding import Finding, finding_record
from dshw.base import clock
from dshw.base.errors import DshwError
from dshw.base.version import __version__
from dshw.redaction import Redactor
from dshw.redaction.leftovers import Leftover
from dshw.redaction.printouts import printed_secrets
from dshw.secrets.family import shared_memory
from dshw.sessions.events import Event
from dshw.sessions.logs import LogHome, Reference
from dshw.sessions.records import session_record, span_record
from dshw.sessions.reviews import cycle_record
from dshw.sessions.trace import Trace

_SCHEMA = 1


class Run(Struct, frozen=True):
    trace: Trace
    texts: dict[int, Texts]  # by span id
    findings: list[Finding]

    @property
    def end_ms(self) -> int:
        """How far a span that is still open is drawn."""
        return max([self.trace.end_ms, *(span.reach_ms(0) for span in self.trace.spans if span.kind == "subagent")])


class Bundle(Struct, frozen=True):
    runs: list[Run]  # the session, and then its subagents and theirs
    secrets_removed: int | None  # None if it was not redacted
    left_in: list[Leftover] = []  # random-looking strings, for the user to judge

    @property
    def partial(self) -> bool:
        """A log is damaged, or a subagent's is missing."""
        lost = (span.kind == "subagent" and span.spend is None for run in self.runs for span in run.trace.spans)
        return any(run.trace.session.partial for run in self.runs) or any(lost)


def gather(
    home: LogHome,
    session: Reference,
    redactor: Redactor | None,
    new_collector: Callable[[], FindingCollector],
    pulse: CheckCancelled,
) -> Bundle:
    runs = [_run(trace, new_collector(), pulse) for trace in family_of(home, session)]
    if redactor is None:
        return Bundle(runs, None)
    sweep = ExportRedactor(redactor.remembering(shared_memory()), pulse, lists_leftovers=True)
    recall_for_file([run.trace.session for run in runs], sweep.memory)
    sweep.overhear(prehistory(runs[0].trace.session, pulse))
    for texts in (texts for run in runs for texts in run.texts.values()):
        sweep.memory.add(printed_secrets(texts.arguments, texts.output))
    return Bundle(sweep.of(runs), sweep.count, sweep.leftovers())


def with_masks(bundle: Bundle, strings: Collection[str]) -> Bundle:
    """Mask and count what the user says is secret too. A string that is not there is an error, as it may be a slip."""
    if not strings:
        return bundle
    runs, found = without(bundle.runs, strings)
    if missing := next((each for each in strings if each not in found), None):
        raise DshwError("not_found", "The export does not hold {text!r}, so nothing was written.", text=missing)
    left_in = [each for each in bundle.left_in if each.text not in found]
    return Bundle(runs, (bundle.secrets_removed or 0) + len(found), left_in)


def _run(trace: Trace, examiner: FindingCollector, pulse: CheckCancelled) -> Run:
    def events() -> Iterator[Event]:
        for batch in batches_of(trace.session, pulse):
            examiner.add(batch)
            yield from batch

    texts = texts_for(trace.spans, events())
    findings = examiner.explanation(trace.session, clock.now_ms()).findings
    return Run(trace, texts, [replace(finding, miss=None) for finding in findings])  # a miss holds whole requests


def bundle_record(bundle: Bundle) -> dict[str, Any]:
    """The JSON format: that of `dshw trace`, with the texts. Scripts depend on these names."""
    own, *subagents = map(_run_record, bundle.runs)
    about = {"schema": _SCHEMA, "dshw": __version__, "secrets_removed": bundle.secrets_removed}
    about["partial"] = bundle.partial
    return about | own | {"subagents": subagents}


def _run_record(run: Run) -> dict[str, Any]:
    session = session_record(run.trace.session)
    del session["log"]  # a path on this machine
    spans = [to_builtins(span_record(span)) | _texts_record(run.texts.get(span.id)) for span in run.trace.spans]
    findings = list(map(finding_record, run.findings))
    cycles = list(map(cycle_record, run.trace.cycles.values()))
    return {"session": session, "time": run.trace.time, "findings": findings, "spans": spans, "cycles": cycles}


def _texts_record(texts: Texts | None) -> dict[str, Any]:
    record: dict[str, Any] = to_builtins(texts) if texts else {}
    if texts and texts.changes:
        record["changes"] = [{"path": change.path, "old": change.old, "new": change.new} for change in texts.changes]
    return record
