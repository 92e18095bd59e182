"""Numbers as people read them. What is unknown never shows as zero."""

import datetime as dt

from dshw.base.durations import duration as duration
from dshw.pricing.usage import Spend
from dshw_tui.present.i18n import t

UNKNOWN = "–"


def rough(ms: float) -> str:
    """A duration in its largest unit alone."""
    for unit, size in (("y", 31_536e6), ("d", 864e5), ("h", 36e5), ("m", 6e4)):
        if ms >= size:
            return f"{int(ms // size)}{unit}"
    return f"{int(ms // 1000)}s"


def age(then_ms: int, now_ms: int) -> str:
    return t("now") if now_ms - then_ms < 60_000 else rough(now_ms - then_ms)


def clock(ms: int) -> str:
    """In the user's time zone."""
    return dt.datetime.fromtimestamp(ms / 1000, dt.UTC).astimezone().strftime("%Y-%m-%d %H:%M:%S %z")


def step(turn: int | None, step: int | None) -> str:
    return "" if turn is None else str(turn) if step is None else f"{turn}.{step}"


def count(number: int) -> str:
    """At most four cells."""
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size * 0.9995:
            return f"{number / size:.{1 if number < size * 9.95 else 0}f}{unit}"
    return str(number)


def share(fraction: float | None) -> str:
    if fraction is None:
        return UNKNOWN
    return "<1%" if 0 < fraction < 0.005 else f"{fraction:.0%}"


def dollars(usd: float) -> str:
    if 0 < usd < 0.00005:
        return "<$0.0001"
    return f"${usd:.{4 if 0 < usd < 0.1 else 3 if 0 < usd < 1 else 2}f}"


def tokens(spend: Spend) -> str:
    return count(spend.usage.total) if spend.requests > spend.unmetered else UNKNOWN


def cost(spend: Spend, partial: bool = False) -> str:
    """`≥` marks a figure that leaves something out, and `~` one from a price of a later date."""
    if not spend.requests:
        return UNKNOWN
    if spend.requests == spend.unpriced + spend.unmetered:
        return t("unpriced") if spend.unpriced else t("no usage")
    known = dollars(spend.priced_usd)
    if spend.unpriced:
        return "≥" + known.removeprefix("<")
    mark = "≥" if partial or spend.unmetered else "~" if spend.estimated else ""
    return known if known.startswith("<") else mark + known
