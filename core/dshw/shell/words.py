"""The words of a command after quoting and expansion, some of which cannot be known."""

import re
from collections.abc import Sequence
from itertools import product
from math import prod

from dshw.shell.command import Printed, printed_by, sources
from dshw.shell.placeholders import UNKNOWN

LONGEST_PATH = 4096
_MOST_VALUES = 256
_LONGEST_JOIN = 1 << 21
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")


# An argument that was not given. A script often checks for that and ends, so it counts as unknown, not as empty.
ABSENT = Printed(UNKNOWN)
ABSENT.sources = ()


def join(words: Sequence[str], separator: str = "") -> str:
    """Join words as `str.join` does, keeping track of the commands that printed them."""
    if len(words) == 1:
        return words[0]
    text = separator.join(words) if sum(map(len, words)) <= _LONGEST_JOIN else UNKNOWN
    commands = [command for word in words for command in sources(word)]
    return printed_by(text, commands) if commands else text


def combine(parts: Sequence[Sequence[str]]) -> list[str]:
    """Every word that adjacent parts make, when each part may have several values."""
    count = prod(map(len, parts))
    if len(parts) > 1 and (count > _MOST_VALUES or count * sum(len(part[0]) for part in parts if part) > _LONGEST_JOIN):
        return [join([part[0] if len(part) == 1 else UNKNOWN for part in parts])]
    return [join(choice) for choice in product(*parts)]


def expand_braces(word: str) -> list[str]:
    if len(word) > LONGEST_PATH:
        return [UNKNOWN]
    done: list[str] = []
    waiting = [word]
    for _ in range(2 * _MOST_VALUES):
        if not waiting:
            return done
        text = waiting.pop()
        if match := _BRACES.search(text):
            choices = match[1].split(",", _MOST_VALUES)
            waiting += [text[: match.start()] + choice + text[match.end() :] for choice in reversed(choices)]
        else:
            done.append(text)
    return [*done, UNKNOWN]
