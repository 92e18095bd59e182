"""How the spend in a home stands against the user's budgets."""

import datetime as dt
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.analysis.usage.scope import DayOf, days_in
from dshw.base.errors import Problem, problem
from dshw.pricing.charges import QUARTER_MS, Charge
from dshw.pricing.currency import Currency, configured_code
from dshw.pricing.usage import Spend
from dshw.sessions.copies import merge_copies
from dshw.sessions.session import Session
from dshw.settings import Config

Period = Literal["session", "day", "month"]

ASSUMED_YUAN_PER_DOLLAR = 7  # for budgets alone, where a rough figure is safer than none

_NEAR = 0.8


class BudgetStatus(Struct, frozen=True):
    period: Period
    key: str  # the session's id, the day or the month
    limit: float
    currency: Currency
    spend: Spend  # the agent's, the judge's and the guard's
    assumes_rate: bool = False  # a price in the other currency was converted without the user's `yuan_per_dollar`

    @property
    def spent(self) -> float:
        return self.currency.known(self.spend)

    @property
    def share(self) -> float:
        return self.spent / self.limit

    @property
    def level(self) -> Literal["within", "near", "reached"]:
        return "reached" if self.share >= 1 else "near" if self.share >= _NEAR else "within"

    @property
    def unpriced(self) -> int:
        """Requests that the budget cannot count, since they have no price."""
        return self.currency.unpriced(self.spend)

    @property
    def problem(self) -> Problem:
        """The message for a budget that is reached."""
        reached = problem(
            "over_budget",
            "{setting} is reached: {spent:g} of {limit:g} {currency} is spent ({key}).",
            setting=f"budget.{self.period}",
            spent=round(self.spent, 4),
            limit=self.limit,
            currency=self.currency.code,
            key=self.key,
        )
        if not self.assumes_rate:
            return reached
        said = "{reached} That assumes {rate} yuan to the dollar, since yuan_per_dollar is not set."
        return problem("over_budget", said, reached=reached, rate=ASSUMED_YUAN_PER_DOLLAR)


def budget_currency(config: Config) -> Currency:
    """Return the budgets' currency. It never follows the system's language, which differs under cron."""
    return Currency(config.budget.currency or configured_code(config) or "USD", config.yuan_per_dollar)


def budget_statuses(
    sessions: Iterable[Session], config: Config, now_ms: int, zone: dt.tzinfo | None = None, session: str | None = None
) -> list[BudgetStatus]:
    """Return the status of each budget that is set.

    The session budget covers a session with all its subagents. It is that of `session`, or with none named, that of
    the most costly session that has been used today.
    """
    budget, currency, day_of = config.budget, budget_currency(config), days_in(zone)
    merged, today, found = merge_copies(sessions), day_of(now_ms // QUARTER_MS), []
    if budget.session:
        families = _families([each for each in merged if each.id])  # see `Spending`
        if session is None:
            wanted = [root for root, members in families.items() if any(_charges(members, today, day_of))]
        else:
            wanted = [root for root, members in families.items() if any(each.id == session for each in members)]
        statuses = (
            _status("session", root, budget.session, currency, _charges(families[root], "", day_of)) for root in wanted
        )
        unused = BudgetStatus("session", session or "", budget.session, currency, Spend())
        found.append(max(statuses, key=lambda status: status.spent, default=unused))
    if budget.day:
        found.append(_status("day", today, budget.day, currency, _charges(merged, today, day_of)))
    if budget.month:
        month = today[:7]
        found.append(_status("month", month, budget.month, currency, _charges(merged, month, day_of)))
    return found


def _status(period: Period, key: str, limit: float, currency: Currency, charges: Iterable[Charge]) -> BudgetStatus:
    spend, converts = Spend(), False
    for charge in charges:
        is_foreign = currency.unpriced(charge.spend) and not currency.other.unpriced(charge.spend)
        spend += _in_both(charge.spend, currency.yuan_per_dollar) if is_foreign else charge.spend
        converts = converts or bool(is_foreign)
    return BudgetStatus(period, key, limit, currency, spend, converts and not currency.yuan_per_dollar)


def _in_both(spend: Spend, yuan_per_dollar: float | None) -> Spend:
    """Give the spend of a charge that has a price in one currency an estimated price in the other."""
    rate = yuan_per_dollar or ASSUMED_YUAN_PER_DOLLAR
    usd, count = spend.priced_usd or spend.priced_cny / rate, spend.metered
    return replace(
        spend,
        priced_usd=usd,
        unpriced=0,
        estimated=count,
        cny_requests=count,
        priced_cny=spend.priced_cny or usd * rate,
        cny_requests_usd=usd,
    )


def _charges(sessions: Iterable[Session], period: str, day_of: DayOf) -> Iterator[Charge]:
    """Yield the charges of the days whose date starts with `period`."""
    for session in sessions:
        for charge in (*session.charges, *session.judge_charges, *session.guard_charges):
            if day_of(charge.quarter).startswith(period):
                yield charge


def _families(sessions: list[Session]) -> dict[str, list[Session]]:
    """Group sessions with their subagents, by the id of the session that the user started."""
    parents = {each.id: each.parent for each in sessions if each.kind == "subagent" and each.parent}
    families: dict[str, list[Session]] = {}
    for session in sessions:
        root, seen = session.id, set()
        while root in parents and root not in seen:
            seen.add(root)
            root = parents[root]
        families.setdefault(root, []).append(session)
    return families
