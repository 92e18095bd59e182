"""Process best-of-N: other replies are written beside the original, and the judge says which one the agent acts on."""

import asyncio
import itertools
from collections.abc import Sequence

from dshw.base.errors import DshwError, Problem, problem
from dshw.base.paths import config_dir
from dshw.judge import outcomes
from dshw.judge.cases import CaseBuilder, JudgeOptions
from dshw.judge.criteria import load_rubric
from dshw.judge.estimates import estimate_usage
from dshw.judge.verdict import Candidate, Case, Origin
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Spend, Usage
from dshw.steering.budget import SPENT, CallEstimate
from dshw.steering.review_runner import RefusedError, ReviewAttempt, ReviewRunner
from dshw.steering.stream.situation import Situation, failure_note, move_of
from dshw.steering.stream.step import ORIGINAL, Generated, HeldStep

_REPEATS = 2  # one in each order
_LEAST_TEMPERATURE = 1.0
_USUAL_MOVE = "a move " * 300  # stands in for a reply that has not been written yet
_FRAME = """\
Each candidate is the agent's next move, and only one will be carried out. Where nothing is failing, read \
"the failure" as the most pressing part of the task that is still open. The latest steps so far:
"""
_IDENTICAL = problem("identical", "Every reply says and calls the same.")
_TIE = problem("tie", "No one reply is the best.")


class Selector:
    """Runs best-of-N on the steps where it is due."""

    def __init__(self, runner: ReviewRunner, prices: PriceTable) -> None:
        self._runner, self._prices = runner, prices
        self._tried: dict[str | None, str] = {}  # for each session, the last occasion
        self._spent: dict[str | None, str] = {}  # for each session, the task that has no budget left

    async def select(self, step: HeldStep) -> int:
        """Return the number of the reply that the agent should get."""
        runner, event = self._runner, step.event
        if self._spent.get(event.session) == event.task_id:
            return ORIGINAL
        situation = Situation.of(await step.task_messages())
        if runner.settings.best_of_n.mode == "recovery":
            occasion = " ".join(call.id for call in situation.failures())
        else:
            occasion = f"step {event.turn}.{event.step}"
        if not occasion or self._tried.get(event.session) == occasion:
            return ORIGINAL
        self._tried[event.session] = occasion
        selection = _Selection(runner, self._prices, step, situation)
        async with runner.attempt("best_of_n", event, step.ask_bridge, occasion) as attempt:
            await selection.run(attempt)
        if not attempt.review.reserved and (why := attempt.review.reason) and why.code in SPENT:
            self._spent[event.session] = event.task_id
        return selection.winner.number if selection.winner and attempt.acts else ORIGINAL


