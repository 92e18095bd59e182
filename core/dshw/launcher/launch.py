"""Runs the real harness in a temporary home, with its telemetry and account services switched off."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dshw.base.text import one_line
from dshw.launcher import processes
from dshw.launcher.temporary_home import TemporaryHome

# Rows that would use the network. A release ignores the ids that it lacks.
_NETWORK_ROWS = (
    "session-telemetry-otel",
    "desktop-product-telemetry",
    "product-analytics",
    "session-title-llm",
    "deepseek-account",
    "llm-deepseek-account",
    "account-controller",
)
# This stops before the path of the full diagnostics, which are deleted with the temporary home.
_EXIT_MESSAGE = re.compile(
    r"(?ms)^(?:\w*Error: )?dsh: (?!warning|skipping)(.*?)(?=^\s+at |^Error \[|^Full diagnostics|\Z)"
)
_WRAPPER_TEXT = "plugin tree failed to load: failed to apply loader entry include (cordis:include): "


class Driver(NamedTuple):
    """A JavaScript module of dshw's that is loaded into the harness to drive it, in place of a user and a model."""

    id: str
    source: Path
    config: Mapping[str, object]


@dataclass(frozen=True)
class Launcher:
    """Runs one harness in one temporary home. Each run is stopped, with all of its processes, at `timeout_s`."""

    command: Sequence[str]
    home: TemporaryHome
    env: Mapping[str, str]
    timeout_s: float

    async def version(self) -> str | None:
        result = await self._run("--version")
        return one_line(result.output, 40) if result.code == 0 else None

    async def run(
        self, profile: str, driver: Driver, *arguments: str, overrides: Sequence[object] = ()
    ) -> processes.ProcessResult:
        """Start a profile with the driver added. `overrides` are further entries for the patch that adds it."""
        module = Path(shutil.copy(driver.source, self.home.root))
        entries = [
            *({"id": id, "disabled": True} for id in _NETWORK_ROWS),
            *overrides,
            {"insert": [{"id": driver.id, "name": module.as_uri(), "config": driver.config}]},
        ]
        patch = module.with_suffix(".yml")
        patch.write_text(json.dumps(entries))
        return await self._run("--profile", profile, "--patch", str(patch), *arguments)

    async def _run(self, *arguments: str) -> processes.ProcessResult:
        env = self.home.confine(self.env)
        return await processes.run([*self.command, *arguments], self.home.workspace, env, self.timeout_s)


def exit_message(output: str) -> str:
    """Return why a harness ended, from what it printed."""
    found = _EXIT_MESSAGE.search(output)
    message = found[1].replace(_WRAPPER_TEXT, "") if found else output.strip()[-300:]
    return one_line(message, 600)
