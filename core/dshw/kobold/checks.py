"""Checks that an answer from KoboldCpp can be trusted. It replies 200 even after cutting a prompt or an answer."""

import asyncio

from msgspec.structs import replace

from dshw.kobold.api import Api, Info, Perf
from dshw.llm.chat import Reply
from dshw.llm.errors import ModelError
from dshw.llm.reading import DROPPED_IMAGE_TOKENS, LARGEST_SHARE, image_dropped, prompt_was_cut
from dshw.pricing.usage import Usage

_TEMPLATE_TOKENS = 256  # what the model's own chat template may add to the count
_COUNT_SLACK, _JINJA_SLACK = 8, 64  # with jinja the two counts use other templates
_OUT_OF_TOKENS = 0


def capped_max_tokens(wanted: int, counted: int, context: int, has_images: bool) -> int:
    """Lower `wanted` to what is free in the context. KoboldCpp would make room by cutting the prompt."""
    room = context - counted
    if room < 2:
        raise ModelError(
            "CONTEXT_WINDOW_EXCEEDED",
            "The prompt has {tokens:,} tokens and the context holds {context:,}. Send less, or raise contextsize.",
            tokens=counted,
            context=context,
        )
    reserve = room // 2 if has_images else min(_TEMPLATE_TOKENS, room // 4)  # images cannot be counted beforehand
    return max(1, min(wanted, room - max(1, reserve), int(context * LARGEST_SHARE)))


def check_prompt_was_read(read: int, counted: int, max_tokens: int, images: int, info: Info) -> None:
    """Raise if the server cut the prompt or dropped an image.

    `read` is the server's count of the tokens that it used, and `counted` is ours of the text that we sent.
    """
    filled = info.context is not None and read + max_tokens >= info.context
    if filled or read < counted - (_JINJA_SLACK if info.jinja else _COUNT_SLACK):
        raise prompt_was_cut(read)
    if images and read - counted < images * DROPPED_IMAGE_TOKENS:
        raise image_dropped()


async def checked(
    reply: Reply, api: Api, info: Info, counted: int, max_tokens: int, images: int, *, may_be_limited: bool
) -> Reply:
    """Check a reply, and return it with its usage. Its finish reason is `length` only if it ran out of tokens.

    If the server `may_be_limited` by a `genlimit` of its own, reaching that looks just like an abort.
    """
    usage = reply.usage or _last_usage(await api.perf())  # older releases put none in a stream
    if usage and not usage.total:
        raise _aborted()
    if usage:
        check_prompt_was_read(usage.prompt, counted, max_tokens, images, info)
    if usage and reply.finish_reason == "length" and usage.output < max_tokens:  # a stop sequence, or an abort
        if not await _was_cut_short(api, usage):
            return replace(reply, usage=usage, finish_reason="stop")
        if not may_be_limited:
            raise _aborted()
    return replace(reply, usage=usage)


def _last_usage(perf: Perf) -> Usage | None:
    if perf.last_input_count is None or perf.last_token_count is None:
        return None
    return Usage(input=perf.last_input_count, output=perf.last_token_count)


async def _was_cut_short(api: Api, usage: Usage) -> bool:
    """Whether the job was aborted or reached a limit, and did not meet a stop sequence.

    If the next job has begun, it was already waiting, and KoboldCpp ignores other clients' aborts while one waits.
    """
    for _ in range(10):  # it can stay busy for a moment after replying
        perf = await api.perf()
        if perf.stop_reason != _OUT_OF_TOKENS or perf.last_token_count != usage.output:
            return False
        if perf.idle:
            return True
        await asyncio.sleep(0.05)
    return False


def _aborted() -> ModelError:
    return ModelError("ABORTED", "The answer was cut short by another client.")
