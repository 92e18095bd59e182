"""Runs a review within the budget, and records it however it ends."""

import asyncio
import dataclasses
import logging
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dshw.base.errors import DshwError, Problem, problem
from dshw.extension.hooks import AskBridge, HookEvent
from dshw.judge.cases import CaseBuilder, JudgeOptions
from dshw.judge.engine import Engine, StopCheck
from dshw.judge.estimates import ASSUMED_OUTPUT_TOKENS, estimate_usage
from dshw.judge.judges import Judge, open_judges
from dshw.judge.outcomes import left_out
from dshw.judge.session_model import session_judge
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Candidate, Case, JudgeCall, Origin, Verdict
from dshw.llm.chat import Reply
from dshw.pricing.usage import Spend, Usage
from dshw.redaction import Redactor
from dshw.secrets.context import for_session
from dshw.sessions.reviews import Action, Kind, Outcome, Review
from dshw.settings import Config
from dshw.steering import feedback
from dshw.steering.budget import SPENT, CallEstimate
from dshw.steering.store import ReviewStore

ACCEPTANCE_REPEATS = 2
_CANCELLED = problem("cancelled", "It was cancelled.")
_STOPPED = problem("no_money", "The judge was stopped at steering.budget.usd.")
_SAFE_LIMIT = 16_384  # tokens, where none is set. A server refuses a limit above its own
_USUAL_EVIDENCE = "x" * 20_000  # stands in for a run that has not ended yet

log = logging.getLogger(__name__)


class RefusedError(DshwError):
    """Raised when a review is skipped, such as for lack of budget."""


