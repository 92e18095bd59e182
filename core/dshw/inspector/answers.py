"""Answers `dshw_debugger`. Answers are redacted, and come in pages that are small enough for a model's context."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from msgspec import to_builtins

from dshw.analysis.findings.explain import standing_record
from dshw.analysis.findings.finding import Finding, finding_record
from dshw.analysis.requests.cache_misses import changes_behind
from dshw.analysis.search.scanner import SearchHit, SessionHits, hit_record
from dshw.analysis.usage.report import UsageRow, row_record, usage_of
from dshw.analysis.usage.scope import scope_of
from dshw.base import clock, jsontext
from dshw.base.errors import DshwError
from dshw.base.text import one_line
from dshw.capture.calls import CapturedCall, Json, call_filter
from dshw.capture.diff import CallChange, diff, readable, role_of
from dshw.capture.store import CaptureStore
from dshw.extension.tools import ToolContext
from dshw.guard.session_decisions import SessionDecisions
from dshw.home import FullHome
from dshw.inspector.tools import DebuggerArguments
from dshw.live.rows import CallSearch
from dshw.pricing.currency import Currency
from dshw.redaction import Redactor
from dshw.secrets.family import family_of, shared_memory
from dshw.secrets.logs import find_log, recall_from
from dshw.sessions.dsh.layout import look_at
from dshw.sessions.outline import Holders, Outline, call_terms_in
from dshw.sessions.records import session_record
from dshw.sessions.session import Session
from dshw.sessions.spans import Span

T = TypeVar("T")
_PAGE_BYTES = 6_000  # about 1,500 tokens
_PAGE_CHARACTERS = 4_000
_CHANGE_CHARACTERS = 1_500
_PROBLEMS_IN_SUMMARY = 8
_HITS_PER_PAGE, _CHANGES_PER_MISS = 20, 3
_REPEATS_PER_FINDING = 5
_WATCH_S, _WATCH_POLL_S = 10, 0.25


async def answer(question: DebuggerArguments, call: ToolContext) -> object:
    return await _Inspector(question, call).answer()


class _Inspector:
    """Answers one call of the tool. Each operation is the method of the same name."""

    def __init__(self, question: DebuggerArguments, call: ToolContext) -> None:
        self._question, self._call = question, call
        self._memory = shared_memory()  # the secrets of every session that the answer tells of
        self._redactor = Redactor.from_config(call.config).remembering(self._memory)
        self._learned: set[str] = set()
        self._home = FullHome(call.home, config=call.config)
        self._store = CaptureStore(call.home)

    async def answer(self) -> object:
        with self._store:
            return self._redactor.value(to_builtins(await getattr(self, f"_{self._question.op}")()))

    def _learn(self, session: str | None) -> None:
        """Learn the secrets of a session's family. This may read logs, so call it in a thread."""
        if session and session not in self._learned:
            self._learned.add(session)
            family = family_of(self._call.home, session)
            family.read_logs(self._all_sessions)
            self._memory.add_fingerprints(family.memory.fingerprints())
            if family.memory.version and (log := find_log(self._call.home, session)):
                recall_from(Path(log.path), self._memory)  # since titles and details come already cut

    @cached_property
    def _all_sessions(self) -> list[Session]:
        return self._home.logged_sessions()

    # Which sessions the agent may read

    def _is_ours(self, session: Session) -> bool:
        return session.id == self._call.session or self._call.is_in_workspace(session.cwd)

    async def _session(self, id: str | None = None) -> Session:
        """Find a session by its id. A path is never accepted, since it could name any file."""
        wanted = id or self._question.session or self._call.session
        sessions = await asyncio.to_thread(lambda: self._all_sessions)
        if not wanted:  # over MCP, the workspace's latest
            found = [session for session in sessions if self._is_ours(session)][:1]
        else:
            found = [session for session in sessions if session.id == wanted]
            found = found or [session for session in sessions if session.id.startswith((wanted, f"session-{wanted}"))]
        if not found:
            raise DshwError("no_session", "No session matches {text!r}. The op sessions lists them.", text=wanted or "")
        found = [session for session in found if self._is_ours(session)] or found
        if len(found) > 1:
            raise DshwError(
                "ambiguous_session", "{count} sessions match {text!r}.", count=len(found), text=wanted or ""
            )
        if not self._is_ours(found[0]):
            await self._call.require("other_workspaces", f"read the session {found[0].id} of another workspace")
        await asyncio.to_thread(self._learn, found[0].id)
        return found[0]

    async def _requested_sessions(self, verb: str) -> list[Session]:
        """Return the session that was named, or else those that match the filter."""
        if self._question.session and self._question.op != "sessions":
            return [await self._session()]
        if self._question.all_workspaces:
            await self._call.require("other_workspaces", f"{verb} the sessions of other workspaces")
        sessions = await asyncio.to_thread(self._home.sessions, self._question.filter)
        return [session for session in sessions if self._question.all_workspaces or self._is_ours(session)]

    async def _captured(self, id: int | None, argument: str) -> CapturedCall:
        if id is None:
            raise DshwError("bad_arguments", "{op} needs `{argument}`.", op=self._question.op, argument=argument)
        call = await asyncio.to_thread(self._store.call, id)
        sessions = await asyncio.to_thread(lambda: self._all_sessions)
        if not any(session.id == call.session and self._is_ours(session) for session in sessions):
            await self._call.require("other_workspaces", f"read the captured call {id} of another workspace")
        await asyncio.to_thread(self._learn, call.session)
        return call

    async def _outline(self, session: Session) -> Outline:
        return await asyncio.to_thread(lambda: Outline(self._home.trace(session.folder)))

    # The operations

    async def _sessions(self) -> Json:
        return await asyncio.to_thread(
            self._page, "sessions", await self._requested_sessions("list"), self._session_row
        )

    async def _explain(self) -> Json:
        session = await self._session()
        found = await asyncio.to_thread(self._home.explain, session.folder)
        page = await asyncio.to_thread(
            self._page, "findings", found.findings, partial(self._finding_row, found.session)
        )
        return {"session": session.id} | standing_record(found) | {"status": found.session.shown_status} | page

    async def _usage(self) -> Json:
        question, home, now_ms = self._question, self._home, clock.now_ms()
        listed = {session.log for session in await self._requested_sessions("add up")}
        spending = await asyncio.to_thread(home.spending)
        matches = home.session_filter(question.filter)

        def counts(session: Session) -> bool:
            if session.log or question.session:
                return session.log in listed
            return (question.all_workspaces or self._is_ours(session)) and matches(session)  # known from the history

        scope, currency = scope_of(question.since, None, None, now_ms), Currency.from_config(self._call.config)
        report = usage_of(filter(counts, spending.sessions), question.by, scope, currency, now_ms=now_ms)
        rows = report.rows[::-1] if report.by in ("day", "month") else report.rows  # the first page should hold today
        page = await asyncio.to_thread(self._page, "rows", rows, self._usage_row)
        return {"sum": row_record(report.total), "unreadable_logs": report.unreadable} | page

    async def _search(self) -> Json:
        logs = [look_at(session.log) for session in await self._requested_sessions("search")]
        cancelled = threading.Event()

        def stop_if_cancelled(_: int) -> None:
            if cancelled.is_set():
                raise asyncio.CancelledError

        def searched() -> Iterator[SessionHits]:
            """A log with hits is searched again once its secrets are known, so that a guess at one finds nothing."""
            find = partial(
                self._home.search_logs,
                text=self._question.text,
                redactor=self._redactor,
                progress=stop_if_cancelled,
            )
            for found in find(logs):
                self._learn(found.session.id)
                yield from find([look_at(found.session.log)]) if self._memory.version else [found]

        def first_hits() -> tuple[list[SearchHit], bool]:
            """Return one hit more than this page can hold, which shows whether there is a next page."""
            hits: list[SearchHit] = []
            damaged = False
            for found in searched():
                # This question is in the log as well, and so are the answers to earlier ones.
                hits += [hit for hit in found.hits if "dshw_debugger" not in (hit.tool or "")]
                damaged = damaged or found.session.partial
                if len(hits) > self._question.offset + _HITS_PER_PAGE:
                    break
            return hits[: self._question.offset + _HITS_PER_PAGE + 1], damaged

        try:
            hits, damaged = await asyncio.to_thread(first_hits)
        finally:
            cancelled.set()
        rows = _rows_that_fit(hits[self._question.offset :][:_HITS_PER_PAGE], hit_record)
        end = self._question.offset + len(rows)
        return {"hits": rows, "partial": damaged} | ({"next_offset": end} if end < len(hits) else {})

    async def _summary(self) -> Json:
        outline = await self._outline(await self._session())
        session = outline.trace.session
        record = {name: value for name, value in session_record(session).items() if name not in ("log", "cost")}
        calls = await asyncio.to_thread(self._store.calls, sessions=[session.id])
        troubles = [outline.rows[position].span for position in outline.troubles]
        troubles = [span for span in troubles if span.problems or _status_of(span, session) != "unknown"]
        return record | {
            "status": session.shown_status,
            "title": self._title(session),
            "problems": record["problems"][:_PROBLEMS_IN_SUMMARY],
            "time": outline.trace.time,
            "captured_calls": len(calls),
            "trouble_count": len(troubles),
            "latest_troubles": _rows_that_fit(troubles[-_PROBLEMS_IN_SUMMARY:], partial(self._span_row, session)),
        }

    async def _waterfall(self) -> Json:
        outline = await self._outline(await self._session())
        return self._page("rows", self._spans(outline), partial(self._span_row, outline.trace.session))

    async def _watch(self) -> Json:
        """Return the rows that began after the cursor, waiting a little for some. With no cursor, the latest few."""
        session, after, deadline = await self._session(), self._question.after, time.monotonic() + _WATCH_S
        while True:
            outline = await self._outline(session)
            spans = sorted(self._spans(outline), key=lambda span: span.seq)
            new = [span for span in spans if span.seq > after] if after >= 0 else spans[-10:]
            session = outline.trace.session
            # A session cannot move on while it waits for this very call.
            quiet = not (session.is_live or session.shown_status == "unknown") or session.id == self._call.session
            if new or quiet or time.monotonic() > deadline:
                break
            await asyncio.sleep(_WATCH_POLL_S)
        self._learned.discard(session.id)  # its log has grown meanwhile
        await asyncio.to_thread(self._learn, session.id)
        row_of = partial(self._span_row, session)
        rows = _rows_that_fit(new, row_of)
        return {
            "status": session.shown_status,
            "rows": rows,
            "open": _rows_that_fit([span for span in outline.open_spans if span.kind != "step"][-5:], row_of),
            "cursor": new[len(rows) - 1].seq if rows else after,
        }

    async def _browse(self) -> Json:
        question = self._question
        if question.call is None and question.message is None:
            session = await self._session()
            calls = await asyncio.to_thread(self._store.calls, call_filter(question.filter), sessions=[session.id])
            return self._page("calls", calls, _call_row)
        call = await self._captured(question.call, "call")
        payload = await asyncio.to_thread(self._store.payload, call.id)
        messages = payload.request["messages"]
        if question.message is not None:
            return self._message(messages, question.message)
        return {
            "call": _call_row(call),
            "options": {
                name: self._short(str(value))
                for name, value in payload.request.items()
                if not isinstance(value, list | dict)
            },
            "tools": len(payload.request.get("tools") or ()),
            "answer": self._short(readable(payload.response.blocks), 1_000),
        } | self._page("messages", list(enumerate(messages)), self._message_row)

    def _message(self, messages: list[Any], index: int) -> Json:
        if not -len(messages) <= index < len(messages):
            raise DshwError("bad_arguments", "This call has {count} messages, counted from 0.", count=len(messages))
        text, start = self._redactor.text(readable(messages[index])), self._question.offset
        more = {"next_offset": start + _PAGE_CHARACTERS} if start + _PAGE_CHARACTERS < len(text) else {}
        return {"role": role_of(messages[index]), "text": text[start : start + _PAGE_CHARACTERS], **more}

    async def _diff(self) -> Json:
        a, b = await self._captured(self._question.call, "call"), await self._captured(self._question.other, "other")
        found = await asyncio.to_thread(lambda: diff(self._store.payload(a.id), self._store.payload(b.id)))
        return {"shared_messages": found.shared_messages} | self._page("changes", found.changes, self._change_row)

    # Rows

    def _page(self, name: str, items: Sequence[T], row_of: Callable[[T], Json]) -> Json:
        rows = _rows_that_fit(items[self._question.offset :], row_of)
        end = self._question.offset + len(rows)
        return {"total": len(items), name: rows} | ({"next_offset": end} if end < len(items) else {})

    def _spans(self, outline: Outline) -> list[Span]:
        text, trace = self._question.filter, outline.trace
        terms = call_terms_in(text)
        decisions = SessionDecisions().refreshed(self._home.path, trace.session.id) if terms else None
        holders: Holders = {term: CallSearch(term).spans(trace, decisions) for term in terms}
        positions = outline.matching(text, holders=holders) if text else outline.visible()[1:]
        return [outline.rows[position].span for position in positions]

    def _short(self, text: str, limit: int = 120) -> str:
        return one_line(self._redactor.text(text), limit)

    def _title(self, session: Session) -> str:
        return one_line(self._redactor.cut(session.name), 120)

    def _session_row(self, session: Session) -> Json:
        self._learn(session.id)
        row = {name: getattr(session, name) for name in ("id", "kind", "turns", "steps", "cost_usd")}
        cwd = session.cwd if self._question.all_workspaces else None
        return row | {"status": session.shown_status, "title": self._title(session), "cwd": cwd}

    def _usage_row(self, row: UsageRow) -> Json:
        if self._question.by != "session":
            return row_record(row)
        self._learn(row.key)
        return row_record(row) | {"name": self._redactor.cut(row.name)}

    def _span_row(self, session: Session, span: Span) -> Json:
        row = {name: getattr(span, name) for name in ("kind", "turn", "step", "outcome", "exit_code", "session")}
        detail = " ".join([span.detail, *(problem.message for problem in span.problems)])
        return row | {
            "status": _status_of(span, session),
            "name": self._short(span.name),
            "ms": span.duration_ms,
            "detail": self._redactor.cut(detail)[:200],
        }

    def _finding_row(self, session: Session, finding: Finding) -> Json:
        row = finding_record(finding)
        row["message"] = finding.summary.masked(self._redactor.cut).message  # a cut text may stand in its middle
        if finding.evidence:
            row["evidence"] = list(map(self._redactor.cut, row["evidence"]))
        if finding.repeats:  # a thousand would not fit a page
            row["repeats"] = row["repeats"][:_REPEATS_PER_FINDING]
        if finding.miss:
            row["changes"] = list(map(self._change_row, changes_behind(finding.miss, session)[:_CHANGES_PER_MISS]))
        return row

    def _message_row(self, numbered: tuple[int, Any]) -> Json:
        index, message = numbered
        text = readable(message)
        return {"message": index, "role": role_of(message), "characters": len(text), "start": self._short(text, 80)}

    def _change_row(self, change: CallChange) -> Json:
        text = self._redactor.text("\n".join(change.lines()))
        cut = text if len(text) <= _CHANGE_CHARACTERS else f"{text[:_CHANGE_CHARACTERS]}\n(cut)"
        return {name: getattr(change, name) for name in ("kind", "part", "name", "a", "b")} | {"diff": cut}


def _status_of(span: Span, session: Session) -> str:
    return "unknown" if span.status == "unfinished" and session.shown_status == "unknown" else span.status


def _call_row(call: CapturedCall) -> Json:
    row = {name: getattr(call, name) for name in ("id", "purpose", "turn", "step", "state", "model", "gist")}
    usage = call.usage
    return row | ({"prompt": usage.prompt, "cached": usage.cache_read, "output": usage.output} if usage else {})


def _rows_that_fit(items: Sequence[T], row_of: Callable[[T], Json]) -> list[Json]:
    """Return as many rows as fit a page, and at least one. Empty fields are left out, except an unknown cost."""
    rows: list[Json] = []
    size = 0
    for item in items:
        row = {name: value for name, value in row_of(item).items() if value not in (None, "") or name == "cost_usd"}
        size += len(jsontext.dumps(row))
        if rows and size > _PAGE_BYTES:
            break
        rows.append(row)
    return rows
