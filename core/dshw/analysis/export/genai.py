"""Spans as OpenTelemetry's GenAI conventions name them. Each turn is a trace, and the session is their conversation."""

import json
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from msgspec import Struct

from dshw.analysis.export.texts import SpanTexts
from dshw.base.cutting import cut
from dshw.sessions.reviews import Review
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw.sessions.trace import Trace

Attributes = dict[str, str | int | float | bool | None]

# A subagent has traces of its own, which name their parent session.
_SENT_KINDS = frozenset({"turn", "step", "model", "attempt", "retry", "tool", "approval", "job", "compaction", "judge"})
_LONGEST_TEXT = 100_000  # so that one span cannot make a request too large for a collector


class Ids(Struct, frozen=True, gc=False):
    trace: bytes
    span: bytes
    parent: bytes  # empty for a root


class OtelSpan(Struct, frozen=True, gc=False):
    ids: Ids
    name: str
    is_client: bool
    start_ms: int
    end_ms: int
    error: str | None
    attributes: Attributes


def settled_spans(trace: Trace, may_go_on: bool) -> Iterator[tuple[Span, Ids]]:
    """Yield the spans that will not change any more, with ids that are the same on every run and machine.

    An id comes from the path to the span: never from a seq, which the harness's migrations renumber.
    """
    session = trace.session
    root = _digest(session.id, session.created_ms)  # an SDK's caller may use one id on many machines
    known: dict[int | None, Ids] = {}
    same_path_counts: Counter[bytes] = Counter()

    def is_open(span: Span) -> bool:
        return span.status == "open" or (may_go_on and span.last_seen_ms == trace.end_ms)

    open_turns = {span.turn for span in trace.spans if span.kind == "turn" and is_open(span)}
    for span in trace.spans:
        if span.kind not in _SENT_KINDS:
            continue
        parent = known.get(span.parent)
        path = _digest(parent.span if parent else root, span.kind, span.turn, span.step, span.call_id or span.cycle)
        same_path_counts[path] += 1
        own = _digest(path, same_path_counts[path])
        ids = known[span.id] = Ids(parent.trace, own[:8], parent.span) if parent else Ids(own[16:], own[:8], b"")
        # Only the end of its turn says why a call got no answer, and a cycle may be recorded again until then.
        waits = span.status == "cancelled" or span.kind == "judge"
        if not (is_open(span) or (waits and span.turn in open_turns)):
            yield span, ids


def _digest(*parts: object) -> bytes:
    return sha256(ascii(parts).encode()).digest()


def otel_span(session: Session, span: Span, ids: Ids, texts: SpanTexts | None, cycle: Review | None) -> OtelSpan:
    """Convert a span. Without `texts`, the result holds nothing that a user, model or tool wrote, except tool names."""
    attributes: Attributes = {
        "gen_ai.conversation.id": session.id,
        "dshw.kind": span.kind,
        "dshw.status": span.status,
        "dshw.outcome": span.outcome or None,
        "dshw.turn": span.turn,
        "dshw.step": span.step,
    }
    name, calls_a_model = span.name, span.kind in ("model", "attempt") or span.request is not None
    if span.kind == "turn":
        name = "invoke_agent dsh"
        attributes |= {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "dsh"} | _session_attributes(
            session
        )
    elif span.kind == "tool":
        name = f"execute_tool {span.name}"
        attributes |= {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": span.name}
        attributes |= {"gen_ai.tool.call.id": span.call_id, "process.exit.code": span.exit_code}
    elif cycle:
        name = f"judge {cycle.kind}"
        attributes |= _review_attributes(cycle) | {"dshw.judge.feedback": cycle.feedback or None if texts else None}
    elif calls_a_model:
        name = f"chat {span.request.model}" if span.request else "chat"
        attributes |= {"gen_ai.operation.name": "chat"} | _request_attributes(span)
    failed = span.status in ("failed", "interrupted")
    attributes["error.type"] = (span.outcome or str(span.exit_code or "_OTHER")) if failed else None
    if texts is not None:
        attributes |= _content_attributes(session, span, texts)
    error = (texts.error if texts else "") if failed else None
    return OtelSpan(ids, name, calls_a_model, span.start_ms, span.reach_ms(span.start_ms), error, attributes)


def _session_attributes(session: Session) -> Attributes:
    return {
        "dshw.workspace": session.cwd,
        "dshw.session.kind": session.kind,
        "dshw.session.parent": session.parent,
        "dshw.session.partial": session.partial or None,
    }


def _review_attributes(cycle: Review) -> Attributes:
    """The judge's cost has a name of its own, so that a backend does not add it to the agent's."""
    return {
        "dshw.judge.action": cycle.action,
        "dshw.judge.shadow": cycle.shadow,
        "dshw.judge.score": cycle.score,
        "dshw.judge.reason": cycle.reason.code if cycle.reason else None,
        "dshw.judge.requests": cycle.spend.requests,
        "dshw.judge.cost_usd": cycle.spend.usd,
    }


def _request_attributes(span: Span) -> Attributes:
    """Usage is on the calls alone. A backend adds it up, and would count that of a turn twice."""
    if not (request := span.request):
        return {}
    provider = "deepseek" if request.provider.startswith("deepseek") else request.provider
    attributes: Attributes = {"gen_ai.provider.name": provider or None, "gen_ai.request.model": request.model or None}
    if span.first_token_ms is not None:
        attributes["gen_ai.response.time_to_first_chunk"] = max(0, span.first_token_ms - request.sent_ms) / 1000
    if usage := request.usage:
        attributes |= {
            "gen_ai.usage.input_tokens": usage.prompt,  # unlike the harness's count, it includes the cached ones
            "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
            "gen_ai.usage.cache_write.input_tokens": usage.cache_write or None,
            "gen_ai.usage.cache_creation.input_tokens": usage.cache_write or None,  # as older viewers still call it
            "gen_ai.usage.output_tokens": usage.output,
            "gen_ai.usage.reasoning.output_tokens": usage.reasoning,
            "dshw.cost_usd": span.spend.usd if span.spend else None,
        }
    return attributes


def _content_attributes(session: Session, span: Span, texts: SpanTexts) -> Attributes:
    if span.kind == "tool":
        arguments = texts.arguments if isinstance(texts.arguments, str) else _json(texts.arguments)
        return {"gen_ai.tool.call.arguments": _cut(arguments), "gen_ai.tool.call.result": _cut(texts.output)}
    if span.kind == "approval":
        return {"dshw.reason": _cut(texts.message)}
    attributes: Attributes = {"dshw.session.title": session.name if span.kind == "turn" else None}
    if texts.message:
        attributes["gen_ai.input.messages"] = _json([{"role": "user", "parts": _parts(text=texts.message)}])
    if parts := _parts(reasoning=texts.reasoning, text=texts.answer):
        finish = "stop" if span.status == "ok" else "error"
        attributes["gen_ai.output.messages"] = _json([{"role": "assistant", "parts": parts, "finish_reason": finish}])
    return attributes


def _parts(**texts: str) -> list[dict[str, str]]:
    return [{"type": kind, "content": _cut(text)} for kind, text in texts.items() if text]


def _cut(text: str) -> str:
    return cut(text, _LONGEST_TEXT, "head", notice="…", notice_in_budget=False).text


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
