"""A call to a library function, with the means to say which shell commands it amounts to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from dshw.shell import outputs, paths
from dshw.shell.code.values import Value, holding
from dshw.shell.command import ShellCommand
from dshw.shell.scope import Scope
from dshw.shell.script import Script, text_input
from dshw.shell.words import join


class Runtime(Protocol):
    """The program that is being read."""

    script: Script
    scope: Scope
    program: str  # the interpreter that runs it: `python` or `node`
    argv: list[str]  # the script's name, then its arguments
    stdin: ShellCommand | None
    callbacks: list[Value]  # to be called when the rest of the program has run

    def call(self, callee: Value, args: list[Value], keywords: dict[str, Value] | None = None) -> Value: ...


@dataclass(slots=True)
class CodeCall:
    runtime: Runtime
    name: str
    receiver: Value
    args: list[Value]
    keywords: dict[str, Value] = field(default_factory=dict)

    @property
    def method(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def scope(self) -> Scope:
        return self.runtime.scope

    @property
    def inputs(self) -> list[Value]:
        return [self.receiver, *self.args, *self.keywords.values()]

    def arg(self, position: int, *names: str) -> Value:
        """The argument at a position or with one of these names. It is unknown if there is none."""
        return self.args[position] if position < len(self.args) else self.option(*names) or Value()

    def option(self, *names: str) -> Value | None:
        """A keyword argument, or a field of the object in which JavaScript passes options."""
        tables = [self.keywords, *(arg.fields for arg in self.args)]
        return next((table[name] for table in tables for name in names if name in table), None)

    def is_on(self, name: str) -> bool:
        option = self.option(name)
        return option is not None and option.truth is not False

    def paths(self, value: Value) -> list[str]:
        words = value.words()
        return [word.replace("\\", "/") for word in words] if paths.on_windows(self.scope.cwd) else words

    def run(self, *words: str, stdin: ShellCommand | None = None) -> ShellCommand | None:
        return self.runtime.script.run(list(words), self.scope.child(), stdin)

    def write(self, target: Value, content: Value, *, append: bool = False) -> None:
        for path in self.paths(target):
            self.runtime.script.redirect(as_input(content), path, self.scope, append=append)


Handler = Callable[[CodeCall], Value | None]  # None if the result is not known


def as_input(value: Value) -> ShellCommand:
    return text_input(join((value if value.is_plain else holding([value])).texts, "\n"), "posix")


def output_of(command: ShellCommand | None, name: str = "") -> Value:
    return Value(outputs.substituted(command), name)


def each(names: str, handler: Handler) -> dict[str, Handler]:
    """Rows of a table of handlers."""
    return dict.fromkeys(names.split(), handler)
