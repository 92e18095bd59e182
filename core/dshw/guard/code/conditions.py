"""Tells a test that picks some of a folder's entries from one that only spares a few."""

import ast

_KIND_TESTS = frozenset(
    {"exists", "lexists", "existssync", "access", "isfile", "isdir", "isdirectory", "islink", "isinstance"}
)


def picking_outcomes(test: ast.expr) -> set[bool]:
    """The outcomes after which only some entries are left: true for `name.endswith(".log")`, false for `a != b`."""
    match test:
        case ast.UnaryOp(op=ast.Not()):
            return {not outcome for outcome in picking_outcomes(test.operand)}
        case ast.BoolOp():
            parts, of_all = [picking_outcomes(value) for value in test.values], isinstance(test.op, ast.And)
            return ({of_all} & set.union(*parts)) | ({not of_all} & set.intersection(*parts))
        case ast.Compare(ops=[ast.Eq() | ast.In() | ast.Is() | ast.IsNot()]):
            return {True}
        case ast.Compare(ops=[ast.NotEq() | ast.NotIn()]):
            return {False}
        case ast.Compare():
            return {True, False}
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            return set() if name.lower().replace("_", "") in _KIND_TESTS else {True}
    return set()
