"""Reads a log once, and says what is worth knowing about the run."""

from typing import Any

from msgspec import Struct

from dshw.base import clock
from dshw.capture.store import CaptureStore
from dshw.insight.circling import Circling
from dshw.insight.findings import Finding, by_weight, finding_record, miss_finding
from dshw.insight.history import History
from dshw.insight.mishaps import Mishaps
from dshw.insight.misses import MissFinder, changes_behind
from dshw.insight.oversized import Oversized
from dshw.insight.sent import Sent
from dshw.pricing.table import PriceTable
from dshw.sessions import events as ev
from dshw.sessions.home import Home, Reference, locate
from dshw.sessions.session import Session
from dshw.sessions.watch import TraceWatch


class Explanation(Struct, frozen=True):
    """A snapshot. Findings cover the session's own events, the weightiest first."""

    session: Session
    findings: list[Finding]
    history: History
    requests: list[Sent]  # with those that a fork copied

    @property
    def own_requests(self) -> list[Sent]:
        return self.requests[self.history.first_own :]


class Examiner:
    """Give it to a `TraceWatch` as its observer, and it stays current as the log grows."""

    def __init__(self, prices: PriceTable) -> None:
        self._prices = prices
        self.start_over()

    def start_over(self) -> None:
        self._history, self._circling, self._mishaps = History(), Circling(), Mishaps(self._prices)
        self._misses, self._oversized = MissFinder(self._history, self._prices), Oversized(self._history, self._prices)

    def add(self, events: list[ev.Event]) -> None:
        for fold in (self._history, self._circling, self._mishaps):
            fold.add(events)

    def explanation(self, session: Session, now_ms: int, store: CaptureStore | None = None) -> Explanation:
        findings: list[Finding] = []
        if session.turns or session.steps or not session.parent:  # or else all that was read is its parent's
            findings += [miss_finding(miss, session.id) for miss in self._misses.misses(session, store)]
            findings += self._circling.findings(session.id, self._prices)
            findings += self._mishaps.findings(session, now_ms)
            findings += self._oversized.findings(session.id)
        weighed = by_weight(findings, session.own.priced_usd)
        return Explanation(session, weighed, self._history, self._history.all_requests())


def explain(home: Home, reference: Reference, store: CaptureStore | None = None) -> Explanation:
    """With a `store`, captured calls explain the cache misses that the log cannot."""
    examiner = Examiner(home.prices)
    session = TraceWatch(locate(home, reference), home.prices, examiner, spans=False).read()
    session.require_readable()
    return examiner.explanation(session, clock.now_ms(), store)


def explanation_record(explanation: Explanation, diffs: int = 20) -> dict[str, Any]:
    """Scripts depend on these names: add to them, never rename. The `diffs` weightiest misses come with their diff."""
    session, records = explanation.session, []
    for finding in explanation.findings:
        records.append(record := finding_record(finding))
        if finding.miss and (diffs := diffs - 1) >= 0:
            changes = changes_behind(finding.miss, session)
            record["changes"] = [{"part": c.part, "name": c.name, "diff": "\n".join(c.lines())} for c in changes]
    problems = [each.to_json() for each in session.problems]
    return {"session": session.id, "findings": records, "partial": session.partial, "problems": problems}
