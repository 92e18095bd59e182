"""Runs a command's work so that it can tidy up, however it is told to end."""

import asyncio
import signal
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

import click

_Result = TypeVar("_Result")


def run_stoppable(work: Coroutine[Any, Any, _Result]) -> _Result:
    """Run `work`, cancelling it on SIGTERM and SIGHUP as ctrl+c would."""
    received: list[int] = []

    async def stoppable() -> _Result:
        task = asyncio.ensure_future(work)

        def stop(number: int) -> None:
            received.append(number)
            task.cancel()

        if sys.platform != "win32":
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) is signal.SIG_DFL:  # `nohup` is to keep its effect
                    asyncio.get_running_loop().add_signal_handler(number, stop, number)
        return await task

    try:
        return asyncio.run(stoppable())
    except asyncio.CancelledError:
        if not received:
            raise
        raise click.exceptions.Exit(128 + received[0]) from None
