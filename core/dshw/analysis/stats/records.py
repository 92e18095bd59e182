"""The JSON of `dshw stats`. Scripts depend on these names: add to them, never rename."""

from collections.abc import Callable, Sequence
from typing import Any

from dshw.analysis.stats.figures import CallFigures, LossFigures
from dshw.analysis.stats.report import ErrorRow, Stats, StatsRow
from dshw.analysis.stats.tally import CountedCall, CountedFailure, Loss, Occurrence
from dshw.analysis.stats.words import ErrorWords
from dshw.base.errors import Problem
from dshw.sessions.session import Session

Json = dict[str, Any]


def stats_record(stats: Stats, words: Sequence[ErrorWords]) -> Json:
    """`words` are those of the first errors, and only those errors are listed."""
    return {
        "tools": [{"name": row.name, **_row(row, _calls)} for row in stats.tools],
        "errors": [_error(row, said) for row, said in zip(stats.errors, words, strict=False)],
        "errors_left_out": len(stats.errors) - len(words),
        "findings": [{"kind": row.name, **_row(row, _findings)} for row in stats.findings],
        "unused_tools": [{"name": row.name, **_row(row, _cost)} for row in stats.unused_tools],
        "periods": {"days": stats.periods.days, "starts": [day.isoformat() for day in stats.periods.starts]},
        "session_count": stats.sessions,
        "partial_sessions": [session.id for session in stats.partial],
    }


def step_record(session: Session, occurrence: Occurrence, words: str | Problem | None) -> Json:
    record = {
        "session": session.id,
        "turn": occurrence.turn,
        "step": occurrence.step,
        "call_id": occurrence.call_id,
        "time_ms": occurrence.time_ms,
        "text": None if words is None else str(words),
    }
    match occurrence:
        case CountedCall():
            return record | {"outcome": occurrence.outcome, "duration_ms": occurrence.ms}
        case CountedFailure():
            return record | {"tool": occurrence.tool}
        case Loss():
            return record | _cost(LossFigures.of([occurrence]))
    return record


def _row(row: StatsRow[Any, Any], record: Callable[[Any], Json]) -> Json:
    sessions = [session.id for session, _ in row.sessions]
    return {**record(row.total), "sessions": sessions, "trend": list(map(record, row.trend))}


def _error(row: ErrorRow, words: ErrorWords) -> Json:
    tools = sorted({failure.tool for failure in row.occurrences if failure.tool})
    about = {"id": row.name, "message": words.message, "example": words.example, "tools": tools}
    return about | _row(row, lambda count: {"count": count})


def _calls(figures: CallFigures) -> Json:
    return {
        "calls": figures.calls,
        "failures": figures.failures,
        "unknown": figures.unknown,
        "failure_rate": figures.failure_rate,
        "median_ms": figures.median_ms,
        "p95_ms": figures.p95_ms,
    }


def _findings(figures: LossFigures) -> Json:
    return {"count": figures.count, **_cost(figures)}


def _cost(figures: LossFigures) -> Json:
    return {
        "tokens": figures.tokens,
        "cost_usd": figures.usd,
        "cost_cny": figures.cny,
        "estimated": figures.estimated,
        "unpriced": figures.without_usd,
    }
