"""The text of a transcript's passages, fetched from the logs when it is wanted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, Literal

from msgspec import Struct

from dshw.analysis.transcript.passages import INHERITED, Passage, Transcript
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.sessions.dsh.wire import prompts
from dshw.sessions.entries import read_events
from dshw.sessions.session import Session
from dshw.sessions.spans import Span

Role = Literal["user", "assistant", "reasoning", "tool", "approval", "notice", "summary", "error"]


class PassageText(Struct, frozen=True):
    """One text of a passage. A tool's text is its output."""

    role: Role
    text: str
    arguments: str | None = None  # of a tool call, as the model wrote them
    edits: Sequence[tools.Edit] = ()  # that the call made


def read_passages(transcript: Transcript, passages: Sequence[Passage]) -> Iterator[tuple[Passage, list[PassageText]]]:
    """Yield each passage with its messages. Each log is read once, front to back, and little of it is held."""
    places: dict[str, list[ev.LogPosition]] = defaultdict(list)
    for passage in passages:
        places[passage.source] += transcript.span(passage).places
    readers = {source: _Reader(transcript.traces[source].session, wanted) for source, wanted in places.items()}
    for passage in passages:
        span = transcript.span(passage)
        yield passage, list(_messages(passage, span, readers[passage.source].take(span.places)))


def transcript_records(transcript: Transcript) -> Iterator[dict[str, Any]]:
    """Yield the JSON of `dshw transcript`. Scripts depend on these names: add to them, never rename."""
    for passage, messages in read_passages(transcript, transcript.passages):
        span = transcript.span(passage)
        for message in messages:
            record: dict[str, Any] = {"role": message.role, "turn": span.turn, "step": span.step, "text": message.text}
            record |= {
                "session": transcript.traces[passage.source].session.id,
                "inherited": passage.source.endswith(INHERITED),
                "seq": span.seq,
                "time_ms": span.start_ms,
            }
            if message.role in ("tool", "approval"):
                record |= {"status": span.status, "outcome": span.outcome}
            if message.role == "tool":
                record |= {"tool": span.name, "call_id": span.call_id, "exit_code": span.exit_code}
                record |= {"arguments": message.arguments, "edits": message.edits}
            yield record


class _Reader:
    """Hands out the events of a log in about the order of the file, and holds each until its last use."""

    def __init__(self, session: Session, places: list[ev.LogPosition]) -> None:
        self._uses = Counter(places)
        self._events = read_events(session, places)
        self._held: dict[ev.LogPosition, ev.Event] = {}
        self._reached = -1

    def take(self, places: Sequence[ev.LogPosition]) -> list[ev.Event]:
        last = max(places, default=-1)
        while self._reached < last and (event := next(self._events, None)):
            self._held[event.place], self._reached = event, event.place
        events = [self._held[place] for place in dict.fromkeys(places) if place in self._held]
        for place in places:
            self._uses[place] -= 1
            if not self._uses[place]:
                self._held.pop(place, None)
        return events


def _messages(passage: Passage, span: Span, events: list[ev.Event]) -> Iterator[PassageText]:
    if passage.part == "ending":
        failures = (event.failure.message for event in events if isinstance(event, ev.TurnEnd) and event.failure)
        yield PassageText("error", next(failures, span.outcome or span.status))
    elif span.kind == "turn":
        yield from (_told(event) for event in events if isinstance(event, ev.Message))
    elif span.kind == "tool":
        yield _call(span, events)
    elif span.kind == "damage":
        yield from (PassageText("error", problem.message) for problem in span.problems)
    else:
        yield from _said((event.block for event in events if isinstance(event, ev.Streamed) and event.block), "")
        for event in events:
            yield from _messages_in(event)


def _messages_in(event: ev.Event) -> Iterator[PassageText]:
    match event:
        case ev.Message():
            yield _told(event)
        case ev.Answer():
            yield from _said(event.blocks, "\n")
        case ev.FailedAttempt():
            yield from _said(event.blocks, "\n")
            if event.failure:
                yield PassageText("error", event.failure.message)
        case ev.ApprovalAsked():
            yield PassageText("approval", event.reason)
        case ev.CompactionSummary():
            yield PassageText("summary", ev.text_of(event.blocks))
        case ev.CompactionEnd() if event.error:
            yield PassageText("error", event.error)


def _told(message: ev.Message) -> PassageText:
    text = "\n".join(filter(None, [prompts.words_of(message), *_attachments(message.blocks)]))
    return PassageText("user" if message.source in prompts.SOURCES else "notice", text)


def _said(blocks: Iterable[ev.Block], between: str) -> Iterator[PassageText]:
    """Yield the model's reasoning and words. Its calls have passages of their own."""
    for kind, run in groupby(blocks, key=lambda block: block.type):
        if kind in ("text", "reasoning") and (text := between.join(block.text for block in run)).strip():
            yield PassageText("assistant" if kind == "text" else "reasoning", text)


def _call(span: Span, events: list[ev.Event]) -> PassageText:
    arguments = next((event.arguments for event in events if isinstance(event, ev.ToolCall)), "")
    results = [event for event in events if isinstance(event, ev.ToolResult)]
    if not results:
        return PassageText("tool", "", arguments)
    result = results[-1]  # a call that was given up for dead can still answer
    edits = tools.edits_made(span.name, tools.parse_arguments(arguments) or {}, result)
    return PassageText("tool", "\n".join(filter(None, [result.text, *_attachments(result.blocks)])), arguments, edits)


def _attachments(blocks: list[ev.Block]) -> Iterator[str]:
    for block in blocks:
        if image := block.attachment:
            yield f"[{image.media_type or block.type} {image.width}×{image.height}]"
        elif block.type != "text":
            yield f"[{block.type}]"
