"""Pairs the calls that a step's answer asks for with their starts and results. No success is ever made up."""

from dataclasses import dataclass

from dshw.sessions.dsh.loader.shapes import is_name
from dshw.sessions.dsh.rebuild import fixes as fix
from dshw.sessions.dsh.rebuild import messages
from dshw.sessions.dsh.rebuild.draft import LogDraft
from dshw.sessions.dsh.rebuild.fixes import Fixes
from dshw.sessions.dsh.upgrade import Json

_NO_RESULT = (
    "The log has no result for this call, so it is not known whether it ran or what it did. "
    "Check its effects before you rely on it or repeat it."
)
_OUTCOME_UNKNOWN = {"name": "ToolOutcomeUnknownError", "code": "TOOL_OUTCOME_UNKNOWN"}
_FORKED = "forked-tool-result-"  # the harness holds a result with such an id to the seq that it had


@dataclass(slots=True)
class _Call:
    logged_id: object
    block: Json
    start: Json | None = None
    result: Json | None = None
    seq: int | None = None  # of its start in the draft
    is_settled: bool = False


class StepCalls:
    """The calls of one step. `events` are all of that step's, and `answer` is the one that asks for the calls."""

    def __init__(self, answer: Json | None, events: list[Json], draft: LogDraft, fixes: Fixes) -> None:
        self._draft, self._fixes = draft, fixes
        content = answer["data"]["message"]["content"] if answer else ()
        self._calls = [_Call(block["id"], block) for block in content if block["type"] == "tool-call"]
        self._by_event: dict[int, _Call] = {}
        self._give_distinct_ids()
        for event in events:
            if event["type"] == "tool/call":
                self._claim(event, "start", [event["data"].get("callId")])
            elif is_first_result(event):
                message = event["data"]["message"]
                self._claim(event, "result", [message.get("toolCallId"), message["source"].get("callId")])

    def write(self, event: Json) -> None:
        """Write a call's start or result, unless that has been done."""
        if (call := self._by_event.get(id(event))) is None:
            return
        if event is call.start:
            self._start(call)
        else:
            self._settle(call)

    def settle_all(self) -> None:
        """Write the results that are still due. A provider wants them before any other message."""
        for call in self._calls:
            self._settle(call)

    def _give_distinct_ids(self) -> None:
        """Some local models give every call the same id, or none."""
        taken = set()
        for index, call in enumerate(self._calls):
            if not is_name(call.logged_id) or call.logged_id in taken:
                call.block["id"] = f"repaired-call-{self._draft.seq}-{index}"
                self._fixes.count(fix.MESSAGES)
            taken.add(call.block["id"])

    def _claim(self, event: Json, part: str, ids: list[object]) -> None:
        for logged_id in ids:
            for call in self._calls:
                if call.logged_id == logged_id and getattr(call, part) is None:
                    setattr(call, part, event)
                    self._by_event[id(event)] = call
                    return
        self._fixes.count(fix.STRAY_CALLS)

    def _start(self, call: _Call) -> None:
        if call.seq is not None:
            return
        asked = {"callId": call.block["id"], "name": call.block["name"], "arguments": call.block["arguments"]}
        start = call.start or {"type": "tool/call", "data": {}}
        if not asked.items() <= start["data"].items() and call.result and "error" not in call.result["data"]:
            self._fixes.count(fix.CALLS)
        start["data"] |= asked
        call.seq = self._draft.write_in_step(start)

    def _settle(self, call: _Call) -> None:
        if call.is_settled:
            return
        self._start(call)
        call.is_settled = True
        result = call.result or self._unknown_outcome(call)
        data, message = result["data"], result["data"]["message"]
        message["toolCallId"] = message["source"]["callId"] = call.block["id"]
        if message["id"].startswith(_FORKED):
            message["id"] = f"repaired-{message['id']}"
        if "error" in data or not isinstance(message.get("isError", False), bool):
            message["isError"] = True
        self._draft.write_in_step(result, {"surfaceOp": "append", "sourceEventSeqs": [call.seq]})

    def _unknown_outcome(self, call: _Call) -> Json:
        self._fixes.count(fix.NO_RESULT)
        message = messages.text_message(f"repaired-result-{call.seq}", "tool", {"kind": "tool"}, _NO_RESULT)
        return {"type": "tool/result", "data": {"message": message, "error": _OUTCOME_UNKNOWN}}


def is_first_result(event: Json) -> bool:
    """Whether this settles a call. A later result only shortens an earlier one."""
    return event["type"] == "tool/result" and not isinstance(event.get("surfaceOp"), dict)


def answer_asking_for(starts: list[Json], route: Json, seq: int) -> Json:
    """Return an answer in place of a lost one, which asks for the calls that are known to have started."""
    blocks = [messages.call_block(*map(start["data"].get, ("callId", "name", "arguments"))) for start in starts]
    message = {"id": f"repaired-answer-{seq}", "role": "assistant", "source": {"kind": "model", **route}}
    data = {"message": message | {"content": blocks}, "stream": []}
    return {"type": "assistant/message", "time": starts[0]["time"], "data": data}
