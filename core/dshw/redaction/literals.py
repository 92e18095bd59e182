"""Finds any of a growing set of strings in a text."""

from collections.abc import Iterable

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from dshw.redaction.spans import Span


class Literals:
    """A growing set of strings to search for. Each is compiled only a logarithmic number of times."""

    def __init__(self) -> None:
        self._groups: list[tuple[list[str], AhoCorasick]] = []

    def add(self, strings: Iterable[str]) -> None:
        group, kept = list(strings), list(self._groups)
        if not group:
            return
        while kept and len(kept[-1][0]) <= 2 * len(group):
            group += kept.pop()[0]
        matcher = AhoCorasick(group, MatchKind.LeftmostLongest, False, Implementation.ContiguousNFA)
        self._groups = [*kept, (group, matcher)]  # in one step, since another thread may be searching

    def find(self, text: str) -> list[Span]:
        return [
            (start, end)
            for _, matcher in self._groups
            if matcher.find_matches_as_strings(text)  # three times as quick, since it need not count characters
            for _, start, end in matcher.find_matches_as_indexes(text)
        ]
