"""Finds programs, and never in the current folder, which may be a workspace that an agent or a stranger has filled.

`shutil.which` and `subprocess` look there first on Windows, and anywhere if PATH has a relative or empty entry.
"""

import os
import sys
from pathlib import Path

_WINDOWS = sys.platform == "win32"


def find_program(name: str | Path) -> str | None:
    """Return the absolute path of a program, given that or its bare name. A relative path finds nothing."""
    path = Path(name)
    if path.is_absolute():
        folders = [str(path.parent)]
    elif path.name == str(name):
        folders = search_path()
    else:
        return None
    candidates = (str(Path(folder, file)) for folder in folders for file in _file_names(path.name))
    return next((each for each in candidates if os.path.isfile(each) and os.access(each, os.X_OK)), None)  # noqa: PTH113


def search_path() -> list[str]:
    """Return the absolute entries of PATH."""
    entries = (entry.strip('"') if _WINDOWS else entry for entry in os.get_exec_path())
    return [entry for entry in entries if Path(entry).is_absolute()]


def restrict_search_path() -> None:
    """Apply the same rule to the libraries in this process and to its children, which look for programs themselves."""
    os.environ["PATH"] = os.pathsep.join(search_path()) or os.devnull  # an empty PATH means the current folder
    if _WINDOWS:
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"


def _file_names(name: str) -> list[str]:
    if not _WINDOWS:
        return [name]
    suffixes = [each for each in (os.environ.get("PATHEXT") or ".COM;.EXE;.BAT;.CMD").lower().split(";") if each]
    return [name] if name.lower().endswith(tuple(suffixes)) else [name + suffix for suffix in suffixes]
