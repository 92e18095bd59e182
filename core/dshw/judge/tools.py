"""The five `verifier_*` tools, under the names that dsh-llm-verifier gave them.

The worker imports this module at every start, to describe the tools.
So the judge itself is imported only when a tool runs.
"""

# ruff: noqa: PLC0415

import asyncio
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.extension.tools import Arguments, Tool, ToolContext
from dshw.sessions.events import ToolCall as LoggedCall
from dshw.settings import Config, Redaction

if TYPE_CHECKING:
    from dshw.judge.cases import JudgeOptions
    from dshw.judge.engine import Engine
    from dshw.judge.verdict import Case
    from dshw.llm.chat import Image

Task = Annotated[str, Meta(description="The task, as it was given.")]
Repeats = Annotated[int | None, Meta(description="1 to 8. Every second repeat swaps the order.")]
Images = Annotated[tuple[str, ...], Meta(description="Pictures for the task: paths, https or data URLs.")]
Stage = Annotated[Literal["artifact", "proposal"], Meta(description="proposal if nothing has been run yet.")]
Seq = Annotated[int, Meta(ge=0)]

_TIMEOUT_S = 1_800
_REPEATED_GROUP = re.compile(r"(?<!\\)\)[*+{]")  # which can take exponential time

_COMPARE = """\
Have a second model score two candidates from 0 to 1, in both orders, and name the better or a tie. \
Include real tool output: claims earn nothing. It costs several model calls."""
_SELECT = """\
Have a second model rank several candidates. `ranking` holds their indexes, best first. \
The scores order them, and do not say that any is good enough. It costs many model calls."""
_TRACK = "Have a second model score, from 0 to 1, how surely the task was complete after each step."
_CURRENT_SESSION = """\
Have a second model check this session's real calls, output and file changes against its task. \
Call it after your last check, before you say that you are done. If not `accepted`, see `findings`."""
_BEST_OF_N = """\
Write n independent drafts for a task, rank them, and return the `best`, with whether it is `accepted`. \
The drafts see only `task` and `context`. It costs about 27 model calls at n = 3."""

_engines: "list[Engine]" = []  # at most one


class OwnCriterion(Arguments, frozen=True):
    description: Annotated[str, Meta(max_length=4_000)]
    name: Annotated[str, Meta(max_length=200)] = ""
    id: Annotated[str, Meta(max_length=200)] = ""


class WithCriteria(Arguments, frozen=True, kw_only=True):
    preset: Literal["coding", "debug", "research", "ops", "writing"] | None = None
    criteria: Annotated[tuple[OwnCriterion, ...], Meta(max_length=16, description="In place of a preset.")] = ()
    repeats: Repeats = None


class CompareArguments(WithCriteria, frozen=True, kw_only=True):
    problem: Task
    candidate_a: str
    candidate_b: str
    review_stage: Stage = "artifact"
    images: Images = ()


class SelectArguments(WithCriteria, frozen=True, kw_only=True):
    problem: Task
    candidates: Annotated[tuple[str, ...], Meta(description="Up to 16.")]
    pivots: int = 2
    seed: int = 0
    review_stage: Stage = "artifact"
    images: Images = ()


class TrackArguments(Arguments, frozen=True, kw_only=True):
    problem: Task
    steps: Annotated[tuple[str, ...], Meta(description="Up to 32, each with its real output.")]
    checkpoints: Annotated[tuple[int, ...], Meta(description="Steps to score, counted from 1. Default: all.")] = ()
    repeats: Repeats = None
    images: Images = ()


class CurrentSessionArguments(Arguments, frozen=True, kw_only=True):
    from_seq: Seq = 0
    to_seq: Seq | None = None
    include_assistant_text: bool = True
    redact_patterns: Annotated[tuple[Annotated[str, Meta(max_length=500)], ...], Meta(max_length=16)] = ()
    max_chars: Annotated[int, Meta(ge=3_000)] | None = None
    repeats: Repeats = None


class BestOfNArguments(WithCriteria, frozen=True, kw_only=True):
    task: Task
    n: Annotated[int, Meta(description="2 to 4 drafts.")] = 3
    context: str = ""


def agent_tools(config: Config) -> list[Tool[Any]]:
    if not config.judge.models:
        return []
    return [
        Tool("verifier_compare", _COMPARE, CompareArguments, _compare, _TIMEOUT_S),
        Tool("verifier_select", _SELECT, SelectArguments, _select, _TIMEOUT_S),
        Tool("verifier_track", _TRACK, TrackArguments, _track, _TIMEOUT_S),
        Tool(
            "verifier_current_session",
            _CURRENT_SESSION,
            CurrentSessionArguments,
            _current_session,
            _TIMEOUT_S,
            needs_session=True,
        ),
        Tool("verifier_best_of_n", _BEST_OF_N, BestOfNArguments, _best_of_n, _TIMEOUT_S),
    ]


async def _compare(args: CompareArguments, call: ToolContext) -> object:
    from dshw.judge.cases import CaseBuilder
    from dshw.judge.verdict import Candidate

    options = replace(_options(args), stage=args.review_stage, images=await _images(args.images, call))
    both = [Candidate("candidate_a", args.candidate_a), Candidate("candidate_b", args.candidate_b)]
    case = await asyncio.to_thread(CaseBuilder(call.config, options).answers, "compare", args.problem, both)
    return await _decide(case, call)


