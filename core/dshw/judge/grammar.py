"""Holds a local model to the form of a judge's reply. Left to itself, a small one seldom writes its tags."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from dshw.base.errors import problem
from dshw.kobold.api import Api, Info
from dshw.llm.chat import Chat, Reply
from dshw.llm.errors import ModelError

HELD = problem("grammar", "A grammar makes the model write its scores.")

_SMALL = 4.5e9  # parameters
_REASON_CHARS = 400
_LOOK_S = 3
_OWN_FORMS = {"grammar", "json_schema", "response_format"}


class Grammar:
    """Chooses the grammar for one judge.

    The local model is described by `ready`. Another server is asked what it is if it is `nearby`, on this machine.
    One elsewhere is asked nothing until a reply has shown that it takes a grammar.
    """

    def __init__(self, api: Api, ready: Callable[[], Awaitable[Info]] | None = None, *, nearby: bool = False) -> None:
        self._api, self._ready, self._unasked = api, ready, nearby
        self._met: Info | None = None
        self._asking = asyncio.Lock()

    def note(self, reply: Reply) -> None:
        if reply.server != "other":
            self._met = Info(reply.server, reply.model)

    async def _info(self) -> Info | None:
        if self._ready:
            return await self._ready()
        async with self._asking:
            if self._unasked:
                self._unasked = False
                with suppress(ModelError, TimeoutError):  # the chat itself will report a server that is down
                    self._met = await asyncio.wait_for(self._api.identify(), _LOOK_S)
        return self._met

    async def holding(self, chat: Chat, tags: Sequence[str]) -> Chat | None:
        """Return the chat with a grammar, or None if the model needs none, takes none or has one of the user's."""
        if _OWN_FORMS & chat.extra.keys():
            return None
        info = await self._info()
        if not info or info.kind == "other":
            return None
        size = None
        with suppress(ModelError):
            size = await self._api.parameters(info)
        if size and size > _SMALL:
            return None
        # One that may be large, or was told to think, writes what it likes. It only cannot end without its tags.
        brief = bool(size) and chat.extra.get("reasoning_effort") in (None, "none")
        if info.kind == "ollama":
            return replace(chat, extra=_schema_fields(tags) | chat.extra) if brief else None
        return replace(chat, extra=_grammar_fields(tags, brief) | chat.extra)


def _grammar_fields(tags: Sequence[str], brief: bool) -> dict[str, Any]:
    if not brief:
        scores = " ".join(rf'"<{tag}>" " "? [A-T] " "? "</{tag}>" [ \n]*' for tag in tags)
        return {"grammar": rf"root ::= [^\x00]* {scores}"}
    scores = " ".join(rf'"\n<{tag}> " [A-T] " </{tag}>"' for tag in tags)
    return {
        "grammar": f'root ::= [^<]{{0,{_REASON_CHARS}}} "</think>"? {scores}',  # some templates open a thought
        "chat_template_kwargs": {"enable_thinking": False},
    }


def _schema_fields(tags: Sequence[str]) -> dict[str, Any]:
    """Ollama takes a grammar only as a JSON schema, so the reply is one JSON string."""
    scores = "".join(f" <{tag}> [A-T] </{tag}>" for tag in tags)
    schema = {"type": "string", "pattern": rf'^[^<"\\\n]{{0,{_REASON_CHARS}}}{scores}$'}
    return {
        "response_format": {"type": "json_schema", "json_schema": {"name": "scores", "schema": schema}},
        "reasoning_effort": "none",
    }
