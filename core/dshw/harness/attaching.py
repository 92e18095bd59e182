"""Attaching from start to finish, as the command and the workbench both do it."""

from pathlib import Path

from dshw.base.errors import DshwError
from dshw.guard.fallback.policy import remember_policy
from dshw.harness.attach import Change, apply, plan_attach, wanted_files
from dshw.harness.proof import TrialRun, prove
from dshw.harness.tool_table import ToolTable
from dshw.settings import Config
from dshw.settings.last_good import remember_config


def attach_home(
    home: Path, config: Config, profile: str | None = None, *, trial_run: bool = True
) -> tuple[list[Change], list[TrialRun] | None]:
    """Attach, unless the trial run in a throwaway home fails."""
    ToolTable(config)  # raises for settings that the worker would refuse
    changes = plan_attach(home, profile)
    proofs = prove(config.plugins) if trial_run else None
    if failure := next((proof.problem for proof in proofs or () if proof.problem), None):
        said = "{why} Nothing was changed. To attach all the same, add --no-proof."
        raise DshwError(failure.code, said, why=failure)
    apply(home, changes)
    remember_config(config)
    remember_policy(config.guard)
    return changes, proofs


def offered(home: Path, config: Config) -> dict[str, list[str]]:
    """Return the names of the `tools` and the `skills` that attaching gives the agent."""
    skills = (path.parent.name for path, data in wanted_files(home).items() if data and path.name == "SKILL.md")
    return {"tools": list(ToolTable(config).tools), "skills": sorted(skills)}
