"""Everything that was spent in a home. Usage reports and budgets start from this."""

from msgspec import Struct

from dshw.base.errors import Problem
from dshw.sessions.session import Session


class Spending(Struct, frozen=True):
    """Spend that belongs to no session, such as a judge run started by hand, is in an entry with an empty id."""

    sessions: list[Session] = []  # deleted ones too, each with what the features spent on it
    faults: list[Problem] = []  # of stores that could not be read, which leave the figures short
