"""`profile dev`: a profile in which to try a plugin, which is reloaded whenever it is saved."""

import asyncio
import shutil
from pathlib import Path

import yaml

from dshw.analysis.export.bundle import gather_bundle
from dshw.base.errors import DshwError, UsageError
from dshw.base.files import write_whole
from dshw.cordis.patch import PATCH_NAME
from dshw.cordis.profiles import STOCK, Profile
from dshw.harness.attach import apply, bridge_row, plan_attach
from dshw.launcher.temporary_home import private_folder
from dshw.plugins.findings import CheckReport, advice, note
from dshw.plugins.package import Package
from dshw.plugins.profiles import OBSERVER_ROW, create
from dshw.redaction import Redactor
from dshw.sessions.logs import LogHome
from dshw.settings import Config

_OBSERVER = Path(__file__).with_name("observer.mjs")


async def dev_profile(
    home: Path, plugin: Path, config: Config, name: str | None = None, app: str = "web", recording: str | None = None
) -> CheckReport:
    """Create a profile with one of the stock apps, with only this plugin linked in, and with dshw attached.

    With a `recording`, which is a session or a file, that answers in place of a model.
    """
    if app not in STOCK:
        raise UsageError(
            "no_app", "There is no app {app!r}. Choose from: {choices}.", app=app, choices=", ".join(STOCK)
        )
    if name in STOCK:  # which may have no folder yet
        raise UsageError("bad_name", "{name} is one of the harness's own profiles. Choose another name.", name=name)
    package = await asyncio.to_thread(Package, plugin)
    if fault := next((each for each in package.findings if each.severity == "error"), None):
        raise DshwError("bad_plugin", "The harness would not load {path}. {why}", path=str(plugin), why=fault.problem)
    name = name or f"dev-{package.name.rpartition('/')[2].removeprefix('dsh-')}{'-recorded' if recording else ''}"
    profile = Profile(name, (*STOCK[app], package.name), {package.name: f"link:{package.folder}"})
    folder = create(home, profile, {package.name: package.folder})
    try:
        entries = _entries(package.folder, app)
        if recording:
            entries += await _answers_from(LogHome(home, config=config), recording, folder, package.folder, app)
        write_whole(folder / _OBSERVER.name, [_OBSERVER.read_bytes()])
        write_whole(folder / PATCH_NAME, [yaml.safe_dump(entries, allow_unicode=True, sort_keys=False).encode()], True)
        if not bridge_row(home / PATCH_NAME):
            apply(home, plan_attach(home, name))
    except BaseException:
        shutil.rmtree(folder)
        raise
    notes = []
    if recording:
        said = "Whatever you type, the recording answers. Only the plugin's own tools really run."
        notes.append(note("recorded", said))
    if not config.capture.enabled:
        notes.append(advice("capture_off", "Capture is off: the settings say capture.enabled: false."))
    return CheckReport(notes, {"name": name, "path": str(folder), "start": f"dsh --profile {name}"})


def _entries(plugin: Path, app: str) -> list[dict[str, object]]:
    observer = {"id": OBSERVER_ROW, "name": f"./{_OBSERVER.name}", "config": {"folder": str(plugin)}}
    # The harness matches what it ignores, such as node_modules, against paths that start at `base`.
    reloader = {"id": "hmr", "disabled": False, "config": {"base": f"{plugin.as_uri()}/", "root": ["."]}}
    return [{"insert": [observer]}, *([] if app == "headless" else [reloader])]  # which starts anew for each task


async def _answers_from(home: LogHome, recording: str, folder: Path, plugin: Path, app: str) -> list[dict[str, object]]:
    """Return the entries that serve a recording. The profile keeps a copy of its text, so that is redacted first."""
    from dshw.replay.serving import recorded_model  # noqa: PLC0415 (slow to import)

    bundle = await asyncio.to_thread(gather_bundle, home, recording, Redactor.from_config(home.config))
    with private_folder() as scratch:
        write_whole(redacted := scratch / "recording.zip", [bundle.packed()])
        return await recorded_model(home, redacted, folder, [plugin], app)