class _Selection:
    """One run of best-of-N: writes the alternatives, has them judged, and counts their cost."""

    def __init__(self, runner: ReviewRunner, prices: PriceTable, step: HeldStep, situation: Situation) -> None:
        self.winner: Generated | None = None  # unless it is the original
        self._runner, self._prices, self._step, self._situation = runner, prices, step, situation
        self._settings = runner.settings.best_of_n
        self._writers = list(
            itertools.islice(itertools.cycle(self._settings.models or [step.event.model]), self._settings.n - 1)
        )
        self._sent_ms = runner.engine.caller.now_ms

    async def run(self, attempt: ReviewAttempt) -> None:
        step, settings = self._step, self._settings
        builder = await asyncio.to_thread(self._builder)
        await self._reserve(attempt, builder)
        note = failure_note(self._situation.failures(), self._runner.redactor)
        temperature = max(_LEAST_TEMPERATURE, step.event.temperature or 0)
        limit = attempt.output_limit(step.event.max_tokens)
        writing = [asyncio.create_task(step.alternative(model, temperature, limit, note)) for model in self._writers]
        original = None
        try:
            original = _whole(await step.original())
            async with asyncio.timeout(settings.timeout_s):
                for written in asyncio.as_completed(writing):
                    _whole(await written)
                await self._judge(attempt, builder, [original, *(task.result() for task in writing)])
        except TimeoutError:
            said = "The alternatives were not written and judged within {seconds:g} s."
            raise DshwError("timed_out", said, seconds=settings.timeout_s) from None
        finally:
            self._count_losers(attempt, original, [_result(task) for task in writing])

    def _builder(self) -> CaseBuilder:
        config, redactor = self._runner.config, self._runner.redactor
        recent = self._situation.recent(redactor, config.judge.evidence_chars // 3 - len(_FRAME))
        rubric = load_rubric(self._settings.criteria, config_dir())
        context = _FRAME + (recent or "None yet.")
        return CaseBuilder(config, JudgeOptions(rubric=rubric, stage="proposal", repeats=_REPEATS, context=context))

    def _case(self, builder: CaseBuilder, moves: Sequence[Candidate]) -> Case:
        """Build the case, or refuse if a reply or the task would be cut, which could hide what matters."""
        task = self._situation.request or self._step.event.prompt
        case = builder.answers("compare" if len(moves) == 2 else "select", task, moves)
        cut = [move.label for move in case.candidates if move.omitted]
        if cut := cut + [str(each.params["name"]) for each in case.warnings if each.params["name"] == "the task"]:
            raise RefusedError("too_large", "The judge cannot be shown all of {name}, which is never cut.", name=cut[0])
        return case

    async def _reserve(self, attempt: ReviewAttempt, builder: CaseBuilder) -> None:
        """Reserve the writing and the judging together, so that no alternative is paid for and left unjudged."""
        runner = self._runner
        stand_ins = [Candidate("a reply", f"{number} {_USUAL_MOVE}") for number in range(self._settings.n)]
        usual = estimate_usage(await self._step.request_bytes())
        async with runner.judges(self._step.ask_bridge) as judges:
            judging = runner.engine.plan(self._case(builder, stand_ins), judges, Origin()).estimate
            estimate = sum((self._price(each, usual) for each in self._writers), judging)
            rate = sum(self._price(each, Usage(output=1)).priced_usd for each in self._writers)
            rate += runner.usd_per_token(judges, judging.requests)
            await attempt.reserve(CallEstimate.of(estimate, self._writers[0], rate), judges)

    async def _judge(self, attempt: ReviewAttempt, builder: CaseBuilder, replies: list[Generated]) -> None:
        plain = [move_of(reply.blocks.values()) for reply in replies]
        if len(set(plain)) == 1:
            raise _refusal(_IDENTICAL)
        shown = [move_of(reply.blocks.values(), self._runner.redactor) for reply in replies]
        if len(set(shown)) < len(set(plain)):
            raise RefusedError("difference_hidden", "Two replies differ only in what is redacted.")
        labels = ["the original", *(f"an alternative ({model})" for model in self._writers)]
        case = await asyncio.to_thread(self._case, builder, list(map(Candidate, labels, shown)))
        ranking = outcomes.ranking(await attempt.decide(case, reserved=True))
        best, *level = (at for at in ranking.leaders if at in case.entrants)
        if level:
            attempt.end("tie", reason=_TIE, score=ranking.scores.get(best))
        elif best == ORIGINAL:
            attempt.end("kept", score=ranking.scores.get(best))
        else:
            attempt.end("replaced", "replace", score=ranking.scores.get(best))
            self.winner = replies[best]

    def _count_losers(
        self, attempt: ReviewAttempt, original: Generated | None, written: list[Generated | None]
    ) -> None:
        """Count the cost of the unused replies. The one that is used is counted in the session's log."""
        losers = list(zip(self._writers, written, strict=True))
        if attempt.acts:
            losers = [(self._step.event.model, original), *(each for each in losers if each[1] is not self.winner)]
        for model, reply in losers:
            attempt.count(model, self._price(model, reply.usage if reply else None))

    def _price(self, model: str, usage: Usage | None) -> Spend:
        return self._prices.spend(Request(self._step.event.provider, model, self._sent_ms, usage))


def _whole(reply: Generated) -> Generated:
    if reply.fault:
        raise _refusal(reply.fault)
    return reply


def _refusal(why: Problem) -> RefusedError:
    return RefusedError(why.code, why.template, **why.params)


def _result(task: asyncio.Task[Generated]) -> Generated | None:
    """Return the task's reply. If it has not finished, cancel it and return None."""
    return None if task.cancel() or task.cancelled() or task.exception() else task.result()
