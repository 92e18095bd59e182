"""Shares out what a session's requests cost among its findings, so that no money is counted twice."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Spend
from dshw.settings.money import CurrencyCode


class PaidRequest(Struct, frozen=True, gc=False):
    """A request and its place in the log."""

    seq: int
    turn: int | None
    request: Request


class Waste(Struct, frozen=True, gc=False):
    """What one finding cost. An amount is None where there is no price in that currency, or no usage."""

    usd: float | None = None
    cny: float | None = None
    estimated: bool = False


class CostShares:
    """Each method returns what the finding that calls it may count, given what earlier findings have counted."""

    def __init__(self, prices: PriceTable) -> None:
        self._prices = prices
        self._shares: dict[PaidRequest, float] = {}  # of each request, from 0 to 1, that has been counted
        self._turns: dict[tuple[int | None, CurrencyCode], float] = defaultdict(float)  # the money counted so far

    def is_taken(self, paid: PaidRequest) -> bool:
        return self._shares.get(paid, 0) >= 1

    def taken(self) -> set[PaidRequest]:
        """Return the requests that have been counted in full."""
        return set(filter(self.is_taken, self._shares))

    def take_whole(self, requests: Iterable[PaidRequest]) -> Waste:
        """Count all that is left of these requests."""
        total, usd, cny = Spend(), 0.0, 0.0
        for paid in requests:
            spend = self._prices.spend(paid.request)
            share = self._take(paid, spend, 1)
            total, usd, cny = total + spend, usd + share * spend.priced_usd, cny + share * spend.priced_cny
        in_dollars, in_yuan = total.requests and total.usd is not None, 0 < total.metered == total.cny_requests
        return Waste(usd if in_dollars else None, cny if in_yuan else None, total.estimated > 0)

    def take_part(self, paid: PaidRequest, amount: float, currency: CurrencyCode, estimated: bool) -> Waste:
        """Count up to `amount` of one request."""
        spend = self._prices.spend(paid.request)
        whole = _priced(spend, currency)
        return _share_of(spend, self._take(paid, spend, amount / whole) if whole else 0, currency, estimated)

    def take_estimate(self, turn: int | None, turn_spend: Spend, amount: float, currency: CurrencyCode) -> Waste:
        """Count up to `amount` of a turn, for a cost that is spread over its requests."""
        whole = _priced(turn_spend, currency)
        taken = max(0.0, min(amount, whole - self._turns[turn, currency]))
        self._turns[turn, currency] += taken
        return _share_of(turn_spend, taken and taken / whole, currency, estimated=True)

    def _take(self, paid: PaidRequest, spend: Spend, wanted: float) -> float:
        before = self._shares.get(paid, 0.0)
        self._shares[paid] = min(1.0, before + wanted)
        share = self._shares[paid] - before
        self._turns[paid.turn, "USD"] += share * spend.priced_usd
        self._turns[paid.turn, "CNY"] += share * spend.priced_cny
        return share


def _priced(spend: Spend, currency: CurrencyCode) -> float:
    return spend.priced_usd if currency == "USD" else spend.priced_cny


def _share_of(spend: Spend, share: float, currency: CurrencyCode, estimated: bool) -> Waste:
    if currency == "CNY":
        return Waste(None, share * spend.priced_cny, estimated)
    cny = share * spend.priced_cny if 0 < spend.metered == spend.cny_requests else None
    return Waste(share * spend.priced_usd, cny, estimated)
