"""Makes up sessions: their ids, timing, streams and token counts. The real harness can resume them."""

import json
import random
import re
import uuid
from dataclasses import dataclass, field
from typing import Any

from dshw.sessions.dsh.writer import Json, LogWriter

_SYSTEM_PROMPT = "You are a careful coding agent. Read before you edit, and run the tests before you say it works."
_TOOLS = {
    "bash": "Run a shell command.",
    "edit": "Replace one stretch of a file.",
    "grep": "Search files.",
    "read": "Read a file.",
    "subagent": "Hand a task to another agent.",
}
_PREAMBLE_TOKENS = 5_600
_CACHE_BLOCK = 64


@dataclass
class Call:
    """A made-up tool call and its result."""

    name: str
    arguments: Json
    output: str = ""
    ms: int = 12
    error: str | None = None  # an error code
    meta: Json | None = None
    approval: tuple[int, str | None] | None = None  # how long the user takes, and the outcome; None never answers
    question: str = ""  # what the approval says, if not the call's own justification
    id: str = field(default="", init=False)


class SessionWriter(LogWriter):
    """Writes a made-up session step by step, on its own clock. The same `name` always gives the same log."""

    def __init__(self, name: str, cwd: str, time_ms: int, model: str = "deepseek-v4-pro", **header: Any) -> None:
        self._random = random.Random(name.encode(errors="replace"))
        prefix = "" if header.get("origin") == "subagent" else "session-"
        super().__init__(prefix + self._uuid(), cwd, time_ms, **header)
        self.time_ms = time_ms
        self.window = 1_000_000  # the model's context window, in tokens
        self.pace = 1  # how many times slower than usual the model writes
        self.turn_seq = 0  # where the latest turn starts
        self._route = {"provider": "deepseek-official", "model": model}
        self._turn = self._step = self._cached = 0
        self._context = _PREAMBLE_TOKENS
        self._prompt: tuple[str, str] | None = None
        self._report: Json | None = None  # a subagent's, which the next step takes
        self._introduced = False
        self._named: Call | None = None
        self._open_call: tuple[Call, int] | None = None  # with its seq
        self._open_approval: str | None = None
        self._tools = dict(_TOOLS)
        self._header_reason = ""  # why the next step logs its settings, if it has to
        self._surface: list[int] = []  # the seqs of the messages that follow the system prompt

    def _uuid(self) -> str:
        return str(uuid.UUID(int=self._random.getrandbits(128), version=4))

    @property
    def place(self) -> Json:
        return {"turn": self._turn, "step": self._step}

    def emit(self, kind: str, data: Json, after_ms: int = 1, **envelope: Any) -> int:
        """Move the clock on, append an event and return its seq."""
        self.time_ms += after_ms
        seq = self.add_event(kind, data, self.time_ms, **envelope)
        if "surfaceOp" in envelope and kind != "system/message":
            self._surface.append(seq)
        return seq

    def title(self, title: str) -> None:
        self.emit("session/title", {"title": title, "messageSeqs": [], "source": {"kind": "user"}})

    def turn(self, prompt: str, after_ms: int = 5, source: str = "user") -> None:
        self._turn, self._step, self._prompt = self._turn + 1, 0, (prompt, source)
        self.turn_seq = self.emit("turn/start", {"turn": self._turn}, after_ms)

    def turn_on_report(self, child: "SessionWriter") -> None:
        """Start the turn that a subagent's end starts. The notice is in the harness's form, which a replay expects."""
        answer = next(each for each in reversed(child.records) if each["type"] == "assistant/message")
        text = (
            f"Background subagent {child.id} finished and will do no further work unless you send it more.\n"
            f"Its closing message:\n{answer['data']['message']['content'][-1]['text']}"
        )
        self._report = self._message("user", text, {"kind": "subagent-settled", "senderSessionId": child.id})
        inbox = {"target": "next-turn", "start": 0}
        self.emit("agent/inbox/spliced", inbox | {"inserted": [self._report]}, child.time_ms - self.time_ms + 1)
        self._turn, self._step = self._turn + 1, 0
        self.turn_seq = self.emit("turn/start", {"turn": self._turn})
        self.emit("agent/inbox/spliced", inbox | {"removedCount": 1, "inserted": []})

    def steer(self, text: str, source: str = "workbench") -> None:
        """Send a message with the next step, by default from dshw."""
        self._prompt = text, source

    def end_turn(self, kind: str = "completed", **reason: Any) -> None:
        self.emit("turn/end", {"turn": self._turn, "reason": {"kind": kind, **reason}})

    def step(self, text: str = "", *calls: Call, think: str = "", ends_turn: bool = True) -> None:
        """Write a whole step. A step without calls ends the turn, unless `ends_turn` is false."""
        self.begin_step()
        self.answer(text, *calls, think=think)
        self.finish_step(*calls, ends_turn=ends_turn)

    def begin_step(self) -> None:
        self._step += 1
        self.emit("step/start", self.place, 15)
        if not self._introduced:
            message = self._message("system", _SYSTEM_PROMPT, {"kind": "system-prompt"})
            self.emit("system/message", self.place | {"message": message}, surfaceOp="append")
        if self._prompt:
            (text, source), self._prompt = self._prompt, None
            self.emit("user/message", self._message("user", text, {"kind": source}), surfaceOp="append")
        if self._report:
            self.emit("user/message", self._report, surfaceOp="append")
            self._report = None
        reason = self._header_reason if self._introduced else "initial"
        if reason:
            tools = [{"name": k, "description": v, "parameters": {"type": "object"}} for k, v in self._tools.items()]
            self.emit("request/header", {"header": {"config": self._route, "tools": tools}, "reason": reason})
            self.emit("request/context", self._route | {"contextWindow": self.window})
            self._introduced, self._header_reason = True, ""

    def add_tool(self, name: str, description: str) -> None:
        """Offer another tool from the next step on. Tools come first in a request, so that step misses the cache."""
        self._tools[name], self._header_reason, self._cached = description, "change", 0
        self._context += _PREAMBLE_TOKENS // len(_TOOLS)

    def let_cache_expire(self) -> None:
        self._cached = 0

    def compact(self, summary: str) -> None:
        """Replace everything but the last answer with a summary. Call it between turns."""
        which = {"compactionId": self._uuid(), "turn": None}
        *shadowed, kept = self._surface
        self.emit("compaction/start", which, 200)
        usage = {"inputTokens": self._context - self._cached, "outputTokens": 90, "cacheReadTokens": self._cached}
        shadow: Json = {"shadowedSeqs": shadowed, "shadowedTokenCount": self._context - _PREAMBLE_TOKENS}
        shadow["shadowedRange"] = {"start": shadowed[0], "end": shadowed[-1]}
        data = {"summary": [{"type": "text", "text": summary}], "usage": usage, **self._route, **shadow}
        self.emit("compaction/summary", which | data, 2400)
        self._context, self._cached = _PREAMBLE_TOKENS, _PREAMBLE_TOKENS // _CACHE_BLOCK * _CACHE_BLOCK
        swap = {"op": "replace", "startSeq": shadowed[0], "endSeq": shadowed[-1]}
        message = self._message("user", summary, {"kind": "compact-checkpoint", "compactionId": which["compactionId"]})
        seq = self.emit("user/message", message, sourceEventSeqs=shadowed, surfaceOp=swap)
        self._surface = [seq, kept]
        self.emit("compaction/end", which)

    def compact_by_command(self, summary: str) -> None:
        """Compact as `/compact` does."""
        which = {"commandId": f"cmd-{len(self.records)}"}
        self.emit("command/run", which | {"name": "compact", "args": "", "source": {"kind": "user"}})
        self.compact(summary)
        self.emit("command/done", which | {"kind": "success", "text": "Compacted."})

    def finish_step(self, *calls: Call, ends_turn: bool = True) -> None:
        for call in calls:
            if not self.run(call):
                return
        self.emit("step/end", self.place)
        if ends_turn and not calls:
            self.end_turn()

    def fail(self, failure: Json, retry: int | None = None, delay_ms: int = 0) -> None:
        """Write a failed request. With `retry`, its number, another request follows. Without, the turn ends."""
        self.time_ms += self._random.randrange(150, 500)
        finish = {"type": "finish", "reason": {"kind": "error", "failure": failure}}
        self.emit("assistant/attempt", self.place | {"stream": [self._chunk(finish)]})
        if retry is None:
            self.emit("step/end", self.place)
            self.end_turn("error", error=failure)
            return
        which = self.place | {"retryId": f"retry-{self._turn}-{self._step}", "retry": retry}
        policy = {"provider": self._route["provider"], "mode": "normal", "policyKey": "demo", "maxRetries": 5}
        self.emit("llm/retry", which | policy | {"delayMs": delay_ms, "failure": failure})
        self.emit("llm/retry-started", which, delay_ms)

    def name(self, call: Call) -> None:
        """Give a call the id that it will have in the next answer."""
        call.id, self._named = f"call_{self._random.getrandbits(64):016x}", call

    def answer(self, text: str = "", *calls: Call, think: str = "") -> None:
        blocks: list[Json] = [{"type": k, "text": v} for k, v in (("reasoning", think), ("text", text)) if v]
        for call in calls:
            if call is not self._named:
                self.name(call)
            self._named = None
            blocks.append(
                {"type": "tool-call", "id": call.id, "name": call.name, "arguments": _as_json(call.arguments)}
            )
        self.time_ms += self._random.randrange(450, 1300)
        stream = [record for index, block in enumerate(blocks) for record in self._stream(index, block)]
        output = sum(len(record.get("texts") or record.get("args", ())) for record in stream)
        usage = {"inputTokens": self._context - self._cached, "outputTokens": output, "cacheReadTokens": self._cached}
        self._cached = self._context // _CACHE_BLOCK * _CACHE_BLOCK
        self._context += output
        finish = {"type": "finish", "reason": {"kind": "tool-calls" if calls else "stop"}}
        stream += [self._chunk({"type": "usage", "usage": usage}), self._chunk(finish)]
        source = {"kind": "model", **self._route}
        message = {"role": "assistant", "content": blocks, "source": source, "id": self._uuid()}
        data = self.place | {"message": message, "usage": usage, "stream": stream}
        self.emit("assistant/message", data, surfaceOp="append")

    def start(self, call: Call) -> int:
        data = {"callId": call.id, "name": call.name, "arguments": _as_json(call.arguments)}
        self._open_call = call, self.emit("tool/call", self.place | data)
        return self._open_call[1]

    @property
    def open_call(self) -> Call:
        """The call that has started and has no result yet."""
        assert self._open_call
        return self._open_call[0]

    def run(self, call: Call) -> bool:
        """Write a call and its result. Return False if the call is left waiting for approval."""
        self.start(call)
        if call.approval:
            (wait_ms, outcome), self._open_approval = call.approval, self._uuid()
            reason = call.question or call.arguments.get("justification", "")
            asked = {"id": self._open_approval, "toolName": call.name, "callId": call.id, "reason": reason}
            self.emit("approval/asked", asked)
            if outcome is None:
                return False
            self.decide(outcome, wait_ms)
        self.finish()
        return True

    def decide(self, outcome: str, after_ms: int = 1) -> None:
        self.emit("approval/decided", {"id": self._open_approval, "outcome": outcome}, after_ms)
        self._open_approval = None

    def abort_turn(self) -> None:
        """End the turn as a cancel does, and close whatever is open in it."""
        if self._open_approval:
            self.decide("cancelled")
        if self._open_call:
            self.open_call.output, self.open_call.error, self.open_call.ms = "The run was stopped.", "ABORTED", 1
            self.finish()
        if (
            next(each["type"] for each in reversed(self.records) if each["type"].startswith(("step/", "turn/")))
            == "step/start"
        ):
            self.emit("step/end", self.place)
        self.end_turn("aborted", reason={"kind": "user"})

    def finish(self) -> None:
        """Write the result of the open call."""
        assert self._open_call
        (call, seq), self._open_call = self._open_call, None
        message = self._message("tool", call.output, {"kind": "tool", "callId": call.id})
        data = self.place | {"message": message | {"toolCallId": call.id, "isError": call.error is not None}}
        if call.error:
            data["error"] = {"name": "ToolError", "code": call.error}
        if call.meta:
            data["meta"] = call.meta
        self.emit("tool/result", data, call.ms, sourceEventSeqs=[seq], surfaceOp="append")

    def subagent(self, label: str) -> "SessionWriter":
        """Return the writer of a subagent that starts now."""
        header = {"parentSession": self.id, "origin": "subagent", "delegationDepth": 1}
        child = SessionWriter(self.id + label, self.cwd, self.time_ms + 5, "deepseek-flash", **header)
        child.emit("subagent/descriptor", {"version": 3, "mode": "one-shot", "provider": "spawn", "label": label})
        return child

    def fork(self, name: str, after_ms: int) -> "SessionWriter":
        header = {"parentSession": self.id, "isSeeded": True}
        fork = SessionWriter(name, self.cwd, self.time_ms + after_ms, self._route["model"], **header)
        fork.records += self.records[1:]
        fork._turn, fork._context, fork._cached, fork._introduced = self._turn, self._context, self._cached, True
        fork.emit("session/end-seed", {"inherited": True})
        return fork

    def _message(self, role: str, text: str, source: Json) -> Json:
        self._context += len(text.encode(errors="replace")) // 4
        return {"role": role, "content": [{"type": "text", "text": text}], "source": source, "id": self._uuid()}

    def _chunk(self, chunk: Json) -> Json:
        return {"type": "chunk", "time": self.time_ms, "chunk": chunk}

    def _stream(self, index: int, block: Json) -> list[Json]:
        token = r"(?s).{1,4}" if block.get("text", "").isascii() else r"(?s).{1,2}"
        pieces = re.findall(token, block.get("text") or block["arguments"])
        gaps = [self.pace * gap for gap in self._random.choices(range(8, 26), k=len(pieces) - 1)]
        run = {"type": f"{block['type']}-chunks", "time0": self.time_ms, "index": index, "dt": gaps}
        run |= {"texts": pieces} if "text" in block else {"id": block["id"], "name": block["name"], "args": pieces}
        opening = self._chunk({"type": "block-start", "index": index, "blockType": block["type"]})
        self.time_ms += sum(gaps)
        return [opening, run, self._chunk({"type": "block-end", "index": index, "block": block})]


def _as_json(arguments: Json) -> str:
    return json.dumps(arguments, ensure_ascii=False)
