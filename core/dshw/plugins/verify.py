"""`profile verify`: starts a profile, in a temporary home, so that the real one is not written to."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.cordis.patch import PATCH_NAME, placed_operations
from dshw.cordis.profiles import Profile, existing_or_stock, loadable_patch
from dshw.launcher.home_copy import copy_profile
from dshw.launcher.temporary_home import temporary_home
from dshw.plugins.findings import CheckFinding, CheckReport, advice, failure, note, passed
from dshw.plugins.probe import run_probe
from dshw.settings.plugins import Plugins


async def verify(home: Path, name: str, settings: Plugins) -> CheckReport:
    """Start a copy of the profile. This runs the code of all its plugins, with the user's environment."""
    try:
        profile, home_patch = existing_or_stock(home, name), loadable_patch(home / PATCH_NAME)
    except DshwError as raised:
        if raised.code == "no_profile":
            raise
        return CheckReport([failure(raised)], {"name": name, "started": False, "wheel_failures": []})
    with temporary_home() as temporary:
        await asyncio.to_thread(copy_profile, temporary.path, home, profile, home_patch)
        result = await run_probe(settings, temporary, profile, os.environ)
    result.process = result.process._replace(output=result.process.output.replace(str(temporary.path), str(home)))
    result.failures = [replace(row, why=row.why.replace(str(temporary.path), str(home))) for row in result.failures]
    wheel_rows = [row.id for row in result.failures if row.is_wheel_defect]
    findings = list(result.findings())
    if result.active is not None:
        findings += _without_effect(profile, home / "profiles" / name / PATCH_NAME, result.rows)
        findings.append(passed("started", "The profile starts, with {count} rows loaded.", count=result.active))
    if wheel_rows:
        said = "Not counted, since they never load from the harness's Python wheel: {rows}."
        findings.append(note("wheel_rows", said, rows=", ".join(wheel_rows)))
    return CheckReport(findings, {"name": name, "started": result.active is not None, "wheel_failures": wheel_rows})


def _without_effect(profile: Profile, path: Path, rows: list[str]) -> Iterator[CheckFinding]:
    for operation in placed_operations(profile.patch, path):
        if (id := operation.get("id")) and id not in rows:
            said = "There is no row {id}, so this entry does nothing."
            yield advice("no_such_row", said, at=f"{PATCH_NAME}:{operation.line}", id=str(id))
