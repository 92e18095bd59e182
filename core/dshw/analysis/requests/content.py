"""What the model saw for one request: the captured call if there is one, and otherwise rebuilt from the log."""

from collections.abc import Sequence
from heapq import nlargest
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct

from dshw.analysis.requests.history import RequestHistory, estimate, tool_tokens
from dshw.analysis.requests.logged import LoggedRequest, Part
from dshw.base.errors import DshwError, Problem, problem
from dshw.base.text import one_line
from dshw.capture.calls import CapturedCall, Json
from dshw.capture.store import CaptureStore
from dshw.sessions import events as ev
from dshw.sessions.dsh.tools import gist
from dshw.sessions.entries import read_encoded_messages, read_entries, read_messages
from dshw.sessions.session import Logged
from dshw.sessions.spans import Span

_NOT_CONFIG = ("messages", "tools", "toolHistory", "sessionId", "system")
_CAPTURE_SLACK_MS = 5_000  # between the end of a call and its line in the log


class RequestContent(Struct, frozen=True):
    """What one request held. Messages are in the harness's own shape, the system prompt among them."""

    origin: Literal["rebuilt", "captured"]
    config: Json
    tools: list[Json]
    messages: list[Any]  # each is JSON, and may be `Raw` if it was asked for encoded
    call: int | None = None  # the id of the capture
    problems: tuple[Problem, ...] = ()  # why it may differ from what was sent


class LargeItem(Struct, frozen=True):
    """One of the things that fill a request."""

    part: Part
    name: str
    detail: str
    tokens: int  # estimated
    turn: int | None = None
    step: int | None = None


def request_at(requests: Sequence[LoggedRequest], seq: int | None) -> LoggedRequest:
    """Find a request by the `seq` of its answer, its failed attempt or its step.

    None stands for the last request.
    """
    if not requests:
        raise DshwError("no_request", "This session has made no request.")
    if seq is None:
        return requests[-1]
    for field in ("seq", "step_seq"):
        if found := next((sent for sent in reversed(requests) if getattr(sent, field) == seq), None):
            return found
    nearest = sorted(sent.seq for sent in sorted(requests, key=lambda sent: abs(sent.seq - seq))[:4])
    raise DshwError(
        "no_request",
        "No request was answered at seq {seq}. The nearest are at {nearest}.",
        seq=seq,
        nearest=", ".join(map(str, nearest)),
    )


def request_for(requests: Sequence[LoggedRequest], span: Span) -> LoggedRequest | None:
    """Return the request behind a row of the waterfall: its step's, or else the last up to its turn or time."""
    if span.kind == "attempt":
        return next((sent for sent in requests if not sent.answered and sent.seq == span.seq), None)
    place = (span.turn, span.step)
    if span.step is not None and (found := [sent for sent in requests if (sent.turn, sent.step) == place]):
        return found[-1]
    return next((sent for sent in reversed(requests) if span.end_ms is None or sent.time_ms <= span.end_ms), None)


def request_content(
    session: Logged,
    history: RequestHistory,
    sent: LoggedRequest,
    store: CaptureStore | None = None,
    *,
    encoded: bool = False,
) -> RequestContent:
    if store and (captures := Captures(store, session)) and (content := captures.content(captures.of(sent))):
        return content
    items, settings = history.items_of(sent), sent.settings
    read = read_encoded_messages if encoded else read_messages
    by_place = read(session, [item.place for item in items])
    messages: list[Any] = [by_place[item.place] for item in items if item.place in by_place]
    problems = []
    if session.partial or history.lost_track or len(messages) < len(items) or settings is None:
        problems.append(problem("partial", "Part of the log could not be read, so this request may be incomplete."))
    if any(rewrite.new is None for each in history.requests[: sent.number + 1] for rewrite in each.rewrites):
        problems.append(problem("images_offloaded", "The harness had taken out some of the images shown here."))
    if settings and settings.system:
        messages.insert(0, system_message(settings.system))
    config, tools = (settings.config, settings.tools) if settings else ({}, [])
    return RequestContent("rebuilt", config, tools, messages, problems=tuple(problems))


