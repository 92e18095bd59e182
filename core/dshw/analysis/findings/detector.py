"""The interface of everything that looks for findings.

A feature lists its detectors in its `feature.py`. Those that belong to no feature are listed in `explain.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from dshw.analysis.findings.cost_shares import CostShares
from dshw.analysis.findings.finding import Finding
from dshw.analysis.requests.history import RequestHistory
from dshw.base.errors import Problem
from dshw.capture.store import CaptureStore
from dshw.pricing.table import PriceTable
from dshw.sessions import events as ev
from dshw.sessions.session import Session


class RunState(Struct, frozen=True):
    """What a detector may know besides the events, at the moment when it is asked."""

    session: Session
    now_ms: int
    costs: CostShares
    captures: CaptureStore | None
    held_ms: Callable[[int, int], int]  # for how long the user held the run between two times


class Detector(ABC):
    """Looks for some kinds of finding. It is given a log's events in order, and may be asked at any time."""

    def __init__(self, history: RequestHistory, prices: PriceTable) -> None:
        self._history, self._prices = history, prices
        self._start_over()

    @abstractmethod
    def _start_over(self) -> None:
        """Set up the state of a detector that has seen nothing."""

    def add(self, events: list[ev.Event]) -> None:  # noqa: B027
        """Take in more events, which the history already has. Some detectors need only the history."""

    def read_store(self, home: Path, session: str) -> Problem | None:
        """Read what the detector's feature stored about the session, if anything. Return why that was not possible."""
        return None

    def held_ms(self, since_ms: int, until_ms: int, subagent: str | None = None) -> int:
        """Return for how long the user held the run, or that subagent, between two times. Few features let them."""
        return 0

    @abstractmethod
    def findings(self, run: RunState) -> Iterable[Finding]:
        """Return the findings in the session's own events, each occurrence by itself.

        Any cost has to be taken from `run.costs`. The collector fills in the session of each `SpanRef`.
        """
