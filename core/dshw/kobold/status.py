"""The state of the server, for the pane and `dshw kobold status`. Reading it never starts anything."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, Literal

from msgspec import Struct

from dshw.base import processes
from dshw.base.errors import DshwError, Problem, problem
from dshw.kobold.api import Info, ServerActivity, is_loading
from dshw.kobold.server import Server, no_model
from dshw.kobold.stall_detector import StallDetector
from dshw.kobold.store import Launch, ServerJob
from dshw.llm.errors import ModelError

State = Literal["unconfigured", "stopped", "loading", "ready", "busy", "stalled", "failed"]

_BUSY_S, _IDLE_S = 0.5, 5  # between looks


class Status(Struct, kw_only=True):
    state: State
    url: str | None = None
    owned: bool = False
    can_launch: bool = False
    info: Info | None = None
    queue: int | None = None
    tokens_per_s: float | None = None
    memory_bytes: int | None = None  # of the whole process tree, if it is ours
    stop_behavior: str | None = None
    idle_stop_s: float | None = None
    waited_s: float | None = None  # how long it has been loading, or without progress
    pid: int | None = None
    problem: Problem | None = None
    warnings: list[Problem] = []
    jobs: list[ServerJob] = []

    def to_json(self) -> dict[str, Any]:
        return {
            "state": self.state,
            "owned": self.owned,
            "model": self.info and self.info.model,
            "url": self.url,
            "server": self.info and self.info.kind,
            "pid": self.pid,
            "context_size": self.info and self.info.context,
            "vision": self.info and self.info.vision,
            "queue": self.queue,
            "tokens_per_s": self.tokens_per_s,
            "memory_bytes": self.memory_bytes,
            "idle_stop_in_s": self.idle_stop_s,
            "error": self.problem and self.problem.to_json(),
            "warnings": [warning.to_json() for warning in self.warnings],
        }


class Monitor:
    """Reads a server's status. Keep one for repeated reads, since it remembers when the server last made progress."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._stalls = StallDetector(server.log)

    async def follow(self) -> AsyncIterator[Status]:
        """Yield the status for ever. An idle server is asked seldom, but a job or a launch by dshw shows at once."""
        while True:
            version = self._version()
            try:
                status = await self.look()
            except DshwError as error:
                status = Status(state="failed", problem=error.problem)
            yield status
            for _ in range(1 if status.state in ("busy", "loading") else round(_IDLE_S / _BUSY_S)):
                await asyncio.sleep(_BUSY_S)
                if self._version() != version:
                    break

    def _version(self) -> int | None:
        with suppress(DshwError):  # a look reports it
            return self._server.records.version()
        return None

    async def look(self) -> Status:
        server = self._server
        launch = server.records.launch()
        status = Status(state="stopped", url=server.endpoint.origin, owned=launch.ours, can_launch=server.can_launch)
        status.jobs = server.records.jobs()
        tree = launch.tree()
        if status.owned:
            status.pid, status.memory_bytes = tree[0].pid if tree else None, processes.resident_bytes(tree)
            status.stop_behavior = "never" if launch.pinned and launch.stop_behavior == "exit" else launch.stop_behavior
            status.warnings = launch.warnings + server.log.warnings()
        try:
            status.info = await server.api.identify()
            activity = await server.api.activity(status.info.kind)
        except ModelError as error:
            _add_silence(status, launch, error)
        else:
            self._add_activity(status, activity, self._stalls.quiet_s(activity, status.jobs, tree))
        if status.state == "ready" and status.stop_behavior == "idle" and launch.supervisor and launch.supervisor.alive:
            status.idle_stop_s = max(0, launch.used_at + launch.idle_s - time.time())
        return status

    def _add_activity(self, status: Status, activity: ServerActivity, quiet_s: float) -> None:
        running = [job for job in status.jobs if job.running]
        speeds = [*(job.tokens_per_s for job in running), activity.tokens_per_s, *(j.tokens_per_s for j in status.jobs)]
        status.queue, status.tokens_per_s = activity.queue, next(filter(None, speeds), None)
        if not activity.busy and running:
            quiet_s = min(quiet_s, time.time() - running[-1].began_at)
        if status.info and status.info.model is None:
            status.state, status.problem = "failed", no_model().problem
        elif not (activity.busy or running):
            status.state = "ready"
        elif quiet_s > self._server.settings.stall_s:
            status.state, status.waited_s = "stalled", quiet_s
        else:
            status.state = "busy"


def _add_silence(status: Status, launch: Launch, error: ModelError) -> None:
    absent = error.code in ("SERVER_NOT_RUNNING", "TRANSPORT")
    if is_loading(error) or (absent and status.owned and launch.phase != "stopping"):
        status.state = "loading"
        status.waited_s = time.time() - launch.launched_at if launch.phase == "loading" else None
    elif error.code == "TIMEOUT":
        status.state, status.problem = "stalled", problem("stalled", "The server does not answer status requests.")
    elif not absent:
        status.state, status.problem = "failed", error.problem
    elif launch.problem:
        status.state, status.problem = "failed", launch.problem
