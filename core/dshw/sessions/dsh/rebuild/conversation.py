"""Puts events into turns and steps that open and close in order, whichever of their edges the log has lost."""

from dshw.base.paths import is_folder
from dshw.sessions.dsh.loader.shapes import KNOWN_TYPES, is_name
from dshw.sessions.dsh.rebuild import fixes as fix
from dshw.sessions.dsh.rebuild import messages
from dshw.sessions.dsh.rebuild.calls import StepCalls, answer_asking_for, is_first_result
from dshw.sessions.dsh.rebuild.context import ContextWriter
from dshw.sessions.dsh.rebuild.draft import LogDraft
from dshw.sessions.dsh.rebuild.fixes import Fixes
from dshw.sessions.dsh.rebuild.inbox import Inbox
from dshw.sessions.dsh.rebuild.references import renumber
from dshw.sessions.dsh.rebuild.source import HOLE
from dshw.sessions.dsh.upgrade import Json

_ROLES = {"system/message": "system", "assistant/message": "assistant", "tool/result": "tool"}
_BEFORE_THE_CALLS = frozenset({"system/message", "developer/message", "assistant/attempt", "assistant/message"})
_IN_A_STEP = _BEFORE_THE_CALLS | {"tool/call"}
_EDGES = frozenset({"turn/start", "turn/end", "step/start", "step/end"})
# Without the last two, a session would fall back to permissions that may be wider.
_ESSENTIAL = frozenset(
    (
        *_EDGES,
        *_ROLES,
        "user/message",
        "tool/call",
        "agent/inbox/spliced",
        "session/title",
        "sandbox/mode",
        "approval/policy",
    )
)
_OF_THE_ORIGINAL = frozenset({"session/end-seed", "subagent/descriptor"})  # a copy is a session in its own right
_NOTICE = "A message is missing here, because part of this session's log was damaged."
_INTERRUPTED = {"kind": "interrupted"}


