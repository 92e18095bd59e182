"""Walks a program's syntax tree, and follows values from where they are set to where they are used.

Both branches of a test are read unless its outcome is known. A function is read where it is called.
"""

import ast
import posixpath
import sys
from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from dshw.guard.code import containers, files, library
from dshw.guard.code.calls import Call
from dshw.guard.code.conditions import picking_outcomes
from dshw.guard.code.syntax import HOLE, Declaration, FunctionExpression, parse_python
from dshw.guard.code.values import (
    PATH,
    Function,
    Value,
    Variables,
    concatenated,
    derived,
    either,
    filtered,
    holding,
    nothing,
    number,
    text,
)
from dshw.guard.shell.command import Command
from dshw.guard.shell.scope import Scope
from dshw.guard.shell.script import Script
from dshw.guard.shell.words import UNKNOWN, printed_by

_OWN_OBJECT = ("self", "cls", "this")
_LONGEST_MODULE = 50_000
_MATCHES = (".match", ".search", ".fullmatch", ".exec")
_IDLE_STEPS = 2_000  # after so many, a function or a loop's body that has led to no command is not read again


class Interpreter:
    def __init__(
        self, script: Script, scope: Scope, program: str, argv: list[str], stdin: Command | None, code: str
    ) -> None:
        self.script, self.scope, self.program, self.argv, self.stdin = script, scope, program, argv, stdin
        self._code = code
        self._variables: Variables = ChainMap()
        self._outer_names: set[str] = set()  # that the current function declares global
        self._star_modules: list[str] = []
        self._results: list[Value] = []  # of the current function
        self._active: list[ast.AST] = []  # the functions being read
        self._changing: set[str] = set()  # the names and attributes that an enclosing loop sets
        self._is_importing = False
        self._open_branches = 0
        self._steps = 0
        self._idle_steps: Counter[ast.AST] = Counter()

    # Statements

    def run(self, body: Sequence[ast.stmt]) -> bool:
        """Returns whether control can reach the end."""
        return all(self._statement(node) for node in body)

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.If():
                return self._branch(node.test, lambda: self.run(node.body), lambda: self.run(node.orelse))
            case ast.Return() | ast.Raise() | ast.Continue() | ast.Break():
                if isinstance(node, ast.Return) and node.value:
                    self._results.append(self.value(node.value))
                return False
            case ast.For() | ast.AsyncFor():
                self._loop(node, node.target, node.iter, lambda: self.run(node.body))
                self.run(node.orelse)
            case ast.While():
                self._while(node)
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    self._assign(item.optional_vars, self.value(item.context_expr))
                self.run(node.body)  # a context may swallow what ends it
            case ast.Try() | ast.TryStar():
                self.run([*node.body, *node.orelse])
                for handler in node.handlers:
                    self._perhaps(partial(self.run, handler.body))
                self.run(node.finalbody)
            case ast.Match():
                self.value(node.subject)
                for case in node.cases:
                    self._perhaps(partial(self.run, case.body))
            case ast.Expr():
                self.value(node.value)
            case _:
                self._define(node)
        return True

    def _define(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign():
                value = self.value(node.value)
                for target in node.targets:
                    self._assign(target, value, declares=self.program == "python")
            case ast.AnnAssign(value=ast.expr() as given) | Declaration(value=given):
                self._assign(node.target, self.value(given))
            case ast.AugAssign():
                result = self._operation(self.value(node.target), node.op, self.value(node.value))
                self._assign(node.target, result, declares=self.program == "python")
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._variables[node.name] = Value(function=Function(node, self._variables))
            case ast.ClassDef():
                self._class(node)
            case ast.Global() | ast.Nonlocal():
                self._outer_names.update(node.names)
            case ast.Import():
                for alias in node.names:
                    name = alias.name if alias.asname else alias.name.partition(".")[0]
                    self._variables[alias.asname or name] = self._module(name)
            case ast.ImportFrom():
                self._import_from(node)

    def _import_from(self, node: ast.ImportFrom) -> None:
        module = self._module(node.module or "")
        for alias in node.names:
            if alias.name == "*":
                self._star_modules.append(module.name)
                self._variables.update({name: each for name, each in module.fields.items() if name[0] != "_"})
            else:
                self._variables[alias.asname or alias.name] = library.attribute(module, alias.name, self)

    def _module(self, name: str) -> Value:
        """A library, or a module that the agent wrote beside the program. The imports of that are not followed."""
        if self._is_importing or name.partition(".")[0] in sys.stdlib_module_names:
            return library.named(name, self)
        path = self.scope.resolve(f"{posixpath.dirname(self.argv[0]) or '.'}/{name.replace('.', '/')}.py")
        if not (code := self.script.file_text(path)) or len(code) > _LONGEST_MODULE:
            return library.named(name, self)
        outer, self._is_importing = self._variables, True
        self._variables = ChainMap(members := {"__name__": text(name), "__file__": text(path)})
        with self.script.reading(path):
            self.run(parse_python(code) or [])
        self._variables, self._is_importing = outer, False
        return Value(name=name, fields=members)

    def _class(self, node: ast.ClassDef) -> None:
        inherited = {key: value for base in node.bases for key, value in self.value(base).fields.items()}
        outer, self._variables = self._variables, self._variables.new_child()
        self.run(node.body)
        members, self._variables = dict(self._variables.maps[0]), outer
        for member in members.values():
            if member.function and member.function.closure.maps[0] is not outer.maps[0]:
                member.function = Function(member.function.definition, outer)
        outer[node.name] = Value(fields=inherited | members, is_class=True)

    def _assign(self, target: ast.expr | None, value: Value, *, declares: bool = True) -> None:
        match target:
            case ast.Name(id=name):
                frames = self._variables.maps
                if name in self._outer_names or not declares:
                    frames = [frame for frame in frames if name in frame] or frames[-1:]
                is_uncertain = frames[0] is not self._variables.maps[0] and self._open_branches and name in frames[0]
                frames[0][name] = either([frames[0][name], value]) if is_uncertain else value
            case ast.Tuple() | ast.List():
                for at, part in enumerate(target.elts):
                    self._assign(part, library.item(value, text(str(at)), self), declares=declares)
            case ast.Dict():  # JavaScript's `{a: b} = value`
                for key, part in zip(target.keys, target.values, strict=True):
                    self._assign(part, library.attribute(value, self._key(key), self), declares=declares)
            case ast.BoolOp(values=[part, default]):  # JavaScript's `{a = 1} = value`
                self._assign(part, value if value.texts else self.value(default), declares=declares)
            case ast.Starred():
                self._assign(target.value, Value(), declares=declares)
            case ast.Attribute() | ast.Subscript():
                owner = self.value(target.value)
                key_name = target.attr if isinstance(target, ast.Attribute) else self._key(target.slice)
                is_uncertain = self._open_branches and key_name in owner.fields
                owner.fields[key_name] = either([owner.fields[key_name], value]) if is_uncertain else value

    def _key(self, node: ast.expr | None) -> str:
        return (node and self.value(node).constant) or UNKNOWN

    # Branches and loops

    def _branch(self, test: ast.expr, if_true: Callable[[], object], if_false: Callable[[], object]) -> bool:
        outcome = self.value(test).truth
        if outcome is not None:
            return bool(if_true() if outcome else if_false())
        matches = [name for name, each in self._variables.maps[0].items() if each.name.endswith(_MATCHES)]
        picking = picking_outcomes(test, matches)
        return self._alternatives([(if_true, True in picking), (if_false, False in picking)])

    def _perhaps(self, read: Callable[[], object]) -> None:
        self._alternatives([(lambda: read() or True, False), (lambda: True, False)])

    def _alternatives(self, ways: list[tuple[Callable[[], object], bool]]) -> bool:
        """Read each way from the same start, and keep every value that a variable may have after them."""
        frame = self._variables.maps[0]
        start, ends = dict(frame), []
        self._spend(len(start) // 16)
        self._open_branches += 1
        for read, picks in ways:
            frame.clear()
            frame.update(
                {name: each if each.is_many else filtered(each) for name, each in start.items()} if picks else start
            )
            if read():
                ends.append(dict(frame))
        self._open_branches -= 1
        if len(ends) == 2:
            first, second = ends
            changed = {name: each for name, each in first.items() if second.get(name, each) is not each}
            frame.update(first | second | {name: either([each, second[name]]) for name, each in changed.items()})
        elif ends:
            frame.update(ends[0])
        return bool(ends)

    def _loop(self, node: ast.AST, target: ast.expr, over: ast.expr, read: Callable[[], object]) -> None:
        members = containers.grouped(self.value(over).members())
        with self._repeating(node):
            for member in members:
                if self._idle_steps[node] < _IDLE_STEPS or member is members[0]:
                    with self._counting(node):
                        self._assign(target, member)
                        self._perhaps(read)

    def _while(self, node: ast.While) -> None:
        with self._repeating(node):
            never_ends = self.value(node.test).truth and not any(isinstance(each, ast.If) for each in node.body)
            calls = [
                each.value for each in node.body if isinstance(each, ast.Expr) and isinstance(each.value, ast.Call)
            ]
            self._perhaps(lambda: self.run(node.body))
        if never_ends and len(calls) == len(node.body):
            self.script.forks_for_ever |= any(self._starts_itself(call) for call in calls)

    def _starts_itself(self, call: ast.Call) -> bool:
        return self.value(call.func).name in ("os.fork", "child_process.fork", "cluster.fork")

    @contextmanager
    def _repeating(self, loop: ast.AST) -> Iterator[None]:
        """A loop's body is read once, so a constant that it changes decides no test."""
        outer = self._changing
        stored = [each for each in ast.walk(loop) if isinstance(getattr(each, "ctx", None), ast.Store)]
        self._changing = outer | {getattr(each, "id", None) or getattr(each, "attr", "") for each in stored}
        yield
        self._changing = outer

    @contextmanager
    def _counting(self, node: ast.AST) -> Iterator[None]:
        steps, commands = self._steps, len(self.script.commands)
        yield
        if len(self.script.commands) == commands:
            self._idle_steps[node] += self._steps - steps

    def _spend(self, steps: int) -> None:
        self._steps += steps
        self.script.budget.spend(steps)
        if self._steps % 64 == 0:
            self.script.budget.check_time()

    # Expressions

    def value(self, node: ast.expr) -> Value:
        if isinstance(node, ast.Constant):
            return self._constant(node.value)
        self._spend(1)
        match node:
            case ast.Name():
                return self._settled(node.id, self._variables.get(node.id) or self._global(node.id))
            case ast.Attribute():
                return self._settled(node.attr, library.attribute(self.value(node.value), node.attr, self))
            case ast.Call():
                return self._call(node)
            case ast.Subscript(slice=ast.Slice(lower=start, upper=stop)):
                return containers.sliced(
                    self.value(node.value), self._key(start) if start else "0", UNKNOWN if stop else None
                )
            case ast.Subscript():
                found = library.item(self.value(node.value), self.value(node.slice), self)
                return self._settled("", found)
            case ast.BinOp():
                return self._operation(self.value(node.left), node.op, self.value(node.right))
            case ast.JoinedStr():
                return concatenated([self.value(part) for part in node.values])
            case ast.FormattedValue() | ast.Await() | ast.Starred():
                return self.value(node.value)
            case ast.NamedExpr():
                self._assign(node.target, value := self.value(node.value), declares=self.program == "python")
                return value
            case ast.BoolOp() | ast.Compare() | ast.UnaryOp() | ast.IfExp():
                return self._decision(node)
        return self._compound(node)

    def _compound(self, node: ast.expr) -> Value:
        match node:
            case ast.List() | ast.Tuple() | ast.Set():
                return Value(items=self._values(node.elts))
            case ast.Dict():
                return self._table(
                    [(self._key(key) if key else None, part) for key, part in zip(node.keys, node.values, strict=True)]
                )
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return containers.collected(self._comprehension(node.elt, node.generators))
            case ast.DictComp():
                return holding(self._comprehension(node.value, node.generators))
            case ast.Lambda():
                definition = ast.FunctionDef("", node.args, [ast.Return(node.body)], [])
                return Value(function=Function(definition, self._variables))
            case FunctionExpression():
                return Value(function=Function(node.definition, self._variables))
            case ast.Yield(value=ast.expr() as given) | ast.YieldFrom(value=given):
                self._results.append(containers.collected([self.value(given)]))
        return Value()

    def _constant(self, constant: object) -> Value:
        if isinstance(constant, bytes):
            constant = constant.decode(errors="replace")
        if not isinstance(constant, str):
            is_small = isinstance(constant, int) and abs(constant) < 1 << 64
            return nothing() if constant is None else Value([str(constant) if is_small else "0"], truth=bool(constant))
        if HOLE not in constant:
            return text(constant)
        return Value([printed_by(constant.replace(HOLE, UNKNOWN), text(self._code).origins())])

    def _global(self, name: str) -> Value:
        for module in self._star_modules:
            if library.knows(f"{module}.{name}"):
                return library.attribute(library.named(module, self), name, self)
        return library.named(name, self)

    def _settled(self, name: str, value: Value) -> Value:
        return replace(value, truth=None) if value.truth is not None and name in self._changing else value

    def _values(self, nodes: Sequence[ast.expr]) -> list[Value]:
        values = []
        for node in nodes:
            value = self.value(node)
            if isinstance(node, ast.Starred):
                values += value.members() if value.items is None else value.items
            else:
                values.append(value)
        return values

    def _table(self, entries: Sequence[tuple[str | None, ast.expr]]) -> Value:
        """An entry with no key is spread into the others."""
        table = Value(name="dict")
        for key, node in entries:
            value = self.value(node)
            table.fields |= (value.fields or {UNKNOWN: value}) if key is None else {key: value}
        return table

    def _operation(self, left: Value, operator: ast.operator, right: Value) -> Value:
        match operator:
            case ast.Add() if left.items is not None or right.items is not None:
                return Value(
                    items=[
                        part
                        for side in (left, right)
                        for part in (side.members() if side.items is None else side.items)
                    ]
                )
            case ast.Add() if left.is_many or right.is_many:
                return either([left, right])
            case ast.Add():
                result = concatenated([left, right])
                self.script.budget.spend_on(result.texts)
                return number() if all(word.isdecimal() for word in result.texts) else result
            case ast.Div() if PATH in (left.name, right.name) or not (right.constant or "0").isdecimal():
                return files.joined([left, right])
            case ast.Mod() if "%" in "".join(left.texts):
                return containers.formatted(left, right.items or [right], right.fields, percent=True)
            case ast.BitOr():  # flags, or two dictionaries
                return Value(name=f"{left.name}|{right.name}"[:200], fields=left.fields | right.fields)
        return number()

    def _decision(self, node: ast.BoolOp | ast.Compare | ast.UnaryOp | ast.IfExp) -> Value:
        if isinstance(node, ast.UnaryOp):
            operand = self.value(node.operand)
            if isinstance(node.op, ast.USub) and operand.constant and operand.truth is not None:
                return text(f"-{operand.constant}")
            return Value(
                truth=not operand.truth if isinstance(node.op, ast.Not) and operand.truth is not None else None
            )
        if isinstance(node, ast.Compare):
            return Value(truth=_comparison(self.value(node.left), node.ops, self._values(node.comparators)))
        results: list[Value] = []

        def give(part: ast.expr) -> bool:
            results.append(self.value(part))
            return True

        if isinstance(node, ast.IfExp):
            self._branch(node.test, partial(give, node.body), partial(give, node.orelse))
            return either(results)
        return self._short_circuit(node.values, stops_on=isinstance(node.op, ast.Or))

    def _short_circuit(self, parts: list[ast.expr], *, stops_on: bool) -> Value:
        first, *rest = parts
        value = self.value(first)
        if not rest or value.truth is stops_on:
            return value
        if value.truth is not None:
            return self._short_circuit(rest, stops_on=stops_on)
        results = [value] if stops_on else [Value([])]

        def go_on() -> bool:
            results.append(self._short_circuit(rest, stops_on=stops_on))
            return True

        self._alternatives([(go_on, (not stops_on) in picking_outcomes(first)), (lambda: True, False)])
        return either(results)

    def _comprehension(self, element: ast.expr, loops: list[ast.comprehension]) -> list[Value]:
        results: list[Value] = []

        def read(tests: list[ast.expr], inner: list[ast.comprehension]) -> bool:
            if tests:
                self._branch(tests[0], lambda: read(tests[1:], inner), lambda: False)
            elif inner:
                self._loop(inner[0], inner[0].target, inner[0].iter, lambda: read(inner[0].ifs, inner[1:]))
            else:
                results.append(self.value(element))
            return True

        outer, self._variables = self._variables, self._variables.new_child()
        read([], loops)
        self._variables = outer
        return results

    # Calls

    def _call(self, node: ast.Call) -> Value:
        callee, args = self.value(node.func), self._values(node.args)
        return self.call(callee, args, self._table([(each.arg, each.value) for each in node.keywords]).fields)

    def call(self, callee: Value, args: list[Value], keywords: dict[str, Value] | None = None) -> Value:
        keywords = keywords or {}
        if callee.is_class:
            instance = Value(fields=callee.fields | keywords)
            if constructor := callee.fields.get("__init__") or callee.fields.get("constructor"):
                self.call(Value(function=constructor.function, receiver=instance), args, keywords)
            return instance
        if callee.function is None:
            return library.call_library(Call(self, callee.name, callee.receiver or Value(), args, keywords))
        definition = callee.function.definition
        if definition in self._active:  # one that calls itself on a folder's entries reaches all that is below them
            is_walk = self._active.count(definition) == 1 and any(
                arg.texts[0].endswith("/*") for arg in args if arg.texts
            )
            if not is_walk:
                return derived(args)
            args = [
                replace(arg, texts=[f"{word}*" if word.endswith("/*") else word for word in arg.texts]) for arg in args
            ]
        if self._idle_steps[definition] > _IDLE_STEPS:
            return derived(args)
        if callee.receiver and any(each.arg in _OWN_OBJECT for each in definition.args.args[:1]):
            args = [callee.receiver, *args]
        outer = self._variables, self._results, self._outer_names
        self._variables, self._results, self._outer_names = callee.function.closure.new_child(), [], set()
        self._active.append(definition)
        with self.script.budget.deeper(), self._counting(definition):
            self._bind(definition, args, keywords)
            self.run(definition.body)
        self._active.pop()
        result = either(self._results)
        self._variables, self._results, self._outer_names = outer
        return result

    def _bind(
        self, definition: ast.FunctionDef | ast.AsyncFunctionDef, args: list[Value], keywords: dict[str, Value]
    ) -> None:
        parameters = definition.args
        names = [each.arg for each in (*parameters.posonlyargs, *parameters.args)]
        defaults: dict[str, ast.expr | None] = dict(zip(reversed(names), reversed(parameters.defaults), strict=False))
        defaults |= zip((each.arg for each in parameters.kwonlyargs), parameters.kw_defaults, strict=True)
        given = dict(zip(names, args, strict=False)) | keywords
        for name in [*names, *(each.arg for each in parameters.kwonlyargs)]:
            if name in given:
                self._variables[name] = given[name]
            elif default := defaults.get(name):
                value = self.value(default)  # a decorator or `**options` may pass another
                self._variables[name] = (
                    replace(value, truth=None) if definition.decorator_list or UNKNOWN in given else value
                )
            else:
                self._variables[name] = Value() if self.program == "python" else nothing()
        if parameters.vararg:
            self._variables[parameters.vararg.arg] = Value(items=args[len(names) :])
        if parameters.kwarg:
            self._variables[parameters.kwarg.arg] = Value(fields=dict(keywords))


def _comparison(left: Value, operators: list[ast.cmpop], others: list[Value]) -> bool | None:
    """The outcome, if it compares two constants for equality."""
    if len(others) != 1 or left.truth is None or others[0].truth is None or not (left.constant and others[0].constant):
        return None
    if not isinstance(operators[0], ast.Eq | ast.NotEq):
        return None
    return (left.constant == others[0].constant) == isinstance(operators[0], ast.Eq)
