"""A captured call, or the difference between two, as documents to read."""

import json

import msgspec

from dshw.capture.calls import CallPayload, CapturedCall, Response
from dshw.capture.diff import CallChange, Diff, readable, role_of
from dshw_tui.capture.text import rows
from dshw_tui.text import figures, glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, Role, joined

_BLOCKS = {"reasoning": later("Reasoning"), "text": later("Answer"), "tool-call": later("Tool call")}
_KINDS: dict[str, tuple[str, Role]] = {
    "added": (later("added"), "good"),
    "removed": (later("removed"), "bad"),
    "changed": (later("changed"), "warn"),
}
_PARTS = {"option": later("option"), "tool": later("tool"), "response": later("response")}
_DIFF_ROLES: dict[str, Role] = {"+": "good", "-": "bad", "@": "faint"}


def answer_of(call: CapturedCall, response: Response, now_ms: int) -> Document:
    document = Document()
    share = call.usage and call.usage.cached_share
    first = call.first_token_ms and figures.duration(call.first_token_ms - call.started_ms)
    session = call.session or t("no session")
    no_usage = "" if call.state == "streaming" else t("no usage")
    document.line(
        joined([(_name(call), "strong"), rows.state(call), (call.model, "plain")]),
        joined(
            (text, "dim")
            for text in (
                rows.took(call, now_ms),
                t("first token after {time}", time=first) if first else "",
                t("{tokens} tokens", tokens=rows.tokens(call)) if call.usage else no_usage,
                t("{share} cached", share=figures.share(share)) if share else "",
            )
        ),
        joined((text, "faint") for text in (figures.clock(call.started_ms), call.provider, session)),
    )
    if response.error:
        document.heading(t("Error"))
        document.body("\n".join(f"{name}: {value}" for name, value in response.error.items()), role="bad")
    for block in response.blocks:
        kind = str(block.get("type"))
        text, role = rows.block_text(block) if kind in _BLOCKS else (readable(block), "plain")
        document.heading(t(_BLOCKS[kind]) if kind in _BLOCKS else kind)
        document.body(text, role=role)
    return document


def messages_of(payload: CallPayload) -> Document:
    document = Document()
    if system := payload.request.get("system"):
        document.heading("system")
        document.body(readable(system))
    for index, message in enumerate(payload.request["messages"]):
        document.heading(f"{index} {role_of(message)}")
        document.body(readable(message))
    return document


def options_of(payload: CallPayload) -> Document:
    document = Document()
    for name, value in payload.request.items():
        if not isinstance(value, list | dict) and name != "system":
            document.line([(f"{name:17}", "dim"), (str(value), "plain")])
    tools = payload.request.get("tools")
    for tool in tools if isinstance(tools, list) else ():
        fields = dict(tool) if isinstance(tool, dict) else {"description": tool}
        document.heading(str(fields.pop("name", "?")))
        document.body(readable(fields.pop("description", "")))
        document.body(json.dumps(fields, ensure_ascii=False), role="dim")
    return document


def raw_of(payload: CallPayload) -> Document:
    document = Document()
    document.body(json.dumps(msgspec.to_builtins(payload), ensure_ascii=False, indent=2), "json")
    return document


def diff_of(a: CapturedCall, b: CapturedCall, diff: Diff) -> Document:
    document = Document()
    document.line(
        [(f"{_name(a)} {glyphs.ARROW} {_name(b)}", "strong")],
        [
            (
                t(
                    "Changes: {count}. Messages in common at the start: {shared}.",
                    count=len(diff.changes),
                    shared=diff.shared_messages,
                ),
                "dim",
            )
        ],
    )
    for change in diff.changes:
        document.line([], _title(change), *([(line, _DIFF_ROLES.get(line[:1], "plain"))] for line in change.lines()))
    return document


def _name(call: CapturedCall) -> str:
    return t("call {id}, {place}", id=call.id, place=rows.place(call))


def _title(change: CallChange) -> Line:
    word, role = _KINDS[change.kind]
    if change.part == "message":
        what = t("message {index}, {role}", index=change.a if change.b is None else change.b, role=change.name)
    else:
        what = f"{t(_PARTS[change.part])} {change.name}"
    return [(f"{t(word)} ", role), (what, "strong")]
