"""Makes single calls to a judge, using the cache and logprobs where it can, and counts their cost."""

import asyncio
import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar
from weakref import WeakValueDictionary

from msgspec.structs import replace

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.judge.grammar import HELD
from dshw.judge.judges import Judge
from dshw.judge.prompts import score_tags
from dshw.judge.replies import read_findings, read_scores, worth_keeping
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Case, JudgeCall, JudgeJob
from dshw.llm.chat import Chat, Reply
from dshw.llm.errors import ModelError
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Spend, Usage
from dshw.settings import Config

CACHE_VERSION = 2  # raise it with any change to what goes into a key, or to what is kept of a reply
_TOP_LOGPROBS = 20
_DRAFT_TEMPERATURE, _DRAFT_TOKENS = 1.0, 16_384
# Client errors that are about the key, the account, the load or the prompt's size, and so not about logprobs.
_NOT_ABOUT_LOGPROBS = {"AUTH", "QUOTA", "RATE_LIMIT", "TIMEOUT", "busy", "CONTEXT_WINDOW_EXCEEDED"}

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class JudgeCaller:
    """Makes the calls of all verdicts in a process, within one limit on concurrent calls.

    Its methods fill in a `JudgeCall`, which therefore keeps its cost even if the task is cancelled.
    """

    def __init__(self, config: Config, store: JudgeStore, clock: Callable[[], float]) -> None:
        self._caching, self._store, self._clock = config.judge.cache, store, clock
        self._prices = PriceTable.from_config(config)
        self._slots = asyncio.Semaphore(config.judge.concurrency)
        self._in_flight: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @property
    def now_ms(self) -> int:
        return int(self._clock() * 1000)

    def price(self, judge: Judge, sent_ms: int, usage: Usage | None) -> Spend:
        if judge.provider is None:
            return Spend(usage or Usage(), requests=1)
        return self._prices.spend(Request(judge.provider, judge.model_id, sent_ms, usage))

    async def score(self, call: JudgeCall, judge: Judge, case: Case, job: JudgeJob, wanted: Callable[[], bool]) -> None:
        """Fill in the call's scores. It is left untouched if it is no longer `wanted` when its turn comes."""
        chat = judge.chat(call.prompt, case.images)
        key = _cache_key(judge, chat, job) if self._caching and case.kind not in ("track", "probe") else None
        call.cache_key = key or ""
        # An identical call waits here, and then finds the reply in the cache.
        async with self._in_flight.setdefault(key, asyncio.Lock()) if key else asyncio.Lock():
            kept = await _optional(self._store.reply, key) if key else None
            # A reply without logprobs will do only for as long as the endpoint is known to give none.
            if kept and (kept.tokens or not await self._expects_logprobs(judge, case)):
                with suppress(DshwError):
                    _read(call, kept, case, job)
                    call.cached = True
                    return
            async with self._slots:
                if not wanted():
                    return
                logprobs = await self._expects_logprobs(judge, case)
                reply = await self._ask_for_scores(call, judge, chat, case, logprobs)
                _read(call, worth_keeping(reply, case), case, job)
            if logprobs and (case.kind == "probe" or not reply.tokens):
                await _optional(self._store.note_logprobs, judge.route, self.now_ms, given=bool(reply.tokens))
            if key and call.reply:
                await _optional(self._store.keep_reply, key, call.reply)

    async def draft(self, call: JudgeCall, writer: Judge, case: Case) -> None:
        limit = min(writer.max_tokens or _DRAFT_TOKENS, _DRAFT_TOKENS)
        chat = replace(writer.chat(call.prompt, case.images), temperature=_DRAFT_TEMPERATURE, max_tokens=limit)
        async with self._slots:
            call.reply = replace(await self._send(call, writer, chat), tokens=())
        if not call.reply.text.strip():
            raise DshwError("blank_draft", "{name} wrote an empty draft.", name=writer.name)

    async def answer(self, call: JudgeCall, judge: Judge) -> Reply:
        async with self._slots:
            return await self._send(call, judge, judge.chat(call.prompt))

    async def _expects_logprobs(self, judge: Judge, case: Case) -> bool:
        if not judge.may_give_logprobs:
            return False
        return case.kind == "probe" or not await _optional(self._store.lacks_logprobs, judge.route, self.now_ms)

    async def _ask_for_scores(self, call: JudgeCall, judge: Judge, chat: Chat, case: Case, logprobs: bool) -> Reply:
        if not (grammar := judge.grammar):
            return await self._ask(call, judge, chat, logprobs)
        tags = score_tags(case)
        held = await grammar.holding(chat, tags)
        reply = await self._ask(call, judge, held or chat, logprobs)
        grammar.note(reply)
        try:
            read_scores(reply, tags, case.scale)
        except DshwError:  # this reply may be the first sign that the server takes a grammar
            if not held and (held := await grammar.holding(chat, tags)):
                reply = await self._ask(call, judge, held, logprobs)
        return replace(reply, adapted=(*reply.adapted, HELD)) if held else reply

    async def _ask(self, call: JudgeCall, judge: Judge, chat: Chat, logprobs: bool) -> Reply:
        if logprobs:
            try:
                return await self._send(call, judge, replace(chat, top_logprobs=_TOP_LOGPROBS))
            except ModelError as error:
                refused = 400 <= (error.status or 0) < 500 and error.code not in _NOT_ABOUT_LOGPROBS
                if not (refused or error.code == "bad_response"):
                    raise
                call.fallback = error.problem
        return await self._send(call, judge, chat)

    async def _send(self, call: JudgeCall, judge: Judge, chat: Chat) -> Reply:
        sent_ms, started = self.now_ms, time.monotonic()

        def bill(usage: Usage | None) -> None:
            call.spend += self.price(judge, sent_ms, usage)

        try:
            return await judge.ask(chat, bill)
        finally:
            call.elapsed_ms += round((time.monotonic() - started) * 1000)


def _read(call: JudgeCall, reply: Reply, case: Case, job: JudgeJob) -> None:
    call.reply = reply
    call.scores = read_scores(reply, score_tags(case), case.scale)
    call.findings = read_findings(reply, case, job)


def _cache_key(judge: Judge, chat: Chat, job: JudgeJob) -> str:
    """Return a hash of the judge, the repeat, the prompt, the images and the sampling settings."""
    return hashlib.sha256(jsontext.dumps([CACHE_VERSION, judge.route, job.repeat, chat])).hexdigest()


async def _optional(
    use_store: Callable[_Arguments, _Result], *args: _Arguments.args, **kwargs: _Arguments.kwargs
) -> _Result | None:
    """Use the store, and return None if that fails. Saving the verdict will report the cause."""
    try:
        return await asyncio.to_thread(use_store, *args, **kwargs)
    except DshwError:
        return None
