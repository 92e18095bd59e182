"""Everything that was spent in a home. `dshw usage`, the workbench, the agent's tool and the budgets all start here."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from dshw.analysis.usage.spending import Spending as Spending
from dshw.base.errors import DshwError
from dshw.base.paths import data_dir
from dshw.pricing.ledger import Charge, ChargeTotals
from dshw.pricing.table import PriceTable
from dshw.sessions.accounting import remembered_sessions
from dshw.sessions.session import Session
from dshw.steering.spending import judge_charges, manual_judge_charges

_GUARD = "guard"  # stands for its model and provider, which a decision does not name


def spending_in(home: Path, prices: PriceTable, listed: Sequence[Session]) -> Spending:
    """`listed` is all of the home's sessions: any other is taken to be deleted. Filter the result."""
    sessions, faults = list(listed), []
    try:
        sessions += remembered_sessions(home, prices, listed)
    except DshwError as error:
        faults.append(error.problem)
    for field, read in (("judge_charges", judge_charges), ("guard_charges", _guard_charges)):
        try:
            charges = read(home)
        except DshwError as error:
            faults.append(error.problem)
        else:
            sessions = [replace(each, **{field: charges[each.id]}) if each.id in charges else each for each in sessions]
    try:
        if manual := manual_judge_charges(home):
            sessions.append(Session(id="", log="", status="done", judge_charges=manual))
    except DshwError as error:
        if error.problem not in faults:
            faults.append(error.problem)
    return Spending(sessions, faults)


def _guard_charges(home: Path) -> dict[str, tuple[Charge, ...]]:
    if not (data_dir() / "guard.sqlite").exists():
        return {}
    from dshw.guard.store import DecisionStore

    spent: dict[str, ChargeTotals] = defaultdict(ChargeTotals)
    with closing(DecisionStore(home)) as store:
        for decision in store.with_spend():
            if decision.session and decision.spend and decision.spend.requests:
                spent[decision.session].add(decision.time_ms, _GUARD, "answers", decision.spend, _GUARD)
    return {id: ledger.charges for id, ledger in spent.items()}
