"""Gives each change that was seen on disk to the call that made it, unless the log already has it."""

import math
from collections.abc import Iterator, Sequence

from dshw.analysis.changes.calls import CommandRun, EditCall, LoggedCall
from dshw.analysis.changes.edits import FileChange
from dshw.analysis.changes.observed import Interval, ObservedFile
from dshw.sessions.trace import Trace


def attribute(
    family: Sequence[Trace], calls: Sequence[LoggedCall], intervals: Sequence[Interval]
) -> tuple[list[EditCall], int]:
    """Return every edit in order, and how many commands ran in an interval. `calls` are in the order of their starts.

    What changed while nothing but the file tools ran is someone else's doing, and is left out.
    """
    edits = {id(call): call for call in calls if isinstance(call, EditCall)}
    times = {key: edit.span.start_ms for key, edit in edits.items()}
    observed = set()
    for interval, running in _running_in(family, calls, intervals):
        suspects = [call for call in running if not isinstance(call, EditCall)]
        begun = [call for call in suspects if call.span.start_ms >= interval.start_ms]
        observed |= {id(call) for call in begun if isinstance(call, CommandRun)}
        if not (suspects := begun or suspects):  # a job in the background comes second
            continue
        logged: dict[str, list[EditCall]] = {}
        for call in running:
            if isinstance(call, EditCall):
                logged.setdefault(call.change.path_from(call.session.cwd).replace("\\", "/"), []).append(call)
        for file in interval.files:
            known = logged.get(file.path, [])
            old = _after(file.old, known)
            if known and (file.new is None or (old == _unified(file.new) and file.effect != "deleted")):
                continue
            if old is None:  # they cannot be told apart, so the change that was seen stands for all
                for edit in known:
                    if edit.span.start_ms >= interval.start_ms:
                        edits.pop(id(edit), None)
            seen = _seen_edit(file, old if known and old is not None else None, suspects)
            edits[id(seen)], times[id(seen)] = seen, interval.end_ms
    return [edits[key] for key in sorted(edits, key=times.__getitem__)], len(observed)


def _running_in(
    family: Sequence[Trace], calls: Sequence[LoggedCall], intervals: Sequence[Interval]
) -> Iterator[tuple[Interval, list[LoggedCall]]]:
    """Yield each interval with the calls that ran during it, counting the jobs that they left in the background."""
    jobs = {(trace.session.id, span.parent): span for trace in family for span in trace.spans if span.kind == "job"}

    def end_of(call: LoggedCall) -> float:
        span = jobs.get((call.session.id, call.span.id), call.span)
        return span.end_ms or span.last_seen_ms or math.inf

    running: list[LoggedCall] = []
    started = 0
    for interval in sorted(intervals, key=lambda interval: interval.start_ms):
        while started < len(calls) and calls[started].span.start_ms <= interval.end_ms:
            running.append(calls[started])
            started += 1
        running = [call for call in running if end_of(call) > interval.start_ms]
        here = (call for call in running if call.session.id in interval.sessions and _was_allowed(call))
        yield interval, [call for call in here if call.span.start_ms <= interval.end_ms]


def _was_allowed(call: LoggedCall) -> bool:
    return call.approval in ("not_asked", "approved") and not (call.ruling and call.ruling.action == "denied")


def _after(text: str | None, edits: Sequence[EditCall]) -> str | None:
    """Return the text with the logged edits made, or None if they do not fit it."""
    for change in (edit.change for edit in edits):
        if text is None:
            break
        text, old, new = _unified(text), _unified(change.old), _unified(change.new)
        is_placed = old in text if old else not (text and new)  # the log does not say where an insertion went
        text = text.replace(old, new, 1) if is_placed else None
    return text


def _unified(text: str) -> str:
    return text.replace("\r\n", "\n")


def _seen_edit(file: ObservedFile, edited: str | None, suspects: Sequence[LoggedCall]) -> EditCall:
    """`edited` is the text as the file tools left it, if they touched it."""
    call, effect = suspects[-1], file.effect
    old, new = ("", "") if file.old is None or file.new is None else (file.old, file.new)
    if edited is not None:
        old, effect = edited, "modified" if effect == "created" else effect
    span, path = call.span, f"{call.session.cwd}/{file.path}"
    change = FileChange(path, old, new, span.turn, span.step, span.call_id or "")
    return EditCall(
        call.session,
        span,
        call.approval,
        call.reason,
        call.sandbox,
        call.ruling,
        change,
        change.diff(),
        effect,
        len(suspects),
        file.digest if file.old is None or file.new is None else "",
    )
