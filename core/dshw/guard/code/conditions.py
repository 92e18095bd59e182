"""Tells a test that picks some of a folder's entries from one that only spares a few."""

import ast
from collections.abc import Container

_KIND_TESTS = frozenset(
    {"exists", "lexists", "existssync", "access", "isfile", "isdir", "isdirectory", "islink", "isinstance"}
)


def picking_outcomes(test: ast.expr, matches: Container[str] = ()) -> set[bool]:
    """The outcomes after which only some entries are left: true for `name.endswith(".log")`, false for `a != b`.

    `matches` has the variables that hold the result of a regular expression.
    """
    match test:
        case ast.UnaryOp(op=ast.Not()):
            return {not outcome for outcome in picking_outcomes(test.operand, matches)}
        case ast.BoolOp():
            parts, of_all = [picking_outcomes(value, matches) for value in test.values], isinstance(test.op, ast.And)
            return ({of_all} & set.union(*parts)) | ({not of_all} & set.intersection(*parts))
        case ast.Compare(
            ops=[ast.Is() | ast.Eq() | ast.IsNot() | ast.NotEq() as operator], comparators=[ast.Constant(value=None)]
        ):
            is_absent = isinstance(operator, ast.Is | ast.Eq)
            return {outcome != is_absent for outcome in picking_outcomes(test.left, matches)}
        case ast.Compare(ops=[ast.Eq() | ast.In()]):
            return {True}
        case ast.Compare(ops=[ast.NotEq() | ast.NotIn()]):
            return {False}
        case ast.Compare():
            return {True, False}
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            return set() if name.lower().replace("_", "") in _KIND_TESTS else {True}
        case ast.NamedExpr():
            return picking_outcomes(test.value, matches)
        case ast.Name() if test.id in matches:
            return {True}
    return set()
