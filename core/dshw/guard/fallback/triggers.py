"""Turns the rules into triggers: rough patterns that say whether a rule might cover a call.

The bridge uses them while the worker is down, and has no parser. A trigger therefore looks only for the words without
which its rule cannot apply, anywhere in the call and in any order. It fires too often, and must never fire too seldom.
The patterns mean the same to Python and to JavaScript, and ignore case.
"""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import product

from msgspec import Struct

from dshw.extension.hooks import tool_pattern
from dshw.guard.effects.effect import REMOVALS
from dshw.guard.fallback.keywords import LIBRARY_SIGNS, PATH_SIGNS, PLACE_SIGNS, SIGNS, Signs, named
from dshw.guard.rules import Rule, Rulebook
from dshw.guard.rules.calls import STAND_INS
from dshw.guard.rules.patterns import ANY_WORDS, CLUSTER, programs_of, words_of
from dshw.shell.powershell_names import aliases_of

_WILDCARD = re.compile(r"[*?]|\[[^\]]*\]")
_ON_FILES = ("rm", "mv", "cp", "cat")
_VARIABLE = re.compile(r"^~|\$\{?[\w:]+\}?|%\w+%")


class Trigger(Struct, frozen=True):
    """A rough test of whether a rule might cover a call. It fires when all of its patterns are found."""

    rule: str
    tools: str = ""  # in the tool's name
    needs: tuple[str, ...] = ()  # in the call's text, or in a script that it runs
    place: str = ""  # in that text, the working folder or the home folder


def triggers_of(book: Rulebook) -> list[Trigger]:
    """Return the triggers of every rule that is not exempted everywhere."""
    lifted = {each.rule for each in book.exemptions if not (each.commands or each.paths or each.workspaces)}
    return list(dict.fromkeys(trigger for rule in book.rules if rule.id not in lifted for trigger in _triggers(rule)))


def _triggers(rule: Rule) -> Iterator[Trigger]:
    stand_ins = [STAND_INS[name] for name in STAND_INS if any(fnmatchcase(name, glob) for glob in rule.tools)]
    tools = tool_pattern([*rule.tools, *stand_ins]) if rule.tools else ""
    place = _any_of(map(_path_sign, rule.paths))
    by_command = [signs for pattern in rule.commands for signs in _command_signs(pattern)] or [()]
    by_effect = [(signs, place or PATH_SIGNS.get(kind, "")) for kind in rule.effects for signs in SIGNS.get(kind, [()])]
    if not rule.effects:
        by_effect = [((), place)]
    if rule.paths:  # a path goes with the folder that holds it, and so without being named
        by_effect += [(signs, "") for kind in REMOVALS if kind in (rule.effects or REMOVALS) for signs in SIGNS[kind]]
    by_place = _any_of(PLACE_SIGNS.get(name, "") for name in rule.places)
    for command, (effect, path) in product(by_command, by_effect):
        yield Trigger(rule.id, tools, tuple(filter(None, (*command, *effect, by_place))), path)


def _command_signs(pattern: str) -> Iterator[Signs]:
    """Yield the patterns for the command as it is typed, and for library calls that do the same."""
    programs = {alias for program in programs_of(pattern) for alias in (program, *aliases_of(program))}
    program = _any_of(_glob_sign(name) if _WILDCARD.search(name) else named(re.escape(name)) for name in programs)
    wanted = [word for word in words_of(pattern)[1:] if word != ANY_WORDS and not word.startswith("!")]
    yield program, *map(_word_sign, wanted)
    for name, library in LIBRARY_SIGNS.items():
        if any(fnmatchcase(name, glob) for glob in programs):
            # The call spells a path as the command would, but no option or subcommand.
            paths = [word for word in wanted if name in _ON_FILES and not word.startswith("-")]
            yield library, *(_any_of(map(_path_sign, word.split("|"))) for word in paths)


def _word_sign(word: str) -> str:
    return _any_of(map(_glob_sign, word.split("|")))


def _glob_sign(glob: str) -> str:
    """The longest part of the glob that is plain text."""
    if re.fullmatch(r"-[A-Za-z]", glob):  # it may stand in a cluster
        return rf"(?<![\w-])-[a-z]*{glob[1]}"
    if CLUSTER.fullmatch(glob):  # its letters may stand apart
        return _glob_sign(glob[:2])
    if glob.startswith("--") and "=" in glob:  # its value may stand apart
        return _glob_sign(glob.partition("=")[0])
    if glob.startswith("~"):  # the home has many spellings
        return _path_sign(glob)
    if not _WILDCARD.search(glob):
        return rf"(?<!\w){re.escape(glob)}(?!\w)"
    return re.escape(max(_WILDCARD.split(glob), key=len))


def _path_sign(pattern: str) -> str:
    """The last name in the path that holds plain text. The rest may be left to a `cd` or a variable."""
    names = re.split(r"[/\\]", _VARIABLE.sub("*", pattern))
    texts = [max(_WILDCARD.split(name), key=len) for name in names if name not in (".", "..")]
    return re.escape(next(filter(None, reversed(texts)), ""))


def _any_of(patterns: Iterable[str]) -> str:
    """Return a pattern that matches any of these. It is empty, and matches everything, if one of them is."""
    choices = sorted(set(patterns))
    return "|".join(choices) if all(choices) else ""