async def _select(args: SelectArguments, call: ToolContext) -> object:
    from dshw.judge.cases import CaseBuilder
    from dshw.judge.verdict import Candidate

    images = await _images(args.images, call)
    options = replace(_options(args), stage=args.review_stage, images=images, pivots=args.pivots, seed=args.seed)
    answers = [Candidate(f"candidates[{index}]", text) for index, text in enumerate(args.candidates)]
    case = await asyncio.to_thread(CaseBuilder(call.config, options).answers, "select", args.problem, answers)
    return await _decide(case, call)


async def _track(args: TrackArguments, call: ToolContext) -> object:
    from dshw.judge.cases import CaseBuilder, JudgeOptions
    from dshw.judge.verdict import Candidate

    builder = CaseBuilder(call.config, JudgeOptions(repeats=args.repeats, images=await _images(args.images, call)))
    steps = [Candidate(f"step {number}", text) for number, text in enumerate(args.steps, 1)]
    case = await asyncio.to_thread(builder.steps, args.problem, steps, args.checkpoints)
    return await _decide(case, call)


async def _current_session(args: CurrentSessionArguments, call: ToolContext) -> object:
    from dshw.judge.cases import CaseBuilder, JudgeOptions
    from dshw.judge.evidence import Extent

    if not call.session:
        raise DshwError("no_session", "This tool works only inside the harness, where it knows its session.")
    settings = call.config.judge
    budget = min(args.max_chars or settings.session_chars, settings.session_chars)
    config = replace(_with_patterns(call.config, args.redact_patterns), judge=replace(settings, session_chars=budget))
    builder = CaseBuilder(config, JudgeOptions(repeats=args.repeats))
    extent = Extent(args.from_seq, args.to_seq, args.include_assistant_text)
    case = await asyncio.to_thread(lambda: builder.sessions([_log_up_to(call)], extent))
    return await _decide(case, call)


async def _best_of_n(args: BestOfNArguments, call: ToolContext) -> object:
    from dshw.judge.cases import CaseBuilder

    builder = CaseBuilder(call.config, replace(_options(args), context=args.context))
    case = await asyncio.to_thread(builder.best_of, args.task, args.n)
    return await _decide(case, call)


async def _decide(case: "Case", call: ToolContext) -> object:
    from dshw.judge.judges import open_judges
    from dshw.judge.records import verdict_record
    from dshw.judge.session_model import session_judge
    from dshw.judge.verdict import Origin

    engine = _engine(call.config)
    needs_session_model = case.drafts or any(model.via == "session" for model in call.config.judge.models)
    own = None
    if needs_session_model and call.ask_bridge:
        own = await session_judge(call.ask_bridge, call.config.judge)
    async with open_judges(call.config, own) as judges:
        plan = engine.plan(case, judges, Origin("agent", str(call.home), call.session, call.call_id), writer=own)
        return verdict_record(await engine.decide(plan, judges, writer=own))


def _engine(config: Config) -> "Engine":
    """Return the engine that all sessions share, with its limit on calls. It is rebuilt when the settings change."""
    from dshw.judge.engine import Engine
    from dshw.judge.store import JudgeStore

    if not _engines or _engines[0].config is not config:
        _engines[:] = [Engine(config, _engines[0].store if _engines else JudgeStore())]
    return _engines[0]


def _options(args: WithCriteria) -> "JudgeOptions":
    from dshw.judge import criteria
    from dshw.judge.cases import JudgeOptions
    from dshw.judge.presets import Criterion

    own = [Criterion(each.id, each.name, each.description) for each in args.criteria]
    rubric = criteria.custom("criteria", own) if own else criteria.preset(args.preset) if args.preset else None
    return JudgeOptions(rubric=rubric, repeats=args.repeats)


async def _images(named: tuple[str, ...], call: ToolContext) -> "tuple[Image, ...]":
    from dshw.judge.cases import MOST_IMAGES, within
    from dshw.kobold import sources
    from dshw.llm.images import prepare

    within("images", len(named), 0, MOST_IMAGES)
    pictures = []
    for name in named:
        if sources.is_url(name):
            pictures.append(await sources.from_url(name, call.permit_private_url))
        else:
            pictures.append(await sources.from_file(await call.path(name)))
    return tuple([await asyncio.to_thread(prepare, picture.data, picture.name) for picture in pictures])


def _with_patterns(config: Config, patterns: tuple[str, ...]) -> Config:
    if slow := next(filter(_REPEATED_GROUP.search, patterns), None):
        raise DshwError("bad_arguments", "redact_patterns: {pattern!r} repeats a group.", pattern=slow)
    try:
        return replace(config, redaction=Redaction((*config.redaction.patterns, *patterns)))
    except ValueError as error:
        raise DshwError("bad_arguments", "redact_patterns: {why}", why=str(error)) from error


def _log_up_to(call: ToolContext) -> Path:
    """Return the session's log, once the harness has written this call to it."""
    from dshw.judge.live_log import live_log, poll_events

    log = live_log(call.home, call.session)
    for events in poll_events(log):
        if any(isinstance(event, LoggedCall) and event.call_id == call.call_id for event in events):
            break
    return log.lines.path
