"""What the same tokens would have cost off-peak, or on another model. This is arithmetic, and no forecast."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import UsageError
from dshw.pricing import deepseek
from dshw.pricing.charges import QUARTER_MS, Charge, repriced
from dshw.pricing.table import PriceTable, normal
from dshw.pricing.usage import Request, Spend

OFF_PEAK = "off-peak"


class WhatIf(Struct, frozen=True):
    prices: PriceTable
    route: tuple[str, str] | None = None  # the other provider and model. None keeps each model, and takes it off-peak

    def spend(self, charge: Charge) -> Spend:
        if self.route:
            return repriced(replace(charge, provider=self.route[0], model=self.route[1]), self.prices).spend
        request = Request(charge.provider, charge.model, charge.quarter * QUARTER_MS, None)
        tariff = self.prices.tariff(request) or self.prices.tariff(request, "CNY")
        has_peak = tariff is not None and tariff.period != "flat"
        return repriced(charge, self.prices, off_peak=True).spend if has_peak else charge.spend


def parse_what_if(text: str, prices: PriceTable, now_ms: int) -> WhatIf:
    """Parse `off-peak`, a model, or `provider/model`."""
    if (name := normal(text)) == OFF_PEAK:
        return WhatIf(prices)
    for provider, model in _readings(name, prices):
        request = Request(provider, model, now_ms, None)
        if model and (prices.tariff(request) or prices.tariff(request, "CNY")):
            return WhatIf(prices, (provider, model))
    said = "There is no price for {name!r}. Write off-peak, a model such as deepseek-flash, or PROVIDER/MODEL."
    raise UsageError("no_price", said, name=text)


def _readings(name: str, prices: PriceTable) -> Iterator[tuple[str, str]]:
    """Yield the providers and models that a name may mean, the likeliest first. A model's name may hold a slash."""
    yield from ((price.provider or "", name) for price in prices.own if normal(price.model) == name)
    provider, slash, model = name.partition("/")
    if slash:
        yield provider, model
    elif name.startswith("deepseek"):
        yield deepseek.OFFICIAL, name
    else:
        from dshw.pricing.providers import maker_of  # noqa: PLC0415 (genai-prices is slow to import)

        yield maker_of(name) or "", name
