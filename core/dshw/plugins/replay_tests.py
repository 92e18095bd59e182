"""A plugin's replay tests: the bundles in its `test/replays`, played again with the plugin loaded."""

from pathlib import Path
from typing import TYPE_CHECKING

from dshw.launcher.temporary_home import temporary_home
from dshw.plugins.findings import CheckFinding, error, passed
from dshw.plugins.package import Package
from dshw.sessions.logs import LogHome
from dshw.settings.plugins import Plugins

if TYPE_CHECKING:
    from dshw.replay.results import ReplayResult

REPLAYS = "test/replays"


def recordings_of(package: Package) -> list[Path]:
    return [package.own(path) for path in sorted((package.folder / REPLAYS).glob("[!.]*.zip"))]


async def run_replay_tests(package: Package, settings: Plugins) -> list[CheckFinding]:
    if not (files := recordings_of(package)):
        return []
    from dshw.replay.runner import replay  # noqa: PLC0415 (slow to import)
    from dshw.replay.setup import Setup  # noqa: PLC0415 (slow to import)

    setup = Setup(plugins=(package.folder,), harness=settings.harness, timeout_s=settings.timeout_s)
    with temporary_home() as home:  # which has none of the user's breakpoints
        results = await replay(LogHome(home.path), files, setup)
    failures = [_failure(each, package.place(Path(each.reference))) for each in results if not each.ok]
    return failures or [passed("replays", "Recordings that replay as they were: {count}.", count=len(files))]


def _failure(result: "ReplayResult", at: str) -> CheckFinding:
    if result.problem or not (found := result.divergence):
        return error("replay_failed", "It was not replayed to its end. {why}", at=at, why=result.problem or "")
    place = found.turn if found.step is None else f"{found.turn}.{found.step}"
    differs = error("replay_differs", "The replay differs from this recording at {place}.", at=at, place=place)
    return differs.showing(recorded=found.recorded or "", replayed=found.replayed or "")
