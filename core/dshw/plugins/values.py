"""Works out the values that are written out in JavaScript, without running it.

Whatever only running the code would tell is `UNKNOWN`, and no check complains of that.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from tree_sitter import Node

from dshw.plugins.javascript import FUNCTIONS, Module, ancestors, field, find, function_around, parts, string, text

_DEEPEST = 60
_MAX_STEPS = 60_000
_BOUND_NAMES = "[(identifier) (shorthand_property_identifier_pattern)] @it"


class Vague(Enum):
    UNKNOWN = auto()
    UNDEFINED = auto()
    SOME_STRING = auto()


UNKNOWN, UNDEFINED, SOME_STRING = Vague
_WORDS = {"true": True, "false": False, "null": None, "undefined": UNDEFINED}


@dataclass(frozen=True)
class JsFunction:
    module: Module
    node: Node

    @property
    def parameters(self) -> list[Node]:
        lone = field(self.node, "parameter")
        return [lone] if lone else parts(field(self.node, "parameters"))

    @property
    def returns(self) -> list[Node]:
        """Return the function's own `return` statements, or the expression that is its body."""
        body = field(self.node, "body")
        if body is None or body.type != "statement_block":
            return [body] if body else []
        return [each for each in find(body, "(return_statement) @it") if function_around(each) == self.node]


class ValueReader:
    """Evaluates nodes, within one budget of work. Objects become dicts, arrays lists, and functions `JsFunction`s."""

    def __init__(self) -> None:
        self._steps = self._depth = 0
        self._scopes: dict[Node, dict[str, Node]] = {}

    def value(self, module: Module, node: Node | None) -> Any:
        self._steps += 1
        if node is None or self._depth > _DEEPEST or self._steps > _MAX_STEPS:
            return UNKNOWN
        self._depth += 1
        try:
            return self._value(module, node)
        finally:
            self._depth -= 1

    def values(self, module: Module, node: Node) -> list[Any]:
        """Return the node's value, or each of its values if it is the variable of a loop over a list."""
        loop = self.binding(node) if node.type == "identifier" else None
        if loop and loop.type == "for_in_statement" and text(field(loop, "left")) == text(node):
            items = UNKNOWN if text(node) in module.changeable else self.value(module, field(loop, "right"))
            return items if isinstance(items, list) else [UNKNOWN]
        return [self.value(module, node)]

    def exports(self, module: Module) -> dict[str, Node] | None:
        """Return the node behind each name that an ES module exports, or None if some cannot be listed."""
        found: dict[str, Node] = {}
        for statement in (each for each in parts(module.root) if each.type == "export_statement"):
            declaration = field(statement, "declaration")
            if any(child.type == "default" for child in statement.children):
                found["default"] = declaration or field(statement, "value") or statement
            elif declaration:
                found |= {name: _own_name(node) for name, node in _declared(declaration).items()}
            elif specifiers := find(statement, "(export_specifier) @it"):
                found |= {text(field(each, "alias") or field(each, "name")): each for each in specifiers}
            elif field(statement, "source"):
                return None
        return found

    def binding(self, name: Node) -> Node | None:
        """Return the declaration that a use of a name refers to."""
        for scope in ancestors(name):
            if scope not in self._scopes:
                self._scopes[scope] = _bindings(scope)
            if found := self._scopes[scope].get(text(name)):
                return found
        return None

    def _value(self, module: Module, node: Node) -> Any:
        match node.type:
            case "string" | "template_string":
                return (
                    SOME_STRING if any(each.type == "template_substitution" for each in parts(node)) else string(node)
                )
            case "number" | "unary_expression":
                return _number(text(node))
            case "object":
                return self._object(module, node)
            case "array":
                items = parts(node)
                spreads = any(item.type == "spread_element" for item in items)
                return UNKNOWN if spreads else [self.value(module, item) for item in items]
            case "identifier" | "shorthand_property_identifier":
                return self._named(module, node)
            case "member_expression":
                owner = self.value(module, field(node, "object"))
                return owner.get(text(field(node, "property")), UNKNOWN) if isinstance(owner, dict) else UNKNOWN
            case "call_expression":
                return self._result(module, node)
            case "parenthesized_expression" | "await_expression" | "return_statement":
                return self.value(module, parts(node)[-1]) if parts(node) else UNDEFINED
            case "import_specifier" | "export_specifier":
                return self._passed_on(module, node)
        return JsFunction(module, node) if node.type in FUNCTIONS else _WORDS.get(node.type, UNKNOWN)

    def _object(self, module: Module, node: Node) -> Any:
        found: dict[str, Any] = {}
        for member in parts(node):
            key = field(member, "key") or field(member, "name") or member
            if member.type == "spread_element":
                if not isinstance(spread := self.value(module, parts(member)[0]), dict):
                    return UNKNOWN
                found |= spread
            elif key.type == "computed_property_name":
                return UNKNOWN
            else:
                is_special = any(child.type in ("get", "set", "*") for child in member.children)
                value = UNKNOWN if is_special else self.value(module, field(member, "value") or member)
                found[string(key) if key.type == "string" else text(key)] = value
        return found

    def _named(self, module: Module, name: Node) -> Any:
        declaration = self.binding(name)
        if declaration is None or module.changeable.get(text(name)):
            return UNKNOWN
        if declaration.type == "variable_declarator":
            value = self.value(module, field(declaration, "value"))
        else:
            is_plain = declaration.type in ("function_declaration", "import_specifier")
            value = self.value(module, declaration) if is_plain else UNKNOWN
        return UNKNOWN if isinstance(value, dict | list) and text(name) in module.changeable else value

    def _passed_on(self, module: Module, specifier: Node) -> Any:
        statement = next(each for each in ancestors(specifier) if each.type.endswith("_statement"))
        name, source = field(specifier, "name"), field(statement, "source")
        if source is None:
            return self.value(module, name)
        other = module.linked.get(string(source))
        return self.value(other, (self.exports(other) or {}).get(text(name))) if other else UNKNOWN

    def _result(self, module: Module, call: Node) -> Any:
        callee, arguments = field(call, "function"), parts(field(call, "arguments"))
        if text(callee) in ("Object.freeze", "Promise.resolve") and arguments:
            return self.value(module, arguments[0])
        if text(callee) in ("String", "JSON.stringify"):
            return SOME_STRING
        function = self.value(module, callee)
        if isinstance(function, JsFunction) and len(returns := function.returns) == 1:
            return self.value(function.module, returns[0])
        return UNKNOWN


