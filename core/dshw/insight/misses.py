"""Finds the requests that paid again for text which had been sent before, and says why."""

from collections.abc import Iterator
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from dshw.capture.calls import Json, Payload, Response
from dshw.capture.diff import Change, diff, readable
from dshw.capture.store import CaptureStore
from dshw.insight.history import Rewrite, Sent
from dshw.insight.requests import Captures, Seen, captured
from dshw.pricing.table import PriceTable
from dshw.sessions.entries import read_messages
from dshw.sessions.session import Session

# In the order in which they are looked for. `unknown` is for a compaction's request, which the log does not describe.
Cause = Literal["model", "settings", "system", "tools", "compaction", "pruning", "message", "nothing", "unknown"]

# Caches keep whole blocks, so a little is always lost. With no change to point at, it takes more to be sure.
_SLACK_TOKENS, _UNEXPLAINED_SLACK_TOKENS, _UNEXPLAINED_SLACK_SHARE = 128, 1024, 0.02
_ROUTE = ("provider", "model")


class Miss(Struct, frozen=True):
    before: Sent
    sent: Sent
    causes: tuple[Cause, ...]  # everything that changed, starting with the first
    tokens: int  # paid for in full, although they had been sent before
    extra_usd: float | None  # over their price as cached tokens
    estimated: bool
    is_compaction: bool  # the request was for a summary
    captured_changes: tuple[Change, ...] = ()

    @property
    def cause(self) -> Cause:
        return self.causes[0]

    @property
    def pause_ms(self) -> int:
        return max(0, self.sent.request.sent_ms - self.before.time_ms) if self.sent.request else 0


class MissFinder:
    def __init__(self, prices: PriceTable) -> None:
        self._prices = prices
        self._before: Sent | None = None
        self._just_forked = False
        self._misses: list[Miss] = []
        self._caching: set[str] = set()  # the providers that are known to have a cache

    @property
    def misses(self) -> list[Miss]:
        """Many local servers never report cached tokens, which is not the same as missing every time."""
        return [miss for miss in self._misses if miss.sent.request and miss.sent.request.provider in self._caching]

    def forked(self) -> None:
        self._misses, self._just_forked = [], True

    def add(self, sent: Sent, is_compaction: bool = False) -> None:
        if not (sent.request and (usage := sent.request.usage)):
            return
        before, cold = self._before, self._just_forked
        if not is_compaction:
            self._before, self._just_forked = sent, False
        if usage.cache_read or usage.cache_write:
            self._caching.add(sent.request.provider)
        reusable = min(before.tokens, usage.prompt) if before else 0
        if before is None or (lost := reusable - usage.cache_read) <= _SLACK_TOKENS:
            return
        causes = tuple(_causes(before, sent, is_compaction))
        slack = max(_UNEXPLAINED_SLACK_TOKENS, reusable * _UNEXPLAINED_SLACK_SHARE)
        if (not causes and cold) or (lost <= slack and (is_compaction or not causes)):
            return
        # Where the request has shrunk, its size no longer tells the old text from the new.
        if shrunk := any(rewrite.how in ("compaction", "pruning") for rewrite in sent.rewrites):
            lost = min(lost, usage.prompt - usage.cache_read - min(sent.fresh, sent.scaled(sent.fresh, "messages")))
            if lost <= _SLACK_TOKENS:
                return
        extra_usd = None
        if tariff := self._prices.tariff(sent.request):
            written = min(lost, usage.cache_write)
            paid = written * tariff.cache_write + (lost - written) * tariff.input
            extra_usd = max(0, paid - lost * tariff.cache_read) / 1e6
            if tariff.cache_read < tariff.input:
                self._caching.add(sent.request.provider)
        causes = causes or ("unknown" if is_compaction else "nothing",)
        estimated = shrunk or is_compaction or bool(tariff and tariff.estimated)
        self._misses.append(Miss(before, sent, causes, lost, extra_usd, estimated, is_compaction))


def route_of(sent: Sent) -> str:
    return f"{sent.request.provider}/{sent.request.model}" if sent.request else ""


def _causes(before: Sent, sent: Sent, is_compaction: bool) -> Iterator[Cause]:
    old, new = before.settings, sent.settings
    rewritten = {rewrite.how for rewrite in sent.rewrites}
    if route_of(before) != route_of(sent):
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


def changes_behind(miss: Miss, session: Session | None = None) -> list[Change]:
    """What differs from the request before. Changed messages are read from the log, so they need the `session`."""
    if miss.captured_changes:
        return list(miss.captured_changes)
    changes = diff(_head(miss.before), _head(miss.sent)).changes
    return (
        changes + [change for each in miss.sent.rewrites for change in _rewritten(each, session)]
        if session
        else changes
    )


def _head(sent: Sent) -> Payload:
    """A request without its messages."""
    request: Json = {"messages": []}
    if settings := sent.settings:
        request |= settings.config | {"tools": settings.tools, "system": settings.system or ""}
    if sent.request:
        request |= {"provider": sent.request.provider, "model": sent.request.model}
    return Payload(request, Response())


def _rewritten(rewrite: Rewrite, session: Session) -> Iterator[Change]:
    if rewrite.old and rewrite.new:
        messages = read_messages(session, [rewrite.old.place, rewrite.new.place])
        before, after = (messages.get(item.place, {"role": "", "content": []}) for item in (rewrite.old, rewrite.new))
        yield Change("changed", "message", before["role"], before=readable(before), after=readable(after))


def sharpened(misses: list[Miss], session: Session, store: CaptureStore) -> list[Miss]:
    """A plugin can change a request on its way out. That leaves no trace in the log, but it does in a capture."""
    if not any(miss.cause in ("nothing", "unknown") for miss in misses):
        return misses
    captures = Captures(store, session)

    def sharpen(miss: Miss) -> Miss:
        before = captures.of(miss.before)
        call = captures.of_compaction(miss.sent.time_ms) if miss.is_compaction else captures.of(miss.sent)
        if not (before and call):
            return miss
        changes = _prefix_changes(captured(store, before), captured(store, call), miss.is_compaction)
        found = {_cause_of(change) for change in changes}
        causes = tuple(cause for cause in get_args(Cause) if cause in found) or ("nothing",)
        return replace(miss, causes=causes, captured_changes=tuple(changes))

    return [sharpen(miss) if miss.cause in ("nothing", "unknown") else miss for miss in misses]


def _prefix_changes(before: Seen, after: Seen, is_compaction: bool) -> list[Change]:
    """Messages added at the end spoil nothing, and neither does a compaction's closing instruction."""
    shared = min(len(before.messages), len(after.messages) - is_compaction)

    def prefix(seen: Seen) -> Payload:
        config = {name: value for name, value in seen.config.items() if name != "purpose"}
        return Payload(config | {"tools": seen.tools, "messages": seen.messages[:shared]}, Response())

    return diff(prefix(before), prefix(after)).changes


def _cause_of(change: Change) -> Cause:
    if change.part == "option":
        return "model" if change.name in _ROUTE else "settings"
    return "tools" if change.part == "tool" else "system" if change.name == "system" else "message"
