"""Starts a profile in the real harness with `probe.mjs` added, and reports what the probe saw."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from dshw.base.text import one_line
from dshw.cordis.profiles import OWN_SCOPE, WEB_APP, Profile
from dshw.launcher.launch import Driver, Launcher, exit_message
from dshw.launcher.locate import harness_command
from dshw.launcher.processes import ProcessResult
from dshw.launcher.temporary_home import TemporaryHome
from dshw.plugins.findings import CheckFinding, error
from dshw.settings.plugins import Plugins

_ONE_SHOT_ROWS = ("headless-startup", "headless-runner")  # these would run a task and exit
# The wheel lacks a package that each of these imports.
_BROKEN_IN_THE_WHEEL = ("workspace-controller", "office-to-pdf")
_SPARE_S = 3  # so that the probe, which can say what hangs, reaches its deadline first
_SKIPPED = re.compile(r'(?m)^dsh: skipping profile bundle "(.*?)": (?:Error: )?(?:dsh: )?(.*)')


class FailedRow(Struct, frozen=True, rename="camel"):
    id: str
    name: str
    why: str
    waits_for: tuple[str, ...]

    @property
    def is_wheel_defect(self) -> bool:
        return self.id in _BROKEN_IN_THE_WHEEL and self.name.startswith(OWN_SCOPE) and "Cannot find" in self.why


class StepResult(Struct, frozen=True):
    """The result of one step: a tool's result, a model's answer or a page."""

    failed: bool
    text: str
    status: int | None = None


class ProbeResult(Struct):
    """What one start of the harness showed."""

    process: ProcessResult
    timeout_s: float
    rows: list[str] = []  # their ids
    active: int | None = None  # how many of them loaded; None if loading never finished
    failures: list[FailedRow] = []
    stuck: list[str] | None = None  # the rows still loading at the deadline
    tools: list[str] = []
    outcomes: list[StepResult] = []
    finished: bool = False

    def findings(self) -> Iterator[CheckFinding]:
        for bundle, why in _SKIPPED.findall(self.process.output):
            yield error("bundle_skipped", "The harness skips the bundle {name}: {why}", name=bundle, why=_short(why))
        yield from (_row_finding(row) for row in self.failures if not row.is_wheel_defect)
        if not self.finished:
            yield self._why_unfinished()

    def _why_unfinished(self) -> CheckFinding:
        seconds = f"{self.timeout_s:g}"
        if self.stuck:
            said = "Still loading after {seconds} s, and stopped: {rows}."
            return error("load_hangs", said, seconds=seconds, rows=", ".join(self.stuck))
        if self.stuck is not None or self.process.code is None:
            return error(
                "load_hangs", "The harness had not finished after {seconds} s, and was stopped.", seconds=seconds
            )
        if not (why := exit_message(self.process.output)):
            return error(
                "load_crashes", "The harness exited with code {code} and said nothing.", code=self.process.code
            )
        return error("load_crashes", "The harness exited with code {code}: {why}", code=self.process.code, why=why)


async def run_probe(
    settings: Plugins, home: TemporaryHome, profile: Profile, env: Mapping[str, str], steps: Sequence[object] = ()
) -> ProbeResult:
    """Start `profile`, which must be in `home` already, and play the steps."""
    report = home.root / "report.jsonl"
    report.touch()
    config = {"report": str(report), "steps": json.dumps(steps), "deadlineMs": settings.timeout_s * 1000}
    driver = Driver("dshw-probe", Path(__file__).with_name("probe.mjs"), config)
    overrides: list[object] = [{"id": id, "disabled": True} for id in _ONE_SHOT_ROWS]
    arguments = []
    if WEB_APP in profile.bundles:  # the real profile may be running, and using the port that it asks for
        overrides.append({"id": "webserver", "config": {"host": "127.0.0.1", "port": 0}})
        arguments.append("--no-open")
    launcher = Launcher(harness_command(settings.harness), home, env, settings.timeout_s + _SPARE_S)
    process = await launcher.run(profile.name, driver, *arguments, overrides=overrides)

    lines = [json.loads(line) for line in report.read_bytes().split(b"\n")[:-1]]  # the last may have been cut short
    fields = {key: value for line in lines for key, value in line.items()}
    fields["outcomes"] = [line["outcome"] for line in lines if "outcome" in line]
    return msgspec.convert({**fields, "process": process, "timeout_s": settings.timeout_s}, ProbeResult)


def _row_finding(row: FailedRow) -> CheckFinding:
    if row.waits_for:
        said = "The row {id} never starts: it injects {services}, which nothing provides."
        return error("row_pending", said, id=row.id, services=", ".join(row.waits_for))
    return error("row_failed", "The row {id} failed to load: {why}", id=row.id, why=_short(row.why))


def _short(text: str) -> str:
    return one_line(text, 600)
