"""What is asked of a model, and what comes back."""

from collections.abc import Callable
from typing import Any, Literal, Protocol

from msgspec import Struct

from dshw.base.errors import Problem, problem
from dshw.pricing.usage import Usage

ServerKind = Literal["koboldcpp", "llama-server", "ollama", "other"]


class Image(Struct, frozen=True):
    """A picture that every server can read. `images.prepare` makes one."""

    media_type: Literal["image/png", "image/jpeg"]
    data: bytes


class ChatMessage(Struct, frozen=True):
    role: Literal["system", "user", "assistant"]
    text: str
    images: tuple[Image, ...] = ()


class Chat(Struct, frozen=True):
    """One request to a model. A field that is None is left to the server."""

    messages: tuple[ChatMessage, ...]
    temperature: float | None = None
    max_tokens: int | None = None
    stop: tuple[str, ...] = ()
    top_logprobs: int | None = None  # asks for logprobs, with this many alternatives for each token
    extra: dict[str, Any] = {}  # further fields of the body, such as DeepSeek's `thinking`; None removes one


class Alternative(Struct, frozen=True, gc=False):
    token: str
    logprob: float


class Token(Struct, frozen=True):
    """A token of the answer, and the likeliest ones in its place. `alternatives` can be empty."""

    token: str
    logprob: float
    alternatives: tuple[Alternative, ...] = ()


class Delta(Struct, frozen=True, gc=False):
    """A piece of a streamed reply."""

    text: str = ""
    reasoning: str = ""


class Reply(Struct, frozen=True, kw_only=True):
    """What the server said. The text can be empty, as when thinking used up `max_tokens`."""

    text: str
    reasoning: str = ""
    model: str = ""
    finish_reason: str | None = None
    usage: Usage | None = None
    tokens: tuple[Token, ...] = ()  # of `text` alone; empty if the server gave no logprobs
    elapsed_ms: int = 0
    server: ServerKind = "other"
    adapted: tuple[Problem, ...] = ()  # how the request was changed to suit the server
    may_be_cut: bool = False  # the prompt was long, and the server gave no count that shows that it read all of it


def may_be_cut(model: str) -> Problem:
    said = "{model} gave no usable token count, so it is not known whether it read the whole prompt."
    return problem("may_be_cut", said, model=model)


OnDelta = Callable[[Delta], None]
Bill = Callable[[Usage | None], None]
"""Called once for each request that may have been charged for, with None if it reported no usage."""


class Model(Protocol):
    """Anything that answers a chat. Cancel the task to cancel the request.

    One chat can take several requests. `bill` hears of each, whether it was answered, failed or was cancelled.
    """

    async def chat(self, chat: Chat, on_delta: OnDelta | None = None, bill: Bill | None = None) -> Reply: ...
