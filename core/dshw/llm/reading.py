"""Checks that a model read all that it was sent. Several servers cut a prompt or drop an image, and answer anyway.

A server that we know is asked about itself. Any other is judged by the tokens that it says it read.
"""

import asyncio
import re
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from dshw.llm import ollama
from dshw.llm.chat import Bill, Chat, ChatMessage, Reply
from dshw.llm.errors import ModelError
from dshw.llm.wire import message_body

if TYPE_CHECKING:
    from dshw.llm.client import Client

DROPPED_IMAGE_TOKENS = 12  # an image that was dropped still leaves a caption, of up to nine tokens
LARGEST_SHARE = 0.8  # of the context, past which KoboldCpp lowers `max_tokens` by itself
SMALLEST_CONTEXT = 256  # a lower count is no sign of a cut: some gateways count only what they had not cached

# These refuse a prompt that is too long, so a trial would be paid for in vain.
_NEVER_CUT = frozenset(
    {"api.deepseek.com", "api.openai.com", "api.anthropic.com", "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"}
)

# What seldom takes less than a token: a word, three digits, two Chinese characters, four letters of another script,
# or punctuation that cannot join the next word.
_PIECE = re.compile(r"[A-Za-z]+|[0-9]{1,3}|[\u4e00-\u9fff]{2}|[^\x00-\x7f\W]{4}|[^\w\s]+(?![A-Za-z])")
# What seldom takes more than one: three letters, any other character, or a line break or an indent.
_SMALL_PIECE = re.compile(r"[A-Za-z]{1,3}|\S|\s{2,4}|[^\S ]")
_LEAST_SHARE = 0.85  # of the tokens that a text should take, below which its count is in doubt
_SAMPLE_SLICES, _SLICE_CHARS = 4, 500
_KEPT_FREE = 8  # the tokens of a full context that a server may leave unused
_CONTEXT_STEP = 512  # contexts come in multiples of this
_LIMIT_STEP = 64  # and KoboldCpp's default limits on an answer in multiples of this
_LONG_PROMPT = 1024  # tokens. A shorter one fits any context in use
_USUAL_ANSWER = 1024  # tokens
_PADDING = " Please go on." * 4
_GREETING = ChatMessage("user", "Say OK, and nothing else at all.")


class _Value(Struct):
    value: int


class _Version(Struct):
    vision: bool = False


class _Window(Struct):
    n_ctx: int


class Props(Struct):
    """llama-server's `/props`."""

    default_generation_settings: _Window
    model_alias: str = ""
    model_path: str = ""
    modalities: dict[str, bool] = {}


def prompt_was_cut(read: int) -> ModelError:
    return ModelError(
        "CONTEXT_WINDOW_EXCEEDED",
        "The server cut the prompt to {read:,} tokens, so its answer was discarded. "
        "Send less, lower max_tokens or give the server a larger context.",
        read=read,
    )


def no_vision(model: str) -> ModelError:
    return ModelError(
        "no_vision",
        "{model} cannot see images. Choose a vision model, or start the server with the model's mmproj file.",
        model=model,
    )


def image_dropped() -> ModelError:
    return ModelError(
        "image_dropped",
        "The server answered without reading the images, so its answer was discarded. "
        "Check that the model can see, or send fewer or smaller ones.",
    )


def require_read_in_full(chat: Chat, reply: Reply, context: int | None) -> Reply:
    """Return a reply that is to decide something, or raise if its prompt may have been cut.

    `context` is the size that the user has given for the model.
    """
    if reply.may_be_cut and not _fits(chat, context):
        raise ModelError(
            "may_be_cut",
            "The server gave no usable token count, so it may have cut the prompt, and its answer was discarded. "
            "If the model takes {needed:,} tokens or more, give its size as context_tokens in its settings.",
            needed=_most_tokens(chat),
        )
    return reply


def _fits(chat: Chat, context: int | None) -> bool:
    return context is not None and _most_tokens(chat) <= context


