"""Changes the model: by launching llama-server again, or through KoboldCpp's admin API.

That says `success` whether or not the new one loads.
"""

import asyncio
import re
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from dshw.kobold import kcpps, llama_server
from dshw.kobold.api import Info
from dshw.kobold.server import Server
from dshw.kobold.store import Launch
from dshw.llm.errors import ModelError

_POLL_S = 0.1


async def choices(server: Server) -> list[str]:
    launch = server.records.launch()
    if launch.ours and launch.kind == "llama-server":
        return llama_server.choices(kcpps.configured(server.settings), Path(launch.folder))
    if not (await server.api.identify()).admin:
        wording = "Swapping needs a KoboldCpp with admin and admindir, or a llama-server that dshw launched."
        raise ModelError("no_admin", wording)
    if not (found := await server.api.swap_choices(server.admin_password)):  # its answer to a wrong password too
        wording = "The server offers no models. Check its admindir, and its admin password in ${name}."
        raise ModelError("no_admin", wording, name=server.settings.admin_password_env)
    return found


async def swap(server: Server, choice: str) -> Info:
    """Swap the model and return what is loaded afterwards. If a config fails, KoboldCpp goes back to its first one."""
    launch = server.records.launch()
    if launch.ours and launch.kind == "llama-server":
        return await _relaunch(server, launch, choice)
    _refuse_if_it_opens_the_server(server, choice)
    before, wanted = await server.api.identify(), _wanted(server, choice)
    uptime = (await server.api.perf()).uptime
    server.mark_used()
    if not await server.api.request_swap(choice, server.admin_password):
        raise ModelError("swap_failed", "The server does not offer {choice}.", choice=choice)
    try:
        async with asyncio.timeout(server.settings.start_timeout_s):
            after = await _after_restart(server, uptime)
    except TimeoutError:
        raise ModelError("start_timeout", "The server did not come back with {choice}.", choice=choice) from None
    if wanted:
        model, context = wanted
        failed = not str(after.model).endswith(model) or (after.context or 0) < context
    else:
        failed = after == before and choice not in ("initial_model", "unload_model")
    if failed:
        wording = "After the swap to {choice} the server has {model}. Its log says whether the file failed to load."
        raise ModelError("swap_failed", wording, choice=choice, model=str(after.model))
    with server.records.editing() as launch:
        launch.swapped_to = choice
    return after


async def _relaunch(server: Server, launch: Launch, choice: str) -> Info:
    """Launch llama-server with another model. If that does not load, the one before comes back."""
    if choice not in await choices(server):
        raise ModelError("swap_failed", "The server does not offer {choice}.", choice=choice)
    await server.stop()
    try:
        return await server.start(launch.pinned, choice)
    except ModelError as error:
        await server.start(launch.pinned, launch.swapped_to)
        raise ModelError("swap_failed", "{choice} did not load: {why}", choice=choice, why=error.problem) from error


async def _after_restart(server: Server, uptime: float) -> Info:
    """Wait for the new model. The old one answers for a moment, so wait for silence or a younger process."""
    restarted, ours = False, server.records.launch().ours
    while True:
        await asyncio.sleep(_POLL_S)
        if ours and not server.mark_used().ours:
            raise ModelError(
                "server_died", "The server ended during the swap. The log is {log}", log=str(server.log.path)
            )
        with suppress(ModelError):
            if (await server.api.perf()).uptime < uptime or restarted:
                return await server.api.identify()
            continue
        restarted = True


def _refuse_if_it_opens_the_server(server: Server, choice: str) -> None:
    """Raise if the swap would open the server to the network.

    Unlike a launch, it reads the user's files uncorrected.
    """
    launch = server.records.launch()
    if not launch.ours or choice in ("initial_model", "unload_model"):
        return
    launched = kcpps.read(server.records.copy_path)
    base = Path(launch.folder, str(launched.get("baseconfig") or ""))
    for path in (base, Path(launch.folder, str(launched.get("admindir", "")), choice)):
        is_settings = path.suffix.lower() in (".kcpps", ".kcppt") and path.is_file()
        if is_settings and (keys := kcpps.opened_by_a_swap(kcpps.read(path))):
            wording = "{path} sets {key}, which would let other machines use the server. Remove it, and swap again."
            raise ModelError("open_to_network", wording, path=str(path), key=keys[0])


def _wanted(server: Server, choice: str) -> tuple[str, int] | None:
    """Return the model and the least context that `choice` asks for, or None if they cannot be known."""
    if choice.lower().endswith(".gguf"):
        return _stem(choice), 0
    launch = server.records.launch()
    if not (choice.lower().endswith(".kcpps") and launch.ours):
        return None
    values = kcpps.read(Path(launch.folder, str(kcpps.read(server.records.copy_path).get("admindir", "")), choice))
    context = values.get("contextsize")
    return _stem(kcpps.model_file(values)), context if isinstance(context, int) else 0


def _stem(path: str) -> str:
    """Return the name that KoboldCpp gives a model file. `PureWindowsPath` takes either kind of slash."""
    return re.sub(r"[^\w.-]", "", PureWindowsPath(path).stem)
