"""Gathers the commands that a command line would run, wherever they are nested."""

import re

from dshw.guard.shell import outputs
from dshw.guard.shell.budget import COMMAND_BYTES, Budget, PastLimitError
from dshw.guard.shell.command import APPEND, OVERWRITE, Command, Shell, program_name
from dshw.guard.shell.launchers import launch
from dshw.guard.shell.scope import Scope
from dshw.guard.shell.words import UNKNOWN, join, printed_by

_CHANGES_FOLDER = frozenset({"cd", "chdir", "pushd", "set-location", "push-location"})
_PRINTS_TEXT = frozenset({"echo", "printf", "cat"})
_CD_OPTION = re.compile(r"-\w+|--|/[dD]")


class Script:
    def __init__(self) -> None:
        self.budget = Budget()
        self.commands: list[Command] = []
        self.unparsed: list[str] = []  # texts with a syntax error, whose commands may be incomplete
        self.forks_for_ever = False
        self._writers: dict[str, list[Command]] = {}

    def read(self, text: str, scope: Scope, stdin: Command | None = None) -> Command | None:
        """Add the commands of `text`. Returns the one whose output would be the text's."""
        if len(text) > COMMAND_BYTES or len(source := text.encode(errors="replace")) > COMMAND_BYTES:
            raise PastLimitError
        self.budget.spend_on([text])
        with self.budget.deeper():
            # A grammar is loaded when it is first needed.
            if scope.shell == "posix":
                from dshw.guard.shell.bash import read_bash

                return read_bash(self, source, scope, stdin)
            if scope.shell == "powershell":
                from dshw.guard.shell.powershell import read_powershell

                return read_powershell(self, source, scope, stdin)
            from dshw.guard.shell.cmd import read_cmd

            return read_cmd(self, text, scope, stdin)

    def run(self, words: list[str], scope: Scope, stdin: Command | None = None) -> Command | None:
        """Add a simple command and whatever it would start. Returns the innermost."""
        if not words:
            return None
        self.budget.spend_on([scope.cwd, *words])
        command = Command(program_name(words[0]), words[1:], scope.cwd, scope.shell, stdin, words[0], scope.home)
        command.mounts = scope.mounts
        self.commands.append(command)
        if command.program in _CHANGES_FOLDER:
            _change_folder(command, scope)
        elif command.program in ("popd", "pop-location"):
            scope.go_back()
        for word in outputs.files_written(command):
            writers = self._writers.setdefault(command.resolve(word), [])
            if not outputs.appends(command):
                writers.clear()
            writers.append(command)
        return launch(self, command, scope) or command

    def redirect(self, command: Command | None, target: str, scope: Scope, *, append: bool = False) -> None:
        self.run([APPEND if append else OVERWRITE, target], scope, command)

    def printed_since(self, count: int, last: Command | None) -> Command | None:
        """Stands for the output of a group, which began when there were `count` commands and ends with `last`."""
        self.budget.spend(len(self.commands) - count)
        printers = [each for each in self.commands[count:] if each.program in _PRINTS_TEXT and each is not last]
        if not (printers and last):
            return last
        return Command(
            outputs.LITERAL,
            [line for each in (*printers, last) for line in outputs.substituted(each)],
            UNKNOWN,
            last.shell,
        )

    def file_text(self, path: str) -> str | None:
        """What earlier commands of this script put in a file."""
        writers = self.writers_of(path)
        self.budget.spend(len(writers))
        texts = [line for writer in writers for line in outputs.lines(writer)]
        return printed_by(join(texts, "\n"), writers) if writers else None

    def writers_of(self, path: str) -> list[Command]:
        return self._writers.get(path, [])


def text_input(text: str, shell: Shell) -> Command:
    """Stands for a here-document or a string that is piped."""
    return Command(outputs.LITERAL, [text], UNKNOWN, shell)


def file_input(word: str, scope: Scope) -> Command:
    return Command("cat", ["--", word], scope.cwd, scope.shell, mounts=scope.mounts)


def _change_folder(command: Command, scope: Scope) -> None:
    folders = [arg for arg in command.args if not _CD_OPTION.fullmatch(arg)]
    if folders:
        scope.go_to(" ".join(folders) if scope.shell == "cmd" else folders[0])
    elif scope.shell != "cmd":
        scope.go_to(scope.home)
