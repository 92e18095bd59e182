"""Applies rules and exemptions to a command or a tool call. The strictest result wins."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache, lru_cache

from msgspec import Struct

from dshw.base.errors import Problem
from dshw.base.paths import expand_user
from dshw.base.text import one_line
from dshw.guard.effects.effect import REMOVALS, Effect, Place
from dshw.guard.effects.places import Places
from dshw.guard.effects.survey import effects_of, effects_of_the_whole, is_rehearsal
from dshw.guard.rules import calls
from dshw.guard.rules.patterns import CommandPattern, path_matches, path_reaches, programs_of
from dshw.guard.rules.review import UNKNOWN_TOOL
from dshw.guard.rules.rule import STRICTNESS, Exemption, Rule, Verdict
from dshw.shell import paths
from dshw.shell.budget import PastLimitError
from dshw.shell.command import Command, Shell
from dshw.shell.placeholders import shown
from dshw.shell.scope import Scope

_TOOL_OF: dict[Shell, str] = {"posix": "bash", "powershell": "pwsh", "cmd": "pwsh"}
_pattern = cache(CommandPattern)  # compiled when a command first needs it


class _Deed(Struct):
    """What one rule is matched against: a tool call, a simple command or one of its effects."""

    command: Command | None = None
    effect: Effect | None = None
    place: Place | None = None
    named: list[str] = []  # the paths in a tool's arguments

    def paths(self) -> list[str]:
        if self.effect:
            return [self.effect.path] if self.effect.path else []
        if self.command:
            return [self.command.resolve(word) for word in self.command.options().operands]
        return self.named


class _Setting(Struct):
    tool_names: tuple[str, ...]
    workspace: str
    home: str


class Rulebook:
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

    def check(self, command: str, shell: Shell = "posix", cwd: str | None = None, home: str | None = None) -> Verdict:
        """`cwd` is taken for the project. It and `home` default to those of this process."""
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
    ) -> Verdict:
        """`moved_to` is the session's folder, if that is no longer the project's. The call is added to `history`."""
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
    ) -> Verdict:
        setting = _Setting(calls.names_of(tool, arguments), _absolute(cwd or "."), _absolute(home or "~"))
        scope = Scope(shell, paths.resolve(moved_to or ".", setting.workspace), setting.home)
        call, verdict = calls.CallReader(tool, arguments, scope, setting.workspace, history), Verdict()
        for deed in _deeds(call, setting):
            for rule in self._candidates(deed):
                stricter = STRICTNESS[rule.decision] > STRICTNESS[verdict.decision]
                if stricter and self._applies(rule, deed, setting):
                    verdict = _verdict(rule, deed, tool, arguments)
        call.remember(verdict.decision)
        return verdict

    def _candidates(self, deed: _Deed) -> list[Rule]:
        rules = self._by_trigger.get
        if deed.effect:
            return rules(f"effect {deed.effect.kind}", [])
        if deed.command:
            return rules(f"program {deed.command.program}", []) + rules("any command", [])
        return rules("call", [])

    def _applies(self, rule: Rule, deed: _Deed, setting: _Setting) -> bool:
        if rule.places and deed.place not in rule.places:
            return False
        if rule.tools and not any(fnmatchcase(name, glob) for name in setting.tool_names for glob in rule.tools):
            return False
        if not _has_command(deed, rule.commands):
            return False
        if rule.paths and not _touches(deed, rule.paths, setting):
            return False
        return not any(each.rule == rule.id and _lifts(each, deed, setting) for each in self.exemptions)


def _absolute(folder: str) -> str:
    return paths.resolve(folder if paths.is_absolute(folder) else str(expand_user(folder).absolute()), "/")


def _triggers(rule: Rule) -> set[str]:
    """What a deed must be for the rule to be worth trying."""
    if rule.effects:
        return {f"effect {kind}" for kind in rule.effects}
    removals = {f"effect {kind}" for kind in REMOVALS if rule.paths}
    if rule.commands:
        programs = {program for written in rule.commands for program in programs_of(written)}
        return removals | {"any command" if set("*?[") & set(name) else f"program {name}" for name in programs}
    return {"call", "any command", *removals} if rule.paths else {"call"}


def _deeds(call: calls.CallReader, setting: _Setting) -> Iterator[_Deed]:
    yield _Deed(named=call.paths_named)
    script, places = call.script, Places(setting.workspace, setting.home)
    try:
        call.read()
    except PastLimitError:  # what was read so far may still be denied
        yield _Deed(effect=Effect("past-limit"))
    for effect in effects_of_the_whole(script):
        yield _Deed(effect=effect)
    try:
        for command in script.commands:
            if not is_rehearsal(command):
                yield _Deed(command)
                yield from (_Deed(command, effect, places.of(effect)) for effect in effects_of(command, script))
    except PastLimitError:
        yield _Deed(effect=Effect("past-limit"))


def _has_command(deed: _Deed, patterns: tuple[str, ...]) -> bool:
    command = deed.command
    return not patterns or (
        command is not None and any(each.matches(command) for each in _patterns_for(command.program, patterns))
    )


@lru_cache(maxsize=4096)
def _patterns_for(program: str, patterns: tuple[str, ...]) -> list[CommandPattern]:
    """A rule may have dozens of patterns, of which few are for any one program."""
    return [pattern for pattern in map(_pattern, patterns) if pattern.is_for(program)]


def _is_among(path: str, patterns: tuple[str, ...], setting: _Setting) -> bool:
    return any(path_matches(path, pattern, setting.workspace, setting.home) for pattern in patterns)


def _touches(deed: _Deed, patterns: tuple[str, ...], setting: _Setting) -> bool:
    """Whether the deed names one of these paths, reads it with `<`, or takes it away with a folder or a glob."""
    feeder = deed.command.stdin if deed.command and not deed.effect else None
    read = _Deed(feeder).paths() if feeder and feeder.program == "cat" else []
    if any(_is_among(path, patterns, setting) for path in [*deed.paths(), *read]):
        return True
    if not (deed.effect and deed.effect.path and deed.effect.kind in REMOVALS):
        return False
    path, is_tree = deed.effect.path, deed.effect.kind != "delete-file"
    return any(path_reaches(path, each, setting.workspace, setting.home, with_contents=is_tree) for each in patterns)


def _lifts(exemption: Exemption, deed: _Deed, setting: _Setting) -> bool:
    if exemption.workspaces and not _is_among(setting.workspace, exemption.workspaces, setting):
        return False
    if exemption.paths and not all(_is_among(path, exemption.paths, setting) for path in deed.paths() or [""]):
        return False
    return _has_command(deed, exemption.commands)


def _verdict(rule: Rule, deed: _Deed, tool: str, arguments: Mapping[str, object]) -> Verdict:
    whole = arguments.get(calls.COMMAND_TOOLS.get(tool, ""), tool)
    target = deed.effect.path if deed.effect else next(iter(deed.named), None)
    subject = one_line(deed.command.with_input() if deed.command else str(whole))
    file = deed.command.file if deed.command else None
    target, script = (path and one_line(shown(path)) for path in (target, file))
    return Verdict(rule.decision, rule.id, rule.reason, rule.instead, subject, target, script)
