"""Carries over what the user wrote about entries of dsh-capability-aware: aliases, notes, priorities and hiding."""

from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from dshw.base.jsonfile import read_json, shaped
from dshw.capabilities.entry import Capability, Marks


class _Manual(Struct, frozen=True):
    aliases: tuple[str, ...] | None = None
    notes: str | None = None
    hidden: bool | None = None
    priority: float | None = None


class _Entry(Struct):
    name: str = ""
    type: str = ""
    manual: _Manual | None = None


class _File(Struct):
    entries: list[_Entry]


class CarriedMarks(NamedTuple):
    name: str
    marks: Marks
    entry: Capability | None  # None if dshw finds nothing of that name

    def added_to(self, own: Marks) -> Marks:
        """What the user has already told dshw wins."""
        new = self.marks
        joined = Marks(own.aliases, own.note or new.note, own.priority or new.priority, own.hidden or new.hidden)
        return joined.with_aliases(new.aliases)


def read_marks(path: Path) -> list[tuple[str, str, Marks]]:
    """Return the type, name and marks of each entry that has any."""
    found = []
    for entry in shaped(read_json(path), _File, path).entries:
        manual = entry.manual or _Manual()
        words = (alias for alias in manual.aliases or () if any(map(str.isalnum, alias)))
        marks = Marks(note=(manual.notes or "").strip(), hidden=bool(manual.hidden)).with_aliases(words)
        if (marks := marks.with_priority(round(manual.priority or 0))) != Marks():
            found.append((entry.type, entry.name, marks))
    return found


def matched(written: list[tuple[str, str, Marks]], entries: list[Capability]) -> list[CarriedMarks]:
    """Pair marks with dshw's entries, by name and if possible by type. Leave out those that dshw has already."""
    pairs = []
    for kind, name, marks in written:
        namesakes = [entry for entry in entries if entry.name.casefold() == name.casefold()]
        entry = next((each for each in namesakes if each.type == kind), next(iter(namesakes), None))
        pairs.append(CarriedMarks(name, marks, entry))
    return [pair for pair in pairs if not pair.entry or pair.added_to(pair.entry.marks) != pair.entry.marks]
