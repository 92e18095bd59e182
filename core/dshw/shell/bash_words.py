"""Removes a POSIX shell's quotes, and expands what can be known."""

import re
from collections.abc import Callable

from tree_sitter import Node

from dshw.shell import outputs
from dshw.shell.command import Printed, ShellCommand, printed_by
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.scope import Scope
from dshw.shell.script import Script
from dshw.shell.syntax import between, text_of
from dshw.shell.words import ABSENT, combine, expand_braces, join

_ESCAPE = re.compile(r"\\\n|\\(.)", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r'\\\n|\\([$`"\\])')
_ESCAPE_IN_DOCUMENT = re.compile(r"\\\n|\\([$`\\])")
_BACKTICKS = re.compile(r"(?<!\\)`([^`]+)`")
_UNQUOTED_DRIVE = re.compile(r"[A-Za-z]:\\")
_SWAPS_ENDING = re.compile(r"^\$\{\w+/(\.\w+)/([\w.-]*)\}$")  # `${file/.c/.o}`
_EXPANSIONS = frozenset({"simple_expansion", "expansion", "command_substitution", "arithmetic_expansion"})


class Expander:
    def __init__(self, script: Script, source: bytes, walk: Callable[[Node, Scope], ShellCommand | None]) -> None:
        self._script = script
        self._source = source
        self._walk = walk

    def __call__(self, node: Node, scope: Scope, *, split: bool = True) -> list[str]:
        """The words that one argument becomes."""
        if node.type == "command_name":
            node = node.children[0]
        parts = node.children if node.type == "concatenation" else [node]
        words = combine([self._values(part, scope) for part in parts])
        if any(part.type == "word" and part.text == b"{" for part in parts):
            words = [each for word in words for each in expand_braces(word)]
        if parts[0].type == "word" and not text_of(parts[0]).startswith("\\"):
            words = [_with_home(word, scope) for word in words]
        if split and any(part.type in _EXPANSIONS for part in parts):
            words = [each for word in words for each in _fields(word, scope)]
        self._script.budget.spend_on(words)
        return words

    def here_document(self, redirect: Node, scope: Scope) -> str:
        parts = {child.type: child for child in redirect.children}
        if (body := parts.get("heredoc_body")) is None:
            return ""
        if any(quote in text_of(parts.get("heredoc_start")) for quote in "'\"\\"):
            return text_of(body)
        for inner in _BACKTICKS.findall(text_of(body)):  # the grammar takes these for plain text
            self._script.read(inner, scope.child())
        return join(self._interpolated(body, body.start_byte, body.end_byte, _ESCAPE_IN_DOCUMENT, scope), "\n")

    def _values(self, node: Node, scope: Scope) -> list[str]:
        match node.type:
            case "word":
                text = text_of(node)
                return [_ESCAPE.sub(_escaped, text) if "\\" in text and not _UNQUOTED_DRIVE.match(text) else text]
            case "raw_string":
                return [text_of(node)[1:-1]]
            case "ansi_c_string":
                return [outputs.unescape(text_of(node)[2:-1])]
            case "string":
                return self._interpolated(node, node.start_byte + 1, node.end_byte - 1, _ESCAPE_IN_QUOTES, scope)
            case "simple_expansion":
                return scope.value(text_of(node.children[-1]))
            case "expansion":
                with self._script.budget.deeper():
                    return self._parameter(node, scope)
            case "command_substitution":
                return outputs.substituted(self._walk(node, scope))
            case "process_substitution":
                command = self._walk(node, scope)
                return [printed_by(outputs.PIPE, [command] if command else [])]
            case "arithmetic_expansion" | "brace_expression":
                self._walk(node, scope)
                return ["0"]
            case "concatenation":
                return self(node, scope, split=False)
            case _:
                self._walk(node, scope)
                return [text_of(node)]

    def _interpolated(self, node: Node, start: int, end: int, escape: re.Pattern[str], scope: Scope) -> list[str]:
        parts = []
        for child in node.named_children:
            if child.type in _EXPANSIONS:
                # The grammar counts the space before an expansion as part of it.
                begins = child.end_byte - len((child.text or b"").lstrip())
                parts += [[escape.sub(_escaped, between(self._source, start, begins))], self._values(child, scope)]
                start = child.end_byte
        return combine([*parts, [escape.sub(_escaped, between(self._source, start, end))]])

    def _parameter(self, node: Node, scope: Scope) -> list[str]:
        """`${name}`, with or without an operator."""
        if not node.named_children:
            return [UNKNOWN]
        subject, *operands = node.named_children
        name = text_of(subject.child_by_field_name("name") or subject)
        operator, values = text_of(node.child_by_field_name("operator")).lstrip(":"), scope.value(name)
        operand = combine([self(each, scope, split=False) for each in operands])
        is_unset = values[0] is ABSENT or (
            values == [UNKNOWN] and name not in scope.variables and self._script.takes_default_for(name)
        )
        if operator in ("-", "=") and (values == [""] or is_unset):
            return operand
        if operator in ("%", "%%") and operand in (["/"], [".*"]):
            return [value.rstrip("/") or value for value in values]
        if operator == "%" and operand == ["/*"]:
            return [value.rpartition("/")[0] if "/" in value and UNKNOWN not in value else value for value in values]
        if operator in ("%", "%%") and operand[0].startswith("."):
            return [value.removesuffix(operand[0]) for value in values]
        if operator == "/" and (swap := _SWAPS_ENDING.search(text_of(node))):
            return [value.replace(swap[1], swap[2], 1) for value in values]
        return values if text_of(node.child_by_field_name("operator")) != ":" and operator in "-=?" else [UNKNOWN]


def _escaped(match: re.Match[str]) -> str:
    return match[1] or ""


def _with_home(word: str, scope: Scope) -> str:
    """Bash also expands a `~` in an argument that looks like an assignment, as in `dd of=~/file`."""
    name, found, rest = word.partition("=~/")
    return f"{name}={scope.home}/{rest}" if found and name.isidentifier() else scope.with_home(word)


def _fields(word: str, scope: Scope) -> list[str]:
    """Split an unquoted expansion at spaces. The home and the working folder are taken as meant."""
    if isinstance(word, Printed) or word.startswith((scope.home, scope.cwd)):
        return [word]
    return word.split()
