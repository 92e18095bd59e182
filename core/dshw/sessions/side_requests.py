"""Matches captured titles and compactions with what a log says of them, so that each is counted once."""

from collections.abc import Sequence

from msgspec.structs import replace

from dshw.pricing.charges import Charge
from dshw.pricing.usage import Spend
from dshw.sessions.session import Session, SideRequest
from dshw.sessions.spans import Span


def with_captured(session: Session, captured: Sequence[SideRequest]) -> Session:
    """Add captured requests to a logged session. Each replaces the log's entry, unless that has the usage too."""
    answers: dict[int | None, list[SideRequest]] = {}  # by the logged request that they belong to
    for call in sorted(captured, key=lambda call: call.request.sent_ms):
        begun = [number for number, logged in enumerate(session.side_requests) if _belongs_to(call, logged)]
        answers.setdefault(begun[-1] if begun else None, []).append(call)
    merged = answers.get(None, [])
    for number, logged in enumerate(session.side_requests):
        calls = answers.get(number, [])
        if logged.spend and logged.spend.metered:
            merged += [*calls[:-1], logged]  # the log has the usage of the last try
        else:
            merged += calls or [logged]
    others = [charge for charge in session.charges if charge.purpose != "compaction"]  # `merged` has those
    return replace(session, side_requests=tuple(merged)).with_charges([*others, *charges_of(merged)])


def charges_of(requests: Sequence[SideRequest]) -> list[Charge]:
    return [
        Charge.of(each.request, each.purpose, each.spend) for each in requests if each.spend and each.spend.requests
    ]


def spans_with_captured(spans: Sequence[Span], session: Session) -> Sequence[Span]:
    """Give each failed compaction's span, and its turn, the usage that was captured for it."""
    calls = [each for each in session.side_requests if each.captured and each.purpose == "compaction"]
    if not calls:
        return spans
    joined, turns = list(spans), set()
    for span in (span for span in spans if span.kind == "compaction" and span.end_ms is not None):
        if inside := [call for call in calls if span.start_ms <= call.request.sent_ms <= (span.end_ms or 0)]:
            logged = span.spend if span.spend and span.spend.metered else Spend()
            spend = sum((call.spend for call in inside if call.spend), logged)
            request = span.request if logged.requests else inside[-1].request
            joined[span.id - 1] = replace(span, request=request, spend=spend) if spend.requests else _unbilled(span)
            turns.add(span.turn)
    for turn in (span for span in spans if span.kind == "turn" and span.turn in turns):
        parts = (each.spend for each in joined if each.turn == turn.turn and each.request and each.spend)
        joined[turn.id - 1] = replace(turn, spend=sum(parts, Spend()))
    return joined


def _unbilled(span: Span) -> Span:
    return replace(span, request=None, spend=None)


def _belongs_to(call: SideRequest, logged: SideRequest) -> bool:
    """The harness logs the start of each just before it makes the request, by the same clock."""
    sent_ms = call.request.sent_ms
    in_time = logged.request.sent_ms <= sent_ms and (logged.end_ms is None or sent_ms <= logged.end_ms)
    return in_time and call.purpose == logged.purpose