def compaction_content(session: Logged, ended_ms: int, store: CaptureStore) -> RequestContent:
    captures = Captures(store, session)
    if content := captures.content(captures.of_compaction(ended_ms)):
        return content
    raise DshwError("no_request", "The log does not hold a compaction's request, and this one was not captured.")


def system_message(text: str) -> Json:
    return {"role": "system", "content": [{"type": "text", "text": text}]}


class Captures:
    """Finds the captured call behind a request. A store that cannot be read has none, since the log is enough."""

    def __init__(self, store: CaptureStore, session: Logged) -> None:
        self._store = store
        self._by_step: dict[tuple[int | None, int | None] | None, list[CapturedCall]] = {}
        try:
            calls = store.calls(sessions=[session.id])
        except DshwError:
            calls = []
        for call in calls:
            if call.purpose in ("step", "compaction"):
                self._by_step.setdefault((call.turn, call.step) if call.purpose == "step" else None, []).append(call)

    def content(self, call: CapturedCall | None) -> RequestContent | None:
        if call is None:
            return None
        try:
            request = self._store.payload(call.id).request
        except DshwError:  # it has been deleted meanwhile
            return None
        system = [system_message(request["system"])] if isinstance(request.get("system"), str) else []
        config = {name: value for name, value in request.items() if name not in _NOT_CONFIG}
        return RequestContent("captured", config, request.get("tools") or [], system + request["messages"], call.id)

    def of(self, sent: LoggedRequest) -> CapturedCall | None:
        if sent.is_compaction:
            return self.of_compaction(sent.time_ms)
        calls = self._by_step.get((sent.turn, sent.step), [])
        if sent.pending:
            return next((call for call in reversed(calls) if call.state not in ("ok", "failed")), None)
        return _ending_at(sent.time_ms, [call for call in calls if (call.state == "failed") != sent.answered])

    def of_compaction(self, ended_ms: int) -> CapturedCall | None:
        return _ending_at(ended_ms, self._by_step.get(None, []))


def _ending_at(time_ms: int, calls: list[CapturedCall]) -> CapturedCall | None:
    near = {abs(call.ended_ms - time_ms): call for call in calls if call.ended_ms}
    return near[min(near)] if near and min(near) <= _CAPTURE_SLACK_MS else None


def largest(session: Logged, history: RequestHistory, sent: LoggedRequest, count: int = 8) -> list[LargeItem]:
    items = nlargest(count, history.items_of(sent), key=attrgetter("tokens"))
    events = {
        entry.event.place: entry.event
        for entry in read_entries(session, [item.call or item.place for item in items])
        if entry.event
    }
    found = [
        LargeItem(i.part, i.name, _detail(events.get(i.call or i.place)), sent.scaled(i.tokens, i.part), i.turn, i.step)
        for i in items
    ]
    if settings := sent.settings:
        found += [
            LargeItem("tools", str(t.get("name", "")), "", sent.scaled(tool_tokens(t), "tools")) for t in settings.tools
        ]
        if settings.system:
            found.append(LargeItem("system", "system", "", sent.scaled(estimate(settings.system), "system")))
    return sorted(found, key=lambda large: -large.tokens)[:count]


def _detail(event: ev.Event | None) -> str:
    if isinstance(event, ev.ToolCall):
        return gist(event.arguments, event.name)
    blocks = event.blocks if isinstance(event, ev.Message | ev.Answer | ev.ToolResult) else []
    return one_line(next((block.text or block.name for block in blocks if block.text or block.name), ""))


def request_record(content: RequestContent, sent: LoggedRequest, large: Sequence[LargeItem]) -> Json:
    """Return the JSON of `dshw request`. Scripts depend on these names: add to them, never rename."""
    return {
        "config": content.config,
        "tools": content.tools,
        "messages": content.messages,
        "origin": content.origin,
        "context": context_record(sent) | {"largest": large},
        "problems": [each.to_json() for each in content.problems],
    }


def context_record(sent: LoggedRequest) -> Json:
    return {
        "seq": sent.seq,
        "turn": sent.turn,
        "step": sent.step,
        "tokens": sent.reported,
        "window": sent.window,
        "estimated_tokens": sent.parts,
        "rewrites": [rewrite.how for rewrite in sent.rewrites],
    }
