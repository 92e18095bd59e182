"""Everything that `dshw doctor` checks, as one report."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from dshw.base import clock
from dshw.base.errors import DshwError, Problem, distinct
from dshw.capabilities.doctor import InventoryHealth, check_inventory
from dshw.capabilities.places import ScanPlaces
from dshw.extension.doctor import DoctorContext, DoctorNote
from dshw.features import FEATURES
from dshw.harness.doctor import RECENT_MS, BridgeHealth, examine_bridge
from dshw.harness.predecessors import predecessor_problems
from dshw.harness.proof import TrialRun, proofs_json, prove
from dshw.harness.tool_overrides import misspelt_overrides
from dshw.home import FullHome
from dshw.llm.proxies import proxy_problems
from dshw.pricing.checks import price_warnings, unused_prices
from dshw.sessions.dsh.blockers import find_blockers
from dshw.settings import Config
from dshw.settings.loading import load_config

_STATUS_FIELDS = ("pid", "worker", "restarts", "calls", "lost", "unguarded")


class DoctorReport(Struct, frozen=True):
    health: BridgeHealth
    inventory: InventoryHealth
    proofs: list[TrialRun] | None  # None if no trial run was asked for
    config: Config | None  # the settings in force; None if they are invalid or the home is not attached
    problems: list[Problem]  # all of them, those in the fields above included
    warnings: list[Problem]  # about what may well be meant

    def to_json(self) -> dict[str, object]:
        health, inventory = self.health, self.inventory
        return {
            "ok": not self.problems,
            "attached": bool(health.attached),
            "profiles": [profile for profile in health.attached if profile],
            "loaded": health.loaded,
            "alive": health.alive,
            "lost": health.lost,
            "harnesses": [{name: getattr(status, name) for name in _STATUS_FIELDS} for status in health.running],
            "problems": [problem.to_json() for problem in self.problems],
            "warnings": [warning.to_json() for warning in self.warnings],
            **safeguards_json(self.config),
            "capabilities": {
                "entries": inventory.entries,
                "warnings": inventory.warnings,
                "semantic": inventory.by_meaning,
            },
            "proofs": proofs_json(self.proofs),
        }


def run_doctor(home: Path, *, demo: bool = False, trial_run: bool = False) -> DoctorReport:
    """Run every check. Invalid settings are reported as a problem, and the other checks then use the defaults."""
    sessions = FullHome(home, config=Config()).sessions()
    now_ms = clock.now_ms()
    health = examine_bridge(home, now_ms, thorough=True)
    problems = [*health.problems, *find_blockers(home), *predecessor_problems(home), *proxy_problems()]
    try:
        config = load_config()
    except DshwError as error:
        config = None
        problems.append(error.problem)
    context = DoctorContext(
        home=home, sessions=sessions, config=config, coverage=health.coverage, since_ms=now_ms - RECENT_MS
    )
    found = [each for feature in FEATURES if feature.doctor for each in feature.doctor(context)]
    found += _check_settings(context)
    problems += [each for each in found if isinstance(each, Problem)]
    usable = config or Config()
    inventory = check_inventory(ScanPlaces.here(home, demo), usable)
    proofs = prove(usable.plugins) if trial_run else None
    failed_trials = [proof.problem for proof in proofs or () if proof.problem]
    return DoctorReport(
        health=health,
        inventory=inventory,
        proofs=proofs,
        config=config if context.attached else None,
        problems=[*distinct(problems), *failed_trials, *inventory.problems],
        warnings=[each.about for each in found if isinstance(each, DoctorNote)],
    )


def _check_settings(context: DoctorContext) -> Iterator[Problem | DoctorNote]:
    """Check the settings that belong to no feature."""
    if (config := context.config) is None:
        return
    charges = [charge for session in context.sessions for charge in session.charges]
    try:
        yield from misspelt_overrides(config)
        yield from map(DoctorNote, [*price_warnings(config), *unused_prices(config, charges)])
    except DshwError as error:
        yield error.problem


def safeguards_json(config: Config | None) -> dict[str, object]:
    """Return the `guard` and `steering` fields of `attach --json` and `doctor --json`."""
    if config is None:
        return {"guard": None, "steering": None}
    return {
        "guard": {name: getattr(config.guard, name) for name in ("enabled", "unanswered", "on_error", "features")},
        "steering": {name: getattr(config.steering, name) for name in ("mode", "shadow", "features")},
    }
