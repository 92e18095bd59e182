"""Background work in threads: starting it, cancelling it, and polling for changes."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from textual.dom import DOMNode
from textual.worker import get_current_worker

from dshw.base.errors import DshwError, Problem

_Value = TypeVar("_Value")
_NOTHING_YET = object()


class CancelledError(Exception):
    """Raised inside a thread worker that has been cancelled, to end it."""


def in_thread(node: DOMNode, group: str, work: Callable[[], None]) -> None:
    """Run `work` off the event loop, cancelling the node's earlier work in that group."""
    # Taken out when it runs: a worker lingers until the next full collection, and `work` may hold a whole trace.
    waiting = [work]

    def run() -> None:
        try:
            waiting.pop()()
        except CancelledError:
            return

    node.run_worker(run, group=group, thread=True, exclusive=True)


class LatestJob:
    """Runs jobs in a thread, one at a time. Of those asked for meanwhile, only the latest is run.

    Unlike with `in_thread`, a steady stream of requests cannot keep a long job from ever finishing.
    """

    def __init__(self, node: DOMNode, group: str) -> None:
        self._node, self._group = node, group
        self._running: object = None
        self._waiting: Callable[[], None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def run(self, work: Callable[[], _Value], done: Callable[[_Value], object]) -> None:
        """Call `work` in a thread, and then `done` with its result on the event loop."""
        if self.is_busy:
            self._waiting = partial(self.run, work, done)
            return
        self._running = ticket = object()

        def finish(result: _Value) -> None:
            if self._running is ticket and self._node.app.is_running:
                waiting, self._running, self._waiting = self._waiting, None, None
                if waiting:
                    waiting()
                done(result)

        def work_and_report() -> None:
            self._node.call_later(finish, work())

        in_thread(self._node, self._group, work_and_report)

    def cancel(self) -> None:
        self._running = self._waiting = None
        self._node.workers.cancel_group(self._node, self._group)


def sleep_or_cancel(seconds: float = 0) -> None:
    """Sleep in a thread worker, and end the worker if it has been cancelled. Nothing else stops its thread."""
    if get_current_worker().cancelled_event.wait(seconds):
        raise CancelledError


def poll(
    read: Callable[[], _Value],
    on_change: Callable[[_Value], object],
    interval_s: float | Callable[[float], float],
    *,
    on_error: Callable[[Problem], object] | None = None,
    until: Callable[[], object] = lambda: False,
) -> None:
    """In a thread worker, call `read` repeatedly and pass `on_change` the first value and each one that differs.

    `interval_s` is the pause between rounds, or a function from the seconds that a round took to that pause.
    `on_error` gets the problem when either call raises `DshwError`, and the next value then counts as changed.
    Polling ends when the worker is cancelled, or when `until()` is true after a round.
    """
    last: object = _NOTHING_YET
    while True:
        began = time.monotonic()
        try:
            value = read()
            if value != last:
                on_change(value)
                last = value
        except DshwError as error:
            if on_error is None:
                raise
            on_error(error.problem)
            last = _NOTHING_YET
        if until():
            return
        sleep_or_cancel(interval_s(time.monotonic() - began) if callable(interval_s) else interval_s)
