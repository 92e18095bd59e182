"""Gathers the commands that a command line would run, wherever they are nested."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from dshw.shell import outputs, paths
from dshw.shell.budget import ParseBudget
from dshw.shell.command import APPEND, OVERWRITE, Shell, ShellCommand, printed_by, program_name
from dshw.shell.launchers import launch
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.scope import Scope
from dshw.shell.words import join

_CHANGES_FOLDER = frozenset({"cd", "chdir", "pushd", "set-location", "push-location"})
_PRINTS_TEXT = frozenset({"echo", "printf", "cat"})
_CD_OPTION = re.compile(r"-\w+|--|/[dD]")


class Script:
    """The simple commands that a command line would run, and the files that they would write."""

    def __init__(self, earlier_file: Callable[[str], str | None] = lambda _: None) -> None:
        """`earlier_file` gives the text of a file that was there before, if that is to be read."""
        self.budget = ParseBudget()
        self.commands: list[ShellCommand] = []
        self.unparsed: list[str] = []  # texts with a syntax error, whose commands may be incomplete
        self.forks_for_ever = False
        self.at_exit: list[tuple[str, Scope]] = []  # traps, which see the variables as the shell leaves them
        self.edits: dict[str, tuple[str, str]] = {}  # for the file that a file tool writes, the old text and the new
        self._writers: dict[str, list[ShellCommand]] = {}
        self._earlier_file = earlier_file
        self._earlier_texts: dict[str, str | None] = {}
        self._open_files: list[str] = []  # the scripts being read, the innermost last

    def read(self, text: str, scope: Scope, stdin: ShellCommand | None = None) -> ShellCommand | None:
        """Add the commands of `text`. Returns the one whose output would be the text's."""
        self.budget.admit(text)
        source = text.encode(errors="replace")
        with self.budget.deeper():
            # A grammar is loaded when it is first needed.
            if scope.shell == "posix":
                from dshw.shell.bash import read_bash  # noqa: PLC0415 - the readers call each other

                outer, self.at_exit = self.at_exit, []
                last = read_bash(self, source, scope, stdin)
                traps, self.at_exit = self.at_exit, outer
                for code, scope_of_trap in traps:
                    self.read(code, scope_of_trap)
                return last
            if scope.shell == "powershell":
                from dshw.shell.powershell import read_powershell  # noqa: PLC0415 - the readers call each other

                return read_powershell(self, source, scope, stdin)
            from dshw.shell.cmd import read_cmd  # noqa: PLC0415 - the readers call each other

            return read_cmd(self, text, scope, stdin)

    def run(self, words: list[str], scope: Scope, stdin: ShellCommand | None = None) -> ShellCommand | None:
        """Add a simple command and whatever it would start. Returns the innermost."""
        if not words:
            return None
        self.budget.spend_on([scope.cwd, *words])
        command = ShellCommand(program_name(words[0]), words[1:], scope.cwd, scope.shell, stdin, words[0], scope.home)
        command.mounts, command.file = scope.mounts, next(reversed(self._open_files), None)
        self.commands.append(command)
        if command.program in _CHANGES_FOLDER:
            _change_folder(command, scope)
        elif command.program in ("popd", "pop-location"):
            scope.go_back()
        elif command.program == "shift":
            scope.assign_arguments([UNKNOWN] * 9 if command.args else scope.value("@")[1:] or [UNKNOWN])
        self._follow_copy(command)
        for word in outputs.files_written(command):
            writers = self._writers.setdefault(command.resolve(word), [])
            if not outputs.appends(command):
                writers.clear()
            writers.append(command)
        return launch(self, command, scope) or command

    def redirect(self, command: ShellCommand | None, target: str, scope: Scope, *, append: bool = False) -> None:
        self.run([APPEND if append else OVERWRITE, target], scope, command)

    def printed_since(self, count: int, last: ShellCommand | None) -> ShellCommand | None:
        """Return a command that stands for a group's output. The group runs from command `count` to `last`."""
        self.budget.spend(len(self.commands) - count)
        printers = [each for each in self.commands[count:] if each.program in _PRINTS_TEXT and each is not last]
        if not (printers and last):
            return last
        return ShellCommand(
            outputs.LITERAL,
            [line for each in (*printers, last) for line in outputs.substituted(each)],
            UNKNOWN,
            last.shell,
        )

    def file_text(self, path: str) -> str | None:
        """What a file would hold by now. None if that is not known, or if the file is running itself again."""
        if path in self._open_files:
            return None
        writers = self.writers_of(path)
        self.budget.spend(len(writers))
        texts = [line for writer in writers for line in outputs.lines(writer)]
        if not writers or outputs.appends(writers[0]):
            if path not in self._earlier_texts:
                self._earlier_texts[path] = self._earlier_file(path)
            texts[:0] = filter(None, [self._earlier_texts[path]])
        return printed_by(join(texts, "\n"), writers) if texts else None

    def texts_written(self) -> Iterator[tuple[str, str]]:
        """Each file that would be written anew, with its text, if the command line spells that out."""
        for path, writers in self._writers.items():
            text = "\n".join(line for writer in writers for line in outputs.lines(writer))
            if text.strip(f"{UNKNOWN}\n") and not outputs.appends(writers[0]):
                yield path, text

    def takes_default_for(self, variable: str) -> bool:
        """Whether `${variable:-default}` is taken for its default when the variable is not known.

        A script offers such settings in case they are wanted. On a command line, one is there because it may be set.
        """
        return bool(self._open_files) or variable in ("TMPDIR", "TEMP", "TMP")

    @contextmanager
    def reading(self, path: str | None) -> Iterator[None]:
        """Marks the commands that are added meanwhile as those of a file."""
        depth = len(self._open_files)
        self._open_files += filter(None, [path])
        try:
            yield
        finally:
            del self._open_files[depth:]

    def _follow_copy(self, command: ShellCommand) -> None:
        """A file may be run or sent under another name."""
        if command.program in ("cp", "mv", "install") and len(words := command.options(("-m",)).operands) == 2:
            origin, target = map(command.resolve, words)
            writers = self.writers_of(origin) or [
                replace(command, program="cat", args=words[:1], written_as="", stdin=None)
            ]
            for path in (target, f"{target}/{paths.name_of(origin)}"):  # the target may be a folder
                self._writers[path] = list(writers)

    def writers_of(self, path: str) -> list[ShellCommand]:
        return self._writers.get(path, [])


def text_input(text: str, shell: Shell) -> ShellCommand:
    """Stands for a here-document or a string that is piped."""
    return ShellCommand(outputs.LITERAL, [text], UNKNOWN, shell)


def file_input(word: str, scope: Scope) -> ShellCommand:
    return ShellCommand("cat", ["--", word], scope.cwd, scope.shell, mounts=scope.mounts)


def _change_folder(command: ShellCommand, scope: Scope) -> None:
    folders = [arg for arg in command.args if not _CD_OPTION.fullmatch(arg)]
    if folders:
        scope.go_to(" ".join(folders) if scope.shell == "cmd" else folders[0])
    elif scope.shell != "cmd":
        scope.go_to(scope.home)
