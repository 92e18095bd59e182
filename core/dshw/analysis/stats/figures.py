"""The arithmetic of the stats: what some calls or some losses come to, and the periods of a trend."""

import datetime as dt
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from math import ceil
from statistics import median
from typing import Self, TypeVar

from msgspec import Struct

from dshw.analysis.stats.tally import CountedCall, Loss, Occurrence

T = TypeVar("T", bound=Occurrence)

MOST_PERIODS = 16
_PERIOD_DAYS = (1, 7, 30, 91)
_LATEST_MS = 32_000_000_000_000  # dates beyond about the year 3000 cannot be converted everywhere


class CallFigures(Struct, frozen=True):
    calls: int
    failures: int
    unknown: int
    median_ms: float | None
    p95_ms: int | None

    @classmethod
    def of(cls, calls: Sequence[CountedCall]) -> Self:
        outcomes = [call.outcome for call in calls]
        times = sorted([call.ms for call in calls if call.ms is not None])
        latency = (median(times), times[ceil(0.95 * len(times)) - 1]) if times else (None, None)
        return cls(len(calls), outcomes.count("failed"), outcomes.count("unknown"), *latency)

    @property
    def failure_rate(self) -> float | None:
        """The share of failures among the calls whose outcome is known."""
        return self.failures / known if (known := self.calls - self.unknown) else None


class LossFigures(Struct, frozen=True):
    """Each amount adds up those that are known, and is None if there are losses and none is."""

    count: int
    tokens: int | None
    usd: float | None
    cny: float | None
    without_usd: int  # how many of them that amount leaves out
    without_cny: int
    estimated: bool

    @classmethod
    def of(cls, losses: Sequence[Loss]) -> Self:
        if not losses:
            return cls(0, 0, 0.0, 0.0, 0, 0, estimated=False)
        tokens = [loss.tokens for loss in losses if loss.tokens is not None]
        usd = [loss.usd for loss in losses if loss.usd is not None]
        cny = [loss.cny for loss in losses if loss.cny is not None]
        count, estimated = len(losses), any(loss.estimated for loss in losses)
        sums = sum(tokens) if tokens else None, sum(usd) if usd else None, sum(cny) if cny else None
        return cls(count, *sums, count - len(usd), count - len(cny), estimated)


class Periods(Struct, frozen=True):
    """Equal runs of local days, of which the last ends with the latest activity. The first takes all that is older."""

    days: int = 1
    starts: list[dt.date] = []
    _bounds_ms: list[int] = []

    @classmethod
    def spanning(cls, first_ms: int, last_ms: int) -> Self:
        first, last = _day(first_ms), _day(last_ms)
        span = max(1, (last - first).days + 1)
        days = next((days for days in _PERIOD_DAYS if span <= days * MOST_PERIODS), _PERIOD_DAYS[-1])
        count = min(MOST_PERIODS, ceil(span / days))
        starts = [last - dt.timedelta(days=days * back - 1) for back in range(count, 0, -1)]
        return cls(days, starts, [int(dt.datetime.combine(day, dt.time()).timestamp()) * 1000 for day in starts[1:]])

    def split(self, occurrences: Iterable[T]) -> list[list[T]]:
        """Return the occurrences of each period."""
        parts: list[list[T]] = [[] for _ in self.starts]
        bounds = self._bounds_ms
        for occurrence in occurrences:
            parts[bisect_right(bounds, occurrence.time_ms)].append(occurrence)
        return parts


def _day(time_ms: int) -> dt.date:
    since_1971_ms = max(365 * 86_400_000, min(time_ms, _LATEST_MS))  # Windows has no local time before 1970
    return dt.datetime.fromtimestamp(since_1971_ms / 1000, dt.UTC).astimezone().date()
