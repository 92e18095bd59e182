"""Runs forks in the user's own harness, one after another, each in a folder of its own."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import DshwError, Problem, distinct
from dshw.cordis.profiles import Profile
from dshw.fork.folders import Workplace, assign, chosen_folders, discard, make_workplace
from dshw.fork.forks import home_for
from dshw.fork.harness import Answered, Asked, Ended, Harness, Ready, running_harness
from dshw.fork.plan import Plan
from dshw.fork.profiles import likely_profile, load_profile
from dshw.fork.runs import ForkRun, RunFollower
from dshw.fork.writing import ForkWriter
from dshw.launcher.locate import harness_command
from dshw.sessions.logs import LogHome


class RerunState(Struct, frozen=True):
    phase: Literal["copying", "starting", "running", "ended"] = "copying"
    runs: tuple[ForkRun, ...] = ()  # those that have begun
    notes: tuple[Problem, ...] = ()  # about their files
    questions: tuple[Asked, ...] = ()


class Machine(Protocol):
    """Where a rerun gets its folders and its harness."""

    def workplace(self, plan: Plan, chosen: Path | None, check_cancelled: Callable[[], None]) -> Workplace: ...

    def harness(self, home: Path, cwd: Path, profile: Profile, provider: str) -> AbstractContextManager[Harness]: ...


class ThisMachine:
    def __init__(self, configured: str | None) -> None:
        self._command = harness_command(configured)

    def workplace(self, plan: Plan, chosen: Path | None, check_cancelled: Callable[[], None]) -> Workplace:
        return make_workplace(plan, chosen, check_cancelled)

    def harness(self, home: Path, cwd: Path, profile: Profile, provider: str) -> AbstractContextManager[Harness]:
        return running_harness(self._command, home, cwd, profile, provider)


class Rerun:
    """Making one changes nothing, and raises if there is no harness or no such profile."""

    def __init__(
        self,
        home: LogHome,
        plan: Plan,
        *,
        times: int = 1,
        folder: Path | None = None,
        profile: str | None = None,
        machine: Machine | None = None,
    ) -> None:
        self.plan, self.times = plan, times
        self.state = RerunState()
        self._home = home.at(home_for(home, plan.site))
        self._folders = chosen_folders(folder, times)
        self._profile = load_profile(self._home.path, profile or likely_profile(self._home.path, plan.site.session))
        self._machine = machine or ThisMachine(home.config.plugins.harness)
        self._answers: SimpleQueue[tuple[int, bool]] = SimpleQueue()
        self._followers: list[RunFollower] = []
        if plan.point.step is None and not (plan.site.last_step or plan.edits.prompt):
            raise DshwError(
                "no_prompt", "Turn {turn} sent nothing to the model. Give it a prompt.", turn=plan.point.turn
            )

    @property
    def profile(self) -> str:
        return self._profile.name

    def answer(self, question: Asked, allow: bool) -> None:
        """Allow or reject a call that waits for approval. Any thread may."""
        self._answers.put((question.number, allow))

    def run(self, check_cancelled: Callable[[], None] = lambda: None) -> Generator[RerunState, None, None]:
        """Yield the state ten times a second. To cancel, close the generator or raise from `check_cancelled`.

        However it ends, the harness has then gone, and `state` holds the runs as they were left.
        """
        try:
            for number, chosen in enumerate(self._folders, 1):
                yield self._update(phase="copying")
                place = self._machine.workplace(self.plan, chosen, check_cancelled)
                yield from self._run_one(number, place, check_cancelled)
                if _ends_the_series(self.state.runs[-1]):
                    break
        finally:
            self._update(phase="ended", questions=(), runs=tuple(each.read() for each in self._followers))
        yield self.state

    def _run_one(self, number: int, place: Workplace, check_cancelled: Callable[[], None]) -> Iterator[RerunState]:
        """Each run has a harness of its own, started in its folder, so that it shares no server or job with another."""
        plan, home = self.plan, self._home.path
        with ExitStack() as unless_written:
            unless_written.callback(discard, place)
            yield self._update(phase="starting", notes=tuple(distinct([*self.state.notes, *place.notes])))
            with self._machine.harness(home, place.path, self._profile, plan.provider) as harness:
                self._await_access(harness, check_cancelled)
                writer = ForkWriter(plan, place.path, self.profile, check_cancelled)
                assign(place, writer.id)
                fork = writer.write(home, resend=True, number=number if self.times > 1 else None)
                unless_written.pop_all()
                self._followers.append(RunFollower(self._home, plan, fork))
                files = _files_seen(plan, writer) if place.is_copy else []
                harness.order("run", session=writer.id, options=plan.model_options, files=files, reply=writer.reply)
                yield from self._follow(harness, check_cancelled)

    def _await_access(self, harness: Harness, check_cancelled: Callable[[], None]) -> None:
        seconds = self._home.config.plugins.timeout_s
        deadline = time.monotonic() + seconds
        while not (ready := [each for each in harness.news() if isinstance(each, Ready)]):
            check_cancelled()
            if time.monotonic() > deadline:
                said = "The harness had not started after {seconds:g} s. plugins.timeout_s allows it longer."
                raise DshwError("rerun_failed", said, seconds=seconds)
        names = {"profile": self.profile, "provider": self.plan.provider}
        if ready[0].access == "no_provider":
            said = "The profile {profile} has no provider {provider!r}. Choose another profile or provider."
            raise DshwError("no_provider", said, **names)
        if ready[0].access == "no_key":
            said = "The harness has no key or sign-in for {provider}. Set it up in the harness, or export its key here."
            raise DshwError("no_key", said, provider=self.plan.provider)

    def _follow(self, harness: Harness, check_cancelled: Callable[[], None]) -> Iterator[RerunState]:
        earlier, ended = self.state.runs, False
        while not ended:
            check_cancelled()
            while not self._answers.empty():
                number, allow = self._answers.get()
                harness.order("answer", number=number, outcome="allowed-once" if allow else "rejected")
            questions = list(self.state.questions)
            for news in harness.news():
                if isinstance(news, Asked):
                    questions.append(news)
                elif isinstance(news, Answered):
                    questions = [each for each in questions if each.number != news.number]
                ended |= isinstance(news, Ended)
            yield self._update(phase="running", runs=(*earlier, self._followers[-1].read()), questions=tuple(questions))

    def _update(self, **changes: Any) -> RerunState:
        self.state = replace(self.state, **changes)
        return self.state


def _ends_the_series(run: ForkRun) -> bool:
    """Whether the user stopped it, or it could not reach the model, so that the next would fare no better."""
    return run.session.status == "cancelled" or (run.first_move is None and run.session.status != "done")


def _files_seen(plan: Plan, writer: ForkWriter) -> list[str]:
    before = (plan.point.turn, plan.step)
    return [writer.relocation.value(path) for path, first in plan.site.files_seen.items() if first < before]
