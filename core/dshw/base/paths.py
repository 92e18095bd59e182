"""Where the harness keeps its files, and where we keep ours."""

import os
import sys
from pathlib import Path
from typing import Literal

import platformdirs

from dshw.base.files import read_text
from dshw.base.limits import CONFIG_BYTES

Keeper = Literal["command", "desktop"]

_COMMAND_HOME = "~/.dsh"


def expand_user(written: str | os.PathLike[str]) -> Path:
    """Expand `~` in a path. An unknown `~user` stays as it is, where pathlib would raise."""
    return Path(os.path.expanduser(written))  # noqa: PTH111


def is_folder(path: object) -> bool:
    """Whether a value, such as one from a log, is the absolute path of a folder on this machine."""
    return isinstance(path, str) and os.path.isabs(path) and os.path.isdir(path)  # noqa: PTH112, PTH117 (any text)


def harness_home(named: str | os.PathLike[str] | None = None) -> Path:
    """Return the harness's home: `named`, `$DSH_HOME`, the user's choice, the first in use, or else `~/.dsh`."""
    home = named or home_from_variable() or chosen_home() or next(iter(used_homes().values()), _COMMAND_HOME)
    return expand_user(home).absolute()


def home_from_variable() -> Path | None:
    return _path_in(os.environ.get("DSH_HOME", ""))


def chosen_home() -> Path | None:
    file = choice_file()
    return _path_in(read_text(file, CONFIG_BYTES).strip()) if os.path.isfile(file) else None  # noqa: PTH113


def choice_file() -> Path:
    """The choice is not in `config.yaml`, where a mistake would keep `dshw detach` from finding the home."""
    return config_dir() / "home.txt"


def usual_homes() -> dict[Keeper, Path]:
    """Return where the `dsh` command and the desktop app keep their homes."""
    return {
        "command": expand_user(_COMMAND_HOME).absolute(),
        "desktop": expand_user(_app_data()).absolute() / "dsh-desktop" / "harness",
    }


def used_homes() -> dict[Keeper, Path]:
    """Return the usual homes in which a harness has run."""
    return {
        keeper: home
        for keeper, home in usual_homes().items()
        if is_folder(str(home / "sessions")) or is_folder(str(home / "profiles"))
    }


def _app_data() -> str:
    """Return the folder that Electron calls `appData`."""
    if sys.platform == "win32":
        return os.environ.get("APPDATA") or "~/AppData/Roaming"
    if sys.platform == "darwin":
        return "~/Library/Application Support"
    return os.environ.get("XDG_CONFIG_HOME") or "~/.config"


def _path_in(text: str) -> Path | None:
    return expand_user(text).absolute() if text.strip() else None  # to the harness too, spaces are no path


def config_dir() -> Path:
    return _override() or platformdirs.user_config_path("dshw", appauthor=False)


def data_dir() -> Path:
    """Return the folder for data that cannot be rebuilt."""
    return _override() or platformdirs.user_data_path("dshw", appauthor=False)


def cache_dir() -> Path:
    """Return the folder for data that can be rebuilt."""
    return _override() or platformdirs.user_cache_path("dshw", appauthor=False)


def create_private(path: Path) -> None:
    """Make sure that the file exists. If it or its folder is new, only the owner can read it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)


def _override() -> Path | None:
    chosen = os.environ.get("DSHW_DIR")
    return expand_user(chosen).absolute() if chosen else None
