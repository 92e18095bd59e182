"""The judge's hooks: before a plan is shown, before a team task is closed, after a workflow, and before a stop."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from msgspec.structs import replace

from dshw.base.crash import fault_of
from dshw.extension.hooks import AfterTool, AskBridge, BeforeTool, Hook, HookEvent, HookResult, Stopping
from dshw.sessions.reviews import Action, Kind, Review
from dshw.steering import feedback
from dshw.steering.budget import is_news
from dshw.steering.review_runner import Attempt, ReviewRunner
from dshw.steering.reviews import Reviews
from dshw.steering.routing import Move, Standing, choice_among, next_move
from dshw.steering.task_log import Dossiers, TaskLogReader
from dshw.steering.work import GROUP_TOOLS, group_in

_CYCLES_AT_A_STOP = 3  # a choice, a track and the acceptance

_Review = Callable[[Reviews, Attempt], Awaitable[None]]


class Gates:
    def __init__(self, steward: ReviewRunner) -> None:
        self._steward, self._settings = steward, steward.settings
        self._dossiers = Dossiers(steward.home, steward.redactor, steward.config.judge.session_chars)
        self._turns: WeakValueDictionary[str | None, asyncio.Lock] = WeakValueDictionary()

    def hooks(self) -> Iterator[Hook[Any]]:
        settings, timeout_s = self._settings, self._settings.timeout_s
        yield Hook(Stopping, self.before_stop, timeout_s=_CYCLES_AT_A_STOP * timeout_s)
        if settings.mode == "smart":
            yield Hook(AfterTool, self.after_workflow, GROUP_TOOLS, timeout_s)
        if settings.plan_gate:
            yield Hook(BeforeTool, self.before_plan, ("exit_plan_mode",), timeout_s)
        if settings.team_gate:
            yield Hook(BeforeTool, self.before_team_update, ("team_task_update",), timeout_s)

    async def before_plan(self, call: BeforeTool, ask_bridge: AskBridge) -> HookResult | None:
        """Only a low score denies. Any other denial would leave the agent no way out of plan mode."""
        if not isinstance(plan := _argument(call, "plan"), str) or not plan.strip():
            return None
        return _denial(
            await self._cycle("plan", call, ask_bridge, lambda reviews, attempt: reviews.plan(attempt, plan))
        )

    async def before_team_update(self, call: BeforeTool, ask_bridge: AskBridge) -> HookResult | None:
        async def review(reviews: Reviews, attempt: Attempt) -> None:
            task = await ask_bridge("teamTask", {"id": _argument(call, "task_id")})
            if task and task["status"] != "completed":  # the tool itself will refuse any other
                await reviews.team_task(attempt, f"{task['subject']}\n{task['description']}")

        if _argument(call, "action") != "complete":
            return None
        return _denial(await self._cycle("team", call, ask_bridge, review, unjudged=self._if_strict("deny")))

    async def after_workflow(self, result: AfterTool, ask_bridge: AskBridge) -> HookResult | None:
        """The agent hears which candidate won before it builds on another."""
        if result.failed or not (group := group_in(result.output)):
            return None
        move = choice_among(group)
        cycle = await self._cycle(move.kind, result, ask_bridge, _review_for(move), move.fingerprint)
        return HookResult(notices=(cycle.feedback,)) if cycle and cycle.acts else None

    async def before_stop(self, stop: Stopping, ask_bridge: AskBridge) -> HookResult | None:
        steward = self._steward
        if not steward.attends(stop):
            return None
        try:
            dossier = await self._read(stop, ask_bridge)
            history = await steward.history(stop)
        except Exception as error:
            await steward.skip("acceptance", stop, fault_of(error))
            return None
        standing = Standing(stop.planning, stop.subagents, stop.goal_paused)
        while move := next_move(self._settings.mode, dossier.work, standing, history):
            if move.skip:
                cycle = await steward.skip(move.kind, stop, move.skip, move.fingerprint)
            else:
                unjudged = self._if_strict("steer") if move.kind == "acceptance" else None
                async with steward.attempt(move.kind, stop, ask_bridge, move.fingerprint, unjudged) as attempt:
                    await _review_for(move)(Reviews(steward, dossier), attempt)
                cycle = attempt.cycle
            if cycle.action:
                return HookResult(notices=(cycle.feedback,)) if cycle.acts else None
            history.append(cycle)
            if cycle.kind == "acceptance":
                return await self._tell_if_spent(cycle)
        return None

    async def _tell_if_spent(self, cycle: Review) -> HookResult | None:
        if cycle.reason and is_news(cycle, await asyncio.to_thread(self._steward.ledger.cycles, cycle.session)):
            cycle = await self._steward.record(
                replace(cycle, action="tell", feedback=feedback.budget_spent(cycle.reason))
            )
        return HookResult(remark=cycle.feedback) if cycle.acts else None

    async def _cycle(
        self,
        kind: Kind,
        moment: HookEvent,
        ask_bridge: AskBridge,
        review: _Review,
        fingerprint: str = "",
        unjudged: Action | None = None,
    ) -> Review | None:
        """The calls of one step take turns, since a session has one cycle at a time."""
        if not self._steward.attends(moment):
            return None
        async with (
            self._turns.setdefault(moment.session, asyncio.Lock()),
            self._steward.attempt(kind, moment, ask_bridge, fingerprint, unjudged) as attempt,
        ):
            await review(Reviews(self._steward, await self._read(moment, ask_bridge)), attempt)
        return attempt.cycle

    async def _read(self, moment: HookEvent, ask_bridge: AskBridge) -> TaskLogReader:
        return await self._dossiers.up_to(moment.session, await ask_bridge("flushLog", {}))

    def _if_strict(self, action: Action) -> Action | None:
        return action if self._settings.mode == "strict" else None


def _review_for(move: Move) -> _Review:
    if move.group:
        return partial(Reviews.choose, group=move.group)
    return {"track": Reviews.track_todos, "route": Reviews.route, "acceptance": Reviews.accept}[move.kind]


def _argument(call: BeforeTool, name: str) -> object:
    return call.arguments.get(name) if isinstance(call.arguments, dict) else None


def _denial(cycle: Review | None) -> HookResult | None:
    if not (cycle and cycle.acts):
        return None
    code = f"DSHW_{cycle.kind.upper()}_{'REJECTED' if cycle.outcome == 'rejected' else 'UNJUDGED'}"
    return HookResult(decision="deny", reason=cycle.feedback, code=code)
