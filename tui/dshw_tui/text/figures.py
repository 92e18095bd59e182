"""Formats numbers for people. What is unknown never shows as zero."""

import sys
import time

from dshw.base.durations import duration as duration
from dshw.base.errors import DshwError
from dshw.pricing.currency import Currency
from dshw.pricing.usage import Spend
from dshw.settings.loading import load_config
from dshw.settings.money import CurrencyCode
from dshw_tui.text.i18n import t

UNKNOWN = "–"

_currency: Currency | None = None


def rough(ms: float) -> str:
    """Format a duration in its largest unit alone."""
    for unit, size in (("y", 31_536e6), ("d", 864e5), ("h", 36e5), ("m", 6e4)):
        if ms >= size:
            return f"{int(ms // size)}{unit}"
    return f"{int(ms // 1000)}s"


def age(then_ms: int, now_ms: int) -> str:
    return t("now") if now_ms - then_ms < 60_000 else rough(now_ms - then_ms)


def clock(ms: int) -> str:
    """Format a time in the user's time zone."""
    return time.strftime("%Y-%m-%d %H:%M:%S %z", time.localtime(ms // 1000))


def step(turn: int | None, step: int | None) -> str:
    return "" if turn is None else str(turn) if step is None else f"{turn}.{step}"


def count(number: int) -> str:
    """Format a count in at most four characters, such as `1.2k`."""
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size * 0.9995:
            return f"{number / size:.{1 if number < size * 9.95 else 0}f}{unit}"
    return str(number)


def share(fraction: float | None) -> str:
    if fraction is None:
        return UNKNOWN
    return "<1%" if 0 < fraction < 0.005 else f"{fraction:.0%}"


def use_currency(chosen: Currency | None) -> None:
    """Set the currency that costs are shown in. With None, the settings choose it when it is next needed."""
    global _currency
    _currency = chosen


def currency() -> Currency:
    global _currency
    if _currency is None:
        try:
            _currency = Currency.from_config(load_config())
        except DshwError:  # a command that needs the settings reports it
            _currency = Currency()
    return _currency


def symbol(code: CurrencyCode) -> str:
    if code == "USD":
        return "$"
    encoding = getattr(sys.__stdout__, "encoding", "utf-8")  # GBK has only the wide yuan sign, and ASCII has neither
    return next(sign for sign in ("¥", "￥", "CNY") if sign.encode(encoding, "ignore"))


def money(amount: float, code: CurrencyCode) -> str:
    if 0 < amount < 0.00005:
        return f"<{symbol(code)}0.0001"
    return f"{symbol(code)}{amount:.{4 if 0 < amount < 0.1 else 3 if 0 < amount < 1 else 2}f}"


def dollars(usd: float) -> str:
    """Format what is in dollars by definition, such as `steering.budget.usd`. Use `cost` for any other cost."""
    return money(usd, "USD")


def amount(usd: float, cny: float | None = None) -> str:
    """Format a cost that has no `Spend`, in yuan if that is the user's currency and it is known or can be converted."""
    chosen = currency()
    if cny is None and chosen.yuan_per_dollar:
        cny = usd * chosen.yuan_per_dollar
    return money(cny, "CNY") if chosen.code == "CNY" and cny is not None else dollars(usd)


def tokens(spend: Spend) -> str:
    return count(spend.usage.total) if spend.metered else UNKNOWN


def currency_of(spend: Spend) -> Currency:
    """Return the user's currency, or the other one if none of this spend has a price in theirs."""
    chosen = currency()
    if chosen.unpriced(spend) and not chosen.known(spend) and chosen.other.known(spend):
        return chosen.other
    return chosen


def cost(spend: Spend, partial: bool = False) -> str:
    """Format a cost in `currency_of(spend)`. `≥` marks a figure that leaves something out, and `~` an estimate."""
    if not spend.requests:
        return UNKNOWN
    if spend.is_free:
        return t("free")
    shown = currency_of(spend)
    if (total := shown.amount(spend)) is None:
        return t("unpriced") if spend.metered else t("no usage")
    known = money(total, shown.code)
    if partial or shown.is_floor(spend):
        return "≥" + (money(0, shown.code) if known.startswith("<") else known)
    return "~" + known if spend.estimated and not known.startswith("<") else known
