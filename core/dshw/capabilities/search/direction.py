"""Which way a job goes: "an image from text" and "the text in an image" have the same words."""

import re
from typing import NamedTuple

from dshw.capabilities.search.terms import words_of

_LONGEST = 300  # characters: a job is said at the start
_CLAUSE = re.compile(r"[.;:。；：](?:\s|$)|[。；：]")
_FORWARDS = re.compile(r"(?i)(.+?)(?:\b(?:in)?to\b|转换?[成为]|变成|生成|导出为|转(?![换写录码发]))(.+)")
_BACKWARDS = re.compile(r"(?i)(.+?)\b(?:from|out of|(?<=text )(?:in|of))\b(.+)")
_FROM_TO = re.compile(r"(?i).*\bfrom\b(.+?)\b(?:in)?to\b(.+)|.*从(.+?)(?:提取|导出|识别)(.+)")
_TO_FROM = re.compile(r"(?i).*\b(?:in)?to\b(.+?)\bfrom\b(.+)")


class Direction(NamedTuple):
    """The index terms of what a job starts from, and of what it makes."""

    source: frozenset[str]
    result: frozenset[str]

    def opposes(self, other: "Direction") -> bool:
        return bool(self.source & other.result and self.result & other.source)


def directions_in(text: str) -> list[Direction]:
    found = []
    for clause in _CLAUSE.split(text[:_LONGEST]):
        if both := _FROM_TO.match(clause):
            source, result = filter(None, both.groups())
        elif both := _TO_FROM.match(clause):
            result, source = both.groups()
        elif forwards := _FORWARDS.match(clause):
            source, result = forwards.groups()
        elif backwards := _BACKWARDS.match(clause):
            result, source = backwards.groups()
        else:
            continue
        before, after = _things(source), _things(result)
        found.append(Direction(before - after, after - before))
    return found


def goes_against(asked: list[Direction], descriptions: list[str]) -> bool:
    """Whether the descriptions do the reverse of what is asked, and never the thing itself."""
    offered = [each for text in descriptions for each in directions_in(text)] if asked else []
    pairs = [(one, other) for one in asked for other in offered]
    return any(one.opposes(other) for one, other in pairs) and not any(
        one.source & other.source and one.result & other.result for one, other in pairs
    )


def _things(text: str) -> frozenset[str]:
    return frozenset(term for word in words_of(text) if not word.is_common_verb for term in (word.term, *word.groups))
