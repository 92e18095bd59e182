"""Compares two sessions. A fork's figures cover its own events, and its steps include those that it copied."""

from collections.abc import Callable, Sequence
from concurrent import futures
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from dshw.analysis.changes import activity
from dshw.analysis.changes.observed import FileHistory
from dshw.analysis.compare import repaired
from dshw.analysis.compare.alignment import StepPair, align
from dshw.analysis.compare.steps import ComparedStep, RequestSetup, Steps
from dshw.analysis.family import (
    CheckCancelled,
    header_of,
    is_partial,
    is_worth_a_process,
    never_cancel,
    traces_with_subagents,
)
from dshw.analysis.findings.explain import FindingCollector
from dshw.analysis.findings.finding import Finding, finding_record
from dshw.base import clock
from dshw.base.errors import DshwError
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.sessions.dsh.layout import log_of
from dshw.sessions.logs import LogHome, Reference, locate
from dshw.sessions.records import session_record
from dshw.sessions.reviews import Review, review_record
from dshw.sessions.session import Session
from dshw.sessions.timing import TimeSplit
from dshw.sessions.trace import Trace


class ComparedRun(Struct, frozen=True):
    """One of the two runs."""

    session: Session
    time: TimeSplit
    setup: RequestSetup
    findings: list[Finding]
    partial: bool  # its log, or a subagent's, could not be read in full
    cycles: list[Review]
    observed: bool = False  # snapshots show what each of its commands did to the files


class ComparedFile(Struct, frozen=True):
    path: str  # from the workspace
    a: activity.ChangedFile | None
    b: activity.ChangedFile | None

    @property
    def same(self) -> bool:
        """Whether both runs made the same edits. By other edits they may still have ended with the same text."""
        if self.a is None or self.b is None:
            return False
        digests_a, digests_b = ([edit.digest for edit in file.edits] for file in (self.a, self.b))
        return diff_of(self.a) == diff_of(self.b) and digests_a == digests_b


def diff_of(file: activity.ChangedFile | None) -> list[str]:
    """Return every edit of one run and its subagents, in order, as one diff."""
    return [line for edit in (file.edits if file else ()) for line in ("@@", *edit.lines)][1:]


class Comparison(Struct, frozen=True):
    """Two runs side by side: their totals, their steps in pairs, and the files that they changed."""

    a: ComparedRun
    b: ComparedRun
    pairs: list[StepPair]
    files: list[ComparedFile]

    @property
    def first_difference(self) -> int | None:
        """The position of the first pair of steps that differs, or None if the runs did the same."""
        return next((position for position, pair in enumerate(self.pairs) if pair.difference), None)

    @property
    def setup_differences(self) -> list[str]:
        """The names of the settings that differ, and `system` or `tools`."""
        a, b = self.a.setup, self.b.setup
        names = [name for name in a.config | b.config if a.config.get(name) != b.config.get(name)]
        return names + ["system"] * (a.system != b.system) + ["tools"] * (a.tools != b.tools)


def compare(
    home: LogHome,
    a: Reference,
    b: Reference,
    new_collector: Callable[[], FindingCollector],
    check_cancelled: CheckCancelled,
    histories: Sequence[FileHistory] = (),
) -> Comparison:
    first, second = locate(home, a), locate(home, b)
    if is_worth_a_process(home, first) and is_worth_a_process(home, second):
        with futures.ProcessPoolExecutor(1) as pool:
            other = pool.submit(_read, home, second, new_collector, never_cancel, histories)
            sides = [_read(home, first, new_collector, check_cancelled, histories), other.result()]
    else:
        sides = [_read(home, source, new_collector, check_cancelled, histories) for source in (first, second)]
    (side_a, steps_a, files_a), (side_b, steps_b, files_b) = sides
    files = [ComparedFile(path, files_a.get(path), files_b.get(path)) for path in sorted(files_a | files_b)]
    return Comparison(side_a, side_b, list(align(steps_a, steps_b)), files)


