"""Respells one event of an older format as format 4 has it. Seqs stay as they are.

Each change goes by the shape of the event and not by the log's format number, which damage may have taken. What
does not have the old shape is left alone, for the caller to refuse or mend.
"""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

PACKED_RUNS = frozenset({"text-chunks", "reasoning-chunks", "tool-call-chunks"})

_PROMPT_PLUGIN = "@deepseek-ai/dsh-system-prompt"
_RENAMED_PLUGINS = {
    _PROMPT_PLUGIN: "runtime-context",
    "compact": "compact-checkpoint",
    "dsh-compaction-basic": "compact-basic",
    "tools-code-mode": "ptc-mode",
    "tools-ptc": "ptc-mode",
}
_PLUGINS_WITH_A_KIND = frozenset(
    (
        *("agent-instructions", "agent-message", "coordinator", "cordis-host-runner", "dsh-session-title-llm", "goal"),
        *("hooks-claude-code", "hooks-codex", "model-selection", "plan-mode", "repeat-tool-reminder", "schedule"),
        *("session-reference", "skill-catalog", "skill-invocation", "subagent-report", "subagent-settled"),
        *("team-message", "time-context", "tmux-context", "tool-cordis", "tool-goal", "tool-jobs", "user-approval"),
        "webhook",
    )
)
_RENAMED_TYPES = {"tool/code-dispatch-start": "tool/ptc-dispatch-start", "tool/code-dispatch": "tool/ptc-dispatch"}
_PRERELEASE_TYPES = {f"compact/{edge}": f"compaction/{edge}" for edge in ("start", "summary", "end", "prune")}


def to_format_4(record: Json) -> None:
    """Change an event in place. Streams and system prompts span several events, and are the caller's to gather."""
    kind = record["type"] = _RENAMED_TYPES.get(record["type"], record["type"])
    match record.get("surfaceOp"):
        case {"op": op, "start": start, "end": end}:
            record["surfaceOp"] = {"op": op, "startSeq": start, "endSeq": end}
    if not isinstance(data := record.get("data"), dict):
        return
    for message in _messages_in(data):
        _name_producer(message)
    match kind, data:
        case "tool/result", {"message": {"content": [{"type": "tool-result"} as wrapper]} as message}:
            kept = {key: wrapper[key] for key in ("toolCallId", "content", "isError") if key in wrapper}
            role = "tool" if message.get("role") == "user" else message.get("role")
            data["message"] = {"role": role, "id": message.get("id"), "source": message.get("source"), **kept}
        case "agent-preset/selected", {"agentPreset": preset}:
            data["agentPreset"] = preset_name(preset)


def settings_to_format_4(settings: Json) -> object:
    """Change the `header` of a request in place, and return the system prompt that it held, if it held one."""
    for optional in ("tools", "adapterDefaults"):
        if settings.get(optional) in ([], {}):
            del settings[optional]
    return settings.pop("system", None)


def preset_name(old: object) -> object:
    return "ptc" if old == "code" else old


class Prerelease:
    """Respells the events of builds from before the first release, which also called their logs format 0."""

    def __init__(self) -> None:
        self._compaction: object = None

    def respell(self, record: Json) -> None:
        kind = record["type"] = _PRERELEASE_TYPES.get(record["type"], record["type"])
        if not isinstance(data := record.get("data"), dict):
            return
        id = f"legacy-message:{_replaced(record)}"
        match kind, data:
            case "steering/message", _:
                data.pop("turn", None)
                record |= {"type": "user/message", "data": data.get("message") or {"id": id, "role": "user", **data}}
            case "user/message", {"source": {"plugin": "compact"} as source} if self._compaction:
                source.setdefault("compactionId", self._compaction)
            case "assistant/message", {"content": _, "provenance": dict()}:
                source = data.pop("provenance") | {"kind": "model"}
                data["message"] = {"id": id, "role": "assistant", "content": data.pop("content"), "source": source}
            case "tool/result", {"callId": _, "content": _, "isError": _}:
                source = {"kind": "tool", "callId": data.pop("callId")}
                result = {
                    "toolCallId": source["callId"],
                    "content": data.pop("content"),
                    "isError": data.pop("isError"),
                }
                content = [{"type": "tool-result", **result}]
                data["message"] = {"id": id, "role": "user", "content": content, "source": source}
            case "turn/start", _:
                data.pop("trigger", None)
            case "turn/end", {"reason": dict(reason)}:
                data["reason"] = _turn_ending(reason)
            case "request/header", {"header": dict(settings)}:
                settings.pop("messagePrefix", None)
            case "llm/retry", _:
                data.setdefault("retryId", f"legacy-retry:{data.get('turn')}:{data.get('step')}")
            case "compaction/start", _:
                self._compaction = data.setdefault("compactionId", f"legacy-compaction:{record.get('seq')}")
            case (("compaction/summary" | "compaction/end"), _) if self._compaction:
                data.setdefault("compactionId", self._compaction)
        if kind == "user/message" and data.keys().isdisjoint(("id", "role")):
            data |= {"id": id, "role": "user"}


def _messages_in(data: Json) -> Iterator[Json]:
    listed = data.get("inserted", data.get("messages"))
    for message in (data, data.get("message"), *(listed if isinstance(listed, list) else ())):
        if isinstance(message, dict):
            yield message


def _name_producer(message: Json) -> None:
    source: Any = message.get("source")
    match source:
        case {"kind": "plugin", "plugin": str(plugin)}:
            del source["plugin"]
            if plugin == _PROMPT_PLUGIN and message.get("role") == "system":
                source["kind"] = "system-prompt"
            elif plugin in _PLUGINS_WITH_A_KIND:
                source["kind"] = plugin
            else:
                source["kind"] = _RENAMED_PLUGINS.get(plugin, f"plugin:{plugin}")


def _replaced(record: Json) -> object:
    """Return the seq that names an event's message. A pruned result is the same message as the one that it replaces."""
    match record:
        case {"type": "tool/result", "surfaceOp": {"start": seq}}:
            return seq
    return record.get("seq")


def _turn_ending(reason: Json) -> Json:
    match reason:
        case {"kind": "disposed"}:
            return {"kind": "aborted", "reason": reason}
        case {"kind": "aborted"}:
            return {"reason": {"kind": "legacy"}} | reason
        case {"kind": "error", "step": _}:
            failure = {"message": reason.get("message"), "code": reason.get("code", "UNKNOWN")}
            return {"kind": "error", "error": reason.get("failure", failure)}
    return reason
