"""Finds the parts of a valid rule or exemption that can never take effect."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple, get_args

from dshw.base.errors import Problem, closest, problem
from dshw.guard.effects.effect import Kind, Place
from dshw.guard.rules.patterns import any_glob, programs_of, words_of
from dshw.guard.rules.rule import Exemption, Rule
from dshw.guard.rules.spellings import choices, respelt_command, respelt_paths, tools_meant
from dshw.sessions.dsh.tools import TOOLS

UNKNOWN_TOOL = "unknown_tool"  # the code of a name that is no fault if a plugin has such a tool
_INERT = "inert_rule"

_VARIABLE = re.compile(r"\$(?:[A-Z][A-Z0-9_]+\b|\{[^}]*\}|\(|env:\w+)|%[A-Za-z_]\w+%")
_REGEX = re.compile(r"^\^|\\[sdw][+*]|\.\*\\\.|(?<=\w)\$$|\(\?")
_NOT_A_PROGRAM = re.compile(r"[(^]|^\w+=|^[-!]|:\*$")
_SHELL_SYNTAX = frozenset({"export", "unset", "declare", "local", "readonly", "for", "while", "if", "case", "function"})
_SQL = re.compile(r"(?i)(?:drop|truncate|alter) +(?:table|database|schema)\b|delete +from\b")
_REHEARSES = re.compile(r"(?i)--dry-?run|--?help|-whatif")
_WHOLE_CALL: tuple[Kind, ...] = ("fork-bomb", "unparsed", "past-limit")  # these belong to no one command
_NO_PATH: tuple[Kind, ...] = (*_WHOLE_CALL, "post-environment", "run-download", "erase-data", "undo-changes")
_OF_A_FILE_TOOL: tuple[Kind, ...] = ("overwrite", "wipe-disk")
_DISKS: tuple[Place, ...] = ("first-disk", "other-disk")


class Remark(NamedTuple):
    key: str
    position: int  # of the entry under that key
    why: Problem


def review_rule(rule: Rule) -> Iterator[Remark]:
    yield from _review_patterns(rule)
    for at, name in enumerate(rule.tools):
        yield from (Remark("tools", at, why) for why in filter(None, map(tool_fault, choices(name))))
    if rule.tools and not _tools_can_match(rule):
        yield Remark(
            "tools", 0, problem(_INERT, "None of these tools has the commands, paths or effects that the rule needs.")
        )
    if rule.effects and not any(_effect_can_match(kind, rule) for kind in rule.effects):
        yield Remark(
            "effects",
            0,
            problem(_INERT, "None of these effects has the commands, paths or places that the rule needs."),
        )


def review_exemption(exemption: Exemption, rule: Rule) -> Iterator[Remark]:
    yield from _review_patterns(exemption)
    for at, written in enumerate(exemption.workspaces):
        if why := _path_fault(written):
            yield Remark("workspaces", at, why)
        elif any(re.match(r"(?![A-Za-z]:|\*\*)[^~/\\].*[/\\].", path) for path in respelt_paths(written)):
            yield Remark("workspaces", at, problem(_INERT, "{path!r} must start at the root or at ~.", path=written))
    is_on_calls = not (rule.commands or rule.effects or rule.paths)
    if exemption.paths and rule.effects and set(rule.effects) <= set(_NO_PATH):
        yield Remark("paths", 0, problem(_INERT, "Rule {rule} does not judge paths.", rule=rule.id))
    if exemption.commands and (is_on_calls or (rule.effects and set(rule.effects) <= set(_WHOLE_CALL))):
        yield Remark("commands", 0, problem(_INERT, "Rule {rule} does not judge single commands.", rule=rule.id))
    elif rule.commands:
        judged = {program for pattern in rule.commands for program in programs_of(pattern)}
        for at, pattern in enumerate(exemption.commands):
            own = programs_of(respelt_command(pattern))
            if not (any(map(any_glob(judged).match, own)) or any(map(any_glob(own).match, judged))):
                said = "Rule {rule} does not judge {program}. Start with the program itself, without sudo or npx."
                yield Remark("commands", at, problem(_INERT, said, rule=rule.id, program=words_of(pattern)[0]))


def _review_patterns(entry: Rule | Exemption) -> Iterator[Remark]:
    for key, patterns, fault in (("commands", entry.commands, _command_fault), ("paths", entry.paths, _path_fault)):
        yield from (Remark(key, at, why) for at, pattern in enumerate(patterns) if (why := fault(pattern)))


def tool_fault(name: str) -> Problem | None:
    if tools_meant(name) or name.startswith("mcp__"):
        return None
    if not re.fullmatch(r"[\w.*?\[\]!-]+", name):
        return problem(
            _INERT, "{name!r} is not a tool's name. List each tool apart, and put commands under `commands`.", name=name
        )
    if guess := closest(name, [tool for tool in TOOLS if abs(len(tool) - len(name)) < 2], cutoff=0.75):
        return problem(_INERT, "The harness has no tool {name!r}. Did you mean {guess!r}?", name=name, guess=guess)
    return problem(UNKNOWN_TOOL, "The harness has no tool {name!r}, so only a plugin's tool can match.", name=name)


def _text_fault(pattern: str) -> Problem | None:
    if variable := _VARIABLE.search(pattern):
        return problem(_INERT, "The rules do not know the value of {variable}. Write it out.", variable=variable[0])
    if _REGEX.search(pattern):
        return problem(
            _INERT, "{pattern!r} looks like a regular expression. Write a glob, with * for any text.", pattern=pattern
        )
    return None


def _path_fault(written: str) -> Problem | None:
    if written.startswith("!"):
        return problem(_INERT, "A path cannot be negated with !. Add an exemption for it.")
    if "://" in written or re.search(r"[,;] +[~/*.$]", written):
        return problem(_INERT, "{pattern!r} is not one path.", pattern=written)
    return next(filter(None, map(_text_fault, respelt_paths(written))), None)


def _command_fault(written: str) -> Problem | None:
    program, *words = words_of(pattern := respelt_command(written))
    if why := _text_fault(pattern):
        return why
    if _NOT_A_PROGRAM.search(program) or program in _SHELL_SYNTAX:
        return problem(_INERT, "A pattern starts with a program, and {word!r} is none.", word=program)
    if _SQL.match(pattern):
        return problem(_INERT, "{pattern!r} is SQL, not a command. Use `effects: [erase-data]`.", pattern=written)
    if option := next(filter(_REHEARSES.fullmatch, words), None):
        return problem(_INERT, "No rule applies to a command with {option}.", option=option)
    if word := next((word for word in words if f"!{word}" in words), None):
        return problem(_INERT, "{word!r} is both required and ruled out.", word=word)
    if word := next((word for word in words if re.match(r"\d>|[^\s=]*&&", word)), None):
        return problem(_INERT, "A pattern is one simple command, which never holds {word!r}.", word=word)
    return None


def _tools_can_match(rule: Rule) -> bool:
    names = [name for entry in rule.tools for name in choices(entry)]
    if any(not tools_meant(name) or (name not in TOOLS and fnmatchcase("mcp__", name)) for name in names):
        return True  # a plugin's tool, which has a remark of its own
    known = [TOOLS[tool] for name in names for tool in tools_meant(name)]
    if any(tool.runs for tool in known):
        return True
    if rule.commands:
        return False
    if rule.effects:
        return any(tool.kind == "write" for tool in known) and not set(rule.effects).isdisjoint(_OF_A_FILE_TOOL)
    return not rule.paths or any(tool.path for tool in known)


def _effect_can_match(kind: Kind, rule: Rule) -> bool:
    if kind in _NO_PATH:
        return not (rule.paths or rule.places or (rule.commands and kind in _WHOLE_CALL))
    if kind == "wipe-disk":
        reached = {*_DISKS, "unknown"}
    else:
        reached = set(get_args(Place)) - {*_DISKS, *(() if kind == "overwrite" else ("vital-file",))}
    return not rule.places or not reached.isdisjoint(rule.places)
