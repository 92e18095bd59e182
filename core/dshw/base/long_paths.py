r"""Reaches folders past the 260 characters at which Windows stops, unless a path begins with `\\?\`.

The harness writes five characters for each Chinese one in a workspace's name, so its folders get there easily.
"""

import ntpath
import os
import sys
from pathlib import Path

_WINDOWS = sys.platform == "win32"
_LONGEST_PLAIN_FOLDER = 190  # which leaves room for the name of a file in it
_PREFIX, _SHARE_PREFIX = "\\\\?\\", "\\\\?\\UNC\\"


def reachable(folder: str | os.PathLike[str]) -> str:
    """Spell a folder so that its files can be opened. A folder has one such spelling, so the results compare."""
    if not _WINDOWS:
        return os.fspath(folder)
    whole = unlimited(folder)
    return whole if len(plain(whole)) > _LONGEST_PLAIN_FOLDER else plain(folder)


def unlimited(folder: str | os.PathLike[str]) -> str:
    """Spell a folder so that all below it can be reached, however deep. Other programs may not take this spelling."""
    if not _WINDOWS:
        return os.fspath(folder)
    whole = ntpath.abspath(plain(folder))
    return _SHARE_PREFIX + whole[2:] if whole.startswith("\\\\") else _PREFIX + whole


def plain(path: str | os.PathLike[str]) -> str:
    """Spell a path as people and the harness do."""
    text = os.fspath(path)
    if text.startswith(_SHARE_PREFIX):
        return "\\\\" + text.removeprefix(_SHARE_PREFIX)
    return text.removeprefix(_PREFIX)


def resolved(path: str | os.PathLike[str]) -> Path:
    """Return the plain path with its links followed, as far down as the system can say where they lead."""
    try:
        return Path(plain(os.path.realpath(path)))
    except OSError:  # from some drivers on Windows
        written = Path(plain(path)).absolute()
        return resolved(written.parent) / written.name if written.name else written
