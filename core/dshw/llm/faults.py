"""Why a request to a model failed, and whether to try again. Decided by status and exception type."""

import re
from typing import Any

import httpx

from dshw.base import jsontext
from dshw.base.errors import DshwError, Param
from dshw.base.text import one_line
from dshw.pricing.usage import Usage

PASSING = frozenset({"SERVER_NOT_RUNNING", "TRANSPORT", "TIMEOUT", "RATE_LIMIT", "busy", "SERVER"})  # worth a retry

# No status or field says this; these are the wordings of OpenAI, DeepSeek, vLLM and llama-server.
_OVERFLOW = re.compile(r"context[ _](length|size|window)|maximum context|too many tokens|prompt is too long", re.I)


class ModelError(DshwError):
    """A failed request."""

    status: int | None = None  # None if no HTTP error was received
    retry_after_s: float | None = None
    usage: Usage | None = None  # what was billed before it failed

    @property
    def retryable(self) -> bool:
        return self.code in PASSING


def refused(response: httpx.Response, url: str, key: str | None, key_env: str | None) -> ModelError:
    """The error for a response that is not a success. Its body must have been read."""
    try:
        said = server_words(jsontext.loads(response.text))
    except ValueError:
        said = one_line(response.text, 300)
    if key:
        said = said.replace(key, "[key]")  # some servers quote it back
    error = _by_status(response.status_code, said or response.reason_phrase, url, key_env)
    error.status = response.status_code
    if (wait := response.headers.get("retry-after", "")).isdecimal():
        error.retry_after_s = float(wait)
    return error


def server_words(body: Any) -> str:
    """The message in an error body: OpenAI's `error.message`, KoboldCpp's `detail.msg` or a bare string."""
    while isinstance(body, dict) and (
        name := next((n for n in ("message", "msg", "error", "detail") if n in body), "")
    ):
        body = body[name]
    return one_line(str(body or ""), 300)


def _by_status(status: int, said: str, url: str, key_env: str | None) -> ModelError:
    facts: dict[str, Param] = {"url": url, "status": status, "said": said}
    match status:
        case 401 | 403 if key_env:
            return ModelError("AUTH", "{url} wants its key or password in ${name}: {said}", name=key_env, **facts)
        case 401 | 403:
            return ModelError("AUTH", "{url} wants a key, and no variable is named to hold it: {said}", **facts)
        case 402:
            return ModelError("QUOTA", "The account at {url} has no credit left: {said}", **facts)
        case 429:
            return ModelError("RATE_LIMIT", "{url} is limiting requests; try again later: {said}", **facts)
        case 408:
            return ModelError("TIMEOUT", "{url} gave up on the request: {said}", **facts)
        case 409 | 503:
            return ModelError("busy", "{url} is loading or its queue is full; try again shortly: {said}", **facts)
        case 400 | 413 | 422 if _OVERFLOW.search(said):
            return ModelError("CONTEXT_WINDOW_EXCEEDED", "The prompt is too long for the model: {said}", **facts)
        case 400 | 413 | 422:
            return ModelError("INVALID_REQUEST", "{url} refused the request: {said}", **facts)
        case _ if status >= 500:
            return ModelError("SERVER", "{url} failed with status {status}: {said}", **facts)
    return ModelError(f"HTTP_{status}", "{url} answered {status}; check the address and model: {said}", **facts)


def unreachable(error: httpx.HTTPError, url: str) -> ModelError:
    why = one_line(str(error)) or type(error).__name__
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return ModelError("SERVER_NOT_RUNNING", "Cannot connect to {url}: {why}", url=url, why=why)
    return ModelError("TRANSPORT", "The connection to {url} broke: {why}", url=url, why=why)


def timed_out(url: str, seconds: float) -> ModelError:
    return ModelError("TIMEOUT", "{url} did not finish answering within {seconds:g} s.", url=url, seconds=seconds)
