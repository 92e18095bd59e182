"""A session's spend by time and model, fine enough to be added up by the days of any time zone."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Spend

QUARTER_MS = 15 * 60_000  # every zone's offset is a whole number of these

Purpose = Literal["answers", "failed_attempts", "compaction", "title", "search", "plugin"]
ChargeKey = tuple[int, str, Purpose, str, bool, bool]


class Charge(Struct, frozen=True, gc=False, array_like=True):
    """Requests that were sent in one quarter of an hour, for one purpose, to one model."""

    quarter: int  # counted from the epoch
    model: str
    purpose: Purpose
    spend: Spend  # in either currency, all of it is unpriced or none
    provider: str = ""

    @classmethod
    def of(cls, request: Request, purpose: Purpose, spend: Spend) -> "Charge":
        return cls(request.sent_ms // QUARTER_MS, request.model, purpose, spend, request.provider)

    @property
    def key(self) -> ChargeKey:
        """Charges with the same key can be added into one."""
        spend = self.spend
        return self.quarter, self.model, self.purpose, self.provider, spend.unpriced > 0, spend.cny_requests > 0


class ChargeTotals:
    """Adds up spend into one `Charge` for each key."""

    def __init__(self, charges: Iterable[Charge] = ()) -> None:
        self._spent: dict[ChargeKey, Spend] = {}
        for charge in charges:
            self.add(charge.quarter * QUARTER_MS, charge.model, charge.purpose, charge.spend, charge.provider)

    def add(self, time_ms: int, model: str, purpose: Purpose, spend: Spend, provider: str = "") -> None:
        key = (time_ms // QUARTER_MS, model, purpose, provider, spend.unpriced > 0, spend.cny_requests > 0)
        before = self._spent.get(key)
        self._spent[key] = before + spend if before else spend

    @property
    def charges(self) -> tuple[Charge, ...]:
        return tuple(Charge(*key[:3], spend, key[3]) for key, spend in self._spent.items())


def total(charges: Iterable[Charge], *purposes: Purpose) -> Spend:
    """Add up the spend of all the charges, or of those with one of `purposes`."""
    return sum((charge.spend for charge in charges if not purposes or charge.purpose in purposes), Spend())


def repriced(charge: Charge, prices: PriceTable, *, off_peak: bool = False) -> Charge:
    """Price a charge's tokens again. Where a rate depends on the size of the prompt, their average size decides."""
    before = charge.spend
    request = Request(charge.provider, charge.model, charge.quarter * QUARTER_MS, before.usage)
    spend = prices.spend(request, count=before.metered, off_peak=off_peak)
    return replace(charge, spend=spend + prices.spend(replace(request, usage=None), count=before.unmetered))
