"""A finder looks at one place of a text, where one of its cues stands. Most are made from a pattern."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from dshw.redaction.spans import Span

# Takes the text and the cue's start and end. It may read far only where it then finds a secret, or time is not linear.
Finder = Callable[[str, int, int], Iterable[Span]]


def rule(
    cues: list[str], pattern: str, accepts: Callable[[str], bool], starts_a_word: bool = False
) -> tuple[list[str], Finder]:
    """Make a finder that matches `pattern` right after a cue. The last group that matches is the secret."""

    def find(text: str, start: int, end: int) -> Iterator[Span]:
        if starts_a_word and text[start].isalpha() and is_inside_a_word(text, start):
            return
        if (match := _compiled(pattern).match(text, end)) and accepts(match[match.lastindex or 0]):
            yield match.span(match.lastindex or 0)

    return cues, find


def is_inside_a_word(text: str, at: int) -> bool:
    return at > 0 and text[at - 1].isalnum() and text[at - 1].isascii()


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use. Most rules are never needed, and compiling them all would slow every start."""
    return re.compile(pattern, re.ASCII | re.MULTILINE)
