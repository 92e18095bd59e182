"""Reads what the guard and the judge stored about a session. No log holds this."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from dshw.base.errors import DshwError, Problem, problem
from dshw.guard.store import Decision, DecisionStore
from dshw.sessions.reviews import Review
from dshw.steering.store import ReviewStore


class SafeguardRecords(Struct, frozen=True):
    decisions: Sequence[Decision] = ()
    cycles: Sequence[Review] = ()
    problems: tuple[Problem, ...] = ()  # one for each store that could not be read


class SafeguardReader:
    """Follows one session, and decodes its decisions again only when they have changed."""

    def __init__(self) -> None:
        self._revision: tuple[Path, str, int] | None = None
        self._decisions: list[Decision] = []

    def read(self, home: Path, session: str) -> SafeguardRecords:
        cycles: list[Review] = []
        problems = []
        try:
            with closing(DecisionStore(home)) as store:
                if (revision := (home, session, store.revision(session))) != self._revision:
                    self._decisions, self._revision = store.decisions(session), revision
        except DshwError as error:
            problems.append(problem(error.code, "What the guard did is unknown. {why}", why=error.problem))
        try:
            with closing(ReviewStore(home)) as ledger:
                cycles = ledger.cycles(session)
        except DshwError as error:
            problems.append(problem(error.code, "What the judge said is unknown. {why}", why=error.problem))
        return SafeguardRecords(self._decisions, cycles, tuple(problems))


def safeguard_revisions(home: Path) -> dict[str, list[object]]:
    """Return, by session id, a value that changes with what is stored about it, or when a store becomes unreadable.

    The key "" stands for the stores themselves.
    """
    revisions: dict[str, list[object]] = {"": []}
    for name, store in (("guard", DecisionStore(home)), ("judge", ReviewStore(home))):
        try:
            for session, revision in store.revisions().items():
                revisions.setdefault(session, []).append((name, revision))
        except DshwError as error:
            revisions[""].append((name, error.code))
        finally:
            store.close()
    return revisions
