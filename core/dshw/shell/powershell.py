"""Walks PowerShell's syntax tree to each command."""

import re
from itertools import islice

import tree_sitter_pwsh
from tree_sitter import Language, Node

from dshw.shell import outputs
from dshw.shell.command import ShellCommand, printed_by, sources
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.powershell_names import METHODS, cmdlet
from dshw.shell.scope import Scope
from dshw.shell.script import Script
from dshw.shell.syntax import between, parse, text_of
from dshw.shell.words import combine, join

_POWERSHELL = Language(tree_sitter_pwsh.language())
_ESCAPE = re.compile(r'`(.)|"(")', re.DOTALL)
_NEGATIVE = re.compile(r"-[\d.]+")
_PLACEHOLDER = re.compile(r"\{(\d++)[^{}]*+\}")
_SAME_VALUE = frozenset({"fullname", "path", "pspath", "content", "name", "trim", "tostring", "trimend"})
_STRINGS = frozenset({"expandable_string_literal", "expandable_here_string_literal"})
_HOLDS_PARAMETERS = frozenset(
    {"function_parameter_declaration", "script_block", "param_block", "parameter_list", "script_parameter"}
)
# The grammar rejects some bare arguments: `--`, `--a=b`, `stash@{0}`, `@file` and lists of bare words.
_BARE_ARGUMENT = re.compile(
    rb"""'[^']*+' | "(?>(?:[^"`]|`.)*)"? | \([^()]*+\)
    | (?<=[ ])(?P<word>--[\w-]*+(?:=[^\s;|'"$()]*+)?(?=[\s;|]|$) | \w++@\{\w*+\} | [\w.-]*+=?@[\w./\\~:-]++
        | (?:\.\.?(?=[\s;|]|$)|-(?=[ ]*(?:[\r\n;|]|$))))
    | (?P<comma>,)""",
    re.VERBOSE,
)
# The grammar takes the parameters after one with a default for part of that default.
_PARAMETER = re.compile(
    r"""\[\w+\([^()]*+\)\] | \#[^\n]* | (?P<switch>\[switch\]\s*+)?\$(?P<name>\w+)
    (?:\s*+=\s*+(?P<default>"[^"]*+"|'[^']*+'|\([^()]*+\)|[^\s,()]++))?""",
    re.VERBOSE | re.IGNORECASE,
)
_FORK_BOMB = re.compile(
    rb"(?i)while\s*\(\s*(?:\$true|1)\s*\)\s*\{\s*start(?:-process|-job)?\s[^;{}]*(?:\{[^{}]*\}\s*)?\}"
)


def read_powershell(script: Script, source: bytes, scope: Scope, stdin: ShellCommand | None) -> ShellCommand | None:
    root = parse(_POWERSHELL, source := source + b"\n", script.budget)
    if root.has_error:
        root = parse(_POWERSHELL, source := _BARE_ARGUMENT.sub(_spelt_out, source), script.budget)
    if root.has_error:
        script.unparsed.append(source.decode())
    for block in root.named_children:
        if block.type == "param_block":
            _bind_parameters(script, text_of(block), scope)
    return _as_command(_Walker(script, source).values(root, scope))


def _bind_parameters(script: Script, block: str, scope: Scope) -> None:
    """A script's `param($Out = "dist")`, from the arguments that it was started with."""
    declared = {match["name"].lower(): match for match in _PARAMETER.finditer(block) if match["name"]}
    valued = [name for name, match in declared.items() if not match["switch"]]
    options = ShellCommand("", list(filter(None, scope.value("@"))), scope.cwd, scope.shell).parameters(valued)
    by_position = iter(options.operands)
    for name in valued:
        given, default = options.values(name) or list(islice(by_position, 1)), declared[name]["default"]
        scope.assign(name, given or (outputs.lines(script.read(default, scope)) if default else [UNKNOWN]))


def _spelt_out(match: re.Match[bytes]) -> bytes:
    return b"'%b'" % match["word"] if match["word"] else b" " if match["comma"] else match[0]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: "\n" if match[1] == "n" else match[1] or '"', text)


