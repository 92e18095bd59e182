"""The paths that `find`, `ls` and their like would list.

All of a folder's entries end in `/*`, and all that is below it at any depth in `/**`.
"""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile

from msgspec.structs import replace

from dshw.shell.command import ShellCommand
from dshw.shell.placeholders import SOME, UNKNOWN

FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_GLOBALS = ("-H", "-L", "-P", "-E", "-x")
_FIND_NAMES = ("-name", "-iname")
_FIND_NARROWS = re.compile(r"-(?:i?(?:path|regex|wholename|lname)|[acmB](?:time|min)|[ac]?newer\w*|size|empty|xtype)")
_FIND_RARE_TYPES = ("l", "s", "p")
_CHILD_ITEM_VALUED = ("path", "literalpath", "include", "exclude", "filter", "depth", "erroraction", "ea")
_LISTS_ALL = ("-z", "-c", "--cached", "-o", "--others", "--exclude-standard")  # that is tracked, or that is not
_EVERYTHING = re.compile(r"(?:^|(?<=[/\\]))\*\*?$")


def narrowed(listed: str) -> str:
    """What is left of a listing after a filter."""
    return _EVERYTHING.sub(SOME, listed)


def is_deep(word: str) -> bool:
    """Whether a word stands for all that is below a folder, so that a command needs no `-r` to reach it."""
    return word.endswith("/**")


def found(command: ShellCommand) -> list[str]:
    args = [arg for arg in command.args if arg not in _FIND_GLOBALS]
    roots = list(takewhile(lambda arg: not arg.startswith(("-", "(", "!")), args))
    names = list(_selected_names(args[len(roots) :])) or ["*"]
    deep = "-maxdepth" not in args
    return [_below(root, name, deep) for root in roots[:64] or ["."] for name in names[:16]]


def names_in_columns(command: ShellCommand) -> list[str]:
    """The paths in a command's output, which `awk` or `cut` would take from among its other columns."""
    options = command.options(("-e", "-d"))
    if command.program in ("grep", "rg"):
        is_of_files = command.program == "rg" or options.has("-r", "-R", "-H", "-l")
        return _searched(replace(command, args=["-l", *command.args])) if is_of_files else [UNKNOWN]
    if command.program in ("du", "wc", "file", "md5sum", "sha1sum", "sha256sum"):
        return options.operands or ["*"]
    if command.program == "git" and options.has("--name-status", "--numstat"):
        return [SOME]
    return LISTINGS[command.program](command) if command.program in LISTINGS else [UNKNOWN]


def _selected_names(expression: list[str]) -> Iterator[str]:
    """A pattern for each test that picks some files. A negated test only spares some, so it does not count."""
    tests = list(takewhile(lambda arg: arg not in (*FIND_RUNS, "-delete"), expression))
    for before, test, value in zip(["", *tests], tests, [*tests[1:], ""], strict=False):
        if before in ("!", "-not"):
            continue
        if test in _FIND_NAMES:
            yield value
        elif _FIND_NARROWS.fullmatch(test) or (test == "-type" and value in _FIND_RARE_TYPES):
            yield SOME


def _below(folder: str, name: str, deep: bool) -> str:
    if name not in ("*", "*.*"):
        return f"{folder}/{SOME}/{name}"
    if "*" in folder:
        return folder
    return f"{folder}/**" if deep else f"{folder}/*"


def _ls(command: ShellCommand) -> list[str]:
    options = command.options()
    return [word if options.has("-d") or "*" in word or "." in word[1:] else "*" for word in options.operands or ["*"]]


def _searched(command: ShellCommand) -> list[str]:
    """`grep -l` and `fd`: the first operand is the pattern."""
    options = command.options(("-e", "-t", "--type", "--extension", "-g", "--glob"))
    if command.program != "fd" and not options.has("-l", "-L", "--files-with-matches", "--files"):
        return [UNKNOWN]
    return [f"{folder}/{SOME}" for folder in options.operands[0 if options.has("-e") else 1 :] or ["."]]


def _git(command: ShellCommand) -> list[str]:
    if "--show-toplevel" in command.args:
        return [command.cwd]
    options = command.options()
    if options.operands[:1] == ["describe"] or options.operands == ["rev-parse", "HEAD"]:  # a name, and never empty
        return ["0"]
    if options.operands == ["ls-files"] and all(name in _LISTS_ALL for name, _ in options.flags):
        return ["*"]
    return [SOME if "ls-files" in command.args or "--name-only" in command.args else UNKNOWN]


def _containers(command: ShellCommand) -> list[str]:
    options = command.options(("-f", "--filter"))
    return ["*" if options.has("-q", "--quiet") and not options.has("-f", "--filter") else UNKNOWN]


def _children(command: ShellCommand) -> list[str]:
    options = command.parameters(_CHILD_ITEM_VALUED, ("recurse",))
    folders = options.values("path", "literalpath") or options.operands[:1] or ["."]
    names = options.values("include", "filter") or options.operands[1:] or ["*"]
    if command.program == "get-item":
        return folders
    return [_below(folder, name, options.has("recurse")) for folder in folders for name in names[:16]]


LISTINGS: dict[str, Callable[[ShellCommand], list[str]]] = {
    "find": found,
    "ls": _ls,
    "git": _git,
    "redis-cli": lambda command: ["*" if "*" in command.args or command.args[-1:] == ["--scan"] else UNKNOWN],
    **dict.fromkeys(("docker", "podman"), _containers),
    **dict.fromkeys(("grep", "rg", "fd"), _searched),
    **dict.fromkeys(("get-childitem", "get-item"), _children),
}
