"""What differs between two scans."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.capabilities.entry import Entry, Type


class Change(Struct, frozen=True):
    kind: Literal["added", "removed", "changed", "moved"]
    type: Type
    name: str
    source: str
    time_ms: int


def changes_between(before: Iterable[Entry], after: Iterable[Entry], now_ms: int) -> list[Change]:
    old, new = {entry.id: entry for entry in before}, {entry.id: entry for entry in after}
    gone = {id: entry for id, entry in old.items() if id not in new}
    changes = []
    for id, entry in new.items():
        if id in old:
            if replace(entry, parent=old[id].parent) != old[id]:
                changes.append(Change("changed", entry.type, entry.name, entry.source, now_ms))
            continue
        was = likeliest(
            id, [other for other in gone if (gone[other].type, gone[other].name) == (entry.type, entry.name)]
        )
        changes.append(
            Change("moved" if gone.pop(was, None) else "added", entry.type, entry.name, entry.source, now_ms)
        )
    return changes + [Change("removed", entry.type, entry.name, entry.source, now_ms) for entry in gone.values()]


def likeliest(id: str, others: Iterable[str]) -> str:
    """Return the id among `others` whose path is most like that of `id`, or "" if there is none."""
    return max(others, key=lambda other: SequenceMatcher(None, id, other, autojunk=False).ratio(), default="")
