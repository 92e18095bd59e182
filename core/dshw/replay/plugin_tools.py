"""Tells the tools of the plugins under work, which really run, from all others, which must not."""

from collections.abc import Set

from dshw.base.errors import DshwError
from dshw.launcher.temporary_home import temporary_home
from dshw.replay.playback import Playback
from dshw.replay.setup import Setup, foreign_tools, install_profile, launcher_for, stay_inside
from dshw.sessions.logs import LogHome


async def plugin_tools(home: LogHome, setup: Setup, profile_name: str, called: Set[str]) -> set[str]:
    """Return the `called` tools that only the plugins can have added.

    The harness does not say whose a tool is, so it is started once without them.
    """
    candidates = foreign_tools(called, home.config) if setup.plugins else set()
    if not candidates:
        return set()
    with temporary_home() as temporary:
        profile = install_profile(temporary, home.path, profile_name, setup, with_plugins=False)
        playback = Playback(launcher_for(temporary, home.config, setup), setup.timeout(home.config))
        await playback.run(profile, [], setup.patches, stay_inside(temporary), needs_sandbox=False)
    if playback.tools is None and playback.failure:
        raise DshwError(playback.failure.code, playback.failure.template, **playback.failure.params)
    return candidates - set(playback.tools or ())
