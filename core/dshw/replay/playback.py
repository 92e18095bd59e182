"""Starts the harness once, plays scripts in it one after another, and stops it when it makes no progress."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from msgspec import Struct

from dshw.base.errors import Problem, problem
from dshw.cordis.profiles import Profile
from dshw.launcher.driven import DrivenHarness
from dshw.launcher.launch import Driver, Launcher, exit_message
from dshw.launcher.processes import ProcessResult
from dshw.launcher.rows import FailedRow, skipped_bundles
from dshw.replay.recording import CallKey

_POLL_S = 0.02


class _Ready(Struct, tag="ready"):
    tools: list[str]
    rows: list[str]
    failures: list[FailedRow]
    sandboxed: bool


class _Step(Struct, tag="step"):
    turn: int
    step: int


class _Alias(Struct, tag="alias"):
    recorded: str
    id: str


class _Stopped(Struct, tag="stopped"):
    call: CallKey


class _Done(Struct, tag="done"):
    error: str


_Line = _Ready | _Step | _Alias | _Stopped | _Done


class ScriptFile(NamedTuple):
    """A script to play."""

    file: Path
    extra_s: float  # how much longer than usual a step may take, since its tools do


class Played(Struct):
    """What happened to one script."""

    aliases: dict[str, str] = {}  # the new id of each recorded session and job
    stopped: set[CallKey] = set()  # the calls that never reached their tools
    steps: int = 0
    at: tuple[int, int] = (0, 0)  # the turn and step that began last
    seconds: float = 0
    problem: Problem | None = None


class Playback:
    """One start of the harness. `played` ends early at a script that took the harness down."""

    def __init__(
        self, launcher: Launcher, timeout_s: float, look: Callable[[int, Played], bool] = lambda *_: False
    ) -> None:
        """`look` is often shown the script under way, by its index. It returns whether the user is holding the run."""
        self._launcher, self._timeout_s, self._look = launcher, timeout_s, look
        self.tools: list[str] | None = None  # set once the harness has started
        self.rows: list[str] = []  # the ids of those that it has
        self.played: list[Played] = []
        self.failure: Problem | None = None  # why no script could be played
        self._current = Played()
        self._began = monotonic()

    async def run(
        self,
        profile: Profile,
        scripts: Sequence[ScriptFile],
        patches: Sequence[Path],
        overrides: Sequence[object],
        *,
        needs_sandbox: bool,
    ) -> None:
        """Play the scripts. With `needs_sandbox`, a profile that has no sandbox plays none."""
        report = self._launcher.home.root / "report.jsonl"
        files = [str(script.file) for script in scripts]
        config = {"report": str(report), "scripts": files, "needsSandbox": needs_sandbox}
        driver = Driver("dshw-replay", Path(__file__).with_name("driver.mjs"), config)
        launch = partial(self._launcher.drive, profile, driver, overrides=overrides, patches=patches)
        async with DrivenHarness[_Line](launch, report, _Line) as harness:
            await self._watch(harness, scripts, needs_sandbox)
        self._conclude(harness.result, len(scripts))

    async def _watch(self, harness: DrivenHarness[_Line], scripts: Sequence[ScriptFile], needs_sandbox: bool) -> None:
        moved = monotonic()
        while self.failure is None:
            lines = await harness.poll(_POLL_S)
            for line in lines:
                self._note(line, needs_sandbox)
            index = len(self.played)
            is_held = index < len(scripts) and self._look(index, self._current)
            if lines or is_held:
                moved = monotonic()
            allowed = self._timeout_s + (scripts[index].extra_s if index < len(scripts) else 0)
            if harness.result or monotonic() - moved > allowed:
                return

    def _note(self, line: _Line, needs_sandbox: bool) -> None:
        match line:
            case _Ready():
                self.tools, self.rows, self._began = line.tools, line.rows, monotonic()
                self.failure = next((row.problem for row in line.failures if not row.is_wheel_defect), None)
                if needs_sandbox and not line.sandboxed:
                    self.failure = problem("no_sandbox", "This profile has no sandbox, so tools cannot run live.")
            case _Step():
                self._current.steps += 1
                self._current.at = line.turn, line.step
            case _Alias():
                self._current.aliases[line.recorded] = line.id
            case _Stopped():
                self._current.stopped.add(line.call)
            case _Done():
                said = "The harness could not play the recording: {why}"
                self._finish(problem("replay_failed", said, why=line.error) if line.error else None)

    def _finish(self, fault: Problem | None) -> None:
        now = monotonic()
        self._current.problem, self._current.seconds = fault, now - self._began
        self.played.append(self._current)
        self._current, self._began = Played(), now

    def _conclude(self, process: ProcessResult | None, count: int) -> None:
        self.failure = self.failure or next(iter(skipped_bundles(process.output if process else "")), None)
        if self.failure or (self.tools is not None and len(self.played) == count):
            return
        seconds, (turn, step) = f"{self._timeout_s:g}", self._current.at
        if process:
            why = exit_message(process.output) or "-"
            fault = problem(
                "load_crashes", "The harness exited with code {code}: {why}", code=process.code or 0, why=why
            )
        else:
            fault = problem(
                "load_hangs", "Nothing happened for {seconds} s, so the harness was stopped.", seconds=seconds
            )
        if self.tools is None:
            self.failure = fault
        else:
            code = "replay_crashes" if process else "replay_hangs"
            self._finish(problem(code, "After turn {turn}, step {step} began: {why}", turn=turn, step=step, why=fault))
