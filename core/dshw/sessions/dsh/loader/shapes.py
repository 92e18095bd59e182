"""What the harness demands of each event of format 4, and no more. Text is skipped, so decoding is cheap."""

import operator
from functools import reduce
from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec
from msgspec import UNSET, Meta, Raw, Struct, UnsetType

Count = Annotated[int, Meta(ge=0, lt=2**53)]
Positive = Annotated[int, Meta(ge=1, lt=2**53)]
Name = Annotated[str, Meta(min_length=1)]
Pair = Annotated[list[Count], Meta(min_length=2, max_length=2)]  # as a tuple in a union, it crashes msgspec 0.23
Scalar = str | float | bool | None
NotAString = float | bool | None | list[Any] | dict[str, Any]
NotAnObject = Scalar | list[Any]
NotAList = Scalar | dict[str, Any]
# Format 4 retired the source kind `plugin` and the `tool-result` block. Only a developer message may change tools.
SourceKind = Annotated[str, Meta(pattern=r"(?s)^(?!plugin\Z).")]
BlockType = Annotated[str, Meta(pattern=r"^(?!tool-(?:result|addition|removal)\Z)")]

M = TypeVar("M")


class Shape(Struct, gc=False, rename="camel"):
    pass


class Header(Shape, forbid_unknown_fields=True):
    type: Literal["session"]
    version: Count
    id: Name
    created_at: Count
    is_seeded: bool
    delegation_depth: Count
    cwd: str | UnsetType = UNSET
    parent_session: str | UnsetType = UNSET
    origin: Literal["subagent"] | UnsetType = UNSET
    agent_preset: str | UnsetType = UNSET


# Messages


class Block(Shape):
    type: Any = None
    text: Raw = Raw()


class BlockOutline(Shape):
    """A block that is not in the context itself, so only its type matters."""

    type: BlockType | NotAString = None


Content = list[Block | str | float | bool | list[Any]]
Outlines = list[BlockOutline | NotAnObject] | NotAList


class AnswerBlock(Block):
    id: Any = None
    name: Any = UNSET
    arguments: Any = UNSET


class SystemBlock(Shape):
    type: Name
    text: Raw = Raw()


class DeveloperBlock(Shape):
    type: Any = None
    tool_name: Any = None
    tool: Any = UNSET


class Source(Shape):
    kind: SourceKind


class UserSource(Source):
    compaction_id: Any = None
    source_command_id: Any = UNSET


class SystemSource(Shape):
    kind: Literal["system-prompt"]


class Route(Shape):
    provider: Name
    model: Name


class ModelSource(Route):
    kind: Literal["model"]


class ToolSource(Shape):
    kind: Literal["tool"]
    call_id: Name


class UserMessage(Shape):
    id: Name
    role: Literal["user"]
    source: UserSource
    content: Content


class SystemMessage(Shape):
    id: Name
    role: Literal["system"]
    source: SystemSource
    content: list[SystemBlock]


class DeveloperMessage(Shape):
    id: Name
    role: Literal["developer"]
    source: Source
    content: list[DeveloperBlock | NotAnObject]


class AssistantMessage(Shape):
    id: Name
    role: Literal["assistant"]
    source: ModelSource
    content: list[AnswerBlock]


class ToolMessage(Shape):
    id: Name
    role: Literal["tool"]
    source: ToolSource
    tool_call_id: Name
    content: Content
    is_error: bool | UnsetType = UNSET


class QueuedMessage(Shape):
    source: Source
    id: Any = UNSET
    role: Annotated[str, Meta(pattern=r"^(?!developer\Z)")] | NotAString = None
    content: Outlines = None


class TitleSource(Shape):
    kind: Literal["dsh-session-title-llm"]


class TitleBlock(Shape):
    type: Literal["text"]


class TitleMessage(Shape):
    role: Literal["user"]
    source: TitleSource
    content: tuple[TitleBlock]


# The `data` of events


class InTurn(Shape):
    turn: int


class InStep(InTurn):
    step: int


class System(InStep):
    message: SystemMessage


class Developer(InStep):
    message: DeveloperMessage
    header_seq: Count | UnsetType = UNSET


class Chunk(Shape):
    block_type: BlockType | NotAString = None
    block: BlockOutline | NotAnObject = None


class StreamRecord(Shape):
    chunk: Chunk | NotAnObject = None


class Attempt(InStep):
    stream: list[StreamRecord | NotAnObject]


class Usage(Shape):
    input_tokens: float | bool | None
    output_tokens: float | bool | None
    cache_read_tokens: float | bool | None = None
    cache_write_tokens: float | bool | None = None


class Answer(Attempt):
    message: AssistantMessage
    usage: Usage | None = None


class Call(InStep):
    call_id: Name
    name: Any = UNSET
    arguments: Any = UNSET


class Result(InStep):
    message: ToolMessage
    error: Raw = Raw()
    meta: Raw = Raw()


class Dispatch(Shape):
    sub_call_id: Name
    root_call_id: Name
    parent_call_id: Name
    name: Any = UNSET
    arguments: Any = UNSET


class DispatchEnd(Dispatch):
    content: Outlines = None


class Config(Route):
    reasoning_effort: Name | UnsetType = UNSET
    max_tokens: Any = UNSET


class Tool(Shape):
    defer_loading: bool = True


class Settings(Shape):
    config: Config
    tools: Annotated[list[Tool | NotAnObject], Meta(min_length=1)] | NotAList = None
    adapter_defaults: Annotated[dict[Literal["reasoningEffort", "maxTokens"], bool], Meta(min_length=1)] = {}
    system: Any = UNSET


