"""Reads a program in Python, JavaScript or TypeScript."""

from dshw.shell.budget import PastLimitError
from dshw.shell.code.interpreter import Interpreter
from dshw.shell.code.syntax import parse_python
from dshw.shell.command import Language, ShellCommand
from dshw.shell.scope import Scope
from dshw.shell.script import Script


def read_program(
    script: Script, code: str, language: Language, scope: Scope, argv: list[str], stdin: ShellCommand | None
) -> bool:
    """Add the commands that it amounts to. Returns false if a syntax error may have hidden some."""
    try:
        if language == "python":
            parsed = parse_python(code)
            body, is_complete = parsed or [], parsed is not None
        else:
            from dshw.shell.code.javascript import parse_javascript  # noqa: PLC0415 - a grammar is slow to load

            body, is_complete = parse_javascript(code, script.budget, is_typescript=language == "typescript")
        Interpreter(script, scope, "python" if language == "python" else "node", argv, stdin, code).run_program(body)
    except (RecursionError, MemoryError) as error:  # Python's parser raises either on deep nesting
        raise PastLimitError from error
    return is_complete
