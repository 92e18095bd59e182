"""Chooses the folder in which a repaired copy works."""

import hashlib
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dshw.base.long_paths import plain
from dshw.base.paths import data_dir, is_folder
from dshw.sessions.dsh.layout import folder_for, is_in_a_home
from dshw.sessions.dsh.rebuild.source import header_of

_NEIGHBOURS_ASKED = 20


def workspace_for(log: Path, named: object) -> str:
    """Return the workspace that the log's header `named`, or else a folder of ours, which may not exist yet.

    The missing folder is not made again, as it may be on a drive that is not mounted. Nor does the current folder
    stand in, since the agent would then be allowed to change it.
    """
    cwd = named if isinstance(named, str) and named else _by_folder_name(log)
    if is_folder(cwd):
        return cwd
    name = re.sub(r"[^\w-]", "_", re.split(r"[/\\]", cwd.rstrip("/\\"))[-1])[:40] or "workspace"
    digest = hashlib.sha256((cwd or str(log)).encode(errors="surrogatepass")).hexdigest()[:8]
    return str(data_dir() / "workspaces" / f"{name}-{digest}")


def _by_folder_name(log: Path) -> str:
    """Find the workspace of a log with no header. Its folder is named after that, but in a way that loses some."""
    if not is_in_a_home(log):
        return ""
    folder = log.parents[1]
    for neighbour in islice(folder.glob("*/session*.jsonl*"), _NEIGHBOURS_ASKED):
        with suppress(OSError):
            if isinstance(cwd := header_of(neighbour).get("cwd"), str) and _is_named(cwd, folder.name):
                return cwd
    return _search(Path(plain(log.anchor)), folder.name)


def _search(start: Path, name: str) -> str:
    """Walk down from `start`, through the folders whose own names begin `name`, to the one that has that name."""
    with suppress(OSError):
        for child in start.iterdir():
            if _is_named(str(child), name) and child.is_dir():
                return str(child)
            if name.startswith(_folder_name(str(child))[:-1]) and (found := _search(child, name)):
                return found
    return ""


def _is_named(cwd: str, name: str) -> bool:
    return _folder_name(cwd) == name


def _folder_name(cwd: str) -> str:
    return folder_for(cwd, "").removesuffix("/")
