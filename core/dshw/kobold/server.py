"""Finds the server at the configured address, launches it if need be, and stops it if dshw launched it."""

import asyncio
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

from dshw.base import jsontext, processes
from dshw.base.errors import DshwError, Problem, reason
from dshw.base.paths import create_private
from dshw.base.processes import ProcessId
from dshw.base.programs import find_program
from dshw.kobold import cleanup, kcpps, llama_server
from dshw.kobold.api import Api, Info, is_loading
from dshw.kobold.log import Log, port_in_use
from dshw.kobold.password import generated_password, launched_password
from dshw.kobold.store import Launch, ServerStore, listening_host
from dshw.llm.client import Client
from dshw.llm.endpoint import Endpoint
from dshw.llm.errors import ModelError
from dshw.redaction import Redactor
from dshw.secrets.context import for_session
from dshw.settings import Config
from dshw.settings.loading import config_path

DEFAULT_URL = "http://127.0.0.1:5001"
_POLL_S = 0.05
_STOP_TIMEOUT_S = 30
_RELOAD_BEGINS_S = 10  # until then, a KoboldCpp that was asked to reload may still answer without a model


def failure(fault: Problem) -> ModelError:
    return ModelError(fault.code, fault.template, **fault.params)


def find_server_program(exe_path: str) -> str | None:
    return find_program(kcpps.located(exe_path)) or find_program(exe_path)


