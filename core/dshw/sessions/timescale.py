"""Maps the clock to working time, in which long waits for the user take up next to no room."""

from bisect import bisect_left, bisect_right
from itertools import accumulate, pairwise

from dshw.sessions.dsh.tools import ASKS_THE_USER
from dshw.sessions.spans import Span
from dshw.sessions.timing import Interval, merge
from dshw.sessions.trace import Trace

FOREVER = 1 << 62

_SHORTEST_FOLD_MS = 1_500
_IDLE_KEPT_MS = 200
_WAIT_KEPT_MS = 8_000  # so that a wait for approval still has a bar to see


class Timescale:
    def __init__(self, trace: Trace) -> None:
        self._origin = trace.start_ms
        busy = merge(
            (span.start_ms, span.reach_ms(FOREVER))
            for span in trace.spans
            if span.parent is None or span.kind == "subagent"
        )
        idle = [(end + _IDLE_KEPT_MS, start) for (_, end), (start, _) in pairwise(busy)]
        waits = [(span.start_ms + _WAIT_KEPT_MS, span.reach_ms(FOREVER)) for span in _waits(trace)]
        self._folds: list[Interval] = merge(fold for fold in idle + waits if fold[1] - fold[0] >= _SHORTEST_FOLD_MS)
        self._starts = [start for start, _ in self._folds]
        self._removed = [0, *accumulate(end - start for start, end in self._folds)]
        self._marks = [self.at(start) for start in self._starts]

    def at(self, clock_ms: int) -> int:
        """Return the working time since the start of the trace."""
        passed = bisect_right(self._starts, clock_ms)
        still_to_pass = max(0, self._folds[passed - 1][1] - clock_ms) if passed else 0
        return clock_ms - self._origin - self._removed[passed] + still_to_pass

    def folds(self, first: float, last: float, now_ms: int) -> list[tuple[int, int]]:
        """Return the working time of each fold in a window, and how much clock time it hides."""
        inside = range(bisect_left(self._marks, first), bisect_right(self._marks, last))
        lengths = ((self._marks[i], min(self._folds[i][1], now_ms) - self._folds[i][0]) for i in inside)
        return [(mark, length) for mark, length in lengths if length > 0]


def _waits(trace: Trace) -> list[Span]:
    return [span for span in trace.spans if span.kind in ("approval", "held") or span.name in ASKS_THE_USER]