def _number(written: str) -> Any:
    try:
        number = float(written)
    except ValueError:
        return UNKNOWN
    return int(number) if number.is_integer() else number


def _own_name(declaration: Node) -> Node:
    name = field(declaration, "name")
    return name if name and name.type == "identifier" else declaration


def _bindings(scope: Node) -> dict[str, Node]:
    if scope.type in ("program", "statement_block", "for_statement", "switch_case", "switch_default"):
        return {name: node for statement in parts(scope) for name, node in _declared(statement).items()}
    is_loop = scope.type == "for_in_statement"
    pattern = field(scope, "left") if is_loop else field(scope, "parameters") or field(scope, "parameter")
    return {text(name): scope if is_loop else name for name in find(pattern, _BOUND_NAMES)} if pattern else {}


def _declared(statement: Node) -> dict[str, Node]:
    match statement.type:
        case "export_statement":
            return _declared(declaration) if (declaration := field(statement, "declaration")) else {}
        case "lexical_declaration" | "variable_declaration":
            return {name: node for declarator in parts(statement) for name, node in _declared(declarator).items()}
        case "import_statement":
            specifiers = find(statement, "(import_specifier) @it")
            return {text(field(each, "alias") or field(each, "name")): each for each in specifiers}
    name = field(statement, "name")
    if name and name.type != "identifier":  # a pattern, whose parts are not followed
        return {text(each): name for each in find(name, _BOUND_NAMES)}
    return {text(name): statement} if name else {}