class Server:
    """A connection to the local model's server, for `async with`. Many processes may have one to the same address."""

    def __init__(
        self,
        config: Config,
        base_url: str | None = None,
        on_launch: Callable[[list[Problem]], None] | None = None,
        *,
        session: str | None = None,
        call_id: str | None = None,
    ) -> None:
        """`on_launch` is called at each launch, with the warnings about the `.kcpps` file.

        `session` and `call_id` name the agent's tool call that the jobs are for.
        """
        self._on_launch, self.session, self.call_id = on_launch, session, call_id
        self._config = config
        self.settings = settings = config.kobold
        if not (base_url or settings.configured):
            raise ModelError("not_configured", "No local model is set up. Set kobold.exe_path or kobold.base_url.")
        self.endpoint = Endpoint(base_url or settings.base_url or DEFAULT_URL, settings.model, settings.password_env)
        self._host = listening_host(self.endpoint)
        self.can_launch = bool(settings.exe_path) and self.endpoint.on_this_machine
        self.records = ServerStore.at(self.endpoint)
        self.client = Client(
            self.endpoint,
            timeout_s=settings.timeout_s,
            retry_on={"busy"},
            fallback_key=self.file_secret("password"),
            known_key=partial(launched_password, self.records),
        )
        self.api = Api(self.client)
        self._redactor = Redactor.from_config(config)
        self.log = Log(self.records.log_path, self._redactor)

    @property
    def redactor(self) -> Redactor:
        return for_session(self._redactor)

    async def __aenter__(self) -> Self:
        with suppress(DshwError):  # whatever is done next reports a store that cannot be used
            await asyncio.to_thread(cleanup.catch_up, self.records, self._config, self._redactor)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.client.aclose()
        self.records.store.close()

    def file_secret(self, key: str) -> str | None:
        """Return a password from the `.kcpps` file, but only for a server on this machine."""
        return kcpps.secret(self.settings, key) if self.endpoint.on_this_machine else None

    @property
    def admin_password(self) -> str | None:
        return os.environ.get(self.settings.admin_password_env) or self.file_secret("adminpassword")

    def password_for_others(self) -> str:
        """Return the generated password that the server has, or will have once launched. Raise if it gets none."""
        running = launched_password(self.records)
        with self.records.editing() as launch:
            if running or (not launch.ours and self.can_launch and self._generates_password):
                password = generated_password()
                if running in (None, password):  # or it is the user's own
                    return password
        wording = "dshw has made no password for {url}. It makes one only as it launches a server that has none."
        raise ModelError("no_password", wording, url=self.endpoint.origin)

    @property
    def _own_password(self) -> str | None:
        return self.endpoint.key or self.file_secret("password")

    @property
    def _generates_password(self) -> bool:
        return self.settings.generate_password and not self._own_password

    def may_limit_answers(self) -> bool:
        """Whether KoboldCpp may have a limit of its own on answers. Only its settings file can show that it has not."""
        launch = self.records.launch()
        known = self.endpoint.on_this_machine and (launch.ours or self.settings.kcpps_path)
        with suppress(DshwError):
            if known and launch.swapped_to in (None, "initial_model"):
                values = kcpps.read(self.records.copy_path) if launch.ours else kcpps.configured(self.settings)
                return kcpps.limits_answers(values)
        return True

    async def ready(self) -> Info:
        """Wait until a model answers, launching the server first if the settings allow."""
        info = await self._reach(may_launch=self.settings.auto_start, pin=False)
        may_reload = info.empty and self.settings.auto_start and self.records.launch().swapped_to != "unload_model"
        return _with_model(await self._reload(info) if may_reload else info)

    async def start(self, pin: bool = False, model: str | None = None) -> Info:
        """Launch the server if need be, and wait for its model.

        `pin` keeps it up under `stop_behavior: exit`, for a caller that is about to end. `model` is a file for
        llama-server to load in place of the configured one.
        """
        info = await self._reach(may_launch=True, pin=pin, model=model)
        return _with_model(await self._reload(info) if info.empty else info)

    async def stop(self) -> bool:
        """Stop the server and wait until no process is left. Return False if nothing was running."""
        with self.records.editing() as launch:
            if ours := launch.ours:
                launch.phase = "stopping"
                self._ensure_supervisor(launch)
            else:
                launch.phase, launch.problem = "stopped", None
        if not ours:
            await self._refuse_if_external()
            return False
        deadline = time.monotonic() + _STOP_TIMEOUT_S
        while any(process and process.alive for process in (launch.server, launch.supervisor)):
            if time.monotonic() > deadline:
                raise ModelError("stop_failed", "The server did not stop. The log is {log}", log=str(self.log.path))
            await asyncio.sleep(_POLL_S)
        return True

    async def restart(self) -> Info:
        await self.stop()
        return await self.start()

    def mark_used(self, pin: bool = False) -> Launch:
        """Count this process among the server's users, and pass the stop settings on to its supervisor."""
        with self.records.editing() as launch:
            me = processes.this_process()
            launch.users = [me, *(user for user in launch.users if user != me and user.alive)]
            launch.stop_behavior, launch.idle_s = self.settings.stop_behavior, self.settings.idle_stop_minutes * 60
            launch.used_at, launch.pinned = time.time(), launch.pinned or pin
            self._ensure_supervisor(launch)
        return launch

    async def _reach(self, may_launch: bool, pin: bool, model: str | None = None) -> Info:
        launch, awaited = self.mark_used(pin), False
        deadline = time.monotonic() + self.settings.start_timeout_s + _STOP_TIMEOUT_S
        while True:
            if launch.phase in ("loading", "stopping") and launch.ours:
                awaited = awaited or launch.phase == "loading"
            elif awaited and not launch.ours:
                raise failure(launch.problem) if launch.problem else self._stopped_meanwhile(launch)
            else:
                try:
                    return await self.api.identify()
                except ModelError as error:
                    absent = error.code == "SERVER_NOT_RUNNING"
                    # Ours is silent while it swaps models, or in the moment before its supervisor sees that it died.
                    if not (is_loading(error) or (launch.ours and (absent or error.code == "TRANSPORT"))):
                        if not (absent and may_launch and self.can_launch):
                            raise (self._not_running() if absent else error) from None
                        awaited = self._launch(pin, model)
            if time.monotonic() > deadline:
                raise ModelError("start_timeout", "{url} is still loading its model.", url=self.endpoint.origin)
            await asyncio.sleep(_POLL_S)
            launch = self.records.launch()

    async def _reload(self, info: Info) -> Info:
        """Have a KoboldCpp load the model that it has unloaded, as `adminunloadtimeout` makes it do when idle."""
        if not info.admin:
            return info
        with self.records.editing() as launch:  # of several callers, one asks
            if first := time.time() > launch.reloaded_at + _RELOAD_BEGINS_S:
                launch.reloaded_at = time.time()
            if not launch.ours or launch.swapped_to == "unload_model":
                launch.swapped_to = None
        try:
            if first and not await self.api.request_swap(launch.swapped_to or "initial_model", self.admin_password):
                return info
            return await self._reloaded(launch.reloaded_at)
        finally:
            if first:
                with self.records.editing() as launch:
                    launch.reloaded_at = 0

    async def _reloaded(self, asked_at: float) -> Info:
        went_silent = False
        while time.time() < asked_at + self.settings.start_timeout_s:
            await asyncio.sleep(_POLL_S)
            try:
                info = await self.api.identify()
            except ModelError as error:
                if error.code == "AUTH":  # any other fault may be that of a server that is ending or starting
                    raise
                went_silent = True
            else:
                if info.model or went_silent or time.time() > asked_at + _RELOAD_BEGINS_S:
                    return info
        raise ModelError("start_timeout", "{url} is still loading its model.", url=self.endpoint.origin)

    def _launch(self, pin: bool, model: str | None) -> bool:
        """Launch the server. Return False if another caller was first, which the store's lock decides."""
        with self.records.editing() as launch:
            if launch.ours:
                return False
            launch.server = launch.supervisor = launch.problem = None
            launch.cleaned, launch.swapped_to = False, model
            try:
                self._prepare(launch)
            except DshwError as error:
                launch.phase, launch.problem = "failed", error.problem
                cleanup.clean_server_files(self.records, launch, self.log)
            else:
                launch.phase, launch.pinned, launch.launched_at = "loading", pin, time.time()
                launch.load_by = launch.launched_at + self.settings.start_timeout_s
                self._start_supervisor(launch)
        if self._on_launch and launch.phase == "loading":
            self._on_launch(launch.warnings)
        return True

    def _prepare(self, launch: Launch) -> None:
        exe_path, port = self.settings.exe_path or "", self.endpoint.port
        exe = find_server_program(exe_path)
        if not exe:
            wording = "{path} is missing or may not be run. Check kobold.exe_path and the file's permissions."
            raise DshwError("bad_exe", wording, path=exe_path)
        values = kcpps.configured(self.settings)
        launch.url = self.endpoint.base_url
        launch.folder = str(kcpps.located(self.settings.kcpps_path or exe).parent)
        plan = self._plan_llama_server if llama_server.is_named(exe_path) else self._plan_koboldcpp
        files = plan(launch, exe, values) | {self.records.log_path: b""}
        launch.command += ["--host", self._host, "--port", str(port)]  # last, so that they win
        try:  # KoboldCpp itself would find out only after loading the model
            family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
            socket.create_server((self._host, port), family=family).close()
        except OSError as error:
            raise failure(port_in_use(port)) from error
        try:
            self.records.key_path.unlink(missing_ok=True)  # an earlier server's, if its supervisor was killed
            for path, content in files.items():
                create_private(path)
                path.write_bytes(content)
        except OSError as error:
            raise DshwError("start_failed", "Cannot write {path}: {why}", path=str(path), why=reason(error)) from error

    def _plan_koboldcpp(self, launch: Launch, exe: str, values: kcpps.Kcpps) -> dict[Path, bytes]:
        """Set the launch's command, and return the files that it needs."""
        if self.settings.args:  # they would get past the corrections
            raise DshwError("bad_config", "kobold.args is for llama-server. Put KoboldCpp's in its .kcpps file.")
        files = {}
        if self._generates_password:
            password = generated_password()  # for the admin API too, through which a page could swap the model
            values = values | {"password": password, "adminpassword": values.get("adminpassword") or password}
            files[self.records.key_path] = password.encode()
        copy = kcpps.corrected(values, self.endpoint, self._host, self.endpoint.port, self.admin_password)
        launch.kind, launch.warnings = "koboldcpp", list(kcpps.warnings(values))
        launch.command = [exe, "--config", str(self.records.copy_path), "--skiplauncher"]
        return files | {self.records.copy_path: jsontext.dumps(copy)}

    def _plan_llama_server(self, launch: Launch, exe: str, values: kcpps.Kcpps) -> dict[Path, bytes]:
        arguments = llama_server.arguments(values, Path(launch.folder), launch.swapped_to)
        launch.kind, launch.warnings, launch.command = "llama-server", [], [exe, *arguments, *self.settings.args]
        if not (key := generated_password() if self._generates_password else self._own_password):
            return {}
        launch.command += ["--api-key-file", str(self.records.key_path)]
        return {self.records.key_path: key.encode(errors="replace")}

    def _ensure_supervisor(self, launch: Launch) -> None:
        """Start a new supervisor if the last one was killed."""
        if not (launch.supervisor and launch.supervisor.alive) and launch.ours:
            self._start_supervisor(launch)

    def _start_supervisor(self, launch: Launch) -> None:
        command = [sys.executable, "-P", "-X", "utf8", "-m", "dshw.kobold.supervisor", self.records.address]
        command.append(str(config_path()))
        env = os.environ | {"DSHW_DIR": str(self.records.store.path.parent)}  # ours may be relative
        create_private(self.log.path)
        with self.log.path.open("ab") as output:
            supervisor = processes.spawn(command, self.records.folder, output, env)
        launch.supervisor = ProcessId.of(supervisor.pid)
        threading.Thread(target=supervisor.wait, daemon=True).start()  # or it would stay as a zombie while we run

    async def _refuse_if_external(self) -> None:
        try:
            await self.api.identify()
        except ModelError as error:
            if error.code == "SERVER_NOT_RUNNING":
                return
        wording = "dshw did not start the server at {url}, so it leaves it running."
        raise ModelError("not_ours", wording, url=self.endpoint.origin)

    def _stopped_meanwhile(self, launch: Launch) -> ModelError:
        if launch.phase == "stopped":
            return ModelError("ABORTED", "The server was stopped while it was loading.")
        return failure(self.log.why_it_did_not_start(None, self.endpoint.port))

    def _not_running(self) -> ModelError:
        if self.can_launch:
            wording = "Nothing answers at {url}, and kobold.auto_start is off. Run: dshw kobold start"
        elif self.endpoint.on_this_machine:
            wording = "Nothing answers at {url}. Start the server, or set kobold.exe_path so that dshw can."
        else:
            wording = "Nothing answers at {url}. Start the server on that machine."
        return ModelError("SERVER_NOT_RUNNING", wording, url=self.endpoint.origin)


def no_model() -> ModelError:
    return ModelError("no_model", "The server is running but has no model loaded. Load one, or restart it.")


def _with_model(info: Info) -> Info:
    if info.model is None:
        raise no_model()
    return info
