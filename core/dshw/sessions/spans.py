"""One stretch of a session's time: a row of the waterfall."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from dshw.base.errors import Problem
from dshw.pricing.usage import Request, Spend
from dshw.sessions.events import LogPosition

Kind = Literal[
    "session",  # only as the top row of an outline
    "turn",
    "step",
    "model",  # from the step's start to its answer, so its attempts, retries and forced compaction lie inside it
    "attempt",  # a request that gave no answer
    "retry",  # the wait before the next attempt
    "tool",
    "approval",
    "job",  # a command that went on in the background after its call returned
    "compaction",
    "subagent",
    "judge",  # a cycle of the judge in the loop, which no log holds
    "held",  # a wait at a pause or a breakpoint, which no log holds
    "intervention",  # what the user did to a live run, which no log holds
    "message",  # a later prompt, or a notice to the model
    "event",  # a type that we do not know
    "damage",
    "note",  # the harness's bookkeeping
]
# What an annotator adds after the log's own spans. Each stands among its siblings by its time.
STORED_KINDS = frozenset({"judge", "held", "intervention"})
# `unfinished` has no end in the log, and will not get one; `open` may still.
SpanStatus = Literal["ok", "failed", "cancelled", "interrupted", "open", "unfinished"]

_COMPARED_AT_ONCE = 256


class Span(Struct, gc=False):
    """A turn, step, call or wait. It holds a one-line `detail` and the positions of its events, never their text."""

    id: int  # from 1, in the order of the log
    parent: int | None
    kind: Kind
    name: str
    start_ms: int
    end_ms: int | None
    status: SpanStatus
    seq: int
    detail: str = ""
    outcome: str = ""  # the log's word for how it ended: an error code, `rejected`, `max-tokens`
    turn: int | None = None
    step: int | None = None
    call_id: str | None = None
    exit_code: int | None = None
    first_token_ms: int | None = None
    request: Request | None = None
    spend: Spend | None = None  # for a turn, of everything in it
    session: str | None = None  # the id of a subagent
    cycle: str | None = None  # the id of what no log holds: a judge's cycle, a hold or an intervention
    last_seen_ms: int | None = None  # how long an unfinished span is known to have lasted
    problems: tuple[Problem, ...] = ()
    places: tuple[LogPosition, ...] = ()
    inputs: tuple[LogPosition, ...] = ()  # of a model call: the messages and results that were new to it

    @property
    def duration_ms(self) -> int | None:
        return None if self.end_ms is None else self.end_ms - self.start_ms

    @property
    def is_trouble(self) -> bool:
        hung = self.status == "unfinished" and self.kind != "job"  # a server left running is no fault
        return bool(self.problems) or hung or self.status in ("failed", "interrupted")

    def reach_ms(self, now_ms: int) -> int:
        """Return its end or, if it has none, the last moment at which it is known to have been running."""
        if self.end_ms is not None:
            return self.end_ms
        return max(self.start_ms, now_ms if self.last_seen_ms is None else self.last_seen_ms)


def changes_between(earlier: Sequence[Span], later: Sequence[Span]) -> list[int]:
    """Return the indexes at which two snapshots of a trace differ, including those that only one of them has."""
    shared = min(len(earlier), len(later))
    changes: list[int] = []
    for start in range(0, shared, _COMPARED_AT_ONCE):
        end = min(shared, start + _COMPARED_AT_ONCE)
        if earlier[start:end] != later[start:end]:  # quick, since nearly all are the very same objects
            changes += [index for index in range(start, end) if earlier[index] != later[index]]
    return [*changes, *range(shared, max(len(earlier), len(later)))]
