"""Runs a command's work so that it can tidy up, however it is told to end."""

import signal
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click

if sys.platform == "win32":
    from dshw.base import win32

_Result = TypeVar("_Result")

_STOPPING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


def _interrupt() -> None:
    """Do what ctrl+c would do now. Inside `asyncio.run`, that is to cancel the task."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, None)


@contextmanager
def stoppable(interrupt: Callable[[], object] = _interrupt) -> Iterator[None]:
    """Treat a signal to stop as ctrl+c. Unless the block deals with that itself, exit with the signal's code."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # a closing terminal may send two, and the second must not cut the tidying short
            interrupt()

    handled = [each for each in _STOPPING if signal.getsignal(each) is signal.SIG_DFL]  # `nohup` is to keep its effect
    for each in handled:
        signal.signal(each, stop)
    if sys.platform == "win32":
        win32.outlast_the_console()
    try:
        yield
    except BaseException:
        if not received:
            raise
        raise click.exceptions.Exit(128 + received[0]) from None
    finally:
        for each in handled:
            signal.signal(each, signal.SIG_DFL)


def run_stoppable(work: Coroutine[Any, Any, _Result]) -> _Result:
    """Run `work`, cancelling it on a signal to stop as ctrl+c would."""
    import asyncio  # noqa: PLC0415 (slow to import, and `stoppable` does without it)

    async def run() -> _Result:
        task = asyncio.ensure_future(work)
        with stoppable(lambda: task.get_loop().call_soon_threadsafe(task.cancel)):
            return await task

    return asyncio.run(run())
