"""The events in a run at which a feature can step in, and the results that its hooks can return."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar, runtime_checkable

from msgspec import Struct

from dshw.settings import Config
from dshw.settings.guard import Ruling

AskBridge = Callable[[str, dict[str, Any]], Awaitable[Any]]  # calls a function in `bridge/callbacks.mjs`
TellBridge = Callable[[str, object], None]  # calls one of the listeners in `bridge/main.mjs`, from any thread
Handler = Callable[[dict[str, Any]], object]
ApprovalOutcome = Literal["approved", "rejected", "cancelled", "unanswered"]

_WILDCARD = re.compile(r"\?|\[!?\]?[^\]]*\]")
_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}


class HookEvent(Struct, frozen=True, kw_only=True):
    """What every event says about the run. A subclass's tag is the name by which the bridge knows that event."""

    session: str | None = None
    parent: str | None = None  # of a subagent or a fork
    subagent: bool = False
    workspace: str | None = None
    turn: int | None = None
    step: int | None = None
    prompt: str = ""  # the start of the user's latest message
    prompt_id: str = ""
    task_id: str = ""  # of the latest message from the user or a teammate
    tool: str = ""
    call_id: str | None = None
    time_ms: int | None = None  # set if the bridge reports the event afterwards


class OfferedTool(Struct, frozen=True):
    """A tool that the model is offered."""

    name: str
    description: str = ""
    chars: int = 0  # of its whole schema


class PromptSent(HookEvent, frozen=True, kw_only=True, tag="prompt"):
    """The user has sent a prompt that the model has not seen yet, or a rerun begins.

    A result may set `hide` and `notices`.
    """

    tools: tuple[OfferedTool, ...]
    first: bool  # the session has sent no request yet, and is no rerun
    hidden: tuple[str, ...] | None = None  # the tools hidden since the previous prompt, if this harness saw it
    sources: tuple[str, ...] = ()  # if `hidden` is unknown: the sessions that dshw copied it from, nearest first


class BeforeTool(HookEvent, frozen=True, kw_only=True, tag="before_tool"):
    """A tool call is about to run. A result may set `decision`, `reason`, `code` and `question`."""

    arguments: Any = None
    cwd: str | None = None


class AfterTool(HookEvent, frozen=True, kw_only=True, tag="after_tool"):
    """A tool call has returned, unless it is nested in `run_code`. A result may set `output` and `notices`."""

    arguments: Any = None
    output: str
    failed: bool
    rewritable: bool  # it is all text, and no other plugin has rewritten it


class BeforeStop(HookEvent, frozen=True, kw_only=True, tag="stop"):
    """The turn is about to end. A result may set `notices`, which make it go on, and `remark`."""

    planning: bool = False
    subagents: int = 0  # how many are running
    goal_paused: bool = False


class ApprovalAnswered(HookEvent, frozen=True, kw_only=True, tag="asked"):
    """A hook's `ask` has been answered, or nobody could answer it."""

    outcome: ApprovalOutcome
    runs: bool


class FallbackDecided(HookEvent, frozen=True, kw_only=True, tag="fallback"):
    """The bridge had to decide about a call without the worker."""

    decision: Ruling
    rule: str | None = None
    why: str
    command: str


class HookResult(Struct, frozen=True, kw_only=True):
    """What a hook asks the bridge to do. The defaults change nothing."""

    decision: Ruling = "allow"
    reason: str = ""  # for the agent, if the call does not run
    code: str = ""  # of a denial, for programs that read the log
    question: str = ""  # for the user
    output: str | None = None  # in place of the tool's
    hide: tuple[str, ...] = ()  # tools that the model is not offered
    notices: tuple[str, ...] = ()  # messages to the model
    remark: str = ""  # to the user, in the conversation


def strictness(decision: Ruling) -> int:
    return _STRICTNESS[decision]


def merge_results(results: Iterable[HookResult]) -> HookResult:
    """Merge several hooks' results. The strictest decision wins, and the other fields are added together."""
    every = [*results, HookResult()]
    strictest = max(every, key=lambda each: strictness(each.decision))
    return HookResult(
        decision=strictest.decision,
        reason=strictest.reason,
        code=strictest.code,
        question="\n".join(each.question for each in every if each.decision == "ask"),
        output=next((each.output for each in every if each.output is not None), None),
        hide=tuple(name for each in every for name in each.hide),
        notices=tuple(notice for each in every for notice in each.notices),
        remark="\n".join(each.remark for each in every if each.remark),
    )


M = TypeVar("M", bound=HookEvent)


@dataclass(frozen=True)
class Hook(Generic[M]):
    """A function to run at one kind of event.

    `run` should finish within `timeout_s`. The bridge gives up on it a little later, and it is then cancelled.
    """

    event: type[M]
    run: Callable[[M, AskBridge], Awaitable[HookResult | None]]
    tools: tuple[str, ...] = ("*",)  # names, in which `*` stands for anything
    timeout_s: float = 0


class HookProvider(Protocol):
    """Supplies one feature's hooks. It lives as long as the worker."""

    def hooks(self, config: Config) -> Iterable[Hook[Any]]:
        """Return the hooks that these settings switch on. Called again whenever the settings change."""

    def is_stale(self) -> bool:
        """Whether `hooks` should be called again, because one of the feature's own files has changed."""

    def close(self) -> None: ...


@runtime_checkable
class BridgeConfigurer(Protocol):
    """A `HookProvider` that has settings for its own part of the bridge."""

    def bridge_settings(self, warnings: Sequence[str]) -> Mapping[str, object]:
        """Return them. Called after each `hooks`, with what the user should be told about the settings file."""


@runtime_checkable
class BridgePeer(Protocol):
    """A `HookProvider` that exchanges messages of its own with its part of the bridge."""

    def connect(self, config: Config, tell: TellBridge) -> Mapping[str, Handler]:
        """Return a handler for each method that the bridge may call. Called once, before `hooks`.

        The handler of a notification must not block. That of a request runs in a thread, and returns the answer.
        """


def tool_pattern(names: Iterable[str]) -> str:
    """Return a regular expression for these tool names that means the same in Python and in JavaScript.

    A name may be a glob. Each wildcard is widened to `*`, so the pattern may match too much but never too little.
    """

    def translate(character: str) -> str:
        if character == "*":
            return ".*"
        return "\\" + character if character in "\\^$.|?+()[]{}" else character

    alternatives = sorted({"".join(map(translate, _WILDCARD.sub("*", name))) for name in names})
    return f"^(?:{'|'.join(alternatives)})$"
