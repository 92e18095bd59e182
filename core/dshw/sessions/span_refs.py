"""Refers to a row of a trace by turn, step and call id. A seq would not survive a migration of the log."""

from collections.abc import Sequence

from msgspec import Struct

from dshw.sessions.outline import Outline
from dshw.sessions.spans import Kind, Span


class SpanRef(Struct, frozen=True):
    """Every field that is set must match. Of several rows, the first is meant, or the one ending nearest `at_ms`."""

    session: str
    turn: int | None = None
    step: int | None = None
    call_id: str | None = None  # of a tool call
    kinds: tuple[Kind, ...] = ()
    at_ms: int | None = None
    tab: str = ""  # of the inspector, to turn to on arrival
    sought: str = ""  # a text in that tab, to scroll to


def ref_to(session: str, span: Span) -> SpanRef:
    return SpanRef(session, span.turn, span.step, span.call_id, (span.kind,), span.end_ms)


def position_of(span_ref: SpanRef, outline: Outline, among: Sequence[int] = ()) -> int | None:
    """Return the position of the row, which is 0 for the session itself. `among` narrows the search."""

    def fits(span: Span) -> bool:
        pairs = (span_ref.turn, span.turn), (span_ref.step, span.step), (span_ref.call_id, span.call_id)
        return all(wanted in (None, found) for wanted, found in pairs) and span.kind in (span_ref.kinds or [span.kind])

    def distance(position: int) -> int:
        if span_ref.at_ms is None:
            return 0
        return abs(outline.rows[position].span.reach_ms(span_ref.at_ms) - span_ref.at_ms)

    candidates = among or range(len(outline.rows))
    return min((position for position in candidates if fits(outline.rows[position].span)), key=distance, default=None)
