"""What the `jev_*` tools do."""

import asyncio
from contextlib import closing, suppress

from dshw.base.errors import DshwError
from dshw.extension.hooks import HookEvent
from dshw.extension.tools import Arguments, ToolCall
from dshw.guard.decision_model.decider import decider_for
from dshw.guard.decision_model.questions import Answer, Question, choice, score, yes_or_no
from dshw.guard.live.journal import DecisionBuilder, masked
from dshw.guard.stats import Stats, add_up
from dshw.guard.store import Decision, DecisionStore
from dshw.guard.tools import TIMEOUT_S, Ask, Asked, Check, Rank

_SURE_AT = 0.7
_MARGIN_S = 2  # so that the failure is recorded before the bridge gives up


async def ask(asked: Ask, call: ToolCall) -> object:
    answers = await _answers("jev_ask", asked.state, list(map(_question, asked.questions)), call)
    return {"answers": list(map(_record, answers))}


async def rank(asked: Rank, call: ToolCall) -> object:
    levels = ["not at all", "partly", "fully"]
    questions = [
        score(f"How well does this candidate meet the criterion?\n{each}", levels) for each in asked.candidates
    ]
    answers = await _answers("jev_rank", {"criterion": asked.criterion}, questions, call)
    order = sorted(enumerate(answers), key=lambda pair: -pair[1].score if pair[1] else 1)
    return {
        "ranking": [{"index": at, "candidate": asked.candidates[at][:80]} | _record(answer) for at, answer in order]
    }


async def check(asked: Check, call: ToolCall) -> object:
    question = yes_or_no(f"Does the material show this claim to be true?\n{asked.claim}")
    (answer,) = await _answers("jev_check", asked.state, [question], call)
    sure = answer and max(answer.probabilities) >= _SURE_AT
    verdict = "undecided" if not (answer and sure) else "holds" if answer.choice == "yes" else "fails"
    return {"verdict": verdict} | _record(answer)


async def stats(_: Arguments, call: ToolCall) -> Stats:
    """Over MCP there is no session, so it counts the whole home."""
    with closing(DecisionStore(call.home)) as store:
        return add_up(await asyncio.to_thread(store.decisions, call.session))


async def _answers(tool: str, state: object, questions: list[Question], call: ToolCall) -> list[Answer | None]:
    deliberation = DecisionBuilder("jev_tools", HookEvent(session=call.session, call_id=call.call_id, tool=tool))
    decider, named = decider_for(call.config), {f"q{number}": question for number, question in enumerate(questions)}
    override = call.config.tools.override.get(tool)
    batch = await decider.ask(state, named, max(1, ((override and override.timeout_s) or TIMEOUT_S) - _MARGIN_S))
    await asyncio.to_thread(
        _keep, masked(deliberation.decided("none" if batch.fault else "answered", batch), decider.redactor), call
    )
    if batch.fault:
        raise DshwError(batch.fault.code, batch.fault.template, **batch.fault.params)
    return list(batch.answers.values())


def _keep(decision: Decision, call: ToolCall) -> None:
    with suppress(DshwError), closing(DecisionStore(call.home)) as store:  # an answer is worth more than its record
        store.add([decision])


def _question(asked: Asked) -> Question:
    if asked.type == "choice":
        return choice(asked.question, dict.fromkeys(asked.options, ""))
    return score(asked.question, asked.options) if asked.type == "score" else yes_or_no(asked.question)


def _record(answer: Answer | None) -> dict[str, object]:
    if answer is None:
        return {"unknown": True}
    caveat: dict[str, object] = {} if answer.calibrated else {"calibrated": False}
    if answer.question.kind == "noul":
        return {"probability": round(answer.yes, 3)} | caveat
    value = answer.choice if answer.question.kind == "choice" else round(answer.score, 3)
    spread = [round(probability, 3) for probability in answer.probabilities]
    return {answer.question.kind: value, "confidence": round(answer.confidence, 3), "probabilities": spread} | caveat
