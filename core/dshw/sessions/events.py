"""The one event model. Nothing past the reader knows which format a log is in."""

from typing import Any, Literal

from msgspec import Raw, Struct

from dshw.base.errors import Problem
from dshw.pricing.usage import Request
from dshw.sessions.session import SessionOrigin

LogPosition = int
"""Where a line lies in its file. Only `lines.py` knows how to read one."""


class Header(Struct, frozen=True):
    id: str
    format: int
    created_ms: int = 0
    cwd: str | None = None
    parent: str | None = None
    subagent: bool = False
    seeded: bool = False  # the log starts with a copy of its parent's events
    preset: str | None = None
    origin: SessionOrigin | None = None  # this, and the `parent` that it names, are known once the copy has been read


class Attachment(Struct, frozen=True, gc=False, rename="camel"):
    attachment_id: str = ""
    media_type: str = ""
    width: int = 0
    height: int = 0


class Block(Struct, frozen=True, gc=False):
    """A piece of a message: `text`, `reasoning`, `tool-call`, `image`, or a type that is new to us."""

    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: str = ""
    attachment: Attachment | None = None


class Failure(Struct, frozen=True, gc=False):
    message: str = ""
    code: str = ""
    status: int | None = None


class Event(Struct, gc=False):
    """Base of all events. `type` is the log's own name for the event, for display only."""

    type: str
    seq: int
    time: int
    place: LogPosition


class Damage(Event):
    """Stands where something could not be read, or where the order of the log breaks."""

    problem: Problem


class Flaw(Event):
    """Says that the next event has a fault, and was read as well as it could be."""

    problem: Problem


class Other(Event):
    """An event that we draw as a generic row. It is `known` if the harness itself writes this type."""

    known: bool
    summary: str


class ForkPoint(Event):
    """Everything before the last of these was copied from the parent session."""


class Copied(Event):
    """Stands before the `ForkPoint` of a session that dshw wrote. A copy of that session has it too."""

    session: str
    origin: SessionOrigin


class PresetSelected(Event):
    """The user chose another agent preset than the header's."""

    preset: str


class Title(Event):
    title: str


class TurnStart(Event):
    turn: int


class TurnEnd(Event):
    turn: int
    outcome: str  # completed, aborted, error, max-tokens, interrupted, forked or blocked
    failure: Failure | None


class StepStart(Event):
    turn: int
    step: int


class StepEnd(Event):
    turn: int
    step: int


class Message(Event):
    """Text for the model. Only the source `user` is a prompt; the harness wrote the others."""

    role: Literal["user", "system", "developer"]
    source: str
    blocks: list[Block]
    replaces: tuple[int, int] | None  # first and last seq of what it stands in for


class RequestSettings(Event):
    """Holds for every request until the next one of these."""

    config: dict[str, Any]
    tools: list[dict[str, Any]]
    system: str | None  # formats 0 to 2; later ones log a Message


class ContextWindow(Event):
    tokens: int


class Streamed(Event):
    """Part of an answer still on its way. Only formats 0 and 1 log these."""

    block: Block | None
    first_token_ms: int | None
    request: Request | None  # as far as is known; an Answer or FailedAttempt supersedes it


class Answer(Event):
    turn: int
    step: int
    blocks: list[Block]
    request: Request
    first_token_ms: int | None
    interrupted: bool


class FailedAttempt(Event):
    """A request that gave no message. `request` is None if it failed before anything could be billed."""

    blocks: list[Block]
    sent_ms: int
    request: Request | None
    failure: Failure | None


class Retry(Event):
    number: int
    limit: int | None
    failure: Failure


class RetryStarted(Event):
    pass


class ToolCall(Event):
    call_id: str
    name: str
    arguments: str  # as the model wrote them, so not always JSON
    parent_call_id: str | None  # set for a call made inside `run_code`


class ToolResult(Event):
    call_id: str
    blocks: list[Block]
    is_error: bool
    error_code: str | None
    meta: Raw  # what the harness keeps for display, as undecoded JSON
    replaces: tuple[int, int] | None  # set when pruning logs an old result again, shorter

    @property
    def text(self) -> str:
        return text_of(self.blocks)


class JobStarted(Event):
    job_id: str
    call_id: str | None
    label: str


class JobEnded(Event):
    job_id: str
    status: str
    detail: str


class ApprovalAsked(Event):
    approval_id: str
    call_id: str | None
    reason: str


class ApprovalDecided(Event):
    approval_id: str
    outcome: str


class CompactionStart(Event):
    pass


class CompactionSummary(Event):
    blocks: list[Block]
    request: Request | None


class CompactionEnd(Event):
    error: str | None
    request: Request | None = None  # of one that failed; its usage is never logged


class TitleRequest(Event):
    """The harness asks a model for the session's title. The usage is never logged."""

    request: Request


class SearchRequest(Event):
    """`web_search` makes a billed request of its own. The usage is never logged."""

    request: Request


class SubagentLabel(Event):
    """In a subagent's log: what its parent called it."""

    label: str


class SubagentStarted(Event):
    """In the parent's log."""

    child_id: str
    label: str


def text_of(blocks: list[Block]) -> str:
    return "\n".join([block.text for block in blocks if block.type == "text"])
