"""A whole waterfall as lines, for `dshw trace`."""

from collections.abc import Iterator

from dshw.guard.session_decisions import SessionDecisions
from dshw.home import FullHome
from dshw.sessions.outline import Outline
from dshw.sessions.timescale import Timescale
from dshw.sessions.trace import Trace, time_so_far
from dshw_tui.guard.text import labels
from dshw_tui.text.i18n import explain
from dshw_tui.text.lines import Line
from dshw_tui.trace.text import rows
from dshw_tui.trace.text.axis import Axis


def trace_lines(home: FullHome, trace: Trace, width: int, now_ms: int, *, bookkeeping: bool) -> Iterator[Line]:
    """Yield the title, the ruler, every row with the guard's marks, and the problems in the log."""
    session, outline, scale = trace.session, Outline(trace), Timescale(trace)
    guard = home.records(session.id, SessionDecisions)
    end_ms = max(row.span.reach_ms(now_ms) for row in outline.rows)
    axis = Axis(scale, (0, scale.at(end_ms)), rows.bar_width(width), now_ms)
    yield [(session.name, "strong"), (f"  {session.id}", "dim")]
    yield rows.time_strip(time_so_far(trace, outline.open_spans, now_ms), width)
    yield rows.ruler_line(axis, width, [])
    for position in outline.visible(bookkeeping=bookkeeping):
        decisions = guard.on(outline.rows[position].span)
        marks, stopped = labels.marks(decisions), labels.stopped(decisions)
        yield rows.span_line(outline, position, axis, width, now_ms, marks=marks, stopped=stopped)
    for problem in session.problems:
        yield [(explain(problem), "warn")]
