"""Cache misses as findings."""

from collections.abc import Iterator

from dshw.analysis.findings.cost_shares import PaidRequest
from dshw.analysis.findings.detector import Detector, RunState
from dshw.analysis.findings.finding import Finding, Severity
from dshw.analysis.requests.cache_misses import CacheMiss, Cause, MissFinder, changes_behind
from dshw.base.durations import duration
from dshw.base.errors import problem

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


class CacheMissDetector(Detector):
    def _start_over(self) -> None:
        self._finder = MissFinder(self._history, self._prices)

    def findings(self, run: RunState) -> Iterator[Finding]:
        for miss in self._finder.misses(run.session, run.captures):
            sent, finding = miss.sent, _finding(miss)
            if sent.request and miss.extra:
                paid = PaidRequest(sent.seq, sent.turn, sent.request)
                finding = finding.costing(run.costs.take_part(paid, *miss.extra, miss.estimated))
            yield finding


def _finding(miss: CacheMiss) -> Finding:
    sent, names = miss.sent, _changed_names(miss)
    template = _MISS_AFTER_GAP if miss.cause == "unknown" and not sent.is_compaction else _MISSES[miss.cause]
    message = problem(miss.cause, template, tokens=miss.tokens, names=names, pause=duration(miss.pause_ms))
    severity: Severity = "low" if miss.cause in ("compaction", "pruning") else "medium"  # those are meant
    return Finding("cache_miss", severity, sent.seq, message, sent.span_ref(""), estimated=miss.estimated, miss=miss)


def _changed_names(miss: CacheMiss) -> str:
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
