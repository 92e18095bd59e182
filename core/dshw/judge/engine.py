"""Has a case scored by the judges, and stores the verdict."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from dshw.base.crash import crash_report
from dshw.base.errors import DshwError, Problem, problem
from dshw.judge import outcomes, tournament
from dshw.judge.calls import JudgeCaller
from dshw.judge.cases import CaseBuilder
from dshw.judge.estimates import ASSUMED_OUTPUT_TOKENS, estimate_usage
from dshw.judge.judges import Judge
from dshw.judge.prompts import drafting_prompt, judging_prompt
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Candidate, Case, JudgeCall, JudgeJob, NoVerdictError, Origin, Status, Verdict
from dshw.pricing.usage import Spend, Usage
from dshw.settings import Config

MOST_CALLS = 500
_INSTRUCTION_BYTES = 1_900
_CANCELLED = problem("cancelled", "It was cancelled.")

OnProgress = Callable[[Verdict], None]
StopCheck = Callable[[Spend], Problem | None]
"""A reason to start no further call, given what the verdict has cost so far."""


class Engine:
    """Plans the calls for a case, makes them, and stores the verdict."""

    def __init__(self, config: Config, store: JudgeStore, clock: Callable[[], float] = time.time) -> None:
        self.config, self.store = config, store
        self.caller = JudgeCaller(config, store, clock)

    def plan(self, case: Case, judges: Sequence[Judge], origin: Origin, writer: Judge | None = None) -> Verdict:
        """Return a verdict with an estimate and no calls yet.

        `writer` writes best-of-N drafts; by default the main judge does.
        """
        entrants = case.drafts or len(case.entrants)
        pairs = tournament.most_pairs(entrants, case.pivots)
        questions = len(case.rubric.criteria) * (1 if case.kind == "track" else pairs)
        jobs = case.repeats * (questions + (len(case.pass_rubric.criteria) if case.pass_rubric else 0))
        if (calls := jobs * len(judges) + case.drafts) > MOST_CALLS:
            said = "This would take {calls} calls, and the limit is {most}. Use fewer candidates, repeats or judges."
            raise DshwError("too_many_calls", said, calls=calls, most=MOST_CALLS)
        brief = len((case.task + case.context).encode())
        evidence = sum(sorted(len(candidate.text.encode()) for candidate in case.candidates)[-2:])
        drafting, judging = estimate_usage(brief), estimate_usage(_INSTRUCTION_BYTES + brief + evidence)
        if case.drafts:  # each prompt will also hold two drafts
            judging += Usage(2 * ASSUMED_OUTPUT_TOKENS)
        requests = [(judge, judging) for judge in judges] * jobs + [(writer or judges[0], drafting)] * case.drafts
        now_ms = self.caller.now_ms
        return Verdict(
            id=secrets.token_hex(6),
            created_ms=now_ms,
            origin=origin,
            case=case,
            judges=tuple(judge.name for judge in judges),
            planned=calls,
            estimate=sum((self.caller.price(judge, now_ms, usage) for judge, usage in requests), Spend()),
        )

    async def decide(
        self,
        plan: Verdict,
        judges: Sequence[Judge],
        on_progress: OnProgress | None = None,
        writer: Judge | None = None,
        stop_check: StopCheck | None = None,
    ) -> Verdict:
        """Make the planned calls and return the verdict, or raise `NoVerdictError`. It is stored even if cancelled."""
        run = _VerdictRun(self, plan, judges, on_progress or (lambda _: None), stop_check)
        try:
            await run.make_calls(writer or judges[0])
        except asyncio.CancelledError:
            with suppress(DshwError):
                self.store.save(run.report("cancelled"))
            raise
        verdict = run.report("failed" if run.failure else "done")
        try:
            await asyncio.to_thread(self.store.save, verdict)
        except DshwError as error:  # the result has been paid for, so it is still given
            unsaved = problem("not_recorded", "This verdict was not recorded: {why}", why=error.problem)
            verdict = replace(verdict, case=replace(verdict.case, warnings=(*verdict.case.warnings, unsaved)))
        if verdict.problem:
            raise NoVerdictError(verdict, verdict.problem)
        return verdict


class _VerdictRun:
    """Makes the calls of one verdict. Once no judge can score a job, no further call starts."""

    def __init__(
        self,
        engine: Engine,
        plan: Verdict,
        judges: Sequence[Judge],
        on_progress: OnProgress,
        stop_check: StopCheck | None,
    ) -> None:
        self.failure: Problem | None = None
        self._engine, self._plan, self._judges, self._on_progress = engine, plan, judges, on_progress
        self._case, self._stop_check = plan.case, stop_check
        self._calls: list[JudgeCall] = []  # as planned, so that the record does not depend on who answered first
        self._ended: set[int] = set()
        self._started = time.monotonic()

    def report(self, status: Status = "running") -> Verdict:
        verdict = replace(
            self._plan,
            case=self._case,
            status=status,
            calls=tuple(call for at, call in enumerate(self._calls) if at in self._ended),
            problem=_CANCELLED if status == "cancelled" else self.failure if status == "failed" else None,
            elapsed_ms=round((time.monotonic() - self._started) * 1000),
        )
        self._on_progress(verdict)
        return verdict

    async def make_calls(self, writer: Judge) -> None:
        self.report()
        if self._case.kind == "track":
            await self._judge_all([(0,)])
            return
        if self._case.drafts:
            await self._write_drafts(writer)
        case = self._case
        await self._judge_all(tournament.ring(case.entrants, case.seed))
        if not self.failure:
            played = outcomes.scores_by_pair(outcomes.games(self.report()))
            await self._judge_all(tournament.pivot_round(played, case.pivots))
        if case.baseline is not None and not self.failure:
            await self._judge_all([(outcomes.ranking(self.report()).order[0], case.baseline)])

    async def _write_drafts(self, writer: Judge) -> None:
        case, caller = self._case, self._engine.caller
        self._calls += [JudgeCall(writer.name, None, drafting_prompt(case)) for _ in range(case.drafts)]
        await _run_all(self._make(at, partial(caller.draft, writer=writer, case=case)) for at in range(case.drafts))
        drafts = [
            Candidate(f"draft {number}", reply.text, unfinished=reply.finish_reason == "length")
            for number, reply in enumerate(outcomes.drafts(self.report()), 1)
        ]
        try:
            if len(drafts) < 2:
                why = next(call.problem for call in self._calls if call.problem)
                raise DshwError("too_few_drafts", "Fewer than two drafts were written: {why}", why=why)
            self._case = replace(case, candidates=(*CaseBuilder(self._engine.config).entered(drafts), *case.candidates))
        except DshwError as error:
            self.failure = error.problem

    async def _judge_all(self, pairs: Iterable[tuple[int, ...]]) -> None:
        """Score these pairs on every criterion. Every second repeat swaps the slots."""
        alike: dict[tuple[str, tuple[int, ...]], list[tuple[int, Judge, JudgeJob]]] = {}
        for pair in pairs:
            for repeat in range(self._case.repeats):
                for criterion in self._case.rubric_for(pair).criteria:
                    job = JudgeJob(pair[::-1] if repeat % 2 else pair, criterion.id, repeat)
                    prompt = judging_prompt(self._case, job)
                    for judge in self._judges:
                        alike.setdefault((judge.name, job.slots), []).append((len(self._calls), judge, job))
                        self._calls.append(JudgeCall(judge.name, job, prompt))
        await _run_all(map(self._warm_then_score, alike.values()))

    async def _warm_then_score(self, alike: list[tuple[int, Judge, JudgeJob]]) -> None:
        """Score calls that share a prefix. One goes first, so that the provider can cache the prefix."""
        await self._score(*alike[0])
        await _run_all(self._score(*each) for each in alike[1:])

    async def _score(self, at: int, judge: Judge, job: JudgeJob) -> None:
        if self.failure:
            return
        caller = self._engine.caller
        await self._make(at, lambda call: caller.score(call, judge, self._case, job, self._should_continue))
        faults = [call.problem for call in self._calls if call.job is job]
        if all(faults) and not self.failure:
            self.failure = faults[0]

    def _should_continue(self) -> bool:
        if self._stop_check and not self.failure:
            self.failure = self._stop_check(sum((call.spend for call in self._calls), Spend()))
        return not self.failure

    async def _make(self, at: int, fill_in: Callable[[JudgeCall], Awaitable[None]]) -> None:
        call = self._calls[at]
        try:
            await fill_in(call)
        except DshwError as error:
            call.problem = error.problem
        except Exception as error:  # one call's failure, which the other judges can make up for
            call.problem = crash_report(error)
        except asyncio.CancelledError:
            if call.spend.requests and not call.scores:
                call.problem = _CANCELLED
            raise
        finally:
            if call.reply or call.problem:
                self._ended.add(at)
        self.report()


async def _run_all(work: Iterable[Coroutine[Any, Any, None]]) -> None:
    async with asyncio.TaskGroup() as group:
        for each in work:
            group.create_task(each)
