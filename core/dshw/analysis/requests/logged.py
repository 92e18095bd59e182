"""A request as the log describes it: its size, its parts, and what was rewritten before it."""

from typing import Literal, get_args

from msgspec import Struct

from dshw.pricing.usage import Request
from dshw.sessions import events as ev
from dshw.sessions.span_refs import SpanRef

Part = Literal["system", "tools", "messages", "results"]
PARTS: tuple[Part, ...] = get_args(Part)
How = Literal["compaction", "pruning", "message", "system"]

NEVER = 2**62


class ContextMessage(Struct, gc=False):
    """One message. It is in the requests numbered from `since` up to, but not including, `until`."""

    part: Part
    name: str  # who wrote it, or the tool that it is the result of
    seq: int
    place: ev.LogPosition
    tokens: int  # estimated from its length
    turn: int | None
    step: int | None
    call: ev.LogPosition | None  # where a result's call is
    since: int
    until: int = NEVER
    slot: int = 0  # orders the messages of a request
    is_empty: bool = False  # it holds a position, and is not sent


class ContextRewrite(Struct, frozen=True):
    """A change to what had already been sent."""

    how: How
    old: ContextMessage | None  # the first of those that gave way
    new: ContextMessage | None


class LoggedRequest(Struct, gc=False):
    """One request to the model."""

    number: int  # from 0, the copied part of a fork included
    seq: int  # of its answer or failure
    step_seq: int
    turn: int | None
    step: int | None
    time_ms: int  # when it ended
    answered: bool
    request: Request | None
    settings: ev.RequestSettings | None
    window: int | None
    estimates: tuple[int, ...]  # of each of PARTS
    preamble_scale: float  # real tokens to estimated ones, for the system prompt and the tools
    fresh: int  # the estimated tokens of what was added at the end since the last answer
    rewrites: tuple[ContextRewrite, ...]  # since the last answer
    after_gap: bool  # part of the log has been lost since the last answer
    pending: bool = False  # the log has neither an answer nor a failure for it
    is_compaction: bool = False  # it asked for a summary, and has the number of the loop's next request

    @property
    def reported(self) -> int | None:
        """The size of the prompt, if the provider told it."""
        return self.request.usage.prompt if self.request and self.request.usage else None

    @property
    def tokens(self) -> int:
        return self.reported or round(sum(self.estimates[:2]) * self.preamble_scale) + sum(self.estimates[2:])

    def scaled(self, estimate: int, part: Part) -> int:
        """Correct an estimate, so that the parts add up to the reported size and the preamble keeps its size."""
        preamble, rest = sum(self.estimates[:2]) * self.preamble_scale, sum(self.estimates[2:])
        if not (rest and preamble < self.tokens):
            return round(estimate * self.tokens / (sum(self.estimates) or 1))
        return round(estimate * (self.preamble_scale if part in PARTS[:2] else (self.tokens - preamble) / rest))

    @property
    def parts(self) -> dict[Part, int]:
        parts = {part: self.scaled(estimate, part) for part, estimate in zip(PARTS, self.estimates, strict=True)}
        parts[max(parts, key=parts.__getitem__)] += self.tokens - sum(parts.values())
        return parts

    def span_ref(self, session: str) -> SpanRef:
        if self.is_compaction:
            return SpanRef(session, kinds=("compaction",), at_ms=self.time_ms)
        if self.answered or self.pending:
            return SpanRef(session, self.turn, self.step, kinds=("model",))
        return SpanRef(session, self.turn, self.step, kinds=("attempt",), at_ms=self.time_ms)
