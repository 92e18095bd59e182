"""Where the wall time went, with each instant counted once."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate
from operator import itemgetter, sub

from msgspec import Struct

from dshw.sessions.spans import Span

Interval = tuple[int, int]

# An instant belongs to the first of these kinds that covers it.
PRECEDENCE = ("held", "approval", "retry", "compaction", "tool", "model")
_LEVELS = (*PRECEDENCE, "turn")


class TimeSplit(Struct, frozen=True):
    """The parts add up to `wall_ms`. Idle time lies between turns; other time lies inside them."""

    wall_ms: int = 0
    approval_ms: int = 0
    retry_ms: int = 0
    compaction_ms: int = 0
    tool_ms: int = 0
    model_ms: int = 0
    idle_ms: int = 0
    other_ms: int = 0
    held_ms: int = 0


def merge(intervals: Iterable[Interval]) -> list[Interval]:
    """Return the same instants as sorted intervals that do not touch."""
    merged: list[Interval] = []
    reach = -1
    for interval in sorted(intervals):
        if interval[0] > reach:
            merged.append(interval)
            reach = interval[1]
        elif interval[1] > reach:
            reach = interval[1]
            merged[-1] = merged[-1][0], reach
    return merged


def split_time(spans: Iterable[Span], start_ms: int, end_ms: int) -> TimeSplit:
    """Split the wall time by kind. A span with no end counts for as long as it is known to have lasted."""
    return TimeKeeper().split(spans, start_ms, end_ms)


class TimeKeeper:
    """Splits the time of a growing run, without going over its settled spans again."""

    def __init__(self) -> None:
        self._covered = [_Coverage() for _ in _LEVELS]  # each by its own kind and the kinds before it

    def add(self, settled: Iterable[Span], end_ms: int) -> None:
        """Count spans that will not change any more."""
        for coverage, intervals in zip(self._covered, _by_level(settled, end_ms), strict=True):
            coverage.add(intervals)

    def split(self, unsettled: Iterable[Span], start_ms: int, end_ms: int) -> TimeSplit:
        """Split the time of the spans that were added, together with these."""
        levels = zip(self._covered, _by_level(unsettled, end_ms), strict=True)
        totals = [coverage.length_with(intervals) for coverage, intervals in levels]
        held, approval, retry, compaction, tool, model, other = map(sub, totals, [0, *totals])
        wall_ms = end_ms - start_ms
        return TimeSplit(wall_ms, approval, retry, compaction, tool, model, wall_ms - totals[-1], other, held)


def _by_level(spans: Iterable[Span], end_ms: int) -> Iterator[list[Interval]]:
    """Yield the instants that the first kind covers, then those of the first two kinds, and so on."""
    by_kind: dict[str, list[Interval]] = {kind: [] for kind in _LEVELS}
    for span in spans:
        if span.kind in by_kind:
            by_kind[span.kind].append((span.start_ms, span.end_ms or span.reach_ms(end_ms)))
    covered: list[Interval] = []
    for intervals in by_kind.values():
        yield (covered := merge(covered + intervals))


class _Coverage:
    """A set of instants that grows mostly at its end. Its methods take intervals as `merge` returns them."""

    def __init__(self) -> None:
        self._intervals: list[Interval] = []
        self._before = [0]  # the length of the intervals before each, and then of all

    def add(self, intervals: list[Interval]) -> None:
        if not intervals:
            return
        kept = bisect_left(self._intervals, intervals[0][0], key=itemgetter(1))
        rest = merge(self._intervals[kept:] + intervals) if kept < len(self._intervals) else intervals
        self._intervals[kept:] = rest
        self._before[kept:] = accumulate([end - start for start, end in rest], initial=self._before[kept])

    def length_with(self, intervals: list[Interval]) -> int:
        """Return the length that it would have with these added."""
        shared = sum(self._until(end) - self._until(start) for start, end in intervals) if self._intervals else 0
        return self._before[-1] + sum([end - start for start, end in intervals]) - shared

    def _until(self, moment: int) -> int:
        begun = bisect_left(self._intervals, moment, key=itemgetter(0))
        return self._before[begun] - (max(0, self._intervals[begun - 1][1] - moment) if begun else 0)
