"""Keeps a copy of the last valid settings, which stay in force after a restart if `config.yaml` has a mistake."""

from contextlib import suppress
from pathlib import Path

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.files import write_if_changed
from dshw.base.paths import data_dir
from dshw.settings import Config


def remember_config(config: Config) -> None:
    """Save a copy of the settings. For the defaults, delete the copy instead."""
    with suppress(DshwError, OSError):  # the stores are in the same folder, and will report it
        if config == Config():
            _path().unlink(missing_ok=True)
        else:
            write_if_changed(_path(), jsontext.dumps(config))


def remembered_config() -> Config | None:
    try:
        return jsontext.decode(_path().read_bytes(), Config)
    except (OSError, ValueError):
        return None


def _path() -> Path:
    return data_dir() / "last-config.json"
