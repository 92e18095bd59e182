"""Has the installed harness load drafts in a temporary home. One start serves any number of them."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.base.limits import MIB
from dshw.base.text import one_line
from dshw.cordis.profiles import STOCK, Profile
from dshw.launcher.driven import DrivenHarness
from dshw.launcher.launch import Driver, Launcher, exit_message
from dshw.launcher.locate import harness_command
from dshw.launcher.processes import ProcessResult
from dshw.launcher.temporary_home import TemporaryHome
from dshw.sessions.dsh.layout import current_log, folders_in
from dshw.settings.plugins import Plugins

_PROFILE = Profile("headless", STOCK["headless"])
_SECONDS_PER_MIB = 2
_POLL_S = 0.1


def refusals(
    home: TemporaryHome, ids: Sequence[str], settings: Plugins, waiting: Callable[[], object]
) -> list[str | None]:
    """Return why the harness refuses each of the home's sessions, or None for one that loads. Their logs are plain.

    Raise `no_harness`, or `not_checked` if it gives no answer. `waiting` is called often, and may raise to cancel.
    """
    sessions, answers = home.path / "sessions", home.root / "answers.jsonl"
    size = sum(log.size for folder in folders_in(home.path) if (log := current_log(folder)))
    timeout_s = settings.timeout_s + _SECONDS_PER_MIB * size / MIB
    launcher = Launcher(harness_command(settings.harness), home, home.bare_environment(), timeout_s)
    driver = Driver("dshw-loader", Path(__file__).with_suffix(".mjs"), {"ids": ids, "answers": str(answers)})
    plain = {"id": "session-persistence-jsonl", "config": {"root": str(sessions), "compression": "none"}}
    launch = partial(launcher.drive, _PROFILE, driver, overrides=[plain])
    found: list[str | None] = []

    async def run() -> ProcessResult:
        async with DrivenHarness[str | None](launch, answers, str | None) as harness:
            while True:
                found.extend(await harness.poll(_POLL_S))
                if harness.result:
                    return harness.result
                waiting()

    result = asyncio.run(run())
    if len(found) == len(ids):
        return [why and one_line(why.partition(" (raw log:")[0], 400) for why in found]
    if result.code is None:
        raise DshwError("not_checked", "The harness had not answered after {seconds} s.", seconds=round(timeout_s))
    if result.code == 0:
        raise DshwError("not_checked", "The installed harness is too old to check a copy, or to open one.")
    why = exit_message(result.output)
    raise DshwError("not_checked", "The harness exited with code {code}: {why}", code=result.code, why=why)