class ReviewRunner:
    """Runs reviews within the budget. It is rebuilt when the settings change, and its stores are not."""

    def __init__(self, home: Path, config: Config, store: ReviewStore, verdicts: JudgeStore) -> None:
        self.home, self.config, self.settings, self.store = home, config, config.steering, store
        self.engine, self._redactor = Engine(config, verdicts), Redactor.from_config(config)

    @property
    def redactor(self) -> Redactor:
        return for_session(self._redactor)

    def applies_to(self, event: HookEvent) -> bool:
        """Return whether the event's session is one that is reviewed."""
        return bool(event.session) and (self.settings.subagents or not event.subagent)

    @asynccontextmanager
    async def attempt(
        self,
        kind: Kind,
        event: HookEvent,
        ask_bridge: AskBridge,
        fingerprint: str = "",
        unjudged: Action | None = None,
    ) -> AsyncIterator["ReviewAttempt"]:
        """Run one review in a `with` block, and record how it ended.

        A refusal, an error or the deadline ends the block without raising. `unjudged` is the action to take if the
        judge gives no verdict.
        """
        attempt = ReviewAttempt(self, self._new(kind, event, fingerprint=fingerprint), ask_bridge)
        try:
            async with asyncio.timeout(self.settings.timeout_s):
                yield attempt
        except RefusedError as error:
            attempt.end("skipped", reason=error.problem)
        except DshwError as error:
            attempt.end("error", reason=error.problem)
        except TimeoutError:
            said = "The judge did not finish within {seconds:g} s."
            attempt.end("error", reason=problem("timed_out", said, seconds=self.settings.timeout_s))
        except asyncio.CancelledError:
            attempt.end("cancelled", reason=_CANCELLED)
            with suppress(DshwError):
                self.store.commit(self.settings, attempt.review)
            raise
        except Exception as error:
            log.exception("A review of %s failed.", kind)
            said = "It failed with {kind}. See worker.log."
            attempt.end("error", reason=problem("hook_crashed", said, kind=type(error).__name__))
        if attempt.review.outcome == "running":
            attempt.end("nothing")
        elif (
            unjudged and attempt.review.outcome == "error" and (why := attempt.review.reason) and why.code not in SPENT
        ):
            with suppress(DshwError):
                await attempt.reserve(CallEstimate())  # it may have failed before it took its attempt
                attempt.end("error", unjudged, feedback=feedback.unverified(why))
        attempt.review = await self.record(attempt.review)

    async def skip(self, kind: Kind, event: HookEvent, why: Problem, fingerprint: str = "") -> Review:
        """Record why no review was made. This uses no budget."""
        return await self.record(self._new(kind, event, outcome="skipped", reason=why, fingerprint=fingerprint))

    async def record(self, review: Review) -> Review:
        """Store a finished review. If that fails, return it without its action, so that nothing is acted on."""
        if said := review.reason:
            review = replace(review, reason=said.masked(self.redactor.text))
        try:
            if review.reserved:  # a cancellation could keep a thread from starting, and leave the session `busy`
                return self.store.commit(self.settings, review)
            return await asyncio.to_thread(self.store.commit, self.settings, review)
        except DshwError as error:
            log.warning("A review was not recorded. %s", error)
            return replace(review, action=None)

    async def history(self, event: HookEvent) -> list[Review]:
        """Return the reviews of the event's task."""
        reviews = await asyncio.to_thread(self.store.reviews, event.session or "")
        return [review for review in reviews if review.task == event.task_id]

    @asynccontextmanager
    async def judges(self, ask_bridge: AskBridge) -> AsyncIterator[list[Judge]]:
        wanted = any(chosen.via == "session" for chosen in self.config.judge.models)
        own = await session_judge(ask_bridge, self.config.judge) if wanted else None
        async with open_judges(self.config, own) as judges:
            yield judges

    def keep_back(self, judges: Sequence[Judge]) -> CallEstimate:
        """Return the cost of one final acceptance, which other reviews must leave in the budget."""
        if self.settings.mode == "manual" or not judges or not self.settings.budget.acceptance.task:
            return CallEstimate()
        builder = CaseBuilder(self.config, JudgeOptions(repeats=ACCEPTANCE_REPEATS))
        case = builder.against_no_work("session", "task", Candidate("run", _USUAL_EVIDENCE))
        return CallEstimate.of(self.engine.plan(case, judges, Origin()).estimate)

    def usd_per_token(self, judges: Sequence[Judge], calls: int) -> float:
        """Return the cost of one more output token from each call, with the calls shared among the judges."""
        caller = self.engine.caller
        return sum(
            caller.price(judge, caller.now_ms, Usage(output=calls // len(judges))).priced_usd for judge in judges
        )

    def _new(self, kind: Kind, event: HookEvent, **facts: Any) -> Review:
        return Review(
            id=secrets.token_hex(6),
            kind=kind,
            time_ms=self.engine.caller.now_ms,
            session=event.session or "",
            task=event.task_id,
            turn=event.turn,
            step=event.step,
            call_id=event.call_id,
            shadow=self.settings.shadow,
            **facts,
        )


class ReviewAttempt:
    """A review in progress. Its calls must be reserved in the budget before they are made."""

    def __init__(self, runner: ReviewRunner, review: Review, ask_bridge: AskBridge) -> None:
        self.review = review
        self._runner, self._ask_bridge, self._started = runner, ask_bridge, time.monotonic()
        self._affordable_tokens: int | None = None  # of output from each call; None if money is no object

    @property
    def acts(self) -> bool:
        return self.review.acts

    async def reserve(self, claim: CallEstimate, judges: Sequence[Judge] = ()) -> None:
        """Reserve calls and money, or raise `RefusedError`. The first reservation also uses up one attempt.

        With `judges`, enough is left for their final acceptance.
        """
        runner = self._runner
        keep_back = CallEstimate() if self.review.pool == "acceptance" else runner.keep_back(judges)
        # On the loop, since a thread could still reserve after a cancellation had been recorded.
        held = runner.store.reserve(runner.settings, self.review, claim, keep_back)
        if isinstance(held, Problem):
            raise RefusedError(held.code, held.template, **held.params)
        self.review = held
        room = runner.store.left_without(runner.settings, held).usd if claim.usd_per_token else None
        if room is not None:
            spare = max(0.0, room - held.reserved_usd - (keep_back.usd or 0))
            self._affordable_tokens = ASSUMED_OUTPUT_TOKENS + int(spare / claim.usd_per_token)

    def output_limit(self, usual: int | None) -> int | None:
        """Return the most output tokens that each reserved call may use, so that together they cannot overspend."""
        return usual if self._affordable_tokens is None else min(self._affordable_tokens, usual or _SAFE_LIMIT)

    def count(self, model: str, spend: Spend) -> None:
        """Add a model's spend to the review."""
        if spend.requests:
            spent = self.review.spent
            self.review = replace(self.review, spent=spent | {model: spent.get(model, Spend()) + spend})

    async def ask(self, prompt: str) -> Reply:
        """Ask the main judge a question whose answer is text, not a score."""
        runner = self._runner
        async with runner.judges(self._ask_bridge) as panel:
            judge, caller = panel[0], runner.engine.caller
            estimate = caller.price(judge, caller.now_ms, estimate_usage(len(prompt.encode())))
            await self.reserve(CallEstimate.of(estimate, _model(judge), runner.usd_per_token([judge], 1)), panel)
            call = JudgeCall(judge.name, None, prompt)
            try:
                return await caller.answer(call, self._limited(judge))
            finally:
                self.count(_model(judge), call.spend)

    async def decide(self, case: Case, *, reserved: bool = False, main_only: bool = False) -> Verdict:
        """Have a case judged, and count its cost even if it fails. Its calls are reserved unless `reserved`."""
        runner, review = self._runner, self.review
        async with runner.judges(self._ask_bridge) as panel:
            judges = panel[:1] if main_only else panel
            origin = Origin("loop", str(runner.home), review.session, review.call_id)
            latest = runner.engine.plan(case, judges, origin)
            if not reserved:
                rate = runner.usd_per_token(judges, latest.planned)
                await self.reserve(CallEstimate.of(latest.estimate, _model(judges[0]), rate), panel)
            judges, stop_check = list(map(self._limited, judges)), self._cost_check()

            def follow(verdict: Verdict) -> None:
                nonlocal latest
                latest = verdict

            self.review = replace(self.review, verdict=latest.id)
            try:
                return await runner.engine.decide(latest, judges, follow, stop_check=stop_check)
            except DshwError as error:
                limits = {judge.max_tokens for judge in judges if judge.max_tokens}
                if error.code == "reply_cut_off" and self._affordable_tokens in limits:
                    raise DshwError(_STOPPED.code, _STOPPED.template) from error
                raise
            finally:
                models = {judge.name: _model(judge) for judge in judges}
                for call in latest.calls:
                    self.count(models[call.judge], call.spend)
                self.review = replace(self.review, warnings=(*self.review.warnings, *left_out(latest)))

    def end(self, outcome: Outcome, action: Action | None = None, **facts: Any) -> None:
        """Set the outcome, and the fields in `facts`. The action is dropped unless budget was reserved."""
        took_ms = round(1000 * (time.monotonic() - self._started))
        action = action if self.review.reserved else None
        self.review = replace(self.review, outcome=outcome, action=action, elapsed_ms=took_ms, **facts)

    def _limited(self, judge: Judge) -> Judge:
        return dataclasses.replace(judge, max_tokens=self.output_limit(judge.max_tokens)) if judge.provider else judge

    def _cost_check(self) -> StopCheck:
        """Return a check that stops the judge once the money is spent, in case the estimate was too low."""
        runner, review = self._runner, self.review
        room = runner.store.left_without(runner.settings, review).usd

        def stop_check(spent: Spend) -> Problem | None:
            return _STOPPED if room is not None and 0 < (review.spend + spent).priced_usd >= room else None

        return stop_check


def _model(judge: Judge) -> str:
    return judge.model_id or judge.name
