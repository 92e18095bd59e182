"""Finds the requests that paid again for text which had been sent before, and says why."""

from collections.abc import Iterator
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from dshw.analysis.requests.content import Captures, RequestContent, system_message
from dshw.analysis.requests.history import RequestHistory
from dshw.analysis.requests.logged import ContextRewrite, LoggedRequest
from dshw.capture.calls import CallPayload, Json, Response
from dshw.capture.diff import CallChange, diff, readable
from dshw.capture.store import CaptureStore
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Usage
from dshw.sessions.entries import read_messages
from dshw.sessions.session import Session
from dshw.settings.money import CurrencyCode

# In the order in which they are looked for. `unknown` is for a compaction's request, or one after a gap in the log.
Cause = Literal["model", "settings", "system", "tools", "compaction", "pruning", "message", "nothing", "unknown"]

# Caches keep whole blocks, so a little is always lost. With no change to point at, it takes more to be sure.
_SLACK_TOKENS, _UNEXPLAINED_SLACK_TOKENS, _UNEXPLAINED_SLACK_SHARE = 128, 1024, 0.02
_ROUTE = ("provider", "model")


class CacheMiss(Struct, frozen=True):
    before: LoggedRequest
    sent: LoggedRequest
    causes: tuple[Cause, ...]  # everything that changed, starting with the first
    tokens: int  # paid for in full, although they had been sent before
    extra: tuple[float, CurrencyCode] | None  # over their price as cached tokens
    estimated: bool
    captured_changes: tuple[CallChange, ...] | None = None  # None unless its captures were compared

    @property
    def cause(self) -> Cause:
        return self.causes[0]

    @property
    def is_unexplained(self) -> bool:
        return self.cause in ("nothing", "unknown") and self.captured_changes is None

    @property
    def pause_ms(self) -> int:
        return max(0, self.sent.request.sent_ms - self.before.time_ms) if self.sent.request else 0


class MissFinder:
    """Finds the cache misses in one history, as it grows."""

    def __init__(self, history: RequestHistory, prices: PriceTable) -> None:
        self._history, self._prices = history, prices
        self._looked_at = 0
        self._before: LoggedRequest | None = None
        self._misses: list[CacheMiss] = []
        self._caching: set[str] = set()  # the providers that are known to have a cache

    def misses(self, session: Session, store: CaptureStore | None) -> list[CacheMiss]:
        """Return the misses of the session's own requests. Captured calls explain those that the log cannot."""
        for sent in self._history.billed[self._looked_at :]:
            self._looked_at += 1
            if sent.request and (usage := sent.request.usage):
                if usage.cache_read or usage.cache_write:
                    self._caching.add(sent.request.provider)
                if self._before and (miss := self._miss(self._before, sent, sent.request, usage)):
                    self._misses.append(miss)
                self._before = self._before if sent.is_compaction else sent
        if store and any(miss.is_unexplained for miss in self._misses):
            captures = Captures(store, session)
            self._misses = [
                _explained_by_capture(miss, captures) if miss.is_unexplained else miss for miss in self._misses
            ]
        own = (miss for miss in self._misses if miss.sent.seq >= self._history.fork_seq)
        # Many local servers never report cached tokens, which is not the same as missing every time.
        return [miss for miss in own if miss.sent.request and miss.sent.request.provider in self._caching]

    def _miss(self, before: LoggedRequest, sent: LoggedRequest, request: Request, usage: Usage) -> CacheMiss | None:
        reusable, first_own = min(before.tokens, usage.prompt), self._history.first_own
        if (lost := reusable - usage.cache_read) <= _SLACK_TOKENS:
            return None
        causes = tuple(_causes(before, sent))
        if not causes and before.number < first_own:  # a fork may start cold
            return None
        slack = max(_UNEXPLAINED_SLACK_TOKENS, reusable * _UNEXPLAINED_SLACK_SHARE)
        if lost <= slack and (sent.is_compaction or not causes):
            return None
        # Where the request has shrunk, its size no longer tells the old text from the new.
        if shrunk := any(rewrite.how in ("compaction", "pruning") for rewrite in sent.rewrites):
            fresh = min(sent.fresh, sent.scaled(sent.fresh, "messages"))
            if (lost := min(lost, usage.prompt - usage.cache_read - fresh)) <= _SLACK_TOKENS:
                return None
        extra = None
        if tariff := self._prices.any_tariff(request):
            written = min(lost, usage.cache_write)
            paid = written * tariff.cache_write + (lost - written) * tariff.input
            extra = max(0, paid - lost * tariff.cache_read) / 1e6, tariff.currency
            if tariff.cache_read < tariff.input:
                self._caching.add(request.provider)
        estimated = shrunk or sent.is_compaction or bool(tariff and tariff.estimated)
        otherwise: Cause = "unknown" if sent.is_compaction or sent.after_gap else "nothing"
        return CacheMiss(before, sent, causes or (otherwise,), lost, extra, estimated)


