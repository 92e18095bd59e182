"""Turns the arguments of each `verifier_*` tool into a case, and has it decided."""

import asyncio
import re
from pathlib import Path

from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.extension.tools import ToolCall
from dshw.judge import criteria
from dshw.judge.cases import MOST_IMAGES, CaseBuilder, Options, within
from dshw.judge.engine import Engine
from dshw.judge.evidence import Extent
from dshw.judge.judges import Judge, open_judges
from dshw.judge.live_log import live_log, news_in
from dshw.judge.presets import Criterion
from dshw.judge.records import verdict_record
from dshw.judge.session_model import session_judge
from dshw.judge.store import JudgeStore
from dshw.judge.tools import BestOfN, Compare, CurrentSession, Select, Track, WithCriteria
from dshw.judge.verdict import Candidate, Case, Origin
from dshw.kobold import sources
from dshw.llm.chat import Image
from dshw.llm.images import prepare
from dshw.sessions.events import ToolCall as LoggedCall
from dshw.settings import Config, Redaction

_REPEATED_GROUP = re.compile(r"(?<!\\)\)[*+{]")  # which can take exponential time
_engines: list[Engine] = []


async def compare(asked: Compare, call: ToolCall) -> Case:
    options = replace(_options(asked), stage=asked.review_stage, images=await _images(asked.images, call))
    both = [Candidate("candidate_a", asked.candidate_a), Candidate("candidate_b", asked.candidate_b)]
    return await asyncio.to_thread(CaseBuilder(call.config, options).answers, "compare", asked.problem, both)


async def select(asked: Select, call: ToolCall) -> Case:
    images = await _images(asked.images, call)
    options = replace(_options(asked), stage=asked.review_stage, images=images, pivots=asked.pivots, seed=asked.seed)
    answers = [Candidate(f"candidates[{at}]", text) for at, text in enumerate(asked.candidates)]
    return await asyncio.to_thread(CaseBuilder(call.config, options).answers, "select", asked.problem, answers)


async def track(asked: Track, call: ToolCall) -> Case:
    builder = CaseBuilder(call.config, Options(repeats=asked.repeats, images=await _images(asked.images, call)))
    steps = [Candidate(f"step {number}", text) for number, text in enumerate(asked.steps, 1)]
    return await asyncio.to_thread(builder.steps, asked.problem, steps, asked.checkpoints)


async def current_session(asked: CurrentSession, call: ToolCall) -> Case:
    if not call.session:
        raise DshwError("no_session", "This tool works only inside the harness, where it knows its session.")
    settings = call.config.judge
    budget = min(asked.max_chars or settings.session_chars, settings.session_chars)
    config = replace(_redacting(call.config, asked.redact_patterns), judge=replace(settings, session_chars=budget))
    builder = CaseBuilder(config, Options(repeats=asked.repeats))
    extent = Extent(asked.from_seq, asked.to_seq, asked.include_assistant_text)
    return await asyncio.to_thread(lambda: builder.sessions([_log_up_to(call)], extent))


async def best_of_n(asked: BestOfN, call: ToolCall) -> Case:
    builder = CaseBuilder(call.config, replace(_options(asked), context=asked.context))
    return await asyncio.to_thread(builder.best_of, asked.task, asked.n)


async def answer(case: Case, call: ToolCall) -> object:
    needed = case.drafts or any(chosen.via == "session" for chosen in call.config.judge.models)
    engine, own = _engine(call.config), await _own_model(call) if needed else None
    async with open_judges(call.config, own) as judges:
        plan = engine.plan(case, judges, Origin("agent", str(call.home), call.session, call.call_id), writer=own)
        return verdict_record(await engine.decide(plan, judges, writer=own))


def _engine(config: Config) -> Engine:
    """One for as long as the settings last, so that all sessions share its limit and its calls in flight."""
    if not _engines or _engines[0].config is not config:
        _engines[:] = [Engine(config, _engines[0].store if _engines else JudgeStore())]
    return _engines[0]


async def _own_model(call: ToolCall) -> Judge | None:
    return await session_judge(call.ask_bridge, call.config.judge) if call.ask_bridge else None


def _options(asked: WithCriteria) -> Options:
    own = [Criterion(each.id, each.name, each.description) for each in asked.criteria]
    rubric = criteria.custom("criteria", own) if own else criteria.preset(asked.preset) if asked.preset else None
    return Options(rubric=rubric, repeats=asked.repeats)


async def _images(named: tuple[str, ...], call: ToolCall) -> tuple[Image, ...]:
    within("images", len(named), 0, MOST_IMAGES)
    pictures = [
        await (
            sources.from_url(each, call.permit_private_url)
            if sources.is_url(each)
            else sources.from_file(await call.path(each))
        )
        for each in named
    ]
    return tuple([await asyncio.to_thread(prepare, picture.data, picture.name) for picture in pictures])


def _redacting(config: Config, patterns: tuple[str, ...]) -> Config:
    if slow := next(filter(_REPEATED_GROUP.search, patterns), None):
        raise DshwError("bad_arguments", "redact_patterns: {pattern!r} repeats a group.", pattern=slow)
    try:
        return replace(config, redaction=Redaction((*config.redaction.patterns, *patterns)))
    except ValueError as error:
        raise DshwError("bad_arguments", "redact_patterns: {why}", why=str(error)) from error


def _log_up_to(call: ToolCall) -> Path:
    log = live_log(call.home, call.session)
    for events in news_in(log):
        if any(isinstance(event, LoggedCall) and event.call_id == call.call_id for event in events):
            break
    return log.lines.path
