"""Names the price and budget settings that are valid, but are unlikely to do what the user meant."""

from collections.abc import Iterable, Iterator

from dshw.base.errors import Problem, closest, problem
from dshw.base.language import system_is_chinese
from dshw.pricing.charges import Charge
from dshw.pricing.currency import configured_code
from dshw.pricing.table import ANY_MODEL, applies, names_provider, normal
from dshw.pricing.tariff import TOKEN_KINDS, lacks_cache_rate
from dshw.settings import Config
from dshw.settings.money import CurrencyCode, Price, Rates

# For a million tokens. The dearest model yet cost $600, and a price for one token is below the lowest.
_HIGHEST: dict[CurrencyCode, float] = {"USD": 1_000, "CNY": 7_000}
_LOWEST = 0.0002


def price_warnings(config: Config) -> list[Problem]:
    """Return the warnings that follow from the settings alone."""
    found = [each for index, price in enumerate(config.prices) for each in _warnings_for(f"prices[{index}]", price)]
    budget = config.budget
    if budget.any_set and not (budget.currency or configured_code(config)) and system_is_chinese():
        found.append(problem("budget_currency", "The budget is in US dollars. For yuan, set budget.currency: CNY."))
    if budget.stop and not budget.any_set:
        said = "budget.stop does nothing without budget.session, budget.day or budget.month."
        found.append(problem("no_budget", said))
    return found


def unused_prices(config: Config, charges: Iterable[Charge]) -> list[Problem]:
    """Warn of each of the user's prices that fits none of `charges`, no judge and not the guard's model."""
    routes = {(normal(charge.provider), normal(charge.model)) for charge in charges}
    asked = {normal(each.model or "") for each in (*config.judge.models, config.guard.model) if each}
    return [
        _unused(f"prices[{index}]", price, routes)
        for index, price in enumerate(config.prices)
        if routes and normal(price.model) not in asked and not any(applies(price, *route) for route in routes)
    ]


def _warnings_for(key: str, price: Price) -> Iterator[Problem]:
    if lacks_cache_rate(price):
        said = "{key}: {model} has no cache_read rate, so its cached tokens are priced as input, as an estimate."
        yield problem("no_cache_rate", said, key=key, model=price.model)
    parts: dict[str, Rates | None] = {key: price, f"{key}.peak": price.peak}
    for name, rates in parts.items():
        for kind in TOKEN_KINDS if rates else ():
            if (rate := getattr(rates, kind)) and not _LOWEST <= rate <= _HIGHEST[price.currency]:
                said = "{key}: {rate:g} is not a likely price for a million tokens of {model}."
                yield problem("unlikely_price", said, key=f"{name}.{kind}", rate=rate, model=price.model)
        if rates and rates.cache_read and rates.cache_read > rates.input:
            said = "{key}: cache_read is dearer than input for {model}. Are they the wrong way round?"
            yield problem("unlikely_price", said, key=name, model=price.model)


def _unused(key: str, price: Price, routes: set[tuple[str, str]]) -> Problem:
    wanted = normal(price.model)
    if providers := sorted({provider for provider, model in routes if wanted in (model, ANY_MODEL)}):
        said = "{key}: no log has {model} at the provider {provider}. The logs have it at: {providers}."
        names = {"provider": price.provider or "", "providers": ", ".join(providers)}
        return problem("unused_price", said, key=key, model=price.model, **names)
    if guess := closest(wanted, {model for provider, model in routes if names_provider(price, provider)}):
        said = "{key}: no log has the model {model}. Did you mean {guess}?"
        return problem("unused_price", said, key=key, model=price.model, guess=guess)
    return problem("unused_price", "{key}: no log has the model {model}.", key=key, model=price.model)
