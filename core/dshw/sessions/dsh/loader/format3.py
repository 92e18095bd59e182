"""The harness converts a log of format 3 before it applies its rules. This does as much of that as they depend on."""

from typing import Any

from dshw.sessions.dsh.loader.refusal import invalid_field

VERSION = 3

_PROMPT_PLUGIN = "@deepseek-ai/dsh-system-prompt"
_KIND_BY_PLUGIN = {"compact": "compact-checkpoint", "dsh-session-title-llm": "dsh-session-title-llm"}


def convert(kind: object, data: object) -> None:
    """Change the `data` of an event of type `kind` into format 4, in place."""
    if not isinstance(data, dict):
        return
    listed = data.get("inserted", data.get("messages"))
    for message in (data, data.get("message"), *(listed if isinstance(listed, list) else ())):
        match message:
            case {"role": "system", "source": {"kind": "plugin", "plugin": plugin} as source} if (
                plugin == _PROMPT_PLUGIN
            ):
                source["kind"] = "system-prompt"
            case {"source": {"kind": "plugin", "plugin": str(plugin)} as source}:
                source["kind"] = _KIND_BY_PLUGIN.get(plugin, f"plugin:{plugin}")
    if kind == "tool/result":
        _unwrap_result(data)


def _unwrap_result(data: dict[str, Any]) -> None:
    match data.get("message"):
        case {"role": "user", "content": [{"type": "tool-result"} as wrapper], **rest}:
            data["message"] = {**wrapper, "role": "tool", "id": rest.get("id"), "source": rest.get("source")}
        case {"role": "user"}:
            raise invalid_field("data.message.content")
