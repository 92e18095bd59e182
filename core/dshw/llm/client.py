"""Talks to one OpenAI-compatible server: KoboldCpp, llama-server, DeepSeek or another."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Callable, Container
from contextlib import asynccontextmanager
from itertools import count
from typing import Any, Self, TypeVar

import httpx
import msgspec
from msgspec.structs import replace

from dshw.base import jsontext
from dshw.base.text import one_line
from dshw.llm import errors, wire
from dshw.llm.adaptations import AdaptedRequest
from dshw.llm.chat import Bill, Chat, Delta, OnDelta, Reply
from dshw.llm.endpoint import Endpoint
from dshw.llm.errors import ModelError
from dshw.llm.http import http_client
from dshw.llm.memory import AdaptationMemory
from dshw.llm.proxies import proxy_for
from dshw.llm.reading import PromptCheck, SeenSoFar

_Shape = TypeVar("_Shape")
LONGEST_WAIT_S = 30
_BROKEN_OFF = {"content_filter", "insufficient_system_resource", "abort", "aborted"}  # finish reasons, under HTTP 200


class Client:
    """A `Model` over HTTP. Use it with `async with`. Every failure is a `ModelError`.

    `timeout_s` bounds each attempt. Redirects are not followed, so the key goes to no other host.
    `known_key` is asked at each request, and a key that it returns comes before the endpoint's.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        *,
        timeout_s: float = 300,
        retries: int = 3,
        retry_on: Container[str] = errors.RETRYABLE,
        backoff_s: float = 0.5,
        fallback_key: str | None = None,
        known_key: Callable[[], str | None] = lambda: None,
    ) -> None:
        self.endpoint = endpoint
        self._seen = SeenSoFar()
        self._retry_on = retry_on
        self._fallback_key = fallback_key
        self._known_key = known_key
        self._timeout_s = timeout_s
        self._retries = retries
        self._backoff_s = backoff_s
        self._url = endpoint.url
        self._origin = endpoint.origin
        self._proxy = proxy_for(self._url)
        self._http = http_client(self._url, self._proxy)

    @property
    def key(self) -> str | None:
        return self._known_key() or self.endpoint.key or self._fallback_key

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def chat(self, chat: Chat, on_delta: OnDelta | None = None, bill: Bill | None = None) -> Reply:
        """Send a chat, and stream it if `on_delta` is given. An answer to less than all of it is an error.

        That shows only at the end, so what `on_delta` was given is not yet an answer.
        """
        reply = await self.unchecked_chat(chat, on_delta, bill)
        return await PromptCheck(self, chat, reply, bill).checked(self._seen)

    async def unchecked_chat(self, chat: Chat, on_delta: OnDelta | None = None, bill: Bill | None = None) -> Reply:
        """Send a chat, and send it again with what the server allows if it refuses a parameter."""
        body = wire.request_body(chat, self.endpoint.model, stream=on_delta is not None)
        memory = AdaptationMemory(self.endpoint, str(body.get("model")))
        request = AdaptedRequest(body, memory.recall().adaptations)
        while True:
            try:
                reply = await self._send(jsontext.dumps(request.body), on_delta, bill)
                break
            except ModelError as error:
                if not (error.refusal and request.adapt(error.refusal)):
                    raise
        if request.learned:  # only now is it sure that they were what the server wanted
            memory.add(request.learned)
        return replace(reply, adapted=tuple(each.describe() for each in request.applied))

    async def _send(self, body: bytes, on_delta: OnDelta | None, bill: Bill | None) -> Reply:
        """Send a body, with retries. Once a piece has been passed on, there is none."""
        started = time.monotonic()
        passed_on = False

        def pass_on(delta: Delta) -> None:
            nonlocal passed_on
            if on_delta and (delta.text or delta.reasoning):
                passed_on = True
                on_delta(delta)

        attempts = count()
        while True:
            assembler = wire.Assembler()
            try:
                with errors.metered(bill) as meter:
                    try:
                        await self._attempt(body, assembler, pass_on)
                    finally:
                        meter.usage = assembler.usage
                return assembler.reply(round((time.monotonic() - started) * 1000))
            except ModelError as error:
                attempt = next(attempts)
                if attempt >= self._retries or error.code not in self._retry_on or passed_on or error.usage:
                    raise
                wait_s = error.retry_after_s or self._backoff_s * 2**attempt * random.uniform(0.8, 1.2)
            await asyncio.sleep(min(wait_s, LONGEST_WAIT_S))

    async def fetch(self, path: str, body: object = None, *, timeout_s: float = 10, key: str | None = None) -> Any:
        """Fetch the JSON at `path` beside `/v1`, for a server's own extensions.

        A `body` makes it a POST. It is tried once.
        """
        content = None if body is None else jsontext.dumps(body)
        async with self._exchange(self._url.path.removesuffix("/v1") + path, content, timeout_s, key) as response:
            data = await response.aread()
        try:
            return jsontext.loads(data.decode(errors="replace"))
        except ValueError:
            raise self._not_understood(data) from None

    async def offered(self, path: str, shape: type[_Shape], body: object = None, **options: Any) -> _Shape | None:
        """Fetch and convert an extension's answer. Return None if the server, or a gateway before it, has none."""
        try:
            return msgspec.convert(await self.fetch(path, body, **options), shape)
        except msgspec.ValidationError:
            return None
        except ModelError as error:
            if error.status or error.code == "bad_response":
                return None
            raise

    async def _attempt(self, body: bytes, assembler: wire.Assembler, pass_on: OnDelta) -> None:
        async with self._exchange(f"{self._url.path}/chat/completions", body, self._timeout_s) as response:
            if response.headers.get("content-type", "").startswith("text/event-stream"):
                done = False
                async for data in wire.events(response.aiter_bytes()):
                    done = done or data == b"[DONE]"
                    if data and not done:
                        pass_on(self._add(assembler, data))
                if not (done or assembler.finish_reason):
                    raise ModelError("TRANSPORT", "{url} stopped in the middle of its answer.", url=self._origin)
            else:
                data = await response.aread()
                if data.isspace():  # DeepSeek keeps a queued request alive with blank lines, and may then give up
                    raise ModelError("TRANSPORT", "{url} hung up without answering.", url=self._origin)
                pass_on(self._add(assembler, data))
                if not assembler.has_choice:
                    raise self._not_understood(data)
        if assembler.finish_reason == "error":
            raise ModelError("SERVER", "{url} reported that the generation failed.", url=self._origin)
        if (why := assembler.finish_reason) in _BROKEN_OFF:
            raise ModelError("reply_cut_off", "The server broke off the reply: {why}.", why=why)

    def _add(self, assembler: wire.Assembler, data: bytes) -> Delta:
        try:
            delta = assembler.add(data)
        except ValueError:
            raise self._not_understood(data) from None
        if assembler.error:
            status = assembler.error.get("code") if isinstance(assembler.error, dict) else None
            if isinstance(status, int) and 400 <= status < 500 and not assembler.has_choice:  # behind a gateway's 200
                raise errors.refused_with(status, assembler.error, self._origin, self.key, self.endpoint.key_env)
            said = errors.server_words(assembler.error, self.key)
            raise ModelError("SERVER", "{url} failed while answering: {said}", url=self._origin, said=said)
        return delta

    @asynccontextmanager
    async def _exchange(
        self, path: str, content: bytes | None, timeout_s: float, key: str | None = None
    ) -> AsyncIterator[httpx.Response]:
        """Send a request and yield its successful response, still unread. The timeout covers the reading too."""
        key = key or self.key
        headers = {b"content-type": b"application/json"}
        if key:
            headers[b"authorization"] = f"Bearer {key}".encode()
        method, url = "GET" if content is None else "POST", self._url.copy_with(path=path)
        try:
            async with (
                asyncio.timeout(timeout_s),
                self._http.stream(method, url, content=content, headers=headers) as response,
            ):
                if not response.is_success:
                    await response.aread()
                    by_proxy = errors.from_proxy(response, self._origin, self._proxy)
                    raise by_proxy or errors.refused(response, self._origin, key, self.endpoint.key_env)
                yield response
        except TimeoutError:
            raise errors.timed_out(self._origin, timeout_s) from None
        except httpx.HTTPError as error:
            raise errors.unreachable(error, self._origin, self._proxy) from error

    def _not_understood(self, data: bytes) -> ModelError:
        start = one_line(data[:400].decode(errors="replace"), 120)
        return ModelError(
            "bad_response", "{url} does not answer like a model server: {start!r}", url=self._origin, start=start
        )
