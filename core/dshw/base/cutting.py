"""Cuts text to a budget, and says so where it cut. The notice counts towards the budget."""

from typing import Literal

from msgspec import Struct

_NOTICE = "\n[{count:,} characters cut here]\n"


class Cut(Struct, frozen=True):
    text: str
    omitted: int


def cut(text: str, budget: int, keep: Literal["head", "tail", "ends"], *, lost: int = 0) -> Cut:
    """`lost` counts characters that are already gone from the place of the cut."""
    if len(text) <= budget and not lost:
        return Cut(text, 0)
    room = min(len(text), max(0, budget - len(_NOTICE.format(count=len(text) + lost))))
    head = {"head": room, "tail": 0, "ends": room // 2}[keep]
    omitted = len(text) - room + lost
    return Cut(text[:head] + _NOTICE.format(count=omitted) + text[len(text) - (room - head) :], omitted)
