"""Something worth knowing about a run, with the way to its row."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.durations import duration
from dshw.base.errors import Problem, problem
from dshw.insight.misses import Cause, Miss, changes_behind
from dshw.sessions.spots import Spot

Kind = Literal["error", "loop", "hung_call", "interrupted", "cut_off", "retry_storm", "cache_miss", "oversized_output"]
Severity = Literal["fatal", "high", "medium", "low"]  # fatal is for what the session ended on
_RANK = {"fatal": 0, "high": 1, "medium": 2, "low": 3}
_DEAR_SHARE, _DEAR_USD = 0.1, 0.05
_NAMES_SHOWN = 4

_MISSES: dict[Cause, str] = {
    "model": "The cache missed {tokens:,} tokens: the model changed ({names}).",
    "settings": "The cache missed {tokens:,} tokens: the settings changed ({names}).",
    "system": "The cache missed {tokens:,} tokens: the system prompt changed.",
    "tools": "The cache missed {tokens:,} tokens: the tool list changed ({names}).",
    "compaction": "The cache missed {tokens:,} tokens: compaction replaced earlier messages.",
    "pruning": "The cache missed {tokens:,} tokens: pruning shortened an earlier message.",
    "message": "The cache missed {tokens:,} tokens: an earlier message changed.",
    "nothing": "The cache missed {tokens:,} tokens although nothing changed, after a pause of {pause}.",
    "unknown": "The cache missed {tokens:,} tokens of a compaction's request. Only a capture can show what differed.",
}
_MISS_AFTER_GAP = "The cache missed {tokens:,} tokens. The cause may be in the part of the log that is damaged."


class Finding(Struct, frozen=True):
    kind: Kind
    severity: Severity
    seq: int
    problem: Problem  # what to say
    spot: Spot
    cost_usd: float | None = None  # what it wasted; None if that is unknown, or not a matter of money
    estimated: bool = False
    miss: Miss | None = None


def by_weight(findings: Iterable[Finding], session_usd: float) -> list[Finding]:
    """The gravest first, and among equals the dearest. Whatever took a good share of the bill is grave."""
    dear = max(_DEAR_USD, _DEAR_SHARE * session_usd)
    weighed = [
        replace(each, severity="high") if (each.cost_usd or 0) >= dear and each.severity != "fatal" else each
        for each in findings
    ]
    return sorted(weighed, key=lambda each: (_RANK[each.severity], -(each.cost_usd or 0), each.seq))


def miss_finding(miss: Miss, session: str) -> Finding:
    sent, names = miss.sent, _changed_names(miss)
    template = _MISS_AFTER_GAP if miss.cause == "unknown" and not sent.is_compaction else _MISSES[miss.cause]
    said = problem(miss.cause, template, tokens=miss.tokens, names=names, pause=duration(miss.pause_ms))
    severity: Severity = "low" if miss.cause in ("compaction", "pruning") else "medium"  # those are meant
    return Finding("cache_miss", severity, sent.seq, said, sent.spot(session), miss.extra_usd, miss.estimated, miss)


def _changed_names(miss: Miss) -> str:
    if miss.cause not in ("model", "settings", "tools"):
        return ""
    changes = changes_behind(miss)
    if miss.cause == "model":
        names = [f"{each.before} → {each.after}" for each in changes if each.name in ("provider", "model")]
    elif miss.cause == "settings":
        names = [each.name for each in changes if each.part == "option"]
    else:
        names = [{"added": "+", "removed": "-"}.get(c.kind, "") + c.name for c in changes if c.part == "tool"]
    return ", ".join(names[:_NAMES_SHOWN] + ["…"] * (len(names) > _NAMES_SHOWN))


def finding_record(finding: Finding) -> dict[str, Any]:
    """Scripts depend on these names: add to them, never rename."""
    spot, miss = finding.spot, finding.miss
    record = {
        "kind": finding.kind,
        "seq": finding.seq,
        "message": finding.problem.message,
        "cost_usd": finding.cost_usd,
        "estimated": finding.estimated,
        "severity": finding.severity,
        "turn": spot.turn,
        "step": spot.step,
        "call_id": spot.call_id,
    }
    return record | ({"cause": miss.cause, "tokens": miss.tokens, "pause_ms": miss.pause_ms} if miss else {})
