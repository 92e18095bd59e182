"""A session's spans at one moment."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dshw.sessions.reviews import Review
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw.sessions.timing import PRECEDENCE, TimeSplit


class Trace(Struct, frozen=True):
    """The spans of a session's own events. `spans[i].id` is `i + 1`, and a parent comes before its children."""

    session: Session
    spans: Sequence[Span] = ()
    start_ms: int = 0
    time: TimeSplit = TimeSplit()
    cycles: dict[str, Review] = {}  # by id. No log holds them: `FullHome` adds them

    @property
    def end_ms(self) -> int:
        """The time of the last event."""
        return self.start_ms + self.time.wall_ms

    def span(self, span_id: int) -> Span:
        return self.spans[span_id - 1]


def time_so_far(trace: Trace, open_spans: Iterable[Span], now_ms: int) -> TimeSplit:
    """Return the time split. For a live session, the time since its last event is added to whatever is going on."""
    extra = max(0, now_ms - trace.end_ms) if trace.session.is_live else 0
    going = {span.kind for span in open_spans}
    part = next((f"{kind}_ms" for kind in PRECEDENCE if kind in going), "other_ms")
    return replace(trace.time, wall_ms=trace.time.wall_ms + extra, **{part: getattr(trace.time, part) + extra})
