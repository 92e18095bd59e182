"""Commands by which an agent would do what only its user may: control a run, or change the store that does."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from dshw.base.paths import data_dir
from dshw.guard.effects.effect import REMOVALS, Effect
from dshw.guard.effects.own_folders import comparable
from dshw.guard.effects.safeguards import dshw_words
from dshw.shell.command import ShellCommand
from dshw.shell.placeholders import UNKNOWN

_STORE = "control.sqlite"
_FILES = (_STORE, f"{_STORE}-wal", f"{_STORE}-shm", f"{_STORE}-armed")
_ONLY_LOOKS = {"live": ("list", "show"), "break": ("list",)}
_ONLY_NAMES = frozenset({"ls", "dir", "stat", "file", "du", "test", "[", "echo", "printf", "grep", "rg", "git"})
_IN_CODE = re.compile(r"\b(?:from|import)\s+dshw(?:\.live|_tui\.live)\b|\bfrom\s+dshw\s+import\s+live\b")
_STORE_IN_TEXT = re.compile(rf"""(?:\b[a-z]:(?=[/\\]))?[^\s"'=:(,]{{0,400}}{re.escape(_STORE)}""", re.IGNORECASE)


def effects_of(command: ShellCommand) -> Iterator[Effect]:
    if _controls_a_run(command):
        yield Effect("control-run")
    if command.program not in _ONLY_NAMES:
        for text in (*command.args, command.code or ""):
            if _STORE in text.lower():
                words = (text, *_STORE_IN_TEXT.findall(text))  # the path may be part of a URI, or of a program
                named = (command.resolve(re.sub("^~", lambda _: command.home, word)) for word in words)
                yield from (Effect("touch-control-store", path) for path in named if _is_store(path))


def following_from(effect: Effect) -> Iterator[Effect]:
    """Yield the loss of the store, if it goes with its folder or with a glob."""
    if effect.kind in REMOVALS and effect.path:
        folder, _, name = effect.path.rpartition("/")
        is_match = folder.lower() == comparable(data_dir()) and any(fnmatchcase(file, name) for file in _FILES)
        if is_match or effect.path.lower() == comparable(data_dir()):
            yield Effect("touch-control-store", effect.path)


def _controls_a_run(command: ShellCommand) -> bool:
    if command.code and _IN_CODE.search(command.code):
        return True
    words = dshw_words(command)
    return len(words) > 1 and words[0] in _ONLY_LOOKS and words[1] not in _ONLY_LOOKS[words[0]]


def _is_store(path: str) -> bool:
    """Whether it is the store's name in dshw's data folder, in a folder of that name, or in one that is not known."""
    folder, _, name = path.lower().rpartition("/")
    return name in _FILES and (folder == comparable(data_dir()) or folder.endswith(("/dshw", UNKNOWN)))
