"""Finds the program that Python, Node, Perl, Ruby or PHP is given, and reads it."""

import re
from typing import TYPE_CHECKING

from dshw.shell import outputs
from dshw.shell.command import Language, ShellCommand
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.scope import Scope
from dshw.shell.script_files import ProgramText, program_text, script_file
from dshw.shell.snippets import read_snippet
from dshw.shell.words import join

if TYPE_CHECKING:
    from dshw.shell.script import Script

# Without their version numbers. None is for a language that has no parser here.
INTERPRETERS: dict[str, Language | None] = {
    **dict.fromkeys(("python", "pypy", "py", "ipython"), "python"),
    **dict.fromkeys(("node", "nodejs", "zx"), "javascript"),
    **dict.fromkeys(("bun", "deno", "tsx", "ts-node"), "typescript"),
    **dict.fromkeys(("perl", "ruby", "php"), None),
}
_CODE_OPTIONS = {"perl": ("-e", "-E"), "ruby": ("-e",), "php": ("-r",)}
_NODE_CODE_OPTIONS = ("-e", "-p", "--eval", "--print")
_NODE_VALUED = ("-r", "--require", "--import", "--loader", "--input-type", "--env-file")
_TYPESCRIPT_FILE = re.compile(r"\.[cm]?ts$")


def interpreter_of(program: str) -> str | None:
    name = program.rstrip("0123456789.")
    return name if name in INTERPRETERS else None


def launch(script: "Script", command: ShellCommand, scope: Scope) -> None:
    name = interpreter_of(command.program) or ""
    language = INTERPRETERS[name]
    code_options = ("-c",) if language == "python" else _CODE_OPTIONS.get(name, _NODE_CODE_OPTIONS)
    valued = (*code_options, *(("-m", "-W", "-X") if language == "python" else _NODE_VALUED))
    verb = command.args[0] if name in ("bun", "deno") and command.args[:1] in (["run"], ["eval"]) else None
    options = command.after(1 if verb else 0).options(valued, leading=True)
    inline = options.operands[:1] if verb == "eval" else options.values(*code_options)
    if language == "python" and options.has("-m"):
        _module(script, command, scope)
        return
    if options.operands[1:2] == ["shell"] and options.operands[0].endswith("manage.py"):  # Django's Python prompt
        given = (
            ShellCommand("", options.operands[2:], "", "posix").options(("-c", "--command")).values("-c", "--command")
        )
        inline = given or [outputs.input_text(command) or ""]
    if inline:
        if name == "node" and inline == ["e"]:  # `node -pe CODE`
            inline = options.operands[:1]
        program, argv = ProgramText(join(inline, "\n")), [code_options[0], *options.operands]
    elif language != "python" and options.has("-c", "--check"):
        return
    else:
        program, argv = program_text(script, command, options.operands), options.operands or ["-"]
    read_code(script, command, program, language, scope.child(), argv)


def _module(script: "Script", command: ShellCommand, scope: Scope) -> None:
    """`python -m alembic` is `alembic`, unless the agent wrote a module of that name."""
    words = command.args[command.args.index("-m") + 1 :] if "-m" in command.args else []
    if words and (program := script_file(script, command.resolve(words[0].replace(".", "/") + ".py"))).text:
        read_code(script, command, program, "python", scope.child(), [program.path or "", *words[1:]])
    else:
        script.run(words, scope.child(), command.stdin)


def read_code(
    script: "Script",
    command: ShellCommand,
    program: ProgramText,
    language: Language | None,
    scope: Scope,
    argv: list[str],
) -> None:
    program = program.unwrapped(script)
    command.code = program.text
    if not program.text or program.text == UNKNOWN:
        return
    if language and _TYPESCRIPT_FILE.search(program.path or ""):
        language = "typescript"
    with script.reading(program.path):
        read_source(script, program.text, language, scope, argv, command.stdin)


def read_source(
    script: "Script",
    code: str,
    language: Language | None,
    scope: Scope,
    argv: list[str],
    stdin: ShellCommand | None = None,
) -> None:
    script.budget.admit(code)
    if language:
        from dshw.shell.code.reader import read_program  # noqa: PLC0415 - the readers call each other

        if read_program(script, code, language, scope.child("posix"), argv, stdin):
            return
    read_snippet(script, code, scope)
