"""The demo's model calls, worked out from its logs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from dshw.analysis.requests.history import RequestHistory
from dshw.capture.calls import CapturedCall, Json, PendingCall, Response
from dshw.capture.chains import extend
from dshw.capture.redacting import CallRedactor, conclude
from dshw.capture.store import CaptureStore
from dshw.sessions import events as ev
from dshw.sessions.dsh.reader import LogReader
from dshw.settings import Config
from dshw_tui.demo.cues import Cue

_TICK_MS = 100


def call_cues(store: CaptureStore, entry: PendingCall, now_ms: int) -> Iterator[Cue]:
    """Yield the cues that stream a call's answer. A call that ended before `now_ms` is saved whole."""
    ended, whole = entry.call, entry.response
    first_ms, ended_ms = ended.first_token_ms or ended.started_ms, ended.ended_ms or ended.started_ms

    def save(call: CapturedCall, response: Response) -> None:
        entry.call, entry.response = replace(call, id=entry.call.id), response
        store.save([entry])

    if ended_ms > now_ms:
        streaming = replace(ended, state="streaming", ended_ms=None, usage=None, gist="")
        yield Cue(ended.started_ms, partial(save, replace(streaming, first_token_ms=None), Response()))
        for time_ms in range(first_ms, ended_ms, _TICK_MS):
            yield Cue(time_ms, partial(save, streaming, _start_of(whole, (time_ms - first_ms) / (ended_ms - first_ms))))
    yield Cue(ended_ms, partial(save, ended, whole))


def _start_of(response: Response, share: float) -> Response:
    """Return the first `share` of a response's text."""
    fields = ["text" if "text" in block else "arguments" for block in response.blocks]
    length = sum(len(block[field]) for block, field in zip(response.blocks, fields, strict=True))
    left, blocks = round(share * length), []
    for block, field in zip(response.blocks, fields, strict=True):
        if left > 0:
            blocks.append(block | {field: block[field][:left]})
        left -= len(block[field])
    return Response(blocks)


def entries_in(log: Path) -> Iterator[PendingCall]:
    """Yield what capture would have stored for each request in a log."""
    redactor = CallRedactor(Config())
    reader, history = LogReader(log), RequestHistory()
    events = [event for batch in reader.read() for event in batch]
    history.add(events)
    assert reader.header is not None
    by_seq = {event.seq: event for event in events}
    starts = [event for event in events if isinstance(event, ev.StepStart | ev.RetryStarted)]
    messages = {item.seq: redactor.message(_message(by_seq[item.seq])) for item in history.items}
    for sent in history.requests[history.first_own :]:
        if isinstance(end := by_seq[sent.seq], ev.Answer | ev.FailedAttempt) and sent.settings:
            options = sent.settings.config | {"sessionId": reader.header.id, "tools": sent.settings.tools}
            held = [messages[item.seq] for item in history.items_of(sent)]
            began_ms = max(start.time for start in starts if start.seq < sent.seq)
            call, response = redactor.begin(options, began_ms, len(held)), _response(end)
            call.turn, call.step = sent.turn, sent.step
            call.first_token_ms = end.first_token_ms if isinstance(end, ev.Answer) else None
            conclude(call, response, end.time)
            redacted = (redactor.option(name, value) for name, value in options.items())
            yield PendingCall(call, extend(None, redacted), extend(None, held), response)


def _message(event: ev.Event) -> Json:
    assert isinstance(event, ev.Message | ev.Answer | ev.ToolResult)
    role = event.role if isinstance(event, ev.Message) else "assistant" if isinstance(event, ev.Answer) else "tool"
    return {"role": role, "content": _blocks(event.blocks)}


def _blocks(blocks: list[ev.Block]) -> list[Json]:
    return [{name: value for name in block.__struct_fields__ if (value := getattr(block, name))} for block in blocks]


def _response(event: ev.Answer | ev.FailedAttempt) -> Response:
    if isinstance(event, ev.FailedAttempt):
        failure = event.failure or ev.Failure()
        return Response(error={"status": failure.status, "code": failure.code, "message": failure.message})
    used = event.request.usage
    assert used is not None
    usage = {"inputTokens": used.input, "cacheReadTokens": used.cache_read, "outputTokens": used.output}
    return Response(_blocks(event.blocks), usage, {"kind": "stop"})
