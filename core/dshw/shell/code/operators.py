"""The values of literals and of operators."""

import ast
from dataclasses import replace

from dshw.shell.code import containers, files
from dshw.shell.code.syntax import HOLE
from dshw.shell.code.values import PATH, Value, concatenated, either, nothing, number, text
from dshw.shell.command import printed_by, sources
from dshw.shell.placeholders import UNKNOWN


def literal(written: object, code: str) -> Value:
    """`code` is the whole program, into whose strings the shell may have put the output of commands."""
    match written:
        case None:
            return nothing()
        case bytes():
            return literal(written.decode(errors="replace"), code)
        case str() if HOLE in written:
            return Value([printed_by(written.replace(HOLE, UNKNOWN), sources(code))])
        case str():
            return text(written)
        case int() if abs(written) < 1 << 64:
            return Value([str(written)], truth=bool(written))
    return number()


def unary(operator: ast.unaryop, operand: Value) -> Value:
    if operand.truth is None:
        return Value()
    if isinstance(operator, ast.USub) and operand.constant:
        return text(f"-{operand.constant}")
    return Value(truth=not operand.truth) if isinstance(operator, ast.Not) else Value()


def binary(left: Value, operator: ast.operator, right: Value) -> Value:
    match operator:
        case ast.Add() if left.items is not None or right.items is not None:
            return Value(items=left.spread() + right.spread())
        case ast.Add() if left.is_many or right.is_many:
            return either([left, right])
        case ast.Add():
            result = concatenated([left, right])
            return number() if all(word.isdecimal() for word in result.texts) else result
        case ast.Div() if PATH in (left.name, right.name) or not (right.constant or "0").isdecimal():
            return files.joined([left, right])
        case ast.Mod() if "%" in "".join(left.texts):
            return containers.formatted(left, right.items or [right], right.fields, percent=True)
        case ast.BitOr():  # flags, or two dictionaries
            return Value(name=f"{left.name}|{right.name}"[:200], fields=left.fields | right.fields)
    return number()


def deepened(value: Value) -> Value:
    """All that is below a folder, in place of its entries."""
    return replace(value, texts=[f"{word}*" if word.endswith("/*") else word for word in value.texts])
