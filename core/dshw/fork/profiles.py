"""Chooses the profile that reruns a session. A log does not say which one wrote it."""

from contextlib import suppress
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.base.files import read_text
from dshw.base.limits import CONFIG_BYTES
from dshw.cordis.patch import PATCH_NAME
from dshw.cordis.profiles import STOCK, WEB_APP, Profile, profile_folder, profile_folders, read_profile
from dshw.sessions.session import Session

_LIKELIEST_FIRST = ("web", "headless", "sdk", "acp")


def likely_profile(home: Path, session: Session) -> str:
    """Return the profile that the session was forked for, or else one of the user's that could have begun it."""
    if session.origin and session.origin.profile in (*profile_folders(home), *STOCK):
        return session.origin.profile
    fitting = []
    for name, folder in profile_folders(home).items():
        with suppress(DshwError):
            if (WEB_APP in read_profile(folder).bundles) == bool(session.preset):  # only `web` gives a preset
                fitting.append(name)
    usual = (name for name in _LIKELIEST_FIRST if name in fitting)
    return next(usual, fitting[0] if fitting else "web" if session.preset else "headless")


def load_profile(home: Path, name: str) -> Profile:
    """Read one of the user's profiles. A stock one need not exist yet, since the harness creates it."""
    if name in STOCK and name not in profile_folders(home):
        return Profile(name, STOCK[name])
    return read_profile(profile_folder(home, name))


def is_default_preset(home: Path, preset: str) -> bool:
    """Whether `web` is sure to give this preset to a session that names none."""
    patches = (folder / PATCH_NAME for folder in (home, *profile_folders(home).values()))
    texts = (read_text(patch, CONFIG_BYTES) for patch in patches if patch.exists())
    with suppress(DshwError):
        return preset == "standard" and not any("agent-preset-registry" in text for text in texts)
    return False
