"""Commands by which an agent would weaken what watches it: dshw's settings, the guard's rules, or the bridge."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache

from dshw.base.paths import config_dir, data_dir, harness_home
from dshw.guard.effects.effect import REMOVALS, Effect
from dshw.shell import outputs, paths
from dshw.shell.command import Command, sources
from dshw.shell.placeholders import UNKNOWN

_SETTINGS = ("config.yaml", "guard-rules.yaml")
_COPIES = ("guard-policy.json", "guard-last-rules.json", "last-config.json")  # in force while something is broken
_PATCH = "cordis.patch.yml"
# Where the settings are by default, for a path whose start is a variable.
_USUAL_FOLDERS = ("/.config/dshw", "/application support/dshw", "/appdata/local/dshw", f"{UNKNOWN}/dshw")
_CHANGES = (["detach"], ["migrate"], ["forget"], ["config", "set"], ["config", "unset"], ["config", "edit"])
_IN_PLACE = frozenset({"sed", "gsed", "perl", "ruby", "yq", "awk", "gawk"})
_EDITORS = frozenset({"ed", "ex", "vi", "vim", "nvim", "nano", "patch", "sponge", "truncate"})
_COPIERS = frozenset({"cp", "mv", "ln", "install", "rsync", "copy", "move", "copy-item", "move-item"})


def dshw_words(command: Command) -> list[str]:
    """Return the subcommand and operands of a call of dshw, and nothing for another program."""
    return command.options(("--home",)).operands if command.program in ("dshw", "dshw_tui") else []


@cache
def comparable(folder: os.PathLike[str]) -> str:
    """Return one of our folders as the guard would resolve it in a command, in lower case."""
    written = os.fspath(folder)
    return paths.resolve(written, "/", backslashes=paths.on_windows(written)).lower()


def effects_of(command: Command) -> Iterator[Effect]:
    words = dshw_words(command)
    if words[:1] in _CHANGES or words[:2] in _CHANGES:
        yield Effect("change-safeguards")
    for word in _changed_by(command):
        is_printed = any(dshw_words(each)[:2] == ["config", "path"] for each in sources(word))
        if is_printed or _is_safeguard(command.resolve(word).lower()):
            yield Effect("change-safeguards", command.resolve(word))


def following_from(effect: Effect) -> Iterator[Effect]:
    """Yield the loss of a safeguard, if its file is replaced or removed.

    The harness's patch counts only here. Adding a row to it is ordinary work, but losing it detaches dshw.
    """
    if effect.path and effect.kind in (*REMOVALS, "overwrite"):
        path = effect.path.lower()
        folder, _, name = path.rpartition("/")
        if _is_safeguard(path) or _holds_settings(path) or (name == _PATCH and _is_harness_home(folder)):
            yield Effect("change-safeguards", effect.path)


def _changed_by(command: Command) -> Iterator[str]:
    """Yield the words that may name a file which the command writes, in whole or in part."""
    yield from outputs.files_written(command)
    if command.program in _EDITORS:
        yield from command.args
    elif command.program in _IN_PLACE:
        if command.options().has("-i", "--in-place", "--inplace"):
            yield from command.args
    elif command.program in _COPIERS and len(words := command.options().operands) > 1:
        yield words[-1]
        yield from (f"{words[-1]}/{paths.name_of(word)}" for word in words[:-1])  # the last may be a folder


def _is_safeguard(path: str) -> bool:
    """Whether a path, or a glob, names one of the files."""
    folder, _, name = path.rpartition("/")
    home, bridge, inside = f"{path}/".rpartition("/dshw/")
    return (
        (_holds_settings(folder) and any(fnmatchcase(file, name) for file in _SETTINGS))
        or (folder == comparable(data_dir()) and name in _COPIES)
        or (folder.endswith(UNKNOWN) and name in ("guard-rules.yaml", *_COPIES))
        or (bool(bridge) and _is_harness_home(home) and not inside.startswith("skills/"))
    )


def _holds_settings(folder: str) -> bool:
    return folder == comparable(config_dir()) or folder.endswith(_USUAL_FOLDERS)


def _is_harness_home(folder: str) -> bool:
    return folder == comparable(harness_home()) or folder.endswith("/.dsh")
