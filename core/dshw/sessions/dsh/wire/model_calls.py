"""Answers, failed attempts, retries, compaction, and the requests that log no usage."""

from __future__ import annotations

import json
import re
from typing import Any

import msgspec
from msgspec import Raw

from dshw.pricing import deepseek
from dshw.pricing.usage import Request
from dshw.sessions import events as ev
from dshw.sessions.dsh.salvage import salvage
from dshw.sessions.dsh.wire.base import (
    Attempt,
    Chunk,
    Context,
    Count,
    Payload,
    Record,
    Run,
    Stamp,
    Wire,
    WireUsage,
)
from dshw.sessions.events import Block, Event, Failure


class ChunkLine(Payload):
    chunk: Chunk

    def lift(self, at: Stamp, context: Context) -> Event:
        attempt = context.attempt
        attempt.add_chunk(self.chunk, at[2], context)
        if self.chunk.reason and self.chunk.reason.kind == "error":
            return context.take_attempt().failed(at, context, [])
        return ev.Streamed(*at, self.chunk.block(), attempt.first_token_ms, attempt.request(context, at[2]))


class RunLine(Run, Payload):
    @property
    def members(self) -> int:
        return len(self.dt) + 1

    def lift(self, at: Stamp, context: Context) -> Event:
        attempt = context.attempt
        attempt.add_run(self, at[2])
        return ev.Streamed(*at, self.block(at[0]), attempt.first_token_ms, attempt.request(context, at[2]))


class FailedAttempt(Payload):
    stream: list[Record]

    def lift(self, at: Stamp, context: Context) -> Event:
        attempt = Attempt()
        for record in self.stream:
            attempt.add_record(record, context)
        blocks = [record.chunk.block() if record.chunk else record.block(record.type) for record in self.stream]
        return attempt.failed(at, context, [block for block in blocks if block])


class _Route(Wire):
    provider: str = ""
    model: str = ""


class _AnswerMessage(Wire):
    content: list[Block]
    source: _Route | None = None


# The usual start of a stream: a block opens, and a run of deltas begins to fill it at once.
_USUAL_OPENING = re.compile(
    rb'\[{"type":"chunk","time":\d+,"chunk":{"type":"block-start",[^}]*}},'
    rb'{"type":"[a-z-]+-chunks","time0":(\d{1,14}),"index":\d+,"dt":\[[^]]*],'
    rb'(?:"texts":\[|(?:"id":"[^"]*",)?"name":)"[^"]'
)
_STREAM = msgspec.json.Decoder(list[Record])


class Answer(Payload):
    turn: Count
    step: Count
    message: _AnswerMessage
    usage: WireUsage | None = None
    interrupted: bool = False
    stream: Raw = Raw(b"[]")  # most of a log's bytes, and as a rule only its opening is needed

    def lift(self, at: Stamp, context: Context) -> Event:
        usage, first_token_ms = self.usage, None
        if usage and (opening := _USUAL_OPENING.match(self.stream)):
            first_token_ms = int(opening[1])
        else:
            attempt = self._replay(context)
            usage, first_token_ms = usage or attempt.usage, attempt.first_token_ms
        source = self.message.source or _Route()
        request = context.request(usage, at[2], source.provider, source.model)
        return ev.Answer(*at, self.turn, self.step, self.message.content, request, first_token_ms, self.interrupted)

    def _replay(self, context: Context) -> Attempt:
        try:
            records = _STREAM.decode(self.stream)
        except ValueError:
            parsed = json.loads(str(self.stream, "utf-8", "replace"))
            records = salvage(parsed, list[Record], "data.stream", context.bad_fields)
        attempt = context.take_attempt()
        for record in records:
            attempt.add_record(record, context)
        return attempt


class Retry(Payload):
    retry: Count
    failure: Failure
    max_retries: Count | None = None

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.Retry(*at, self.retry, self.max_retries, self.failure)


class RetryStarted(Payload):
    def lift(self, at: Stamp, context: Context) -> Event:
        context.sent_ms = at[2]
        return ev.RetryStarted(*at)


class CompactionStart(Payload):
    def lift(self, at: Stamp, context: Context) -> Event:
        context.sent_ms = at[2]
        return ev.CompactionStart(*at)


class CompactionSummary(Payload):
    summary: list[Block]
    provider: str = ""
    model: str = ""
    usage: WireUsage | None = None
    llm_stream_call: bool = False

    def lift(self, at: Stamp, context: Context) -> Event:
        called = self.usage is not None or self.llm_stream_call
        request = context.request(self.usage, at[2], self.provider, self.model) if called else None
        return ev.CompactionSummary(*at, self.summary, request)


class CompactionEnd(Payload):
    error: Any = None

    def lift(self, at: Stamp, context: Context) -> Event:
        request = context.request(None, at[2]) if self.error else None
        context.sent_ms = at[2]
        return ev.CompactionEnd(*at, str(self.error) if self.error else None, request)


class TitleRequest(Payload):
    route: _Route | None = None

    def lift(self, at: Stamp, context: Context) -> Event:
        route = self.route or _Route(context.provider, context.model)
        return ev.TitleRequest(*at, Request(route.provider, route.model, at[2], None))


class SearchRequest(Payload):
    body: _Route | None = None

    def lift(self, at: Stamp, context: Context) -> Event:
        # The search goes to DeepSeek, whoever serves the session's own model.
        provider = context.provider if context.provider in deepseek.PROVIDERS else deepseek.OFFICIAL
        return ev.SearchRequest(*at, Request(provider, self.body.model if self.body else "", at[2], None))