def _most_tokens(chat: Chat) -> int:
    """Return a high estimate of the tokens of a chat's text and its answer."""
    prompt = sum(len(_SMALL_PIECE.findall(message.text)) for message in chat.messages)
    return prompt + (chat.max_tokens or _USUAL_ANSWER)


def _pieces(text: str) -> int:
    return len(_PIECE.findall(text))


def _fills_a_context(tokens: int) -> bool:
    return tokens % _CONTEXT_STEP == 0 or 2 ** tokens.bit_length() - tokens <= _KEPT_FREE


class SeenSoFar:
    """What a server's earlier answers have shown."""

    def __init__(self) -> None:
        self.sighted: set[str] = set()  # the models that need no further trial with an image
        self.lock = asyncio.Lock()  # so that chats that run at once share one such trial
        self._lengths: dict[int, int] = {}  # for each count, the length of the first prompt that got it

    def is_repeated(self, count: int, length: int) -> bool:
        """Whether a prompt of another length got the same count, as all do that are cut to one size."""
        return count >= _LONG_PROMPT and self._lengths.setdefault(count, length) != length


class PromptCheck:
    """Finds out how much of one chat was read. `bill` hears of the one-token requests that this can take."""

    def __init__(self, client: "Client", chat: Chat, reply: Reply, bill: Bill | None) -> None:
        self._client, self._chat, self._reply, self._bill = client, chat, reply, bill
        self._text = "\n".join(message_body(replace(message, images=()))["content"] for message in chat.messages)
        self._images = tuple(image for message in chat.messages for image in message.images)
        self._read = reply.usage.prompt if reply.usage else 0

    async def checked(self, seen: SeenSoFar) -> Reply:
        """Return the reply, marked if a cut could not have shown. Raise if there was one, or an image was not seen."""
        match self._reply.server:
            case "ollama":
                context, vision = await self._ask_ollama()
            case "llama-server":
                context, vision = await self._ask_llama_server(), True  # it refuses an image that it cannot read
            case "koboldcpp":
                context, vision = await self._ask_koboldcpp()
            case _:
                context = vision = None
        if self._images and vision is False:
            raise no_vision(self._reply.model)
        if context:
            self._check_fit(context)
        can_cut = self._client.endpoint.url.host not in _NEVER_CUT
        is_uncounted = can_cut and not await self._check_count(seen, context_is_known=bool(context))
        if self._images and vision is None:
            async with seen.lock:
                if self._reply.model not in seen.sighted:
                    await self._check_images()
                    seen.sighted.add(self._reply.model)
        may_be_cut = is_uncounted and _pieces(self._text) >= _LONG_PROMPT and not _fits(self._chat, context)
        return replace(self._reply, may_be_cut=may_be_cut)

    async def _ask_ollama(self) -> tuple[int | None, bool | None]:
        model = self._reply.model
        context = (await ollama.contexts(self._client) or {}).get(ollama.full_name(model))
        if context and not self._images:
            return context, None
        card = await ollama.card(self._client, model)
        return context or card.context, card.vision  # with a `keep_alive` of 0, the model is already unloaded

    async def _ask_llama_server(self) -> int | None:
        props = await self._client.offered("/props", Props)
        return props.default_generation_settings.n_ctx if props else None

    async def _ask_koboldcpp(self) -> tuple[int | None, bool | None]:
        """It cuts the prompt to what `max_tokens` leaves of the context, which therefore need not be full."""
        context = await self._client.offered("/api/extra/true_max_context_length", _Value)
        version = await self._client.offered("/api/extra/version", _Version) if self._images else None
        if context and self._read and await self._koboldcpp_cut(context.value):
            raise prompt_was_cut(self._read)
        return context.value if context else None, version.vision if version else None

    async def _koboldcpp_cut(self, context: int) -> bool:
        if self._read + min(self._chat.max_tokens or 0, int(LARGEST_SHARE * context)) >= context:
            return True
        counted = await self._client.offered("/api/extra/tokencount", _Value, {"prompt": self._text})
        if counted and self._read < counted.value:
            return True
        # That count lacks the template and the images. A round remainder may be the server's own limit on answers.
        return (context - self._read) % _LIMIT_STEP == 0 and (await self._count(*self._chat.messages) or 0) > self._read

    def _check_fit(self, context: int) -> None:
        if self._read >= context:
            raise prompt_was_cut(self._read)
        if self._reply.usage and self._reply.usage.total > context + 1:  # the last token needs no room
            raise ModelError(
                "CONTEXT_WINDOW_EXCEEDED",
                "The answer outgrew the context of {context:,} tokens and pushed the prompt out, so it was discarded. "
                "Send less, lower max_tokens or give the server a larger context.",
                context=context,
            )

    async def _check_count(self, seen: SeenSoFar, context_is_known: bool) -> bool:
        """Raise if the count is too low for the text, or is that of a full context, and trials confirm the cut.

        Return whether the count says anything.
        """
        if self._read < SMALLEST_CONTEXT:
            return False
        too_low = self._read < _LEAST_SHARE * _pieces(self._text)
        full = not context_is_known and (
            _fills_a_context(self._read)
            or _fills_a_context(self._read + (self._chat.max_tokens or 0))
            or seen.is_repeated(self._read, len(self._text))
        )
        if not (too_low or full):
            return True
        bare = await self._count(_GREETING)
        if bare == self._read:  # it gives every prompt one figure
            return False
        too_low = too_low and self._read < _LEAST_SHARE * await self._expected(bare or 0)
        if (too_low or full) and await self._more_text_shows_a_cut(too_low):
            raise prompt_was_cut(self._read)
        return True

    async def _expected(self, bare: int) -> float:
        """Return the tokens that the text should take, by the server's count of a sample. Some text packs tightly."""
        step = max(1, len(self._text) // _SAMPLE_SLICES)
        size = min(_SLICE_CHARS, step // 4)
        sample = "".join(self._text[start : start + size] for start in range(0, step * _SAMPLE_SLICES, step))
        counted, pieces = await self._count(ChatMessage("user", sample)), _pieces(sample)
        return _pieces(self._text) * ((counted - bare) / pieces if counted and pieces else 1)

    async def _more_text_shows_a_cut(self, too_low: bool) -> bool:
        """Send the chat again with a few more words, which raise an honest count by a few tokens."""
        *earlier, last = self._chat.messages
        padded = await self._count(*earlier, replace(last, text=last.text + _PADDING))
        if padded is None:
            return too_low
        if padded < self._read / 2:  # it counts only what it had not cached, and has now cached the rest
            return False
        usage = self._reply.usage
        cached = usage.prompt - usage.input if usage else 0
        if cached and 0 < padded - self._read - cached <= len(_PADDING):  # the first count left the cache out
            return False
        # A larger rise means that the first prompt was cut to leave room for a longer answer.
        return too_low or padded == self._read or padded > self._read + len(_PADDING)

    async def _check_images(self) -> None:
        """Raise if an image adds next to nothing to the count."""
        bare = await self._count(_GREETING) if self._read else None
        if bare and bare != self._read:
            pictured = await self._count(replace(_GREETING, images=self._images[:1]))
            if pictured and pictured - bare < DROPPED_IMAGE_TOKENS:
                raise image_dropped()

    async def _count(self, *messages: ChatMessage) -> int | None:
        """Return the server's count of a prompt, or None if it gives none."""
        trial = Chat(messages, max_tokens=1, extra=self._chat.extra | {"max_tokens": 1, "max_completion_tokens": None})
        try:
            usage = (await self._client.unchecked_chat(trial, bill=self._bill)).usage
        except ModelError as error:
            if error.code not in ("INVALID_REQUEST", "CONTEXT_WINDOW_EXCEEDED"):  # a server that refuses does not cut
                raise
            return None
        return usage.prompt if usage else None
