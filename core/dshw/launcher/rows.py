"""What a harness failed to load. `rows.mjs` finds the rows from inside it."""

import re

from msgspec import Struct

from dshw.base.errors import Problem, problem
from dshw.base.text import one_line
from dshw.cordis.profiles import OWN_SCOPE

# The wheel lacks a package that each of these imports.
_BROKEN_IN_THE_WHEEL = ("workspace-controller", "office-to-pdf")
_SKIPPED = re.compile(r'(?m)^dsh: skipping profile bundle "(.*?)": (?:Error: )?(?:dsh: )?(.*)')


class FailedRow(Struct, frozen=True, rename="camel"):
    id: str
    name: str
    why: str
    waits_for: tuple[str, ...]

    @property
    def is_wheel_defect(self) -> bool:
        return self.id in _BROKEN_IN_THE_WHEEL and self.name.startswith(OWN_SCOPE) and "Cannot find" in self.why

    @property
    def problem(self) -> Problem:
        if self.waits_for:
            said = "The row {id} never starts: it injects {services}, which nothing provides."
            return problem("row_pending", said, id=self.id, services=", ".join(self.waits_for))
        return problem("row_failed", "The row {id} failed to load: {why}", id=self.id, why=one_line(self.why, 600))


def skipped_bundles(output: str) -> list[Problem]:
    """Return the bundles that a harness said it went on without."""
    return [
        problem("bundle_skipped", "The harness skips the bundle {name}: {why}", name=name, why=one_line(why, 600))
        for name, why in _SKIPPED.findall(output)
    ]
