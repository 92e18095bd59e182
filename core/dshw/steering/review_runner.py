"""Runs a cycle within the budget, and records it however it ends."""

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
from dshw.judge.cases import CaseBuilder, Options
from dshw.judge.engine import Engine, Objection
from dshw.judge.estimates import ASSUMED_OUTPUT_TOKENS, estimate_usage
from dshw.judge.judges import Judge, open_judges
from dshw.judge.session_model import session_judge
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Call, Candidate, Case, Origin, Verdict
from dshw.llm.chat import Reply
from dshw.pricing.usage import Spend, Usage
from dshw.redaction import Redactor
from dshw.secrets.context import for_session
from dshw.sessions.reviews import Action, Kind, Outcome, Review
from dshw.settings import Config
from dshw.steering import feedback
from dshw.steering.budget import SPENT, Claim
from dshw.steering.store import ReviewStore

ACCEPTANCE_REPEATS = 2
_CANCELLED = problem("cancelled", "It was cancelled.")
_STOPPED = problem("no_money", "The judge was stopped at steering.budget.usd.")
_SAFE_LIMIT = 16_384  # tokens, where none is set. A server refuses a limit above its own
_USUAL_EVIDENCE = "x" * 20_000  # stands in for a run that has not ended yet

log = logging.getLogger(__name__)


class RefusedError(DshwError):
    """The budget does not allow it."""


