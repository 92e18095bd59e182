"""The doctor's check of the inventory."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing

from msgspec import Struct, field

from dshw.base.errors import Problem, problem
from dshw.capabilities.inventory import Inventory
from dshw.capabilities.places import ScanPlaces
from dshw.extension.doctor import DoctorContext, DoctorFacts
from dshw.settings import Config

_COUNTED = ("dropped", "shadowed", "backup", "deprecated", "file_missing", "not_installed")


class InventoryHealth(Struct, frozen=True):
    entries: int
    warnings: dict[str, int]  # the number of entries with each warning. These are choices, not problems
    by_meaning: bool = field(name="semantic")


def inventory_checkup(context: DoctorContext) -> Iterator[Problem | DoctorFacts]:
    health, problems = check_inventory(ScanPlaces.here(context.home, context.demo), context.config or Config())
    yield DoctorFacts(health)
    yield from problems


def check_inventory(places: ScanPlaces, config: Config) -> tuple[InventoryHealth, list[Problem]]:
    """Scan, and then check that a search for an entry's own description finds it."""
    with closing(Inventory(places._replace(every_program=False), config)) as inventory:
        scan = inventory.scan(retry=True)
        problems = list(scan.problems)
        sound = [entry for entry in scan.entries if not (entry.warnings or entry.marks.hidden)]
        if sample := max(sound, key=lambda entry: len(entry.description), default=None):
            answer = inventory.find(f"{sample.name} {sample.description}", limit=len(scan.entries))
            problems += answer.problems
            if all(match.entry != sample for match in answer.matches):
                problems.append(problem("search_fails", "A search for {name} does not find it.", name=sample.name))
        codes = Counter(warning.code for entry in scan.entries for warning in entry.warnings)
        warnings = {code: codes[code] for code in _COUNTED if codes[code]}
        return InventoryHealth(len(scan.entries), warnings, inventory.knows_meanings), problems