def _formatted(templates: list[str], values: list[str]) -> list[str]:
    """`"{0}/{1}" -f $a, $b`. Values that no place takes are kept, since a variable may stand for several."""
    numbered = {str(number): value for number, value in enumerate(values)}
    pieces = _PLACEHOLDER.split(join(templates))  # every second one is a number
    text = join([numbered.get(piece, UNKNOWN) if at % 2 else piece for at, piece in enumerate(pieces)])
    taken = set(pieces[1::2])
    return [text, *(value for number, value in numbered.items() if number not in taken)]


def _as_command(values: list[str]) -> ShellCommand:
    """Return a command that stands for these values in a pipe."""
    return ShellCommand(outputs.LITERAL, values, UNKNOWN, "powershell")


def _parameter_names(function: Node) -> list[str]:
    """From `function f($a)` or from `param($a)` in its body."""
    waiting, names = function.named_children, []
    while waiting:
        node = waiting.pop(0)
        if node.type == "variable":
            names.append(text_of(node).strip().lstrip("$").lower())
        elif node.type in _HOLDS_PARAMETERS:
            waiting += node.named_children
    return names


class _Walker:
    """Walks the syntax tree, finding commands and values at once, since nearly everything is an expression."""

    def __init__(self, script: Script, source: bytes) -> None:
        self._script = script
        self._source = source
        self._functions: dict[str, Node] = {}

    def values(self, node: Node, scope: Scope) -> list[str]:
        while node.named_child_count == 1 and node.child_count == 1 and node.type not in _STRINGS:
            if node.type in ("command", "pipeline_chain", "variable"):
                break
            node = node.children[0]
        match node.type:
            case "variable":
                return scope.value(text_of(node).strip().lstrip("$").strip("{}").replace("PSItem", "_"))
            case "verbatim_string_characters":
                return [text_of(node).strip()[1:-1].replace("''", "'")]
            case "verbatim_here_string_characters":
                return [text_of(node).strip()[2:-2]]
            case "expression_with_unary_operator" if _NEGATIVE.fullmatch(written := text_of(node).strip()):
                return [written]  # an option, as in `py -3`
            case "comment" | "empty_statement":
                return []
            case kind if not node.named_child_count and kind not in _STRINGS:
                return [_unescaped(text_of(node).strip())]
        with self._script.budget.deeper():
            values = self._compound(node, scope)
        self._script.budget.spend_on(values)
        return values

    def _compound(self, node: Node, scope: Scope) -> list[str]:
        children = node.named_children
        match node.type:
            case "pipeline_chain":
                return self._pipe(children, scope)
            case "command":
                return outputs.substituted(self._command(node, scope, None))
            case "expandable_string_literal" | "expandable_here_string_literal":
                return self._interpolated(node, scope)
            case "expandable_bareword" | "additive_expression":
                return combine([self.values(child, scope) or [""] for child in children])
            case "format_expression" if len(children) > 2:
                return _formatted(self.values(children[0], scope), self.values(children[-1], scope))
            case "assignment_expression":
                name = text_of(children[0]).rpartition("$")[2].strip()
                scope.assign(name, self.values(children[-1], scope))
                scope.assign("@" + re.split(r"[.\[]", name)[0], self._splatted(children[-1], scope))
                return []
            case "foreach_statement" if len(children) > 2:
                scope.assign(text_of(children[-3]).lstrip("$"), self.values(children[-2], scope))
                return self.values(children[-1], scope)
            case "member_access":
                return self._member(self.values(children[0], scope), text_of(children[-1]))
            case "invocation_expression" if len(children) > 2:
                arguments = self.values(children[-1], scope) if children[-1].named_child_count else []
                return self._method(children[0], text_of(children[1]), arguments, scope)
            case "function_statement":
                self._functions[text_of(children[0]).lower()] = node
                return []
            case "cast_expression":
                return self.values(children[-1], scope)
            case "while_statement":
                self._script.forks_for_ever |= _FORK_BOMB.match(node.text or b"") is not None
        return [value for child in children for value in self.values(child, scope)]

    def _splatted(self, value: Node, scope: Scope) -> list[str]:
        """The arguments that `@name` gives, if `$name` has this value."""
        while value.named_child_count == 1 and value.type != "hash_literal_body":
            value = value.named_children[0]
        if value.type != "hash_literal_body":
            return [UNKNOWN]
        entries = [entry.named_children for entry in value.named_children if entry.type == "hash_entry"]
        return [
            join([f"-{join(self.values(entry[0], scope))}:", scope.with_home(word)])
            for entry in entries
            for word in self.values(entry[-1], scope)
        ]

    def _pipe(self, stages: list[Node], scope: Scope) -> list[str]:
        if len(stages) == 1 and stages[0].type != "command":
            return self.values(stages[0], scope)
        last = None
        for stage in stages:
            if stage.type == "redirections":  # of an expression
                self._redirect(last, stage.named_children, scope)
            elif stage.type == "command":
                last = self._command(stage, scope, last)
            else:
                last = _as_command(self.values(stage, scope))
        return outputs.substituted(last)

    def _command(self, node: Node, scope: Scope, stdin: ShellCommand | None) -> ShellCommand | None:
        name, elements = node.child_by_field_name("command_name"), node.child_by_field_name("command_elements")
        program = join(self.values(name, scope)[:1]) if name else UNKNOWN
        if stdin:
            scope.assign("_", outputs.lines(stdin))
        given = elements.named_children if elements else []
        arguments = self._arguments([each for each in given if each.type != "redirection"], scope)
        program = cmdlet(program, arguments)
        command = self._script.run([program, *arguments], scope, stdin)
        if command and command.program in self._functions:
            command = self._call(command, scope.child())
        self._redirect(command, given, scope)
        return _as_command(arguments) if program == "foreach-object" else command

    def _redirect(self, command: ShellCommand | None, elements: list[Node], scope: Scope) -> None:
        for redirection in elements:
            if redirection.type == "redirection" and len(children := redirection.named_children) > 1:
                target = scope.with_home(join(self.values(children[-1].children[-1], scope)[:1]))
                self._script.redirect(command, target, scope, append=">>" in text_of(children[0]))

    def _call(self, command: ShellCommand, scope: Scope) -> ShellCommand:
        function = self._functions.pop(command.program)  # taken out meanwhile, so recursion ends
        self._script.budget.spend(function.descendant_count)
        names = _parameter_names(function)
        options = command.parameters(names)
        by_position = iter(options.operands)
        for name in names:
            scope.assign(name, options.values(name) or [next(by_position, UNKNOWN)])
        values = self.values(function.named_children[-1], scope)
        self._functions[command.program] = function
        return _as_command(values)

    def _arguments(self, elements: list[Node], scope: Scope) -> list[str]:
        arguments = []
        parts: list[list[str]] = []  # of the argument so far, which the grammar may give in pieces
        for element in [*elements, None]:
            if element is None or (element.type == "command_argument_sep" and element.text != b":"):
                arguments += [scope.with_home(word) for word in combine(parts)] if parts else []
                parts = []
            elif element.type == "argument_list" and parts:  # `iex (…).Method(…)`, which the grammar takes apart
                called = self.values(element, scope) if element.named_child_count else []
                member = text_of(element.prev_named_sibling).rpartition(".")[2]
                parts = [self._method(None, member, called, scope) if member.lower() in METHODS else parts[-1]]
            elif element.type == "stop_parsing":
                arguments += text_of(element).split()[1:]
            else:
                parts.append(self.values(element, scope) or [UNKNOWN])
        return arguments

    def _interpolated(self, node: Node, scope: Scope) -> list[str]:
        quote = 1 if node.type == "expandable_string_literal" else 2
        start, parts = node.end_byte - len((node.text or b"").lstrip()) + quote, []
        for child in node.named_children:
            parts += [[self._literal(start, child.start_byte)], self.values(child, scope) or [""]]
            start = child.end_byte
        return combine([*parts, [self._literal(start, node.end_byte - quote)]])

    def _literal(self, start: int, end: int) -> str:
        return _unescaped(between(self._source, start, end))

    def _member(self, values: list[str], name: str) -> list[str]:
        if name.lower() in _SAME_VALUE:
            return values
        return [printed_by(UNKNOWN, [source for value in values for source in sources(value)])]

    def _method(self, subject: Node | None, name: str, arguments: list[str], scope: Scope) -> list[str]:
        values = self.values(subject, scope) if subject and subject.type != "type_literal" else []
        if stands_for := METHODS.get(name.lower()):
            return outputs.substituted(self._script.run(stands_for(values, arguments, scope), scope))
        return self._member(values, name) if values else self._member(arguments, "")
