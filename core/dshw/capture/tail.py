"""Follows the store for a screen or a pipe. Its memory does not grow with the number of calls."""

import time
from collections.abc import Callable, Collection, Iterator

from msgspec import Struct

from dshw.capture.calls import CapturedCall, Response
from dshw.capture.store import CaptureStore

_RECHECK_S = 1  # a writer that dies changes nothing in the store


class Window(Struct, frozen=True):
    calls: list[CapturedCall]  # oldest first
    in_flight: dict[int, Response]  # by id, as much as has arrived


class Tail:
    """Watches the latest `size` wanted calls, of all sessions unless some are named."""

    def __init__(
        self,
        store: CaptureStore,
        wanted: Callable[[CapturedCall], bool],
        size: int,
        sessions: Collection[str] | None = None,
    ) -> None:
        self._store, self._wanted, self._size, self._sessions = store, wanted, size, sessions
        self._window: Window | None = None
        self._version: object = None
        self._read_at = 0.0

    def poll(self) -> Window | None:
        """Return the window if it has changed, and otherwise None."""
        version, last = self._store.version(), self._window
        overdue = last and last.in_flight and time.monotonic() > self._read_at + _RECHECK_S
        if version == self._version and not overdue:
            return None
        calls = self._store.calls(self._wanted, sessions=self._sessions, limit=self._size)
        self._window = Window(calls, self._store.responses(call.id for call in calls if call.state == "streaming"))
        self._version, self._read_at = version, time.monotonic()
        return self._window if self._window != last else None


def follow(store: CaptureStore, wanted: Callable[[CapturedCall], bool], backlog: int) -> Iterator[Window]:
    """Yield for ever, without waiting, the calls that are new, in flight or have just ended. None is skipped."""
    cursor = store.last_id()
    recent = [call for call in store.calls(wanted, limit=backlog) if call.id <= cursor] if backlog else []
    going = store.calls_after(0, streaming=True)
    calls = list({call.id: call for call in (*recent, *going) if call.id <= cursor}.values())
    while True:
        shown = list(filter(wanted, calls))
        yield Window(shown, store.responses(call.id for call in shown if call.state == "streaming"))
        open_ids = {call.id for call in calls if call.state == "streaming"}
        since = store.calls_after(min(open_ids, default=cursor + 1) - 1)
        calls = [call for call in since if call.id > cursor or call.id in open_ids]
        cursor = max([cursor, *(call.id for call in calls)])
