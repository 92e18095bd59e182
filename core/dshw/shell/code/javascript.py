"""Parses JavaScript or TypeScript, and respells its tree in Python's, so that one interpreter reads both."""

import ast
import re
from functools import cache

from tree_sitter import Language, Node

from dshw.shell.budget import ParseBudget
from dshw.shell.code.syntax import HOLE, Declaration, FunctionExpression
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.syntax import parse, text_of

_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": ""}
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_NAMES = frozenset(
    {"identifier", "this", "import", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}
)
_WRAPPERS = frozenset(
    {"parenthesized_expression", "await_expression", "as_expression", "non_null_expression", "satisfies_expression"}
    | {"template_substitution", "computed_property_name"}
)
_FUNCTIONS = frozenset({"arrow_function", "function_expression", "generator_function", "method_definition"})
_DECLARED_FUNCTIONS = frozenset({"function_declaration", "generator_function_declaration"})
_COMPARISONS: dict[str, ast.cmpop] = {
    **dict.fromkeys(("==", "==="), ast.Eq()),
    **dict.fromkeys(("!=", "!=="), ast.NotEq()),
    "<": ast.Lt(),
    "<=": ast.LtE(),
    ">": ast.Gt(),
    ">=": ast.GtE(),
}
_OPAQUE = ast.Yield()  # an expression with no value to tell


@cache
def _grammar(is_typescript: bool) -> Language:
    if is_typescript:
        import tree_sitter_typescript  # noqa: PLC0415 - a grammar is slow to load

        return Language(tree_sitter_typescript.language_typescript())
    import tree_sitter_javascript  # noqa: PLC0415 - a grammar is slow to load

    return Language(tree_sitter_javascript.language())


def parse_javascript(code: str, budget: ParseBudget, *, is_typescript: bool) -> tuple[list[ast.stmt], bool]:
    """The statements, and whether they are complete. A syntax error may hide some."""
    root = parse(_grammar(is_typescript), code.replace(UNKNOWN, HOLE).encode(errors="replace"), budget)
    return _statements(root), not root.has_error


def _children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def _statements(node: Node | None) -> list[ast.stmt]:
    if node is None:
        return []
    field = node.child_by_field_name
    match node.type:
        case "variable_declarator" | "field_definition" | "public_field_definition":
            name = field("name") or field("property")
            value = _expression(field("value")) if field("value") else ast.Constant(None)
            return [Declaration(_target(name), value)]
        case "import_statement":
            return _imports(node)
        case kind if kind in _DECLARED_FUNCTIONS or kind == "method_definition":
            return [_function(node)]
        case "class_declaration":
            return [ast.ClassDef(text_of(field("name")), [], [], _statements(field("body")), [])]
        case "if_statement":
            test = _expression(field("condition"))
            return [ast.If(test, _statements(field("consequence")), _statements(field("alternative")))]
        case "switch_case" | "switch_default":
            return [
                ast.If(
                    _OPAQUE, [each for part in node.children_by_field_name("body") for each in _statements(part)], []
                )
            ]
        case "for_in_statement" | "for_statement" | "while_statement" | "do_statement":
            return _loop(node)
        case "try_statement":
            handler = ast.ExceptHandler(None, None, _statements(field("handler")))
            return [ast.Try(_statements(field("body")), [handler], [], _statements(field("finalizer")))]
        case "return_statement":
            return [ast.Return(_expression(next(iter(_children(node)), None)))]
        case "throw_statement" | "break_statement" | "continue_statement":
            return [ast.Break()]
        case kind if kind.endswith("expression"):
            return [_effect(node)]
    statements = [each for child in _children(node) for each in _statements(child)]
    return sorted(statements, key=lambda each: not isinstance(each, ast.FunctionDef))  # declarations are hoisted


