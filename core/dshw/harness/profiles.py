"""The profile commands that need to know of our own rows."""

import shutil
from pathlib import Path

from dshw.base.errors import DshwError, UsageError
from dshw.base.files import write_whole
from dshw.cordis.patch import PATCH_NAME
from dshw.cordis.profiles import STOCK, Profile
from dshw.harness.attach import BRIDGE_ROW, SKILLS_ROW, apply, bridge_row, plan_attach
from dshw.plugins import profiles
from dshw.plugins.findings import Finding, Report, advice
from dshw.plugins.package import Package
from dshw.redaction import Redactor
from dshw.settings import Config


def export_profile(home: Path, name: str, config: Config) -> tuple[str, list[Finding]]:
    return profiles.exported(home, name, Redactor.from_config(config), leave_out=(BRIDGE_ROW, SKILLS_ROW))


def export_profile_to(path: Path, home: Path, name: str, config: Config) -> Report:
    text, notes = export_profile(home, name, config)
    write_whole(path, [text.encode()])
    return Report(notes, {"name": name, "path": str(path.absolute())})


def dev_profile(home: Path, plugin: Path, config: Config, name: str | None = None, app: str = "web") -> Report:
    """A new profile with one of the stock apps, this plugin linked in and no other, and dshw attached."""
    if app not in STOCK:
        raise UsageError(
            "no_app", "There is no app {app!r}. Choose from: {choices}.", app=app, choices=", ".join(STOCK)
        )
    if name in STOCK:  # which may have no folder yet
        raise UsageError("bad_name", "{name} is one of the harness's own profiles. Choose another name.", name=name)
    package = Package(plugin)
    if fault := next((each for each in package.findings if each.severity == "error"), None):
        raise DshwError("bad_plugin", "The harness would not load {path}. {why}", path=str(plugin), why=fault.problem)
    name = name or f"dev-{package.name.rpartition('/')[2].removeprefix('dsh-')}"
    profile = Profile(name, (*STOCK[app], package.name), {package.name: f"link:{package.folder}"})
    folder = profiles.create(home, profile, {package.name: package.folder})
    try:
        if not bridge_row(home / PATCH_NAME):
            apply(home, plan_attach(home, name))
    except BaseException:
        shutil.rmtree(folder)
        raise
    off = (
        []
        if config.capture.enabled
        else [advice("capture_off", "Capture is off: the settings say capture.enabled: false.")]
    )
    return Report(off, {"name": name, "path": str(folder), "start": f"dsh --profile {name}"})
