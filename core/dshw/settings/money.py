"""Prices and budgets. `docs/cost.md` and `docs/budgets.md` describe each key."""

import datetime as dt
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta

from dshw.settings.section import Section

CurrencyCode = Literal["USD", "CNY"]
HourRange = Annotated[
    str, Meta(pattern=r"^([01]?\d|2[0-3]):[0-5]\d ?- ?(([01]?\d|2[0-3]):[0-5]\d|24:00)$", examples=["09:00-18:00"])
]
Limit = Annotated[float, Meta(gt=0, le=1e9)]
Rate = Annotated[float, Meta(ge=0, le=1e6)]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
# Wide enough for any real rate, and narrow enough to refuse one that is written the wrong way round.
YuanPerDollar = Annotated[float, Meta(ge=1, le=100)]


class Rates(Section, frozen=True, kw_only=True):
    """The price of a million tokens. Without a cache rate, those tokens cost the same as input."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None


class PeakRates(Rates, frozen=True, kw_only=True):
    """Dearer rates, and when they apply. Hours, days and holidays are in UTC."""

    hours: tuple[HourRange, ...]
    days: tuple[Weekday, ...] = ("mon", "tue", "wed", "thu", "fri")
    holidays: tuple[dt.date, ...] = ()


class Price(Rates, frozen=True, kw_only=True):
    """What a model costs from a given day on."""

    model: str  # `*` stands for every model
    provider: str | None = None  # None stands for every provider
    since: dt.date | None = None
    currency: CurrencyCode = "USD"
    peak: PeakRates | None = None


class Budgets(Section, frozen=True):
    """The most that the user wants to spend in one harness home."""

    session: Limit | None = None
    day: Limit | None = None
    month: Limit | None = None
    currency: CurrencyCode | None = None
    stop: bool = False  # end an attached run when a limit is reached

    @property
    def any_set(self) -> bool:
        return bool(self.session or self.day or self.month)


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
