"""Tells whether a change would detach dshw from the harness.

Editing a patch file is ordinary work, so what counts is whether the entries about the bridge stay as they are.
"""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.base.files import read_text
from dshw.base.limits import CONFIG_BYTES
from dshw.base.paths import harness_home
from dshw.cordis.patch import BRIDGE_ROW, PATCH_NAME, placed_operations
from dshw.guard.effects.own_folders import comparable, is_harness_home
from dshw.sessions.dsh.tools import PLUGIN_MANAGER
from dshw.shell import outputs
from dshw.shell.command import ShellCommand
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.script import Script

_ATTACHED = f"- insert:\n  - id: {BRIDGE_ROW}\n"  # stands for a patch that cannot be read, and may hold the row
_IN_A_PROFILE = re.compile(r"/profiles/[^/]+$")
_DISTRIBUTION = re.compile(r"dsh[-_.]workbench", re.IGNORECASE)


def removes_the_bridge(command: ShellCommand) -> bool:
    """Whether it uninstalls dshw, or has the harness switch off its row."""
    if command.program == PLUGIN_MANAGER:
        return any(BRIDGE_ROW in arg for arg in command.args)
    return "uninstall" in command.args and any(map(_DISTRIBUTION.fullmatch, command.args))


def is_lost_with(path: str) -> bool:
    """Whether the bridge's row would go with this file or folder."""
    return path.lower() == comparable(harness_home()) or (_is_patch(path) and BRIDGE_ROW in _text_of(path))


def is_changed_by(command: ShellCommand, path: str, script: Script) -> bool:
    """Whether the command, in writing to `path`, may remove, alter or override the bridge's row."""
    if not _is_patch(path):
        return False
    before = _text_of(path)
    if (after := _text_after(command, path, before, script)) is None:
        words = [*script.edits.get(path, ()), *(arg for each in script.commands for arg in each.args)]
        return any(BRIDGE_ROW in text for text in (before, *words))
    return _entries(before) != _entries(after)


def _is_patch(path: str) -> bool:
    """Whether a path, or a glob, names the patch of a home or of one of its profiles. A plugin has one too."""
    folder, _, name = path.lower().rpartition("/")
    if not fnmatchcase(PATCH_NAME, name) or not name.strip("*"):
        return False
    home = _IN_A_PROFILE.sub("", folder)
    return is_harness_home(home) or (name == PATCH_NAME and home.endswith(UNKNOWN))


def _text_of(path: str) -> str:
    with suppress(DshwError):
        return read_text(Path(path), CONFIG_BYTES)
    is_new = _IN_A_PROFILE.search(path.rpartition("/")[0]) and not set(path) & {UNKNOWN, "*", "?"}
    return "" if is_new else _ATTACHED


def _text_after(command: ShellCommand, path: str, before: str, script: Script) -> str | None:
    """Return what the file would hold, if the call spells that out."""
    if edit := script.edits.get(path):
        old, new = edit
        if not outputs.appends(command):
            return new
        return before.replace(old, new) if old and old in before else None
    if command not in script.writers_of(path) or UNKNOWN in (text := "\n".join(outputs.lines(command))):
        return None
    return f"{before}\n{text}" if outputs.appends(command) else text


def _entries(text: str) -> list[str]:
    """Return the operations that name the bridge. A text that does not parse stands for itself."""
    if BRIDGE_ROW not in text:
        return []
    try:
        return [entry for entry in map(repr, placed_operations(text, Path(PATCH_NAME))) if BRIDGE_ROW in entry]
    except DshwError:
        return [text]
