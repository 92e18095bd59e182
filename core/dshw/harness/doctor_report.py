"""Everything that `dshw doctor` checks, as one report."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, to_builtins

from dshw.base import clock
from dshw.base.errors import DshwError, Problem, distinct
from dshw.extension.doctor import DoctorContext, DoctorFacts, DoctorNote
from dshw.extension.feature import Feature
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
    facts: dict[str, Struct]  # by the name of the feature whose check gave them
    proofs: list[TrialRun] | None  # None if no trial run was asked for
    config: Config | None  # the settings in force; None if they are invalid or the home is not attached
    problems: list[Problem]  # all of them, those in the fields above included
    warnings: list[Problem]  # about what may well be meant

    def to_json(self) -> dict[str, object]:
        health = self.health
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
            **reported_settings(self.config),
            **to_builtins(self.facts),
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
        home=home, sessions=sessions, config=config, coverage=health.coverage, since_ms=now_ms - RECENT_MS, demo=demo
    )
    checks = [(feature.name, each) for feature in FEATURES if feature.doctor for each in feature.doctor(context)]
    found = [*(each for _, each in checks), *_check_settings(context)]
    problems += [each for each in found if isinstance(each, Problem)]
    proofs = prove((config or Config()).plugins) if trial_run else None
    failed_trials = [proof.problem for proof in proofs or () if proof.problem]
    return DoctorReport(
        health=health,
        facts={name: each.facts for name, each in checks if isinstance(each, DoctorFacts)},
        proofs=proofs,
        config=config if context.attached else None,
        problems=[*distinct(problems), *failed_trials],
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


def reported_settings(config: Config | None) -> dict[str, object]:
    """Return, by feature, the settings that `attach --json` and `doctor --json` give."""

    def of(feature: Feature) -> dict[str, object] | None:
        if config is None:
            return None
        section = getattr(config, feature.name)
        return {name: getattr(section, name) for name in feature.reported_settings}

    return {feature.name: of(feature) for feature in FEATURES if feature.reported_settings}
