"""What the harness's migration demands of each event of formats 0 to 2. Unlike format 4, these allow no other field.

A field that no release or plugin is known to get wrong is only `Any` here.
"""

import operator
from functools import reduce
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import UNSET, Meta, Struct

from dshw.sessions.dsh.loader.shapes import Count, Name, Positive


class _Optional(NamedTuple):
    shape: Any = Any


def _exact(*untyped: str, tag: Any = (None, None), **fields: Any) -> Any:
    """Return a struct with these fields and no others. `tag` is the field, and its value, that picks it in a union."""
    described = [
        (name, shape.shape, UNSET) if isinstance(shape, _Optional) else (name, shape)
        for name, shape in (dict.fromkeys(untyped, Any) | fields).items()
    ]
    tag_field, value = tag
    return msgspec.defstruct(
        value or "Exact", described, kw_only=True, forbid_unknown_fields=True, tag_field=tag_field, tag=value
    )


def _one_of(field: str, variants: dict[str, dict[str, Any]]) -> Any:
    return reduce(operator.or_, (_exact(tag=(field, value), **fields) for value, fields in variants.items()))


def _list(item: Any) -> Any:
    return list[item]


def _optional(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, _Optional())


def _required(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, Any)


_PLAIN_BLOCKS: dict[str, dict[str, Any]] = {
    "text": {"text": str},
    "reasoning": {"text": str},
    "image": {"attachment": dict},
    "file": {"attachment": dict},
    "tool-call": {"id": Name, "name": Name, "arguments": str},
}
_RESULT = {"toolCallId": Name, "content": _list(_one_of("type", _PLAIN_BLOCKS)), "isError": _Optional(bool)}
_BLOCKS = _list(_one_of("type", _PLAIN_BLOCKS | {"tool-result": _RESULT}))
_RELAY = {"form": Literal["relay"], "senderSessionId": Name}
_FORMS = Literal["instructions", "catalog", "snapshot", "notice", "relay", "recall"]
_SOURCE = _one_of(
    "kind",
    {
        "user": _optional("rpcId", "clientTimeZone"),
        "plugin": {"plugin": Name, "form": _Optional(_FORMS)}
        | _optional("sections", "summary", "compactionId", "sourceCommandId"),
        "model": {"provider": Name, "model": Name} | _optional("replayState"),
        "tool": {"callId": Name},
        "agent-instructions": {"form": Literal["instructions"], "changes": list}
        | _optional("baseline", "baselineIdentity"),
        "session-reference": _required("form", "version", "references"),
        "team-message": _required("teamId", "messageId", "senderId", "senderName"),
        "goal": _required("goalId", "revision", "round") | _optional("change"),
        "skill-invocation": _required("name", "form"),
        "skill-catalog": {"form": Literal["catalog"], "entries": list} | _optional("update"),
        "coordinator": _RELAY,
        "subagent-report": _RELAY,
        "agent-message": _RELAY,
        "subagent-settled": _required("form", "summary", "senderSessionId"),
        "webhook": _required("provider", "source", "deliveryId", "ruleId", "form", "summary"),
    },
)
_MESSAGE = _exact(id=Name, role=Literal["system", "user", "assistant"], content=_BLOCKS, source=_SOURCE)
_USAGE = _exact(
    inputTokens=Count,
    outputTokens=Count,
    **dict.fromkeys(("totalTokens", "cacheReadTokens", "cacheWriteTokens", "reasoningTokens"), _Optional(Count)),
)
_FAILURE = _exact(message=Name, code=Name, **_optional("status", "providerRetryAfterMs", "requestId"))
_ROUTE: dict[str, Any] = {"provider": Name, "model": Name}
_SETTINGS = _exact(
    config=_exact(**_ROUTE, maxTokens=_Optional(Positive), **_optional("reasoningEffort", "temperature", "stop")),
    adapterDefaults=_Optional(dict),
    system=_Optional(str),
    tools=_Optional(_list(_exact(name=Name, description=str, parameters=dict))),
)
_STEP: dict[str, Any] = {"turn": Count, "step": Count}
_DISPATCH = _required("rootCallId", "parentCallId", "subCallId", "arguments") | {"name": Name}
_SHADOW = _required("shadowedRange", "shadowedSeqs") | {"shadowedTokenCount": Count}
_TEAM: dict[str, Any] = {"version": Literal[1], "teamId": Name}
_DELEGATED = _Optional(Literal["delegation"])
_TODO = _exact(content=str, status=Literal["pending", "in_progress", "completed"])

