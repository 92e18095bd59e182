"""Commands by which an agent would weaken what watches it: dshw's settings, the guard's rules, or the bridge."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from dshw.base.paths import data_dir
from dshw.guard.effects import attachment
from dshw.guard.effects.effect import REMOVALS, Effect
from dshw.guard.effects.own_folders import comparable, holds_settings, is_harness_home
from dshw.shell import outputs, paths
from dshw.shell.command import ShellCommand, sources
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.script import Script

_SETTINGS = ("config.yaml", "guard-rules.yaml")
_COPIES = ("guard-policy.json", "guard-last-rules.json", "last-config.json")  # in force while something is broken
_CHANGES = frozenset({"attach", "detach", "migrate", "forget", "config set", "config unset", "config edit"})
_IN_PLACE = frozenset({"sed", "gsed", "perl", "ruby", "yq", "awk", "gawk"})
_EDITORS = frozenset({"ed", "ex", "vi", "vim", "nvim", "nano", "patch", "sponge", "truncate"})
_COPIERS = frozenset({"cp", "mv", "ln", "install", "rsync", "copy", "move", "copy-item", "move-item"})


def dshw_words(command: ShellCommand) -> list[str]:
    """Return the subcommand and operands of a call of dshw, and nothing for another program."""
    return command.options(("--home",)).operands if command.program in ("dshw", "dshw_tui") else []


def effects_of(command: ShellCommand, script: Script) -> Iterator[Effect]:
    words = dshw_words(command)
    if (words and _CHANGES & {words[0], " ".join(words[:2])}) or attachment.removes_the_bridge(command):
        yield Effect("change-safeguards")
    for word in _changed_by(command):
        path = command.resolve(word)
        is_printed = any(dshw_words(each)[:2] == ["config", "path"] for each in sources(word))
        if is_printed or _is_safeguard(path.lower()) or attachment.is_changed_by(command, path, script):
            yield Effect("change-safeguards", path)


def following_from(effect: Effect) -> Iterator[Effect]:
    """Yield the loss of a safeguard, if its file is replaced or removed."""
    if effect.path and effect.kind in (*REMOVALS, "overwrite"):
        path, is_removed = effect.path.lower(), effect.kind in REMOVALS
        if _is_safeguard(path) or holds_settings(path) or (is_removed and attachment.is_lost_with(effect.path)):
            yield Effect("change-safeguards", effect.path)


def _changed_by(command: ShellCommand) -> Iterator[str]:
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
        (holds_settings(folder) and any(fnmatchcase(file, name) for file in _SETTINGS))
        or (folder == comparable(data_dir()) and name in _COPIES)
        or (folder.endswith(UNKNOWN) and name in ("guard-rules.yaml", *_COPIES))
        or (bool(bridge) and is_harness_home(home) and not inside.startswith("skills/"))
    )
