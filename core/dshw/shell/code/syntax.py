"""The syntax tree that the interpreter walks: Python's own, with two more nodes for JavaScript."""

import ast
import warnings

from dshw.shell.placeholders import UNKNOWN

HOLE = "_unknown_to_dshw_"  # a name that a parser accepts, for text that the shell would put in the program


class FunctionExpression(ast.expr):
    """JavaScript's function as a value, which unlike a `lambda` holds statements."""

    _fields = ("definition",)

    def __init__(self, definition: ast.FunctionDef) -> None:
        self.definition = definition


class Declaration(ast.stmt):
    """JavaScript's `const`, `let` and `var`, which unlike an assignment never set an outer variable."""

    _fields = ("target", "value")

    def __init__(self, target: ast.expr, value: ast.expr) -> None:
        self.target, self.value = target, value


def parse_python(code: str) -> list[ast.stmt] | None:
    """None if it has a syntax error."""
    try:
        with warnings.catch_warnings(action="ignore"):  # such as for `"\d"`
            return ast.parse(code.replace(UNKNOWN, HOLE).lstrip(" \t\ufeff")).body
    except (SyntaxError, ValueError):
        return None
