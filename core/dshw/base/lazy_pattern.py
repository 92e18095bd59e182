"""Regular expressions that cost nothing until they are used."""

import re
from typing import cast


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        setattr(self, name, member := getattr(re.compile(self._source, self._flags), name))
        return member


def lazy_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, for a long pattern that most runs never need. Each takes about a millisecond to compile."""
    return cast("re.Pattern[str]", _LazyPattern(source, flags))
