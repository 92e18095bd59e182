"""The process that answers the bridge: `python -m dshw.harness.worker HOME BUILD`.

One thread reads the pipe, tools and hooks run on the event loop, and a feature that stores what the bridge reports has
a thread of its own, so none can hold up another.
"""

import asyncio
import faulthandler
import logging
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from dshw.base.errors import DshwError
from dshw.base.programs import restrict_search_path
from dshw.extension.hooks import AskBridge, Handler
from dshw.extension.tools import ToolContext
from dshw.harness.attach import follow_upgrade
from dshw.harness.bridge_files import bridge_build
from dshw.harness.channel import Channel
from dshw.harness.hook_table import HookTable
from dshw.harness.live_config import POLL_S, LiveConfig
from dshw.harness.refusal import refuse
from dshw.harness.status import forget_old_statuses
from dshw.harness.worker_log import redact_log_with, start_log
from dshw.redaction import Redactor

# A stuck worker, even inside C code, ends itself after this long, since its harness may be gone.
_STUCK_S = 60
_SHUTDOWN_S = 15

_Job = Callable[[dict[str, Any], AskBridge], Awaitable[object]]


class Worker:
    def __init__(self, home: Path, channel: Channel) -> None:
        self._home, self._channel = home, channel
        self._settings = LiveConfig()
        self._hooks = HookTable(home)
        self._handlers = self._hooks.connect(self._settings.config, self._tell)
        self._running: dict[int, asyncio.Task[None]] = {}
        self._stopping = asyncio.Event()

    async def serve(self) -> None:
        """Serve until the bridge disconnects or SIGTERM comes. Then store what was received, whatever follows."""
        loop = asyncio.get_running_loop()
        signal.signal(signal.SIGTERM, lambda *_: self._stop(loop))
        self._configure()
        threading.Thread(target=self._listen, args=(loop,), daemon=True).start()
        while not self._stopping.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), POLL_S)
            if self._settings.refresh() or self._hooks.is_stale():
                self._configure()
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)
        await asyncio.to_thread(self._hooks.close)

    def _configure(self) -> None:
        config, tools = self._settings.config, self._settings.tools
        redact_log_with(Redactor.from_config(config))
        self._hooks.configure(config)
        of_features = self._hooks.bridge_settings(self._settings.warnings)
        self._tell("configure", {"tools": tools.describe(), "hooks": self._hooks.describe(), **of_features})

    def _tell(self, method: str, params: object) -> None:
        self._channel.send(method=method, params=params)

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        loop_handlers: dict[str, Callable[[dict[str, Any]], None]] = {
            "tool": partial(self._start, self._run_tool),
            "hook": partial(self._start, self._run_hook),
            "cancel": self._cancel,
        }
        try:
            for message in self._channel.messages():
                method = message["method"]
                if method == "ping":
                    if not self._stopping.is_set():
                        faulthandler.dump_traceback_later(_STUCK_S, exit=True)
                    self._channel.send(method="pong")
                elif method in loop_handlers:
                    loop.call_soon_threadsafe(loop_handlers[method], message)
                elif method not in self._handlers:  # the bridge has a part for a feature that is not listed
                    continue
                elif "id" in message:
                    loop.call_soon_threadsafe(self._start, partial(_run_handler, self._handlers[method]), message)
                else:
                    self._handlers[method](message["params"])
        finally:
            self._stop(loop)

    def _stop(self, loop: asyncio.AbstractEventLoop) -> None:
        faulthandler.dump_traceback_later(_SHUTDOWN_S, exit=True)
        loop.call_soon_threadsafe(self._stopping.set)

    def _start(self, job: _Job, message: dict[str, Any]) -> None:
        id = message["id"]
        self._running[id] = task = asyncio.create_task(self._answer(job, id, message["params"]))
        task.add_done_callback(lambda _: self._running.pop(id))

    def _cancel(self, message: dict[str, Any]) -> None:
        if task := self._running.get(message["params"]["id"]):
            task.cancel()

    async def _answer(self, job: _Job, id: int, params: dict[str, Any]) -> None:
        async def ask_bridge(method: str, question: dict[str, Any]) -> Any:
            return await self._channel.ask(method, question | {"request": id})

        try:
            self._channel.send(id=id, result=await job(params, ask_bridge))
        except DshwError as error:
            self._channel.send(id=id, error=f"{error.code}: {error}")

    async def _run_tool(self, params: dict[str, Any], ask_bridge: AskBridge) -> object:
        workspace = Path(params["workspace"]) if params.get("workspace") else None
        config = self._settings.config
        call = ToolContext(self._home, config, workspace, params.get("session"), params.get("call_id"), ask_bridge)
        return await self._settings.tools.run(params["name"], params.get("arguments"), call)

    async def _run_hook(self, params: dict[str, Any], ask_bridge: AskBridge) -> object:
        return await self._hooks.run(params["kind"], params["event"], ask_bridge)


async def _run_handler(handler: Handler, params: dict[str, Any], _: AskBridge) -> object:
    try:
        return await asyncio.to_thread(handler, params)
    except Exception as error:
        logging.exception("A request of the bridge failed.")
        raise DshwError("hook_crashed", "The check failed. See worker.log.") from error


def main() -> None:
    channel = Channel.from_stdio()
    restrict_search_path()
    start_log()
    home, build = Path(sys.argv[1]), next(iter(sys.argv[2:]), None)
    try:
        follow_upgrade(home)  # before refusing an old bridge, so that the harness's next start has the new one
    except DshwError as error:
        logging.warning("The copy of the bridge was not renewed. %s", error)
    if build != bridge_build():
        refuse(channel, build)
    forget_old_statuses()
    loop = asyncio.new_event_loop()
    loop.run_until_complete(Worker(home, channel).serve())
    os._exit(0)  # without waiting for threads that cancelled tools have left behind


if __name__ == "__main__":
    main()
