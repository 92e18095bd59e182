"""A logged message as the model was sent it, with every field kept, in the shape of the newest format."""

import re
from typing import Any

# How the newest format begins the messages that make up the bulk of a request.
_USUAL_OPENINGS = {
    "assistant/message": re.compile(rb'{"role":"assistant","content":\['),
    "tool/result": re.compile(rb'{"role":"tool","source":{[^{}]*},"toolCallId":"[^"]*","content":\[{"type":"text"'),
}


def is_as_sent(event_type: str, message: bytes) -> bool:
    """Whether `message_in` is sure to leave a message as it is, so that it need not be parsed."""
    opening = _USUAL_OPENINGS.get(event_type)
    return bool(opening and opening.match(message))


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
