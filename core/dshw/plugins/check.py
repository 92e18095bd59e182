"""`plugin check` and `plugin upgrade`."""

import asyncio
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.base.files import read_text
from dshw.base.limits import CONFIG_BYTES
from dshw.base.programs import search_path
from dshw.base.text import one_line
from dshw.cordis.profiles import MANIFEST_NAME
from dshw.launcher import processes
from dshw.plugins.findings import CheckFinding, CheckReport, advice, error, failure, has_no_errors, note, passed
from dshw.plugins.linking import uninstalled_package
from dshw.plugins.package import Package
from dshw.plugins.replay_tests import REPLAYS, run_replay_tests
from dshw.plugins.smoke import DEBUG_NAME, read_steps, smoke_test
from dshw.plugins.sources import SourceChecker
from dshw.settings.plugins import Plugins

Depth = Literal["read", "load", "release"]

_CHANGELOG = "CHANGELOG.md"
_THUNDERFORGE_NAME = "thunderforge.debug.json"
_BLOCKS_A_RELEASE = (
    *("harness_import", "harness_dependency", "undeclared_import"),
    *("not_published", "no_version", "outside_package"),
)
_SETTLED_BY_LOADING = ("tool_unread", "not_read", "syntax")
_RELEASE_HEADING = re.compile(r"(?m)^#{1,3} [^\d\n]*?(\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?)")
_NOT_FOUND = re.compile(r"Cannot find (?:package|module) '([^']+)'")
_TEST_TIMES = 10  # the tests get this many times as long as loading does


async def check(folder: Path, settings: Plugins, depth: Depth = "read", keep: Path | None = None) -> CheckReport:
    """Check a plugin. Any depth but `read` runs its code, even if reading found errors in it.

    The sessions of its smoke steps are kept in the folder `keep`.
    """
    package = await asyncio.to_thread(Package, folder)
    findings = await asyncio.to_thread(read_findings, package)
    if depth == "release":
        findings = [*map(_for_release, findings), *_changelog(package), await _run_tests(package, settings)]
    loaded = depth != "read" and has_no_errors(package.findings)
    if loaded:
        try:
            smoke_findings = await smoke_test(package, settings, keep)
            if any(each.problem.code == "loads" for each in smoke_findings):
                findings = [each for each in findings if each.problem.code not in _SETTLED_BY_LOADING]
            findings += [with_install_advice(each, package) for each in smoke_findings]
            if depth == "release" and has_no_errors(smoke_findings):
                findings += await run_replay_tests(package, settings)
        except DshwError as exception:
            loaded = False
            if failure(exception) not in findings:
                findings.append(failure(exception))
    elif depth == "read" and package.manifest:
        findings.append(
            note("not_loaded", "Only its files were read. Loading it, which runs its code, is a separate step.")
        )
    return CheckReport(findings, {"loaded": loaded})


def read_findings(package: Package) -> list[CheckFinding]:
    findings = [*package.findings, *SourceChecker(package).check()]
    try:
        read_steps(package)
    except DshwError as exception:
        findings.append(failure(exception))
    return findings


def upgrade(folder: Path) -> CheckReport:
    """Report what the plugin lacks of today's scaffold, with the findings of a check. This changes nothing."""
    package = Package(folder)
    findings = read_findings(package) + (list(_missing_parts(package)) if package.manifest else [])
    return CheckReport(findings, {"current": not findings})


def _missing_parts(package: Package) -> Iterator[CheckFinding]:
    folder = package.folder
    if not (folder / DEBUG_NAME).exists():
        said = "Add {name} with smoke steps, so that the plugin is tested in the real harness."
        yield advice("no_smoke_steps", said, name=DEBUG_NAME)
    if not (folder / REPLAYS).exists():
        said = "Record its replay tests. In its folder, run: dshw plugin check . --load --keep {folder}"
        yield advice("no_replays", said, folder=REPLAYS)
    if (folder / _THUNDERFORGE_NAME).exists():
        said = "Only ThunderForge reads this, and its smoke test uses a fake context. {name} takes its place."
        yield advice("thunderforge_manifest", said, at=_THUNDERFORGE_NAME, name=DEBUG_NAME)
    for name in ("README.md", _CHANGELOG):
        if not (folder / name).exists():
            yield advice("missing_file", "Add a {name}.", name=name)
    if not any(folder.glob(".github/workflows/*.y*ml")):
        yield advice("missing_file", "Add a workflow under .github/workflows that runs the tests.")
    if not package.field("scripts", "test"):
        yield advice("no_tests", 'Add tests, and a script to run them: "test": "node --test".', at=MANIFEST_NAME)
    if package.field("files") is None:
        yield advice("no_files", "Add files, or npm publishes all that is in the folder.", at=MANIFEST_NAME)


def with_install_advice(finding: CheckFinding, package: Package) -> CheckFinding:
    """Replace Node's "Cannot find package" with advice to install it, if that is all that is wrong."""
    missing = _NOT_FOUND.search(finding.message) if finding.severity == "error" else None
    absent = missing and uninstalled_package(package, missing[1])
    return CheckFinding("error", absent.problem) if absent else finding


def _for_release(finding: CheckFinding) -> CheckFinding:
    return replace(finding, severity="error") if finding.problem.code in _BLOCKS_A_RELEASE else finding


def _changelog(package: Package) -> Iterator[CheckFinding]:
    version = str(package.field("version")).partition("+")[0]
    try:
        newest = _RELEASE_HEADING.search(read_text(package.own(package.folder / _CHANGELOG), CONFIG_BYTES))
    except DshwError as exception:
        yield error("changelog", "A release needs a changelog. {why}", why=str(exception))
        return
    if newest and newest[1] == version:
        yield passed("changelog", "The changelog opens with {version}.", version=version)
    else:
        said = "Its newest heading must be the manifest's version, {version}, and is {found}."
        yield error("changelog", said, at=_CHANGELOG, version=version, found=newest[1] if newest else "-")


async def _run_tests(package: Package, settings: Plugins) -> CheckFinding:
    script, timeout_s = package.field("scripts", "test"), settings.timeout_s * _TEST_TIMES
    if not isinstance(script, str) or not script.strip():
        return error("no_tests", 'Add tests, and a script to run them: "test": "node --test".', at=MANIFEST_NAME)
    path = os.pathsep.join([str(package.folder / "node_modules" / ".bin"), *search_path()])  # as npm sets it
    ended = await processes.run(script, package.folder, {**os.environ, "PATH": path}, timeout_s)
    if ended.code == 0:
        return passed("tests", "`{script}` passes.", script=script)
    if ended.code is None:
        said = "`{script}` was stopped after {seconds} s."
        failed = error("tests_failed", said, script=script, seconds=f"{timeout_s:g}")
    else:
        failures = re.findall(r"(?m)^\s*(?:not ok|✖|FAIL).*", ended.output) or ended.output.splitlines()[-3:]
        said = "`{script}` exited with code {code}: {said}"
        failed = error("tests_failed", said, script=script, code=ended.code, said=one_line("; ".join(failures), 400))
    return failed.showing(console=ended.output.strip("\r\n"))
