"""Gives a message the fields that the harness and the provider demand, and keeps all that it said."""

import json

from dshw.sessions.dsh.loader.shapes import is_name
from dshw.sessions.dsh.rebuild import fixes as fix
from dshw.sessions.dsh.rebuild.fixes import Fixes
from dshw.sessions.dsh.upgrade import Json

OUR_SOURCE = {"kind": "plugin:dshw"}
UNKNOWN = "unknown"

_NEVER_IN_A_MESSAGE = frozenset({"tool-result", "tool-addition", "tool-removal"})


def text_message(id: str, role: str, source: Json, text: str) -> Json:
    return {"id": id, "role": role, "source": source, "content": [{"type": "text", "text": text}] if text else []}


def text_of(message: Json) -> str:
    return " ".join(block["text"] for block in message["content"] if block["type"] == "text")


def mended(message: object, role: str, seq: object, fixes: Fixes) -> Json | None:
    """Return a sound message in that role, or None if its content is lost. `seq` makes an id if it has none."""
    if not isinstance(message, dict) or not isinstance(written := message.get("content"), list | str):
        fixes.count(fix.BAD_MESSAGES)
        return None
    blocks = [{"type": "text", "text": written}] if isinstance(written, str) else written
    content = [sound for block in blocks if (sound := _block(block, role))]
    id = message["id"] if is_name(message.get("id")) else f"repaired-message-{seq}"
    whole = message | {"id": id, "role": role, "source": _source(message.get("source"), role), "content": content}
    if len(content) < len(blocks):
        fixes.count(fix.BAD_MESSAGES)
    elif whole != message:
        fixes.count(fix.MESSAGES)
    return whole


def call_block(id: object, name: object, arguments: object) -> Json:
    """Return the part of an answer that asks for a call. Its id is for `calls` to settle."""
    written = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    return {"type": "tool-call", "id": id, "name": name if is_name(name) else UNKNOWN, "arguments": written}


def _block(block: object, role: str) -> Json | None:
    if not isinstance(block, dict):
        return None
    kind = block.get("type")
    if isinstance(block.get("text"), str):
        return block if kind in ("text", "reasoning") else {"type": "text", "text": block["text"]}
    if kind == "tool-call" or "arguments" in block:
        return block | call_block(*map(block.get, ("id", "name", "arguments"))) if role == "assistant" else None
    if kind in ("image", "file") and not isinstance(block.get("attachment"), dict):
        return None
    is_sound = is_name(kind) and kind not in _NEVER_IN_A_MESSAGE and kind not in ("text", "reasoning")
    return block if is_sound and role != "system" else None


def _source(written: object, role: str) -> Json:
    source = written if isinstance(written, dict) else {}
    if role == "system":
        return source | {"kind": "system-prompt"}
    if role == "tool":
        return source | {"kind": "tool"}
    if role == "assistant":
        route = {key: UNKNOWN for key in ("provider", "model") if not is_name(source.get(key))}
        return source | {"kind": "model"} | route
    return source if is_name(source.get("kind")) and source["kind"] != "plugin" else OUR_SOURCE
