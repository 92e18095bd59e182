"""Adds up sessions' tallies. Every row keeps the sessions and steps that it was made from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from dshw.analysis.findings.marks import MarkFinder
from dshw.analysis.stats.figures import CallFigures, LossFigures, Periods
from dshw.analysis.stats.tally import CountedCall, CountedFailure, Loss, Occurrence, Tally
from dshw.sessions.copies import merge_copies
from dshw.sessions.session import Session

T = TypeVar("T", bound=Occurrence)
F = TypeVar("F")


@dataclass
class StatsRow(Generic[T, F]):
    """The occurrences of one tool, shape of error or kind of finding, and the figures that they come to."""

    name: str
    measure: Callable[[Sequence[T]], F]
    periods: Periods
    sessions: list[tuple[Session, list[T]]] = field(default_factory=list)  # the newest first

    @cached_property
    def occurrences(self) -> list[T]:
        return [each for _, occurrences in self.sessions for each in occurrences]

    @cached_property
    def total(self) -> F:
        return self.measure(self.occurrences)

    @cached_property
    def trend(self) -> list[F]:
        """The figures of each period."""
        return [self.measure(part) for part in self.periods.split(self.occurrences)]

    @cached_property
    def by_session(self) -> "list[StatsRow[T, F]]":
        """A row for each session, named after its id."""
        return [StatsRow(session.id, self.measure, self.periods, [(session, own)]) for session, own in self.sessions]


ToolRow = StatsRow[CountedCall, CallFigures]
ErrorRow = StatsRow[CountedFailure, int]
LossRow = StatsRow[Loss, LossFigures]


@dataclass(frozen=True)
class Stats:
    """What went wrong across some sessions. Each list has the worst first."""

    tools: list[ToolRow]
    errors: list[ErrorRow]
    findings: list[LossRow]
    unused_tools: list[LossRow]  # which were offered, and which none of these sessions called
    periods: Periods
    sessions: int  # that were counted
    partial: list[Session]  # whose logs could not be read in full
    unread: int  # sessions that are still to be counted


def gather_stats(
    finder: MarkFinder,
    sessions: Iterable[Session],
    progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    read: bool = True,
) -> Stats:
    """Add up the sessions. Without `read`, a finished one whose tally is not cached counts as unread.

    While logs are read, `progress` is often told how many are done, and of how many. It may raise to cancel.
    """
    distinct = merge_copies(sessions)
    return _stats(distinct, finder.tallies(distinct, lambda done: progress(done, len(distinct)), read=read))


def _stats(sessions: Sequence[Session], tallies: Mapping[str, Tally]) -> Stats:
    counted = [(session, tallies[session.log]) for session in sessions if session.log in tallies]
    dated = [session for session in sessions if session.steps]
    periods = Periods.spanning(
        min((session.created_ms or session.updated_ms for session in dated), default=0),
        max((session.updated_ms for session in dated), default=0),
    )
    tools = _rows(((session, tally.calls) for session, tally in counted), CallFigures.of, periods)
    errors: list[ErrorRow] = _rows(((session, tally.failures) for session, tally in counted), len, periods)
    findings = _rows(((session, tally.findings) for session, tally in counted), LossFigures.of, periods)
    called = {row.name for row in tools}
    unused = _rows(((session, _offered(tally, called)) for session, tally in counted), LossFigures.of, periods)
    return Stats(
        sorted(tools, key=lambda row: (-row.total.failures, -row.total.calls, row.name)),
        sorted(errors, key=lambda row: (-row.total, -len(row.sessions))),
        sorted(findings, key=dearest_first),
        sorted(unused, key=lambda row: (-(row.total.tokens or 0), row.name)),
        periods,
        len(counted),
        [session for session in sessions if session.partial],
        sum(session.status != "unreadable" for session in sessions) - len(counted),
    )


def dearest_first(row: LossRow) -> tuple[float, float, int]:
    return -(row.total.usd or 0), -(row.total.cny or 0), -(row.total.tokens or row.total.count)


def _rows(
    parts: Iterable[tuple[Session, Mapping[str, list[T]]]], measure: Callable[[Sequence[T]], F], periods: Periods
) -> list[StatsRow[T, F]]:
    rows: dict[str, StatsRow[T, F]] = {}
    for session, by_name in parts:
        for name, occurrences in by_name.items():
            if name not in rows:
                rows[name] = StatsRow(name, measure, periods)
            rows[name].sessions.append((session, occurrences))
    return list(rows.values())


def _offered(tally: Tally, called: set[str]) -> dict[str, list[Loss]]:
    """Return what a session paid for each tool that is not among those `called`."""
    losses: dict[str, list[Loss]] = {}
    for tool_list in tally.tool_lists:
        for name, size in tool_list.sizes.items():
            if name not in called:
                losses.setdefault(name, []).extend([offer.of_size(size) for offer in tool_list.offers])
    return losses
