"""Applies rules and exemptions to a command or a tool call. The strictest result wins."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache, lru_cache

from msgspec import Struct

from dshw.base.errors import Problem
from dshw.base.paths import expand_user
from dshw.base.text import one_line
from dshw.guard.effects.collect import effects_of, effects_of_the_whole, is_rehearsal
from dshw.guard.effects.effect import REMOVALS, Effect, Place
from dshw.guard.effects.places import Places
from dshw.guard.rules import calls
from dshw.guard.rules.lint import UNKNOWN_TOOL
from dshw.guard.rules.patterns import CommandPattern, path_matches, path_reaches, programs_of
from dshw.guard.rules.rule import STRICTNESS, Exemption, Rule, RuleVerdict
from dshw.shell import paths
from dshw.shell.budget import PastLimitError
from dshw.shell.command import Shell, ShellCommand
from dshw.shell.placeholders import shown
from dshw.shell.scope import Scope

_TOOL_OF: dict[Shell, str] = {"posix": "bash", "powershell": "pwsh", "cmd": "pwsh"}
_pattern = cache(CommandPattern)  # compiled when a command first needs it


class _Operation(Struct):
    """What a rule is matched against: a tool call, a simple command or one of its effects."""

    command: ShellCommand | None = None
    effect: Effect | None = None
    place: Place | None = None
    named: list[str] = []  # the paths in a tool's arguments

    def paths(self) -> list[str]:
        if self.effect:
            return [self.effect.path] if self.effect.path else []
        if self.command:
            return [self.command.resolve(word) for word in self.command.options().operands]
        return self.named


class _CallContext(Struct):
    tool_names: tuple[str, ...]
    workspace: str
    home: str


class Rulebook:
    """A set of rules and exemptions, with the problems found while loading them."""

    def __init__(
        self,
        rules: Iterable[Rule],
        exemptions: Iterable[Exemption] = (),
        problems: Iterable[Problem] = (),
        remarks: Iterable[Problem] = (),
    ) -> None:
        self.rules = tuple(rules)
        self.exemptions = tuple(exemptions)
        self.problems = tuple(problems)  # with the user's file
        remarks = tuple(remarks)  # on entries that load, and so cost the other entries nothing
        self.inert = tuple(each for each in remarks if each.code != UNKNOWN_TOOL)  # they can never take effect
        self.unknown_tools = tuple(each for each in remarks if each.code == UNKNOWN_TOOL)  # a plugin may have them
        self._by_trigger: dict[str, list[Rule]] = {}
        for rule in self.rules:
            for trigger in _triggers(rule):
                self._by_trigger.setdefault(trigger, []).append(rule)

    @property
    def watched_tools(self) -> frozenset[str]:
        """The names and globs of the tools that a rule could stop."""
        on_any_path = any(rule.paths and not (rule.tools or rule.commands or rule.effects) for rule in self.rules)
        return calls.CHECKED_TOOLS.union(*(rule.tools for rule in self.rules), ["*"] if on_any_path else [])

    def watches(self, tool: str) -> bool:
        return any(fnmatchcase(tool, glob) for glob in self.watched_tools)

    def check(
        self, command: str, shell: Shell = "posix", cwd: str | None = None, home: str | None = None
    ) -> RuleVerdict:
        """Return the verdict on a command line run in the project `cwd`. `cwd` and `home` default to this process's."""
        return self._check(_TOOL_OF[shell], {"command": command}, shell, cwd, home, None, calls.History())

    def check_call(
        self,
        tool: str,
        arguments: Mapping[str, object],
        cwd: str | None = None,
        home: str | None = None,
        *,
        moved_to: str | None = None,
        history: calls.History | None = None,
    ) -> RuleVerdict:
        """Return the verdict on a tool call, and add it to `history`.

        `moved_to` is the session's current folder, if it has left the project.
        """
        shell = calls.shell_of(tool, cwd or "")
        return self._check(tool, arguments, shell, cwd, home, moved_to, history or calls.History())

    def _check(
        self,
        tool: str,
        arguments: Mapping[str, object],
        shell: Shell,
        cwd: str | None,
        home: str | None,
        moved_to: str | None,
        history: calls.History,
    ) -> RuleVerdict:
        context = _CallContext(calls.names_of(tool, arguments), _absolute(cwd or "."), _absolute(home or "~"))
        scope = Scope(shell, paths.resolve(moved_to or ".", context.workspace), context.home)
        call, verdict = calls.CallReader(tool, arguments, scope, context.workspace, history), RuleVerdict()
        for operation in _operations(call, context):
            for rule in self._candidates(operation):
                stricter = STRICTNESS[rule.decision] > STRICTNESS[verdict.decision]
                if stricter and self._applies(rule, operation, context):
                    verdict = _verdict(rule, operation, tool, arguments)
        call.remember(verdict.decision)
        return verdict

    def _candidates(self, operation: _Operation) -> list[Rule]:
        rules = self._by_trigger.get
        if operation.effect:
            return rules(f"effect {operation.effect.kind}", [])
        if operation.command:
            return rules(f"program {operation.command.program}", []) + rules("any command", [])
        return rules("call", [])

    def _applies(self, rule: Rule, operation: _Operation, context: _CallContext) -> bool:
        if rule.places and operation.place not in rule.places:
            return False
        if rule.tools and not any(fnmatchcase(name, glob) for name in context.tool_names for glob in rule.tools):
            return False
        if not _has_command(operation, rule.commands):
            return False
        if rule.paths and not _touches(operation, rule.paths, context):
            return False
        return not any(each.rule == rule.id and _exempts(each, operation, context) for each in self.exemptions)


