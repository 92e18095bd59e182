"""Tells the findings and the stats when the user held a run, which the log cannot tell from a slow call."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from contextlib import closing, suppress
from operator import itemgetter
from pathlib import Path

from dshw.analysis.findings.detector import Detector, RunState
from dshw.analysis.findings.finding import Finding
from dshw.base.errors import DshwError
from dshw.live.interventions import HOLDS, InterventionStore
from dshw.sessions import events as ev
from dshw.sessions.timing import Interval, merge

_NEVER_MS = 2**62


class HoldDetector(Detector):
    def _start_over(self) -> None:
        self._home: Path | None = None
        self._session = ""
        self._holds: dict[str, list[Interval]] = {}  # by session, each read when it is first asked about
        self._turn_ms = 0

    def add(self, events: list[ev.Event]) -> None:
        self._turn_ms = next((each.time for each in reversed(events) if isinstance(each, ev.TurnStart)), self._turn_ms)

    def read_store(self, home: Path, session: str) -> None:
        self._home, self._session, self._holds = home, session, {}

    def held_ms(self, since_ms: int, until_ms: int, subagent: str | None = None) -> int:
        if (session := subagent or self._session) not in self._holds:
            self._holds[session] = merge(self._stored(session))  # those of parallel calls overlap
        holds = self._holds[session]
        first, last = bisect_right(holds, since_ms, key=itemgetter(1)), bisect_left(holds, until_ms, key=itemgetter(0))
        return sum(min(end_ms, until_ms) - max(start_ms, since_ms) for start_ms, end_ms in holds[first:last])

    def findings(self, run: RunState) -> Iterable[Finding]:
        return ()

    def _stored(self, session: str) -> list[Interval]:
        """Return the start and end of each hold. A subagent's holds include those of its own subagents.

        A hold that an earlier turn left open ended with its harness.
        """
        if self._home:
            with suppress(DshwError), closing(InterventionStore(self._home)) as store:
                below = [] if session == self._session else store.of_descendants(session)
                holds = (each for each in store.of_session(session) + below if each.kind in HOLDS)
                lasting = (each for each in holds if each.end_ms or each.start_ms >= self._turn_ms)
                return [(each.start_ms, each.end_ms or _NEVER_MS) for each in lasting]
        return []