def _route(sent: LoggedRequest) -> str:
    return f"{sent.request.provider}/{sent.request.model}" if sent.request else ""


def _causes(before: LoggedRequest, sent: LoggedRequest) -> Iterator[Cause]:
    old, new = before.settings, sent.settings
    rewritten = {rewrite.how for rewrite in sent.rewrites}
    if _route(before) != _route(sent):
        yield "model"
    if old and new and _options(old.config) != _options(new.config):
        yield "settings"
    if "system" in rewritten or (old and new and old.system != new.system):
        yield "system"
    if old and new and old.tools != new.tools:
        yield "tools"
    yield from (how for how in ("compaction", "pruning", "message") if how in rewritten)


def _options(config: Json) -> Json:
    return {name: value for name, value in config.items() if name not in _ROUTE}


def changes_behind(miss: CacheMiss, session: Session | None = None) -> list[CallChange]:
    """Return what differs from the request before, the cause first. Changed messages need the `session`'s log."""
    changes = list(miss.captured_changes or diff(_head(miss.before), _head(miss.sent)).changes)
    if session and not miss.captured_changes:
        changes += [change for rewrite in miss.sent.rewrites for change in _rewritten(rewrite, session)]
    return sorted(changes, key=lambda change: get_args(Cause).index(_cause_of(change)))


def _head(sent: LoggedRequest) -> CallPayload:
    """Return a request without its messages, except for a system prompt that the log keeps among the settings."""
    request: Json = {"messages": []}
    if settings := sent.settings:
        system = [system_message(settings.system)] if settings.system else []
        request = settings.config | {"tools": settings.tools, "messages": system}
    if sent.request:
        request |= {"provider": sent.request.provider, "model": sent.request.model}
    return CallPayload(request, Response())


def _rewritten(rewrite: ContextRewrite, session: Session) -> Iterator[CallChange]:
    if rewrite.old and rewrite.new:
        messages = read_messages(session, [rewrite.old.place, rewrite.new.place])
        before, after = (messages.get(item.place, {"role": "", "content": []}) for item in (rewrite.old, rewrite.new))
        yield CallChange("changed", "message", before["role"], before=readable(before), after=readable(after))


def _explained_by_capture(miss: CacheMiss, captures: Captures) -> CacheMiss:
    """Look for the cause in the captures, which show what a plugin changed in a request on its way out."""
    calls = captures.of(miss.before), captures.of(miss.sent)
    before, after = (captures.content(call) if all(calls) else None for call in calls)
    if not (before and after):
        return miss
    changes = _prefix_changes(before, after, miss.sent.is_compaction)
    found = {_cause_of(change) for change in changes}
    causes = tuple(cause for cause in get_args(Cause) if cause in found) or ("nothing",)
    return replace(miss, causes=causes, captured_changes=tuple(changes))


def _prefix_changes(before: RequestContent, after: RequestContent, is_compaction: bool) -> list[CallChange]:
    """Diff the shared start. Messages added at the end cause no miss, and nor does a compaction's instruction."""
    shared = min(len(before.messages), len(after.messages) - is_compaction)

    def prefix(content: RequestContent) -> CallPayload:
        config = {name: value for name, value in content.config.items() if name != "purpose"}
        return CallPayload(config | {"tools": content.tools, "messages": content.messages[:shared]}, Response())

    return diff(prefix(before), prefix(after)).changes


def _cause_of(change: CallChange) -> Cause:
    if change.part == "option":
        return "model" if change.name in _ROUTE else "settings"
    return "tools" if change.part == "tool" else "system" if change.name == "system" else "message"