def _effect(node: Node) -> ast.stmt:
    """An expression that stands as a statement."""
    field = node.child_by_field_name
    match node.type:
        case "assignment_expression":
            return ast.Assign([_target(field("left"))], _expression(field("right")))
        case "augmented_assignment_expression" | "update_expression":
            operator = ast.Add() if text_of(field("operator")) == "+=" else ast.Sub()
            target = _target(field("left") or field("argument"))
            if text_of(field("operator")) in ("||=", "??="):
                return ast.Assign([target], ast.BoolOp(ast.Or(), [target, _expression(field("right"))]))
            return ast.Assign([target], ast.BinOp(target, operator, _expression(field("right"))))
    return ast.Expr(_expression(node))


def _loop(node: Node) -> list[ast.stmt]:
    field = node.child_by_field_name
    body = _statements(field("body"))
    if node.type == "for_in_statement":
        return [ast.For(_target(field("left")), _expression(field("right")), body, [])]
    condition = field("condition")
    test = ast.Constant(True) if condition is None or condition.type == "empty_statement" else _expression(condition)
    return [*_statements(field("initializer")), ast.While(test, body + _statements(field("increment")), [])]


def _imports(node: Node) -> list[ast.stmt]:
    module = ast.Call(ast.Name("require"), [_expression(node.child_by_field_name("source"))], [])
    targets: list[ast.expr] = []
    for clause in _children(_children(node)[0]):
        if clause.type == "named_imports":
            names = [_children(specifier) for specifier in _children(clause)]
            keys: list[ast.expr | None] = [ast.Constant(text_of(each[0])) for each in names if each]
            targets.append(ast.Dict(keys, [_target(each[-1]) for each in names if each]))
        elif clause.type in ("identifier", "namespace_import"):
            targets.append(_target(_children(clause)[0] if _children(clause) else clause))
    return [ast.Assign(targets, module)]


def _function(node: Node) -> ast.FunctionDef:
    """Each parameter is unpacked by a statement at the start of the body."""
    field = node.child_by_field_name
    patterns = [only] if (only := field("parameter")) else _children(field("parameters"))
    names = ["this"] if node.type == "method_definition" else []
    unpacking: list[ast.stmt] = []
    rest = None
    for at, pattern in enumerate(patterns):
        if isinstance(target := _target(pattern), ast.Starred):
            rest = ast.arg(getattr(target.value, "id", ""))
        else:
            names.append(f"<{at}>")
            unpacking.append(Declaration(target, ast.Name(names[-1])))
    body = field("body")
    statements = _statements(body)
    if body and body.type != "statement_block" and "assignment" not in body.type:
        statements = [ast.Return(_expression(body))]
    parameters = ast.arguments([], [ast.arg(name) for name in names], rest, [], [], None, [])
    return ast.FunctionDef(text_of(field("name")), parameters, unpacking + statements, [])


def _target(node: Node | None) -> ast.expr:
    if node is None:
        return _OPAQUE
    field = node.child_by_field_name
    match node.type:
        case "object_pattern":
            parts = [
                (child.child_by_field_name("key") or child.child_by_field_name("left") or child, child)
                for child in _children(node)
            ]
            return ast.Dict([_key(key) for key, _ in parts], [_target(part) for _, part in parts])
        case "array_pattern":
            return ast.Tuple([_target(child) for child in _holes_kept(node)])
        case "pair_pattern":
            return _target(field("value"))
        case "rest_pattern":
            return ast.Starred(_target(next(iter(_children(node)), None)))
        case "assignment_pattern" | "object_assignment_pattern":
            return ast.BoolOp(ast.Or(), [_target(field("left")), _expression(field("right"))])
        case "required_parameter" | "optional_parameter":
            target, default = _target(field("pattern")), field("value")
            return ast.BoolOp(ast.Or(), [target, _expression(default)]) if default else target
        case "property_identifier":
            return ast.Name(text_of(node), ast.Store())
    target = _expression(node)
    if isinstance(target, ast.Name | ast.Attribute | ast.Subscript):
        target.ctx = ast.Store()
    return target


