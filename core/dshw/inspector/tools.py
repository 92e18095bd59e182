"""Declares `dshw_debugger`, which lets the agent look at runs, its own included. `answers.py` runs it."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from dshw.extension.feature import Lazy
from dshw.extension.tools import Arguments, Tool
from dshw.settings import Config

Operation = Literal["sessions", "summary", "explain", "usage", "search", "waterfall", "watch", "browse", "diff"]
CallId = Annotated[int, Meta(ge=1, le=2**53)]
Short = Annotated[str, Meta(max_length=500)]

_DESCRIPTION = """\
Inspect agent runs from their logs and captured model calls. Read-only. Operations:
sessions: list this workspace's sessions. summary: status, tokens, cost, time and problems of one. \
explain: its errors, loops and cache misses, with causes and costs. usage: this workspace's tokens and cost, `by` day, \
model or session. search: find `text` in this workspace's sessions. \
waterfall: its turns, model calls and tool calls in order. watch: wait for its new rows. \
browse: list its captured model calls, or read one with `call`. diff: what changed from `call` to `other`.
A result with `next_offset` has more: pass that as `offset`."""


class DebuggerArguments(Arguments, frozen=True):
    op: Operation
    session: Annotated[Short, Meta(description="An id or its start. Default: this session.")] = ""
    filter: Annotated[Short, Meta(description="Such as is:failed, tool:bash, slower:5s, purpose:title, or text.")] = ""
    text: Annotated[Short, Meta(description="With search: literal text.")] = ""
    by: Literal["day", "month", "model", "provider", "workspace", "session"] = "day"
    since: Annotated[Short, Meta(description="With usage: 7d, today or 2026-12-01.")] = ""
    call: Annotated[CallId | None, Meta(description="The id of a captured call.")] = None
    other: CallId | None = None
    message: Annotated[int | None, Meta(description="With browse and call: read this message in full.")] = None
    after: Annotated[int, Meta(ge=-1, description="With watch: the `cursor` of the last result.")] = -1
    all_workspaces: Annotated[bool, Meta(description="With sessions, usage, search. Needs the user's approval.")] = (
        False
    )
    offset: Annotated[int, Meta(ge=0, le=2**31)] = 0


# The worker lists its tools at every start, and seldom needs the log reader that answers this one.
_ANSWER = Lazy("dshw.inspector.answers:answer")


def agent_tools(config: Config) -> list[Tool[Any]]:
    return [Tool("dshw_debugger", _DESCRIPTION, DebuggerArguments, _ANSWER, timeout_s=60, read_only=True)]
