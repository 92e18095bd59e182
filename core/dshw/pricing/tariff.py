"""The rates for one request, and how they vary with its time and size."""

import datetime as dt
from functools import cache
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from dshw.pricing.usage import Usage
from dshw.settings.money import CurrencyCode, Price, Rates

DAY_MINUTES = 24 * 60

TokenKind = Literal["input", "cache_read", "cache_write", "output"]
TOKEN_KINDS: tuple[TokenKind, ...] = get_args(TokenKind)
Period = Literal["flat", "peak", "off-peak"]
Source = Literal["user", "deepseek", "genai-prices", "local"]
Doubt = Literal[
    "too_early",  # the request is older than the first price
    "too_late",  # it is later than the source can be trusted for
    "list_price",  # the route may not be billed at the list price
    "no_cache_rate",  # cached tokens were priced as input
]


class Tariff(Struct, frozen=True, gc=False):
    """The price of a million tokens of each kind."""

    input: float
    cache_read: float
    cache_write: float
    output: float
    source: Source
    currency: CurrencyCode = "USD"
    period: Period = "flat"
    since: dt.date | None = None
    doubt: Doubt | None = None  # why a cost at these rates is an estimate

    @property
    def estimated(self) -> bool:
        return self.doubt is not None

    @property
    def is_free(self) -> bool:
        return not (self.input or self.output or self.cache_read or self.cache_write)

    def terms(self, usage: Usage) -> list[tuple[TokenKind, int, float]]:
        """Return the kind, count and rate behind each part of the cost."""
        return [(kind, getattr(usage, kind), getattr(self, kind)) for kind in TOKEN_KINDS]

    def cost(self, usage: Usage) -> float:
        return (
            usage.input * self.input
            + usage.cache_read * self.cache_read
            + usage.cache_write * self.cache_write
            + usage.output * self.output
        ) / 1e6

    def converted(self, currency: CurrencyCode, factor: float) -> "Tariff":
        return replace(self, currency=currency, **{kind: getattr(self, kind) * factor for kind in TOKEN_KINDS})


class Schedule(Struct, frozen=True, gc=False):
    """One model's tariffs in one currency, during one hour."""

    usual: Tariff
    peak: Tariff | None = None
    peak_minutes: frozenset[int] = frozenset()  # of the day, in UTC
    tiers: tuple[tuple[int, Tariff], ...] = ()  # each for prompts of more than that many tokens, largest first
    lacks_cache_rate: bool = False

    def tariff(self, minute: int | None, usage: Usage, count: int) -> Tariff:
        """Return the tariff for `count` requests that used `usage` in all. With no `minute`, it is the off-peak one."""
        found = self.peak if self.peak and minute in self.peak_minutes else self.usual
        if self.tiers:
            found = next((tier for start, tier in self.tiers if usage.prompt > start * count), found)
        if self.lacks_cache_rate and usage.cache_read and not found.doubt:
            return replace(found, doubt="no_cache_rate")
        return found


def schedule_of(price: Price, source: Source, doubt: Doubt | None, *, peak_day: bool) -> Schedule:
    def tariff(rates: Rates, period: Period) -> Tariff:
        cache_read = rates.input if rates.cache_read is None else rates.cache_read
        cache_write = rates.input if rates.cache_write is None else rates.cache_write
        return Tariff(
            rates.input, cache_read, cache_write, rates.output, source, price.currency, period, price.since, doubt
        )

    if price.peak is None:
        return Schedule(tariff(price, "flat"), lacks_cache_rate=lacks_cache_rate(price))
    return Schedule(
        tariff(price, "off-peak"),
        tariff(price.peak, "peak"),
        minutes_in(price.peak.hours) if peak_day else frozenset(),
        lacks_cache_rate=lacks_cache_rate(price),
    )


def lacks_cache_rate(price: Price) -> bool:
    return any(rates.cache_read is None and rates.input > 0 for rates in (price, price.peak) if rates)


@cache
def minutes_in(hours: tuple[str, ...]) -> frozenset[int]:
    """Return the minutes of the day inside ranges such as `22:00-02:00`, which may pass midnight."""
    inside: set[int] = set()
    for stretch in hours:
        start, end = (60 * int(hour) + int(minute) for hour, minute in (t.split(":") for t in stretch.split("-")))
        inside.update(minute % DAY_MINUTES for minute in range(start, end if end >= start else end + DAY_MINUTES))
    return frozenset(inside)