def _holes_kept(pattern: Node) -> list[Node | None]:
    """The places of `[, , third]`."""
    places: list[Node | None] = [None]
    for child in pattern.children:
        if child.type == ",":
            places.append(None)
        elif child.is_named and child.type != "comment":
            places[-1] = child
    return places


def _key(node: Node | None) -> ast.expr:
    is_computed = node is not None and node.type in ("string", "computed_property_name")
    return _expression(node) if is_computed else ast.Constant(text_of(node))


def _expression(node: Node | None) -> ast.expr:
    while node and node.type in _WRAPPERS:
        node = next(iter(_children(node)), None)
    if node is None:
        return _OPAQUE
    field = node.child_by_field_name
    match node.type:
        case kind if kind in _NAMES or kind == "meta_property":
            return ast.Name(text_of(node))
        case kind if kind in _CONSTANTS:
            return ast.Constant(_CONSTANTS[kind])
        case "number":
            return ast.Constant(int(digits) if re.fullmatch(r"[0-9]{1,18}", digits := text_of(node)) else 0.5)
        case "string" | "template_string":
            return _text(node)
        case "member_expression":
            return ast.Attribute(_expression(field("object")), text_of(field("property")))
        case "subscript_expression":
            return ast.Subscript(_expression(field("object")), _expression(field("index")))
        case "call_expression" | "new_expression":
            given = field("arguments")
            arguments = [given] if given and given.type == "template_string" else _children(given)
            return ast.Call(
                _expression(field("function") or field("constructor")), list(map(_expression, arguments)), []
            )
        case kind if kind in _FUNCTIONS:
            return FunctionExpression(_function(node))
    return _compound(node)


def _compound(node: Node) -> ast.expr:
    field = node.child_by_field_name
    match node.type:
        case "array":
            return ast.List([_expression(child) for child in _children(node)])
        case "spread_element":
            return ast.Starred(_expression(next(iter(_children(node)), None)))
        case "object":
            entries = [(_entry_key(child), child.child_by_field_name("value") or child) for child in _children(node)]
            return ast.Dict([key for key, _ in entries], [_expression(value) for _, value in entries])
        case "binary_expression":
            return _binary(_expression(field("left")), text_of(field("operator")), _expression(field("right")))
        case "unary_expression":
            operator = ast.Not() if text_of(field("operator")) == "!" else ast.Invert()
            return ast.UnaryOp(operator, _expression(field("argument")))
        case "ternary_expression":
            return ast.IfExp(*(_expression(field(name)) for name in ("condition", "consequence", "alternative")))
        case "assignment_expression" if isinstance(target := _target(field("left")), ast.Name):
            return ast.NamedExpr(target, _expression(field("right")))
    parts = ast.Tuple([_expression(child) for child in _children(node)])
    return ast.UnaryOp(ast.Invert(), parts)  # its parts are read, and its value is not known


def _entry_key(entry: Node) -> ast.expr | None:
    if entry.type == "spread_element":
        return None
    return _key(entry.child_by_field_name("key") or entry.child_by_field_name("name") or entry)


def _binary(left: ast.expr, operator: str, right: ast.expr) -> ast.expr:
    if operator in ("&&", "||", "??"):
        return ast.BoolOp(ast.And() if operator == "&&" else ast.Or(), [left, right])
    if operator in _COMPARISONS:
        return ast.Compare(left, [_COMPARISONS[operator]], [right])
    return ast.BinOp(left, ast.Add() if operator == "+" else ast.Sub(), right)


def _text(node: Node) -> ast.expr:
    if not any(child.type == "template_substitution" for child in node.named_children):
        return ast.Constant(_unescaped(text_of(node)[1:-1]))
    return ast.JoinedStr(
        [
            _expression(child) if child.type == "template_substitution" else ast.Constant(_unescaped(text_of(child)))
            for child in node.named_children
        ]
    )


def _unescaped(literal: str) -> str:
    return _ESCAPE.sub(lambda m: chr(int(m[1] or m[2], 16)) if m[3] is None else _ESCAPED.get(m[3], m[3]), literal)
