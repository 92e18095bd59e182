"""Which messages each request of a session held. It keeps their places and sizes, and leaves their text in the log."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from dshw.analysis.requests.logged import NEVER, PARTS, ContextMessage, ContextRewrite, How, LoggedRequest, Part
from dshw.base import jsontext
from dshw.pricing.usage import Request
from dshw.sessions import events as ev
from dshw.sessions import problems

_BYTES_PER_TOKEN = 4
_IMAGE_TOKENS = 400
_OVERSIZED_TOKENS = 8_000
_REWRITES: dict[Part, How] = {"system": "system", "results": "pruning"}


class RequestHistory:
    """A session's requests and messages. It only grows, so another thread may read it while events are added."""

    def __init__(self) -> None:
        self.items: list[ContextMessage] = []
        self.requests: list[LoggedRequest] = []
        self.billed: list[LoggedRequest] = []  # the answered requests of the loop and of compactions
        self.oversized: list[tuple[ContextMessage, ev.ToolCall]] = []  # its own
        self.first_own = 0  # the number of the first request that a fork did not copy
        self.fork_seq = 0
        self.lost_track = False  # a message was to replace some that are not in the log
        self.is_partial = False  # something in the log was lost or guessed
        self._turn: int | None = None
        self._step: int | None = None
        self._slots: list[ContextMessage | None] = []
        self._slot_by_seq: dict[int, int] = {}
        self._sums: dict[Part, int] = dict.fromkeys(PARTS, 0)
        self._system: ContextMessage | None = None
        self._settings: ev.RequestSettings | None = None
        self._window: int | None = None
        self._calls: dict[str, ev.ToolCall] = {}
        self._step_seq = self._fresh = self._answered = 0
        self._rewrites: tuple[ContextRewrite, ...] = ()
        self._preamble_scale, self._least_rest = 1.0, NEVER
        self._awaited: ev.Event | None = None
        self._after_gap = False

    def add(self, events: list[ev.Event]) -> None:
        for event in events:
            if handler := _HANDLERS.get(type(event)):
                handler(self, event)

    def items_of(self, sent: LoggedRequest) -> list[ContextMessage]:
        """Return a request's messages, in the order in which the model saw them."""
        held = [item for item in self.items[:] if item.since <= sent.number < item.until and not item.is_empty]
        return sorted(held, key=attrgetter("slot"))

    def all_requests(self) -> list[LoggedRequest]:
        """Return the requests, including one that has no answer in the log yet."""
        return self.requests + self._unanswered()

    def _unanswered(self) -> list[LoggedRequest]:
        return [replace(self._request(self._awaited, None, answered=False), pending=True)] if self._awaited else []

    # Messages

    def _message(self, event: ev.Message) -> None:
        part: Part = "system" if event.role == "system" else "messages"
        item = self._place(event, part, event.source, event.blocks, event.replaces)
        if event.role == "system":
            if self._system and not event.replaces:  # some models take a new system prompt in mid-conversation
                self._rewrite(ContextRewrite("system", self._system, item))
            self._system = item

    def _tool_call(self, event: ev.ToolCall) -> None:
        self._calls[event.call_id] = event

    def _tool_result(self, event: ev.ToolResult) -> None:
        call = None if event.replaces else self._calls.pop(event.call_id, None)
        if event.type == "tool/result":  # what a nested call returns goes to the code that made it
            item = self._place(event, "results", call.name if call else "", event.blocks, event.replaces)
            if call:
                item.call = call.place
                if item.tokens >= _OVERSIZED_TOKENS:
                    self.oversized.append((item, call))

    def _place(
        self, event: ev.Event, part: Part, name: str, blocks: list[ev.Block], replaces: tuple[int, int] | None
    ) -> ContextMessage:
        tokens = 0
        for block in blocks:
            tokens += _IMAGE_TOKENS if block.attachment else estimate(block.text or block.arguments)
        item = ContextMessage(
            part, name, event.seq, event.place, tokens, self._turn, self._step, None, len(self.requests)
        )
        item.is_empty = not blocks and name in ("system", "developer", "assistant")
        if not (replaces and self._replace(item, *replaces)):
            item.slot = len(self._slots)
            self._slots.append(item)
            self._fresh += tokens
        self._slot_by_seq[item.seq] = item.slot
        self._sums[part] += tokens
        self.items.append(item)
        return item

    def _replace(self, new: ContextMessage, first_seq: int, last_seq: int) -> bool:
        first, last = self._slot_by_seq.get(first_seq), self._slot_by_seq.get(last_seq)
        if first is None or last is None or not (gone := [item for item in self._slots[first : last + 1] if item]):
            self.lost_track = True
            return False
        for item in gone:
            item.until, self._slots[item.slot] = new.since, None
            self._sums[item.part] -= item.tokens
        # In the last slot, so that the next compaction does not have to walk over this one's empty slots.
        new.slot, self._slots[last], old = last, new, gone[0]
        if new.part == "results":
            new.name, new.call, new.turn, new.step = old.name, old.call, old.turn, old.step
        if old.since < self._answered:
            how = _REWRITES.get(new.part, "compaction" if "compact" in new.name else "message")
            self._rewrite(ContextRewrite(how, old, new))
        return True

    def _rewrite(self, rewrite: ContextRewrite) -> None:
        if all(known.how != rewrite.how for known in self._rewrites):
            self._rewrites += (rewrite,)

    def _other(self, event: ev.Other) -> None:
        if event.type == "image/offload":
            self._rewrite(ContextRewrite("message", None, None))

    def _flaw(self, event: ev.Damage | ev.Flaw) -> None:
        self.is_partial |= event.problem.code in problems.LOSSY

    def _damage(self, event: ev.Damage) -> None:
        self._flaw(event)
        self._after_gap |= event.problem.code in problems.GAPS

    # Requests

    def _settings_set(self, event: ev.RequestSettings) -> None:
        old = self._settings
        if old and (old.config, old.tools, old.system) == (event.config, event.tools, event.system):
            return
        if old and old.tools == event.tools:
            event = replace(event, tools=old.tools)  # one copy serves both
        self._sums["tools"] = sum(map(tool_tokens, event.tools))
        self._sums["system"] += estimate(event.system or "") - estimate((old and old.system) or "")
        self._settings = event

    def _window_set(self, event: ev.ContextWindow) -> None:
        self._window = event.tokens or None

    def _turn_start(self, event: ev.TurnStart) -> None:
        self._turn, self._step = event.turn, None
        self._calls.clear()

    def _step_start(self, event: ev.StepStart) -> None:
        self._step_end(event)
        self._turn, self._step, self._step_seq, self._awaited = event.turn, event.step, event.seq, event

    def _retry_started(self, event: ev.RetryStarted) -> None:
        self._awaited = event

    def _step_end(self, _: ev.Event) -> None:
        if self._awaited:  # cancelled, or closed after a crash
            self.requests += self._unanswered()
            self._awaited = None

    def _answer(self, event: ev.Answer) -> None:
        self._turn, self._step, self._awaited = event.turn, event.step, None
        if usage := event.request.usage:
            self._calibrate(usage.prompt)
        self.requests.append(self._request(event, event.request, answered=True))
        if usage:
            self.billed.append(self.requests[-1])
            self._fresh, self._rewrites, self._answered, self._after_gap = 0, (), len(self.requests), False
        self._place(event, "messages", "assistant", event.blocks, None)

    def _calibrate(self, reported: int) -> None:
        """The request with the least else in it says the most about the size of the preamble."""
        sums = self._sums
        if reported and (rest := sums["messages"] + sums["results"]) < self._least_rest:
            self._least_rest, self._preamble_scale = rest, reported / (rest + sums["system"] + sums["tools"] or 1)

    def _failed_attempt(self, event: ev.FailedAttempt) -> None:
        self._awaited = None
        self.requests.append(self._request(event, event.request, answered=False))

    def _fork_point(self, event: ev.ForkPoint) -> None:
        self.first_own, self.fork_seq, self.oversized, self._awaited = len(self.requests), event.seq, [], None

    def _request(self, event: ev.Event, request: Request | None, answered: bool) -> LoggedRequest:
        return LoggedRequest(
            len(self.requests),
            event.seq,
            self._step_seq,
            self._turn,
            self._step,
            event.time,
            answered,
            request,
            self._settings,
            self._window,
            tuple(self._sums.values()),
            self._preamble_scale,
            self._fresh,
            self._rewrites,
            self._after_gap,
        )

    def _compacted(self, event: ev.CompactionSummary) -> None:
        self.billed.append(replace(self._request(event, event.request, answered=True), is_compaction=True))


