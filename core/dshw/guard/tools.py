"""The four `jev_*` tools, under the names that dsh-jev gave them.

The worker imports this module at every start, to describe the tools.
So the decision model is imported only when a tool runs.
"""

# ruff: noqa: PLC0415

import asyncio
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta

from dshw.base.errors import DshwError
from dshw.extension.hooks import HookEvent
from dshw.extension.tools import Arguments, Tool, ToolContext
from dshw.guard.live.recording import DecisionBuilder, masked
from dshw.guard.store import Decision, DecisionStore
from dshw.settings import Config

if TYPE_CHECKING:
    from dshw.guard.decision_model.questions import Question, WeighedAnswer

_TIMEOUT_S = 60
_MARGIN_S = 2  # so that a failure is recorded before the bridge gives up
_SURE_AT = 0.7

_ASK = """\
Put yes/no, choice or score questions about a text to a fast decision model, and get probabilities. \
Quote each item in its own question. An answer can be `unknown`, which is neither yes nor no."""
_RANK = "Have a fast decision model score up to 50 candidates from 0 to 2 and list them, best first."
_CHECK = "Have a fast decision model say whether a claim about a text `holds`, `fails` or is `undecided`."
_STATS = "Count what dshw's guard has checked, stopped and spent in this session."

State = Annotated[str, Meta(max_length=50_000, description="The material to judge. The model sees nothing else.")]
Text = Annotated[str, Meta(min_length=1, max_length=4_000)]


class QuestionArguments(Arguments, frozen=True):
    type: Annotated[Literal["noul", "choice", "score"], Meta(description="noul is yes or no.")]
    question: Text
    options: Annotated[tuple[Text, ...], Meta(max_length=20, description="For a score: its levels, lowest first.")] = ()

    def __post_init__(self) -> None:
        if self.type != "noul" and not 2 <= len(set(self.options)) == len(self.options):
            raise ValueError(f"a {self.type} needs two or more options, all different")


class AskArguments(Arguments, frozen=True):
    state: State
    questions: Annotated[tuple[QuestionArguments, ...], Meta(min_length=1, max_length=50)]


class RankArguments(Arguments, frozen=True):
    criterion: Annotated[Text, Meta(description="What makes a candidate good.")]
    candidates: Annotated[tuple[Text, ...], Meta(min_length=1, max_length=50)]


class CheckArguments(Arguments, frozen=True):
    state: State
    claim: Text


def agent_tools(config: Config) -> list[Tool[Any]]:
    if "jev_tools" not in config.guard.features:
        return []
    return [
        Tool("jev_ask", _ASK, AskArguments, _ask, _TIMEOUT_S, read_only=True),
        Tool("jev_rank", _RANK, RankArguments, _rank, _TIMEOUT_S, read_only=True),
        Tool("jev_check", _CHECK, CheckArguments, _check, _TIMEOUT_S, read_only=True),
        Tool("jev_stats", _STATS, Arguments, _stats, _TIMEOUT_S, read_only=True),
    ]


async def _ask(args: AskArguments, call: ToolContext) -> object:
    answers = await _answers("jev_ask", args.state, list(map(_question, args.questions)), call)
    return {"answers": list(map(_answer_json, answers))}


async def _rank(args: RankArguments, call: ToolContext) -> object:
    from dshw.guard.decision_model.questions import score

    levels = ["not at all", "partly", "fully"]
    questions = [score(f"How well does this candidate meet the criterion?\n{each}", levels) for each in args.candidates]
    answers = await _answers("jev_rank", {"criterion": args.criterion}, questions, call)
    order = sorted(enumerate(answers), key=lambda pair: -pair[1].score if pair[1] else 1)
    return {
        "ranking": [
            {"index": index, "candidate": args.candidates[index][:80]} | _answer_json(answer) for index, answer in order
        ]
    }


async def _check(args: CheckArguments, call: ToolContext) -> object:
    from dshw.guard.decision_model.questions import yes_or_no

    question = yes_or_no(f"Does the material show this claim to be true?\n{args.claim}")
    (answer,) = await _answers("jev_check", args.state, [question], call)
    sure = answer and max(answer.probabilities) >= _SURE_AT
    verdict = "undecided" if not (answer and sure) else "holds" if answer.choice == "yes" else "fails"
    return {"verdict": verdict} | _answer_json(answer)


async def _stats(_: Arguments, call: ToolContext) -> object:
    """Count the session's decisions. Over MCP there is no session, so count the whole home's."""
    from dshw.guard.stats import add_up

    with closing(DecisionStore(call.home)) as store:
        return add_up(await asyncio.to_thread(store.decisions, call.session))


async def _answers(
    tool: str, state: object, questions: "list[Question]", call: ToolContext
) -> "list[WeighedAnswer | None]":
    from dshw.guard.decision_model.decider import decider_for

    builder = DecisionBuilder("jev_tools", HookEvent(session=call.session, call_id=call.call_id, tool=tool))
    decider = decider_for(call.config)
    named = {f"q{number}": question for number, question in enumerate(questions)}
    override = call.config.tools.override.get(tool)
    timeout_s = (override and override.timeout_s) or _TIMEOUT_S
    batch = await decider.ask(state, named, max(1, timeout_s - _MARGIN_S))
    decision = builder.decided("none" if batch.fault else "answered", batch)
    await asyncio.to_thread(_store_decision, masked(decision, decider.redactor), call)
    if batch.fault:
        raise DshwError(batch.fault.code, batch.fault.template, **batch.fault.params)
    return list(batch.answers.values())


def _store_decision(decision: Decision, call: ToolContext) -> None:
    with suppress(DshwError), closing(DecisionStore(call.home)) as store:  # an answer is worth more than its record
        store.add([decision])


def _question(args: QuestionArguments) -> "Question":
    from dshw.guard.decision_model.questions import choice, score, yes_or_no

    if args.type == "choice":
        return choice(args.question, dict.fromkeys(args.options, ""))
    return score(args.question, args.options) if args.type == "score" else yes_or_no(args.question)


def _answer_json(answer: "WeighedAnswer | None") -> dict[str, object]:
    if answer is None:
        return {"unknown": True}
    caveat: dict[str, object] = {} if answer.calibrated else {"calibrated": False}
    if answer.question.kind == "noul":
        return {"probability": round(answer.yes, 3)} | caveat
    value = answer.choice if answer.question.kind == "choice" else round(answer.score, 3)
    spread = [round(probability, 3) for probability in answer.probabilities]
    return {answer.question.kind: value, "confidence": round(answer.confidence, 3), "probabilities": spread} | caveat
