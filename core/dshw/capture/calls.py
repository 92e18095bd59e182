"""A captured model call: its facts, which lists show, and its payload, which is fetched on request."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from msgspec import Struct

from dshw.capture.chains import Link
from dshw.pricing.usage import Usage
from dshw.sessions.filters import all_of, fold, one_of

Json = dict[str, Any]
# An interrupted call was still streaming when its harness or worker died.
State = Literal["streaming", "ok", "failed", "cancelled", "interrupted"]
# Of a reply that was held back. An original that went on as it came has none.
Fate = Literal["chosen", "discarded", "rewritten"]


class CapturedCall(Struct, kw_only=True):
    """The facts of one model call, without its request and response."""

    id: int = 0  # given by the store, and never used again
    session: str | None
    purpose: str  # step, alternative, title, compaction, or the caller's own word
    turn: int | None = None
    step: int | None = None
    provider: str
    model: str
    state: State = "streaming"
    started_ms: int
    first_token_ms: int | None = None
    ended_ms: int | None = None
    usage: Usage | None = None
    messages: int = 0
    gist: str = ""  # the start of the answer, or the error
    fate: Fate | None = None

    @property
    def ok(self) -> bool | None:
        return None if self.state == "streaming" else self.state == "ok"


class Response(Struct, omit_defaults=True):
    """A call's blocks, usage and ending, in the harness's own shapes."""

    blocks: list[Json] = []
    usage: Json | None = None
    finish: Json | None = None
    error: Json | None = None
    deltas: list[Json] | None = None


class CallPayload(Struct):
    request: Json  # the harness's call options, `messages` and `tools` among them
    response: Response


@dataclass
class PendingCall:
    """A call that has been redacted and is ready to be written."""

    call: CapturedCall
    options: Link | None
    messages: Link | None
    response: Response
    origin: bytes | None = None  # names an imported call, so that it is imported once


def call_record(call: CapturedCall) -> Json:
    """Return a call as JSON. Scripts depend on these names, which are those of a span, so never rename one."""
    as_in_a_span = {"state": "status", "started_ms": "start_ms", "ended_ms": "end_ms"}
    return {as_in_a_span.get(name, name): getattr(call, name) for name in (*call.__struct_fields__, "ok")}


def purpose_of(request: Json) -> str:
    purpose = str(request.get("purpose") or "step")
    return "title" if purpose == "session-title" else purpose


def usage_of(counts: Json) -> Usage:
    """Convert the harness's token counts to a `Usage`."""
    names = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens", "reasoningTokens")
    *tokens, reasoning = (count if type(count := counts.get(name)) is int else None for name in names)
    return Usage(*(count or 0 for count in tokens), reasoning=reasoning)  # type: ignore[misc]


def call_filter(text: str) -> Callable[[CapturedCall], bool]:
    """Parse a filter of free text, `session:`, `provider:`, `model:`, `purpose:` and `is:` into a test."""

    def mentions(*fields: str) -> Callable[[str], Callable[[CapturedCall], bool]]:
        def make(value: str) -> Callable[[CapturedCall], bool]:
            wanted = fold(value)
            return lambda call: any(wanted in fold(getattr(call, field) or "") for field in fields)

        return make

    def in_session(value: str) -> Callable[[CapturedCall], bool]:
        return lambda call: (call.session or "").startswith((value, f"session-{value}"))

    def has_state(value: str) -> Callable[[CapturedCall], bool]:
        state = one_of("is", value, (*get_args(State), *get_args(Fate)))
        return lambda call: state in (call.state, call.fate)

    by_field = {field: mentions(field) for field in ("provider", "model", "purpose")}
    anywhere = mentions("gist", "session", *by_field)
    return all_of(text, {None: anywhere, "session": in_session, "is": has_state, **by_field})  # type: ignore[dict-item]
