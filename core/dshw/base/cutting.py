"""Shortens text to a number of characters, and marks the place of the cut."""

from typing import Literal

from msgspec import Struct

_NOTICE = "\n[{count:,} characters cut here]\n"


class Cut(Struct, frozen=True):
    """A text after cutting, and how many characters it lost."""

    text: str
    omitted: int


def cut(
    text: str,
    budget: int,
    keep: Literal["head", "tail", "ends"],
    *,
    notice: str = _NOTICE,
    notice_in_budget: bool = True,
    lost: int = 0,
) -> Cut:
    """Shorten `text` to `budget` characters, keeping its start, its end or both.

    `notice` takes the place of what is removed, with `{count}` filled in. `lost` is the number of characters that the
    caller has already removed at that place.
    """
    if len(text) <= budget and not lost:
        return Cut(text, 0)
    if notice_in_budget:
        budget -= len(notice.format(count=len(text) + lost))
    kept = min(len(text), max(0, budget))
    head = {"head": kept, "tail": 0, "ends": kept // 2}[keep]
    tail = kept - head
    omitted = len(text) - kept + lost
    return Cut(text[:head] + notice.format(count=omitted) + text[len(text) - tail :], omitted)
