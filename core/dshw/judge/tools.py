"""The five `verifier_*` tools, under the names that dsh-llm-verifier gave them."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta

from dshw.extension.tools import Arguments, Tool, ToolCall
from dshw.settings import Config

Problem = Annotated[str, Meta(description="The task, as it was given.")]
Repeats = Annotated[int | None, Meta(description="1 to 8. Every second repeat swaps the order.")]
Images = Annotated[tuple[str, ...], Meta(description="Pictures for the task: paths, https or data URLs.")]
Stage = Annotated[Literal["artifact", "proposal"], Meta(description="proposal if nothing has been run yet.")]
Seq = Annotated[int, Meta(ge=0)]

_TIMEOUT_S = 1_800


class OwnCriterion(Arguments, frozen=True):
    description: Annotated[str, Meta(max_length=4_000)]
    name: Annotated[str, Meta(max_length=200)] = ""
    id: Annotated[str, Meta(max_length=200)] = ""


class WithCriteria(Arguments, frozen=True, kw_only=True):
    preset: Literal["coding", "debug", "research", "ops", "writing"] | None = None
    criteria: Annotated[tuple[OwnCriterion, ...], Meta(max_length=16, description="In place of a preset.")] = ()
    repeats: Repeats = None


class Compare(WithCriteria, frozen=True, kw_only=True):
    problem: Problem
    candidate_a: str
    candidate_b: str
    review_stage: Stage = "artifact"
    images: Images = ()


class Select(WithCriteria, frozen=True, kw_only=True):
    problem: Problem
    candidates: Annotated[tuple[str, ...], Meta(description="Up to 16.")]
    pivots: int = 2
    seed: int = 0
    review_stage: Stage = "artifact"
    images: Images = ()


class Track(Arguments, frozen=True, kw_only=True):
    problem: Problem
    steps: Annotated[tuple[str, ...], Meta(description="Up to 32, each with its real output.")]
    checkpoints: Annotated[tuple[int, ...], Meta(description="Steps to score, counted from 1. Default: all.")] = ()
    repeats: Repeats = None
    images: Images = ()


class CurrentSession(Arguments, frozen=True, kw_only=True):
    from_seq: Seq = 0
    to_seq: Seq | None = None
    include_assistant_text: bool = True
    redact_patterns: Annotated[tuple[Annotated[str, Meta(max_length=500)], ...], Meta(max_length=16)] = ()
    max_chars: Annotated[int, Meta(ge=3_000)] | None = None
    repeats: Repeats = None


class BestOfN(WithCriteria, frozen=True, kw_only=True):
    task: Problem
    n: Annotated[int, Meta(description="2 to 4 drafts.")] = 3
    context: str = ""


_TOOLS: dict[str, tuple[type[Arguments], str]] = {
    "compare": (
        Compare,
        "Have a second model score two candidates from 0 to 1, in both orders, and name the better or a tie. "
        "Include real tool output: claims earn nothing. It costs several model calls.",
    ),
    "select": (
        Select,
        "Have a second model rank several candidates. `ranking` holds their indexes, best first. "
        "The scores order them, and do not say that any is good enough. It costs many model calls.",
    ),
    "track": (Track, "Have a second model score, from 0 to 1, how surely the task was complete after each step."),
    "current_session": (
        CurrentSession,
        "Have a second model check this session's real calls, output and file changes against its task. "
        "Call it after your last check, before you say that you are done. If not `accepted`, see `findings`.",
    ),
    "best_of_n": (
        BestOfN,
        "Write n independent drafts for a task, rank them, and return the `best`, with whether it is `accepted`. "
        "The drafts see only `task` and `context`. It costs about 27 model calls at n = 3.",
    ),
}


def _runner(name: str) -> Callable[[Any, ToolCall], Awaitable[object]]:
    async def run(asked: Arguments, call: ToolCall) -> object:
        from dshw.judge import tool_handlers

        return await tool_handlers.answer(await getattr(tool_handlers, name)(asked, call), call)

    return run


def agent_tools(config: Config) -> Iterable[Tool[Any]]:
    if config.judge.models:
        for name, (arguments, description) in _TOOLS.items():
            yield Tool(f"verifier_{name}", description, arguments, _runner(name), _TIMEOUT_S)
