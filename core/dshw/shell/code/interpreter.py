"""Walks a program's syntax tree, and follows values from where they are set to where they are used.

Both branches of a test are read unless its outcome is known. A function is read where it is called.
"""

import ast
import posixpath
import sys
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from dshw.shell.code import containers, library, operators
from dshw.shell.code.calls import CodeCall
from dshw.shell.code.conditions import comparison, picking_outcomes
from dshw.shell.code.flow import Flow, Way
from dshw.shell.code.syntax import Declaration, FunctionExpression, parse_python
from dshw.shell.code.values import (
    Function,
    Value,
    concatenated,
    derived,
    either,
    holding,
    nothing,
    text,
)
from dshw.shell.command import ShellCommand
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.scope import Scope
from dshw.shell.script import Script
from dshw.shell.words import ABSENT

_OWN_OBJECT = ("self", "cls", "this")
_LONGEST_MODULE = 50_000
_MATCHES = (".match", ".search", ".fullmatch", ".exec")
_EXITS = ("sys.exit", "exit", "os._exit", "process.exit")
_FORKS = ("os.fork", "child_process.fork", "cluster.fork")


class Interpreter:
    def __init__(
        self, script: Script, scope: Scope, program: str, argv: list[str], stdin: ShellCommand | None, code: str
    ) -> None:
        self.script, self.scope, self.program, self.argv, self.stdin = script, scope, program, argv, stdin
        self.callbacks: list[Value] = []
        self._code = code
        self._flow = Flow(script)
        self._outer_names: set[str] = set()  # that the current function declares global
        self._star_modules: list[str] = []
        self._results: list[Value] = []  # of the current function
        self._active: list[ast.AST] = []  # the functions being read
        self._is_importing = False

    def run_program(self, body: Sequence[ast.stmt]) -> None:
        self.run(body)
        for callback in list(self.callbacks):
            self.call(callback, [Value()])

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
                    self._flow.perhaps(partial(self.run, handler.body))
                self.run(node.finalbody)
            case ast.Match():
                self.value(node.subject)
                for case in node.cases:
                    self._flow.perhaps(partial(self.run, case.body))
            case ast.Expr():
                return self.value(node.value).name not in _EXITS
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
                result = self._flow.paid_for(operators.binary(self.value(node.target), node.op, self.value(node.value)))
                self._assign(node.target, result, declares=self.program == "python")
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._flow.variables[node.name] = Value(function=Function(node, self._flow.variables))
            case ast.ClassDef():
                self._class(node)
            case ast.Global() | ast.Nonlocal():
                self._outer_names.update(node.names)
            case ast.Import():
                for alias in node.names:
                    name = alias.name if alias.asname else alias.name.partition(".")[0]
                    self._flow.variables[alias.asname or name] = self._module(name)
            case ast.ImportFrom():
                self._import_from(node)

    def _import_from(self, node: ast.ImportFrom) -> None:
        module = self._module(node.module or "")
        for alias in node.names:
            if alias.name == "*":
                self._star_modules.append(module.name)
                self._flow.variables.update({name: each for name, each in module.fields.items() if name[0] != "_"})
            else:
                self._flow.variables[alias.asname or alias.name] = library.attribute(module, alias.name, self)

    def _module(self, name: str) -> Value:
        """A library, or a module that the agent wrote beside the program. The imports of that are not followed."""
        if self._is_importing or name.partition(".")[0] in sys.stdlib_module_names:
            return library.named(name, self)
        path = self.scope.resolve(f"{posixpath.dirname(self.argv[0]) or '.'}/{name.replace('.', '/')}.py")
        if not (code := self.script.file_text(path)) or len(code) > _LONGEST_MODULE:
            return library.named(name, self)
        members, self._is_importing = {"__name__": text(name), "__file__": text(path)}, True
        with self.script.reading(path), self._flow.using(ChainMap(members)):
            self.run(parse_python(code) or [])
        self._is_importing = False
        return Value(name=name, fields=members)

    def _class(self, node: ast.ClassDef) -> None:
        inherited = {key: value for base in node.bases for key, value in self.value(base).fields.items()}
        outer, members = self._flow.variables, dict[str, Value]()
        with self._flow.using(outer.new_child(members)):
            self.run(node.body)
        for member in members.values():  # a method does not see its class's variables
            if member.function and member.function.closure.maps[0] is members:
                member.function = Function(member.function.definition, outer)
        outer[node.name] = Value(fields=inherited | members, is_class=True)

    def _assign(self, target: ast.expr | None, value: Value, *, declares: bool = True) -> None:
        match target:
            case ast.Name(id=name) if name in self._outer_names or not declares:
                self._flow.set_outer(name, value)
            case ast.Name(id=name):
                self._flow.variables[name] = value
            case ast.Tuple() | ast.List():
                for at, part in enumerate(target.elts):
                    self._assign(part, library.item(value, text(str(at)), self), declares=declares)
            case ast.Dict():  # JavaScript's `{a: b} = value`
                for key, part in zip(target.keys, target.values, strict=True):
                    self._assign(part, library.attribute(value, self._key(key), self), declares=declares)
            case ast.BoolOp(values=[part, default]):  # JavaScript's `{a = 1} = value`
                is_given = value.texts and value.texts[0] is not ABSENT
                self._assign(part, value if is_given else self.value(default), declares=declares)
            case ast.Starred():
                self._assign(target.value, Value(), declares=declares)
            case ast.Attribute() | ast.Subscript():
                owner = self.value(target.value)
                key_name = target.attr if isinstance(target, ast.Attribute) else self._key(target.slice)
                owner.fields[key_name] = self._flow.overwritten(owner.fields.get(key_name), value)

    def _key(self, node: ast.expr | None) -> str:
        return (node and self.value(node).constant) or UNKNOWN

    # Branches and loops

    def _branch(self, test: ast.expr, if_true: Way, if_false: Way) -> bool:
        outcome = self.value(test).truth
        if outcome is not None:
            return if_true() if outcome else if_false()
        matches = [name for name, each in self._flow.variables.maps[0].items() if each.name.endswith(_MATCHES)]
        picking = picking_outcomes(test, matches)
        return self._flow.branch(if_true, if_false, first_picks=True in picking, second_picks=False in picking)

    def _loop(self, node: ast.AST, target: ast.expr, over: ast.expr, read: Callable[[], object]) -> None:
        members = containers.grouped(self.value(over).members())
        with self._flow.repeating(node):
            for member in members:
                if member is members[0] or not self._flow.is_idle(node):
                    with self._flow.counting(node):
                        self._assign(target, member)
                        self._flow.perhaps(read)

    def _while(self, node: ast.While) -> None:
        with self._flow.repeating(node):
            is_endless = self.value(node.test).truth
            self._flow.perhaps(lambda: self.run(node.body))
        calls = [each.value for each in node.body if isinstance(each, ast.Expr) and isinstance(each.value, ast.Call)]
        if is_endless and len(calls) == len(node.body):
            self.script.forks_for_ever |= any(self.value(call.func).name in _FORKS for call in calls)

    # Expressions

    def value(self, node: ast.expr) -> Value:
        if isinstance(node, ast.Constant):
            return operators.literal(node.value, self._code)
        self._flow.spend(1)
        match node:
            case ast.Name():
                return self._flow.looked_up(node.id, self._flow.variables.get(node.id) or self._global(node.id))
            case ast.Attribute():
                return self._flow.looked_up(node.attr, library.attribute(self.value(node.value), node.attr, self))
            case ast.Call():
                return self._flow.paid_for(self._call(node))
            case ast.Subscript(slice=ast.Slice(lower=start, upper=stop)):
                return containers.sliced(
                    self.value(node.value), self._key(start) if start else "0", self._key(stop) if stop else None
                )
            case ast.Subscript():
                found = library.item(self.value(node.value), self.value(node.slice), self)
                return self._flow.looked_up("", found)
            case ast.BinOp():
                return self._flow.paid_for(operators.binary(self.value(node.left), node.op, self.value(node.right)))
            case ast.JoinedStr():
                return self._flow.paid_for(concatenated(self._values(node.values)))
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
                return self._flow.paid_for(Value(items=self._values(node.elts)))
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
                return Value(function=Function(definition, self._flow.variables))
            case FunctionExpression():
                return Value(function=Function(node.definition, self._flow.variables))
            case ast.Yield(value=ast.expr() as given) | ast.YieldFrom(value=given):
                self._results.append(containers.collected([self.value(given)]))
        return Value()

    def _global(self, name: str) -> Value:
        for module in self._star_modules:
            if library.knows(f"{module}.{name}"):
                return library.attribute(library.named(module, self), name, self)
        return library.named(name, self)

    def _values(self, nodes: Sequence[ast.expr]) -> list[Value]:
        values = []
        for node in nodes:
            value = self.value(node)
            values += value.spread() if isinstance(node, ast.Starred) else [value]
        return values

    def _table(self, entries: Sequence[tuple[str | None, ast.expr]]) -> Value:
        """An entry with no key is spread into the others."""
        table = Value(name="dict")
        for key, node in entries:
            value = self.value(node)
            table.fields |= (value.fields or {UNKNOWN: value}) if key is None else {key: value}
        return table

    def _decision(self, node: ast.BoolOp | ast.Compare | ast.UnaryOp | ast.IfExp) -> Value:
        if isinstance(node, ast.UnaryOp):
            return operators.unary(node.op, self.value(node.operand))
        if isinstance(node, ast.Compare):
            return Value(truth=comparison(self.value(node.left), node.ops, self._values(node.comparators)))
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
        picks = (not stops_on) in picking_outcomes(first)
        self._flow.perhaps(lambda: results.append(self._short_circuit(rest, stops_on=stops_on)), picks=picks)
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

        with self._flow.using(self._flow.variables.new_child()):
            read([], loops)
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
            return library.call_library(CodeCall(self, callee.name, callee.receiver or Value(), args, keywords))
        definition = callee.function.definition
        if definition in self._active:  # one that calls itself on a folder's entries reaches all that is below them
            has_entries = any(word.endswith("/*") for arg in args for word in arg.texts)
            if not has_entries or self._active.count(definition) > 1:
                return derived(args)
            args = [operators.deepened(arg) for arg in args]
        if self._flow.is_idle(definition):
            return derived(args)
        if callee.receiver and any(each.arg in _OWN_OBJECT for each in definition.args.args[:1]):
            args = [callee.receiver, *args]
        outer, self._results, self._outer_names = (self._results, self._outer_names), [], set()
        self._active.append(definition)
        with (
            self.script.budget.deeper(),
            self._flow.counting(definition),
            self._flow.using(callee.function.closure.new_child()),
        ):
            self._bind(definition, args, keywords)
            self.run(definition.body)
        self._active.pop()
        result = either(self._results)
        self._results, self._outer_names = outer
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
                self._flow.variables[name] = given[name]
            elif default := defaults.get(name):
                value = self.value(default)
                may_be_given = definition.decorator_list or UNKNOWN in given  # by a decorator, or in `**options`
                self._flow.variables[name] = replace(value, truth=None) if may_be_given else value
            else:
                self._flow.variables[name] = Value() if self.program == "python" else nothing()
        if parameters.vararg:
            self._flow.variables[parameters.vararg.arg] = Value(items=args[len(names) :])
        if parameters.kwarg:
            self._flow.variables[parameters.kwarg.arg] = Value(fields=dict(keywords))
