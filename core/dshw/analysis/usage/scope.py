"""Which requests a usage report counts, and how a user writes its days and zone."""

import datetime as dt
import re
from collections.abc import Callable
from functools import cache
from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Struct

from dshw.base.errors import UsageError
from dshw.pricing.charges import QUARTER_MS
from dshw.sessions.filters import fold, parse_duration

By = Literal["day", "month", "model", "provider", "workspace", "session"]
DayOf = Callable[[int], str]


class UsageScope(Struct, frozen=True):
    """Which requests count. Days are those of `zone`, or of the system's zone, and both ends are included."""

    since: dt.date | None = None
    until: dt.date | None = None
    zone: dt.tzinfo | None = None
    within: tuple[tuple[By, str], ...] = ()  # rows of other groupings to stay inside


def days_in(zone: dt.tzinfo | None) -> DayOf:
    """Return a function from a charge's quarter of an hour to its date in that zone, as in 2026-12-01."""

    @cache
    def day_of(quarter: int) -> str:
        return dt.datetime.fromtimestamp(quarter * QUARTER_MS // 1000, dt.UTC).astimezone(zone).date().isoformat()

    return day_of


def zone_named(name: str) -> dt.tzinfo:
    """Read a name such as `Asia/Shanghai`, or an offset such as `+08:00`."""
    try:
        if name.upper() == "UTC":
            return dt.UTC
        if offset := re.fullmatch(r"(?:UTC)?([+-])(\d\d?)(?::?(00|15|30|45))?", name):
            minutes = 60 * int(offset[2]) + int(offset[3] or 0)
            return dt.timezone(dt.timedelta(minutes=minutes if offset[1] == "+" else -minutes))
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError("bad_zone", "{name!r} is not a time zone. Try Asia/Shanghai or +08:00.", name=name) from None


def scope_of(since: str | None, until: str | None, zone: dt.tzinfo | None, now_ms: int) -> UsageScope:
    """Read a range. Each end is a date, a month, `today`, `yesterday`, or `7d`: the first of the last seven days."""
    today = dt.datetime.fromtimestamp(now_ms / 1000, dt.UTC).astimezone(zone).date()
    first, last = _days(since, today)[0] if since else None, _days(until, today)[1] if until else None
    if first and last and first > last:
        raise UsageError("bad_range", "The range ends on {last}, before it starts.", last=last.isoformat())
    return UsageScope(first, last, zone)


def _days(written: str, today: dt.date) -> tuple[dt.date, dt.date]:
    word = fold(written).strip()
    try:
        if word in ("today", "yesterday"):
            day = today - dt.timedelta(days=word == "yesterday")
        elif word.endswith(("d", "w")) and (span := parse_duration(word)):
            day = today - dt.timedelta(days=max(0, span.days - 1))
        elif re.fullmatch(r"\d{4}-\d\d", word):
            day = dt.date.fromisoformat(f"{word}-01")
            return day, (day + dt.timedelta(days=31)).replace(day=1) - dt.timedelta(days=1)
        else:
            day = dt.date.fromisoformat(word)
    except (ValueError, OverflowError):
        raise UsageError(
            "bad_range", "Cannot read {value!r} as a day. Try 2026-12-01, 2026-12, 7d, 2w or today.", value=written
        ) from None
    return day, day