class _Reading:
    """An observer that takes from one reading of a log all that a comparison needs besides the trace."""

    def __init__(self, cwd: str | None, collector: FindingCollector, check_cancelled: CheckCancelled) -> None:
        self._cwd, self.collector, self._check_cancelled = cwd, collector, check_cancelled
        self.start_over()

    def start_over(self) -> None:
        self.collector.start_over()
        self.steps = Steps(self._cwd)
        self.edits: dict[ev.LogPosition, ev.Event] = {}  # the calls of file tools, and their results
        self._editing: set[str] = set()

    def add(self, events: list[ev.Event]) -> None:
        self._check_cancelled()
        self.collector.add(events)
        self.steps.add(events)
        for event in events:
            if type(event) is ev.ToolCall and tools.kind_of(event.name, {}) == "write":
                self._editing.add(event.call_id)
                self.edits[event.place] = event
            elif type(event) is ev.ToolResult and event.call_id in self._editing:
                self.edits[event.place] = event


def _read(
    home: LogHome,
    source: Path,
    new_collector: Callable[[], FindingCollector],
    check_cancelled: CheckCancelled,
    histories: Sequence[FileHistory],
) -> tuple[ComparedRun, list[ComparedStep], dict[str, activity.ChangedFile]]:
    header = header_of(log) if (log := log_of(source)) else None
    reading = _Reading(header.cwd if header else None, new_collector(), check_cancelled)
    family = traces_with_subagents(home, source, reading)
    steps = reading.steps
    if original := repaired.repaired_from(family[0].session):
        reading.start_over()
        family = repaired.whole_family(home, family[0], original, reading)
        histories = [repaired.with_source(history, original) for history in histories]
    trace = family[0]
    findings = reading.collector.explanation(trace.session, clock.now_ms()).findings
    seen = _seen_changes(family, histories)
    files = seen.files if seen else activity.logged_edits(family, reading.edits)
    observed = seen is not None and seen.observed_commands == len(seen.commands)
    partial, cycles = is_partial(family), [*trace.cycles.values()]
    run = ComparedRun(trace.session, trace.time, steps.setup, findings, partial, cycles, observed)
    return run, steps.steps, {file.path.replace("\\", "/"): file for file in files}


def _seen_changes(family: Sequence[Trace], histories: Sequence[FileHistory]) -> activity.Changes | None:
    """Return a run's changes if it has snapshots. Only then are its calls worth a second reading."""
    with suppress(DshwError):  # what the logs say still stands
        if intervals := [each for history in histories for each in history([trace.session for trace in family])]:
            return activity.collect_changes(family, histories=[lambda _: intervals])
    return None


def comparison_record(comparison: Comparison) -> dict[str, Any]:
    """The JSON of `dshw compare`. Scripts depend on these names."""
    return {
        "a": _side_record(comparison.a),
        "b": _side_record(comparison.b),
        "setup_differences": comparison.setup_differences,
        "first_difference": comparison.first_difference,
        "steps": [
            {"a": _step_record(pair.a), "b": _step_record(pair.b), "difference": pair.difference}
            for pair in comparison.pairs
        ],
        "files": [
            {"path": file.path, "a": _edits_record(file.a), "b": _edits_record(file.b), "same": file.same}
            for file in comparison.files
        ],
    }


def _side_record(side: ComparedRun) -> dict[str, Any]:
    more = {"time": side.time, "findings": list(map(finding_record, side.findings)), "partial": side.partial}
    return session_record(side.session) | more | {"cycles": list(map(review_record, side.cycles))}


def _step_record(step: ComparedStep | None) -> dict[str, Any] | None:
    if step is None:
        return None
    calls = [{"tool": a.tool, "detail": a.detail, "failed": a.failed, "exit_code": a.exit_code} for a in step.acts]
    return {
        "turn": step.turn,
        "step": step.step,
        "seq": step.seq,
        "inherited": step.inherited,
        "text": step.text,
        "calls": calls,
    }


def _edits_record(file: activity.ChangedFile | None) -> dict[str, Any] | None:
    return {"added": file.count("+"), "removed": file.count("-"), "diff": "\n".join(diff_of(file))} if file else None
