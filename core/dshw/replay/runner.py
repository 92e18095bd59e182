"""Replays recordings. Those that need the same profile share one start of the harness."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from dshw.base import jsontext
from dshw.base.errors import DshwError, problem
from dshw.cordis.profiles import Profile
from dshw.launcher.temporary_home import TemporaryHome, temporary_home
from dshw.live.control import Control
from dshw.live.guests import guest_environment
from dshw.live.runs import Run
from dshw.replay.playing import Performance, Played, ScriptFile
from dshw.replay.plugin_tools import plugin_tools
from dshw.replay.recording import Recording, load_recording
from dshw.replay.results import Replayed, ReplayResult
from dshw.replay.script import ScriptWriter
from dshw.replay.setup import Setup, attach_bridge, install_profile, launcher_for, stay_inside
from dshw.replay.steps import Call
from dshw.replay.workspace import fill_workspace, live_calls
from dshw.sessions.dsh.layout import abbreviated, current_log, escaped
from dshw.sessions.logs import LogHome, Reference


class Progress(NamedTuple):
    reference: str
    steps: int  # that have begun
    total: int
    held: Run | None = None  # the replay's session, if it is at a breakpoint or paused


def _decline(_reference: str, _calls: list[Call]) -> bool:
    return False


async def replay(
    home: LogHome,
    references: Sequence[Reference],
    setup: Setup = Setup(),  # noqa: B008 (it is frozen)
    *,
    keep: Path | None = None,
    confirm: Callable[[str, list[Call]], bool] = _decline,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> list[ReplayResult]:
    """Return a result for each session or file, in order. A folder stands for its zips. Cancel the task to stop.

    Each replay's logs are kept in a new folder under `keep`, if that is given. Before live tools run anything from a
    file, `confirm` is shown the calls. A fault of one recording is in its result, and only a wrong set-up is raised.
    """
    setup.check(home.path)
    results = [ReplayResult(reference=each) for reference in references for each in expanded(reference)]
    by_profile: dict[str, list[_Job]] = {}
    for result in results:
        try:
            recording = load_recording(home, result.reference)
            session = recording.session
            result.session, result.title, result.log = session.id, session.name, Path(session.log)
            calls = live_calls(recording) if setup.tools == "live" else []
            if calls and recording.is_imported and not confirm(result.reference, calls):
                raise DshwError("not_confirmed", "Its calls were not run, since that was not confirmed.")
            by_profile.setdefault(setup.profile_for(recording), []).append(_Job(recording, result))
        except DshwError as error:
            result.problem = error.problem
        await asyncio.sleep(0)  # to be cancelled
    for profile, jobs in by_profile.items():
        await _Batch(home, setup, profile, keep, on_progress).play(jobs)
    return results


def expanded(reference: Reference) -> list[str]:
    """Return the zips in a folder that is no session, or else the reference itself."""
    text = os.fspath(reference)
    if os.path.isdir(text) and not current_log(text):  # noqa: PTH112 (it takes any text without raising)
        return sorted(str(path) for path in Path(text).glob("*.zip") if not path.name.startswith(".")) or [text]
    return [text]


class _Job(NamedTuple):
    recording: Recording
    result: ReplayResult


@dataclass
class _Batch:
    home: LogHome
    setup: Setup
    profile: str
    keep: Path | None
    on_progress: Callable[[Progress], None]
    plugin_tools: set[str] = field(default_factory=set)

    async def play(self, jobs: list[_Job]) -> None:
        """Play every job, starting the harness again after one that takes it down."""
        called = {name for job in jobs for name in job.recording.called_tools}
        self.plugin_tools = await plugin_tools(self.home, self.setup, self.profile, called)
        while jobs:
            with temporary_home() as temporary:
                jobs = await self._play_until_one_fails(temporary, jobs)

    async def _play_until_one_fails(self, temporary: TemporaryHome, jobs: list[_Job]) -> list[_Job]:
        """Return the jobs that are left."""
        profile = install_profile(temporary, self.home.path, self.profile, self.setup)
        staged = [each for number, job in enumerate(jobs) if (each := await self._stage(temporary, job, number))]
        if not staged:
            return []
        performance = await self._perform(temporary, profile, staged)
        if performance.failure and performance.failure.code == "row_pending" and self._may_try_web:
            self.profile = "web"  # the plugin needs a service that only the web app has
            return [each.job for each in staged]
        if performance.failure:
            for each in staged:
                each.job.result.problem = performance.failure
            return []
        for each, played in zip(staged, performance.played, strict=False):
            self._conclude(temporary, each, played)
            await asyncio.sleep(0)
        return [each.job for each in staged[len(performance.played) :]]

    @property
    def _may_try_web(self) -> bool:
        return bool(self.setup.plugins) and not self.setup.profile and self.profile != "web"

    async def _stage(self, temporary: TemporaryHome, job: _Job, number: int) -> "_Staged | None":
        """Make a job's folder and write its script."""
        recording, setup, folder = job.recording, self.setup, temporary.root / f"work-{number}"
        try:
            job.result.notes = await fill_workspace(folder, recording, setup)
        except DshwError as error:
            job.result.problem = error.problem
            return None
        writer = ScriptWriter(recording, folder, setup.tools, self.plugin_tools)
        script = writer.script(setup.required_tools(recording.called_tools, self.home.config))
        file = folder.with_suffix(".json")
        file.write_bytes(jsontext.dumps(script))
        return _Staged(job, folder, writer, ScriptFile(file, writer.longest_wait_s()))

    async def _perform(self, temporary: TemporaryHome, profile: Profile, staged: list["_Staged"]) -> Performance:
        is_live = self.setup.tools == "live"
        with Control(self.home.path) as control:
            is_controlled = bool(control.breakpoints())
            if is_live or is_controlled:
                attach_bridge(temporary, guard=is_live)
            # Breakpoints of one session cannot be kept from the others that share the harness.
            stands_for = staged[0].job.recording.session.id if len(staged) == 1 else None
            env = guest_environment(self.home.path, stands_for) if is_controlled else {}
            shown: Progress | None = None

            def look(index: int, played: Played) -> bool:
                nonlocal shown
                runs = control.runs() if is_controlled else []
                held = [run for run in runs if run.state != "running" and run.session in played.aliases.values()]
                job = staged[index].job
                progress = Progress(
                    job.result.reference, played.steps, job.recording.step_count, next(iter(held), None)
                )
                if progress != shown:
                    self.on_progress(shown := progress)
                return bool(held)

            launcher = launcher_for(temporary, self.home.config, self.setup, env)
            performance = Performance(launcher, self.setup.timeout(self.home.config), look)
            scripts = [each.script for each in staged]
            await performance.run(profile, scripts, self.setup.patches, stay_inside(temporary), needs_sandbox=is_live)
        return performance

    def _conclude(self, temporary: TemporaryHome, staged: "_Staged", played: Played) -> None:
        (recording, result), replayed = (
            staged.job,
            Replayed(staged.job.recording, played, temporary.path, staged.folder),
        )
        result.steps, result.seconds, result.problem = played.steps, played.seconds, played.problem or recording.problem
        if not (replayed.is_whole or played.problem):
            result.problem = problem("replay_failed", "The harness wrote no log of the replay.")
        replayed.judge(result, staged.writer.served(), self.setup.tools)
        if self.keep and replayed.is_whole:
            result.replayed = _new_folder(self.keep, f"replay-{escaped(abbreviated(recording.session.id))[:40]}")
            replayed.keep(result.replayed)


class _Staged(NamedTuple):
    job: _Job
    folder: Path
    writer: ScriptWriter
    script: ScriptFile


def _new_folder(parent: Path, name: str) -> Path:
    candidates = (parent / (f"{name}-{number}" if number > 1 else name) for number in count(1))
    return next(folder for folder in candidates if not os.path.lexists(folder))
