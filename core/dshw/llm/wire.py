"""The chat-completions format: the body that is sent, and the replies, whole or streamed."""

import base64
import math
import re
from collections.abc import AsyncIterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dshw.base import jsontext
from dshw.base.text import encodable
from dshw.llm.chat import Alternative, Chat, ChatMessage, Delta, Reply, ServerKind, Token
from dshw.pricing.usage import Usage


def request_body(chat: Chat, model: str, *, stream: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "model": model or None,
        "messages": [message_body(message) for message in chat.messages],
        "temperature": chat.temperature,
        "max_tokens": chat.max_tokens,
        "stop": list(chat.stop) or None,
    }
    if chat.top_logprobs is not None:
        fields |= {"logprobs": True, "top_logprobs": chat.top_logprobs}
    if stream:
        fields |= {"stream": True, "stream_options": {"include_usage": True}}
    # Some servers fail on a null where a missing field is fine.
    body = {name: value for name, value in (fields | chat.extra).items() if value is not None}
    for switch, detail in (("logprobs", "top_logprobs"), ("stream", "stream_options")):
        if not body.get(switch):  # as when `extra` removed it
            body.pop(detail, None)
    return body


def message_body(message: ChatMessage) -> dict[str, Any]:
    text = encodable(message.text).replace("\0", "␀")  # KoboldCpp stops reading at a NUL, and stops counting too
    if not message.images:
        return {"role": message.role, "content": text}
    urls = [f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}" for image in message.images]
    pictures = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return {"role": message.role, "content": [{"type": "text", "text": text}, *pictures]}


async def events(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Yield the data of each server-sent event. Lines are split as bytes, since text would also split at U+2028."""
    pending = bytearray()
    async for chunk in chunks:
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    yield bytes(line[5:].strip())
    if pending.strip() == b"data: [DONE]":
        yield b"[DONE]"


class _Logprob(Struct):
    token: str = ""
    logprob: float | None = None
    top_logprobs: "list[_Logprob] | None" = None

    @property
    def value(self) -> float:
        return -math.inf if self.logprob is None else self.logprob  # JSON has no infinity, so servers write null


class _Logprobs(Struct):
    content: list[_Logprob] | None = None


class _Part(Struct):
    text: str | None = None
    thinking: "str | list[_Part] | None" = None


def _joined(content: str | list[_Part] | None) -> str:
    return content if isinstance(content, str) else "".join(part.text or "" for part in content or ())


class _Content(Struct):
    content: str | list[_Part] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None

    def delta(self) -> Delta:
        parts = self.content if isinstance(self.content, list) else []
        thought = self.reasoning_content or self.reasoning or "".join(_joined(part.thinking) for part in parts)
        return Delta(_joined(self.content), thought)


class _Choice(Struct):
    message: _Content | None = None
    delta: _Content | None = None
    logprobs: _Logprobs | None = None
    finish_reason: str | None = None
    error: Any = None


class _Details(Struct):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_cache_hit_tokens: int | None = None
    cached_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None

    def counted(self) -> Usage | None:
        if self.prompt_tokens is None or self.completion_tokens is None:
            return None
        detailed = (self.prompt_tokens_details or _Details()).cached_tokens
        read = self.prompt_cache_hit_tokens or detailed or self.cached_tokens or self.cache_read_input_tokens or 0
        written = self.cache_creation_input_tokens or 0
        apart = read + written > self.prompt_tokens  # some gateways leave the cache out of that count
        fresh = self.prompt_tokens if apart else self.prompt_tokens - read - written
        reasoning = (self.completion_tokens_details or _Details()).reasoning_tokens
        return Usage(fresh, read, written, self.completion_tokens, reasoning)


class _Completion(Struct):
    choices: list[_Choice] | None = None
    model: str | None = None
    usage: _Usage | None = None
    error: Any = None
    system_fingerprint: Any = None
    timings: Any = None

    @property
    def server(self) -> ServerKind | None:
        if self.system_fingerprint == "fp_ollama":
            return "ollama"
        if (self.model or "").startswith("koboldcpp/"):
            return "koboldcpp"
        return "llama-server" if self.timings else None


class Assembler:
    """Builds a reply from one whole completion or from its chunks."""

    def __init__(self) -> None:
        self.has_choice = False
        self.finish_reason: str | None = None
        self.usage: Usage | None = None
        self.error: Any = None
        self._model = ""
        self._server: ServerKind = "other"
        self._deltas: list[Delta] = []
        self._tokens: list[Token] = []

    def add(self, data: bytes) -> Delta:
        """Take in a completion or a chunk and return the text that it adds. Raises ValueError if it is neither."""
        part = msgspec.convert(jsontext.loads(data.decode(errors="replace")), _Completion)
        self._model = part.model or self._model
        self._server = part.server or self._server
        self.error = part.error or self.error
        if part.usage:
            self.usage = part.usage.counted() or self.usage
        if not part.choices:
            return Delta()
        choice = part.choices[0]
        self.has_choice = True
        self.error = choice.error or self.error
        self.finish_reason = choice.finish_reason or self.finish_reason
        for entry in (choice.logprobs or _Logprobs()).content or ():
            others = tuple(Alternative(other.token, other.value) for other in entry.top_logprobs or ())
            self._tokens.append(Token(entry.token, entry.value, others))
        self._deltas.append((choice.message or choice.delta or _Content()).delta())
        return self._deltas[-1]

    def reply(self, elapsed_ms: int) -> Reply:
        reply = Reply(
            text=encodable("".join(delta.text for delta in self._deltas)),
            reasoning=encodable("".join(delta.reasoning for delta in self._deltas)),
            model=self._model,
            finish_reason=self.finish_reason,
            usage=self.usage,
            tokens=tuple(self._tokens),
            elapsed_ms=elapsed_ms,
            server=self._server,
        )
        return replace(reply, tokens=()) if self._server == "koboldcpp" and not _has_its_own_tokens(reply) else reply


def _has_its_own_tokens(reply: Reply) -> bool:
    """Whether the logprobs spell this reply. A job that KoboldCpp ran in parallel comes with an earlier job's."""
    spelt, said = (  # a token can hold half of a character
        re.sub(r"[^!-~]", "", text) for text in ("".join(token.token for token in reply.tokens), reply.text)
    )
    return said in spelt if reply.reasoning else spelt.startswith(said)
