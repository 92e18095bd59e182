"""`dshw trace`."""

import gc
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from dshw.base import clock
from dshw_tui.console.common import (
    Command,
    Invocation,
    json_option,
    print_json,
    terminal_width,
)
from dshw_tui.console.completion import session_ids
from dshw_tui.text.i18n import explain, later

if TYPE_CHECKING:
    from dshw.guard.session_decisions import SessionDecisions
    from dshw.sessions.reviews import Review
    from dshw.sessions.trace import Trace
    from dshw_tui.text.lines import Line


@click.command(cls=Command, help=later("Show a session's turns, model calls and tool calls on a time axis."))
@click.argument("session", metavar="ID", shell_complete=session_ids)
@click.option("--all", "everything", is_flag=True, help=later("Also show the harness's bookkeeping events."))
@json_option
@click.pass_obj
def trace(call: Invocation, session: str, everything: bool, as_json: bool) -> None:
    from dshw.sessions.records import trace_record
    from dshw.steering.timeline import Timeline

    gc.disable()  # a trace is a great many small objects with no cycles, and the process is about to end
    logged, timeline = call.home.trace(session), Timeline(call.home.path)
    found = timeline.woven(logged) or logged
    found.session.require_readable()
    if as_json:
        print_json(trace_record(found))
    else:
        from dshw.guard.session_decisions import SessionDecisions

        docket = SessionDecisions().refreshed(call.home.path, found.session.id)
        call.print_lines(_trace_lines(found, everything, timeline.cycles, docket))


def _trace_lines(
    found: "Trace", everything: bool, cycles: "dict[str, Review]", docket: "SessionDecisions"
) -> Iterator["Line"]:
    from dshw.sessions.outline import Outline
    from dshw.sessions.timescale import Timescale
    from dshw.sessions.trace import time_so_far
    from dshw_tui.guard.text import labels
    from dshw_tui.trace.text import rows as span_rows
    from dshw_tui.trace.text.axis import Axis

    width, now_ms = terminal_width(120), clock.now_ms()
    outline, scale = Outline(found), Timescale(found)
    end_ms = max(row.span.reach_ms(now_ms) for row in outline.rows)
    axis = Axis(scale, (0, scale.at(end_ms)), span_rows.bar_width(width), now_ms)
    yield [(found.session.name, "strong"), (f"  {found.session.id}", "dim")]
    yield span_rows.time_strip(time_so_far(found, outline.open_spans, now_ms), width)
    yield span_rows.ruler_line(axis, width, [])
    for position in outline.visible(bookkeeping=everything):
        span = outline.rows[position].span
        cycle, decisions = cycles.get(span.cycle or ""), docket.on(span)
        marks, stopped = labels.marks(decisions), labels.stopped(decisions)
        yield span_rows.span_line(outline, position, axis, width, now_ms, marks=marks, stopped=stopped, cycle=cycle)
    for problem in found.session.problems:
        yield [(explain(problem), "warn")]
