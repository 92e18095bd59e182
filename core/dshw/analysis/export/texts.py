"""What each span said and was told, fetched from its events."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from dshw.analysis.changes.edits import FileChange
from dshw.sessions import events as ev
from dshw.sessions.dsh.tools import edits_made, parse_arguments
from dshw.sessions.spans import Span

_TEXTLESS = frozenset({ev.StepStart, ev.StepEnd})  # a third of all events


class SpanTexts(Struct, gc=False, omit_defaults=True):
    message: str = ""  # a prompt, a notice to the model, or why approval was asked
    reasoning: str = ""
    answer: str = ""  # for a turn, its last
    arguments: dict[str, Any] | str | None = None  # a string if the model wrote no JSON object
    output: str = ""
    error: str = ""
    changes: tuple[FileChange, ...] = ()


def texts_for(spans: Iterable[Span], events: Iterable[ev.Event]) -> dict[int, SpanTexts]:
    """Return the texts by span id. `events` must include those at the spans' places."""
    owners: dict[ev.LogPosition, list[Span]] = defaultdict(list)
    for span in spans:
        for place in set(span.places) if span.kind != "damage" else ():
            owners[place].append(span)
    texts: dict[int, SpanTexts] = defaultdict(SpanTexts)
    tools: dict[int, str] = {}  # by span id, of the calls that have no result yet
    for event in events:
        if type(event) in _TEXTLESS:
            continue
        for span in owners.get(event.place, ()):
            _add(own := texts[span.id], span, event)
            if type(event) is ev.ToolCall:
                tools[span.id] = event.name
            elif type(event) is ev.ToolResult and span.id in tools:
                arguments = own.arguments if isinstance(own.arguments, dict) else {}
                if edits := edits_made(tools.pop(span.id), arguments, event):
                    own.changes = tuple(FileChange(e.path, e.old, e.new, None, None, event.call_id) for e in edits)
    nothing = SpanTexts()
    return {id: found for id, found in texts.items() if found != nothing}


def _add(texts: SpanTexts, span: Span, event: ev.Event) -> None:
    match event:
        case ev.ToolCall():
            texts.arguments = parse_arguments(event.arguments) or event.arguments
        case ev.ToolResult():
            texts.output = _readable(event.blocks)
        case ev.Answer() if span.kind == "turn":
            texts.answer = ev.text_of(event.blocks)
        case ev.Answer() | ev.CompactionSummary():
            texts.reasoning = "\n".join(block.text for block in event.blocks if block.type == "reasoning")
            texts.answer = ev.text_of(event.blocks)
        case ev.Streamed(block=ev.Block() as block):
            _add_deltas(texts, [block])
        case ev.FailedAttempt() if span.kind == "attempt":
            _add_deltas(texts, event.blocks)
            texts.error = event.failure.message if event.failure else ""
        case ev.Retry() | ev.TurnEnd() if event.failure:
            texts.error = event.failure.message
        case ev.Message():
            texts.message = _readable(event.blocks)
        case ev.ApprovalAsked():
            texts.message = event.reason


def _add_deltas(texts: SpanTexts, blocks: list[ev.Block]) -> None:
    """Join the pieces of a stream, so that a secret is whole when it is looked for."""
    texts.reasoning += "".join(block.text for block in blocks if block.type == "reasoning")
    texts.answer += "".join(block.text for block in blocks if block.type == "text")


def _readable(blocks: list[ev.Block]) -> str:
    """Return the blocks as text. Images are left out, since they cannot be redacted."""
    return "\n".join(block.text if block.type == "text" else f"({block.type})" for block in blocks)
