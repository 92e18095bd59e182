"""The errors of a request to a model, and which of them are worth a retry."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from dshw.base import jsontext
from dshw.base.errors import DshwError, Param
from dshw.base.text import one_line
from dshw.llm.chat import Bill
from dshw.pricing.usage import Usage

RETRYABLE = frozenset({"SERVER_NOT_RUNNING", "proxy_failed", "TRANSPORT", "TIMEOUT", "RATE_LIMIT", "busy", "SERVER"})
_NEVER_SENT = frozenset({"SERVER_NOT_RUNNING", "proxy_failed", "AUTH"})
_GAVE_UP_WAITING = frozenset({408, 502, 504, 524})  # the model may have run on behind a gateway

# How httpx words an HTTP or SOCKS proxy's report that the server cannot be reached.
_NO_SERVER_BEHIND = re.compile(r"50[234]\b|Proxy Server could not connect: (?!Connection not allowed)")

# No status or field says this; these are the wordings of OpenAI, DeepSeek, vLLM and llama-server.
_OVERFLOW = re.compile(r"context[ _](length|size|window)|maximum context|too many tokens|prompt is too long", re.I)


class ModelError(DshwError):
    """A failed request."""

    status: int | None = None  # None if no HTTP error was received
    retry_after_s: float | None = None
    usage: Usage | None = None  # what was billed before it failed
    refusal: str = ""  # if the server found fault with the request: the field that it named, and its words

    @property
    def retryable(self) -> bool:
        return self.code in RETRYABLE

    @property
    def may_be_billed(self) -> bool:
        """False if the request never reached the server, or was refused outright."""
        if self.usage:
            return True
        return self.code not in _NEVER_SENT and (self.status is None or self.status in _GAVE_UP_WAITING)


@dataclass
class Meter:
    usage: Usage | None = None


@contextmanager
def metered(bill: Bill | None) -> Iterator[Meter]:
    """Report the one request that the block makes to `bill`, however it ends. The block sets the meter's usage."""
    meter, billed = Meter(), True
    try:
        yield meter
    except ModelError as error:
        error.usage = meter.usage
        billed = error.may_be_billed
        raise
    finally:
        if bill and billed:
            bill(meter.usage)


def refused(response: httpx.Response, url: str, key: str | None, key_env: str | None) -> ModelError:
    """Return the error for a response that is not a success. Its body must have been read."""
    try:
        body = jsontext.loads(response.text)
    except ValueError:
        body = response.text
    error = refused_with(response.status_code, body or response.reason_phrase, url, key, key_env)
    error.retry_after_s = retry_after_s(response)
    return error


def refused_with(status: int, body: Any, url: str, key: str | None, key_env: str | None) -> ModelError:
    said = server_words(body, key) or httpx.codes.get_reason_phrase(status)
    details = body.get("error", body) if isinstance(body, dict) else None
    details = details if isinstance(details, dict) else {}
    out_of_credit = status == 429 and "insufficient_quota" in (details.get("code"), details.get("type"))
    per_minute = "#token-limit" in said  # DashScope gives its rate limit that code too, and links to this
    error = _by_status(402 if out_of_credit and not per_minute else status, said, url, key_env)
    error.status = status
    if status in (400, 422):
        error.refusal = f"{details.get('param') or ''} {said}"
    return error


def retry_after_s(response: httpx.Response) -> float | None:
    """Return the wait that a response asks for, which it gives in seconds or as a date."""
    asked = response.headers.get("retry-after", "").strip()
    if asked.isdecimal():
        return float(asked)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(asked):
            return max(0, mktime_tz(date) - time.time())
    return None


def server_words(body: Any, key: str | None = None) -> str:
    """Return the message in an error body: OpenAI's `error.message`, KoboldCpp's `detail.msg` or a bare string."""
    while isinstance(body, dict):
        if isinstance(metadata := body.get("metadata"), dict) and (raw := metadata.get("raw")):
            body = raw  # OpenRouter's own message says only that its provider failed
            with suppress(ValueError):
                body = jsontext.loads(raw.strip().removeprefix("data:")) if isinstance(raw, str) else raw
        elif name := next((each for each in ("message", "msg", "error", "detail") if each in body), ""):
            body = body[name]
        else:
            break
    said = str(body or "")
    return one_line(said.replace(key, "[key]") if key else said, 300)  # some servers quote the key back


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


def from_proxy(response: httpx.Response, url: str, proxy: httpx.Proxy | None) -> ModelError | None:
    """The error for a response that an HTTP proxy made up in the server's place. Its body must have been read."""
    if not (proxy and proxy.url.scheme.startswith("http") and response.url.scheme == "http"):
        return None  # a tunnel carries only the server's own responses
    from_server = response.text.lstrip().startswith("{") or "KoboldCpp" in response.text
    if response.status_code == 407 or (response.status_code in (502, 503) and not from_server):
        return unreachable(httpx.ProxyError(f"{response.status_code} {response.reason_phrase}"), url, proxy)
    return None


def unreachable(error: httpx.HTTPError, url: str, proxy: httpx.Proxy | None) -> ModelError:
    why = one_line(str(error)) or type(error).__name__
    if proxy and isinstance(error, httpx.ProxyError | httpx.ConnectError | httpx.ConnectTimeout):
        code = "SERVER_NOT_RUNNING" if _NO_SERVER_BEHIND.match(why) else "proxy_failed"
        wording = "Cannot connect to {url} through the proxy {proxy}: {why}"
        return ModelError(code, wording, url=url, proxy=str(proxy.url), why=why)  # which has no password
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return ModelError("SERVER_NOT_RUNNING", "Cannot connect to {url}: {why}", url=url, why=why)
    return ModelError("TRANSPORT", "The connection to {url} broke: {why}", url=url, why=why)


def timed_out(url: str, seconds: float) -> ModelError:
    return ModelError("TIMEOUT", "{url} did not finish answering within {seconds:g} s.", url=url, seconds=seconds)
