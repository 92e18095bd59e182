"""What the shapes of all event types build on, and the memory that lifting one may need."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Raw, Struct

from dshw.pricing.usage import Request, Usage
from dshw.sessions import events as ev
from dshw.sessions.events import Block, Event, Failure, LogPosition

Count = Annotated[int, Meta(ge=0, le=2**53)]
Time = Annotated[int, Meta(ge=1, le=32_503_680_000_000)]  # before the year 3000
Name = Annotated[str, Meta(min_length=1)]
Stamp = tuple[str, int, int, LogPosition]

NULL = Raw(b"null")


class Context:
    """The state carried from line to line: what earlier lines said and later ones leave out."""

    def __init__(self) -> None:
        self.provider = self.model = ""
        self.sent_ms = 0  # when the current request went out; nothing logs it, so this is its step or retry
        self.attempt = Attempt()  # formats 0 and 1, whose deltas are lines of their own
        self._open_calls: dict[str, int] = {}  # counted, because some providers reuse ids
        self.surface_op: str | Replace | None = None  # this and the next two concern the line being lifted
        self.bad_fields: list[str] = []
        self.stray_result = False

    @property
    def replaces(self) -> tuple[int, int] | None:
        op = self.surface_op
        if not isinstance(op, Replace):
            return None
        start, end = (op.start, op.end) if op.start_seq is None else (op.start_seq, op.end_seq)
        if start is None or end is None:
            self.bad_fields.append("surfaceOp")
            return None
        return start, end

    def open_call(self, call_id: str) -> None:
        self._open_calls[call_id] = self._open_calls.get(call_id, 0) + 1

    def close_call(self, call_id: str) -> None:
        waiting = self._open_calls.pop(call_id, 0)
        self.stray_result = not waiting
        if waiting > 1:
            self._open_calls[call_id] = waiting - 1

    def request(self, usage: WireUsage | None, time: int, provider: str = "", model: str = "") -> Request:
        counted = usage.lift(self) if usage and not usage.is_empty else None
        return Request(provider or self.provider, model or self.model, self.sent_ms or time, counted)

    def take_attempt(self) -> Attempt:
        attempt, self.attempt = self.attempt, Attempt()
        return attempt


class Wire(Struct, gc=False, rename="camel"):
    pass


class Payload(Wire):
    """The `data` of one event type."""

    def lift(self, at: Stamp, context: Context) -> Event:
        raise NotImplementedError


class Replace(Wire):
    start_seq: int | None = None
    end_seq: int | None = None
    start: int | None = None  # the names up to format 2
    end: int | None = None


class SessionHeader(Wire):
    version: Count
    id: Name
    created_at: Time
    cwd: str | None = None
    parent_session: Name | None = None
    origin: str | None = None
    is_seeded: bool = False
    seed_length: Count | None = None
    agent_preset: str | None = None


class WireUsage(Wire):
    input_tokens: Count
    output_tokens: Count
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    reasoning_tokens: Count | None = None
    total_tokens: Count = 0

    @property
    def is_empty(self) -> bool:
        """Zeros stand for a count that is missing, as from a server that does not count or a request it refused."""
        return not (self.input_tokens or self.output_tokens or self.cache_read_tokens or self.cache_write_tokens)

    def lift(self, context: Context) -> Usage:
        usage = Usage(
            self.input_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
            self.output_tokens,
            self.reasoning_tokens,
        )
        if self.total_tokens and usage.total < self.total_tokens:  # an optional count has gone missing
            context.bad_fields.append("data.usage")
        return usage


class _Finish(Wire):
    kind: str = ""
    failure: Failure | None = None


class Chunk(Wire):
    type: str
    text: str = ""
    name: str | None = None
    arguments_delta: str = ""
    usage: WireUsage | None = None
    reason: _Finish | None = None

    def block(self) -> Block | None:
        if self.text:
            return Block(self.type.removesuffix("-delta"), self.text)
        if self.name or self.arguments_delta:
            return Block("tool-call", name=self.name or "", arguments=self.arguments_delta)
        return None


class Run(Wire):
    """Deltas packed together; the k-th arrived `sum(dt[:k])` after the first."""

    dt: list[int] = []
    texts: list[str] = []
    args: list[str] = []
    name: str | None = None

    def first_token_ms(self, start: int) -> int | None:
        if self.name:
            return start
        for index, piece in enumerate(self.texts or self.args):
            if piece:
                return start + sum(self.dt[:index])
        return None

    def block(self, kind: str) -> Block:
        return Block(kind.removesuffix("-chunks"), "".join(self.texts), "", self.name or "", "".join(self.args))


class Record(Run):
    """One entry of `stream`: a chunk or a packed run."""

    type: str = ""
    time: int = 0
    time0: int = 0
    chunk: Chunk | None = None


class Attempt(Struct):
    """What the stream of one request has shown so far."""

    first_token_ms: int | None = None
    usage: WireUsage | None = None
    finish: _Finish | None = None

    def add_chunk(self, chunk: Chunk, time: int, context: Context) -> None:
        if chunk.type == "usage" and chunk.usage is None:
            context.bad_fields.append("chunk.usage")
        self.usage = chunk.usage or self.usage
        self.finish = chunk.reason or self.finish
        if self.first_token_ms is None and chunk.block():
            self.first_token_ms = time

    def add_run(self, run: Run, time: int) -> None:
        if self.first_token_ms is None:
            self.first_token_ms = run.first_token_ms(time)

    def add_record(self, record: Record, context: Context) -> None:
        if record.chunk:
            self.add_chunk(record.chunk, record.time, context)
        else:
            self.add_run(record, record.time0)

    @property
    def begun(self) -> bool:
        """Whether the provider did any work that it could bill."""
        return (self.usage is not None and not self.usage.is_empty) or self.first_token_ms is not None

    def request(self, context: Context, time: int) -> Request | None:
        return context.request(self.usage, time) if self.begun else None

    def failed(self, at: Stamp, context: Context, blocks: list[Block]) -> ev.FailedAttempt:
        failure = self.finish.failure if self.finish else None
        return ev.FailedAttempt(*at, blocks, context.sent_ms or at[2], self.request(context, at[2]), failure)
