"""Starts a settings file from the commented example."""

from importlib.resources import files
from pathlib import Path

from dshw.base.errors import unwritable
from dshw.base.paths import create_private
from dshw.settings.loading import config_path


def create_from_example() -> Path:
    """Return the path of the settings file, which is written first if there is none."""
    file = config_path()
    try:
        if not file.exists():
            create_private(file)
            file.write_bytes(files("dshw_tui").joinpath("settings/config.example.yaml").read_bytes())
    except OSError as error:
        raise unwritable(file, error) from error
    return file
