"""What a session is doing now. `activity_reader` works that out from its log."""

from typing import Literal

from msgspec import Struct

Kind = Literal[
    "unknown",  # its log has not been read yet
    "model",  # a request is out, or about to be
    "retry",
    "compaction",
    "tool",
    "approval",
    "question",  # a tool waits for the user's answer
    "asked",  # the turn ended on a question
    "ended",
]


class Todos(Struct, frozen=True):
    done: int
    total: int
    current: str = ""  # the one in progress


class Activity(Struct, frozen=True, kw_only=True):
    kind: Kind = "unknown"
    since_ms: int = 0
    turn: int | None = None
    step: int | None = None
    call_id: str | None = None
    tool: str = ""  # of the open call or, between the rounds of a loop, of the latest
    arguments: str = ""  # as the model wrote them
    text: str = ""  # why approval is needed, why a request failed, or the message that ended the turn
    summary: str = ""  # one line: the gist of the call, the failure or the question
    todos: Todos | None = None
    looping: bool = False
