"""What differs between two scans."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.capabilities.entry import Capability, Type


class CapabilityChange(Struct, frozen=True):
    kind: Literal["added", "removed", "changed", "moved"]
    type: Type
    name: str
    source: str
    time_ms: int


def changes_between(before: Iterable[Capability], after: Iterable[Capability], now_ms: int) -> list[CapabilityChange]:
    old, new = {entry.id: entry for entry in before}, {entry.id: entry for entry in after}
    gone = {id: entry for id, entry in old.items() if id not in new}
    changes = []
    for id, entry in new.items():
        if id in old:
            if replace(entry, parent=old[id].parent) != old[id]:
                changes.append(CapabilityChange("changed", entry.type, entry.name, entry.source, now_ms))
            continue
        was = likeliest(
            id, [other for other in gone if (gone[other].type, gone[other].name) == (entry.type, entry.name)]
        )
        changes.append(
            CapabilityChange("moved" if gone.pop(was, None) else "added", entry.type, entry.name, entry.source, now_ms)
        )
    return changes + [
        CapabilityChange("removed", entry.type, entry.name, entry.source, now_ms) for entry in gone.values()
    ]


def likeliest(id: str, others: Iterable[str]) -> str:
    """Return the id among `others` whose path is most like that of `id`, or "" if there is none."""
    return max(others, key=lambda other: SequenceMatcher(None, id, other, autojunk=False).ratio(), default="")
