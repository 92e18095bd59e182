"""What a test tells: its outcome, or whether it picks some of a folder's entries or only spares a few."""

import ast
import operator
from collections.abc import Container

from dshw.shell.code.values import Value

_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_KIND_TESTS = frozenset(
    {"exists", "lexists", "existssync", "access", "isfile", "isdir", "isdirectory", "islink", "isinstance"}
)


def comparison(left: Value, signs: list[ast.cmpop], others: list[Value]) -> bool | None:
    """The outcome, if it compares two constants."""
    first, second = left.constant, others[0].constant
    if len(others) > 1 or left.truth is None or others[0].truth is None or not (first and second):
        return None
    if isinstance(signs[0], ast.Eq | ast.NotEq):
        return (first == second) == isinstance(signs[0], ast.Eq)
    order = next((order for kind, order in _ORDERS.items() if isinstance(signs[0], kind)), None)
    return bool(order(float(first), float(second))) if order and first.isdecimal() and second.isdecimal() else None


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
            ops=[ast.Is() | ast.Eq() | ast.IsNot() | ast.NotEq() as sign], comparators=[ast.Constant(value=None)]
        ):
            is_absent = isinstance(sign, ast.Is | ast.Eq)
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
