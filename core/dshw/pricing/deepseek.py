"""DeepSeek's list prices in dollars and in yuan, from api-docs.deepseek.com/quick_start/pricing.

`genai-prices` has neither the yuan list nor the days without a peak, so these are kept here. For a price change, add
a row to `_HISTORY` and move `TRUSTED_UNTIL`.
"""

import datetime as dt
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from dshw.pricing.tariff import Doubt, Schedule, minutes_in, schedule_of
from dshw.settings.money import CurrencyCode, PeakRates, Price

OFFICIAL, ACCOUNT = "deepseek-official", "deepseek-account"
PROVIDERS = frozenset({OFFICIAL, ACCOUNT, "deepseek", "api.deepseek.com"})

_PRO, _FLASH = "deepseek-v4-pro", "deepseek-flash"
_PEAK_HOURS = ("01:00-04:00", "06:00-10:00")  # 9-12 and 14-18 in Beijing
_SATURDAY = 5


def _utc(text: str) -> dt.datetime:
    return dt.datetime.fromisoformat(text).replace(tzinfo=dt.UTC)


TRUSTED_UNTIL = _utc("2028-01-01")  # China's holidays are published up to here
_V4_RELEASED = _utc("2026-04-24")
_PEAK_BEGAN = _utc("2026-08-16T16:00")
_WEEKEND_PEAK_ENDED = _utc("2026-08-23")


class _Row(NamedTuple):
    """The off-peak rates for a cache hit, a cache miss and output. Peak is twice as much."""

    start: dt.datetime
    usd: tuple[float, float, float]
    cny: tuple[float, float, float]


_HISTORY = {
    _PRO: (
        _Row(_utc("2026-04-27"), (0.003625, 0.435, 0.87), (0.025, 3, 6)),
        _Row(_PEAK_BEGAN, (0.022, 0.66, 1.98), (0.15, 4.5, 13.5)),
    ),
    _FLASH: (
        _Row(_utc("2026-04-27"), (0.0028, 0.14, 0.28), (0.02, 1, 2)),
        _Row(_PEAK_BEGAN, (0.007, 0.22, 0.66), (0.05, 1.5, 4.5)),
        _Row(_utc("2026-09-10T04:00"), (0.003, 0.15, 0.60), (0.02, 1, 4)),
    ),
}


def schedules(provider: str, model: str, hour: dt.datetime) -> list[Schedule]:
    """Return a model's schedule in each currency, or none if it is not on the list."""
    if (billed_as := _billed_as(model, hour)) is None:
        return []
    rows = _HISTORY[billed_as]
    row = next((row for row in reversed(rows) if row.start <= hour), rows[0])
    doubt: Doubt | None = None
    if hour < row.start:
        doubt = "too_early"
    elif hour >= TRUSTED_UNTIL:
        doubt = "too_late"
    elif provider == ACCOUNT:  # DeepSeek does not say what a signed-in account pays
        doubt = "list_price"
    return _schedules(billed_as, row, doubt, peak=row.start >= _PEAK_BEGAN and _is_peak(hour))


def list_prices() -> Iterator[Price]:
    """Every price that a model has had, newest first, with the holidays that fall in its peak hours."""
    years = range(_PEAK_BEGAN.year, TRUSTED_UNTIL.year)
    days = sorted(day for year in years for day in _holidays(year) if day.weekday() < _SATURDAY)
    holidays = tuple(day for day in days if day > _PEAK_BEGAN.date())
    for model in (_PRO, _FLASH, "deepseek-v4-flash"):
        for row in reversed(_HISTORY.get(model, _HISTORY[_FLASH])):
            for price in _prices(model, row):
                yield replace(price, peak=replace(price.peak, holidays=holidays)) if price.peak else price


def current_prices() -> list[Price]:
    """Each model's latest price in dollars."""
    latest: dict[str, Price] = {}
    for price in list_prices():
        if price.currency == "USD":
            latest.setdefault(price.model, price)
    return list(latest.values())


def _billed_as(model: str, hour: dt.datetime) -> str | None:
    """Return the listed model that a name is billed as.

    A retired name is billed as its successor, and `[1m]` is ignored.
    """
    if re.match(r"deepseek-v4-pro\b", model):
        return _PRO
    if re.match(r"deepseek-(v4-)?flash\b", model):
        return _FLASH
    return _FLASH if model in ("deepseek-chat", "deepseek-reasoner") and hour >= _V4_RELEASED else None


def _is_peak(hour: dt.datetime) -> bool:
    if hour.hour * 60 not in minutes_in(_PEAK_HOURS):
        return False
    return hour < _WEEKEND_PEAK_ENDED or (hour.weekday() < _SATURDAY and hour.date() not in _holidays(hour.year))


@cache
def _holidays(year: int) -> frozenset[dt.date]:
    import holidays  # noqa: PLC0415 (slow to import)

    return frozenset(holidays.country_holidays("CN", years=year))


@cache
def _schedules(model: str, row: _Row, doubt: Doubt | None, *, peak: bool) -> list[Schedule]:
    return [schedule_of(price, "deepseek", doubt, peak_day=peak) for price in _prices(model, row)]


def _prices(model: str, row: _Row) -> Iterator[Price]:
    lists: dict[CurrencyCode, tuple[float, float, float]] = {"USD": row.usd, "CNY": row.cny}
    for currency, (hit, miss, output) in lists.items():
        peak = PeakRates(input=2 * miss, cache_read=2 * hit, output=2 * output, hours=_PEAK_HOURS)
        yield Price(
            model=model,
            provider=OFFICIAL,
            since=row.start.date(),
            currency=currency,
            input=miss,
            cache_read=hit,
            output=output,
            peak=peak if row.start >= _PEAK_BEGAN else None,
        )
