"""Tokens and cost over many sessions. Only a session's own requests count, so a fork's copied part counts once."""

import datetime as dt
import re
from collections.abc import Iterable
from functools import cache
from typing import Any, Literal

from msgspec import Struct

from dshw.base.errors import UsageError
from dshw.base.settings import Config
from dshw.pricing.ledger import QUARTER_MS, Charge
from dshw.pricing.usage import Spend, Usage
from dshw.sessions.filters import fold, span_of_time
from dshw.sessions.session import Session

By = Literal["day", "model", "workspace", "session"]


class Scope(Struct, frozen=True):
    """Which requests count. Days are those of `zone`, or of the system's zone, and both ends are included."""

    since: dt.date | None = None
    until: dt.date | None = None
    zone: dt.tzinfo | None = None
    within: tuple[tuple[By, str], ...] = ()  # rows of other groupings to stay inside


class Row(Struct):
    key: str
    name: str  # what to call it
    spend: Spend = Spend()
    compaction: Usage = Usage()  # this and the next are parts of `spend`
    unpriced: Usage = Usage()
    sessions: dict[str, Session] = {}  # by log

    def add(self, charge: Charge, session: Session) -> None:
        self.spend += charge.spend
        self.sessions[session.log] = session
        if charge.purpose == "compaction":
            self.compaction += charge.spend.usage
        if charge.spend.unpriced:
            self.unpriced += charge.spend.usage

    @property
    def cost_usd(self) -> float | None:
        """Of the requests that have a price. None if there are none."""
        spend = self.spend
        return spend.priced_usd if spend.requests > spend.unpriced + spend.unmetered else None

    @property
    def partial(self) -> bool:
        return any(session.partial for session in self.sessions.values() if session.problems)


class Report(Struct, frozen=True):
    by: By
    rows: list[Row]  # days in order, and anything else with the dearest first
    total: Row
    unpriced_models: list[str]
    unreadable: int  # logs that are missing from every figure


def usage_of(sessions: Iterable[Session], by: By, scope: Scope = Scope()) -> Report:  # noqa: B008
    @cache
    def day_of(quarter: int) -> str:
        return dt.datetime.fromtimestamp(quarter * QUARTER_MS // 1000, dt.UTC).astimezone(scope.zone).date().isoformat()

    def key_of(grouping: By, charge: Charge, session: Session) -> str:
        if grouping == "day":
            return day_of(charge.quarter)
        return charge.model if grouping == "model" else session.id if grouping == "session" else session.cwd or ""

    first, last = (scope.since or dt.date.min).isoformat(), (scope.until or dt.date.max).isoformat()
    rows: dict[str, Row] = {}
    total, unpriced, unreadable = Row("", ""), set(), 0
    for session in sessions:
        unreadable += session.status == "unreadable"
        for charge in session.charges:
            if (scope.since or scope.until) and not first <= day_of(charge.quarter) <= last:
                continue
            if any(key_of(grouping, charge, session) != key for grouping, key in scope.within):
                continue
            if (key := key_of(by, charge, session)) not in rows:
                rows[key] = Row(key, session.name if by == "session" else key)
            rows[key].add(charge, session)
            total.add(charge, session)
            if charge.spend.unpriced:
                unpriced.add(charge.model)
    ordered = sorted(rows.values(), key=lambda row: row.key)
    if by != "day":
        ordered.sort(key=lambda row: (-row.spend.priced_usd, -row.spend.usage.total))
    return Report(by, ordered, total, sorted(unpriced), unreadable)


def zone_named(name: str) -> dt.tzinfo:
    """A name such as `Asia/Shanghai`, or an offset such as `+08:00`."""
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        if name.upper() == "UTC":
            return dt.UTC
        if offset := re.fullmatch(r"(?:UTC)?([+-])(\d\d?)(?::?(00|15|30|45))?", name):
            minutes = 60 * int(offset[2]) + int(offset[3] or 0)
            return dt.timezone(dt.timedelta(minutes=minutes if offset[1] == "+" else -minutes))
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError("bad_zone", "{name!r} is not a time zone. Try Asia/Shanghai or +08:00.", name=name) from None


def scope_of(since: str | None, until: str | None, zone: dt.tzinfo | None, now_ms: int) -> Scope:
    """Each end is a date, a month, `today` or `yesterday`. `7d` is the first of seven days that end today."""
    today = dt.datetime.fromtimestamp(now_ms / 1000, dt.UTC).astimezone(zone).date()
    first, last = _days(since, today)[0] if since else None, _days(until, today)[1] if until else None
    if first and last and first > last:
        raise UsageError("bad_range", "The range ends on {last}, before it starts.", last=last.isoformat())
    return Scope(first, last, zone)


def _days(written: str, today: dt.date) -> tuple[dt.date, dt.date]:
    word = fold(written).strip()
    try:
        if word in ("today", "yesterday"):
            day = today - dt.timedelta(days=word == "yesterday")
        elif word.endswith(("d", "w")) and (span := span_of_time(word)):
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


def row_record(row: Row) -> dict[str, Any]:
    """Scripts depend on these names: add to them, never rename.

    As in a session's record, the first three token counts leave compaction out, and the cost includes it.
    """
    spend, usage, compaction = row.spend, row.spend.usage, row.compaction
    return {
        "key": row.key,
        "input_tokens": usage.input - compaction.input,
        "cache_read_tokens": usage.cache_read - compaction.cache_read,
        "output_tokens": usage.output - compaction.output,
        "cost_usd": row.cost_usd,
        "cache_write_tokens": usage.cache_write - compaction.cache_write,
        "compaction_tokens": compaction.total,
        "unpriced_tokens": row.unpriced.total,
        "requests": spend.requests,
        "unmetered_requests": spend.unmetered,
        "sessions": len(row.sessions),
        "partial": row.partial,
        "name": row.name,
    }


def usage_csv(report: Report, config: Config) -> str:
    from dshw.base.redaction import Redactor
    from dshw.insight.export.table import csv_text

    return csv_text(list(row_record(report.total)), map(row_record, report.rows), Redactor.from_config(config))
