"""Tokens and cost over many sessions. Only a session's own requests count, so a fork's copied part counts once."""

import calendar
import datetime as dt
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from dshw.analysis.usage.scope import By, DayOf, UsageScope, days_in
from dshw.analysis.usage.spending import Spending
from dshw.pricing.charges import Charge
from dshw.pricing.currency import Currency
from dshw.pricing.usage import Spend, Usage
from dshw.pricing.what_if import WhatIf
from dshw.sessions.copies import merge_copies
from dshw.sessions.session import Session
from dshw.settings import Config


class UsageRow(Struct):
    """The spend of one day, month, model, provider, workspace or session."""

    key: str
    name: str  # what to call it
    currency: Currency
    spend: Spend = Spend()
    compaction: Usage = Usage()  # this and the next three are parts of `spend`
    unpriced: Usage = Usage()  # with no price in dollars
    left_out: Usage = Usage()  # with no price in `currency`
    searches: int = 0
    sessions: dict[tuple[str, int], Session] = {}
    judge: Spend = Spend()  # this and the next stand beside `spend`, and are no part of it
    guard: Spend = Spend()
    what_if: Spend | None = None
    projected: float | None = None  # for the month that is under way

    def include(self, session: Session) -> None:
        if session.id:  # the entry without one is no session: see `Spending`
            self.sessions[session.identity] = session

    def add(self, charge: Charge, what_if: Spend | None) -> None:
        spend = charge.spend
        self.spend += spend
        if charge.purpose == "compaction":
            self.compaction += spend.usage
        elif charge.purpose == "search":
            self.searches += spend.requests
        if spend.unpriced:
            self.unpriced += spend.usage
        if self.currency.unpriced(spend):
            self.left_out += spend.usage
        if what_if:
            self.what_if = (self.what_if or Spend()) + what_if

    @property
    def cost(self) -> float | None:
        """The cost in `currency` of the requests that have a price. None if there are none."""
        return self.currency.amount(self.spend)

    @property
    def cost_usd(self) -> float | None:
        return Currency().amount(self.spend)

    @property
    def partial(self) -> bool:
        return any(session.partial for session in self.sessions.values() if session.problems)

    @property
    def deleted(self) -> int:
        """How many of its sessions are known only from the history."""
        return sum(session.deleted for session in self.sessions.values())


class UsageReport(Struct, frozen=True):
    """Spend in rows, with its total and what had to be left out."""

    by: By
    rows: list[UsageRow]  # days and months in order, and anything else with the most costly first
    total: UsageRow
    unpriced_models: list[str]  # with no price in either currency
    unconverted: dict[str, Spend]  # by model, what has a price in the other currency only
    unreadable: int  # logs that could not be read at all
    month: UsageRow | None = None  # the one under way, with its projection, if the scope holds all of it so far
    what_if: WhatIf | None = None
    spending: Spending = Spending()  # all of the home's, before any filter, which is what budgets count
    zone: dt.tzinfo | None = None  # of its days


def usage_of(
    sessions: Iterable[Session],
    by: By,
    scope: UsageScope = UsageScope(),  # noqa: B008
    currency: Currency = Currency(),  # noqa: B008
    *,
    what_if: WhatIf | None = None,
    now_ms: int | None = None,
) -> UsageReport:
    """Add up the sessions. With `now_ms`, the report has a projection for the month that is under way."""
    rows: dict[str, UsageRow] = {}
    day_of = days_in(scope.zone)
    total, month = UsageRow("", "", currency), _month_so_far(scope, currency, now_ms)

    def placed(charges: Iterable[Charge], session: Session) -> Iterator[tuple[UsageRow, Charge]]:
        """Yield the charges in the scope, each with its row."""
        for charge in charges:
            if _is_in(scope, charge, session, day_of):
                if (key := _key_of(by, charge, session, day_of)) not in rows:
                    rows[key] = UsageRow(key, session.name if by == "session" else key, currency)
                rows[key].include(session)
                total.include(session)
                yield rows[key], charge

    left_out: list[Charge] = []
    merged = merge_copies(sessions)
    for session in merged:
        for row, charge in placed(session.charges, session):
            otherwise = what_if.spend(charge) if what_if else None
            row.add(charge, otherwise)
            total.add(charge, otherwise)
            if month and day_of(charge.quarter).startswith(month.key):
                month.spend += charge.spend
            if currency.unpriced(charge.spend):
                left_out.append(charge)
        for row, charge in placed(session.judge_charges, session):
            row.judge += charge.spend
            total.judge += charge.spend
        for row, charge in placed(session.guard_charges, session):
            row.guard += charge.spend
            total.guard += charge.spend
    if month and now_ms and month.cost is not None:
        month.projected = month.cost / _share_of_month_gone(_local(now_ms, scope))
        if by == "month":
            rows[month.key].projected = month.projected
    ordered = sorted(rows.values(), key=lambda row: row.key)
    if by not in ("day", "month"):
        ordered.sort(key=lambda row: (currency.dearest_first(row.spend), -row.spend.usage.total))
    unreadable = sum(session.status == "unreadable" for session in merged)
    projected = month if month and month.projected else None
    unpriced, unconverted = _why_left_out(left_out)
    return UsageReport(by, ordered, total, unpriced, unconverted, unreadable, projected, what_if, zone=scope.zone)


