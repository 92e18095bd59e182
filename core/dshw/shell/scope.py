"""What a shell remembers from one command to the next: its folder and its variables."""

import posixpath
import re
from collections import ChainMap
from dataclasses import dataclass, field, replace

from dshw.shell import paths
from dshw.shell.command import Shell
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.words import ABSENT

# Their values do not matter, but they are known to be harmless in a name.
_NUMBERS = frozenset({"$", "!", "?", "#", "RANDOM", "UID", "PPID", "BASHPID", "SECONDS", "random", "pid"})
# What Windows sets for every process. `~` is the home.
_WINDOWS = {
    "~": ("home", "userprofile"),
    "~/AppData/Local": ("localappdata",),
    "~/AppData/Roaming": ("appdata",),
    "~/AppData/Local/Temp": ("temp", "tmp"),
    "C:": ("systemdrive", "homedrive"),
    "C:/Windows": ("systemroot", "windir"),
    "C:/Program Files": ("programfiles", "programw6432"),
    "C:/Program Files (x86)": ("programfiles(x86)",),
    "C:/ProgramData": ("programdata", "allusersprofile"),
    "true": ("true",),
    "false": ("false",),
    "nul": ("null",),
}
WINDOWS_VALUES = {name: value for value, names in _WINDOWS.items() for name in names}


@dataclass(slots=True)
class Scope:
    """A shell's working folder and variables."""

    shell: Shell
    cwd: str
    home: str
    # A variable has several values if it is an array or a loop's.
    variables: ChainMap[str, list[str]] = field(default_factory=ChainMap)
    folders_left: tuple[str, ...] = ()
    mounts: paths.Mounts | None = None  # if it runs in a new container

    def child(self, shell: Shell | None = None) -> "Scope":
        """Return the scope of a subshell, whose changes do not affect this one."""
        return replace(self, shell=shell or self.shell, variables=self.variables.new_child())

    def resolve(self, word: str) -> str:
        return paths.resolve(word, self.cwd, backslashes=self.shell != "posix")

    def go_to(self, word: str) -> None:
        if word == "-":
            self.go_back()
        else:
            self.folders_left, self.cwd = (*self.folders_left[-15:], self.cwd), self.resolve(word)

    def go_back(self) -> None:
        *earlier, self.cwd = self.folders_left or (UNKNOWN,)
        self.folders_left = tuple(earlier)

    def assign(self, name: str, values: list[str]) -> None:
        self.variables[self._key(name)] = values or [""]

    def assign_arguments(self, values: list[str]) -> None:
        self.variables.update({str(number): values[number - 1 : number] or [ABSENT] for number in range(1, 10)})
        self.variables.update(dict.fromkeys("@*", values or [""]))

    def start_script(self, path: str, *, is_sourced: bool) -> None:
        """Set the variables by which a script finds its own folder."""
        if not is_sourced:
            self.assign("0", [path])
        for name, value in (("BASH_SOURCE", path), ("PSCommandPath", path), ("PSScriptRoot", posixpath.dirname(path))):
            self.assign(name, [value])

    def value(self, name: str) -> list[str]:
        name = self._key(name)
        return self.variables.get(name) or [self._preset(name)]

    def with_home(self, word: str) -> str:
        """Expand a leading `~` or `~user`."""
        if not word.startswith("~"):
            return word
        user = re.split(r"[/\\:]", word[1:], maxsplit=1)[0]
        if user and (self.shell != "posix" or not user.replace("-", "_").isidentifier()):
            return word
        return (f"{self.home}/../{user}" if user else self.home) + word[1 + len(user) :]

    def _key(self, name: str) -> str:
        return name if self.shell == "posix" else name.lower().rpartition(":")[2]

    def _preset(self, name: str) -> str:
        if name in _NUMBERS:
            return "0"
        if name in ("PWD", "pwd", "cd"):
            return self.cwd
        if name in ("USER", "LOGNAME", "username"):
            return paths.name_of(self.home)
        if name == "homepath":
            return self.home[2:] if paths.on_windows(self.home) else self.home
        if name in ("HOME", "USERPROFILE"):
            return self.home
        return self.with_home(WINDOWS_VALUES.get(name, UNKNOWN)) if self.shell != "posix" else UNKNOWN
