"""The shapes that logs have on disk, in every format, each with the way to lift it into the event model.

A field without a default is one whose absence is a fault. To support a new event type, describe its
`data` in a `Payload` class and name it in `PAYLOADS`.
"""

from dshw.sessions.dsh.wire import conversation, model_calls, tool_calls
from dshw.sessions.dsh.wire.base import Context, Count, Payload, Replace, SessionHeader, Stamp, Time
from dshw.sessions.dsh.wire.model_calls import RunLine

__all__ = [
    "BOOKKEEPING",
    "ORIGIN",
    "PAYLOADS",
    "SYSTEM_PROMPT",
    "Context",
    "Count",
    "Payload",
    "Replace",
    "RunLine",
    "SessionHeader",
    "Stamp",
    "Time",
]

# dshw's own events, which the harness is told to ignore.
ORIGIN = "plugin:dshw/origin"
SYSTEM_PROMPT = "plugin:dshw/system-prompt"

PAYLOADS: dict[str, type[Payload]] = {
    "turn/start": conversation.TurnStart,
    "turn/end": conversation.TurnEnd,
    "step/start": conversation.StepStart,
    "step/end": conversation.StepEnd,
    "user/message": conversation.UserMessage,
    "system/message": conversation.SystemMessage,
    "developer/message": conversation.DeveloperMessage,
    "request/header": conversation.RequestHeader,
    "request/context": conversation.RequestContext,
    "assistant/message": model_calls.Answer,
    "assistant/attempt": model_calls.FailedAttempt,
    "assistant/chunk": model_calls.ChunkLine,
    "text-chunks": model_calls.RunLine,
    "reasoning-chunks": model_calls.RunLine,
    "tool-call-chunks": model_calls.RunLine,
    "llm/retry": model_calls.Retry,
    "llm/retry-started": model_calls.RetryStarted,
    "tool/call": tool_calls.ToolCall,
    "tool/result": tool_calls.ToolResult,
    "tool/ptc-dispatch-start": tool_calls.NestedCall,
    "tool/ptc-dispatch": tool_calls.NestedResult,
    "tool/code-dispatch-start": tool_calls.NestedCall,
    "tool/code-dispatch": tool_calls.NestedResult,
    "job/registered": tool_calls.JobStarted,
    "job/settled": tool_calls.JobEnded,
    "approval/asked": tool_calls.ApprovalAsked,
    "approval/decided": tool_calls.ApprovalDecided,
    "compaction/start": model_calls.CompactionStart,
    "compaction/summary": model_calls.CompactionSummary,
    "compaction/end": model_calls.CompactionEnd,
    "goal/change": conversation.GoalChange,
    "session/title": conversation.Title,
    "session/title-llm-request": model_calls.TitleRequest,
    "web/deepseek-search-llm-request": model_calls.SearchRequest,
    "session/end-seed": conversation.EndSeed,
    "agent-preset/selected": conversation.PresetSelected,
    ORIGIN: conversation.Copied,
    SYSTEM_PROMPT: conversation.SystemPromptChosen,
    "subagent/descriptor": conversation.SubagentLabel,
    "subagent/catalog": conversation.SubagentStarted,
    "tool-workflow/agent-start": conversation.SubagentStarted,
}

# The other types that harness 0.2.1 knows. Any further one stops it from loading a log, unless marked ignorable.
BOOKKEEPING = frozenset(
    {
        *("agent/inbox/spliced", "approval/policy", "command/done", "command/run"),
        *("compaction/prune", "deliverables/presented", "feedback/message-delete", "feedback/message-put"),
        *("feedback/record", "hook/invoked", "hook/result", "image/offload", "model/selection"),
        *("permission/preset", "plan/mode", "sandbox/mode", "schedule/change"),
        *("session-log-deepseek/delivery-accepted", "subagent/model-selection-policy", "team/member"),
        *("team/message/delivered", "team/message/queued", "team/task", "todo/write", "tool-workflow/agent-end"),
        *("tool-workflow/run-end", "tool-workflow/run-start"),
        *("working-directory/change", "workspace/changes"),
    }
)