def _absolute(folder: str) -> str:
    return paths.resolve(folder if paths.is_absolute(folder) else str(expand_user(folder).absolute()), "/")


def _triggers(rule: Rule) -> set[str]:
    """Return the keys under which a rule is indexed, so that only likely rules are tried."""
    if rule.effects:
        return {f"effect {kind}" for kind in rule.effects}
    removals = {f"effect {kind}" for kind in REMOVALS if rule.paths}
    if rule.commands:
        programs = {program for written in rule.commands for program in programs_of(written)}
        return removals | {"any command" if set("*?[") & set(name) else f"program {name}" for name in programs}
    return {"call", "any command", *removals} if rule.paths else {"call"}


def _operations(call: calls.CallReader, context: _CallContext) -> Iterator[_Operation]:
    yield _Operation(named=call.paths_named)
    script, places = call.script, Places(context.workspace, context.home)
    try:
        call.read()
    except PastLimitError:  # what was read so far may still be denied
        yield _Operation(effect=Effect("past-limit"))
    for effect in effects_of_the_whole(script):
        yield _Operation(effect=effect)
    try:
        for command in script.commands:
            if not is_rehearsal(command):
                yield _Operation(command)
                yield from (_Operation(command, effect, places.of(effect)) for effect in effects_of(command, script))
    except PastLimitError:
        yield _Operation(effect=Effect("past-limit"))


def _has_command(operation: _Operation, patterns: tuple[str, ...]) -> bool:
    command = operation.command
    return not patterns or (
        command is not None and any(each.matches(command) for each in _patterns_for(command.program, patterns))
    )


@lru_cache(maxsize=4096)
def _patterns_for(program: str, patterns: tuple[str, ...]) -> list[CommandPattern]:
    """A rule may have dozens of patterns, of which few are for any one program."""
    return [pattern for pattern in map(_pattern, patterns) if pattern.is_for(program)]


def _is_among(path: str, patterns: tuple[str, ...], context: _CallContext) -> bool:
    return any(path_matches(path, pattern, context.workspace, context.home) for pattern in patterns)


def _touches(operation: _Operation, patterns: tuple[str, ...], context: _CallContext) -> bool:
    """Return whether the operation names one of these paths, reads it with `<`, or removes a folder above it."""
    feeder = operation.command.stdin if operation.command and not operation.effect else None
    read = _Operation(feeder).paths() if feeder and feeder.program == "cat" else []
    if any(_is_among(path, patterns, context) for path in [*operation.paths(), *read]):
        return True
    if not (operation.effect and operation.effect.path and operation.effect.kind in REMOVALS):
        return False
    path, is_tree = operation.effect.path, operation.effect.kind != "delete-file"
    return any(path_reaches(path, each, context.workspace, context.home, with_contents=is_tree) for each in patterns)


def _exempts(exemption: Exemption, operation: _Operation, context: _CallContext) -> bool:
    if exemption.workspaces and not _is_among(context.workspace, exemption.workspaces, context):
        return False
    if exemption.paths and not all(_is_among(path, exemption.paths, context) for path in operation.paths() or [""]):
        return False
    return _has_command(operation, exemption.commands)


def _verdict(rule: Rule, operation: _Operation, tool: str, arguments: Mapping[str, object]) -> RuleVerdict:
    whole = arguments.get(calls.COMMAND_TOOLS.get(tool, ""), tool)
    target = operation.effect.path if operation.effect else next(iter(operation.named), None)
    subject = one_line(operation.command.with_input() if operation.command else str(whole))
    file = operation.command.file if operation.command else None
    target, script = (path and one_line(shown(path)) for path in (target, file))
    return RuleVerdict(rule.decision, rule.id, rule.reason, rule.instead, subject, target, script)
