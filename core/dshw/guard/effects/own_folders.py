"""Recognises dshw's folders and the harness's home among the paths of a command."""

import os
from functools import cache

from dshw.base.paths import config_dir, harness_home
from dshw.shell import paths
from dshw.shell.placeholders import UNKNOWN

# Where they are by default, for a path whose start is a variable.
_USUAL_SETTINGS = ("/.config/dshw", "/application support/dshw", "/appdata/local/dshw", f"{UNKNOWN}/dshw")
_USUAL_HOMES = ("/.dsh", "/dsh-desktop/harness")


@cache
def comparable(folder: os.PathLike[str]) -> str:
    """Return one of our folders as the guard would resolve it in a command, in lower case."""
    written = os.fspath(folder)
    return paths.resolve(written, "/", backslashes=paths.on_windows(written)).lower()


def holds_settings(folder: str) -> bool:
    return folder == comparable(config_dir()) or folder.endswith(_USUAL_SETTINGS)


def is_harness_home(folder: str) -> bool:
    return folder == comparable(harness_home()) or folder.endswith(_USUAL_HOMES)
