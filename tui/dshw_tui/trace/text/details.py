"""The inspector's Input, Output and Raw tabs: a span's text, fetched again from the log."""

import json
from collections.abc import Iterator
from itertools import groupby

from dshw.base import jsontext
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.sessions.entries import read_entries
from dshw.sessions.spans import Span
from dshw.sessions.trace import Trace
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import t

_PRETTY_CHARACTERS = 4_000_000
_LANGUAGE_OF_ARGUMENT = {"prompt": "markdown", "plan": "markdown"}
_PLUGIN_TOOL = tools.ToolTraits(
    "control", runs="command", path="file_path", content="content"
)  # a guess at its arguments


def input_of(trace: Trace, span: Span) -> Document:
    """Build the Input tab: what the model, the tool or the user was given."""
    document = Document()
    for event in _events(trace, span.inputs if span.kind == "model" else span.places):
        match event:
            case ev.ToolCall():
                add_arguments(document, event.name, event.arguments)
            case ev.Message():
                document.heading(t("Prompt") if event.source == "user" else event.source)
                _add_blocks(document, event.blocks)
            case ev.ToolResult() if span.kind == "model":
                document.heading(t("Result of {call}", call=_call_name(trace, event.call_id, span)))
                _add_blocks(document, event.blocks, language=None)
            case ev.ApprovalAsked():
                document.body(event.reason)
            case ev.JobStarted() if span.kind == "job":
                document.body(event.label, "bash")
            case ev.RequestSettings():
                document.body(_pretty({"config": event.config, "system": event.system, "tools": event.tools}), "json")
    return document


def output_of(trace: Trace, span: Span) -> Document:
    """Build the Output tab: the answer, the result or the error."""
    document = Document()
    events = list(_events(trace, span.places))
    _add_blocks(
        document, [event.block for event in events if isinstance(event, ev.Streamed) and event.block], headed=True
    )
    for event in events:
        match event:
            case ev.Answer() | ev.FailedAttempt() | ev.CompactionSummary():
                _add_blocks(document, event.blocks, headed=True)
            case ev.ToolResult():
                _add_result(document, event)
            case ev.ApprovalDecided():
                document.body(event.outcome)
            case ev.JobEnded() if span.kind == "job":
                document.body(event.detail or event.status)
        if isinstance(event, ev.FailedAttempt | ev.Retry | ev.TurnEnd) and event.failure:
            document.heading(t("Error"))
            document.body(event.failure.message, role="bad")
    return document


def raw_of(trace: Trace, span: Span) -> Document:
    """Build the Raw tab: the span's lines of the log."""
    document = Document()
    for entry in read_entries(trace.session, span.places):
        try:
            readable = _pretty(jsontext.loads(entry.raw)) if len(entry.raw) < _PRETTY_CHARACTERS else entry.raw
        except ValueError:
            readable = entry.raw
        document.body(readable, "json")
    return document


def lexer_of(language: tools.Language | None) -> str:
    return "bash" if language in (None, "terminal") else language


def _events(trace: Trace, places: tuple[ev.LogPosition, ...]) -> Iterator[ev.Event]:
    return (entry.event for entry in read_entries(trace.session, places) if entry.event)


def _call_name(trace: Trace, call_id: str, before: Span) -> str:
    earlier = reversed(trace.spans[: before.id])  # some models use the same id in every step
    calls = (span for span in earlier if span.call_id == call_id and span.kind == "tool")
    return next((f"{span.name} {span.detail}".strip() for span in calls), call_id)


def _pretty(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def add_arguments(document: Document, tool: str, written: str) -> None:
    """Add every argument of a call: code as code, an edit as a diff, and the rest as JSON."""
    arguments = tools.parse_arguments(written)
    if not arguments:
        document.body(written)
        return
    known = tools.TOOLS.get(tool, _PLUGIN_TOOL)
    languages = _LANGUAGE_OF_ARGUMENT | {
        known.runs: lexer_of(known.language),
        known.content: str(arguments.get(known.path, "text")),
    }
    edit = None if arguments.get(known.content) else tools.requested_edit(arguments, tool)
    if edit:
        arguments = {k: v for k, v in arguments.items() if k not in (known.path, known.old, known.new)}
    # Code and long texts are shown as themselves, not as JSON strings full of escapes.
    texts = {k: v for k, v in arguments.items() if isinstance(v, str) and (k in languages or "\n" in v)}
    for name, text in texts.items():
        document.heading(name)
        document.body(text, languages.get(name))
    if edit:
        document.diff(edit.path, edit.old, edit.new)
    if rest := {name: value for name, value in arguments.items() if name not in texts}:
        if document.lines:
            document.line([])
        document.body(_pretty(rest), "json")


def _add_result(document: Document, result: ev.ToolResult) -> None:
    _add_blocks(document, result.blocks, language=None)
    for edit in tools.applied_edits(result):
        document.diff(edit.path, edit.old, edit.new)


def _add_blocks(
    document: Document, blocks: list[ev.Block], headed: bool = False, language: str | None = "markdown"
) -> None:
    for kind, run in groupby(blocks, key=lambda block: block.type):
        if kind == "tool-call":
            for name, arguments in _join_calls(run):
                document.heading(t("Calls {tool}", tool=name))
                document.body(arguments, "json")
        elif kind in ("text", "reasoning"):
            if headed:
                document.heading(t("Answer") if kind == "text" else t("Reasoning"))
            text = ("" if headed else "\n").join(block.text for block in run)
            document.body(text, language if kind == "text" else None, "plain" if kind == "text" else "dim")
        else:
            for block in run:
                image = block.attachment
                facts = f"{image.media_type} {image.width}×{image.height} {image.attachment_id}" if image else ""
                document.line([(f"({kind}) {facts}", "dim")])


def _join_calls(blocks: Iterator[ev.Block]) -> list[tuple[str, str]]:
    """Join the pieces of streamed calls. Only a call's first piece has to have its name."""
    calls: list[tuple[str, str]] = []
    for block in blocks:
        if calls and not block.id and block.name in ("", calls[-1][0]):
            calls[-1] = calls[-1][0], calls[-1][1] + block.arguments
        else:
            calls.append((block.name, block.arguments))
    return calls