class Conversation:
    def __init__(self, draft: LogDraft, fixes: Fixes, *, bare: bool, moved: bool) -> None:
        self._draft, self._fixes, self._bare, self._moved = draft, fixes, bare, moved
        self._context, self._inbox = ContextWriter(draft), Inbox()
        self.renumbered: list[int] = []  # the first turn and step that the log numbered differently
        self._is_in_turn = False
        self._has_prompt = False  # in that turn
        self._step: list[Json] | None = None  # the events of the open step, which are written once it is whole
        self._has_answered = False  # in that step
        self._early: list[Json] = []  # waiting for the first step, since a system message must come before them
        self._logged = {"turn": 0, "step": 0}  # the numbers that the log gave the latest step
        self._is_after_hole = False  # no event has said since which step this is
        self._may_lack_prompt = False
        self._route = {"provider": messages.UNKNOWN, "model": messages.UNKNOWN}

    def add(self, event: Json) -> None:
        kind = event["type"]
        if kind == HOLE:
            self._fixes.hole(self._logged["turn"], self._logged["step"], event["events"])
            self._is_after_hole = True
            self._put(event)
        elif kind in _EDGES:
            self._add_edge(event if isinstance(event.get("data"), dict) else event | {"data": {}})
        elif self._is_kept(event):
            if kind in _IN_A_STEP or is_first_result(event):
                self._enter_step(event)
            self._put(event)

    def finish(self) -> None:
        if self._early:
            self._start_step(None)
        self._end_turn(None)
        self._context.close_compaction()
        for prompt in self._inbox.waiting():
            self._fixes.unsent_prompt(messages.text_of(prompt))

    def _put(self, event: Json) -> None:
        if self._step is not None:
            self._step.append(event)
        elif self._early or (event["type"] == "user/message" and not self._draft.surface):
            self._early.append(event)
        else:
            self._write(event)

    def _is_kept(self, event: Json) -> bool:
        """Mend an event's message, if it has one, and return whether the event has a place in a copy."""
        kind, data = event["type"], event.setdefault("data", {})
        if kind in _OF_THE_ORIGINAL:
            return False
        if kind == "session-log-deepseek/delivery-accepted":
            self._fixes.count(fix.DELIVERIES)
            return False
        if kind in KNOWN_TYPES and not isinstance(data, dict):
            self._fixes.count(fix.BAD_MESSAGES if kind.endswith(("/message", "/result")) else fix.BAD_EVENTS)
            return False
        if kind == "working-directory/change" and (self._moved or not is_folder(data.get("cwd"))):
            self._fixes.count(fix.DIRECTORIES)
            return False
        if self._bare and kind not in _ESSENTIAL:
            self._fixes.count(fix.RECORDS)
            return False
        if kind == "user/message":
            event["data"] = messages.mended(data, "user", event["seq"], self._fixes)
            return event["data"] is not None
        if kind in _ROLES:
            if self._bare and "stream" in data:
                data["stream"] = []
            data["message"] = messages.mended(data.get("message"), _ROLES[kind], event.get("seq"), self._fixes)
            return data["message"] is not None
        return True

    # Edges

    def _add_edge(self, event: Json) -> None:
        if event["type"] == "turn/start":
            self._start_turn(event)
        elif event["type"] == "turn/end":
            self._end_turn(event)
        elif event["type"] == "step/end":
            self._end_step(event)
        else:
            self._follow_turn(event)
            self._start_step(event)

    def _enter_step(self, event: Json) -> None:
        """Open a step for the event, unless it belongs in the open one."""
        kind, step = event["type"], event["data"].get("step", self._logged["step"])
        is_elsewhere = self._is_after_hole and step != self._logged["step"]
        self._follow_turn(event)
        if self._step is None or is_elsewhere or (self._has_answered and kind in _BEFORE_THE_CALLS):
            self._start_step(None)
            self._note_number(event, "step")
        self._has_answered |= kind in ("assistant/message", "tool/call")

    def _follow_turn(self, event: Json) -> None:
        """An event's own numbers count only after a hole. Elsewhere a wrong number is likelier than a lost edge."""
        if self._is_after_hole and event["data"].get("turn", self._logged["turn"]) != self._logged["turn"]:
            self._start_turn(None)
            self._note_number(event, "turn")
        self._is_after_hole &= "turn" not in event["data"]

    def _note_number(self, event: Json | None, of: str) -> None:
        """Note the log's own number of a turn or step. If its start is lost, take it for the next one."""
        if event is None:
            self._logged[of] += 1
        elif type(number := event["data"].get(of)) is int:
            self._logged[of] = number

    def _start_turn(self, event: Json | None) -> None:
        self._end_turn(None)
        self._context.close_compaction()
        self._draft.place = {"turn": self._draft.place["turn"] + 1, "step": 0}
        self._draft.kept.turns += 1
        self._write_edge("turn/start", event, {"turn": self._draft.place["turn"]})
        self._note_number(event, "turn")
        self._is_in_turn, self._has_prompt, self._logged["step"] = True, False, 0

    def _end_turn(self, event: Json | None) -> None:
        if not self._is_in_turn:
            return
        self._end_step(None)
        self._context.close_compaction()
        reason = event and event["data"].get("reason")
        reason = reason if isinstance(reason, dict) and is_name(reason.get("kind")) else _INTERRUPTED
        self._write_edge("turn/end", event, {"turn": self._draft.place["turn"], "reason": reason})
        self._is_in_turn = False
        if event and not self._is_after_hole:
            self._inbox.forget_taken()

    def _start_step(self, event: Json | None) -> None:
        self._end_step(None)
        if not self._is_in_turn:
            self._start_turn(None)
        self._draft.place = self._draft.place | {"step": self._draft.place["step"] + 1}
        self._write_edge("step/start", event, self._draft.place)
        self._note_number(event, "step")
        self._step, self._early, self._has_answered = self._early, [], False

    def _end_step(self, event: Json | None) -> None:
        if self._step is not None:
            events, self._step = self._step, None
            self._write_step(events)
            self._write_edge("step/end", event, place := self._draft.place)
            if not self.renumbered and place != self._logged:
                self.renumbered = [place["turn"], place["step"]]

    def _write_edge(self, kind: str, event: Json | None, data: Json) -> None:
        if event is None:
            self._fixes.count(fix.EDGES)
        self._draft.write((event or {"type": kind}) | {"data": data})

    # What lies between them

    def _write_step(self, events: list[Json]) -> None:
        answer = next((event for event in events if event["type"] == "assistant/message"), None)
        if answer is None and (starts := [event for event in events if event["type"] == "tool/call"]):
            answer = answer_asking_for(starts, self._route, self._draft.seq)
            events.insert(events.index(starts[0]), answer)
            self._fixes.count(fix.ANSWERS)
        calls, is_answered = StepCalls(answer, events, self._draft, self._fixes), False
        for event in events:
            if event is answer:
                self._write_answer(answer)
                is_answered = True
            elif event["type"] == "tool/call" or is_first_result(event):
                if is_answered:
                    calls.write(event)
            else:
                if is_answered and (event["type"] == "user/message" or event["type"].startswith("compaction/")):
                    calls.settle_all()
                self._write(event)
        calls.settle_all()

    def _write_answer(self, answer: Json) -> None:
        self._begin_context()
        if self._may_lack_prompt:
            self._restore_prompt()
        source = answer["data"]["message"]["source"]
        self._route = {"provider": source["provider"], "model": source["model"]}
        self._draft.write_in_step(answer, {"surfaceOp": "append"})

    def _restore_prompt(self) -> None:
        """An answer needs something to answer. A prompt that was lost may still be in the queue."""
        self._may_lack_prompt = False
        if self._draft.place["step"] == 1 and not self._has_prompt and (prompt := self._inbox.take_lost()):
            self._fixes.count(fix.PROMPTS)
        elif self._draft.surface[-1].kind in ("system/message", "assistant/message"):
            prompt = messages.text_message(f"repaired-notice-{self._draft.seq}", "user", messages.OUR_SOURCE, _NOTICE)
            self._fixes.count(fix.NOTICES)
        else:
            return
        self._context.write_user_message({"type": "user/message", "data": prompt})

    def _begin_context(self) -> None:
        """Keep the first place for the system prompt, which the harness writes anew when it resumes."""
        if not self._draft.surface:
            message = messages.text_message("repaired-system-prompt", "system", {"kind": "system-prompt"}, "")
            self._context.write_system_message({"type": "system/message", "data": {"message": message}})

    def _write(self, event: Json) -> None:
        """Write any event but an edge, an answer, a call and its result."""
        kind, data, is_kept = event["type"], event.get("data", {}), True
        if kind == HOLE:
            self._may_lack_prompt = True
        elif kind not in KNOWN_TYPES:
            if event.get("ignorable") is not True:
                self._fixes.count(fix.UNKNOWN_EVENTS)
            self._draft.write(event, {"ignorable": True})
        elif kind == "agent/inbox/spliced":
            self._inbox.splice(data)
        elif kind == "system/message":
            self._context.write_system_message(event)
        elif kind == "user/message":
            self._begin_context()
            self._inbox.note_sent(data)
            self._has_prompt |= data["source"]["kind"] == "user"
            self._context.write_user_message(event)
        elif kind == "tool/result":
            is_kept = self._is_in_turn and self._context.write_pruned_result(event)
        elif kind.startswith("compaction/"):
            is_kept = self._context.write_compaction(event, self._draft.place["turn"] if self._is_in_turn else None)
        else:
            if kind == "developer/message":
                self._begin_context()
            renumber(event, self._draft)
            envelope = {"surfaceOp": "append"} if kind == "developer/message" else None
            is_kept = self._draft.try_to_write(event, envelope) is not None
        if not is_kept:
            self._fixes.count(fix.BAD_MESSAGES if kind == "developer/message" else fix.BAD_EVENTS)