class ReviewRunner:
    """One for as long as the settings last. The stores outlive it."""

    def __init__(self, home: Path, config: Config, ledger: ReviewStore, verdicts: JudgeStore) -> None:
        self.home, self.config, self.settings, self.ledger = home, config, config.steering, ledger
        self.engine, self._redactor = Engine(config, verdicts), Redactor.from_config(config)

    @property
    def redactor(self) -> Redactor:
        return for_session(self._redactor)

    def attends(self, moment: HookEvent) -> bool:
        return bool(moment.session) and (self.settings.subagents or not moment.subagent)

    @asynccontextmanager
    async def attempt(
        self,
        kind: Kind,
        moment: HookEvent,
        ask_bridge: AskBridge,
        fingerprint: str = "",
        unjudged: Action | None = None,
    ) -> AsyncIterator["Attempt"]:
        """A refusal, a `DshwError` or the deadline ends the block quietly. Afterwards, see `acts` and `cycle`.

        `unjudged` is the action if no verdict can be had.
        """
        attempt = Attempt(self, self._new(kind, moment, fingerprint=fingerprint), ask_bridge)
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
                self.ledger.commit(self.settings, attempt.cycle)
            raise
        except Exception as error:
            log.exception("A cycle of %s failed.", kind)
            said = "It failed with {kind}. See worker.log."
            attempt.end("error", reason=problem("hook_crashed", said, kind=type(error).__name__))
        if attempt.cycle.outcome == "running":
            attempt.end("nothing")
        elif unjudged and attempt.cycle.outcome == "error" and (why := attempt.cycle.reason) and why.code not in SPENT:
            with suppress(DshwError):
                await attempt.reserve(Claim())  # it may have failed before it took its attempt
                attempt.end("error", unjudged, feedback=feedback.unverified(why))
        attempt.cycle = await self.record(attempt.cycle)

    async def skip(self, kind: Kind, moment: HookEvent, why: Problem, fingerprint: str = "") -> Review:
        """Records a reason not to judge. It costs nothing."""
        return await self.record(self._new(kind, moment, outcome="skipped", reason=why, fingerprint=fingerprint))

    async def record(self, cycle: Review) -> Review:
        """What cannot be recorded is not acted on."""
        if said := cycle.reason:
            cycle = replace(cycle, reason=said.masked(self.redactor.text))
        try:
            if cycle.reserved:  # a cancellation could keep a thread from starting, and leave the session `busy`
                return self.ledger.commit(self.settings, cycle)
            return await asyncio.to_thread(self.ledger.commit, self.settings, cycle)
        except DshwError as error:
            log.warning("A cycle was not recorded. %s", error)
            return replace(cycle, action=None)

    async def history(self, moment: HookEvent) -> list[Review]:
        """The cycles of the task in hand."""
        cycles = await asyncio.to_thread(self.ledger.cycles, moment.session or "")
        return [cycle for cycle in cycles if cycle.task == moment.task_id]

    @asynccontextmanager
    async def judges(self, ask_bridge: AskBridge) -> AsyncIterator[list[Judge]]:
        wanted = any(chosen.via == "session" for chosen in self.config.judge.models)
        own = await session_judge(ask_bridge, self.config.judge) if wanted else None
        async with open_judges(self.config, own) as judges:
            yield judges

    def floor(self, judges: Sequence[Judge]) -> Claim:
        """One final acceptance, which nothing else may starve."""
        if self.settings.mode == "manual" or not judges or not self.settings.budget.acceptance.task:
            return Claim()
        builder = CaseBuilder(self.config, Options(repeats=ACCEPTANCE_REPEATS))
        case = builder.against_no_work("session", "task", Candidate("run", _USUAL_EVIDENCE))
        return Claim.of(self.engine.plan(case, judges, Origin()).estimate)

    def usd_per_token(self, judges: Sequence[Judge], calls: int) -> float:
        """What one more token of output from each of the calls costs. The judges share them equally."""
        caller = self.engine.caller
        return sum(
            caller.price(judge, caller.now_ms, Usage(output=calls // len(judges))).priced_usd for judge in judges
        )

    def _new(self, kind: Kind, moment: HookEvent, **facts: Any) -> Review:
        return Review(
            id=secrets.token_hex(6),
            kind=kind,
            time_ms=self.engine.caller.now_ms,
            session=moment.session or "",
            task=moment.task_id,
            turn=moment.turn,
            step=moment.step,
            call_id=moment.call_id,
            shadow=self.settings.shadow,
            **facts,
        )


class Attempt:
    """One cycle in progress. Nothing may be spent on it that was not reserved first."""

    def __init__(self, steward: ReviewRunner, cycle: Review, ask_bridge: AskBridge) -> None:
        self.cycle = cycle
        self._steward, self._ask_bridge, self._started = steward, ask_bridge, time.monotonic()
        self._affordable_tokens: int | None = None  # of output from each call; None if money is no object

    @property
    def acts(self) -> bool:
        return self.cycle.acts

    async def reserve(self, claim: Claim, judges: Sequence[Judge] = ()) -> None:
        """The first reservation takes the attempt. Give `judges`, so that room is left for their final acceptance."""
        steward = self._steward
        floor = Claim() if self.cycle.pool == "acceptance" else steward.floor(judges)
        # On the loop, since a thread could still reserve after a cancellation had been recorded.
        held = steward.ledger.reserve(steward.settings, self.cycle, claim, floor)
        if isinstance(held, Problem):
            raise RefusedError(held.code, held.template, **held.params)
        self.cycle = held
        room = steward.ledger.left_without(steward.settings, held).usd if claim.usd_per_token else None
        if room is not None:
            spare = max(0.0, room - held.reserved_usd - (floor.usd or 0))
            self._affordable_tokens = ASSUMED_OUTPUT_TOKENS + int(spare / claim.usd_per_token)

    def output_limit(self, usual: int | None) -> int | None:
        """The money that is left, shared among the calls last reserved: so calls at once cannot overspend it."""
        return usual if self._affordable_tokens is None else min(self._affordable_tokens, usual or _SAFE_LIMIT)

    def count(self, model: str, spend: Spend) -> None:
        """Adds what was spent outside a verdict."""
        if spend.requests:
            spent = self.cycle.spent
            self.cycle = replace(self.cycle, spent=spent | {model: spent.get(model, Spend()) + spend})

    async def ask(self, prompt: str) -> Reply:
        """One question to the main judge, whose answer is no score."""
        steward = self._steward
        async with steward.judges(self._ask_bridge) as panel:
            judge, caller = panel[0], steward.engine.caller
            estimate = caller.price(judge, caller.now_ms, estimate_usage(len(prompt.encode())))
            await self.reserve(Claim.of(estimate, _model(judge), steward.usd_per_token([judge], 1)), panel)
            call = Call(judge.name, None, prompt)
            try:
                return await caller.answer(call, self._limited(judge))
            finally:
                self.count(_model(judge), call.spend)

    async def decide(self, case: Case, *, reserved: bool = False, main_only: bool = False) -> Verdict:
        """Reserves its calls unless they are `reserved` already, has it judged, and counts the cost in any event."""
        steward, cycle = self._steward, self.cycle
        async with steward.judges(self._ask_bridge) as panel:
            judges = panel[:1] if main_only else panel
            origin = Origin("loop", str(steward.home), cycle.session, cycle.call_id)
            latest = steward.engine.plan(case, judges, origin)
            if not reserved:
                rate = steward.usd_per_token(judges, latest.planned)
                await self.reserve(Claim.of(latest.estimate, _model(judges[0]), rate), panel)
            judges, objection = list(map(self._limited, judges)), self._money_watch()

            def follow(verdict: Verdict) -> None:
                nonlocal latest
                latest = verdict

            self.cycle = replace(self.cycle, verdict=latest.id)
            try:
                return await steward.engine.decide(latest, judges, follow, objection=objection)
            except DshwError as error:
                limits = {judge.max_tokens for judge in judges if judge.max_tokens}
                if error.code == "reply_cut_off" and self._affordable_tokens in limits:
                    raise DshwError(_STOPPED.code, _STOPPED.template) from error
                raise
            finally:
                models = {judge.name: _model(judge) for judge in judges}
                for call in latest.calls:
                    self.count(models[call.judge], call.spend)

    def end(self, outcome: Outcome, action: Action | None = None, **facts: Any) -> None:
        """`facts` are fields of the cycle. An action needs a reservation, so that each one spends budget."""
        took_ms = round(1000 * (time.monotonic() - self._started))
        action = action if self.cycle.reserved else None
        self.cycle = replace(self.cycle, outcome=outcome, action=action, elapsed_ms=took_ms, **facts)

    def _limited(self, judge: Judge) -> Judge:
        return dataclasses.replace(judge, max_tokens=self.output_limit(judge.max_tokens)) if judge.provider else judge

    def _money_watch(self) -> Objection:
        """For a prompt with more tokens than its size suggests, and a server that ignores the limit on output."""
        steward, cycle = self._steward, self.cycle
        room = steward.ledger.left_without(steward.settings, cycle).usd

        def objection(spent: Spend) -> Problem | None:
            return _STOPPED if room is not None and 0 < (cycle.spend + spent).priced_usd >= room else None

        return objection


def _model(judge: Judge) -> str:
    return judge.model_id or judge.name
