"""The prices of providers other than DeepSeek, from the data that the `genai-prices` package bundles.

It takes about 0.2 s to import, so `PriceTable` imports this module only for a request that nothing else prices.
"""

import datetime as dt
import re
from decimal import Decimal
from functools import cache

from genai_prices.data import providers
from genai_prices.types import ModelInfo, Provider, StartDateConstraint, TieredPrices

from dshw.pricing.tariff import Doubt, Schedule, Tariff

_TRUSTED_FOR = dt.timedelta(days=365)  # after the latest price change in the data
_BY_ID = {provider.id: provider for provider in providers}
# The harness's routes whose id in the data differs. The package's own matching is too loose to use: it would give
# OpenAI's prices to a subscription (`openai-codex`) and to any relay called `openai-compatible`.
_ROUTES = {
    "amazon-bedrock": "aws",
    "azure-openai-responses": "azure",
    "cloudflare-workers-ai": "cloudflare",
    "gemini": "google",
    "google-vertex": "google",
    "moonshot": "moonshotai",
    "xai": "x-ai",
}
# These bill in yuan from a list of their own, for which the international list is only a guide.
_CHINESE_ROUTES = {"minimax-cn": "minimax", "moonshotai-cn": "moonshotai"}
# These serve many makers' models at about the maker's price.
_GATEWAYS = frozenset({"cloudflare-ai-gateway", "opencode", "vercel-ai-gateway"})


def schedules(provider: str, model: str, hour: dt.datetime) -> list[Schedule]:
    """Return a model's schedule in dollars, or none if the data has no price by the token for it."""
    if (info := _model(provider, model)) is None:
        return []
    prices = info.get_prices(hour)
    if prices.input_mtok is None and any(vars(prices).values()):  # billed by the second or the request
        return []
    doubt: Doubt | None = None
    if hour.date() >= _trusted_until():
        doubt = "too_late"
    elif provider in _CHINESE_ROUTES or provider in _GATEWAYS:
        doubt = "list_price"
    since = max((day for day in _changes(info) if day <= hour.date()), default=None)
    cache_read = prices.input_mtok if prices.cache_read_mtok is None else prices.cache_read_mtok
    cache_write = prices.input_mtok if prices.cache_write_mtok is None else prices.cache_write_mtok
    rates = (prices.input_mtok, cache_read, cache_write, prices.output_mtok)

    def tariff(prompt: int) -> Tariff:
        input, read, write, output = (_rate(rate, prompt) for rate in rates)
        return Tariff(input, read, write, output, "genai-prices", since=since, doubt=doubt)

    starts = {tier.start for rate in rates if isinstance(rate, TieredPrices) for tier in rate.tiers}
    tiers = tuple((start, tariff(start + 1)) for start in sorted(starts, reverse=True))
    return [Schedule(tariff(0), tiers=tiers, lacks_cache_rate=bool(cache_read) and prices.cache_read_mtok is None)]


def maker_of(model: str) -> str | None:
    """The provider that makes a model, going by its name."""
    return next((each.id for each in providers if each.model_match and each.model_match.is_match(model)), None)


@cache
def _model(provider: str, model: str) -> ModelInfo | None:
    if provider in _GATEWAYS:
        maker, _, model = model.rpartition("/")
        provider = maker or maker_of(model) or ""
    found = _provider(provider)
    return found.find_model(model, all_providers=providers) if found else None


def _provider(name: str) -> Provider | None:
    """Find a provider by the name of a route of the harness, or by the host of a judge."""
    if found := _BY_ID.get(_ROUTES.get(name) or _CHINESE_ROUTES.get(name, name)):
        return found
    return next((each for each in providers if "." in name and re.match(each.api_pattern, f"https://{name}/")), None)


def _rate(price: Decimal | TieredPrices | None, prompt: int) -> float:
    if isinstance(price, TieredPrices):
        return float(next((tier.price for tier in reversed(price.tiers) if prompt > tier.start), price.base))
    return float(price or 0)


def _changes(info: ModelInfo) -> list[dt.date]:
    constraints = [each.constraint for each in info.prices] if isinstance(info.prices, list) else []
    return [each.start_date for each in constraints if isinstance(each, StartDateConstraint)]


@cache
def _trusted_until() -> dt.date:
    return max(day for provider in providers for info in provider.models for day in _changes(info)) + _TRUSTED_FOR
