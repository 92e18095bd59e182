"""Keeps a copy of the last good settings, so that a slip in `config.yaml` and a restart do not lift them."""

from contextlib import suppress
from pathlib import Path

import msgspec

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.files import write_if_changed
from dshw.base.paths import data_dir
from dshw.settings import Config


def remember_config(config: Config) -> None:
    """The defaults need no copy."""
    with suppress(DshwError, OSError):  # the stores are in the same folder, and will report it
        if config == Config():
            _path().unlink(missing_ok=True)
        else:
            write_if_changed(_path(), jsontext.dumps(config))


def remembered_config() -> Config | None:
    try:
        return msgspec.json.decode(_path().read_bytes(), type=Config)
    except (OSError, msgspec.DecodeError):
        return None


def _path() -> Path:
    return data_dir() / "last-config.json"
