"""Reads a log of any format into steps. Unlike a trace, they keep every text, since a replay has to serve it."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from dshw.base.errors import Problem, problem, unreadable
from dshw.fork.paths import Relocation
from dshw.replay.outputs import TOOL_OUTPUT
from dshw.replay.roles import BRIEFING
from dshw.replay.steps import (
    Approval,
    Json,
    RecordedCall,
    RecordedCompaction,
    RecordedMessage,
    RecordedNotice,
    RecordedReply,
    RecordedResult,
    RecordedStep,
    SessionSteps,
    text_of,
)
from dshw.sessions.dsh import rows
from dshw.sessions.dsh.lines import LogLines
from dshw.sessions.dsh.wire.messages import message_in

T = TypeVar("T")

SETTINGS = ("sandbox/mode", "approval/policy", "plan/mode")

# Up to format 3, these messages had the kind `plugin`. Others kept their plugin's name when they got a kind.
_RENAMED_SOURCES = {
    "@deepseek-ai/dsh-system-prompt": "runtime-context",
    "compact": "compact-checkpoint",
    "dsh-tool-skill": "skill-catalog",
    "tools-code-mode": "ptc-mode",
    "tools-ptc": "ptc-mode",
}


def read_records(log: Path, relocation: Relocation | None = None) -> Iterator[Json]:
    """Yield a log's header and events, up to the first place where something is missing."""
    return (record for record in _records(log, relocation) if not isinstance(record, Problem))


def read_log(log: Path) -> tuple[SessionSteps, Problem | None]:
    """Return a log's steps, and the line or event that ended them early. A gap is left to the trace to report."""
    return read_steps(_records(log, None))


def _records(log: Path, relocation: Relocation | None) -> Iterator[Json | Problem]:
    next_seq = None
    try:
        for batch in LogLines(log).read():
            if batch.skipped:
                return
            for number, line in enumerate(batch.lines, batch.number):
                if line.isspace():
                    continue
                record = rows.parse(relocation.line(line) if relocation else line, number)
                if isinstance(record, Problem):
                    yield record
                    return
                if next_seq is not None and record.get("seq", next_seq) != next_seq:
                    return
                # A header has no seq, nor has a run of deltas in format 0.
                next_seq = record["seq"] + 1 if isinstance(record.get("seq"), int) else None
                yield record
    except OSError as error:
        raise unreadable(log, error) from error


def read_steps(records: Iterable[Json | Problem]) -> tuple[SessionSteps, Problem | None]:
    """Return a session's steps, and the fault that ended them early. A subagent's copy of its parent is left out."""
    reader = _StepReader()
    for record in records:
        if isinstance(record, Problem):
            return reader.finish(), record
        try:
            reader.add(record)
        except (ValueError, LookupError, TypeError, AttributeError):
            said = "The {type} event at seq {seq} is not as the harness writes it."
            fault = problem("bad_event", said, type=str(record.get("type"))[:80], seq=str(record.get("seq"))[:20])
            return reader.finish(), fault
    return reader.finish(), None


def _as(value: object, shape: type[T]) -> T:
    return msgspec.convert(value, shape)


def _message(logged: Json) -> RecordedMessage:
    message = _as(logged, RecordedMessage)
    if message.kind == "plugin":
        plugin = _as(message.source.get("plugin", ""), str)
        rest = {key: value for key, value in message.source.items() if key != "plugin"}
        message.source = rest | {"kind": _RENAMED_SOURCES.get(plugin, plugin)}
    elif message.kind.startswith("plugin:"):
        message.source = message.source | {"kind": message.kind.removeprefix("plugin:")}
    return message


