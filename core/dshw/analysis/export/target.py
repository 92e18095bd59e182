"""Where an export may be written."""

from pathlib import Path

from dshw.base.errors import DshwError
from dshw.base.files import check_target
from dshw.base.long_paths import resolved
from dshw.base.paths import expand_user
from dshw.sessions.dsh.layout import format_of


def checked_target(written: str, home: Path, overwrite: bool) -> Path:
    """Return the path to write to. A place among the logs is refused, even with `overwrite`."""
    path = expand_user(written).absolute()
    check_target(path, overwrite)
    inside = resolved(path.parent).is_relative_to((home / "sessions").resolve())
    if inside or format_of(path.name) is not None:
        raise DshwError("unwritable_file", "{path} is the place of a session's log. Choose another.", path=str(path))
    return path
