"""The Trace Event format, which ui.perfetto.dev opens. A session is a process, and its threads are lanes."""

from collections.abc import Iterator
from typing import Any

from dshw.analysis.export.contents import Export, ExportedRun
from dshw.base.text import one_line
from dshw.sessions.spans import Span

_INSTANT_KINDS = frozenset({"message", "event", "damage"})
_EXCERPT = 1_000


def perfetto_record(export: Export) -> dict[str, Any]:
    """Times count from the first span, whose clock time is `otherData.start_ms`."""
    origin_ms = min((span.start_ms for run in export.runs for span in run.trace.spans), default=0)
    events = [event for number, run in enumerate(export.runs, 1) for event in _events(run, number, origin_ms)]
    about = {"start_ms": origin_ms, "secrets_removed": export.secrets_removed, "partial": export.partial}
    return {"traceEvents": events, "displayTimeUnit": "ms", "otherData": about}


def _events(run: ExportedRun, process: int, origin_ms: int) -> Iterator[dict[str, Any]]:
    def name(what: str, lane: int, text: str) -> dict[str, Any]:
        return {"ph": "M", "name": what, "pid": process, "tid": first_thread + lane, "args": {"name": text}}

    first_thread, lanes = process * 1_000_000, 0  # Perfetto wants thread ids that no other process has
    yield name("process_name", 0, one_line(run.trace.session.name))
    for span, end_ms, lane in _in_lanes(run):
        if lane == lanes:
            lanes += 1
            yield name("thread_name", lane, f"parallel {lane}" if lane else "agent")
        shape = (
            {"ph": "i", "s": "t"}
            if span.kind in _INSTANT_KINDS
            else {"ph": "X", "dur": (end_ms - span.start_ms) * 1000}
        )
        where = {"ts": (span.start_ms - origin_ms) * 1000, "pid": process, "tid": first_thread + lane}
        yield {"name": one_line(_name(span)), "cat": span.kind, **shape, **where, "args": _arguments(run, span)}


def _name(span: Span) -> str:
    return f"judge {span.name}" if span.kind == "judge" else span.name


def _in_lanes(run: ExportedRun) -> Iterator[tuple[Span, int, int]]:
    """Slices on one thread must nest. So a span lies under its parent if it fits there, and else in a free lane."""
    last_ms = run.end_ms
    lanes: list[list[tuple[int, int]]] = []  # in each, the id and end of the spans that have begun, outermost first
    for span in sorted((span for span in run.trace.spans if span.kind != "note"), key=lambda span: span.start_ms):
        end_ms = span.reach_ms(last_ms)
        if span.kind in _INSTANT_KINDS and lanes:
            yield span, end_ms, 0
            continue
        for stack in lanes:
            while stack and stack[-1][1] <= span.start_ms and stack[-1] != (span.parent, end_ms):
                stack.pop()
        under = (i for i, stack in enumerate(lanes) if stack and stack[-1][0] == span.parent and stack[-1][1] >= end_ms)
        lane = next(under, next((i for i, stack in enumerate(lanes) if not stack), len(lanes)))
        if lane == len(lanes):
            lanes.append([])
        lanes[lane].append((span.id, end_ms))
        yield span, end_ms, lane


def _arguments(run: ExportedRun, span: Span) -> dict[str, Any]:
    facts: dict[str, Any] = {"status": span.status, "seq": span.seq, "exit_code": span.exit_code}
    words = {"detail": span.detail, "outcome": span.outcome, "subagent": span.session or ""}
    words["problem"] = " ".join(problem.message for problem in span.problems)
    if cycle := run.trace.cycles.get(span.cycle or ""):
        facts |= {"action": cycle.action, "shadow": cycle.shadow, "score": cycle.score}
        words["feedback"] = cycle.feedback
    if texts := run.texts.get(span.id):
        words |= {"output": texts.output, "error": texts.error}
    facts |= {name: one_line(text, _EXCERPT) for name, text in words.items() if text}
    if (spend := span.spend) and spend.unmetered < spend.requests:
        usage = spend.usage
        facts |= {"input_tokens": usage.input, "cache_read_tokens": usage.cache_read, "output_tokens": usage.output}
        facts["cost_usd"] = spend.usd
    return {name: value for name, value in facts.items() if value is not None}
