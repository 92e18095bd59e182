"""Tokens and cost over many sessions. Only a session's own requests count, so a fork's copied part counts once."""

import datetime as dt
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from msgspec import Struct

from dshw.base.settings import Config
from dshw.insight.scope import By, Scope
from dshw.pricing.ledger import QUARTER_MS, Charge
from dshw.pricing.usage import Spend, Usage
from dshw.sessions.session import Session


class Row(Struct):
    key: str
    name: str  # what to call it
    spend: Spend = Spend()
    compaction: Usage = Usage()  # this and the next are parts of `spend`
    unpriced: Usage = Usage()
    sessions: dict[str, Session] = {}  # by log
    judge: Spend = Spend()  # beside `spend`, and no part of it

    def add(self, charge: Charge, session: Session) -> None:
        self.spend += charge.spend
        self.sessions[session.log] = session
        if charge.purpose == "compaction":
            self.compaction += charge.spend.usage
        if charge.spend.unpriced:
            self.unpriced += charge.spend.usage

    def add_judged(self, charge: Charge, session: Session) -> None:
        self.judge += charge.spend
        self.sessions[session.log] = session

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

    def placed(charges: Iterable[Charge], session: Session) -> Iterator[tuple[Row, Charge]]:
        """Those in the scope, each with its row."""
        for charge in charges:
            if (scope.since or scope.until) and not first <= day_of(charge.quarter) <= last:
                continue
            if any(key_of(grouping, charge, session) != key for grouping, key in scope.within):
                continue
            if (key := key_of(by, charge, session)) not in rows:
                rows[key] = Row(key, session.name if by == "session" else key)
            yield rows[key], charge

    total, unpriced, unreadable = Row("", ""), set(), 0
    for session in sessions:
        unreadable += session.status == "unreadable"
        for row, charge in placed(session.charges, session):
            row.add(charge, session)
            total.add(charge, session)
            if charge.spend.unpriced:
                unpriced.add(charge.model)
        for row, charge in placed(session.judge_charges, session):
            row.add_judged(charge, session)
            total.add_judged(charge, session)
    ordered = sorted(rows.values(), key=lambda row: row.key)
    if by != "day":
        ordered.sort(key=lambda row: (-row.spend.priced_usd, -row.spend.usage.total))
    return Report(by, ordered, total, sorted(unpriced), unreadable)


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
        "judge_usd": row.judge.usd,
        "judge_requests": row.judge.requests,
    }


def usage_csv(report: Report, config: Config) -> str:
    from dshw.base.redaction import Redactor
    from dshw.insight.export.table import csv_text

    return csv_text(list(row_record(report.total)), map(row_record, report.rows), Redactor.from_config(config))
