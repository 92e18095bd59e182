"""Prices each request at its own time and model."""

import datetime as dt
import re
import zlib
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Self, get_args

from dshw.pricing import deepseek
from dshw.pricing.tariff import DAY_MINUTES, Schedule, Tariff, schedule_of
from dshw.pricing.usage import Request, Spend, Usage
from dshw.settings import Config
from dshw.settings.money import CurrencyCode, Price, Weekday

ANY_MODEL = "*"

_MINUTE_MS = 60_000
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_FREE = Schedule(Tariff(0, 0, 0, 0, "local"))
_NO_TOKENS = Usage()
# A log has the provider's name and not its address. Nor would the address do: a relay to a paid API is on loopback too.
_LOCAL_SERVER = re.compile(
    r"(local-?)?(ollama|lm-?studio|llama-?(cpp|server|swap)|llamafile|kobold(-?cpp)?|vllm|sglang|mlx|local-?ai|local)"
    r"(-?(local|llm|server|model))?"
)


class PriceTable:
    """Prices requests. The user's prices come first, then a local server's, DeepSeek's list and `genai-prices`."""

    def __init__(self, own: Sequence[Price] = (), yuan_per_dollar: float | None = None) -> None:
        self.own = tuple(own)
        # Only a price in yuan is converted here, so that `cost_usd` covers it. `Currency` converts the other way.
        self._yuan_per_dollar = yuan_per_dollar if any(price.currency == "CNY" for price in own) else None
        self._hours: dict[tuple[str, str, int], list[Schedule]] = {}

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(config.prices, config.yuan_per_dollar)

    @cached_property
    def fingerprint(self) -> int:
        """A number that changes whenever a price may have: with the user's entries, DeepSeek's list or an upgrade."""
        specs = filter(None, map(find_spec, ("genai_prices", "holidays")))  # found without being imported
        files = [Path(deepseek.__file__), *(Path(spec.origin) for spec in specs if spec.origin)]
        stamps = [file.stat().st_mtime_ns for file in files]
        return zlib.crc32(ascii((self.own, self._yuan_per_dollar, stamps)).encode())

    def tariff(self, request: Request, currency: CurrencyCode = "USD") -> Tariff | None:
        return self._tariffs(request, 1, off_peak=False).get(currency)

    def any_tariff(self, request: Request) -> Tariff | None:
        """Return the price in dollars, or else the one in yuan."""
        return self.tariff(request) or self.tariff(request, "CNY")

    def spend(self, request: Request, *, count: int = 1, off_peak: bool = False) -> Spend:
        """Price a request. With a `count`, it stands for that many requests, and its usage is their sum."""
        tariffs, usage = self._tariffs(request, count, off_peak=off_peak), request.usage
        usd, cny = tariffs.get("USD"), tariffs.get("CNY")
        either = usd or cny
        is_free = either is not None and either.is_free
        if usage is None or not usage.total:  # all zeros is what a server that does not count sends
            return Spend(requests=count, unmetered=count, free=count if is_free else 0)
        if either is None:
            return Spend(usage, requests=count, unpriced=count)
        if is_free:
            return Spend(usage, requests=count, free=count, cny_requests=count)
        dollars = usd.cost(usage) if usd else 0.0
        return Spend(
            usage,
            priced_usd=dollars,
            requests=count,
            unpriced=0 if usd else count,
            estimated=count if either.estimated else 0,
            cny_requests=count if cny else 0,
            priced_cny=cny.cost(usage) if cny else 0.0,
            cny_requests_usd=dollars if cny else 0.0,
        )

    def _tariffs(self, request: Request, count: int, *, off_peak: bool) -> dict[CurrencyCode, Tariff]:
        minute = request.sent_ms // _MINUTE_MS
        key = (request.provider, request.model, minute // 60)
        if (schedules := self._hours.get(key)) is None:
            hour = _EPOCH + dt.timedelta(hours=key[2])
            schedules = self._hours[key] = self._schedules(normal(request.provider), normal(request.model), hour)
        of_day, usage = None if off_peak else minute % DAY_MINUTES, request.usage or _NO_TOKENS
        tariffs = {each.usual.currency: each.tariff(of_day, usage, count) for each in schedules}
        if self._yuan_per_dollar and tariffs.keys() == {"CNY"}:
            tariffs["USD"] = tariffs["CNY"].converted("USD", 1 / self._yuan_per_dollar)
        return tariffs

    def _schedules(self, provider: str, model: str, hour: dt.datetime) -> list[Schedule]:
        own, day = [price for price in self.own if applies(price, provider, model)], hour.date()
        if begun := [price for price in own if _first_day(price) <= day]:
            best = max(map(_precedence, begun))
            return _own_schedules([price for price in begun if _precedence(price) == best], day)
        if bundled := _bundled_schedules(provider, model, hour):
            return bundled
        earliest = min(map(_first_day, own), default=None)
        return _own_schedules([price for price in own if _first_day(price) == earliest], day)


def normal(name: str) -> str:
    """Normalize a provider's or model's name for comparing."""
    return name.strip().lower()


def applies(price: Price, provider: str, model: str) -> bool:
    """Whether a user's entry is for that provider and model, whose names are `normal`."""
    return normal(price.model) in (model, ANY_MODEL) and names_provider(price, provider)


def names_provider(price: Price, provider: str) -> bool:
    """Whether a user's entry is for that provider. `deepseek` stands for each of DeepSeek's routes."""
    if price.provider is None:
        return True
    named = normal(price.provider)
    return named == provider or (named == "deepseek" and provider in deepseek.PROVIDERS)


def _bundled_schedules(provider: str, model: str, hour: dt.datetime) -> list[Schedule]:
    if not (provider and model):
        return []
    if provider in deepseek.PROVIDERS:
        if listed := deepseek.schedules(provider, model, hour):
            return listed
        provider = "deepseek"
    elif _LOCAL_SERVER.fullmatch(re.sub(r"[ ._]", "-", provider)):
        return [] if model.endswith("cloud") else [_FREE]  # Ollama sends such a model to its own paid service
    from dshw.pricing import providers  # noqa: PLC0415 (genai-prices is slow to import)

    return providers.schedules(provider, model, hour)


def _own_schedules(prices: list[Price], day: dt.date) -> list[Schedule]:
    """Return a schedule for each currency. Of two entries for the same currency, the first counts."""
    by_currency = {price.currency: price for price in reversed(prices)}
    weekday = get_args(Weekday)[day.weekday()]
    return [
        schedule_of(
            price,
            "user",
            "too_early" if day < _first_day(price) else None,
            peak_day=price.peak is not None and weekday in price.peak.days and day not in price.peak.holidays,
        )
        for price in by_currency.values()
    ]


def _first_day(price: Price) -> dt.date:
    return price.since or dt.date.min


def _precedence(price: Price) -> tuple[bool, dt.date, bool]:
    return price.model != ANY_MODEL, _first_day(price), price.provider is not None
