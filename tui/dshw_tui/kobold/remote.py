"""Runs the pane's work on the server, off the screen's thread."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from textual.worker import get_current_worker

from dshw.kobold import swap, tasks
from dshw.kobold.server import Server
from dshw.kobold.status import Monitor, Status
from dshw.llm.chat import OnDelta
from dshw.settings import Config
from dshw_tui.ui.workers import CancelledError

_Result = TypeVar("_Result")
_CANCEL_POLL_S = 0.2


class Remote:
    """Blocking calls to the server, for use from `in_thread`. Cancelling that worker cancels the work."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def watch(self, report: Callable[[Status, list[str]], None], wants_log: Callable[[], bool]) -> None:
        async def keep_looking(server: Server) -> None:
            async for status in Monitor(server).follow():
                report(status, server.log.tail() if wants_log() else [])

        self._run(keep_looking)

    def start(self) -> None:
        self._run(Server.start)

    def stop(self) -> None:
        self._run(Server.stop)

    def restart(self) -> None:
        self._run(Server.restart)

    def cancel(self, key: str) -> None:
        async def work(server: Server) -> None:
            server.records.cancel(key)

        self._run(work)

    def ask(self, prompt: str, on_delta: OnDelta) -> tasks.LocalAnswer:
        return self._run(lambda server: tasks.run(server, prompt, tasks.Sampling(), on_delta=on_delta))

    def swap_choices(self) -> list[str]:
        return self._run(swap.choices)

    def swap(self, choice: str) -> str | None:
        return self._run(lambda server: swap.swap(server, choice)).model

    def _run(self, work: Callable[[Server], Awaitable[_Result]]) -> _Result:
        async def with_server() -> _Result:
            async with Server(self._config) as server:
                return await work(server)

        async def until_cancelled() -> _Result:
            task, worker = asyncio.create_task(with_server()), get_current_worker()
            while not task.done():
                if worker.is_cancelled:
                    raise CancelledError  # and `asyncio.run` cancels the task
                await asyncio.wait([task], timeout=_CANCEL_POLL_S)
            return task.result()

        return asyncio.run(until_cancelled())
