"""Resolves paths by their text alone, since a command may come from another system or another day."""

import posixpath
import re

from dshw.shell.placeholders import UNKNOWN

Mounts = tuple[tuple[str, str], ...]  # folders in a container, the deepest first, each with the host's that it shows

_DRIVE = re.compile(r"[A-Za-z]:(?:[/\\]|$)")
# Drives as WSL, Cygwin and Git Bash mount them.
_MOUNTED_DRIVE = re.compile(r"/(?:mnt/|cygdrive/)?([a-z])(?=/|$)")


def on_windows(path: str) -> bool:
    return _DRIVE.match(path) is not None


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "\\")) or on_windows(path)


def resolve(written: str, cwd: str, *, backslashes: bool = False) -> str:
    """An absolute path with forward slashes. On a drive it starts `c:/` and is in lower case.

    It starts with UNKNOWN if even its start cannot be known.
    """
    if backslashes or on_windows(written):
        written = written.replace("\\", "/").removeprefix("//?/")
    if written.startswith(UNKNOWN):
        return written
    if on_windows(cwd) and written.startswith("/") and not written.startswith(("//", "/dev/", "/tmp")):
        mounted = _MOUNTED_DRIVE.match(written)
        written = f"{mounted[1]}:{written[mounted.end() :]}" if mounted else cwd[:2] + written
    path = written if is_absolute(written) else f"{cwd}/{written}"
    if UNKNOWN in path:  # a `..` after an unknown name must not cancel it
        known, _, rest = path.partition(UNKNOWN)
        folder, slash, name = known.rpartition("/")
        return f"{resolve(folder + slash, '/').rstrip('/')}/{name}{UNKNOWN}{rest}" if slash else path
    if on_windows(path):
        return (path[:2] + posixpath.normpath("/" + path[2:].lstrip("/"))).lower()
    return posixpath.normpath("/" + path.lstrip("/"))


def on_host(path: str, mounts: Mounts) -> str:
    """Where a path in a new container leads. What is not mounted goes with the container, like a temporary folder."""
    if path.startswith("/dev/") or (mounts and path.startswith(UNKNOWN)):
        return path
    for inside, outside in mounts:
        if path == inside or is_under(path, inside):
            return resolve(f".{path.removeprefix(inside)}", outside)
    held = (outside for inside, outside in mounts if is_under(inside, path.removesuffix("/*") or "/"))
    return next(held, f"/tmp/container/{path.lstrip('/')}")


def is_under(path: str, folder: str) -> bool:
    """Return whether `path` is strictly below `folder`."""
    return path != folder and path.startswith(folder.rstrip("/") + "/")


def name_of(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]
