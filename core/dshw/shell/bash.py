"""Walks a POSIX shell's syntax tree to each simple command."""

import re
from fnmatch import fnmatchcase

from tree_sitter import Node

from dshw.shell import outputs
from dshw.shell.bash_source import parse_bash
from dshw.shell.bash_words import Expander
from dshw.shell.command import ShellCommand
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.scope import Scope
from dshw.shell.script import Script, file_input, text_input
from dshw.shell.syntax import text_of
from dshw.shell.words import join

_REDIRECTS = frozenset({"file_redirect", "heredoc_redirect", "herestring_redirect"})
_SUBSHELLS = frozenset({"subshell", "command_substitution", "process_substitution"})
_GROUPS = frozenset({"subshell", "compound_statement", "for_statement"})
_READERS = frozenset({"read", "mapfile", "readarray"})


def read_bash(script: Script, source: bytes, scope: Scope, stdin: ShellCommand | None) -> ShellCommand | None:
    root, source = parse_bash(source, script.budget)
    if root.has_error:
        script.unparsed.append(source.decode())
    return _Walker(script, source).walk(root, scope, stdin)


class _Walker:
    def __init__(self, script: Script, source: bytes) -> None:
        self._script = script
        self._words = Expander(script, source, self.walk)
        self._functions: dict[str, Node] = {}

    def walk(self, node: Node, scope: Scope, stdin: ShellCommand | None = None) -> ShellCommand | None:
        """Add the node's commands, and return the one that produces its output."""
        match node.type:
            case "command":
                return self._command(node, [], scope, stdin)
            case "list":
                return self._in_turn(_chain(node), scope, stdin)
            case "pipeline":
                return self._pipe(node.named_children, scope, stdin)
            case "redirected_statement":
                redirects = [child for child in node.named_children if child.type in _REDIRECTS]
                with self._script.budget.deeper():
                    return self._redirected(node.child_by_field_name("body"), redirects, scope, stdin)
            case "variable_assignment":
                self._assign(node, scope)
            case "unset_command":
                for name in node.named_children:
                    scope.assign(text_of(name), [""])
            case "function_definition":
                self._define(node)
            case "for_statement":
                values = [word for value in node.children_by_field_name("value") for word in self._words(value, scope)]
                scope.assign(text_of(node.child_by_field_name("variable")), values or scope.value("@"))
                return self._in_turn(node.children_by_field_name("body"), scope, stdin)
            case "case_statement":
                with self._script.budget.deeper():
                    return self._in_turn(self._possible_cases(node, scope), scope, stdin)
            case "command_substitution" if redirect := node.child_by_field_name("redirect"):  # `$(< file)`
                with self._script.budget.deeper():
                    return self._input([redirect], scope)
            case kind if node.named_child_count:
                with self._script.budget.deeper():
                    return self._in_turn(node.named_children, scope.child() if kind in _SUBSHELLS else scope, stdin)
        return None

    def _in_turn(self, nodes: list[Node], scope: Scope, stdin: ShellCommand | None) -> ShellCommand | None:
        last = None
        for node in nodes:
            last = self.walk(node, scope, stdin) or last
        return last

    def _possible_cases(self, node: Node, scope: Scope) -> list[Node]:
        """Return the branches that could run: all, unless the subject is a known argument, as in `./dev.sh test`."""
        cases, subject = (
            [each for each in node.named_children if each.type == "case_item"],
            node.child_by_field_name("value"),
        )
        words = self._words(subject, scope) if subject else []
        if len(words) != 1 or words[0] != scope.value("@")[0] or UNKNOWN in words[0] or _is_in_a_loop(node):
            return cases
        for case in cases:
            patterns = [word for each in case.children_by_field_name("value") for word in self._words(each, scope)]
            if any(fnmatchcase(words[0], pattern.replace(UNKNOWN, "*")) for pattern in patterns):
                return cases if case.child_by_field_name("fallthrough") else [case]
        return []

    def _pipe(self, stages: list[Node], scope: Scope, stdin: ShellCommand | None) -> ShellCommand | None:
        for stage in stages:
            if stage.type != "comment":
                count = len(self._script.commands)
                stdin = self.walk(stage, scope.child(), stdin)
                if stage.type in _GROUPS:
                    stdin = self._script.printed_since(count, stdin)
        return stdin

    def _redirected(
        self, body: Node | None, redirects: list[Node], scope: Scope, stdin: ShellCommand | None
    ) -> ShellCommand | None:
        # The grammar gives a whole list or pipeline the redirections of its last command.
        if body and body.type == "list":
            *earlier, body = _chain(body)
            self._in_turn(earlier, scope, stdin)
        if body and body.type == "pipeline":
            *earlier, body = body.named_children
            stdin = self._pipe(earlier, scope, stdin)
        if body and body.type == "command":
            return self._command(body, redirects, scope, stdin)
        redirects = _with_nested(redirects)
        stdin = self._input(redirects, scope) or stdin
        return self._output(self.walk(body, scope, stdin) if body else None, redirects, scope)

    def _command(
        self, node: Node, redirects: list[Node], scope: Scope, stdin: ShellCommand | None
    ) -> ShellCommand | None:
        parts, settings = [], []
        for child in node.children:
            if child.type in _REDIRECTS:
                redirects = [*redirects, child]
            elif child.type == "variable_assignment":
                settings.append(child)
            else:
                parts.append(child)
        redirects = _with_nested(redirects)
        for redirect in redirects:  # arguments that follow a redirection are parsed as part of it
            parts += redirect.children_by_field_name("destination")[1:] + redirect.children_by_field_name("argument")
        words = [word for part in parts for word in self._words(part, scope)]
        stdin = self._input(redirects, scope) or stdin
        if settings:
            self._in_turn(settings, inner := scope.child(), None)
            scope = scope if _READERS.intersection(words[:1]) else inner  # what `IFS= read` sets must outlast it
        return self._output(self._call(words, scope, stdin), redirects, scope)

    def _call(self, words: list[str], scope: Scope, stdin: ShellCommand | None) -> ShellCommand | None:
        if words and (body := self._functions.pop(words[0], None)):  # taken out meanwhile, so recursion ends
            self._script.budget.spend(body.descendant_count)
            scope.assign_arguments(words[1:])
            last = self.walk(body, scope, stdin)
            self._functions[words[0]] = body
            return last
        command = self._script.run(words, scope, stdin)
        if command and command.program in _READERS:
            valued = ("-d", "-p", "-t", "-n", "-u") if command.program == "read" else ("-d", "-n", "-u", "-s")
            names = command.options(valued).operands
            for name in names:
                scope.assign(name, outputs.lines(stdin) if len(names) == 1 else [UNKNOWN])
        return command

    def _input(self, redirects: list[Node], scope: Scope) -> ShellCommand | None:
        stdin = None
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                stdin = text_input(self._words.here_document(redirect, scope), "posix")
            elif redirect.type == "herestring_redirect":
                stdin = text_input(join(self._words(redirect.children[-1], scope), " "), "posix")
            elif _operator(redirect) == "<" and (source := redirect.child_by_field_name("destination")):
                if source.type == "process_substitution":
                    stdin = self.walk(source, scope)
                else:
                    stdin = file_input(join(self._words(source, scope), " "), scope)
        return stdin

    def _output(self, command: ShellCommand | None, redirects: list[Node], scope: Scope) -> ShellCommand | None:
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":  # the rest of the line is parsed as part of it
                for child in redirect.named_children:
                    if child.type == "pipeline" and child.children[0].type in ("|", "|&"):
                        command = self._pipe(child.named_children, scope, command)
                command = self._in_turn(redirect.children_by_field_name("right"), scope, None) or command
            elif ">" in (operator := _operator(redirect)) and (target := redirect.child_by_field_name("destination")):
                if target.type == "process_substitution":
                    self.walk(target, scope, command)
                elif target.type != "number":
                    for word in self._words(target, scope):
                        self._script.redirect(command, word, scope, append=">>" in operator)
        return command

    def _assign(self, node: Node, scope: Scope) -> None:
        name, value = text_of(node.child_by_field_name("name")), node.child_by_field_name("value")
        is_array = value is not None and value.type == "array"
        parts = [] if value is None else value.named_children if is_array else [value]
        values = [word for part in parts for word in self._words(part, scope, split=is_array)]
        if node.children[1].type == "+=":
            values = (scope.value(name) + values) if is_array else [join([scope.value(name)[0], *values[:1]])]
        self._script.budget.spend_on(values)
        scope.assign(name, values)

    def _define(self, node: Node) -> None:
        name, body = text_of(node.child_by_field_name("name")), node.child_by_field_name("body")
        if body:
            self._functions[name] = body
            self._script.forks_for_ever |= _multiplies(name, body)


def _chain(node: Node) -> list[Node]:
    """The members of `a && b || c`, which the grammar nests as deep as the list is long."""
    members: list[Node] = []
    while node.type == "list":
        node, *rest = node.named_children
        members += reversed(rest)
    return [node, *reversed(members)]


def _is_in_a_loop(node: Node) -> bool:
    return node.parent is not None and node.parent.type == "do_group"


def _with_nested(redirects: list[Node]) -> list[Node]:
    return [each for redirect in redirects for each in (*redirect.children_by_field_name("redirect"), redirect)]


def _operator(redirect: Node) -> str:
    return next((child.type for child in redirect.children if not child.is_named), "")


def _multiplies(name: str, body: Node) -> bool:
    """Whether a function always starts two copies of itself side by side."""
    calls = [
        text_of(command.child_by_field_name("name"))
        for statement in body.named_children
        for command in (statement.named_children if statement.type == "pipeline" else [statement])
        if command.type == "command"
    ]
    side_by_side = any(child.type in ("&", "pipeline") for child in body.children)
    can_end = re.search(r"\b(?:return|exit)\b", text_of(body))
    return calls.count(name) > 1 and side_by_side and not can_end
