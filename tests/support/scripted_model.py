"""A scripted stand-in for the DeepSeek API. Loopback only, standard library only.

It speaks both dialects the harness has used: chat completions (releases up to
0.1.5) and Messages (0.2.1). Give it replies for a prompt with `on()`. The first
session whose request contains that prompt then receives them, one per request.
"""

from __future__ import annotations

import json
import random
import re
import threading
import time
import uuid
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal

Json = dict[str, Any]
Purpose = Literal["step", "title", "compaction", "aside"]
CACHE_BLOCK = 64


@dataclass(frozen=True)
class Call:
    """One tool call. Arguments the tool's schema does not list are left out."""

    name: str
    arguments: Json


@dataclass(frozen=True)
class Reply:
    """One model response, or one way for it to fail."""

    text: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    ttft: float | None = None  # seconds before the first token; None picks 0.25-1.1
    status: int = 200  # anything else is sent as an HTTP error with `text` as message
    ending: Literal["normal", "max-tokens", "drop", "hang"] = "normal"


@dataclass(frozen=True)
class Usage:
    input: int  # prompt tokens that missed the cache
    cache_read: int
    output: int  # includes reasoning
    reasoning: int


@dataclass
class Exchange:
    """What the server received, and the usage it reported for a finished reply."""

    session_id: str
    purpose: Purpose
    request: Json
    status: int
    usage: Usage | None = None


def _tokens(text: str) -> int:
    return (len(text.encode("utf-8", "replace")) + 3) // 4


def _shared_start(a: str, b: str) -> str:
    """By halving, since going through each character would add a fifth to the time of a long run."""
    return a[: bisect_left(range(len(a)), True, key=lambda last: not b.startswith(a[: last + 1]))]


def _pieces(text: str) -> list[str]:
    return re.findall(r"\s*\S{1,7}|\s+", text)


def _user_texts(request: Json) -> Iterator[str]:
    for message in reversed(request.get("messages", [])):
        if message["role"] != "user":
            continue
        content = message["content"]
        if isinstance(content, str):
            yield content
        else:
            yield from (b["text"] for b in reversed(content) if b.get("type") == "text")


def _blocks(reply: Reply, request: Json) -> Iterator[tuple[str, str, str, str]]:
    """Yield (kind, body, call id, tool name) in stream order."""
    if reply.reasoning:
        yield "thinking", reply.reasoning, "", ""
    if reply.text:
        yield "text", reply.text, "", ""
    tools = [tool.get("function", tool) for tool in request.get("tools") or []]
    schemas = {t["name"]: t.get("parameters") or t.get("input_schema") for t in tools}
    for index, call in enumerate(reply.calls):
        known = (schemas.get(call.name) or {}).get("properties", call.arguments)
        body = json.dumps({k: v for k, v in call.arguments.items() if k in known}, ensure_ascii=False)
        yield "tool_use", body, f"call_{index:02d}_{uuid.uuid4().hex[:24]}", call.name


def _messages_events(reply: Reply, request: Json, usage: Usage) -> Iterator[Json]:
    counts = {
        "input_tokens": usage.input,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": 0,
        "output_tokens": 0,
    }
    message = {"id": str(uuid.uuid4()), "role": "assistant", "model": request["model"], "usage": counts}
    yield {"type": "message_start", "message": message}
    for index, (kind, body, call_id, name) in enumerate(_blocks(reply, request)):
        if kind == "tool_use":
            block: Json = {"type": kind, "id": call_id, "name": name, "input": {}}
            delta_type, key = "input_json_delta", "partial_json"
        else:
            block, delta_type, key = {"type": kind, kind: ""}, f"{kind}_delta", kind
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for piece in _pieces(body):
            yield {"type": "content_block_delta", "index": index, "delta": {"type": delta_type, key: piece}}
        if reply.ending in ("drop", "hang") and kind == "text":
            return
        yield {"type": "content_block_stop", "index": index}
    if reply.ending in ("drop", "hang"):
        return
    stop = "max_tokens" if reply.ending == "max-tokens" else "tool_use" if reply.calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": usage.output}}
    yield {"type": "message_stop"}


