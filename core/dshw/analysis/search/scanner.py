"""Finds a text in every session, straight from the logs. Only a log whose bytes may hold it is parsed."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.analysis.family import CheckCancelled, log_beside, never_cancel
from dshw.analysis.search.query import SearchText, snippet_of
from dshw.base import jsontext
from dshw.base.limits import MIB
from dshw.pricing.table import PriceTable
from dshw.sessions import events as ev
from dshw.sessions.dsh.layout import LogFile, current_log
from dshw.sessions.dsh.lines import LogLines
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.dsh.wire import prompts
from dshw.sessions.follower import summarise
from dshw.sessions.index import SessionIndex
from dshw.sessions.liveness import Liveness
from dshw.sessions.logs import LogHome, require_home, session_folders, with_copy
from dshw.sessions.session import Session
from dshw.sessions.span_refs import SpanRef
from dshw.sessions.spans import Kind
from dshw.sessions.totals import SessionTotalsBuilder

if TYPE_CHECKING:
    from dshw.redaction import Redactor

Part = Literal["prompt", "answer", "reasoning", "arguments", "output", "error", "summary"]

_BYTES_PER_PROCESS = 4 * MIB
_LOGS_PER_TASK = 8
_TEXTLESS_EVENTS = frozenset({ev.StepEnd, ev.Streamed, ev.Other})  # the commonest events that concern no hit


class SearchHit(Struct, frozen=True, gc=False):
    """The first match in one part of one event."""

    span_ref: SpanRef
    seq: int
    place: ev.LogPosition
    time_ms: int
    part: Part
    tool: str | None
    before: str
    match: str
    after: str

    @property
    def session(self) -> str:
        """The id of its session."""
        return self.span_ref.session

    @property
    def snippet(self) -> str:
        return self.before + self.match + self.after


class SessionHits(Struct, frozen=True):
    """A session that has hits, or that may hide some: see `session.partial`."""

    session: Session
    hits: list[SearchHit]
    copied: list[SearchHit] = []  # in what a fork copied; `search` moves those that no other log has to `hits`


def logs_to_search(home: LogHome, terms: str = "") -> list[LogFile]:
    """Return the logs, newest first, without those that the index knows to fail the filter.

    Give `search` the same `terms`. No log is opened, so the first search does not wait for an index.
    """
    matches = home.session_filter(terms)
    require_home(home.path)
    logs = [log for folder in session_folders(home.path) if (log := current_log(str(folder)))]
    if terms:
        known = SessionIndex(home.path, home.prices).load(logs)
        ruled_out = {session.log for session in Liveness().settle(list(known.values())) if not matches(session)}
        logs = [log for log in logs if log.path not in ruled_out]
    return sorted(logs, key=lambda log: (-log.modified_ns, log.path))


def search(
    home: LogHome,
    logs: Sequence[LogFile],
    text: str,
    *,
    terms: str = "",
    redactor: "Redactor | None" = None,
    progress: Callable[[int], None] = lambda done: None,
) -> Generator[SessionHits, None, None]:
    """Yield the hits of each log in turn. `terms` filters sessions. A fork does not repeat its parent's hits.

    With a `redactor`, secrets are masked before the search, so they are neither shown nor found.
    `progress` is told now and then how many logs are done, and may raise to cancel.
    """
    finder = _Finder(SearchText(text), home.prices, redactor)
    matches, liveness = home.session_filter(terms), Liveness()
    with closing(_search_each(finder, logs, home.processes, progress)) as results:
        for found in _once_each(filter(None, results)):
            if not terms or matches(liveness.settle([found.session])[0]):
                yield replace(found, session=with_copy(home, found.session)) if found.session.partial else found


def _once_each(results: Iterable[SessionHits]) -> Iterator[SessionHits]:
    """Show what forks have copied only if their source has gone or is damaged, and then once, at the end."""
    seen: set[tuple[int, Part, str | None]] = set()
    orphans, others, damaged = [], [], set[str | None]()
    for found in results:
        session = found.session
        seen.update((hit.time_ms, hit.part, hit.tool) for hit in found.hits)
        damaged |= {session.id} if session.partial else set()
        if found.copied and not (session.parent and log_beside(session.log, session.parent)):
            orphans.append(found)
            continue
        others += [replace(found, hits=[])] if found.copied else []
        if found.hits or session.partial:
            yield found
    for found in (*orphans, *(each for each in others if each.session.parent in damaged)):
        only_here = [hit for hit in found.copied if (hit.time_ms, hit.part, hit.tool) not in seen]
        seen.update((hit.time_ms, hit.part, hit.tool) for hit in only_here)
        if only_here or found.hits:
            yield SessionHits(found.session, only_here + found.hits)


def _search_each(
    finder: "_Finder", logs: Sequence[LogFile], processes: int, progress: Callable[[int], None]
) -> Generator[SessionHits | None, None, None]:
    processes = min(processes, len(logs), sum(log.size for log in logs) // _BYTES_PER_PROCESS)
    if processes < 2:
        for done, log in enumerate(logs):
            yield finder.search(log, partial(progress, done))
        return
    pool = futures.ProcessPoolExecutor(processes)
    try:
        for done, found in enumerate(pool.map(finder.search, logs, chunksize=_LOGS_PER_TASK)):
            progress(done)
            yield found
    finally:
        pool.shutdown(cancel_futures=True)


def hit_record(hit: SearchHit) -> dict[str, Any]:
    """Return the JSON of `dshw search`. Scripts depend on these names."""
    span_ref = hit.span_ref
    where = {
        "part": hit.part,
        "tool": hit.tool,
        "turn": span_ref.turn,
        "step": span_ref.step,
        "call_id": span_ref.call_id,
    }
    return {"session": span_ref.session, "seq": hit.seq, "snippet": hit.snippet, "time_ms": hit.time_ms} | where


def texts_of(event: ev.Event) -> Iterator[tuple[Part, str]]:
    """Yield the texts to search, without what the harness adds to every session or logs a second time."""
    match event:
        case ev.ToolResult(replaces=None):
            yield "output", event.text
        case ev.ToolCall():
            with suppress(ValueError):
                yield from (("arguments", text) for text in _strings_in(jsontext.loads(event.arguments)))
            yield "arguments", event.arguments
        case ev.Answer():
            yield from (("reasoning", block.text) for block in event.blocks if block.type == "reasoning")
            yield "answer", ev.text_of(event.blocks)
        case ev.Message() if event.source in prompts.SOURCES:
            yield "prompt", prompts.words_of(event)
        case ev.FailedAttempt() | ev.TurnEnd() if event.failure:
            yield "error", event.failure.message
        case ev.CompactionSummary():
            yield "summary", ev.text_of(event.blocks)


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)


class _RowTracker:
    """Follows a log closely enough to say which row of the waterfall an event is on."""

    def __init__(self) -> None:
        self._turn: int | None = None
        self._step: int | None = None
        self._prompts = 0  # in this turn
        self._tools: dict[str, str] = {}  # by call id
        self._failure: ev.Failure | None = None
        self._goal = ""
        self.is_a_repeat = False  # of a failure or a goal that an earlier event has

    def move(self, event: ev.Event) -> None:
        match event:
            case ev.ToolCall():
                self._tools[event.call_id] = event.name
            case ev.StepStart():
                self._turn, self._step = event.turn, event.step
            case ev.TurnStart():
                self._turn, self._step, self._prompts, self._failure, self._tools = event.turn, None, 0, None, {}
            case ev.Message() if event.source in prompts.OPENERS:
                self._prompts += 1
            case ev.FailedAttempt():
                self._failure = event.failure
        self.is_a_repeat = isinstance(event, ev.TurnEnd) and event.failure == self._failure
        if isinstance(event, ev.Message) and event.source == "goal":
            goal = prompts.words_of(event)
            self.is_a_repeat, self._goal = goal == self._goal, goal

    def tool(self, event: ev.Event) -> str | None:
        return self._tools.get(event.call_id) if isinstance(event, ev.ToolCall | ev.ToolResult) else None

    def span_ref(self, session: str, event: ev.Event) -> SpanRef:
        if isinstance(event, ev.ToolCall | ev.ToolResult) and event.call_id in self._tools:
            return SpanRef(session, self._turn, self._step, event.call_id, ("tool",))
        if isinstance(event, ev.Answer | ev.FailedAttempt):
            kind: Kind = "model" if isinstance(event, ev.Answer) else "attempt"
            return SpanRef(session, self._turn, self._step, None, (kind,), event.time)
        if isinstance(event, ev.CompactionSummary):
            return SpanRef(session, kinds=("compaction",), at_ms=event.time)
        if isinstance(event, ev.TurnEnd) or (isinstance(event, ev.Message) and self._prompts == 1):
            return SpanRef(session, self._turn, kinds=("turn",))
        kind = "message" if isinstance(event, ev.Message) else "note"
        return SpanRef(session, self._turn, kinds=(kind,), at_ms=event.time)


class _Finder:
    def __init__(self, needle: SearchText, prices: PriceTable, redactor: "Redactor | None") -> None:
        self._needle, self._prices, self._redactor = needle, prices, redactor
        self._last_had_hits = False

    def search(self, log: LogFile, check_cancelled: CheckCancelled = never_cancel) -> SessionHits | None:
        found = self._search(log, check_cancelled)
        self._last_had_hits = bool(found and found.hits)
        return found

    def _search(self, log: LogFile, check_cancelled: CheckCancelled) -> SessionHits | None:
        with suppress(OSError):
            # A common word is likely to be in this log too, and to scan for it first would be to decompress twice.
            if (
                self._last_had_hits
                and not log.is_leftover
                and (found := self._parse(log, check_cancelled))
                and found.hits
            ):
                return found
            if not (log.is_leftover or self._is_worth_parsing(log, check_cancelled)):
                return None
            if not log.is_leftover and (found := self._parse(log, check_cancelled)):
                return found if found.hits or found.copied or found.session.partial else None
        session = summarise(log, self._prices)  # which says why it cannot be read
        return None if log.has_gone() else SessionHits(session, [])

    def _is_worth_parsing(self, log: LogFile, check_cancelled: CheckCancelled) -> bool:
        """Whether the bytes may hold the text, or are damaged, which the user has to be told."""
        lines = LogLines(Path(log.path))
        for batch in lines.read():
            check_cancelled()
            if batch.skipped or self._needle.may_be_in(b"".join(batch.lines)):
                return True
        return lines.tail is not None or not log.size

    def _parse(self, log: LogFile, check_cancelled: CheckCancelled) -> SessionHits | None:
        reader, totals, position = LogReader(Path(log.path)), SessionTotalsBuilder(self._prices), _RowTracker()
        hits: list[SearchHit] = []
        copied: list[SearchHit] | None = None
        for events in reader.read():
            check_cancelled()
            totals.add(events)
            for event in events:
                if type(event) in _TEXTLESS_EVENTS:
                    continue
                position.move(event)
                if isinstance(event, ev.ForkPoint):
                    copied, hits, position = [*(copied or ()), *hits], [], _RowTracker()
                elif reader.header and not position.is_a_repeat:
                    hits += self._hits(reader.header.id, event, position)
        if reader.header is None:
            return None
        session = totals.session(reader.header, log.path, reader.lines.tail)
        if copied is None and reader.header.seeded:  # the log ends inside the copy
            copied, hits = hits, []
        # What was copied has no rows in the fork.
        return SessionHits(session, hits, [replace(hit, span_ref=SpanRef(session.id)) for hit in copied or ()])

    def _hits(self, session: str, event: ev.Event, position: _RowTracker) -> Iterator[SearchHit]:
        last_part, find = None, self._needle.find
        if type(event) is ev.ToolCall and not self._needle.may_be_in(event.arguments.encode("utf-8", "surrogatepass")):
            return  # without parsing them
        for part, text in texts_of(event):
            match = find(text) if part != last_part else None
            if match and self._redactor:
                match = self._find_masked(self._redactor, event, part)
            if match:
                last_part = part
                where = (
                    position.span_ref(session, event),
                    event.seq,
                    event.place,
                    event.time,
                    part,
                    position.tool(event),
                )
                yield SearchHit(*where, *snippet_of(match))

    def _find_masked(self, redactor: "Redactor", event: ev.Event, part: Part) -> re.Match[str] | None:
        if isinstance(event, ev.ToolCall):  # an argument can be a secret by its name alone
            event = replace(event, arguments=redactor.value(event.arguments))
        texts = (redactor.text(text) for found_in, text in texts_of(event) if found_in == part)
        return next(filter(None, map(self._needle.find, texts)), None)
