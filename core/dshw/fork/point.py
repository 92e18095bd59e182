"""A place in a session: before a turn, or before one of its steps."""

import re
from typing import NamedTuple, Self

from dshw.base.errors import UsageError

_WRITTEN = re.compile(r"([1-9]\d{0,8})(?:\.([1-9]\d{0,8}))?", re.ASCII)


class Point(NamedTuple):
    """Before a turn, its prompt has not been sent. Before its first step, it has."""

    turn: int
    step: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _WRITTEN.fullmatch(text.strip())):
            said = "{text!r} is not a turn or a step. Write it as the trace does, such as 2 or 2.3."
            raise UsageError("bad_point", said, text=text[:80])
        return cls(int(found[1]), int(found[2]) if found[2] else None)

    def __str__(self) -> str:
        return str(self.turn) if self.step is None else f"{self.turn}.{self.step}"
