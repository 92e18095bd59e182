"""Redacts and then shortens everything on its way to the capture store."""

from functools import lru_cache
from typing import Any

from dshw.base.text import encodable, one_line
from dshw.capture.calls import CapturedCall, Json, Response, purpose_of, usage_of
from dshw.capture.chains import Part, part_of
from dshw.redaction import Memory, Redactor
from dshw.redaction.printouts import Printouts
from dshw.sessions.dsh import tools
from dshw.settings import Config


class CallRedactor:
    """Redacts the parts of a session's calls, and learns secrets from them."""

    def __init__(self, config: Config, memory: Memory | None = None) -> None:
        self._memory, self._printouts = memory or Memory(), Printouts()
        self.redactor = Redactor.from_config(config).remembering(self._memory)
        self.keeps_deltas = config.capture.deltas
        self._longest = config.capture.max_string
        self._fact = lru_cache(64)(lambda text: one_line(self.redactor.text(text)))  # the same few, call after call

    def value(self, value: Any, name: str = "") -> Any:
        if value is None:
            return None
        try:
            redacted = self.redactor.value(value, name)
            return self.shortened(redacted)
        except RecursionError:
            return "[nested too deeply to store]"

    def shortened(self, redacted: Any) -> Any:
        return self._cut(redacted) if self._longest else redacted

    def message(self, message: Any) -> Part:
        self._learn_printouts(message)
        return part_of(self.value(message))

    def option(self, name: str, value: Any) -> Part:
        return part_of([name, self.value(value, name)])

    def begin(self, options: Json, started_ms: int, messages: int) -> CapturedCall:
        """Make a `CapturedCall` from the facts that are known when it starts."""
        return CapturedCall(
            session=encodable(str(options.get("sessionId") or "")) or None,
            purpose=self._fact(purpose_of(options)),
            provider=self._fact(str(options.get("provider") or "")),
            model=self._fact(str(options.get("model") or "")),
            started_ms=started_ms,
            messages=messages,
        )

    def _learn_printouts(self, message: Any) -> None:
        """Learn the secrets that tools printed. A result is a message, or in older harnesses a block of one."""
        for part in (message, *_blocks(message)) if isinstance(message, dict) else ():
            if part.get("type") == "tool-call":
                self._printouts.note_call(str(part.get("id")), str(part.get("arguments")))
            elif "toolCallId" in part and self._printouts.is_waiting:
                output = "".join(str(block.get("text", "")) for block in _blocks(part))
                self._memory.add(self._printouts.secrets_in(str(part["toolCallId"]), output))

    def _cut(self, value: Any) -> Any:
        if isinstance(value, str) and len(value) > self._longest:
            return f"{value[: self._longest]}…[{len(value) - self._longest} more characters]"
        if isinstance(value, dict):  # a block's type and ids give the rest its meaning
            return {key: item if key in ("type", "role", "id") else self._cut(item) for key, item in value.items()}
        return list(map(self._cut, value)) if isinstance(value, list) else value


def _blocks(holder: Json) -> list[Json]:
    content = holder.get("content")
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def conclude(call: CapturedCall, response: Response, ended_ms: int, aborted: bool = False) -> None:
    """Fill in the facts of a call that has ended, from its redacted response."""
    finish, usage = response.finish or {}, response.usage
    call.ended_ms = ended_ms
    if finish.get("kind") == "aborted" or (aborted and response.error):
        call.state = "cancelled"
    else:
        call.state = "failed" if response.error else "ok" if finish else "cancelled"
    if usage:
        call.usage = usage_of(usage)
    call.gist = gist_of(response, call.state == "failed")


def gist_of(response: Response, failed: bool) -> str:
    if failed and (error := response.error):
        return one_line(f"{error.get('status') or error.get('code') or ''} {error.get('message') or ''}", 120)
    said = [block.get("text") for block in response.blocks if block.get("type") == "text"]
    calls = [block for block in response.blocks if block.get("type") == "tool-call"]
    named = [(str(call.get("name")), str(call.get("arguments", ""))) for call in calls]
    called = [f"{name}({tools.gist(arguments, name)})" for name, arguments in named]
    return one_line(" ".join(str(part) for part in (*said, *called) if part), 120)
