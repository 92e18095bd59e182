"""Everything that `dshw doctor` checks, as one report."""

from pathlib import Path

from msgspec import Struct

from dshw.base import clock
from dshw.base.errors import DshwError, Problem
from dshw.capabilities.doctor import InventoryHealth, check_inventory
from dshw.capabilities.places import ScanPlaces
from dshw.capture.store import CaptureStore
from dshw.harness.doctor import BridgeHealth, Doctor
from dshw.harness.proof import TrialRun, proofs_json, prove
from dshw.home import FullHome
from dshw.settings import Config
from dshw.settings.loading import load_config

_STATUS_FIELDS = ("pid", "worker", "restarts", "calls", "lost", "unguarded")


class DoctorReport(Struct, frozen=True):
    health: BridgeHealth
    inventory: InventoryHealth
    proofs: list[TrialRun] | None  # None if no trial run was asked for
    config: Config | None  # the settings in force; None if they are invalid or the home is not attached

    @property
    def problems(self) -> list[Problem]:
        failed_trials = [proof.problem for proof in self.proofs or () if proof.problem]
        return [*self.health.problems, *failed_trials, *self.inventory.problems]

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
            "warnings": [warning.to_json() for warning in health.warnings],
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
    with CaptureStore(home, wait_s=2) as store:
        health = Doctor(home, store).examine(sessions, clock.now_ms(), thorough=True)
    try:
        config, in_force = load_config(), bool(health.attached)
    except DshwError:  # `health` has this problem already
        config, in_force = Config(), False
    return DoctorReport(
        health=health,
        inventory=check_inventory(ScanPlaces.here(home, demo), config),
        proofs=prove(config.plugins) if trial_run else None,
        config=config if in_force else None,
    )


def safeguards_json(config: Config | None) -> dict[str, object]:
    """Return the `guard` and `steering` fields of `attach --json` and `doctor --json`."""
    if config is None:
        return {"guard": None, "steering": None}
    return {
        "guard": {name: getattr(config.guard, name) for name in ("enabled", "unanswered", "on_error", "features")},
        "steering": {name: getattr(config.steering, name) for name in ("mode", "shadow", "features")},
    }