def _chat_events(reply: Reply, request: Json, usage: Usage) -> Iterator[Json]:
    def chunk(delta: Json, finish: str | None = None) -> Json:
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant"})
    slot = 0
    for kind, body, call_id, name in _blocks(reply, request):
        if kind == "tool_use":
            opening = {"index": slot, "id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}
            yield chunk({"tool_calls": [opening]})
            for piece in _pieces(body):
                yield chunk({"tool_calls": [{"index": slot, "function": {"arguments": piece}}]})
            slot += 1
        else:
            for piece in _pieces(body):
                yield chunk({"content" if kind == "text" else "reasoning_content": piece})
    if reply.ending in ("drop", "hang"):
        return
    prompt = usage.input + usage.cache_read
    stop = "length" if reply.ending == "max-tokens" else "tool_calls" if reply.calls else "stop"
    yield chunk({}, stop) | {
        "usage": {
            "prompt_tokens": prompt,
            "prompt_cache_hit_tokens": usage.cache_read,
            "prompt_cache_miss_tokens": usage.input,
            "completion_tokens": usage.output,
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
            "total_tokens": prompt + usage.output,
        }
    }


class ScriptedModel:
    """Context manager serving scripted replies at `url`. `pace=0` removes all delays."""

    def __init__(self, pace: float = 1.0) -> None:
        self.pace = pace
        self.exchanges: list[Exchange] = []
        self.titles: dict[str, str] = {}  # prompt -> title, for the title request
        self.summary = "Earlier work was summarised."  # answer to a compaction request
        self.aside: Callable[[Json], Reply | None] = lambda request: None  # may answer ahead of the scripts
        self.hanging = threading.Event()  # set once a "hang" reply has gone quiet
        self._scripts: dict[str, deque[Reply]] = {}
        self._queues: dict[str, deque[Reply]] = {}
        self._last_prompt: dict[str, str] = {}
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._random = random.Random(7)
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                with suppress(ConnectionError):  # the harness cancelled or was killed
                    model._serve(self)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> ScriptedModel:
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def on(self, prompt: str, *replies: Reply) -> None:
        """Queue `replies` for the session that is sent `prompt`."""
        with self._lock:
            self._scripts[prompt] = deque(replies)

    def _choose(self, session_id: str, purpose: Purpose, request: Json) -> Reply:
        if purpose == "compaction":
            return Reply(self.summary, ttft=1.6)
        if purpose == "title":
            asked = "\n".join(_user_texts(request))
            for prompt, title in self.titles.items():
                if prompt in asked or json.dumps(prompt, ensure_ascii=False)[1:-1] in asked:
                    return Reply(title, ttft=0.3)
            return Reply("no title scripted", status=400, ttft=0.05)
        for text in _user_texts(request):
            if match := next((p for p in self._scripts if p in text), None):
                self._queues[session_id] = self._scripts.pop(match)
                break
        queue = self._queues.get(session_id)
        return queue.popleft() if queue else Reply("Noted.")

    def _usage(self, session_id: str, purpose: Purpose, request: Json, reply: Reply) -> Usage:
        """Count about four bytes per token; the prefix shared with the last request is cached."""
        prompt = json.dumps([request.get(k) for k in ("tools", "system", "messages")], ensure_ascii=False)
        shared = _shared_start(prompt, self._last_prompt.get(session_id, ""))
        if purpose == "step" and reply.status == 200:
            self._last_prompt[session_id] = prompt
        cached = _tokens(shared) // CACHE_BLOCK * CACHE_BLOCK
        output = sum(len(_pieces(body)) for _, body, _, _ in _blocks(reply, request))
        return Usage(_tokens(prompt) - cached, cached, output, len(_pieces(reply.reasoning)))

    def _serve(self, http: BaseHTTPRequestHandler) -> None:
        body = http.rfile.read(int(http.headers.get("content-length", 0)))
        messages_dialect = http.path.endswith("/messages")
        if not messages_dialect and not http.path.endswith("/chat/completions"):
            http.send_error(404)
            return
        request = json.loads(body)
        session_id = http.headers.get("x-deepseek-harness-session-id", "")
        purpose: Purpose = "step"
        if http.headers.get("x-deepseek-harness-compact"):
            purpose = "compaction"
        elif not request.get("tools") and b"title" in body.lower():
            purpose = "title"
        with self._lock:
            if reply := self.aside(request):
                purpose = "aside"
            reply = reply or self._choose(session_id, purpose, request)
            usage = self._usage(session_id, purpose, request, reply)
            exchange = Exchange(session_id, purpose, request, reply.status)
            self.exchanges.append(exchange)
        time.sleep(self.pace * (self._random.uniform(0.25, 1.1) if reply.ttft is None else reply.ttft))
        http.send_response(reply.status)
        if reply.status != 200:
            if reply.status == 429:
                http.send_header("retry-after", "2" if self.pace else "0")
            http.send_header("content-type", "application/json")
            http.end_headers()
            http.wfile.write(json.dumps({"error": {"message": reply.text}}).encode())
            return
        http.send_header("content-type", "text/event-stream")
        if reply.ending == "drop":
            http.send_header("content-length", "9999999")  # makes the early close a transport error
        http.end_headers()
        for event in (_messages_events if messages_dialect else _chat_events)(reply, request, usage):
            name = f"event: {event['type']}\n" if messages_dialect else ""
            http.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            time.sleep(self.pace * self._random.uniform(0.004, 0.022))
        if reply.ending == "hang":
            self.hanging.set()
            self._closing.wait(60)
        elif reply.ending != "drop":
            exchange.usage = usage
            if not messages_dialect:
                http.wfile.write(b"data: [DONE]\n\n")
