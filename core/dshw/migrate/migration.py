"""Plans the move from the replaced plugins, and carries it out. The plugins and their files are left as they are."""

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dshw.base.errors import DshwError, Problem
from dshw.capabilities.inventory import Inventory
from dshw.capabilities.places import ScanPlaces
from dshw.capture.store import CaptureStore
from dshw.capture.thunderforge import Imported, import_folder
from dshw.harness.predecessors import predecessor_problems
from dshw.migrate.installs import find_installs
from dshw.migrate.marks import CarriedMarks, matched, read_marks
from dshw.migrate.settings import Carried, SettingsPlanner
from dshw.migrate.table import Plugin
from dshw.setup.draft import Draft


@dataclass
class Move:
    """What is carried over from one plugin."""

    plugin: Plugin
    settings: list[Carried]
    unmatched: list[str]  # the names of its settings that have no counterpart
    captures: list[Path]
    notes: list[Problem]
    marks: list[CarriedMarks] = field(default_factory=list)

    @property
    def has_work(self) -> bool:
        changes_settings = any(each.outcome == "set" for each in self.settings)
        return changes_settings or bool(self.captures) or any(each.entry for each in self.marks)


class Migration:
    """Making one only plans. `apply` does what was planned, and doing that twice changes nothing more."""

    def __init__(self, home: Path, profile: str | None = None) -> None:
        self._home, self._places = home, ScanPlaces.here(home, False)._replace(every_program=False)
        installs, self.problems = find_installs(home, profile)
        self.removals = list(predecessor_problems(home))
        self.moves: list[Move] = []
        self.imported: dict[Path, Imported] | None = None  # by folder, once it has been applied
        present = Draft({})
        planner = SettingsPlanner(present.written)
        for install in installs:
            notes = [*install.problems, *filter(None, [install.plugin.left_behind])]
            self.moves.append(move := Move(install.plugin, *planner.add(install), install.captures, notes))
            try:
                if written := read_marks(install.marks) if install.marks else None:
                    with closing(Inventory(self._places, present.config)) as inventory:
                        move.marks = matched(written, inventory.entries)
            except DshwError as error:
                self.problems.append(error.problem)
        self._draft = Draft(planner.changes)
        self.config = self._draft.config

    @property
    def has_work(self) -> bool:
        return any(move.has_work for move in self.moves)

    def apply(self) -> None:
        self._draft.save()
        imported = {}
        for move in self.moves:
            if move.marks:
                with closing(Inventory(self._places, self.config)) as inventory:
                    for each in move.marks:
                        if each.entry:
                            inventory.mark(each.entry, each.added_to)
            for folder in move.captures:
                with CaptureStore(self._home) as store:
                    imported[folder] = import_folder(folder, self._home, store, self.config)
        self.imported = imported

    def to_json(self) -> dict[str, object]:
        return {
            "applied": self.imported is not None,
            "plugins": [self._move_json(move) for move in self.moves],
            "problems": [each.to_json() for each in (*self.problems, *self.removals)],
        }

    def _move_json(self, move: Move) -> dict[str, Any]:
        return {
            "name": move.plugin.name,
            "settings": [
                {
                    "from": each.theirs,
                    "key": each.ours,
                    "outcome": each.outcome,
                    "value": each.value,
                    "note": each.why.message if each.why else None,
                }
                for each in move.settings
            ],
            "no_counterpart": move.unmatched,
            "marks": [{"name": each.name, "found": each.entry is not None} for each in move.marks],
            "captures": [{"path": str(path), "calls": (self.imported or {}).get(path)} for path in move.captures],
            "notes": [note.message for note in move.notes],
        }
