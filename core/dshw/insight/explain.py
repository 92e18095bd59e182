"""Reads a log once, and says what is worth knowing about the run."""

import time
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from msgspec import Struct

from dshw.base.errors import problem
from dshw.capture.store import CaptureStore
from dshw.insight.circling import Circling
from dshw.insight.findings import Finding, by_weight, finding_record, miss_finding
from dshw.insight.history import History, Sent
from dshw.insight.mishaps import Mishaps
from dshw.insight.misses import MissFinder, changes_behind
from dshw.pricing.table import PriceTable
from dshw.sessions import events as ev
from dshw.sessions.home import Home, Reference, locate
from dshw.sessions.session import Session
from dshw.sessions.spots import Spot
from dshw.sessions.tools import gist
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
        self._misses = MissFinder(self._history, self._prices)

    def add(self, events: list[ev.Event]) -> None:
        for fold in (self._history, self._circling, self._mishaps):
            fold.add(events)

    def explanation(self, session: Session, now_ms: int, store: CaptureStore | None = None) -> Explanation:
        findings: list[Finding] = []
        if session.turns or session.steps or not session.parent:  # or else all that was read is its parent's
            findings += [miss_finding(miss, session.id) for miss in self._misses.misses(session, store)]
            findings += self._circling.findings(session.id, self._prices)
            findings += self._mishaps.findings(session, now_ms)
            findings += self._oversized_output(session.id)
        weighed = by_weight(findings, session.own.priced_usd)
        return Explanation(session, weighed, self._history, self._history.all_requests())

    def _oversized_output(self, session: str) -> Iterator[Finding]:
        """Its cost is that of sending it once, and then of reading it from the cache for as long as it stayed."""
        if not self._history.oversized:
            return
        requests = self._history.requests
        tariffs = [self._prices.tariff(sent.request) if sent.request and sent.reported else None for sent in requests]
        cached_rates = [0.0, *accumulate(tariff.cache_read if tariff else 0 for tariff in tariffs)]
        for item, call in self._history.oversized:
            end = min(item.until, len(requests))
            first = next((number for number in range(item.since, end) if requests[number].reported), None)
            cost = None
            if first is not None and (tariff := tariffs[first]):
                cost = item.tokens * (tariff.input + cached_rates[end] - cached_rates[first + 1]) / 1e6
            template = "{tool} returned about {tokens:,} tokens: {detail}"
            said = problem(
                "oversized", template, tool=call.name, tokens=round(item.tokens, -2), detail=gist(call.arguments)
            )
            spot = Spot(session, item.turn, item.step, call.call_id, ("tool",))
            yield Finding("oversized_output", "low", call.seq, said, spot, cost, estimated=True)


def explain(home: Home, reference: Reference, store: CaptureStore | None = None) -> Explanation:
    """With a `store`, captured calls explain the cache misses that the log cannot."""
    examiner = Examiner(home.prices)
    session = TraceWatch(locate(home, reference), home.prices, examiner, spans=False).read()
    session.require_readable()
    return examiner.explanation(session, int(time.time() * 1000), store)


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
