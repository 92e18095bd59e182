"""Runs every detector over a log, and gathers their findings."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

from msgspec.structs import replace

from dshw.analysis.findings.cache_misses import CacheMissDetector
from dshw.analysis.findings.claims.findings import ClaimDetector
from dshw.analysis.findings.cost_shares import CostShares
from dshw.analysis.findings.detector import Detector, RunState
from dshw.analysis.findings.failures import FailureDetector
from dshw.analysis.findings.finding import Finding, by_weight, finding_record, grouped
from dshw.analysis.findings.large_output import OversizedDetector
from dshw.analysis.findings.loops.findings import LoopFindingDetector
from dshw.analysis.requests.cache_misses import changes_behind
from dshw.analysis.requests.history import RequestHistory
from dshw.analysis.requests.reading import SessionRequests
from dshw.base.errors import Problem
from dshw.capture.store import CaptureStore
from dshw.pricing.table import PriceTable
from dshw.sessions import events as ev
from dshw.sessions.logs import home_around
from dshw.sessions.session import Session

DetectorType = Callable[[RequestHistory, PriceTable], Detector]

# Where two findings concern one request, the earlier detector counts its cost. So exact costs come before estimates.
DETECTORS: tuple[type[Detector], ...] = (
    CacheMissDetector,
    LoopFindingDetector,
    FailureDetector,
    OversizedDetector,
    ClaimDetector,
)


class Explanation(SessionRequests, frozen=True):
    """The findings in a session's own events at one moment, sorted by severity and cost."""

    findings: list[Finding]
    occurrences: list[Finding]  # the findings before their repeats were merged, for the rows that they are on
    store_problems: tuple[Problem, ...]  # why some of a feature's findings may be missing

    @property
    def is_serious(self) -> bool:
        return any(finding.is_serious for finding in self.findings)

    @property
    def is_all_clear(self) -> bool:
        """Whether there is nothing to tell: no finding, nothing unread or refused, and nobody is waiting."""
        session = self.session
        is_ordinary = session.status in ("running", "done", "cancelled")
        return is_ordinary and not (self.findings or session.problems or self.store_problems)


class FindingCollector:
    """The one source of findings. Give it to a `TraceWatch` as its observer, and it stays current as the log grows.

    Get one from `FullHome.finding_collector`, which adds the features' detectors.
    """

    def __init__(self, prices: PriceTable, more_detectors: Iterable[DetectorType]) -> None:
        self._prices = prices
        self._detector_types: list[DetectorType] = [*DETECTORS, *more_detectors]
        self.start_over()

    def start_over(self) -> None:
        self._history = RequestHistory()
        self._detectors = [detector(self._history, self._prices) for detector in self._detector_types]

    def add(self, events: list[ev.Event]) -> None:
        self._history.add(events)
        for detector in self._detectors:
            detector.add(events)

    @property
    def is_looping(self) -> bool:
        """Whether the latest calls are part of a loop."""
        return any(isinstance(each, LoopFindingDetector) and each.is_looping for each in self._detectors)

    def explanation(self, session: Session, now_ms: int) -> Explanation:
        """Return the findings so far. The stores that are read are those of the home in which the log lies."""
        home = home_around(session.folder)
        store_problems = [detector.read_store(home, session.id) for detector in self._detectors] if home else []
        found: list[Finding] = []
        if session.turns or session.steps or not session.parent:  # or else all that was read is its parent's
            with CaptureStore(home) if home else nullcontext() as captures:
                run = RunState(session, now_ms, CostShares(self._prices), captures, self.held_ms)
                found = [finding for detector in self._detectors for finding in detector.findings(run)]
        found = [replace(each, span_ref=replace(each.span_ref, session=session.id)) for each in found]
        return Explanation(
            session,
            findings=by_weight(grouped(found), session.own.priced_usd),
            history=self._history,
            requests=self._history.all_requests(),
            occurrences=by_weight(found, session.own.priced_usd),
            store_problems=tuple(filter(None, store_problems)),
        )

    def held_ms(self, since_ms: int, until_ms: int, subagent: str | None = None) -> int:
        """Return for how long the user held the run, or that subagent, between two times. Call `explanation` first."""
        return sum(detector.held_ms(since_ms, until_ms, subagent) for detector in self._detectors)


def explanation_record(explanation: Explanation, diffs: int = 20) -> dict[str, Any]:
    """Return the JSON of `dshw explain`, in which the first `diffs` cache misses come with their diff.

    Scripts depend on these names: add to them, never rename.
    """
    records = []
    for finding in explanation.findings:
        record = finding_record(finding)
        records.append(record)
        if finding.miss and diffs:
            diffs -= 1
            changes = changes_behind(finding.miss, explanation.session)
            record["changes"] = [{"part": c.part, "name": c.name, "diff": "\n".join(c.lines())} for c in changes]
    return {"session": explanation.session.id, "findings": records} | standing_record(explanation)


def standing_record(explanation: Explanation) -> dict[str, Any]:
    """Return what keeps an empty list of findings from meaning that all is well."""
    session = explanation.session
    return {
        "status": session.status,
        "harness_refuses": session.harness_refuses,
        "partial": session.partial,
        "problems": [each.to_json() for each in (*session.problems, *explanation.store_problems)],
    }
