"""Where the wall time went, with each instant counted once."""

from collections.abc import Iterable
from operator import itemgetter

from msgspec import Struct

from dshw.sessions.spans import Span

Interval = tuple[int, int]

# An instant belongs to the first of these kinds that covers it.
PRECEDENCE = ("held", "approval", "retry", "compaction", "tool", "model")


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
    by_kind: dict[str, list[Interval]] = {kind: [] for kind in (*PRECEDENCE, "turn")}
    for span in spans:
        if span.kind in by_kind:
            by_kind[span.kind].append((span.start_ms, span.end_ms or span.reach_ms(end_ms)))
    covered: list[Interval] = []
    claimed, shares = 0, []
    for intervals in by_kind.values():
        covered = merge(covered + intervals)
        total = sum(map(itemgetter(1), covered)) - sum(map(itemgetter(0), covered))
        shares.append(total - claimed)
        claimed = total
    held, approval, retry, compaction, tool, model, other = shares
    wall_ms = end_ms - start_ms
    return TimeSplit(wall_ms, approval, retry, compaction, tool, model, wall_ms - claimed, other, held)
