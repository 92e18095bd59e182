"""The local model as a `Model`: started if need be, watched while it answers, and checked afterwards."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import replace

from dshw.base.crash import crash_report
from dshw.base.errors import DshwError, Problem, problem
from dshw.base.text import one_line
from dshw.kobold import checks
from dshw.kobold.api import Info
from dshw.kobold.server import Server
from dshw.kobold.stall_detector import StallDetector
from dshw.kobold.store import ServerJob, new_job
from dshw.llm.chat import Bill, Chat, Delta, OnDelta, Reply
from dshw.llm.errors import ModelError
from dshw.llm.reading import SMALLEST_CONTEXT, no_vision
from dshw.pricing.usage import Usage

_TICK_S = 0.25
_LOOK_EVERY_S = 2
_BYTES_PER_TOKEN = 4
# KoboldCpp takes logprobs after sampling. With any other settings they are not the model's own.
_UNFILTERED = {"temperature": 1, "top_k": 0, "top_p": 1}
# It keeps no logprobs for a job that it runs in parallel. A job with a grammar, or with this, runs by itself.
_ALONE = {"grammar_retain_state": True}


class LocalModel:
    """Answers chats on a `Server`, and records each as a job."""

    def __init__(self, server: Server) -> None:
        self.server = server

    async def chat(self, chat: Chat, on_delta: OnDelta | None = None, bill: Bill | None = None) -> Reply:
        """Run one chat. The finish reason is `length` only if the answer ran out of tokens."""
        label = one_line(self.server.redactor.text(chat.messages[-1].text[:2000]), 120)
        job = new_job(label, sum(len(message.images) for message in chat.messages))
        job.session, job.call_id = self.server.session, self.server.call_id
        self.server.records.save(job)
        run = _Run(self.server, job, on_delta)
        try:
            return await run.supervised(chat)
        except BaseException as error:
            job.problem = _problem(error).masked(self.server.redactor.text)  # a server may quote the prompt
            raise
        finally:
            if bill:
                for usage in run.requests:
                    bill(usage)
            with suppress(DshwError):  # an answer is worth more than the record of it
                self.server.mark_used()
                job.ended_at = time.time()
                self.server.records.save(job)


def _problem(error: BaseException) -> Problem:
    if isinstance(error, DshwError):
        return error.problem
    return crash_report(error) if isinstance(error, Exception) else problem("ABORTED", "It was cancelled.")


def _koboldcpp_fields(chat: Chat) -> dict[str, object]:
    if chat.top_logprobs is None:
        return chat.extra
    removed = {name: None for name, value in chat.extra.items() if value is None}
    return chat.extra | _UNFILTERED | ({} if chat.extra.get("grammar") else _ALONE) | removed


def _may_be_cut(chat: Chat, info: Info) -> bool:
    """Whether the server might answer without reading it all, so that nothing should be shown until that is known."""
    if info.kind == "llama-server":  # it refuses instead
        return False
    most_tokens = sum(len(message.text.encode(errors="replace")) for message in chat.messages)
    return any(message.images for message in chat.messages) or most_tokens > (info.context or SMALLEST_CONTEXT) / 2


class _Run:
    """Runs one job. It always streams, since only then can its progress be seen, and hanging up stop it."""

    def __init__(self, server: Server, job: ServerJob, on_delta: OnDelta | None) -> None:
        self._server, self._job, self._on_delta = server, job, on_delta
        self.requests: list[Usage | None] = []  # what each used
        self._info: Info | None = None  # set once the request is on its way
        self._sent_at = self._first_at = 0.0
        self._pieces = self._bytes = self._first_tokens = 0
        self._queue_was_empty = False

    async def supervised(self, chat: Chat) -> Reply:
        answer, watch = asyncio.create_task(self._answer(chat)), asyncio.create_task(self._watch())
        try:
            await asyncio.wait((answer, watch), return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                raise watch.result()
            return answer.result()
        except BaseException as error:
            answer.cancel()
            await self._clean_up(error)
            raise
        finally:
            watch.cancel()
            await asyncio.gather(answer, watch, return_exceptions=True)

    async def _answer(self, chat: Chat) -> Reply:
        server, job = self._server, self._job
        info = await server.ready()
        if job.images and info.vision is False:
            raise no_vision(str(info.model))
        max_tokens = chat.max_tokens or server.settings.max_tokens
        if info.kind != "koboldcpp" or info.context is None:
            named = {"model": server.endpoint.model or info.model}
            on_delta = self._on_delta
            if held_back := _may_be_cut(chat, info):
                self._on_delta = None
            chat = replace(chat, max_tokens=max_tokens, extra=named | chat.extra)
            reply = await self._send(info, chat, server.client.chat)
            if held_back and on_delta:
                on_delta(Delta(reply.text, reply.reasoning))
        else:
            counted = await server.api.count_tokens(chat.messages)
            max_tokens = checks.capped_max_tokens(max_tokens, counted, info.context, bool(job.images))
            chat = replace(chat, max_tokens=max_tokens, extra=_koboldcpp_fields(chat) | {"genkey": job.key})
            reply = await self._send(info, chat, server.client.unchecked_chat)
            limited = reply.finish_reason == "length" and server.may_limit_answers()
            reply = await checks.checked(
                reply, server.api, info, counted, max_tokens, job.images, may_be_limited=limited
            )
            self.requests[-1] = reply.usage  # an older release reports it only afterwards
        job.truncated = reply.finish_reason == "length"
        self._count(reply.usage.output if reply.usage else job.output_tokens)
        return replace(reply, model=reply.model or str(info.model))

    async def _send(self, info: Info, chat: Chat, send: Callable[[Chat, OnDelta, Bill], Awaitable[Reply]]) -> Reply:
        self._info, self._sent_at = info, time.time()
        ours = self._server.records.launch().ours
        try:
            return await send(chat, self._receive, self.requests.append)
        except ModelError as error:
            if error.code not in ("TRANSPORT", "SERVER_NOT_RUNNING"):
                raise
            if ours and self._server.records.launch().phase in ("stopping", "stopped"):
                raise ModelError("server_stopped", "The server was stopped before it had answered.") from error
            wording = "The server at {url} died or dropped the job before it had answered. Try again."
            raise ModelError("server_died", wording, url=self._server.endpoint.origin) from error

    def _receive(self, delta: Delta) -> None:
        self._job.progress_at = time.time()
        self._pieces += 1
        self._bytes += len((delta.text + delta.reasoning).encode(errors="replace"))
        tokens = max(self._pieces, self._bytes // _BYTES_PER_TOKEN)  # a piece can hold several
        if not self._first_at:
            self._first_at, self._first_tokens = self._job.progress_at, tokens
        self._count(tokens)
        if self._on_delta:
            self._on_delta(delta)

    def _count(self, tokens: int) -> None:
        job = self._job
        job.output_tokens = tokens
        if tokens > self._first_tokens and (seconds := job.progress_at - self._first_at) > 0:
            job.tokens_per_s = (tokens - self._first_tokens) / seconds

    async def _watch(self) -> ModelError:
        """Save the job's progress until it is cancelled or stalls, and then return the error for that."""
        server, job, stalls = self._server, self._job, StallDetector(self._server.log)
        limit_s, saved_at, looked_at = server.settings.stall_s, 0.0, 0.0
        while True:
            await asyncio.sleep(_TICK_S)
            with suppress(DshwError):
                if job.progress_at > saved_at:
                    saved_at = job.progress_at
                    server.records.save(job)
                if server.records.is_cancelled(job.key):
                    return ModelError("ABORTED", "The job was cancelled from the workbench.")
            silent_s = time.time() - max(self._sent_at, job.progress_at)
            if self._info is None or min(silent_s, time.time() - looked_at) < min(_LOOK_EVERY_S, limit_s / 4):
                continue
            looked_at = time.time()
            # Before its first token a job may be waiting behind others, and their progress counts.
            if not self._first_at:
                silent_s = min(silent_s, await self._quiet_s(stalls, self._info))
            if silent_s > limit_s:
                wording = "The server made no progress for {seconds:g} s. Restart it, or raise kobold.stall_s."
                return ModelError("stalled", wording, seconds=limit_s)

    async def _quiet_s(self, stalls: StallDetector, info: Info) -> float:
        activity, jobs, tree = None, [], []
        with suppress(DshwError):
            jobs, tree = self._server.records.jobs(), self._server.records.launch().tree()
            activity = await self._server.api.activity(info.kind)
            self._queue_was_empty = activity.queue == 0
        return stalls.quiet_s(activity, jobs, tree)

    async def _clean_up(self, error: BaseException) -> None:
        if not self._info or self._info.kind != "koboldcpp":
            return
        code = error.code if isinstance(error, DshwError) else "ABORTED"
        if code in ("ABORTED", "stalled", "TIMEOUT"):
            await self._server.api.abort(self._job.key)  # hanging up does not reach a job that is still queued
        # Our own server, hung on our own job, is stopped so that the next call gets a fresh one.
        if code == "stalled" and (self._first_at or self._queue_was_empty) and self._server.records.launch().ours:
            await self._server.stop()