def _why_left_out(charges: list[Charge]) -> tuple[list[str], dict[str, Spend]]:
    """Return the models with no price at all, and the spend of those with a price in the other currency."""
    unpriced, unconverted = set[str](), dict[str, Spend]()
    for charge in charges:
        if charge.spend.unpriced and not charge.spend.cny_requests:
            unpriced.add(charge.model)
        else:
            unconverted[charge.model] = unconverted.get(charge.model, Spend()) + charge.spend
    return sorted(unpriced), unconverted


def _key_of(by: By, charge: Charge, session: Session, day_of: DayOf) -> str:
    match by:
        case "day":
            return day_of(charge.quarter)
        case "month":
            return day_of(charge.quarter)[:7]
        case "model":
            return charge.model
        case "provider":
            return charge.provider
        case "workspace":
            return session.cwd or ""
        case "session":
            return session.id


def _is_in(scope: UsageScope, charge: Charge, session: Session, day_of: DayOf) -> bool:
    if scope.since and day_of(charge.quarter) < scope.since.isoformat():
        return False
    if scope.until and day_of(charge.quarter) > scope.until.isoformat():
        return False
    return not scope.within or all(_key_of(by, charge, session, day_of) == key for by, key in scope.within)


def _local(time_ms: int, scope: UsageScope) -> dt.datetime:
    return dt.datetime.fromtimestamp(time_ms / 1000, dt.UTC).astimezone(scope.zone)


def _month_so_far(scope: UsageScope, currency: Currency, now_ms: int | None) -> UsageRow | None:
    """Return an empty row for the month under way, unless the scope leaves out some of its days."""
    if now_ms is None or any(by == "day" for by, _ in scope.within):
        return None
    today = _local(now_ms, scope).date()
    if (scope.since and scope.since > today.replace(day=1)) or (scope.until and scope.until < today):
        return None
    key = today.isoformat()[:7]
    return UsageRow(key, key, currency)


def _share_of_month_gone(now: dt.datetime) -> float:
    """Return the share, counting at least one day, so that one busy hour is not projected over a month."""
    days = now.day - 1 + (now.hour + now.minute / 60) / 24
    return max(1, days) / calendar.monthrange(now.year, now.month)[1]


def row_record(row: UsageRow) -> dict[str, Any]:
    """Return a row of `dshw usage` as JSON. Scripts depend on these names: add to them, never rename.

    As in a session's record, the first three token counts leave compaction out, and the cost includes it.
    """
    spend, usage, compaction, currency = row.spend, row.spend.usage, row.compaction, row.currency
    partial = row.partial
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
        "partial": partial,
        "name": row.name,
        "judge_usd": row.judge.usd,
        "judge_requests": row.judge.requests,
        "cost": row.cost,
        "currency": currency.code,
        "estimated": spend.estimated > 0,
        "floor": partial or currency.is_floor(spend),
        "left_out_tokens": row.left_out.total,
        "deleted_sessions": row.deleted,
        "judge_cost": currency.amount(row.judge),
        "judge_floor": currency.is_floor(row.judge),
        "guard_cost": currency.amount(row.guard),
        "guard_requests": row.guard.requests,
        "projected_cost": row.projected,
        "what_if_cost": row.what_if and currency.amount(row.what_if),
    }


def usage_csv(report: UsageReport, config: Config) -> str:
    # The redactor is slow to import, and only CSV needs it.
    from dshw.analysis.usage.csv_table import csv_text  # noqa: PLC0415
    from dshw.redaction import Redactor  # noqa: PLC0415

    return csv_text(list(row_record(report.total)), map(row_record, report.rows), Redactor.from_config(config))
