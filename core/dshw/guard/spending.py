"""What the guard's decision model spent on each session. No log holds this."""

from collections import defaultdict
from contextlib import closing
from pathlib import Path

from dshw.guard.store import DecisionStore
from dshw.pricing.charges import Charge, ChargeTotals

_GUARD = "guard"  # stands for the model and the provider, which a decision does not name


def guard_charges(home: Path) -> dict[str, tuple[Charge, ...]]:
    """Return the charges by session id."""
    spent: dict[str, ChargeTotals] = defaultdict(ChargeTotals)
    with closing(DecisionStore(home)) as store:
        for decision in store.with_spend():
            if decision.session and decision.spend and decision.spend.requests:
                spent[decision.session].add(decision.time_ms, _GUARD, "answers", decision.spend, _GUARD)
    return {session: totals.charges for session, totals in spent.items()}
