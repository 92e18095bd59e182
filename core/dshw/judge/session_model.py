"""The model of a running session, asked through the harness. It needs no key, and gives no logprobs."""

import asyncio
import time
from itertools import count
from typing import Any

from dshw.base.text import encodable, one_line
from dshw.capture.calls import usage_of
from dshw.extension.hooks import AskBridge
from dshw.judge.judges import Judge
from dshw.llm.chat import Bill, Chat, OnDelta, Reply
from dshw.llm.errors import Meter, ModelError, metered
from dshw.settings import Judging

_BACKOFF_S, _LONGEST_WAIT_S = 0.5, 30
_WORTH_A_RETRY = (408, 429, *range(500, 600))


class SessionModel:
    """A `Model` that takes one message from the user, and does not stream. `purpose` names its calls in capture."""

    def __init__(self, ask_bridge: AskBridge, purpose: str, *, timeout_s: float, retries: int) -> None:
        self._ask_bridge, self._purpose, self._timeout_s, self._retries = ask_bridge, purpose, timeout_s, retries

    async def chat(self, chat: Chat, on_delta: OnDelta | None = None, bill: Bill | None = None) -> Reply:
        (message,) = chat.messages
        if message.images:
            raise ModelError("no_vision", "Images cannot be sent to the session's model. Use a judge with an address.")
        chosen = {"temperature": chat.temperature, "maxTokens": chat.max_tokens, "purpose": self._purpose} | chat.extra
        question = {"text": message.text, "options": {key: value for key, value in chosen.items() if value is not None}}
        attempts = count()
        while True:
            try:
                with metered(bill) as meter:
                    return await self._attempt(question, meter)
            except ModelError as error:
                if (attempt := next(attempts)) >= self._retries or error.status not in _WORTH_A_RETRY or error.usage:
                    raise
            await asyncio.sleep(min(_BACKOFF_S * 2**attempt, _LONGEST_WAIT_S))

    async def _attempt(self, question: dict[str, Any], meter: Meter) -> Reply:
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._timeout_s):
                chunks = await self._ask_bridge("chat", question)
        except TimeoutError:
            said = "The session's model did not answer within {seconds:g} s."
            raise ModelError("TIMEOUT", said, seconds=self._timeout_s) from None
        blocks = [chunk["block"] for chunk in chunks if chunk["type"] == "block-end"]
        last = {chunk["type"]: chunk for chunk in chunks}
        meter.usage = usage_of(last["usage"]["usage"]) if "usage" in last else None
        ending = last.get("finish", {}).get("reason", {})
        if ending.get("kind") not in ("stop", "max-tokens"):
            failure = ending.get("failure", {})
            why = one_line(str(failure.get("message") or ending.get("kind") or "no answer"), 300)
            error = ModelError(str(failure.get("code") or "SERVER"), "The session's model failed: {why}", why=why)
            error.status = failure.get("status")
            raise error
        text, reasoning = (
            encodable("".join(block["text"] for block in blocks if block["type"] == kind))
            for kind in ("text", "reasoning")
        )
        return Reply(
            text=text,
            reasoning=reasoning,
            finish_reason="length" if ending["kind"] == "max-tokens" else "stop",
            usage=meter.usage,
            elapsed_ms=round((time.monotonic() - started) * 1000),
        )


async def session_judge(ask_bridge: AskBridge, settings: Judging) -> Judge:
    route = await ask_bridge("route", {})
    model = SessionModel(ask_bridge, "judge", timeout_s=settings.timeout_s, retries=settings.retries)
    return Judge(route["model"], model, route["model"], route["provider"], "session", may_give_logprobs=False)
