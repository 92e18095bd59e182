"""Finds the program text that a shell is given: in an option, on its input or in a file."""

import base64
import binascii
import re
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dshw.shell import interpreters, outputs
from dshw.shell.command import Shell, ShellCommand, program_name
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.scope import Scope
from dshw.shell.script_files import ProgramText, program_text
from dshw.shell.words import join

if TYPE_CHECKING:
    from dshw.shell.launchers import Launcher
    from dshw.shell.script import Script

_POWERSHELL_VALUED = ("executionpolicy", "ep", "windowstyle", "workingdirectory", "outputformat", "version")
_FILE_SHELLS: dict[str, Shell] = {"ps1": "powershell", "bat": "cmd", "cmd": "cmd"}
_FILE_INTERPRETERS = {"py": "python", "js": "node", "mjs": "node", "cjs": "node"}
_STATEMENT_FILES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("psql", "snowsql", "hive", "beeline", "spark-sql", "trino"), ("-f", "--file")),
    **dict.fromkeys(("duckdb", "cqlsh", "cockroach", "odpscmd", "impala-shell", "presto", "usql"), ("-f", "--file")),
    **dict.fromkeys(("mysql", "mariadb", "sqlite3", "bq"), ()),
    **dict.fromkeys(("clickhouse", "clickhouse-client"), ("--queries-file",)),
    "snow": ("-f", "--filename"),
    "sqlcmd": ("-i",),
}
_SHEBANG = re.compile(r"#! *(?:\S*/env +(?:-\S+ +)*)?(?:uv run\b.*)?(\S*)")


def runner_of(command: ShellCommand) -> "Launcher | None":
    if runner := _RUNNERS.get(command.program):
        return runner
    if interpreters.interpreter_of(command.program):
        return interpreters.launch
    return _own_file if "/" in command.written_as or "." in command.written_as else None


def _shell(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    options = command.options(("-o", "-O", "--rcfile"), leading=True)
    if options.has("-n", "--version"):
        return None
    inner = scope if command.program in ("source", ".") else scope.child("posix")
    if options.has("-c"):
        inner.assign_arguments(options.operands[2:])
        return _read(script, command, next(iter(options.operands), None), inner, command.stdin)
    program = program_text(script, command, [] if options.has("-s") else options.operands)
    return _read_file(script, command, program, inner, options.operands[1:])


def _su(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    code = next(iter(command.options(("-c", "--command")).values("-c", "--command")), None)
    return _read(script, command, code or outputs.input_text(command), scope.child("posix"))


def _eval(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    words = command.args
    if command.program == "watch":
        words = command.options(("-n", "--interval"), leading=True).operands
    elif command.program == "invoke-expression":
        words = [word for word in words if word.lower() != "-command"]
    return _read(script, command, join(words, " ") if words else outputs.input_text(command), scope)


def _trap(script: "Script", command: ShellCommand, scope: Scope) -> None:
    command.code = next(iter(command.args), "")
    script.at_exit.append((command.code, scope))


def _database_client(script: "Script", command: ShellCommand, scope: Scope) -> None:
    """Statements in a file. Those in the arguments or on the input are judged with the client itself."""
    files = command.options(valued := _STATEMENT_FILES[command.program]).values(*valued)
    files += [arg.removeprefix(".read ") for arg in command.args if arg.startswith(".read ")]
    for operands in [[file] for file in files] or [[]]:
        program = program_text(script, command, operands).unwrapped(script)
        if program.text and program.path:
            # The client's own arguments say whether it is a dry run, or the database is only in memory.
            script.budget.spend_on([program.text])
            statements = ShellCommand(outputs.LITERAL, [program.text], command.cwd, command.shell)
            script.commands.append(replace(command, stdin=statements, file=program.path))


def _cmd(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    start = next((at for at, arg in enumerate(command.args, 1) if arg.lower().lstrip("/") in ("c", "k")), None)
    words = command.args[start:] if start else []
    quoted = [f'"{word}"' if " " in word and len(words) > 1 else word for word in words]
    return _read(script, command, join(quoted, " ") if start else outputs.input_text(command), scope.child("cmd"))


def _powershell(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    args, code = iter(command.args), None
    for arg in args:
        name = arg.lower().lstrip("-")
        if not arg.startswith("-") or (name and "command".startswith(name)):
            words = list(args) if arg.startswith("-") else [arg, *args]
            code = join(words, " ") if words != ["-"] else None
        elif name and "file".startswith(name):
            words = list(args)
            return _read_file(
                script, command, program_text(script, command, words), scope.child("powershell"), words[1:]
            )
        elif name == "ec" or (name and "encodedcommand".startswith(name)):
            code = _decoded(next(args, ""))
        elif name and any(option.startswith(name) for option in _POWERSHELL_VALUED):
            next(args, None)
    return _read(script, command, code or outputs.input_text(command), scope.child("powershell"))


def _own_file(script: "Script", command: ShellCommand, scope: Scope) -> ShellCommand | None:
    """Read a script that is run by its name."""
    program = program_text(script, command, [command.written_as])
    if not program.text:
        return None
    shebang = _SHEBANG.match(program.text)
    ending = command.written_as.rpartition(".")[2].lower()
    runner = program_name(shebang[1] or "python") if shebang else _FILE_INTERPRETERS.get(ending, "")
    if name := interpreters.interpreter_of(runner):
        argv = [command.written_as, *command.args]
        interpreters.read_code(script, command, program, interpreters.INTERPRETERS[name], scope.child(), argv)
        return None
    inner = scope.child("powershell" if runner == "pwsh" else _FILE_SHELLS.get(ending, "posix"))
    return _read_file(script, command, program, inner, command.args)


def _read_file(
    script: "Script", command: ShellCommand, program: ProgramText, scope: Scope, arguments: list[str]
) -> ShellCommand | None:
    program = program.unwrapped(script)
    scope.assign_arguments(arguments)
    if program.path:
        scope.start_script(program.path, is_sourced=command.program in ("source", "."))
    with script.reading(program.path):
        return _read(script, command, program.text, scope)


def _read(
    script: "Script", command: ShellCommand, code: str | None, scope: Scope, stdin: ShellCommand | None = None
) -> ShellCommand | None:
    command.code, path = ProgramText(code).unwrapped(script)
    with script.reading(path):
        return script.read(command.code, scope, stdin) if command.code and command.code != UNKNOWN else None


def _decoded(encoded: str) -> str | None:
    try:
        return base64.b64decode(encoded.encode(errors="replace")).decode("utf-16-le", "replace")
    except binascii.Error:
        return None


_RUNNERS: "dict[str, Launcher]" = {
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "source", "."), _shell),
    **dict.fromkeys(("su", "runuser"), _su),
    **dict.fromkeys(("eval", "watch", "invoke-expression"), _eval),
    **dict.fromkeys(("powershell", "pwsh"), _powershell),
    **dict.fromkeys(_STATEMENT_FILES, _database_client),
    "trap": _trap,
    "cmd": _cmd,
}
