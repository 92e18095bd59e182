"""Reads a program in Python, JavaScript or TypeScript."""

import ast
import warnings

from dshw.guard.code.interpreter import HOLE, Interpreter
from dshw.guard.shell.budget import PastLimitError
from dshw.guard.shell.command import Command, Language
from dshw.guard.shell.scope import Scope
from dshw.guard.shell.script import Script
from dshw.guard.shell.words import UNKNOWN


def read_program(
    script: Script, code: str, language: Language, scope: Scope, argv: list[str], stdin: Command | None
) -> bool:
    """Add the commands that it amounts to. Returns false if a syntax error may have hidden some."""
    source = code.replace(UNKNOWN, HOLE)
    try:
        if language == "python":
            body, is_complete = _parse_python(source)
        else:
            from dshw.guard.code.javascript import parse_javascript  # a grammar is loaded when it is first needed

            body, is_complete = parse_javascript(source, script.budget, is_typescript=language == "typescript")
        Interpreter(script, scope, "python" if language == "python" else "node", argv, stdin, code).run(body)
    except (RecursionError, MemoryError) as error:  # Python's parser raises either on deep nesting
        raise PastLimitError from error
    return is_complete


def _parse_python(source: str) -> tuple[list[ast.stmt], bool]:
    try:
        with warnings.catch_warnings(action="ignore"):  # such as for `"\d"`
            return ast.parse(source.lstrip(" \t\ufeff")).body, True
    except (SyntaxError, ValueError):
        return [], False
