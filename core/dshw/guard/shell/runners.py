"""Finds the program text that a shell or an interpreter is given: in an option, on its input or in a file."""

import base64
import binascii
import re
from typing import TYPE_CHECKING

from dshw.guard.shell import outputs
from dshw.guard.shell.command import Command, Shell
from dshw.guard.shell.scope import Scope
from dshw.guard.shell.snippets import read_snippet
from dshw.guard.shell.words import UNKNOWN, join, printed_by, sources

if TYPE_CHECKING:
    from dshw.guard.shell.launchers import Launcher
    from dshw.guard.shell.script import Script

_INTERPRETER = re.compile(r"(?:python|pypy|perl|ruby|php|node|nodejs|bun|py)[\d.]*")
_CODE_OPTIONS = {"py": ("-c",), "ph": ("-r",), "pe": ("-e", "-E"), "ru": ("-e",)}
_NODE_CODE_OPTIONS = ("-e", "-p", "--eval", "--print")
_POWERSHELL_VALUED = ("executionpolicy", "ep", "windowstyle", "workingdirectory", "outputformat", "version")
_FILE_SHELLS: dict[str, Shell] = {"ps1": "powershell", "bat": "cmd", "cmd": "cmd"}


def runner_of(command: Command, script: "Script") -> "Launcher | None":
    if runner := _RUNNERS.get(command.program):
        return runner
    if _INTERPRETER.fullmatch(command.program):
        return _interpreter
    names_a_file = "/" in command.written_as or "." in command.written_as
    return _own_file if names_a_file and script.writers_of(command.resolve(command.written_as)) else None


def _shell(script: "Script", command: Command, scope: Scope) -> Command | None:
    options = command.options(("-o", "-O", "--rcfile"), leading=True)
    if options.has("-n", "--version"):
        return None
    inner = scope if command.program in ("source", ".") else scope.child("posix")
    if options.has("-c"):
        inner.assign_arguments(options.operands[2:])
        return _read(script, command, next(iter(options.operands), None), inner, command.stdin)
    inner.assign_arguments(options.operands[1:])
    return _read(script, command, _program_text(script, command, [] if options.has("-s") else options.operands), inner)


def _su(script: "Script", command: Command, scope: Scope) -> Command | None:
    code = next(iter(command.options(("-c", "--command")).values("-c", "--command")), None)
    return _read(script, command, code or outputs.input_text(command), scope.child("posix"))


def _eval(script: "Script", command: Command, scope: Scope) -> Command | None:
    words = command.args
    if command.program == "trap":
        words = words[:1]
    elif command.program == "watch":
        words = command.options(("-n", "--interval"), leading=True).operands
    elif command.program == "invoke-expression":
        words = [word for word in words if word.lower() != "-command"]
    return _read(script, command, join(words, " ") if words else outputs.input_text(command), scope)


def _cmd(script: "Script", command: Command, scope: Scope) -> Command | None:
    start = next((at for at, arg in enumerate(command.args, 1) if arg.lower().lstrip("/") in ("c", "k")), None)
    words = command.args[start:] if start else []
    quoted = [f'"{word}"' if " " in word and len(words) > 1 else word for word in words]
    return _read(script, command, join(quoted, " ") if start else outputs.input_text(command), scope.child("cmd"))


def _powershell(script: "Script", command: Command, scope: Scope) -> Command | None:
    args, code = iter(command.args), None
    for arg in args:
        name = arg.lower().lstrip("-")
        if not arg.startswith("-") or (name and "command".startswith(name)):
            words = list(args) if arg.startswith("-") else [arg, *args]
            code = join(words, " ") if words != ["-"] else None
        elif name and "file".startswith(name):
            code = _program_text(script, command, list(args))
        elif name == "ec" or (name and "encodedcommand".startswith(name)):
            code = _decoded(next(args, ""))
        elif name and any(option.startswith(name) for option in _POWERSHELL_VALUED):
            next(args, None)
    return _read(script, command, code or outputs.input_text(command), scope.child("powershell"))


def _interpreter(script: "Script", command: Command, scope: Scope) -> None:
    code_options = _CODE_OPTIONS.get(command.program[:2], _NODE_CODE_OPTIONS)
    options = command.options((*code_options, "-m", "-W", "-X"), leading=True)
    if inline := options.values(*code_options):
        command.code = join(inline, "\n")
    elif command.args[:1] == ["-m"]:  # `python -m alembic` is `alembic`
        script.run(command.args[1:], scope.child(), command.stdin)
    elif not options.has("-m"):
        command.code = _program_text(script, command, options.operands)
    if command.code:
        read_snippet(script, command.code, scope.child())


def _own_file(script: "Script", command: Command, scope: Scope) -> Command | None:
    """A file that the same command line wrote, run by its name."""
    code = script.file_text(command.resolve(command.written_as)) or ""
    if code.startswith("#!") and not code.partition("\n")[0].rstrip().endswith("sh"):
        command.code = code
        read_snippet(script, code, scope)
        return None
    inner = scope.child(_FILE_SHELLS.get(command.written_as.rpartition(".")[2].lower(), "posix"))
    inner.assign_arguments(command.args)
    return _read(script, command, code, inner)


def _program_text(script: "Script", command: Command, operands: list[str]) -> str | None:
    """From the file that the first operand names, or else from the input. No file on disk is read."""
    if not operands or operands[0] in ("-", "/dev/stdin"):
        return outputs.input_text(command)
    if operands[0] == outputs.PIPE and (feeders := sources(operands[0])):
        return printed_by(join(outputs.lines(feeders[0]), "\n"), feeders)
    return script.file_text(command.resolve(operands[0]))


def _read(
    script: "Script", command: Command, code: str | None, scope: Scope, stdin: Command | None = None
) -> Command | None:
    command.code = code
    return script.read(code, scope, stdin) if code and code != UNKNOWN else None


def _decoded(encoded: str) -> str | None:
    try:
        return base64.b64decode(encoded.encode(errors="replace")).decode("utf-16-le", "replace")
    except binascii.Error:
        return None


_RUNNERS: "dict[str, Launcher]" = {
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "source", "."), _shell),
    **dict.fromkeys(("su", "runuser"), _su),
    **dict.fromkeys(("eval", "trap", "watch", "invoke-expression"), _eval),
    **dict.fromkeys(("powershell", "pwsh"), _powershell),
    "cmd": _cmd,
}
