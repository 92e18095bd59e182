"""The interfaces through which a feature adds its stored data to a run. `FullHome` calls them."""

from pathlib import Path
from typing import Protocol, Self

from dshw.sessions.trace import Trace


class TraceAnnotator(Protocol):
    """Adds to one session's trace what its log does not hold."""

    def refresh(self, session: str) -> bool:
        """Read the store again, and return whether anything has changed. An unreadable store changes nothing."""

    def annotate(self, trace: Trace) -> Trace:
        """Return the trace with what was last read."""


class SessionRecords(Protocol):
    """A feature's stored records of one session, which a front end shows beside the trace."""

    def refreshed(self, home: Path, session: str) -> Self:
        """Read the store again. Return `self` if the records are unchanged."""
