"""A logged message as the model was sent it, with every field kept, in the shape of the newest format."""

from typing import Any


def message_in(record: dict[str, Any]) -> dict[str, Any] | None:
    data = record.get("data")
    message = data.get("message", data) if isinstance(data, dict) else None
    if not isinstance(message, dict) or not isinstance(content := message.get("content"), list):
        return None
    if record.get("type") != "tool/result":
        return {"role": str(record.get("type")).partition("/")[0]} | message
    if content and isinstance(wrapper := content[0], dict) and wrapper.get("type") == "tool-result":  # up to format 3
        message = message | {name: wrapper[name] for name in ("content", "toolCallId", "isError") if name in wrapper}
    return message | {"role": "tool"}