def estimate(text: str) -> int:
    """Estimate the number of tokens. Counting bytes suits Chinese and English alike."""
    return (len(text) if text.isascii() else len(text.encode(errors="replace"))) // _BYTES_PER_TOKEN


def tool_tokens(tool: dict[str, Any]) -> int:
    return len(jsontext.dumps(tool)) // _BYTES_PER_TOKEN


_HANDLERS: dict[type[ev.Event], Callable[[RequestHistory, Any], None]] = {
    ev.Message: RequestHistory._message,
    ev.ToolCall: RequestHistory._tool_call,
    ev.ToolResult: RequestHistory._tool_result,
    ev.Damage: RequestHistory._damage,
    ev.Flaw: RequestHistory._flaw,
    ev.Other: RequestHistory._other,
    ev.RequestSettings: RequestHistory._settings_set,
    ev.ContextWindow: RequestHistory._window_set,
    ev.TurnStart: RequestHistory._turn_start,
    ev.StepStart: RequestHistory._step_start,
    ev.RetryStarted: RequestHistory._retry_started,
    ev.StepEnd: RequestHistory._step_end,
    ev.Answer: RequestHistory._answer,
    ev.FailedAttempt: RequestHistory._failed_attempt,
    ev.CompactionSummary: RequestHistory._compacted,
    ev.ForkPoint: RequestHistory._fork_point,
}
