"""Runs the real harness, with a module of dshw's to drive it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from dshw.base.text import one_line
from dshw.cordis.profiles import WEB_APP, Profile
from dshw.launcher import processes

_ONE_SHOT_ROWS = ("headless-startup", "headless-runner")  # these would run a task and exit
# This stops before the path of the full diagnostics, which are deleted with the temporary home.
_EXIT_MESSAGE = re.compile(
    r"(?ms)^(?:\w*Error: )?dsh: (?!warning|skipping)(.*?)(?=^\s+at |^Error \[|^Full diagnostics|\Z)"
)
_WRAPPER_TEXT = "plugin tree failed to load: failed to apply loader entry include (cordis:include): "


class Driver(NamedTuple):
    """A JavaScript module of dshw's that is loaded into the harness to drive it, in place of a user or a model.

    It is imported from where it lies, so it may import its neighbours.
    """

    id: str
    source: Path
    config: Mapping[str, object]


class HarnessHome(Protocol):
    """Where a harness runs: a `TemporaryHome` or the `UserHome`."""

    root: Path  # a private folder for the files of one launch
    path: Path
    workspace: Path
    rows_off: Sequence[str]

    def confine(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return `env` with the variables that send a harness to this home."""


@dataclass(frozen=True)
class Launcher:
    """Runs one harness in one home. Each run is stopped, with all of its processes, at `timeout_s` if there is one."""

    command: Sequence[str]
    home: HarnessHome
    env: Mapping[str, str]
    timeout_s: float | None

    async def version(self) -> str | None:
        result = await self._run("--version")
        return one_line(result.output, 40) if result.code == 0 else None

    async def run(
        self,
        profile: str,
        driver: Driver,
        *arguments: str,
        overrides: Sequence[object] = (),
        patches: Sequence[Path] = (),
    ) -> processes.ProcessResult:
        """Start a profile with the user's `patches`, and then ours, which holds `overrides` and adds the driver."""
        entries = [
            *({"id": id, "disabled": True} for id in self.home.rows_off),
            *overrides,
            {"insert": [{"id": driver.id, "name": driver.source.as_uri(), "config": driver.config}]},
        ]
        ours = self.home.root / f"{driver.id}.yml"
        ours.write_text(json.dumps(entries))
        options = [word for patch in (*patches, ours) for word in ("--patch", str(patch.absolute()))]
        return await self._run("--profile", profile, *options, *arguments)

    async def drive(
        self, profile: Profile, driver: Driver, *, overrides: Sequence[object] = (), patches: Sequence[Path] = ()
    ) -> processes.ProcessResult:
        """Like `run`, but the profile's front end stands by: it runs no task, opens no page and takes no set port."""
        idle: list[object] = [{"id": id, "disabled": True} for id in _ONE_SHOT_ROWS]
        arguments = []
        if WEB_APP in profile.bundles:  # the real profile may be running, and using the port that it asks for
            idle.append({"id": "webserver", "config": {"host": "127.0.0.1", "port": 0}})
            arguments.append("--no-open")
        return await self.run(profile.name, driver, *arguments, overrides=[*idle, *overrides], patches=patches)

    async def _run(self, *arguments: str) -> processes.ProcessResult:
        env = self.home.confine(self.env)
        return await processes.run([*self.command, *arguments], self.home.workspace, env, self.timeout_s)


def exit_message(output: str) -> str:
    """Return why a harness ended, from what it printed."""
    found = _EXIT_MESSAGE.search(output)
    message = found[1].replace(_WRAPPER_TEXT, "") if found else output.strip()[-300:]
    return one_line(message, 600)
