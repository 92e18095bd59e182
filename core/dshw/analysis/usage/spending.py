"""Everything that was spent in a home. Usage reports and budgets start from this."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import DshwError, Problem
from dshw.extension.feature import SpendSource
from dshw.pricing.table import PriceTable
from dshw.sessions.accounting import remembered_sessions
from dshw.sessions.session import Session


class Spending(Struct, frozen=True):
    """Spend that belongs to no session, such as a judge run started by hand, is in an entry with an empty id."""

    sessions: list[Session] = []  # deleted ones too, each with what the features spent on it
    faults: list[Problem] = []  # of stores that could not be read, which leave the figures short


def total_spending(
    home: Path, prices: PriceTable, listed: Sequence[Session], sources: Iterable[SpendSource]
) -> Spending:
    """Add the deleted sessions and the features' spend to `listed`, which must hold every session that has a log."""
    sessions, faults = list(listed), []
    try:
        sessions += remembered_sessions(home, prices, listed)
    except DshwError as error:
        faults.append(error.problem)
    for source in sources:
        try:
            sessions = with_spend(home, sessions, source)
        except DshwError as error:
            faults.append(error.problem)
        try:
            if source.outside_sessions and (charges := source.outside_sessions(home)):
                sessions.append(replace(Session(id="", log="", status="done"), **{source.field: charges}))
        except DshwError as error:
            if error.problem not in faults:
                faults.append(error.problem)
    return Spending(sessions, faults)


def with_spend(home: Path, sessions: Iterable[Session], source: SpendSource) -> list[Session]:
    """Return the sessions with what one feature spent on each. Raise if its store cannot be read."""
    charges = source.by_session(home)
    return [replace(each, **{source.field: charges[each.id]}) if each.id in charges else each for each in sessions]
