"""The patterns of a rule, for commands and for paths."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase, translate
from itertools import pairwise, takewhile

from dshw.shell import paths
from dshw.shell.command import ShellCommand, program_name
from dshw.shell.powershell_names import cmdlet

ANY_WORDS = "..."
CLUSTER = re.compile(r"-(?!.*(.).*\1)[A-Za-z]{2,3}")  # a longer word is one option, such as `-delete`
_SHORT_OPTIONS = re.compile(r"-[A-Za-z]{1,4}")
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_AT_HOME = re.compile(r"(?:^|[|!=])~(?:[/|]|$)")
_STRAY = re.compile(r"^[|&;<>–—]|[|;]$")  # the shell's own signs, and a dash from a word processor


class _Option:
    """An option in a pattern, such as `-f|--force`. `-rf` also matches `-f -r`, and `--a=b` matches `--a b`."""

    def __init__(self, choices: str) -> None:
        self._pattern = _argument(choices)
        self._clusters = [set(choice) for choice in choices.split("|") if CLUSTER.fullmatch(choice)]
        self._has_value = "=" in choices

    def is_among(self, args: list[str]) -> bool:
        joined = map("=".join, pairwise(args)) if self._has_value else ()
        letters = set("".join(filter(_SHORT_OPTIONS.fullmatch, args))) if self._clusters else set()
        return any(map(self._pattern.match, [*args, *joined])) or any(each <= letters for each in self._clusters)


class CommandPattern:
    """A pattern such as `git push -f|--force !--dry-run`: a program, operands in order, and options anywhere."""

    def __init__(self, written: str) -> None:
        _, *words = words_of(written)
        self._absent = [_argument(word[1:]) for word in words if word.startswith("!")]
        self._options = [_Option(word) for word in words if word.startswith("-")]
        self._operands = [
            None if word == ANY_WORDS else _argument(word) for word in words if not word.startswith(("-", "!"))
        ]
        self._names_home = any(_AT_HOME.search(word) for word in words)
        self._program = any_glob(programs_of(written))

    def is_for(self, program: str) -> bool:
        return self._program.match(program) is not None

    def matches(self, command: ShellCommand) -> bool:
        """Return whether the command matches. For a pattern with `~`, the home in the arguments is written as `~`."""
        args = [_abbreviated(arg, command.home) for arg in command.args] if self._names_home else command.args
        return (
            self.is_for(command.program)
            and self._has_operands(args)
            and all(option.is_among(args) for option in self._options)
            and not any(any(map(absent.match, args)) for absent in self._absent)
        )

    def _has_operands(self, args: list[str]) -> bool:
        """Whether the arguments start with the operands. A word after an option may be its value, and be skipped."""
        wanted, matched, after_option = self._operands, {0}, False
        for arg in args:
            if len(wanted) in matched or not matched:
                break
            if not arg.startswith("-"):
                matched = {then for count in matched for then in self._step(count, arg, after_option)}
            after_option = arg.startswith("-") and arg != "--" and "=" not in arg
        return any(not any(wanted[count:]) for count in matched)

    def _step(self, count: int, arg: str, may_skip: bool) -> Iterable[int]:
        """How many operands may have matched after `arg`, if `count` had before it."""
        operand = self._operands[count] if count < len(self._operands) else None
        if operand is None and count < len(self._operands):
            yield from self._step(count + 1, arg, may_skip)
        if operand is None or may_skip:
            yield count
        if operand and operand.match(arg):
            yield count + 1


def stray_word(pattern: str) -> str | None:
    """Return a word that no simple command can hold, and that keeps the pattern from ever matching."""
    return next(filter(_STRAY.search, _WORD.findall(pattern)), None)


def programs_of(pattern: str) -> set[str]:
    names = [program_name(name) for name in words_of(pattern)[0].split("|")]
    return {*names, *(cmdlet(name, []) for name in names)}


def any_glob(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)), re.IGNORECASE)


def path_matches(path: str, pattern: str, workspace: str, home: str) -> bool:
    """Return whether a path is, or is inside, what the pattern names. A pattern with no slash matches at any depth."""
    base, pattern = _anchored(pattern, workspace, home)
    if base is None:
        base, pattern = "/", f"*/{pattern.removeprefix('**/')}"
        path = f"/{path}"
    # `**` may stand for no folder at all, and brackets may be part of a name, as in `app/[id]`.
    spellings = {each for text in (pattern, pattern.replace("/**/", "/")) for each in (text, text.replace("[", "[[]"))}
    globs = [paths.resolve(each, base.replace("[", "[[]")).rstrip("/") for each in spellings]
    return any_glob(f"{glob}/*" for glob in globs).match(f"{path}/") is not None


def path_reaches(path: str, pattern: str, workspace: str, home: str, *, with_contents: bool) -> bool:
    """Whether a path, which may be a glob, stands for the one that the pattern names or for a folder above it."""
    base, pattern = _anchored(pattern, workspace, home)
    if base is None:
        return False
    plain = "/".join(takewhile(lambda name: not set(name) & set("*?"), pattern.split("/")))
    names, globs = paths.resolve(plain or ".", base).split("/"), path.rstrip("/").split("/")
    if len(globs) > len(names) or (len(globs) < len(names) and not with_contents):
        return False
    return all(map(_shell_matches, names, globs))


def _shell_matches(name: str, glob: str) -> bool:
    return name == glob or (fnmatchcase(name, glob) and name.startswith(".") == glob.startswith("."))


def _anchored(pattern: str, workspace: str, home: str) -> tuple[str | None, str]:
    """The folder that a pattern starts at, which is None if it matches at any depth, and the rest of it."""
    pattern = pattern.replace("\\", "/").removesuffix("/**").rstrip("/") or "/"
    if pattern == "~" or pattern.startswith("~/"):
        return home, pattern[2:]
    if paths.is_absolute(pattern):
        return "/", pattern
    is_relative = pattern in (".", "..") or ("/" in pattern and not pattern.startswith("**/"))
    return workspace if is_relative else None, pattern


def words_of(pattern: str) -> list[str]:
    return [re.sub(r"""(["'])(.*?)\1""", r"\2", word) for word in _WORD.findall(pattern)]


def _abbreviated(arg: str, home: str) -> str:
    return re.sub(rf"(?:^|(?<==)){re.escape(home)}(?:[/\\]|$)", "~/", arg).removesuffix("/") if home in arg else arg


def _argument(choices: str) -> re.Pattern[str]:
    return re.compile("|".join(map(_one_argument, choices.split("|"))))


def _one_argument(glob: str) -> str:
    if re.fullmatch(r"-[A-Za-z]", glob):  # also in a cluster, and `-d` is not `-D`
        return rf"-(?=[A-Za-z]+$)[^{glob[1]}]*{glob[1]}"
    with_value = f"|{translate(glob + '=*')}" if glob.startswith("-") and glob != "--" else ""
    return rf"(?:\./)?(?i:{translate(glob)}{with_value})"
