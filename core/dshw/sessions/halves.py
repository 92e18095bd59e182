"""Builds the trace of a long log on two cores, by cutting it at the start of a turn.

Between turns a sound log leaves nothing open, so the halves can be read apart and laid end to end.
Wherever that does not hold, the answer is None and the caller reads the log in one go.
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import astuple, replace

from dshw.base.limits import MIB
from dshw.pricing.table import PriceTable
from dshw.sessions import events as ev
from dshw.sessions.builder import SpanBuilder
from dshw.sessions.layout import LogFile
from dshw.sessions.reader import LogReader
from dshw.sessions.session import Session
from dshw.sessions.tally import Tally
from dshw.sessions.timing import TimeSplit, split_time
from dshw.sessions.trace import Trace

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_WORTH_CUTTING_BYTES = 8 * MIB
_FIRST_SHARE = 0.54  # the second half has to be sent back as well


def trace_in_halves(log: LogFile, prices: PriceTable) -> Trace | None:
    if log.size >= _WORTH_CUTTING_BYTES:
        with suppress(OSError, EOFError):
            return _cut_and_join(Path(log.path), int(log.size * _FIRST_SHARE), prices)
    return None


def _cut_and_join(path: Path, middle: int, prices: PriceTable) -> Trace | None:
    import multiprocessing

    turns = (event for events in LogReader(path, middle).read() for event in events if isinstance(event, ev.TurnStart))
    if (cut := next(turns, None)) is None:
        return None
    receiver, sender = multiprocessing.Pipe(duplex=False)
    helper = multiprocessing.Process(target=_send_second_half, args=(sender, path, prices, middle, cut))
    helper.start()
    sender.close()
    try:
        first = _half(LogReader(path), prices, None, cut)
        second = first and msgspec.msgpack.decode(receiver.recv_bytes(), type=Trace | None)
    finally:
        helper.kill()
        helper.join()
    return _joined(first, second) if first and second and first.end_ms <= second.start_ms else None


def _send_second_half(sender: "Connection", path: Path, prices: PriceTable, offset: int, cut: ev.TurnStart) -> None:
    with suppress(UnicodeEncodeError, OSError):
        sender.send_bytes(msgspec.msgpack.encode(_half(LogReader(path, offset), prices, cut, None)))


def _half(reader: LogReader, prices: PriceTable, start: ev.TurnStart | None, stop: ev.TurnStart | None) -> Trace | None:
    tally, builder, stopped = Tally(prices), SpanBuilder(prices), False
    for events in reader.read():
        if start:
            if (index := _find(start, events)) is None:
                continue
            events, start = events[index:], None
        if stop and (index := _find(stop, events)) is not None:
            events, stopped = events[:index], True
        tally.add(events)
        builder.add(events)
        if stopped:
            break
    if reader.header is None or reader.header.seeded or builder.forked or builder.open or stopped != bool(stop):
        return None
    session = tally.session(reader.header, str(reader.lines.path), None if stop else reader.lines.tail)
    # Problems name lines, and a failed attempt takes its model from earlier on: the second half knows neither.
    if session.problems or not all(charge.model for charge in session.charges):
        return None
    return Trace(session, builder.spans, builder.first_ms, split_time(builder.spans, builder.first_ms, builder.last_ms))


def _find(turn: ev.TurnStart, events: list[ev.Event]) -> int | None:
    if not events or events[-1].seq < turn.seq:
        return None
    return next((i for i, e in enumerate(events) if isinstance(e, ev.TurnStart) and e.seq == turn.seq), None)


def _joined(first: Trace, second: Trace) -> Trace:
    for span in second.spans:
        span.id += len(first.spans)
        span.parent = span.parent and span.parent + len(first.spans)
    gap = TimeSplit(wall_ms=second.start_ms - first.end_ms, idle_ms=second.start_ms - first.end_ms)
    time = TimeSplit(*map(sum, zip(astuple(first.time), astuple(gap), astuple(second.time), strict=True)))
    return Trace(_sum(first.session, second.session), [*first.spans, *second.spans], first.start_ms, time)


def _sum(first: Session, second: Session) -> Session:
    added = ("turns", "steps", "tool_calls", "tool_errors", "llm_ms", "tool_ms")
    latest = ("status", "updated_ms", "title", "label", "may_have_subagents", "context_tokens", "context_window")
    return replace(
        first,
        prompt=first.prompt or second.prompt,
        **{name: getattr(first, name) + getattr(second, name) for name in added},
        **{name: getattr(second, name) or getattr(first, name) for name in latest},
        **{name: tuple(dict.fromkeys(getattr(first, name) + getattr(second, name))) for name in ("models", "tools")},
    ).with_charges(first.charges + second.charges)
