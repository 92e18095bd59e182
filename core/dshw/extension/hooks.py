"""The moments of a run at which a feature can step in, and what it can answer."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

from msgspec import Struct

from dshw.settings import Config
from dshw.settings.guard import Ruling

AskBridge = Callable[[str, dict[str, Any]], Awaitable[Any]]  # runs one of those in `bridge/callbacks.mjs`
Outcome = Literal["approved", "rejected", "cancelled", "unanswered"]

_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}


class HookEvent(Struct, frozen=True, kw_only=True):
    """Where a run stands. Each subclass is a seam, and its tag is the name that the bridge knows it by."""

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
    time_ms: int | None = None  # given if it is told after the event


class Described(Struct, frozen=True):
    name: str
    description: str = ""
    chars: int = 0  # of its whole schema


class Prompted(HookEvent, frozen=True, kw_only=True, tag="prompt"):
    """The user has spoken, and the model has yet to hear it. Takes `hide` and `notices`."""

    tools: tuple[Described, ...]
    first: bool  # the session has sent no request yet
    hidden: tuple[str, ...] | None = None  # since the prompt before, if this harness saw that one


class BeforeTool(HookEvent, frozen=True, kw_only=True, tag="before_tool"):
    """Takes `decision`, `reason`, `code` and `question`."""

    arguments: Any = None
    cwd: str | None = None


class AfterTool(HookEvent, frozen=True, kw_only=True, tag="after_tool"):
    """Takes `output` and `notices`. Calls nested in `run_code` do not come here."""

    arguments: Any = None
    output: str
    failed: bool
    rewritable: bool  # it is all text, and no other plugin has rewritten it


class Stopping(HookEvent, frozen=True, kw_only=True, tag="stop"):
    """The turn is about to end. Takes `notices`, which make it go on, and `remark`."""

    planning: bool = False
    subagents: int = 0  # that are running
    goal_paused: bool = False


class Asked(HookEvent, frozen=True, kw_only=True, tag="asked"):
    """What came of an `ask`."""

    outcome: Outcome
    runs: bool


class FellBack(HookEvent, frozen=True, kw_only=True, tag="fallback"):
    """The bridge had to rule on a call by itself."""

    decision: Ruling
    rule: str | None = None
    why: str
    command: str


class HookResult(Struct, frozen=True, kw_only=True):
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


def combined(reactions: Iterable[HookResult]) -> HookResult:
    """The strictest decision wins, and the rest adds up."""
    every = [*reactions, HookResult()]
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
    """`run` keeps to `timeout_s` by itself. The bridge gives up on it a little later, and it is then cancelled."""

    moment: type[M]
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


def tool_pattern(names: Iterable[str]) -> str:
    """A regular expression for those tools that means the same to Python and to JavaScript."""

    def literal(character: str) -> str:
        return "\\" + character if character in "\\^$.|?+()[]{}" else ".*" if character == "*" else character

    return f"^(?:{'|'.join(sorted({''.join(map(literal, name)) for name in names}))})$"
