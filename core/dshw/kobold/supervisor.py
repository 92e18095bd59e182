"""The small process that launches one server, watches it and stops it. Nothing else ever signals a server.

It outlives whoever asked for the launch, so `idle` works with nothing open and `exit` works after a crash.
A new supervisor takes over from one that was killed.
"""

import asyncio
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from dshw.base import processes
from dshw.base.errors import DshwError, Problem, problem, reason
from dshw.base.processes import ProcessId
from dshw.kobold.api import Api
from dshw.kobold.cleanup import clean_server_files
from dshw.kobold.exposure import exposure
from dshw.kobold.log import Log
from dshw.kobold.password import launched_password
from dshw.kobold.store import Launch, ServerStore
from dshw.llm.client import Client
from dshw.llm.endpoint import Endpoint
from dshw.llm.errors import ModelError
from dshw.redaction import Redactor
from dshw.settings.loading import load_config

_LOADING_TICK_S = 0.05
_TICK_S = 0.25
_LOOK_EVERY_S = 5


class Supervisor:
    """Launches one server, or takes over a running one, and watches it until it ends or should stop."""

    def __init__(self, records: ServerStore, redactor: Redactor) -> None:
        self._records = records
        self._log = Log(records.log_path, redactor)
        self._child: subprocess.Popen[bytes] | None = None  # None if we took over
        self._tree: list[psutil.Process] = []
        self._marker: object = 0
        self._next_look = self._next_port_check = 0.0
        self._told_to_stop = False

    def stop(self) -> None:
        self._told_to_stop = True

    async def run(self) -> None:
        with self._records.editing() as launch:
            if launch.phase == "loading" and not launch.server:
                self._spawn(launch)
        fault = launch.problem
        if (server := launch.server) and (self._child or server.alive):
            try:  # llama-server shows its activity only to those who have its password
                async with Client(Endpoint(launch.url), fallback_key=launched_password(self._records)) as client:
                    fault = await self._watch(server, Api(client), client.endpoint.port)
            finally:
                processes.stop_group(server.pid, server.tree() or self._tree)
        if self._child:
            self._child.poll()
        with self._records.editing() as launch:
            clean_server_files(self._records, launch, self._log)
            launch.phase, launch.problem, launch.server = "failed" if fault else "stopped", fault, None

    def _spawn(self, launch: Launch) -> None:
        # A release unpacks itself into the temp folder at each start, and leaves that behind if it is killed.
        self._records.unpack_folder.mkdir(exist_ok=True)
        env = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self._records.unpack_folder))
        env |= {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", "PYTHONIOENCODING": "utf-8"}
        try:
            with self._log.path.open("ab") as output:
                self._child = processes.spawn(launch.command, Path(launch.folder), output, env)
            launch.server = ProcessId.of(self._child.pid)
        except OSError as error:
            launch.problem = problem("bad_exe", "Cannot run {path}: {why}", path=launch.command[0], why=reason(error))

    async def _watch(self, server: ProcessId, api: Api, port: int) -> Problem | None:
        """Wait until the server has ended or should be stopped. Return the problem, if there is one."""
        loading = True
        while not self._told_to_stop:
            self._log.blank_passwords()  # which a swap prints again
            if time.monotonic() > self._next_port_check:  # again and again, since a swap brings other settings
                self._next_port_check = time.monotonic() + _LOOK_EVERY_S
                if fault := exposure(server.tree()):
                    return fault
            with suppress(DshwError):  # a store that is locked or full for now is no reason to abandon the server
                launch = self._records.launch()
                loading = launch.phase == "loading"
                if launch.phase == "stopping" or launch.server != server:
                    return launch.problem
                if not server.alive:
                    code = self._child.wait() if self._child else None
                    return self._log.why_it_did_not_start(code, port) if loading else self._log.why_it_died(code)
                await (self._check_loaded(api, launch) if loading else self._check_used(api, launch))
                self._decide(launch)
            await asyncio.sleep(_LOADING_TICK_S if loading else _TICK_S)
        return None

    async def _check_loaded(self, api: Api, seen: Launch) -> None:
        with suppress(ModelError):
            await api.check_loaded(seen.kind)
            self._tree = seen.tree()
            fault = exposure(self._tree)
            with self._records.editing() as launch:
                if fault:
                    launch.phase, launch.problem = "stopping", fault
                elif launch.phase == "loading":
                    launch.phase, launch.used_at = "up", time.time()

    async def _check_used(self, api: Api, launch: Launch) -> None:
        """Note use by other programs and by the server's own web page, which do not tell us of it."""
        if launch.stop_behavior != "idle" or time.time() < min(self._next_look, launch.used_at + launch.idle_s - 1):
            return
        self._next_look = time.time() + _LOOK_EVERY_S
        with suppress(ModelError):
            activity = await api.activity(launch.kind)
            if activity.busy or activity.marker != self._marker:
                with self._records.editing() as fresh:
                    fresh.used_at = time.time()
            self._marker = activity.marker

    def _decide(self, seen: Launch) -> None:
        """Mark the server as stopping if it loads too slowly or nobody needs it."""
        if not (_too_slow(seen) or (_unwanted(seen) and not any(job.running for job in self._records.jobs()))):
            return
        with self._records.editing() as launch:  # asked again under the lock, since a call may just have come
            if _too_slow(launch):
                wording = "The server did not load in {seconds:.0f} s. Raise kobold.start_timeout_s. The log is {log}"
                seconds = launch.load_by - launch.launched_at
                launch.phase = "stopping"
                launch.problem = problem("start_timeout", wording, seconds=seconds, log=str(self._log.path))
            elif _unwanted(launch):
                launch.phase = "stopping"


def _too_slow(launch: Launch) -> bool:
    return launch.phase == "loading" and time.time() > launch.load_by


def _unwanted(launch: Launch) -> bool:
    if launch.stop_behavior == "exit":
        return not launch.pinned and not any(user.alive for user in launch.users)
    return launch.stop_behavior == "idle" and launch.phase == "up" and time.time() > launch.used_at + launch.idle_s


def main(address: str, config_file: str) -> None:
    try:
        redactor = Redactor.from_config(load_config(Path(config_file)))
    except DshwError:  # broken settings must not leave the server without a supervisor
        redactor = Redactor()
    supervisor = Supervisor(ServerStore(address), redactor)
    signal.signal(signal.SIGTERM, lambda *_: supervisor.stop())  # as at shutdown, which must leave no password behind
    asyncio.run(supervisor.run())


if __name__ == "__main__":
    main(*sys.argv[1:])
