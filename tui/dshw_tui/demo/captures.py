"""The demo's model calls, worked out from its logs and kept apart from the user's own."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dshw.base.settings import Config
from dshw.capture.calls import Json, Response
from dshw.capture.chains import extend
from dshw.capture.scrubbing import Scrubber, conclude
from dshw.capture.store import CaptureStore, Entry
from dshw.insight.history import History
from dshw.sessions import events as ev
from dshw.sessions.reader import LogReader


@contextmanager
def demo_captures(home: Path) -> Iterator[CaptureStore]:
    scrubber = Scrubber(Config())
    entries = [entry for log in sorted(home.glob("sessions/*/*/*.zstd")) for entry in _entries(log, scrubber)]
    with tempfile.TemporaryDirectory() as folder, CaptureStore(home, Path(folder)) as store:
        store.save(sorted(entries, key=lambda entry: entry.call.started_ms))
        yield store


def _entries(log: Path, scrubber: Scrubber) -> Iterator[Entry]:
    reader, history = LogReader(log), History()
    events = [event for batch in reader.read() for event in batch]
    history.add(events)
    assert reader.header is not None
    by_seq = {event.seq: event for event in events}
    starts = [event for event in events if isinstance(event, ev.StepStart | ev.RetryStarted)]
    messages = {item.seq: scrubber.message(_message(by_seq[item.seq])) for item in history.items}
    for sent in history.requests[history.first_own :]:
        if isinstance(end := by_seq[sent.seq], ev.Answer | ev.FailedAttempt) and sent.settings:
            options = sent.settings.config | {"sessionId": reader.header.id, "tools": sent.settings.tools}
            held = [messages[item.seq] for item in history.items_of(sent)]
            began_ms = max(start.time for start in starts if start.seq < sent.seq)
            call, response = scrubber.begin(options, began_ms, len(held)), _response(end)
            call.turn, call.step = sent.turn, sent.step
            conclude(call, response, end.time)
            scrubbed = (scrubber.option(name, value) for name, value in options.items())
            yield Entry(call, extend(None, scrubbed), extend(None, held), response)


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