DATA: dict[str, Any] = {
    "turn/start": _exact(turn=Count),
    "turn/end": _exact(turn=Count, reason=_exact(kind=Name, error=_Optional(_FAILURE), reason=_Optional(dict))),
    "step/start": _exact(**_STEP),
    "step/end": _exact(**_STEP),
    "user/message": _MESSAGE,
    "assistant/message": _exact(
        **_STEP, message=_MESSAGE, usage=_Optional(_USAGE), interrupted=_Optional(bool), stream=_Optional(list)
    ),
    "assistant/attempt": _exact(**_STEP, stream=list),
    "tool/call": _exact(**_STEP, callId=Name, name=Name, arguments=str),
    "tool/result": _exact(**_STEP, message=_MESSAGE, error=_Optional(_exact(name=Name, code=Name)), meta=_Optional()),
    "tool/code-dispatch-start": _exact(**_DISPATCH),
    "tool/code-dispatch": _exact(**_DISPATCH, isError=bool, content=_BLOCKS),
    "request/header": _exact("reason", header=_SETTINGS, startsSeries=_Optional()),
    "request/context": _exact(**_ROUTE, contextWindow=_Optional(Positive)),
    "llm/retry": _exact(
        *("retryId", "provider", "retry"),
        **_STEP,
        mode=Literal["normal", "always"],
        policyKey=Name,
        delayMs=Annotated[float, Meta(ge=0)],
        failure=_FAILURE,
        maxRetries=_Optional(Positive),
    ),
    "llm/retry-started": _exact("retryId", "retry", **_STEP),
    "agent/inbox/spliced": _exact("target", "start", inserted=_list(_MESSAGE), **_optional("removedCount", "outcome")),
    "agent-preset/selected": _exact(agentPreset=str),
    "approval/asked": _exact(id=Name, toolName=Name, callId=_Optional(Name), reason=_Optional(str)),
    "approval/decided": _exact(id=Name, outcome=Literal["allowed-once", "rejected", "cancelled", "unavailable"]),
    "approval/policy": _exact(policy=Literal["ask", "never"], source=_DELEGATED),
    "sandbox/mode": _exact(mode=Literal["read-only", "workspace-write", "danger-full-access"], source=_DELEGATED),
    "permission/preset": _exact(preset=Name),
    "plan/mode": _exact(active=bool),
    "model/selection": _exact(**_ROUTE, reasoningEffort=_Optional(Name)),
    "command/run": _exact("commandId", name=Name, source=_exact(kind=Literal["user"]), args=_Optional(str)),
    "command/done": _exact("commandId", kind=Literal["success", "error"], **_optional("text", "sourceEventSeq")),
    "compaction/start": _exact("compactionId", "turn", **_optional("sourceCommandId")),
    "compaction/end": _exact("compactionId", "turn", **_optional("sourceCommandId", "error")),
    "compaction/prune": _exact(**_SHADOW),
    "compaction/summary": _exact(
        "compactionId",
        **_SHADOW,
        **_ROUTE,
        summary=_BLOCKS,
        usage=_Optional(_USAGE),
        **_optional("sourceCommandId", "maxTokens", "rawOutput", "llmStreamCall"),
    ),
    "session/end-seed": _exact(inherited=_Optional()),
    "session/title": _exact(
        "messageSeqs",
        title=Name,
        source=_one_of("kind", {"fallback": {}, "user": {}, "provider": {"provider": Name} | _optional("model")}),
    ),
    "session/title-llm-request": _exact(
        "messageSeqs", titleProvider=Name, route=_exact(**_ROUTE), system=str, messages=list, maxTokens=Positive
    ),
    "session-log-deepseek/delivery-accepted": _exact("sessionId", "throughSeq", **_optional("sessionFormatVersion")),
    "subagent/descriptor": _exact(
        version=Literal[3],
        mode=Literal["one-shot", "continuable"],
        provider=Name,
        **_optional("label", "agentProvider", "agentModel", "agentReasoningEffort", "persona", "toolFilter"),
    ),
    "subagent/model-selection-policy": _exact(allowedModels=list),
    "todo/write": _exact(todos=_list(_TODO)),
    "feedback/record": _exact(text=Name),
    "goal/change": _exact(
        "kind",
        "operation",
        version=Literal[1],
        **_optional("goal", "roundsStarted", "createdAt", "updatedAt", "cleared", "clearedAt"),
    ),
    "schedule/change": _exact("operation", version=Literal[1], **_optional("schedule", "id", "acceptedAt")),
    "hook/invoked": _exact("turn", "point", "handlerId", dialect=Literal["claude-code", "codex"], matcher=_Optional()),
    "hook/result": _exact(
        "turn", "point", "handlerId", "decision", "durationMs", **_optional("exitCode", "stderrSummary")
    ),
    "team/member": _exact("member", **_TEAM),
    "team/task": _exact("task", **_TEAM),
    "team/message/queued": _exact("message", **_TEAM),
    "team/message/delivered": _exact("messageId", "targetId", **_TEAM),
    "tool-workflow/run-start": _exact("runId", "name"),
    "tool-workflow/run-end": _exact("runId", "stopReason"),
    "tool-workflow/agent-start": _exact("runId", "seq", "label", "childId", phase=_Optional()),
    "tool-workflow/agent-end": _exact("runId", "seq", "outcome"),
    "web/deepseek-search-llm-request": _exact("endpoint", "apiVersion", "body"),
}
FORMAT_2_ONLY = frozenset({"assistant/attempt", "feedback/message-put", "feedback/message-delete"})

_RUN: dict[str, Any] = _STEP | {"index": Count, "dt": list[int]}
_CHUNK_TYPES = Literal[
    "block-start", "text-delta", "reasoning-delta", "tool-call-delta", "block-end", "usage", "finish"
]


class _Chunk(Struct):
    type: _CHUNK_TYPES


class _ChunkEvent(Struct):
    turn: Count
    step: Count
    chunk: _Chunk


# Up to format 1, a stream's chunks are events: each by itself, or packed into a run.
DELTAS: dict[str, Any] = {
    "assistant/chunk": _ChunkEvent,
    "text-chunks": _exact(**_RUN, texts=list[str]),
    "reasoning-chunks": _exact(**_RUN, texts=list[str]),
    "tool-call-chunks": _exact(**_RUN, id=Name, args=list[str], name=_Optional(str)),
}
