"""The `prices` section of `config.yaml`, and the currencies."""

import datetime as dt
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta

from dshw.settings.section import Section

CurrencyCode = Literal["USD", "CNY"]
HourRange = Annotated[
    str, Meta(pattern=r"^([01]?\d|2[0-3]):[0-5]\d ?- ?(([01]?\d|2[0-3]):[0-5]\d|24:00)$", examples=["09:00-18:00"])
]
Rate = Annotated[float, Meta(ge=0, le=1e6)]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
# Wide enough for any real rate, and narrow enough to refuse one that is written the wrong way round.
YuanPerDollar = Annotated[float, Meta(ge=1, le=100)]


class Rates(Section, frozen=True, kw_only=True):
    """The price of a million tokens."""

    input: Rate
    """The price of a million input tokens."""

    output: Rate
    """The price of a million output tokens."""

    cache_read: Rate | None = None
    """The price of a million tokens read from the cache. Without it, they cost the same as input."""

    cache_write: Rate | None = None
    """The price of a million tokens written to the cache. Without it, they cost the same as input."""


class PeakRates(Rates, frozen=True, kw_only=True):
    """Higher rates, and when they apply."""

    hours: tuple[HourRange, ...]
    """The peak hours in UTC, such as `[01:00-04:00, 06:00-10:00]`."""

    days: tuple[Weekday, ...] = ("mon", "tue", "wed", "thu", "fri")
    """The days that have peak hours, in UTC."""

    holidays: tuple[dt.date, ...] = ()
    """Dates in UTC that have no peak hours."""


class Price(Rates, frozen=True, kw_only=True):
    """What a model costs from a given day on."""

    model: str
    """The model's name, in any letter case. `*` stands for every model, and an entry that
    names the model wins over it.
    """

    provider: str | None = None
    """The provider, in any letter case. `deepseek` stands for all of DeepSeek's. Without it, the entry fits any
    provider.
    """

    since: dt.date | None = None
    """The first day of this price. Without it, the price has always applied. For a price change, add an entry with a
    new `since`, so that old sessions keep their cost.
    """

    currency: CurrencyCode = "USD"
    """The currency of these rates."""

    peak: PeakRates | None = None
    """Other rates for peak hours."""


def with_currency_codes(written: Any) -> Any:
    """Return the written settings with each known currency in capitals, so that `cny` works like `CNY`."""
    if isinstance(written, list):
        return [with_currency_codes(each) for each in written]
    if not isinstance(written, dict):
        return written
    fixed = written | {key: with_currency_codes(written[key]) for key in ("prices", "budget") if key in written}
    if (code := str(written.get("currency")).upper()) in get_args(CurrencyCode):
        fixed["currency"] = code
    return fixed
