"""Points at a row of a trace by what outlasts a migration of the log: never by seq."""

from collections.abc import Sequence

from msgspec import Struct

from dshw.sessions.outline import Outline
from dshw.sessions.spans import Kind, Span


class SpanRef(Struct, frozen=True):
    """Whatever is given must match. Of several such rows the first is meant, or the one that ends nearest `at_ms`."""

    session: str
    turn: int | None = None
    step: int | None = None
    call_id: str | None = None  # of a tool call
    kinds: tuple[Kind, ...] = ()
    at_ms: int | None = None
    tab: str = ""  # of the inspector, to turn to on arrival
    sought: str = ""  # a text in that tab, to scroll to


def position_of(spot: SpanRef, outline: Outline, among: Sequence[int] = ()) -> int | None:
    """Row 0, the session itself, if the spot names nothing more. `among` narrows the search to those positions."""

    def fits(span: Span) -> bool:
        pairs = (spot.turn, span.turn), (spot.step, span.step), (spot.call_id, span.call_id)
        return all(wanted in (None, found) for wanted, found in pairs) and span.kind in (spot.kinds or [span.kind])

    def distance(position: int) -> int:
        if spot.at_ms is None:
            return 0
        return abs(outline.rows[position].span.reach_ms(spot.at_ms) - spot.at_ms)

    candidates = among or range(len(outline.rows))
    return min((position for position in candidates if fits(outline.rows[position].span)), key=distance, default=None)
