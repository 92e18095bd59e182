"""The one way in for the commands, the pane and the agent's tool, so that all three give the same answers."""

import os
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from msgspec.structs import replace

from dshw.base import clock
from dshw.base.errors import DshwError, Problem, closest
from dshw.capabilities import advice
from dshw.capabilities.aliases import with_bundled_aliases
from dshw.capabilities.changes import CapabilityChange, changes_between
from dshw.capabilities.entry import Capability, Marks
from dshw.capabilities.places import ScanPlaces
from dshw.capabilities.scanning import Scanner, Survey, probes_for
from dshw.capabilities.search.finder import Finder, Match, Verdict
from dshw.capabilities.search.model import model_folder
from dshw.capabilities.standing import settled
from dshw.capabilities.store import CapabilityStore
from dshw.settings import Config

if TYPE_CHECKING:
    from dshw.capabilities.search.vectors import Vectors


T = TypeVar("T")


class Scan(NamedTuple):
    entries: list[Capability]
    problems: list[Problem]
    changes: list[CapabilityChange]  # since the scan before; none at the first
    is_first: bool = False


class CapabilityAnswer(NamedTuple):
    verdict: Verdict
    matches: list[Match]
    ambiguous: bool  # the second is nearly as good as the first
    advice: list[Problem]
    problems: list[Problem]  # with the search itself


class Inventory:
    """Scans, searches and marks the capabilities of one home. Threads may share one."""

    def __init__(self, places: ScanPlaces, config: Config) -> None:
        self.places, self.config = places, config
        self._probes = probes_for(places, config)
        self._store, self._lock = CapabilityStore(places.home), threading.RLock()
        self._surveys: dict[str, Survey] = {}
        self._marks: dict[str, Marks] = {}
        self._entries: list[Capability] | None = None
        self._finder: Finder | None = None
        self._model_problems: list[Problem] = []

    def close(self) -> None:
        self._store.close()

    @property
    def entries(self) -> list[Capability]:
        """The entries as of the last `scan`, including hidden ones."""
        return self.scan().entries if self._entries is None else self._entries

    def scan(self, *, retry: bool = False) -> Scan:
        """Bring the entries up to date. It reads only what has changed, so it is cheap enough for each search."""
        with self._lock:
            store_problems: list[Problem] = []
            before = self._surveys or _unless_failing(lambda: self._store.surveys(self._probes), store_problems) or {}
            surveys = Scanner(self.config, retry=retry).survey(self._probes, before)
            changes = _unless_failing(lambda: self._save(before, surveys), store_problems) or []
            marks = _unless_failing(self._store.marks, store_problems) or {}
            if self._entries is None or surveys != self._surveys or marks != self._marks:
                entries = [_marked(entry, marks) for entry in settled(_entries_in(surveys))]
                self._finder = self._finder if entries == self._entries else None
                self._surveys, self._marks, self._entries = surveys, marks, entries
            found = [each for survey in surveys.values() for reading in survey.values() for each in reading.problems]
            return Scan(self._entries, [*found, *store_problems[:1]], changes, is_first=not before)

    def unsaved_changes(self) -> list[CapabilityChange]:
        """Return the changes that a scan would report now, without saving anything."""
        before = self._store.surveys(self._probes)
        return _changes(before, Scanner(self.config, retry=True).survey(self._probes, before))

    def history(self) -> list[CapabilityChange]:
        return self._store.changes()

    @property
    def knows_meanings(self) -> bool:
        return self._vectors is not None

    def prepare(self) -> list[Problem]:
        """Load the embedding model now, if there is one, and say what is wrong with it."""
        return [] if self.knows_meanings else self._model_problems

    def find(self, query: str, types: Collection[str] = (), limit: int = 5) -> CapabilityAnswer:
        """Rank the entries for a query, and give advice unless the best one is a confident match."""
        with self._lock:
            self._finder = self._finder or Finder(self.entries, self._vectors)
            ranking = self._finder.rank(query, types, limit)
        tips = [] if ranking.verdict == "confident" else advice.on_getting(query, self.places.home, self.entries)
        return CapabilityAnswer(ranking.verdict, ranking.matches, ranking.ambiguous, tips, self._model_problems)

    def named(self, name: str, types: Collection[str] = (), source: str = "") -> list[Capability]:
        """Return every entry of that name, first the one that the harness loads. `source` is a part of its path."""
        allowed = [each for each in self.entries if each.type in (types or [each.type]) and source in each.source]
        if found := [entry for entry in allowed if entry.name.casefold() == name.casefold()]:
            return found
        for each in self.scan().problems:
            if f"{os.sep}{name}{os.sep}SKILL.md" in each.message:
                raise DshwError(each.code, each.template, **each.params)
        names = {entry.name.lower(): entry.name for entry in allowed}
        if guess := closest(name, names, cutoff=0.75):
            raise DshwError(
                "no_entry", "Nothing is named {name!r}. Did you mean {guess!r}?", name=name, guess=names[guess]
            )
        raise DshwError("no_entry", "Nothing is named {name!r}.", name=name)

    def mark(self, entry: Capability, change: Callable[[Marks], Marks]) -> Capability:
        """Apply `change` to the user's marks for an entry, which do not include the bundled aliases."""
        marks = self._store.change_marks(entry, change)
        self.scan()
        return with_bundled_aliases(replace(entry, marks=marks))

    def _save(self, before: dict[str, Survey], surveys: dict[str, Survey]) -> list[CapabilityChange]:
        differing = {
            probe: surveys[probe.name] for probe in self._probes if surveys[probe.name] != before.get(probe.name)
        }
        if not differing:
            return []
        old, new = ({entry.id: entry for entry in _entries_in(each)} for each in (before, surveys))
        self._store.follow_moves(old.keys() - new.keys(), [new[id] for id in new if id not in old], set(new))
        return self._store.save(differing, lambda saved: _changes(saved, surveys), clock.now_ms())

    @cached_property
    def _vectors(self) -> "Vectors | None":
        """The embedding model, if there is one. One that will not load is reported, and search goes on without it."""

        def load() -> "Vectors | None":
            if folder := model_folder(self.config):
                from dshw.capabilities.search.vectors import Vectors  # noqa: PLC0415 (needs NumPy)

                return Vectors(folder)
            return None

        return _unless_failing(load, self._model_problems)


def _unless_failing(work: Callable[[], T], problems: list[Problem]) -> T | None:
    try:
        return work()
    except DshwError as error:
        problems.append(error.problem)
        return None


def _entries_in(surveys: Mapping[str, Survey]) -> Iterable[Capability]:
    return (entry for survey in surveys.values() for reading in survey.values() for entry in reading.entries)


def _changes(before: dict[str, Survey], after: dict[str, Survey]) -> list[CapabilityChange]:
    """Compare two scans, for the probes that ran in both. Tools in logs are left out, since they vary with presets."""
    compared = before.keys() - {"tools"}
    old, new = (_entries_in({name: each[name] for name in each if name in compared}) for each in (before, after))
    return changes_between(old, new, clock.now_ms())


def _marked(entry: Capability, marks: dict[str, Marks]) -> Capability:
    return with_bundled_aliases(replace(entry, marks=marks[entry.id]) if marks and entry.id in marks else entry)
