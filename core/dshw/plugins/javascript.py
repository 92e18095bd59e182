"""Parses JavaScript, and finds things in it."""

import ast
import warnings
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from dshw.base.files import read_text
from dshw.base.limits import CONFIG_BYTES

SUFFIXES = (".js", ".mjs", ".cjs")
FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
_GENERATORS = ("generator_function", "generator_function_declaration")
_BRANCHES = ("if_statement", "ternary_expression", "switch_statement", "try_statement", "binary_expression")
_LANGUAGE = Language(tree_sitter_javascript.language())
_IMPORTS = """
(import_statement source: (string) @it)
(export_statement source: (string) @it)
"""
_LATE_IMPORTS = """
(call_expression function: (import) arguments: (arguments . (string) @it))
(call_expression function: (identifier) @name arguments: (arguments . (string) @it) (#eq? @name "require"))
"""
_CHANGED = """
[(assignment_expression left: (_) @it) (augmented_assignment_expression left: (_) @it)]
(unary_expression operator: "delete" argument: (_) @it)
(call_expression function: (member_expression object: (_) @it))
(call_expression function: (_) @callee arguments: (arguments [(identifier) (member_expression)] @it)
  (#not-match? @callee "[.](register|freeze|stringify)$"))
"""


def text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def function_around(node: Node) -> Node | None:
    return next((each for each in ancestors(node) if each.type in FUNCTIONS + _GENERATORS), None)


def is_conditional(node: Node) -> bool:
    return any(each.type in _BRANCHES for each in ancestors(node))


def find(node: Node, pattern: str) -> list[Node]:
    """Return the nodes that a tree-sitter query captures as `@it`, in the order of the file."""
    return sorted(QueryCursor(_query(pattern)).captures(node).get("it", ()), key=lambda found: found.start_byte)


def string(node: Node) -> str:
    """Return a string literal's value. Python's escapes are close enough to JavaScript's."""
    if "\\" not in (written := text(node)):
        return written[1:-1]
    with warnings.catch_warnings(action="ignore"):
        try:
            return str(ast.literal_eval(written))
        except (SyntaxError, ValueError):
            return written[1:-1]


@cache
def _query(pattern: str) -> Query:
    return Query(_LANGUAGE, pattern)


class Module:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.root = Parser(_LANGUAGE).parse(read_text(path, CONFIG_BYTES).encode(errors="replace")).root_node
        self.linked: dict[str, Module] = {}  # by the specifier that imports it

    @property
    def syntax_error(self) -> Node | None:
        node = self.root
        while broken := next((child for child in node.children if child.has_error), None):
            node = broken
        return node if self.root.has_error else None

    def imports(self) -> list[tuple[Node, bool]]:
        """Return each imported specifier, and whether the module needs it in order to load."""
        return [
            (node, pattern is _IMPORTS) for pattern in (_IMPORTS, _LATE_IMPORTS) for node in find(self.root, pattern)
        ]

    @cached_property
    def changeable(self) -> dict[str, bool]:
        """Return the names whose objects may be mutated. The value is true if the name is also assigned to."""
        names: dict[str, bool] = {}
        for node in find(self.root, _CHANGED):
            assigned = bool(node.parent and node.parent.type.endswith("assignment_expression"))
            assigned = assigned and node.type == "identifier"
            while inner := field(node, "object"):
                node = inner
            if node.type == "identifier":
                names[text(node)] = assigned or names.get(text(node), False)
        return names
