"""Asks the judge each kind of question, and turns its answer into the review's outcome and feedback."""

import asyncio
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.base.text import one_line
from dshw.judge import outcomes
from dshw.judge.cases import CaseBuilder, JudgeOptions
from dshw.judge.scale import worth
from dshw.judge.verdict import Candidate, Case
from dshw.sessions.reviews import Action
from dshw.steering import feedback, semantic
from dshw.steering.review_runner import ACCEPTANCE_REPEATS, ReviewAttempt, ReviewRunner
from dshw.steering.task_log import TaskLogReader
from dshw.steering.work import CandidateGroup, EvidenceItem

_LABEL_CHARS = 60
_TRACK_REPEATS = 3
_ENOUGH_PROGRESS = worth("N", "progress") - 1e-9


class Reviewer:
    """Reviews the work in one session's log."""

    def __init__(self, runner: ReviewRunner, task_log: TaskLogReader) -> None:
        self._runner, self._task_log, self._work = runner, task_log, task_log.work

    async def accept(self, attempt: ReviewAttempt) -> None:
        """Judge whether the task is done."""
        case = await asyncio.to_thread(self._run_against, self._task, ACCEPTANCE_REPEATS)
        await self._test(attempt, case, "steer", self._extent)

    async def team_task(self, attempt: ReviewAttempt, task: str) -> None:
        """Judge whether a team task is done."""
        case = await asyncio.to_thread(self._run_against, task, 1)
        await self._test(attempt, case, "deny", self._extent, main_only=True)

    async def plan(self, attempt: ReviewAttempt, plan: str) -> None:
        """Judge a plan before the user sees it."""
        builder = self._builder(stage="proposal", repeats=1)
        (proposal,) = await asyncio.to_thread(builder.entered, [Candidate("the plan", plan)])
        await self._test(attempt, builder.against_no_work("session", self._task, proposal), "deny", main_only=True)

    async def choose(self, attempt: ReviewAttempt, group: CandidateGroup) -> None:
        """Rank a group of candidates. Two are compared in both orders; with more, the ring gives each both slots."""
        pair, usual = len(group.candidates) == 2, self._runner.config.judge.repeats
        builder = self._builder(group.scope, stage=group.stage, repeats=usual + usual % 2 if pair else 1)
        case = await asyncio.to_thread(builder.rivals, "compare" if pair else "select", self._task, group.candidates)
        verdict = await attempt.decide(case)
        tie = len(outcomes.ranking(verdict).leaders) > 1
        attempt.end("tie" if tie else "chosen", "steer", feedback=feedback.choice(verdict))

    async def track_todos(self, attempt: ReviewAttempt) -> None:
        """Score the progress across the versions of the to-do list."""
        lists = ("\n".join(f"[{status}] {text}" for status, text in each.todos) for each in self._work.snapshots)
        outputs = (each.output or "(none)" for each in self._work.snapshots)
        steps = [f"To do:\n{todos}\nLatest output:\n{output}" for todos, output in zip(lists, outputs, strict=True)]
        await self._track(attempt, steps)

    async def route(self, attempt: ReviewAttempt) -> None:
        """Ask the main judge which review the evidence calls for, and run that review."""
        evidence_items = list(self._work.evidence_items)
        prompt = await asyncio.to_thread(semantic.routing_prompt, self._task, evidence_items, self._runner.redactor)
        route = semantic.read_route(await attempt.ask(prompt), evidence_items)
        if route.route == "none" or route.confidence < semantic.SURE_ENOUGH:
            attempt.end("nothing")
            return
        attempt.review = replace(attempt.review, kind=route.route)
        picked = [each for name, each in semantic.named(evidence_items).items() if name in route.evidence]
        if route.route == "track":
            await self._track(attempt, [each.text for each in picked])
            return
        rivals = await asyncio.to_thread(lambda: [self._as_candidate(each) for each in picked])
        await self.choose(attempt, CandidateGroup("", tuple(rivals)))

    def _as_candidate(self, item: EvidenceItem) -> Candidate:
        """Label a piece of evidence with its start, so that the agent can tell which is meant."""
        start = one_line(self._runner.redactor.text(item.text), _LABEL_CHARS)
        return Candidate(f"{item.source} that starts {start!r}", item.text)

    async def _track(self, attempt: ReviewAttempt, steps: Sequence[str]) -> None:
        """Score the progress. Only the last checkpoint counts, since the others are scored with hindsight."""
        shown = [Candidate(f"step {number}", text) for number, text in enumerate(steps, 1)]
        case = await asyncio.to_thread(self._builder(repeats=_TRACK_REPEATS).stages, self._task, shown)
        verdict = await attempt.decide(case)
        score = (outcomes.progress(verdict) or (0,))[-1]
        if score >= _ENOUGH_PROGRESS:
            attempt.end("passed", score=score)
        elif self._runner.settings.mode == "strict" or outcomes.findings(verdict):
            said = feedback.too_little_progress(verdict, score, _ENOUGH_PROGRESS)
            attempt.end("rejected", "steer", score=score, feedback=said)
        else:  # there is nothing to tell the agent, and the acceptance is still to come
            attempt.end("rejected", score=score)

    async def _test(
        self, attempt: ReviewAttempt, case: Case, action: Action, extent: str = "", main_only: bool = False
    ) -> None:
        verdict = await attempt.decide(case, main_only=main_only)
        tested = outcomes.acceptance(verdict)
        if not (tested and tested.comparison.scores):
            raise DshwError("no_score", "The verdict has no score.")
        score = tested.comparison.scores[0]
        if tested.accepted:
            attempt.end("passed", score=score)
        else:
            said = feedback.rejection(attempt.review.kind, verdict, tested, extent)
            attempt.end("rejected", action, score=score, feedback=said)

    def _run_against(self, task: str, repeats: int) -> Case:
        evidence = self._task_log.evidence()
        return self._builder(repeats=repeats).against_no_work("session", task, evidence.run, evidence.warnings)

    def _builder(self, scope: str = "", **options: Any) -> CaseBuilder:
        """Return a builder whose context has the earlier prompts, without which "go on" means nothing."""
        earlier = [f"An earlier request, for background:\n{text}" for text in self._work.earlier]
        focus = [f"Judge only this part: {scope}"] if scope else []
        context = "\n\n".join([*focus, *reversed(earlier)])
        return CaseBuilder(self._runner.config, JudgeOptions(context=context, **options))

    @property
    def _task(self) -> str:
        return self._work.task.strip() or "(The request has no text.)"

    @property
    def _extent(self) -> str:
        return f"events {self._work.from_seq} to {self._work.to_seq}"
