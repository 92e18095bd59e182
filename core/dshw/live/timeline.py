"""Adds the user's interventions to a session's trace, and their holds to its time split."""

from bisect import bisect_right
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.base.text import one_line
from dshw.live.interventions import HOLDS, Intervention, InterventionStore
from dshw.sessions.spans import Span, SpanStatus
from dshw.sessions.timing import split_time
from dshw.sessions.trace import Trace

_STATUS: dict[str, SpanStatus] = {"cancelled": "cancelled", "stop": "cancelled", "refused": "failed"}


class Timeline:
    """Live control's `TraceAnnotator`."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._interventions: list[Intervention] = []

    def refresh(self, session: str) -> bool:
        before = self._interventions
        with suppress(DshwError), closing(InterventionStore(self._home)) as store:  # the log is still worth showing
            self._interventions = store.of_session(session)
        return self._interventions != before

    def annotate(self, trace: Trace) -> Trace:
        if not self._interventions:
            return trace
        added = _spans_for(trace, self._interventions)
        # The split ends at the log's last event. An open hold gets the time since then from `time_so_far`.
        held = [
            replace(span, end_ms=min(span.reach_ms(trace.end_ms), trace.end_ms))
            for span in added
            if span.kind == "held" and trace.start_ms <= span.start_ms < trace.end_ms
        ]
        time = split_time([*trace.spans, *held], trace.start_ms, trace.end_ms) if held else trace.time
        return replace(trace, spans=[*trace.spans, *added], time=time)


def _spans_for(trace: Trace, interventions: Sequence[Intervention]) -> list[Span]:
    """Return a span for each: under its call, or else its step, or else the turn that was open."""
    places = {(span.turn, span.step, span.call_id): span for span in trace.spans if span.kind in ("step", "tool")}
    turns = [span for span in trace.spans if span.kind == "turn"]
    spans = []
    for id, each in enumerate(interventions, len(trace.spans) + 1):
        latest = bisect_right(turns, each.start_ms, key=lambda turn: turn.start_ms)
        turn = turns[latest - 1] if latest and (turns[latest - 1].end_ms or each.start_ms) >= each.start_ms else None
        step = places.get((each.turn, each.step, None))
        is_in_step = step is not None and step.start_ms <= each.start_ms <= (step.end_ms or each.start_ms)
        parent = (places.get((each.turn, each.step, each.call_id)) or step) if is_in_step else turn
        is_hold = each.kind in HOLDS
        status = _STATUS.get(each.outcome, "ok")
        if is_hold and each.end_ms is None:  # its harness may have been killed
            status = "open" if trace.session.is_live and turn is turns[-1] and turn.end_ms is None else "unfinished"
        span = Span(
            id,
            parent.id if parent else None,
            "held" if is_hold else "intervention",
            each.kind,
            each.start_ms,
            each.end_ms if is_hold else each.start_ms,
            status,
            parent.seq if parent else 0,
            detail=one_line(f"{each.detail} ← {each.before}" if each.kind == "edit" else each.detail),
            outcome=each.outcome,
            turn=each.turn,
            step=each.step,
            call_id=each.call_id,
            cycle=each.id,
            last_seen_ms=each.start_ms if status == "unfinished" else None,
        )
        spans.append(span)
    return spans
