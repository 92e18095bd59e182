"""What one session adds to the stats. It holds numbers, tool names and places in the log, and none of its text."""

from typing import Literal

from msgspec import Struct

from dshw.sessions.events import LogPosition
from dshw.sessions.span_refs import SpanRef
from dshw.sessions.spans import Kind

Outcome = Literal["ok", "failed", "unknown"]  # unknown: it was cancelled, or the log does not say how it ended


class Occurrence(Struct, array_like=True, gc=False):
    """Something that happened on one row of a trace."""

    time_ms: int
    turn: int | None
    step: int | None
    call_id: str | None
    row: Kind

    def span_ref(self, session: str) -> SpanRef:
        return SpanRef(session, self.turn, self.step, self.call_id, (self.row,), self.time_ms)


class CountedCall(Occurrence):
    """A tool call."""

    place: LogPosition
    outcome: Outcome = "unknown"
    ms: int | None = None  # without holds or a wait for approval; None if that is unknown, or it did not run to its end


class CountedFailure(Occurrence):
    """A failed tool call or model request."""

    place: LogPosition  # of the event that has its words
    tool: str | None


class Loss(Occurrence):
    """A finding, or a run of requests that offered a tool. An amount is None where it is not known."""

    seq: int
    usd: float | None
    cny: float | None
    estimated: bool
    tokens: int | None = None


class Offer(Struct, array_like=True, gc=False):
    """Requests close in time that had the same tools. The sums are for one estimated token of those tools."""

    time_ms: int
    turn: int | None
    step: int | None
    seq: int
    tokens: float = 0.0
    usd: float | None = 0.0
    cny: float | None = 0.0

    def of_size(self, size: int) -> Loss:
        """Return what these requests paid for a tool of `size` estimated tokens."""
        usd = None if self.usd is None else size * self.usd
        cny = None if self.cny is None else size * self.cny
        return Loss(
            self.time_ms, self.turn, self.step, None, "model", self.seq, usd, cny, True, round(size * self.tokens)
        )


class ToolList(Struct, array_like=True):
    sizes: dict[str, int]  # the estimated tokens of each tool's definition
    offers: list[Offer] = []


class Tally(Struct, array_like=True):
    """It covers a session's own events, never those that a fork or a repaired copy took from its source."""

    calls: dict[str, list[CountedCall]] = {}  # by tool
    failures: dict[str, list[CountedFailure]] = {}  # by the id of their shape
    findings: dict[str, list[Loss]] = {}  # by kind
    tool_lists: list[ToolList] = []