class RequestHeader(Shape):
    header: Settings
    reason: Literal["initial", "resume", "change", "series"]
    starts_series: bool = True


class RequestContext(Shape):
    context_window: Any = UNSET


class RetryStart(InStep):
    retry_id: Name
    retry: Count


class Retry(RetryStart):
    provider: Any = None
    policy_key: Any = UNSET


class Kind(Shape):
    kind: Any = None


class Title(Shape):
    message_seqs: list[Count]
    source: Kind
    title: Any = UNSET


class TitleRequest(Shape):
    message_seqs: Annotated[list[Count], Meta(min_length=1)]
    messages: tuple[TitleMessage]


class Inbox(Shape):
    target: Literal["next-turn", "next-step"]
    start: Count
    inserted: list[QueuedMessage]
    removed_count: Count | None = None


class Command(Shape):
    command_id: Name


class CommandEnd(Command):
    kind: Any = None
    source_event_seq: Count | UnsetType = UNSET


class Compaction(Shape, kw_only=True):
    compaction_id: Name
    source_command_id: Any = UNSET


class CompactionEdge(Compaction, kw_only=True):
    turn: Count | None
    error: Any = UNSET


class Range(Shape):
    start: Count
    end: Count


class Prune(Shape):
    shadowed_range: Range
    shadowed_seqs: list[int]


class Summary(Prune):
    compaction_id: Name
    source_command_id: Any = UNSET
    summary: Outlines = None
    raw_output: Outlines = None


class EndSeed(Shape):
    inherited: Any = None


class Delivery(Shape):
    session_format_version: Count = 0
    through_seq: Any = None
    session_id: Any = None


class Catalog(Shape):
    """Loose, because what a fork inherited is not checked."""

    version: Any = None
    child_id: Any = None
    child_created_at: Any = None
    mode: Any = None
    label: Any = UNSET


class OffloadTarget(Shape, forbid_unknown_fields=True):
    seq: Count
    image_indexes: Annotated[list[Count], Meta(min_length=1)]


class Offload(Shape, forbid_unknown_fields=True):
    targets: Annotated[list[OffloadTarget], Meta(min_length=1)]


# Envelopes


class Replace(Shape, forbid_unknown_fields=True):
    op: Literal["replace"]
    start_seq: Count
    end_seq: Count


class Row(Shape, Generic[M], forbid_unknown_fields=True, tag_field="type", kw_only=True):
    seq: Count
    time: Annotated[int, Meta(gt=-(2**53), lt=2**53)]
    data: M
    ignorable: bool = False


class SurfaceRow(Row[M], kw_only=True):
    """An event that puts a message into the model's context."""

    surface_op: Literal["append"] | Replace
    source_event_seqs: Annotated[list[Count | Pair], Meta(min_length=1)] | UnsetType = UNSET


_ON_SURFACE: dict[str, Any] = {
    "system/message": System,
    "developer/message": Developer,
    "user/message": UserMessage,
    "assistant/message": Answer,
    "tool/result": Result,
}
_OFF_SURFACE: dict[str, Any] = {
    "turn/start": InTurn,
    "turn/end": InTurn,
    "step/start": InStep,
    "step/end": InStep,
    "assistant/attempt": Attempt,
    "tool/call": Call,
    "tool/ptc-dispatch-start": Dispatch,
    "tool/ptc-dispatch": DispatchEnd,
    "request/header": RequestHeader,
    "request/context": RequestContext,
    "llm/retry": Retry,
    "llm/retry-started": RetryStart,
    "session/title": Title,
    "session/title-llm-request": TitleRequest,
    "session/end-seed": EndSeed,
    "agent/inbox/spliced": Inbox,
    "command/run": Command,
    "command/done": CommandEnd,
    "compaction/start": CompactionEdge,
    "compaction/summary": Summary,
    "compaction/end": CompactionEdge,
    "compaction/prune": Prune,
    "session-log-deepseek/delivery-accepted": Delivery,
    "subagent/catalog": Catalog,
    "image/offload": Offload,
}
_UNCHECKED = (
    *("agent-preset/selected", "approval/asked", "approval/decided", "approval/policy", "deliverables/presented"),
    *("feedback/message-delete", "feedback/message-put", "feedback/record", "goal/change", "hook/invoked"),
    *("hook/result", "job/registered", "job/settled", "model/selection", "permission/preset", "plan/mode"),
    *("sandbox/mode", "schedule/change", "subagent/descriptor", "subagent/model-selection-policy", "team/member"),
    *("team/message/delivered", "team/message/queued", "team/task", "todo/write", "tool-workflow/agent-end"),
    *("tool-workflow/agent-start", "tool-workflow/run-end", "tool-workflow/run-start", "workspace/changes"),
    *("web/deepseek-search-llm-request", "working-directory/change"),
)

TYPE_NAMES: dict[type, str] = {
    msgspec.defstruct(name, [("data", data)], bases=(base,), tag=name, kw_only=True): name
    for base, table in ((SurfaceRow, _ON_SURFACE), (Row, _OFF_SURFACE), (Row, dict.fromkeys(_UNCHECKED, Raw)))
    for name, data in table.items()
}
KNOWN_TYPES = frozenset(TYPE_NAMES.values())
ROWS: "msgspec.json.Decoder[Row[Any]]" = msgspec.json.Decoder(reduce(operator.or_, TYPE_NAMES))


def is_name(value: object) -> bool:
    return isinstance(value, str) and value != ""


def is_count(value: object) -> bool:
    return type(value) is int and value >= 0
