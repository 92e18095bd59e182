"""Tells the scripts that the agent wrote from the project's own, and gives their text.

The project's own scripts are trusted as `make` is: reading them would stop each run of a script that people rely on.
"""

import codecs
import os
import re
import stat
import struct
import time
from pathlib import Path

from dshw.base.files import decode_text
from dshw.guard.effects.places import is_temporary
from dshw.guard.effects.secrets import is_secret
from dshw.shell import paths
from dshw.shell.budget import COMMAND_BYTES
from dshw.shell.placeholders import UNKNOWN

_MOST_FILES, _MOST_CHARACTERS = 2_000, 16 * COMMAND_BYTES
_RECENT_S = 24 * 3600
_INSTALLED = re.compile(r"/(?:node_modules|(?:site|dist)-packages|vendor|\.git|\.tox|\.?venv[^/]*|\.?conda)/")
_GENERATED = re.compile(r"(?i)generated (?:by|from|automatically)|auto-?generated|do not edit")
_LARGEST_INDEX = 32 << 20
_INDEX_ENTRY = struct.Struct(">8xL24xL22x")  # of what comes before a name in git's index: the mtime and the size


class AgentFiles:
    """The files that the agent wrote. Without `reads_disk`, as for a log, only the calls show their text."""

    def __init__(self, *, reads_disk: bool) -> None:
        self._reads_disk = reads_disk
        self._texts: dict[str, str] = {}  # the oldest first
        self._characters = 0

    def remember(self, path: str, text: str) -> None:
        self._characters -= len(self._texts.pop(path, ""))
        self._texts[path] = text = text[: COMMAND_BYTES + 1]  # which is enough to be past the limit
        self._characters += len(text)
        while len(self._texts) > _MOST_FILES or self._characters > _MOST_CHARACTERS:
            self._characters -= len(self._texts.pop(next(iter(self._texts))))

    def remembered(self, path: str) -> str | None:
        return self._texts.get(path)

    def text(self, path: str, workspace: str) -> str | None:
        """Return a file's text if the agent wrote it.

        The disk is preferred to the calls, since a write may have failed.
        """
        known = self._texts.get(path)
        file = _readable(path, workspace) if self._reads_disk and UNKNOWN not in path else None
        if file is None:
            return known
        if known is not None:
            return _read(file)
        text = _read(file) if _is_new_work(file) else None
        return None if text and _GENERATED.search(text, 0, 1_000) else text


def _readable(path: str, workspace: str) -> Path | None:
    """Return the file if the agent's sandbox could read it too, since a verdict quotes it to the agent."""
    try:
        file = Path(path).resolve(strict=True)
        real, project = (paths.resolve(str(each), "/") for each in (file, Path(workspace).resolve()))
        is_open_to_it = (paths.is_under(real, project) or is_temporary(real)) and not is_secret(real)
        return file if is_open_to_it and file.is_file() else None
    except (OSError, ValueError, RuntimeError):  # the last is for a loop of links
        return None


def _is_new_work(file: Path) -> bool:
    """Return whether a file changed recently, differs from git's copy, and was not installed."""
    try:
        status = file.stat()
        if time.time() - status.st_mtime > _RECENT_S or _INSTALLED.search(file.as_posix()):
            return False
        return not (file.parent.parent / "pyvenv.cfg").exists() and not _is_unchanged_in_git(file, status)
    except OSError:
        return False


def _is_unchanged_in_git(file: Path, status: os.stat_result) -> bool:
    """Compare a file with git's index. Git is not run, since the workspace's settings can make it run programs."""
    root = next((folder for folder in file.parents if (folder / ".git").exists()), None)
    if root is None:
        return False
    folder = root / ".git"
    if not folder.is_dir():  # a worktree or a submodule, whose `.git` names the real folder
        folder = root / os.fsdecode(_start_of(folder, 4096).removeprefix(b"gitdir:").strip())
    index, name = _start_of(folder / "index", _LARGEST_INDEX), os.fsencode(file.relative_to(root).as_posix())
    at = index.find(struct.pack(">H", len(name)) + name + b"\0") + 2 - _INDEX_ENTRY.size
    return at >= 0 and _INDEX_ENTRY.unpack_from(index, at) == (int(status.st_mtime), status.st_size)


def _read(file: Path) -> str | None:
    """Return a script's text, or None for a binary file. A text past the limit is cut just after it."""
    data = _start_of(file, COMMAND_BYTES + 1)
    # Without a byte order mark a shell reads UTF-8, so UTF-16 must not be guessed from a NUL at the start.
    has_mark = data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = decode_text(data, "replace") if has_mark else data.decode(errors="replace")
    if "\0" in text[:1_000]:
        return None
    return text.ljust(len(data)) if len(data) > COMMAND_BYTES else text.replace("\r\n", "\n")


def _start_of(file: Path, limit: int) -> bytes:
    """Return the start of a regular file, or else nothing. It never blocks, even if the file has become a pipe."""
    try:
        with open(file, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0))) as opened:
            return opened.read(limit) if stat.S_ISREG(os.fstat(opened.fileno()).st_mode) else b""
    except (OSError, ValueError):
        return b""
