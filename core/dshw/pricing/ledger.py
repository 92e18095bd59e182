"""A session's spend by time and model, fine enough to be added up by the days of any time zone."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from dshw.pricing.usage import Spend

QUARTER_MS = 15 * 60_000  # every zone's offset is a whole number of these

Purpose = Literal["answers", "failed_attempts", "compaction"]


class Charge(Struct, frozen=True, gc=False, array_like=True):
    quarter: int  # counted from the epoch
    model: str
    purpose: Purpose
    spend: Spend  # all of it unpriced, or none


class Ledger:
    def __init__(self, charges: Iterable[Charge] = ()) -> None:
        self._spent: dict[tuple[int, str, Purpose, bool], Spend] = {}
        for charge in charges:
            self.add(charge.quarter * QUARTER_MS, charge.model, charge.purpose, charge.spend)

    def add(self, time_ms: int, model: str, purpose: Purpose, spend: Spend) -> None:
        key = (time_ms // QUARTER_MS, model, purpose, spend.unpriced > 0)  # a price may hold at one provider only
        before = self._spent.get(key)
        self._spent[key] = before + spend if before else spend

    @property
    def charges(self) -> tuple[Charge, ...]:
        return tuple(Charge(*key[:3], spend) for key, spend in self._spent.items())


def total(charges: Iterable[Charge], purpose: Purpose | None = None) -> Spend:
    return sum((charge.spend for charge in charges if purpose in (None, charge.purpose)), Spend())
