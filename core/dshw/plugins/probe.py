"""Starts a profile in the real harness with `probe.mjs` added, and reports what the probe saw."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dshw.cordis.profiles import Profile
from dshw.launcher.launch import Driver, Launcher, exit_message
from dshw.launcher.locate import harness_command
from dshw.launcher.processes import ProcessResult
from dshw.launcher.rows import FailedRow, skipped_bundles
from dshw.launcher.temporary_home import TemporaryHome
from dshw.plugins.findings import CheckFinding, error
from dshw.settings.plugins import Plugins

_SPARE_S = 3  # so that the probe, which can say what hangs, reaches its deadline first
_SILENCE_THE_SDK = {"id": "sdk-jsonrpc-server", "disabled": True}  # it prints every event, among what a plugin prints
_MARK = "\x1edshw: next step\x1e"
# What the harness itself prints as it starts and as it crashes, with the lines that belong to it.
_HARNESS_SAYS = re.compile(r"(?m)^dsh(?: web)?: .*\n?(?:(?:[ \t].*|[\w./-]+ \([^()\n]+\): .*|\})\n?)*")


class Stack(Struct, frozen=True):
    """An error that passed through the plugin's code."""

    text: str
    at: str


class StepResult(Struct, frozen=True):
    """The result of one step: a tool's result, a model's answer or a page."""

    failed: bool
    text: str
    status: int | None = None
    value: str | None = None  # the JSON that a tool returned, before it was rendered for the model
    output: str | None = None  # the JSON of its result before any hook saw it; None if the call never reached it
    stacks: tuple[Stack, ...] = ()


class ProbeResult(Struct):
    """What one start of the harness showed."""

    process: ProcessResult
    timeout_s: float
    rows: list[str] = []  # their ids
    active: int | None = None  # how many of them loaded; None if loading never finished
    failures: list[FailedRow] = []
    thrown: dict[str, Stack] = {}  # by the id of a row that failed
    stuck: list[str] | None = None  # the rows still loading at the deadline
    tools: list[str] = []
    outcomes: list[StepResult] = []
    sessions: list[str | None] = []  # of each step that began
    printed: list[str] = []  # while loading, and then during each step that began
    crash: Stack | None = None
    finished: bool = False

    def findings(self) -> Iterator[CheckFinding]:
        yield from (CheckFinding("error", skipped) for skipped in skipped_bundles(self.process.output))
        for row in self.failures:
            if not row.is_wheel_defect:
                yield thrown_at(CheckFinding("error", row.problem), [self.thrown.get(row.id)])
        if not self.finished:
            yield thrown_at(self._why_unfinished(), [self.crash])

    def _why_unfinished(self) -> CheckFinding:
        seconds = f"{self.timeout_s:g}"
        if self.stuck:
            said = "Still loading after {seconds} s, and stopped: {rows}."
            return error("load_hangs", said, seconds=seconds, rows=", ".join(self.stuck))
        if self.stuck is not None or self.process.code is None:
            return error(
                "load_hangs", "The harness had not finished after {seconds} s, and was stopped.", seconds=seconds
            )
        if not (why := self.crash.text.partition("\n")[0] if self.crash else exit_message(self.process.output)):
            return error(
                "load_crashes", "The harness exited with code {code} and said nothing.", code=self.process.code
            )
        return error("load_crashes", "The harness exited with code {code}: {why}", code=self.process.code, why=why)


async def run_probe(
    settings: Plugins,
    home: TemporaryHome,
    profile: Profile,
    env: Mapping[str, str],
    steps: Sequence[object] = (),
    plugin: Path | None = None,
) -> ProbeResult:
    """Start `profile`, which must be in `home` already, and play the steps. Stacks are of the `plugin`."""
    report = home.root / "report.jsonl"
    report.touch()
    config = {"report": str(report), "steps": json.dumps(steps), "deadlineMs": settings.timeout_s * 1000}
    config |= {"folder": str(plugin or ""), "mark": _MARK}
    driver = Driver("dshw-probe", Path(__file__).with_name("probe.mjs"), config)
    launcher = Launcher(harness_command(settings.harness), home, env, settings.timeout_s + _SPARE_S)
    process = await launcher.drive(profile, driver, overrides=[_SILENCE_THE_SDK] if plugin else [])

    lines = [json.loads(line) for line in report.read_bytes().split(b"\n")[:-1]]  # the last may have been cut short
    fields = {key: value for line in lines for key, value in line.items()}
    fields["outcomes"] = [line["outcome"] for line in lines if "outcome" in line]
    fields["sessions"] = [line["session"] for line in lines if "session" in line]
    fields["printed"] = [_HARNESS_SAYS.sub("", part).strip("\r\n") for part in process.output.split(_MARK)]
    fields["process"] = process._replace(output=process.output.replace(_MARK, ""))
    return msgspec.convert({**fields, "timeout_s": settings.timeout_s}, ProbeResult)


def thrown_at(finding: CheckFinding, stacks: Sequence[Stack | None]) -> CheckFinding:
    """Return the finding with the stacks, and placed where the last of them was thrown."""
    if not (found := [stack for stack in stacks if stack]):
        return finding
    return replace(finding, at=found[-1].at).showing(stack="\n".join(stack.text for stack in found))
