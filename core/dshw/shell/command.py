"""One simple command, as it would run."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.shell import paths
from dshw.shell.placeholders import shown

Shell = Literal["posix", "powershell", "cmd"]
Language = Literal["python", "javascript", "typescript"]

# A redirection is a command of its own: `a > b` reads as `a | > b`, and `a < b` as `cat b | a`.
OVERWRITE, APPEND = ">", ">>"
_LONGEST_FEEDER = 120
# Projects give these names to scripts too, so only the system's own programs go by them.
_PLAIN_VERBS = frozenset({"halt", "reboot", "poweroff", "shutdown", "init"})
_SYSTEM_PROGRAM = re.compile(r"(?:^|^(?:/usr)?/s?bin/|system32[/\\])[\w.]+$", re.IGNORECASE)
_CLUSTER = re.compile(r"-[A-Za-z0-9]+")


class Options(Struct):
    flags: list[tuple[str, str]]  # each with its value, or with ""
    operands: list[str]

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.flags)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.flags if name in names]


class ShellCommand(Struct, eq=False):
    """A program with its arguments, working folder and input."""

    program: str  # in lower case, without folder or `.exe`; for a PowerShell alias, its cmdlet
    args: list[str]
    cwd: str
    shell: Shell
    stdin: "ShellCommand | None" = None
    written_as: str = ""  # the program's name as the command gives it
    home: str = ""
    code: str | None = None  # the program text that it was given to run, if it is a shell or an interpreter
    mounts: paths.Mounts | None = None  # if it runs in a new container
    file: str | None = None  # the script that it stands in, if it is not in the call itself

    def __str__(self) -> str:
        return shown(" ".join([self.written_as or self.program, *self.args]))

    def with_input(self) -> str:
        """Return the command as text, after the command that feeds it."""
        if self.stdin is None or len(feeder := str(self.stdin)) > _LONGEST_FEEDER:
            return str(self)
        return f"{feeder} {self}" if self.program in (OVERWRITE, APPEND) else f"{feeder} | {self}"

    def resolve(self, word: str) -> str:
        path = paths.resolve(word, self.cwd, backslashes=self.shell != "posix")
        return path if self.mounts is None else paths.on_host(path, self.mounts)

    def after(self, count: int) -> "ShellCommand":
        """Return the command without its first `count` arguments."""
        return replace(self, args=self.args[count:])

    def options(self, valued: Collection[str] = (), *, leading: bool = False) -> Options:
        """Read the arguments as getopt would. With `leading`, options end at the first operand."""
        found, args = Options([], []), iter(self.args)
        for arg in args:
            if arg == "--":
                found.operands += args
            elif arg in valued:
                found.flags.append((arg, next(args, "")))
            elif arg.startswith("--"):
                name, _, value = arg.partition("=")
                found.flags.append((name, arg if sources(arg) else value))
            elif _CLUSTER.match(arg):
                found.flags += _letters(arg, valued, args)
            else:
                found.operands += [arg, *args] if leading else [arg]
        return found

    def parameters(self, valued: Collection[str], switches: Collection[str] = ()) -> Options:
        """Read the arguments as a cmdlet would. Names come out in full, in lower case and without the dash."""
        found, args = Options([], []), iter(self.args)
        for arg in args:
            if not arg.startswith("-") or len(arg) == 1:
                found.operands.append(arg)
                continue
            written, colon, value = arg[1:].partition(":")
            name = next((name for name in (*switches, *valued) if name.startswith(written.lower())), written.lower())
            if name in valued:
                found.flags.append((name, value if colon else next(args, "")))
            elif value.lower() not in ("false", "0"):
                found.flags.append((name, ""))
        return found

    def switches(self) -> Options:
        """Read the arguments as a cmd program would. `/S/Q` gives `/s` and `/q`."""
        found = Options([], [])
        for arg in self.args:
            if arg.startswith("/") and len(arg) > 1:
                found.flags += [("/" + part.partition(":")[0].lower(), "") for part in arg[1:].split("/")]
            else:
                found.operands.append(arg)
        return found


class Printed(str):
    """A word that holds the output of other commands."""

    sources: tuple[ShellCommand, ...]


def printed_by(text: str, commands: Iterable[ShellCommand]) -> str:
    """Return `text`, marked as the output of these commands."""
    word = Printed(text)
    word.sources = tuple(dict.fromkeys(commands))
    return word


def sources(word: str) -> tuple[ShellCommand, ...]:
    """Return the commands whose output is in `word`."""
    return word.sources if isinstance(word, Printed) else ()


def program_name(word: str) -> str:
    name = paths.name_of(word).lower()
    name = name[:-4] if name.endswith((".exe", ".com", ".cmd")) else name
    return f"./{name}" if name in _PLAIN_VERBS and not _SYSTEM_PROGRAM.search(word) else name


def _letters(cluster: str, valued: Collection[str], rest: Iterator[str]) -> Iterator[tuple[str, str]]:
    for position, letter in enumerate(cluster[1:], 2):
        if (flag := f"-{letter}") in valued:
            yield flag, cluster[position:] or next(rest, "")
            return
        yield flag, ""
