"""The JSON of `dshw sessions` and `dshw trace`. Scripts depend on these names: add to them, never rename."""

from typing import TYPE_CHECKING, Any

from msgspec import UNSET, Struct, UnsetType

from dshw.pricing.usage import Usage
from dshw.sessions.reviews import review_record
from dshw.sessions.session import Session

if TYPE_CHECKING:
    from dshw.sessions.spans import Span
    from dshw.sessions.trace import Trace

_SESSION_FIELDS = (
    *("id", "format", "cwd", "parent", "kind", "title", "label", "status", "created_ms", "updated_ms", "log"),
    *("turns", "steps", "tool_calls", "tool_errors", "llm_ms", "tool_ms", "models", "tools"),
    *("input_tokens", "cache_read_tokens", "output_tokens", "reasoning_tokens", "cost_usd"),
    *("partial", "harness_refuses", "repaired_as"),
)


def session_record(session: Session) -> dict[str, Any]:
    own, readable = session.own, session.status != "unreadable"
    return {name: getattr(session, name) for name in _SESSION_FIELDS} | {
        "cost": {
            "inherited_usd": session.inherited.usd if readable else None,
            "with_subagents_usd": (own + session.subagents).usd if readable else None,
            "cny": own.cny if readable else None,
            "priced_usd": own.priced_usd,
            "requests": own.requests,
            "unpriced": own.unpriced,
            "unmetered": own.unmetered,
            "estimated": own.estimated,
            "uncounted_titles": session.uncounted_titles,
        }
        | ({"judge_usd": session.judge.usd} if session.judge_charges else {}),
        "problems": [problem.to_json() for problem in session.problems],
    }


class _SpanRecord(Struct, gc=False, omit_defaults=True):
    """A field with a default is left out where it does not apply."""

    id: int
    parent: int | None
    kind: str
    name: str
    start_ms: int
    end_ms: int | None
    status: str
    seq: int
    detail: str = ""
    outcome: str = ""
    turn: int | None = None
    step: int | None = None
    call_id: str | None = None
    exit_code: int | None = None
    first_token_ms: int | None = None
    session: str | None = None
    cycle: str | None = None
    usage: Usage | UnsetType | None = UNSET
    cost_usd: float | UnsetType | None = UNSET
    problems: list[dict[str, str]] | None = None


def span_record(span: "Span") -> Struct:
    record = _SpanRecord(
        span.id,
        span.parent,
        span.kind,
        span.name,
        span.start_ms,
        span.end_ms,
        span.status,
        span.seq,
        span.detail,
        span.outcome,
        span.turn,
        span.step,
        span.call_id,
        span.exit_code,
        span.first_token_ms,
        span.session,
        span.cycle,
    )
    if spend := span.spend:
        record.usage, record.cost_usd = spend.usage if spend.unmetered < spend.requests else None, spend.usd
    if span.problems:
        record.problems = [problem.to_json() for problem in span.problems]
    return record


def trace_record(trace: "Trace") -> dict[str, Any]:
    spans, cycles = list(map(span_record, trace.spans)), list(map(review_record, trace.cycles.values()))
    return {"session": session_record(trace.session), "spans": spans, "time": trace.time, "cycles": cycles}
