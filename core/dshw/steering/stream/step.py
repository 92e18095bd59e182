"""A step whose reply the bridge holds back, and what can be done with it. `bridge/streams.mjs` is its other end."""

import asyncio
from typing import Any

from msgspec import Struct

from dshw.base.errors import Problem, problem
from dshw.base.text import one_line
from dshw.capture.calls import Json, usage_of
from dshw.extension.hooks import AskBridge, HookEvent
from dshw.pricing.usage import Usage

ORIGINAL = 0


class Generating(HookEvent, frozen=True, kw_only=True, tag="generating"):
    """The loop has sent a request. Its reply waits until the hook has ended, and the hook's answer is not used."""

    provider: str
    model: str
    temperature: float | None = None
    max_tokens: int | None = None


class Generated(Struct, frozen=True):
    number: int  # by which the bridge knows it
    blocks: dict[int, Json]  # by their index in the stream
    usage: Usage | None
    fault: Problem | None  # why it is not a whole reply


class Thought(Struct, frozen=True):
    """The text of one block of reasoning."""

    index: int
    text: str


class HeldStep:
    """One step of the agent, whose reply the bridge holds back."""

    def __init__(self, event: Generating, ask_bridge: AskBridge) -> None:
        self.event, self.ask_bridge = event, ask_bridge
        self._reading = asyncio.Lock()
        self._original: Generated | None = None

    async def task_messages(self) -> list[Json]:
        messages: list[Json] = await self.ask_bridge("taskMessages", {})
        return messages

    async def request_bytes(self) -> int:
        return int(await self.ask_bridge("requestBytes", {}))

    async def original(self) -> Generated:
        """Wait for the original reply to end, and return it."""
        async with self._reading:
            self._original = self._original or _generated(await self.ask_bridge("originalReply", {}))
        return self._original

    async def alternative(self, model: str, temperature: float, max_tokens: int | None, note: str) -> Generated:
        """Sends the request again, with `note` as a last message if there is one. It stops when the hook ends."""
        changes = {"model": model, "temperature": temperature} | ({"maxTokens": max_tokens} if max_tokens else {})
        return _generated(await self.ask_bridge("alternativeReply", {"changes": changes, "note": note}))

    async def replay(self, reply: int, thinking: Thought | None = None) -> None:
        await self.ask_bridge("replay", {"reply": reply, "thinking": thinking})


def _generated(outline: dict[str, Any]) -> Generated:
    chunks = outline["chunks"]
    last = {chunk["type"]: chunk for chunk in chunks}
    blocks = {chunk["index"]: chunk["block"] for chunk in chunks if chunk["type"] == "block-end"}
    ending, fault = last.get("finish", {}).get("reason", {}), None
    if outline["oversized"]:
        fault = problem("oversized", "A reply is longer than the 1 MiB that can be held back.")
    elif outline.get("thrown") or ending.get("kind") not in ("stop", "tool-calls"):
        why = outline.get("thrown") or ending.get("failure", {}).get("message") or ending.get("kind") or "no ending"
        fault = problem("unfinished", "A reply did not finish: {why}", why=one_line(str(why), 300))
    usage = usage_of(last["usage"]["usage"]) if "usage" in last else None
    return Generated(outline.get("number", ORIGINAL), blocks, usage, fault)
