"""Checks a plugin's tools against the harness's contract, as far as their source shows."""

import re
from collections.abc import Iterator
from typing import Any

from tree_sitter import Node

from dshw.plugins.findings import CheckFinding, advice, error
from dshw.plugins.javascript import Module, field, find, function_around, is_conditional, parts, text
from dshw.plugins.package import Package
from dshw.plugins.schemas import schema_faults, validation_problems
from dshw.plugins.stock import RESERVED_TOOL, STOCK_TOOLS
from dshw.plugins.values import SOME_STRING, UNDEFINED, UNKNOWN, JsFunction, ValueReader

_REGISTRATIONS = r"""
(call_expression function: (member_expression) @callee (#match? @callee "(^|[.]|')tools('[)])?[?]?[.]register$")) @it
"""
_FOR_ALL_AGENTS = re.compile(r"(\w+\.)?tools\.register")  # and not through `agent.ctx`, where a name may be reused
_PORTABLE_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Contract:
    def __init__(self, package: Package, reader: ValueReader) -> None:
        self._package, self._reader = package, reader
        self._names: set[tuple[Node | None, str]] = set()  # each with the function that surely registers it

    def check(self, module: Module) -> Iterator[CheckFinding]:
        for call in find(module.root, _REGISTRATIONS):
            at = self._package.place(module.path, call.start_point.row + 1)
            for argument in parts(field(call, "arguments"))[:1]:
                for tool in self._reader.values(module, argument):
                    if isinstance(tool, dict):
                        yield from self._name_faults(tool.get("name"), call, at)
                        yield from _definition_faults(tool, at)
                        yield from self._output_faults(tool, at)
                    else:
                        yield _unread(at)

    def _name_faults(self, name: Any, call: Node, at: str) -> Iterator[CheckFinding]:
        if name in (UNKNOWN, SOME_STRING):
            return
        if not isinstance(name, str) or not _PORTABLE_NAME.fullmatch(name):
            yield advice("tool_name", "Providers refuse a tool's name unless it is 1 to 64 of A-Z a-z 0-9 _ -.", at=at)
        if name == RESERVED_TOOL:
            yield error("tool_name", "The name {name} is reserved.", at=at, name=name)
        elif isinstance(name, str) and _FOR_ALL_AGENTS.fullmatch(text(field(call, "function"))):
            is_certain = not is_conditional(call)
            if name in STOCK_TOOLS or (is_certain and (function_around(call), name) in self._names):
                yield error("tool_name", "A tool named {name} is already registered.", at=at, name=name)
            if is_certain:
                self._names.add((function_around(call), name))

    def _output_faults(self, tool: dict[str, Any], at: str) -> Iterator[CheckFinding]:
        output, execute = tool.get("output"), tool.get("execute")
        if output is UNKNOWN or (isinstance(output, dict) and output.get("schema") is UNKNOWN):
            yield _unread(at)
        elif not isinstance(output, dict) or not _is_callable(output.get("render")):
            yield error("no_output", "A tool must declare output {{ schema, render }}.", at=at)
        elif "presentationMeta" in output and not _is_callable(output["presentationMeta"], UNDEFINED):
            yield error("no_output", "output.presentationMeta must be a function.", at=at)
        elif faults := list(schema_faults(output.get("schema"))):
            yield from (CheckFinding("error", fault, at) for fault in faults)
        elif isinstance(execute, JsFunction):
            yield from self._result_faults(execute, output["schema"])

    def _result_faults(self, execute: JsFunction, schema: Any) -> Iterator[CheckFinding]:
        returns = execute.returns
        results = [(node, self._reader.value(execute.module, node)) for node in returns]
        if not returns and not find(execute.node, "(throw_statement) @it"):
            results.append((execute.node, UNDEFINED))
        for node, value in results:
            at = self._package.place(execute.module.path, node.start_point.row + 1)
            yield from (CheckFinding("error", misfit, at) for misfit in validation_problems(value, schema))


def _definition_faults(tool: dict[str, Any], at: str) -> Iterator[CheckFinding]:
    timeout, parameters = tool.get("timeoutMs", UNDEFINED), tool.get("parameters")
    if timeout not in (UNKNOWN, UNDEFINED) and not (type(timeout) in (int, float) and timeout > 0):
        yield error("bad_timeout", "timeoutMs must be a positive number.", at=at)
    if not _is_callable(tool.get("execute")):
        yield error("no_execute", "A tool needs a function `execute`, or every call fails.", at=at)
    if not tool.get("description"):
        yield advice("no_description", "Without a description, the model cannot tell when to use the tool.", at=at)
    is_object = isinstance(parameters, dict) and parameters.get("type") in ("object", UNKNOWN)
    if parameters is not UNKNOWN and not is_object:
        yield advice("bad_parameters", 'Providers expect parameters to be a JSON Schema of type "object".', at=at)


def _is_callable(value: Any, *others: Any) -> bool:
    return isinstance(value, JsFunction) or value in (UNKNOWN, *others)


def _unread(at: str) -> CheckFinding:
    return advice("tool_unread", "This tool is built as the code runs, so only loading it can check it.", at=at)
