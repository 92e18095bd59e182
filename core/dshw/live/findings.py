"""Tells the findings when the user held a run, which the log cannot tell from a call that hangs."""

from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from dshw.analysis.findings.detector import Detector, RunState
from dshw.analysis.findings.finding import Finding
from dshw.base.errors import DshwError
from dshw.live.interventions import HOLDS, InterventionStore
from dshw.sessions import events as ev


class HoldDetector(Detector):
    def _start_over(self) -> None:
        self._session: tuple[Path, str] | None = None
        self._turn_ms = 0

    def add(self, events: list[ev.Event]) -> None:
        self._turn_ms = next((each.time for each in reversed(events) if isinstance(each, ev.TurnStart)), self._turn_ms)

    def read_store(self, home: Path, session: str) -> None:
        self._session = (home, session)  # read only for a call that looks overdue, as few do

    def held_ms(self, since_ms: int, until_ms: int) -> int:
        total_ms, counted_to_ms = 0, since_ms
        for start_ms, end_ms in sorted(self._holds(until_ms)):  # those of parallel calls overlap
            total_ms += max(0, min(end_ms, until_ms) - max(start_ms, counted_to_ms))
            counted_to_ms = max(counted_to_ms, end_ms)
        return total_ms

    def findings(self, run: RunState) -> Iterable[Finding]:
        return ()

    def _holds(self, now_ms: int) -> list[tuple[int, int]]:
        """Return the start and end of each hold. One that an earlier turn left open ended with its harness."""
        if self._session:
            home, session = self._session
            with suppress(DshwError), closing(InterventionStore(home)) as store:
                holds = (each for each in store.of_session(session) if each.kind in HOLDS)
                return [(it.start_ms, it.end_ms or now_ms) for it in holds if it.end_ms or it.start_ms >= self._turn_ms]
        return []
