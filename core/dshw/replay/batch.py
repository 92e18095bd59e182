"""Plays the recordings that need the same profile, in one start of the harness."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from dshw.base import jsontext
from dshw.base.errors import DshwError, problem
from dshw.cordis.profiles import Profile
from dshw.launcher.temporary_home import TemporaryHome
from dshw.live.control import Control
from dshw.live.guests import guest_environment
from dshw.live.runs import Run
from dshw.replay.playback import Playback, Played, ScriptFile
from dshw.replay.plugin_tools import plugin_tools
from dshw.replay.recording import Recording
from dshw.replay.replayed import Replayed
from dshw.replay.results import ReplayResult
from dshw.replay.script import ScriptWriter
from dshw.replay.setup import Setup, install_profile, launcher_for, stay_inside
from dshw.replay.workspace import fill_workspace, throwaway_home
from dshw.sessions.dsh.layout import abbreviated, escaped
from dshw.sessions.logs import LogHome


class Progress(NamedTuple):
    reference: str
    steps: int  # that have begun
    total: int
    held: Run | None = None  # the replay's session, if it is at a breakpoint or paused


class ReplayJob(NamedTuple):
    recording: Recording
    result: ReplayResult


class _Staged(NamedTuple):
    job: ReplayJob
    folder: Path
    writer: ScriptWriter
    script: ScriptFile


@dataclass
class ReplayBatch:
    """Its `profile` may change to `web`, if a plugin under work turns out to need that."""

    home: LogHome
    setup: Setup
    profile: str
    keep: Path | None
    on_progress: Callable[[Progress], None] | None
    _plugin_tools: set[str] = field(default_factory=set)
    _told: Progress | None = None

    async def play(self, jobs: list[ReplayJob]) -> None:
        """Play every job, starting the harness again after one that takes it down."""
        called = {name for job in jobs for name in job.recording.called_tools}
        examined = None
        while jobs:
            if examined != self.profile:  # each has tools of its own, which must not pass for the plugin's
                self._plugin_tools = await plugin_tools(self.home, self.setup, self.profile, called)
                examined = self.profile
            with throwaway_home(self.setup) as temporary:
                jobs = await self._play_until_one_fails(temporary, jobs)

    async def _play_until_one_fails(self, temporary: TemporaryHome, jobs: list[ReplayJob]) -> list[ReplayJob]:
        """Return the jobs that are left."""
        profile = install_profile(temporary, self.home.path, self.profile, self.setup)
        staged = [each for number, job in enumerate(jobs) if (each := await self._stage(temporary, job, number))]
        if not staged:
            return []
        playback = await self._start_harness(temporary, profile, staged)
        if playback.failure and playback.failure.code == "row_pending" and self._may_try_web:
            self.profile = "web"  # the plugin needs a service that only the web app has
            return [each.job for each in staged]
        if playback.failure:
            for each in staged:
                each.job.result.problem = playback.failure
            return []
        idle_entries = list(self.setup.idle_entries(playback.rows))
        for each, played in zip(staged, playback.played, strict=False):
            each.job.result.notes += idle_entries
            self._conclude(temporary, each, played)
            await asyncio.sleep(0)
        return [each.job for each in staged[len(playback.played) :]]

    @property
    def _may_try_web(self) -> bool:
        return bool(self.setup.plugins) and not self.setup.profile and self.profile != "web"

    async def _stage(self, temporary: TemporaryHome, job: ReplayJob, number: int) -> _Staged | None:
        """Make a job's folder and write its script."""
        recording, setup, folder = job.recording, self.setup, temporary.root / f"work-{number}"
        try:
            job.result.notes = await fill_workspace(self.home, folder, recording, setup)
        except DshwError as error:
            job.result.problem = error.problem
            return None
        writer = ScriptWriter(recording, folder, setup.tools, self._plugin_tools)
        script = writer.script(setup.required_tools(recording.called_tools, self.home.config))
        file = folder.with_suffix(".json")
        file.write_bytes(jsontext.dumps(script))
        return _Staged(job, folder, writer, ScriptFile(file, writer.longest_wait_s()))

    async def _start_harness(self, temporary: TemporaryHome, profile: Profile, staged: list[_Staged]) -> Playback:
        setup, config, is_live = self.setup, self.home.config, self.setup.tools == "live"
        # One session's own breakpoints cannot be kept from others that share the harness.
        only = staged[0].job.recording.session.id if len(staged) == 1 else None
        with Control(self.home.path) as control:
            may_hold = bool(self.on_progress) and any(each.session in (None, only) for each in control.breakpoints())
            if is_live or may_hold:
                from dshw.replay.bridge import attach_bridge  # noqa: PLC0415

                attach_bridge(temporary, guard=is_live)
            launcher = launcher_for(
                temporary, config, setup, guest_environment(self.home.path, only) if may_hold else {}
            )
            playback = Playback(
                launcher, setup.timeout(config), partial(self._look, staged, control if may_hold else None)
            )
            scripts = [each.script for each in staged]
            await playback.run(profile, scripts, setup.patches, stay_inside(temporary), needs_sandbox=is_live)
        return playback

    def _look(self, staged: list[_Staged], control: Control | None, index: int, played: Played) -> bool:
        """Tell of any progress, and return whether the user is holding the run."""
        ours = (run for run in (control.runs() if control else ()) if run.session in played.aliases.values())
        held = next((run for run in ours if run.state != "running" and run.pending), None)
        recording, result = staged[index].job
        progress = Progress(result.reference, played.steps, recording.step_count, held)
        if self.on_progress and progress != self._told:
            self._told = progress
            self.on_progress(progress)
        return held is not None

    def _conclude(self, temporary: TemporaryHome, staged: _Staged, played: Played) -> None:
        recording, result = staged.job
        replayed = Replayed(recording, played, temporary.path, staged.folder, staged.writer.served())
        result.steps, result.seconds, result.problem = played.steps, played.seconds, played.problem or recording.problem
        if not (replayed.is_whole or played.problem):
            result.problem = problem("replay_failed", "The harness wrote no log of the replay.")
        replayed.judge(result, self.setup.tools)
        if result.ok and self.setup.adds_plugins:
            replayed.note_untested_denials(result)
        if self.keep and replayed.is_whole:
            result.replayed = _new_folder(self.keep, f"replay-{escaped(abbreviated(recording.session.id))[:40]}")
            replayed.keep(result.replayed)


def _new_folder(parent: Path, name: str) -> Path:
    candidates = (parent / (f"{name}-{number}" if number > 1 else name) for number in count(1))
    return next(folder for folder in candidates if not os.path.lexists(folder))
