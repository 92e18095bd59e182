"""What a terminal keeps from one call to the next: its folder, its variables, and a half-typed line or an open REPL."""

import re
from collections import ChainMap
from dataclasses import dataclass, replace

from dshw.guard.effects import databases
from dshw.shell.command import ShellCommand
from dshw.shell.interpreters import interpreter_of
from dshw.shell.scope import Scope
from dshw.shell.script import Script, text_input

_LEAVES = re.compile(r"\s*(?:(?:exit|quit|process\.exit)(?:\(\d*\))?|\\q|\.(?:exit|quit)|\x04);?\s*")
_CANCELS = re.compile(r"(?s).*[\x03\x15]")  # Ctrl+C and Ctrl+U
_LONGEST_DIALOGUE = 20_000


@dataclass(frozen=True, slots=True)
class Terminal:
    """The state of a terminal between two calls."""

    scope: Scope
    typed: str = ""  # and not yet submitted
    repl: ShellCommand | None = None  # the interpreter or database client that reads what is typed
    dialogue: str = ""  # what it has been given so far

    def read(self, script: Script, text: str, *, submits: bool) -> "Terminal":
        """Add the commands that typing `text` would run. Returns the terminal as it would be after them."""
        line = _CANCELS.sub("", self.typed + text).replace("\r\n", "\n").replace("\r", "\n")
        line, _, typed = (line, "", "") if submits else line.rpartition("\n")
        if not line:
            return replace(self, typed=typed)
        scope = self._copied_scope()
        if self.repl is None or _LEAVES.fullmatch(line):
            last = script.read(line, scope)
            if scope.shell == "powershell":  # whose reader returns the line's values, not its last command
                last = script.commands[-1] if script.commands else None
            return Terminal(scope, typed, last if last and _is_interactive(last) else None)
        self._read_in_repl(script, self.repl, line)
        script.read(line, scope)  # the REPL may have ended, or never started
        dialogue = f"{self.dialogue}{line}\n"
        return Terminal(scope, typed, self.repl, dialogue if len(dialogue) <= _LONGEST_DIALOGUE else "")

    def run(self, script: Script, command: str, start: str) -> "Terminal":
        """Add the commands for the `minimal` preset's shell.

        They are read in both folders, since a timeout silently returns it to `start`.
        """
        if self.scope.cwd != start:
            script.read(command, replace(self._copied_scope(), cwd=start))
        script.read(command, scope := self._copied_scope())
        return Terminal(scope)

    def _copied_scope(self) -> Scope:
        return replace(self.scope, variables=ChainMap(dict(self.scope.variables)))

    def _read_in_repl(self, script: Script, repl: ShellCommand, line: str) -> None:
        def feed(reader: Script, text: str) -> None:
            reader.run([repl.program, *repl.args], self.scope.child(), text_input(text, repl.shell))

        if self.dialogue and interpreter_of(repl.program):  # earlier lines set variables, but have been judged
            feed(earlier := Script(), self.dialogue)
            feed(script, self.dialogue + line)
            judged = {str(command) for command in earlier.commands}
            script.commands[:] = [command for command in script.commands if str(command) not in judged]
        feed(script, line)


def _is_interactive(command: ShellCommand) -> bool:
    if command.stdin or command.code:
        return False
    if interpreter_of(command.program):
        return not command.options().operands
    return command.program in databases.CLIENTS and not command.options().has("-c", "-e", "--eval", "-f")
