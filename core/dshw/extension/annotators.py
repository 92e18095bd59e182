"""How the judge's part gets into what is built from logs. Its stores belong to a layer above this one."""

from collections.abc import Callable

from dshw.sessions.trace import Trace

TraceAnnotator = Callable[[Trace], Trace]
"""Adds to a trace what no log holds. `steering.timeline.judge_in` gives one."""


def as_logged(trace: Trace) -> Trace:
    return trace
