"""The judge's hooks: before a plan is shown, before a team task is closed, after a workflow, and before a stop."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from msgspec.structs import replace

from dshw.base.crash import problem_from
from dshw.extension.hooks import AfterTool, AskBridge, BeforeStop, BeforeTool, Hook, HookEvent, HookResult
from dshw.sessions.reviews import Action, Kind, Review
from dshw.steering import feedback
from dshw.steering.budget import should_notify
from dshw.steering.review_runner import ReviewAttempt, ReviewRunner
from dshw.steering.reviewer import Reviewer
from dshw.steering.routing import DueReview, SessionState, choice_among, next_move
from dshw.steering.task_log import TaskLogCache, TaskLogReader
from dshw.steering.work import GROUP_TOOLS, group_in

_REVIEWS_AT_A_STOP = 3  # a choice, a track and the acceptance

_ReviewStep = Callable[[Reviewer, ReviewAttempt], Awaitable[None]]


class Gates:
    """The hooks at which the judge can hold the agent back."""

    def __init__(self, runner: ReviewRunner) -> None:
        self._runner, self._settings = runner, runner.settings
        self._task_logs = TaskLogCache(runner.home, runner.redactor, runner.config.judge.session_chars)
        self._locks: WeakValueDictionary[str | None, asyncio.Lock] = WeakValueDictionary()

    def hooks(self) -> Iterator[Hook[Any]]:
        settings, timeout_s = self._settings, self._settings.timeout_s
        yield Hook(BeforeStop, self.before_stop, timeout_s=_REVIEWS_AT_A_STOP * timeout_s)
        if settings.mode == "smart":
            yield Hook(AfterTool, self.after_workflow, GROUP_TOOLS, timeout_s)
        if settings.plan_gate:
            yield Hook(BeforeTool, self.before_plan, ("exit_plan_mode",), timeout_s)
        if settings.team_gate:
            yield Hook(BeforeTool, self.before_team_update, ("team_task_update",), timeout_s)

    async def before_plan(self, call: BeforeTool, ask_bridge: AskBridge) -> HookResult | None:
        """Review a plan. Only a low score denies it, or the agent would have no way out of plan mode."""
        if not isinstance(plan := _argument(call, "plan"), str) or not plan.strip():
            return None
        return _denial(
            await self._run_review("plan", call, ask_bridge, lambda reviewer, attempt: reviewer.plan(attempt, plan))
        )

    async def before_team_update(self, call: BeforeTool, ask_bridge: AskBridge) -> HookResult | None:
        """Review a team task before it is marked as complete."""

        async def review_task(reviewer: Reviewer, attempt: ReviewAttempt) -> None:
            task = await ask_bridge("teamTask", {"id": _argument(call, "task_id")})
            if task and task["status"] != "completed":  # the tool itself will refuse any other
                await reviewer.team_task(attempt, f"{task['subject']}\n{task['description']}")

        if _argument(call, "action") != "complete":
            return None
        return _denial(await self._run_review("team", call, ask_bridge, review_task, unjudged=self._if_strict("deny")))

    async def after_workflow(self, result: AfterTool, ask_bridge: AskBridge) -> HookResult | None:
        """Rank a workflow's candidates, and tell the agent the winner before it builds on another."""
        if result.failed or not (group := group_in(result.output)):
            return None
        move = choice_among(group)
        review = await self._run_review(move.kind, result, ask_bridge, _review_for(move), move.fingerprint)
        return HookResult(notices=(review.feedback,)) if review and review.acts else None

    async def before_stop(self, stop: BeforeStop, ask_bridge: AskBridge) -> HookResult | None:
        """Run the reviews that are due when the agent is about to stop, until one has something to tell it."""
        runner = self._runner
        if not runner.applies_to(stop):
            return None
        try:
            task_log = await self._read(stop, ask_bridge)
            history = await runner.history(stop)
        except Exception as error:
            await runner.skip("acceptance", stop, problem_from(error))
            return None
        state = SessionState(stop.planning, stop.subagents, stop.goal_paused)
        while move := next_move(self._settings.mode, task_log.work, state, history):
            if move.skip:
                review = await runner.skip(move.kind, stop, move.skip, move.fingerprint)
            else:
                unjudged = self._if_strict("steer") if move.kind == "acceptance" else None
                async with runner.attempt(move.kind, stop, ask_bridge, move.fingerprint, unjudged) as attempt:
                    await _review_for(move)(Reviewer(runner, task_log), attempt)
                review = attempt.review
            if review.action:
                return HookResult(notices=(review.feedback,)) if review.acts else None
            history.append(review)
            if review.kind == "acceptance":
                return await self._tell_if_spent(review)
        return None

    async def _tell_if_spent(self, review: Review) -> HookResult | None:
        if review.reason and should_notify(review, await asyncio.to_thread(self._runner.store.reviews, review.session)):
            review = await self._runner.record(
                replace(review, action="tell", feedback=feedback.budget_spent(review.reason))
            )
        return HookResult(remark=review.feedback) if review.acts else None

    async def _run_review(
        self,
        kind: Kind,
        event: HookEvent,
        ask_bridge: AskBridge,
        run: _ReviewStep,
        fingerprint: str = "",
        unjudged: Action | None = None,
    ) -> Review | None:
        """Run one review. Parallel calls wait their turn, since a session has one review at a time."""
        if not self._runner.applies_to(event):
            return None
        async with (
            self._locks.setdefault(event.session, asyncio.Lock()),
            self._runner.attempt(kind, event, ask_bridge, fingerprint, unjudged) as attempt,
        ):
            await run(Reviewer(self._runner, await self._read(event, ask_bridge)), attempt)
        return attempt.review

    async def _read(self, event: HookEvent, ask_bridge: AskBridge) -> TaskLogReader:
        return await self._task_logs.up_to(event.session, await ask_bridge("flushLog", {}))

    def _if_strict(self, action: Action) -> Action | None:
        return action if self._settings.mode == "strict" else None


def _review_for(move: DueReview) -> _ReviewStep:
    if move.group:
        return partial(Reviewer.choose, group=move.group)
    return {"track": Reviewer.track_todos, "route": Reviewer.route, "acceptance": Reviewer.accept}[move.kind]


def _argument(call: BeforeTool, name: str) -> object:
    return call.arguments.get(name) if isinstance(call.arguments, dict) else None


def _denial(review: Review | None) -> HookResult | None:
    if not (review and review.acts):
        return None
    code = f"DSHW_{review.kind.upper()}_{'REJECTED' if review.outcome == 'rejected' else 'UNJUDGED'}"
    return HookResult(decision="deny", reason=review.feedback, code=code)
