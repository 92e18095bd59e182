"""Maps the clock to working time, in which long waits for the user take up next to no room."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

from dshw.sessions.dsh.tools import ASKS_THE_USER
from dshw.sessions.spans import Span, changes_between
from dshw.sessions.timing import Interval, merge
from dshw.sessions.trace import Trace

FOREVER = 1 << 62

_SHORTEST_FOLD_MS = 1_500
_IDLE_KEPT_MS = 200
_WAIT_KEPT_MS = 8_000  # so that a wait for approval still has a bar to see


class Timescale:
    _folds: list[Interval]
    _starts: list[int]
    _removed: list[int]  # the clock time that is folded away before each fold, and then by all
    _marks: list[int]  # the working time of each fold

    def __init__(self, trace: Trace, earlier: "Timescale | None" = None) -> None:
        """With the scale of an `earlier` snapshot of the trace, only the spans that have changed are looked at."""
        self._origin, self._spans = trace.start_ms, trace.spans
        self._busy: dict[int, Interval] = dict(earlier._busy) if earlier else {}  # this and the next by span id
        self._waits: dict[int, Interval] = dict(earlier._waits) if earlier else {}
        changes = changes_between(earlier._spans, trace.spans) if earlier else []
        for index in changes:
            self._busy.pop(index + 1, None)
            self._waits.pop(index + 1, None)
        self._take([trace.spans[index] for index in changes if index < len(trace.spans)] if earlier else trace.spans)
        if earlier and (self._origin, self._busy, self._waits) == (earlier._origin, earlier._busy, earlier._waits):
            self._folds, self._starts, self._removed = earlier._folds, earlier._starts, earlier._removed
            self._marks = earlier._marks
        else:
            self._find_folds()

    def _take(self, spans: Sequence[Span]) -> None:
        for span in spans:
            if span.parent is None or span.kind == "subagent":
                self._busy[span.id] = span.start_ms, span.reach_ms(FOREVER)
            if span.kind in ("approval", "held") or span.name in ASKS_THE_USER:
                self._waits[span.id] = span.start_ms + _WAIT_KEPT_MS, span.reach_ms(FOREVER)

    def _find_folds(self) -> None:
        busy = merge(self._busy.values())
        idle = [(end + _IDLE_KEPT_MS, start) for (_, end), (start, _) in pairwise(busy)]
        self._folds = merge(fold for fold in (*idle, *self._waits.values()) if fold[1] - fold[0] >= _SHORTEST_FOLD_MS)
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
