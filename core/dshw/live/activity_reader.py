"""Follows a session's log to tell what it is doing now."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dshw.analysis.findings.claims.questions import needs_an_answer
from dshw.analysis.findings.loops.findings import LoopFindingDetector
from dshw.analysis.requests.history import RequestHistory
from dshw.base.text import one_line
from dshw.live.activity import Activity, Kind, Todos
from dshw.pricing.table import PriceTable
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.sessions.dsh.layout import look_at
from dshw.sessions.dsh.reader import LogReader

_ENDING_BYTES = 64 * 1024  # as stored, which is room for the longest answer that a model gives
_SENTENCES = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


class ActivityReader:
    """Reads each byte of a growing log once, and starts again if the log is rewritten."""

    def __init__(self, log: str) -> None:
        self._path = Path(log)
        self._start_over()

    def _start_over(self) -> None:
        self._reader, self._tracker = LogReader(self._path), _Tracker()
        self._loops = LoopFindingDetector(RequestHistory(), PriceTable())

    def read(self, check_cancelled: Callable[[], None] = lambda: None) -> Activity:
        """Catch up with the log. `check_cancelled` is called often, and may raise to cancel."""
        try:
            if not self._reader.lines.can_continue():
                self._start_over()
            for events in self._reader.read():
                self._tracker.add(events)
                self._loops.add(events)
                check_cancelled()
        except OSError:  # the listing reports a log that cannot be read
            self._start_over()
        activity, call = self._tracker.activity(), self._tracker.last_call
        if not (self._loops.is_looping and call):
            return activity
        return replace(_with_call(activity, call) if activity.kind == "model" else activity, looping=True)


def last_activity(log: str) -> Activity:
    """Return how a finished session ended. Only the end of its log is read."""
    tracker = _Tracker()
    with suppress(OSError):
        for events in LogReader(Path(log), max(0, look_at(log).size - _ENDING_BYTES)).read():
            tracker.add(events)
    return tracker.activity()


class _Tracker:
    """Folds events into an `Activity`."""

    def __init__(self) -> None:
        self._phase = Activity()  # what goes on while no call is open
        self._turn: int | None = None
        self._step: int | None = None
        self._calls: dict[str, ev.ToolCall] = {}
        self._approvals: dict[str, ev.ApprovalAsked] = {}
        self._last_words: list[ev.Block] = []
        self._unanswered: ev.ToolCall | None = None  # a question whose tool returned without the answer
        self._todos: Todos | None = None
        self.last_call: ev.ToolCall | None = None

    def add(self, events: list[ev.Event]) -> None:
        for event in events:
            match event:
                case ev.ToolCall():
                    self._calls[event.call_id] = self.last_call = event
                case ev.ToolResult(replaces=None) if event.call_id in self._calls:
                    self._finish(self._calls.pop(event.call_id), event)
                case ev.StepStart():
                    self._turn, self._step = event.turn, event.step
                    self._begin("model", event)
                case ev.Answer():
                    self._turn, self._step, self._last_words = event.turn, event.step, event.blocks
                case ev.ApprovalAsked():
                    self._approvals[event.approval_id] = event
                case ev.ApprovalDecided():
                    self._approvals.pop(event.approval_id, None)
                case ev.Retry():
                    self._begin("retry", event, event.failure.message)
                case ev.CompactionStart() if not self._is_over:
                    self._begin("compaction", event)
                case ev.RetryStarted() | ev.CompactionEnd() if not self._is_over:
                    self._begin("model", event)
                case ev.TurnStart() | ev.TurnEnd() | ev.ForkPoint():
                    self._cross_turns(event)

    @property
    def _is_over(self) -> bool:
        return self._phase.kind in ("asked", "ended")

    def _begin(self, kind: Kind, event: ev.Event, text: str = "") -> None:
        self._phase = Activity(kind=kind, since_ms=event.time, text=text)

    def _finish(self, call: ev.ToolCall, result: ev.ToolResult) -> None:
        if result.is_error:
            return
        if call.name == "todo_write":
            self._todos = _todos_in(call.arguments)
        elif call.name in tools.ASKS_THE_USER:
            self._unanswered = call if (tools.parse_arguments(result.text) or {}).get("pending") is True else None

    def _cross_turns(self, event: ev.TurnStart | ev.TurnEnd | ev.ForkPoint) -> None:
        if isinstance(event, ev.TurnStart):
            self._turn, self._step = event.turn, None
            self._begin("model", event)
            if self._todos and self._todos.done == self._todos.total:  # that was the list for an earlier task
                self._todos = None
        elif isinstance(event, ev.TurnEnd) and event.outcome == "completed":
            self._begin("ended", event, ev.text_of(self._last_words))
            if call := self._unanswered:
                self._phase = _with_call(replace(self._phase, kind="asked"), call)
        else:
            self._begin("ended", event)
        self._calls.clear()
        self._approvals.clear()
        self._last_words, self._unanswered, self.last_call = [], None, None

    def activity(self) -> Activity:
        return replace(self._now(), turn=self._turn, step=self._step, todos=self._todos)

    def _now(self) -> Activity:
        if asked := next(iter(self._approvals.values()), None):
            approval = Activity(kind="approval", since_ms=asked.time, text=asked.reason, summary=one_line(asked.reason))
            call = self._calls.get(asked.call_id or "")
            return _with_call(approval, call) if call else approval
        for call in self._calls.values():
            if call.name in tools.ASKS_THE_USER:
                return _with_call(Activity(kind="question", since_ms=call.time), call)
        if call := next(iter(self._calls.values()), None):
            return _with_call(Activity(kind="tool", since_ms=call.time), call)
        phase = self._phase
        if phase.kind == "ended" and needs_an_answer(phase.text):
            return replace(phase, kind="asked", summary=_last_question(phase.text))
        return replace(phase, summary=one_line(phase.text)) if phase.kind == "retry" else phase


def _with_call(activity: Activity, call: ev.ToolCall) -> Activity:
    summary = tools.gist(call.arguments, call.name)
    return replace(activity, call_id=call.call_id, tool=call.name, arguments=call.arguments, summary=summary)


def _last_question(message: str) -> str:
    sentences = reversed(_SENTENCES.split(message))
    return one_line(next((each for each in sentences if "?" in each or "？" in each), message))


def _todos_in(arguments: str) -> Todos | None:
    listed = (tools.parse_arguments(arguments) or {}).get("todos")
    items = [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
    current = next((str(item.get("content", "")) for item in items if item.get("status") == "in_progress"), "")
    done = sum(item.get("status") == "completed" for item in items)
    return Todos(done, len(items), one_line(current)) if items else None
