"""The text and vision tasks that the commands, the pane and the agent's tools share."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import Problem, UsageError, problem
from dshw.base.limits import PROMPT_BYTES
from dshw.kobold.model import LocalModel
from dshw.kobold.server import Server
from dshw.llm.chat import Chat, ChatMessage, Image, OnDelta, may_be_cut
from dshw.llm.errors import ModelError

Mode = Literal["analyze", "ocr", "compare"]
MOST_IMAGES = 8
MOST_COMPARED = 4
_IMAGES_BYTES = 20_000_000  # a third more in base64, and KoboldCpp drops the connection at 32 MB
_THOUGHT = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)\s*", re.DOTALL)

TEMPLATES: dict[Mode, str] = {
    "analyze": (
        "Describe the image for a reader who cannot see it. Use these headings:\n"
        "1. Summary\n2. Kind, style and colours\n3. Layout\n4. Text (copied exactly)\n5. Objects\n"
        "6. People and what they do\n7. What follows from what is shown\n8. What you are unsure of\n"
        'Report only what is visible. Write "none" under a heading that does not apply.'
    ),
    "ocr": (
        "Copy out the text in the image, character for character, in reading order. Keep its line breaks and its "
        "mistakes. Write [?] for what you cannot read. Reply with the text alone."
    ),
    "compare": (
        "Compare the images, numbered in the order given. Use these headings:\n"
        "1. Each image\n2. What they share\n3. How they differ\n4. Differences in text (quoted exactly)\n"
        "5. Conclusion\nReport only what is visible, and say where you are unsure."
    ),
}


class Sampling(Struct, frozen=True):
    temperature: float | None = None
    max_tokens: int | None = None
    stop: tuple[str, ...] = ()


class Picture(Struct, frozen=True):
    """An image as it was read, in any format. `name` is for messages."""

    name: str
    data: bytes


class LocalAnswer(Struct, frozen=True, kw_only=True):
    text: str
    reasoning: str = ""
    model: str
    prompt_tokens: int | None
    completion_tokens: int | None
    elapsed_ms: int
    images: int = 0
    truncated: bool = False
    warnings: tuple[Problem, ...] = ()

    def to_json(self) -> dict[str, Any]:
        usage = {"prompt_tokens": self.prompt_tokens, "completion_tokens": self.completion_tokens}
        optional = {"reasoning": self.reasoning, "images": self.images}
        return {
            "text": self.text,
            "model": self.model,
            "usage": None if self.prompt_tokens is None else usage,
            "elapsed_ms": self.elapsed_ms,
            "truncated": self.truncated,
            "warnings": [warning.to_json() for warning in self.warnings],
        } | {name: value for name, value in optional.items() if value}


async def run(
    server: Server, prompt: str, sampling: Sampling, system: str | None = None, on_delta: OnDelta | None = None
) -> LocalAnswer:
    if not prompt.strip():
        raise UsageError("INVALID_REQUEST", "The prompt is empty.")
    return await _ask(server, ChatMessage("user", prompt), system, sampling, on_delta)


async def vision(
    server: Server,
    pictures: Sequence[Picture],
    sampling: Sampling,
    mode: Mode = "analyze",
    prompt: str | None = None,
    system: str | None = None,
) -> LocalAnswer:
    """Ask about images. A `prompt` that is not blank replaces the mode's template."""
    check_count(len(pictures), mode)
    images = await asyncio.to_thread(_prepared, pictures)
    if mode == "ocr" and sampling.temperature is None:
        sampling = replace(sampling, temperature=0)
    return await _ask(server, ChatMessage("user", (prompt or "").strip() or TEMPLATES[mode], images), system, sampling)


def check_count(count: int, mode: Mode) -> None:
    fewest, most = (2, MOST_COMPARED) if mode == "compare" else (1, MOST_IMAGES)
    if not fewest <= count <= most:
        wording = "{mode} takes {fewest} to {most} images, not {count}."
        raise UsageError("INVALID_REQUEST", wording, mode=mode, fewest=fewest, most=most, count=count)


def _prepared(pictures: Sequence[Picture]) -> tuple[Image, ...]:
    from dshw.llm.images import prepare  # noqa: PLC0415 (Pillow is slow to import)

    return tuple(prepare(picture.data, picture.name, _IMAGES_BYTES // len(pictures)) for picture in pictures)


async def _ask(
    server: Server, message: ChatMessage, system: str | None, sampling: Sampling, on_delta: OnDelta | None = None
) -> LocalAnswer:
    messages = (ChatMessage("system", system), message) if system else (message,)
    if sum(len(each.text.encode(errors="replace")) for each in messages) > PROMPT_BYTES:
        raise ModelError("CONTEXT_WINDOW_EXCEEDED", "The prompt is over {mib} MiB. Send less.", mib=PROMPT_BYTES >> 20)
    chat = Chat(messages, sampling.temperature, sampling.max_tokens, tuple(filter(None, sampling.stop)))
    reply = await LocalModel(server).chat(chat, on_delta)
    text, reasoning, truncated = reply.text, reply.reasoning, reply.finish_reason == "length"
    if thought := _THOUGHT.match(text):  # KoboldCpp leaves a model's thinking in the text
        text, reasoning = text[thought.end() :], thought[1].strip()
    if not text.strip():
        if truncated:
            raise ModelError("EMPTY_RESPONSE", "The model used up its tokens before answering. Raise max_tokens.")
        raise ModelError(
            "EMPTY_RESPONSE", "The model gave an empty answer. Reword the prompt, or check the stop texts."
        )
    warnings = server.log.warnings() if server.records.launch().ours else []
    if truncated:
        warnings.append(problem("truncated", "The answer is incomplete: it reached max_tokens or the context's end."))
    if reply.may_be_cut:
        warnings.append(may_be_cut(reply.model))
    return LocalAnswer(
        text=text,
        reasoning=reasoning,
        model=reply.model,
        prompt_tokens=reply.usage.prompt if reply.usage else None,
        completion_tokens=reply.usage.output if reply.usage else None,
        elapsed_ms=reply.elapsed_ms,
        images=len(message.images),
        truncated=truncated,
        warnings=tuple(warnings),
    )
