"""The four `jev_*` tools, under the names that dsh-jev gave them."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta

from dshw.extension.tools import Arguments, Tool, ToolCall
from dshw.settings import Config

TIMEOUT_S = 60

State = Annotated[str, Meta(max_length=50_000, description="The material to judge. The model sees nothing else.")]
Text = Annotated[str, Meta(min_length=1, max_length=4_000)]


class Asked(Arguments, frozen=True):
    type: Annotated[Literal["noul", "choice", "score"], Meta(description="noul is yes or no.")]
    question: Text
    options: Annotated[tuple[Text, ...], Meta(max_length=20, description="For a score: its levels, lowest first.")] = ()

    def __post_init__(self) -> None:
        if self.type != "noul" and not 2 <= len(set(self.options)) == len(self.options):
            raise ValueError(f"a {self.type} needs two or more options, all different")


class Ask(Arguments, frozen=True):
    state: State
    questions: Annotated[tuple[Asked, ...], Meta(min_length=1, max_length=50)]


class Rank(Arguments, frozen=True):
    criterion: Annotated[Text, Meta(description="What makes a candidate good.")]
    candidates: Annotated[tuple[Text, ...], Meta(min_length=1, max_length=50)]


class Check(Arguments, frozen=True):
    state: State
    claim: Text


_TOOLS: dict[str, tuple[type[Arguments], str]] = {
    "ask": (
        Ask,
        "Put yes/no, choice or score questions about a text to a fast decision model, and get probabilities. "
        "Quote each item in its own question. An answer can be `unknown`, which is neither yes nor no.",
    ),
    "rank": (Rank, "Have a fast decision model score up to 50 candidates from 0 to 2 and list them, best first."),
    "check": (Check, "Have a fast decision model say whether a claim about a text `holds`, `fails` or is `undecided`."),
    "stats": (Arguments, "Count what dshw's guard has checked, stopped and spent in this session."),
}


def _runner(name: str) -> Callable[[Any, ToolCall], Awaitable[object]]:
    async def run(asked: Arguments, call: ToolCall) -> object:
        from dshw.guard import tool_handlers

        return await getattr(tool_handlers, name)(asked, call)

    return run


def agent_tools(config: Config) -> Iterable[Tool[Any]]:
    if "jev_tools" in config.guard.features:
        for name, (arguments, description) in _TOOLS.items():
            yield Tool(f"jev_{name}", description, arguments, _runner(name), TIMEOUT_S, read_only=True)
