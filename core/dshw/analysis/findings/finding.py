"""A finding is something that went wrong in a run. This module also merges, sorts and serialises findings."""

from collections.abc import Hashable, Iterable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.analysis.findings.cost_shares import Waste
from dshw.analysis.requests.cache_misses import CacheMiss
from dshw.base.errors import Problem, problem
from dshw.base.text import one_line
from dshw.sessions.span_refs import SpanRef

Severity = Literal["fatal", "high", "medium", "low"]  # fatal is for what the session ended on
_RANK = {"fatal": 0, "high": 1, "medium": 2, "low": 3}
_COSTLY_SHARE, _COSTLY_USD = 0.1, 0.05
_MEASURES = frozenset({"turn", "count", "tokens", "time", "wait", "pause"})  # parameters in which repeats may differ


class Repeat(Struct, frozen=True):
    """Another place where the same thing happened."""

    seq: int
    span_ref: SpanRef


class Finding(Struct, frozen=True):
    """Something that went wrong in a run, with its place in the trace and what it cost."""

    kind: str  # one word in snake case, such as `cache_miss`, which its detector chooses
    severity: Severity
    seq: int
    problem: Problem  # what to say
    span_ref: SpanRef
    cost_usd: float | None = None  # what it wasted; None if that is unknown, or not a matter of money
    estimated: bool = False
    miss: CacheMiss | None = None
    evidence: tuple[Problem, ...] = ()  # one line each
    repeats: tuple[Repeat, ...] = ()  # the cost includes theirs
    cost_cny: float | None = None
    last_turn: int | None = None  # set if it went on past its first turn; the cost is then that of all of them

    def costing(self, waste: Waste) -> "Finding":
        return replace(self, cost_usd=waste.usd, cost_cny=waste.cny, estimated=waste.estimated)

    @property
    def message(self) -> str:
        return self.summary.message

    @property
    def is_serious(self) -> bool:
        return self.severity in ("fatal", "high")

    @property
    def summary(self) -> Problem:
        """The message, with the turns that it spans and the number of repeats."""
        message = self.problem
        if self.span_ref.turn is not None and self.last_turn is not None:
            template = "In turns {first} to {last}: {what}"
            message = problem(message.code, template, first=self.span_ref.turn, last=self.last_turn, what=message)
        if self.repeats:
            message = problem(message.code, "{first} (and {more} more like it)", first=message, more=len(self.repeats))
        return message


def quoted(text: str) -> Problem:
    """Return someone else's text as a line of evidence."""
    return problem("quoted", "{detail}", detail=one_line(text))


def grouped(findings: Iterable[Finding]) -> list[Finding]:
    """Merge the repeats of each finding into the most severe of them, or else the one that was given first.

    Findings with a cost are merged only within a turn, so that a cost stays with the turn that paid it.
    """
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        message = finding.problem
        subject = tuple(str(value) for name, value in message.params.items() if name not in _MEASURES)
        turn = None if finding.cost_usd is None and finding.cost_cny is None else ("turn", finding.span_ref.turn)
        groups.setdefault((finding.kind, message.template, subject, turn, finding.last_turn), []).append(finding)
    return [group[0] if len(group) == 1 else _merged(group) for group in groups.values()]


def _merged(group: list[Finding]) -> Finding:
    lead = min(group, key=lambda each: _RANK[each.severity])
    return replace(
        lead,
        cost_usd=_total([each.cost_usd for each in group]),
        cost_cny=_total([each.cost_cny for each in group]),
        estimated=any(each.estimated for each in group),
        repeats=tuple(
            Repeat(each.seq, each.span_ref) for each in sorted(group, key=lambda each: each.seq) if each is not lead
        ),
    )


def _total(costs: list[float | None]) -> float | None:
    return None if None in costs else sum(filter(None, costs), 0.0)


def by_weight(findings: Iterable[Finding], session_usd: float) -> list[Finding]:
    """Sort by severity, then by cost, highest first. Whatever took a good share of the bill becomes `high`."""
    costly_usd = max(_COSTLY_USD, _COSTLY_SHARE * session_usd)
    weighed = [
        replace(each, severity="high") if (each.cost_usd or 0) >= costly_usd and each.severity != "fatal" else each
        for each in findings
    ]
    return sorted(
        weighed, key=lambda each: (_RANK[each.severity], -(each.cost_usd or 0), -(each.cost_cny or 0), each.seq)
    )


def finding_record(finding: Finding) -> dict[str, Any]:
    """Return a finding as JSON. Scripts depend on these names: add to them, never rename."""
    record = {
        "kind": finding.kind,
        "seq": finding.seq,
        "message": finding.message,
        "cost_usd": finding.cost_usd,
        "estimated": finding.estimated,
        "severity": finding.severity,
        **_span_ref_record(finding.span_ref),
    }
    if miss := finding.miss:
        record |= {"cause": miss.cause, "tokens": miss.tokens, "pause_ms": miss.pause_ms}
    if finding.last_turn is not None:
        record["last_turn"] = finding.last_turn
    if finding.evidence:
        record["evidence"] = [line.message for line in finding.evidence]
    if finding.repeats:
        record["repeats"] = [{"seq": each.seq, **_span_ref_record(each.span_ref)} for each in finding.repeats]
    return record


def _span_ref_record(span_ref: SpanRef) -> dict[str, Any]:
    return {"turn": span_ref.turn, "step": span_ref.step, "call_id": span_ref.call_id}
