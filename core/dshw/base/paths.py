"""Where the harness keeps its files, and where we keep ours."""

import os
from pathlib import Path

import platformdirs


def expand_user(written: str | os.PathLike[str]) -> Path:
    """Expand `~` in a path. An unknown `~user` stays as it is, where pathlib would raise."""
    return Path(os.path.expanduser(written))  # noqa: PTH111


def is_folder(path: object) -> bool:
    """Whether a value, such as one from a log, is the absolute path of a folder on this machine."""
    return isinstance(path, str) and os.path.isabs(path) and os.path.isdir(path)  # noqa: PTH112, PTH117 (any text)


def harness_home(chosen: str | os.PathLike[str] | None = None) -> Path:
    """Return the harness's home: `chosen`, else `$DSH_HOME`, else `~/.dsh`."""
    return expand_user(chosen or os.environ.get("DSH_HOME") or "~/.dsh").absolute()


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