class _StepReader:
    def __init__(self) -> None:
        self._session = SessionSteps("")
        self._step = RecordedStep()  # the one under way, or else the next
        self._turn = self._time = 0
        self._request = self._step.request
        self._inbox: dict[str, list[RecordedMessage]] = {"next-turn": [], "next-step": []}
        self._chunks: list[Json] = []  # of the attempt under way, in format 0
        self._calls: dict[tuple[int, int | None, str], RecordedCall] = {}
        self._approvals: dict[str, Approval] = {}
        self._is_subagent = self._resumed = False
        self._inherits_until: int | None = None
        self._handlers: dict[str, Callable[[Json, Json], None]] = {
            "turn/start": self._turn_start,
            "turn/end": self._turn_end,
            "step/start": self._step_start,
            "step/end": self._step_end,
            "session/end-seed": self._end_seed,
            "session/title": self._title,
            "agent/inbox/spliced": self._splice,
            "user/message": self._user_message,
            "system/message": self._system_message,
            "request/header": self._request_header,
            "request/context": self._request_context,
            "assistant/chunk": self._chunk,
            "assistant/attempt": self._attempt,
            "assistant/message": self._reply,
            "llm/retry": self._retry,
            "tool/call": self._call,
            "tool/result": self._result,
            "job/registered": self._job,
            "approval/asked": self._asked,
            "approval/decided": self._decided,
            "compaction/start": self._compaction,
            "compaction/summary": self._summary,
            "command/run": self._command,
            "command/done": self._command_done,
            TOOL_OUTPUT: self._tool_output,
            **dict.fromkeys(("tool/ptc-dispatch-start", "tool/code-dispatch-start"), self._nested_call),
            **dict.fromkeys(("tool/ptc-dispatch", "tool/code-dispatch"), self._nested_result),
            **dict.fromkeys(SETTINGS, self._setting),
        }

    def add(self, record: Json) -> None:
        if record["type"] == "session":
            self._header(record)
            return
        if self._inherits_until is not None and record.get("seq") == self._inherits_until:
            self._forget_inherited()
        if handler := self._handlers.get(record["type"]):
            self._time = max(self._time, _as(record["time"], int))  # the wall clock may have been set back
            handler(record["data"], record)

    def finish(self) -> SessionSteps:
        if self._session.unfinished:
            self._turn_end({"reason": {"kind": "interrupted"}}, {})
            self._session.unfinished = True
        return self._session

    def _close(self) -> None:
        self._step.turn, self._step.request = self._turn, self._request
        self._step.time = self._step.time or self._time
        self._session.steps.append(self._step)
        self._step = RecordedStep()

    # The session, its turns and its steps

    def _header(self, header: Json) -> None:
        cwd, preset = (_as(header.get(key) or "", str) or None for key in ("cwd", "agentPreset"))
        self._session = SessionSteps(_as(header["id"], str), cwd, preset)
        self._is_subagent = header.get("origin") == "subagent"
        self._inherits_until = header.get("seedLength") if self._is_subagent else None

    def _forget_inherited(self) -> None:
        self._session.steps, self._session.notices, self._step = [], [], RecordedStep()

    def _end_seed(self, data: Json, _: Json) -> None:
        if self._is_subagent and data.get("inherited"):
            self._forget_inherited()
        self._resumed = bool(self._session.steps)

    def _title(self, data: Json, _: Json) -> None:
        if data["source"]["kind"] != "fallback":
            self._session.title = _as(data["title"], str)

    def _setting(self, data: Json, record: Json) -> None:
        self._step.settings[record["type"]] = _as(data, dict)

    def _turn_start(self, data: Json, _: Json) -> None:
        self._turn, self._session.unfinished = _as(data["turn"], int), True
        self._step.begins_turn, self._step.time = True, self._time
        self._step.resumed, self._resumed = self._resumed, False

    def _turn_end(self, data: Json, _: Json) -> None:
        if self._step.number is not None:
            self._step_end({}, {})
        # dshw's last word to the user, such as that the judge's budget is spent, is in no step that could send it.
        self._step.messages = [each for each in self._step.messages if each.kind != "workbench"]
        self._step.ending, self._session.unfinished = _as(data["reason"], dict), False
        self._close()

    def _step_start(self, data: Json, _: Json) -> None:
        self._step.number = _as(data["step"], int)

    def _step_end(self, _data: Json, _record: Json) -> None:
        self._end_attempt()
        self._close()

    def _command(self, data: Json, _: Json) -> None:
        if not self._session.unfinished:
            self._step.command, self._step.time = f"/{data['name']} {data.get('args', '')}".strip(), self._time

    def _command_done(self, _data: Json, _record: Json) -> None:
        if self._step.command and not self._session.unfinished:
            self._close()

    # What the model was sent

    def _splice(self, data: Json, _: Json) -> None:
        inserted = [_message(message) for message in data["inserted"]]
        queue, start = self._inbox[data["target"]], data["start"]
        removed = slice(start, start + data.get("removedCount", 0))
        if self._session.unfinished and not inserted and "outcome" not in data:
            self._step.claimed += queue[removed]
        queue[removed] = inserted
        self._session.notices += [
            RecordedNotice(self._time, each) for each in inserted if "senderSessionId" in each.source
        ]

    def _user_message(self, data: Json, _: Json) -> None:
        message = _message(data)
        self._step.messages.append(message)
        if self._is_subagent and message.kind == "user" and not self._session.steps and message.content[1:]:
            # After its task, the harness tells a subagent how to report.
            self._step.messages.append(RecordedMessage(message.content[1:], {"kind": BRIEFING}))
            del message.content[1:]

    def _system_message(self, data: Json, _: Json) -> None:
        if text := text_of(data["message"]["content"]):  # an empty one only takes an older one's place
            self._request = replace(self._request, system=text)

    def _request_header(self, data: Json, _: Json) -> None:
        header = data["header"]
        self._request = replace(
            self._request,
            system=_as(header.get("system", self._request.system), str),
            config=_as(header["config"], dict),
            adapter_defaults=_as(header.get("adapterDefaults", {}), dict),
            tools={_as(tool["name"], str): tool for tool in header.get("tools", ())},
        )

    def _request_context(self, data: Json, _: Json) -> None:
        self._request = replace(self._request, context_window=_as(data.get("contextWindow", 0), int) or None)

    def _compaction(self, _data: Json, _record: Json) -> None:
        self._step.compactions.append(RecordedCompaction())

    def _summary(self, data: Json, _: Json) -> None:
        summary = {"blocks": data.get("rawOutput", data["summary"]), "usage": data.get("usage")}
        self._step.compactions[-1:] = [_as(summary, RecordedCompaction)]

    # What it replied

    def _chunk(self, data: Json, _: Json) -> None:
        if self._chunks and self._chunks[-1]["type"] == "finish":
            self._end_attempt()
        self._chunks.append(_as(data["chunk"], dict))

    def _attempt(self, data: Json, _: Json) -> None:
        self._add_reply([], self._last_chunks(data), None)

    def _end_attempt(self) -> None:
        if self._chunks:
            self._attempt({}, {})

    def _reply(self, data: Json, _: Json) -> None:
        message, last = data["message"], self._last_chunks(data)
        if data.get("interrupted"):
            last.pop("finish", None)
        else:  # a log that was converted has no stream
            calls = any(block["type"] == "tool-call" for block in message["content"])
            last.setdefault("finish", {"reason": {"kind": "tool-calls" if calls else "stop"}})
        last.setdefault("usage", data)
        self._add_reply(message["content"], last, message.get("source", {}).get("replayState"))

    def _last_chunks(self, data: Json) -> dict[str, Json]:
        """Return the attempt's last chunk of each type."""
        chunks, self._chunks = self._chunks, []
        chunks += [record["chunk"] for record in data.get("stream", ()) if "chunk" in record]
        return {chunk["type"]: chunk for chunk in chunks}

    def _add_reply(self, blocks: object, last: dict[str, Json], replay_state: Any) -> None:
        reason, usage = last.get("finish", {}).get("reason"), last.get("usage", {}).get("usage")
        if reason and reason["kind"] == "aborted":
            reason = None
        fields = {"time": self._time, "blocks": blocks, "reason": reason, "usage": usage, "replayState": replay_state}
        self._step.replies.append(_as(fields, RecordedReply))

    def _retry(self, _data: Json, _record: Json) -> None:
        self._end_attempt()
        if self._step.replies:
            self._step.replies[-1].retried = True

    # Tools

    def _call(self, data: Json, _: Json) -> None:
        fields = {"id": data["callId"], "name": data["name"], "arguments": data["arguments"], "time": self._time}
        call = _as(fields, RecordedCall)
        self._step.calls[call.id] = self._calls[self._turn, self._step.number, call.id] = call

    def _nested_call(self, data: Json, _: Json) -> None:
        arguments = json.dumps(data["arguments"], ensure_ascii=False)
        self._call({"callId": data["subCallId"], "name": data["name"], "arguments": arguments}, {})
        self._step.calls[data["subCallId"]].parent = _as(data["parentCallId"], str)

    def _result(self, data: Json, record: Json) -> None:
        message = message_in(record) or {}
        call_id, result = _as(message["source"]["callId"], str), _as(data | message, RecordedResult)
        if isinstance(record.get("surfaceOp"), dict):
            self._step.pruned.append((call_id, result))
        else:
            self._settle(call_id, result)

    def _nested_result(self, data: Json, _: Json) -> None:
        self._settle(data["subCallId"], _as(data, RecordedResult))

    def _settle(self, call_id: str, result: RecordedResult) -> None:
        if call := self._step.calls.get(call_id):  # after a crash, a call that never started has a result too
            call.result, call.took_ms, call.time = result, self._time - call.time, self._time

    def _tool_output(self, data: Json, _: Json) -> None:
        if call := self._calls.get((data["turn"], data["step"], data["callId"])):
            call.output = _as(data["output"], RecordedResult)

    def _job(self, data: Json, _: Json) -> None:
        if call := self._step.calls.get(data.get("toolCall", {}).get("callId")):
            call.job = _as(data["jobId"], str)

    def _asked(self, data: Json, _: Json) -> None:
        if call := self._step.calls.get(data.get("callId", "")):
            self._approvals[data["id"]] = approval = Approval(_as(data.get("reason", ""), str))
            call.approvals.append(approval)

    def _decided(self, data: Json, _: Json) -> None:
        if approval := self._approvals.pop(data["id"], None):
            approval.outcome = _as(data["outcome"], str)
