"""Follows a launched harness through the file in which its driver reports, a line of JSON at a time."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from dshw.base import jsontext
from dshw.launcher.processes import ProcessResult

_Message = TypeVar("_Message")


class DrivenHarness(Generic[_Message]):
    """Use it with `async with`, which stops the harness at its end, or `start` it in a loop whose closing does.

    `shape` is the type of a line of `report`, and may be a union.
    """

    _task: "asyncio.Task[ProcessResult]"

    def __init__(self, launch: Callable[[], Coroutine[Any, Any, ProcessResult]], report: Path, shape: Any) -> None:
        self._launch, self._report, self._shape = launch, report, shape
        self._bytes_read = 0

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._task.cancel()
        with suppress(asyncio.CancelledError):
            await self._task

    async def start(self) -> None:
        self._report.write_bytes(b"")
        self._task = asyncio.create_task(self._launch())

    @property
    def has_reported(self) -> bool:
        return self._bytes_read > 0

    @property
    def result(self) -> ProcessResult | None:
        """How it ended. None while it runs, and if the end of the block stopped it."""
        return self._task.result() if self._task.done() and not self._task.cancelled() else None

    async def poll(self, wait_s: float) -> list[_Message]:
        """Wait this long, or until the harness ends. Return the messages that its driver has finished meanwhile."""
        await asyncio.wait([self._task], timeout=wait_s)
        with self._report.open("rb") as file:
            file.seek(self._bytes_read)
            *lines, _unfinished = file.read().split(b"\n")
        self._bytes_read += sum(len(line) + 1 for line in lines)
        return [jsontext.decode(line, self._shape) for line in lines]
