"""Turns that ended badly, requests that had to be tried again and again, and calls that never returned."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dshw.analysis.findings.cost_shares import PaidRequest
from dshw.analysis.findings.detector import Detector, RunState
from dshw.analysis.findings.finding import Finding, Severity
from dshw.base.durations import duration
from dshw.base.errors import Problem, problem
from dshw.base.text import one_line
from dshw.sessions import events as ev
from dshw.sessions import problems
from dshw.sessions.dsh import tools
from dshw.sessions.span_refs import SpanRef

_OVERDUE_MS = 5 * 60_000
_STORM_RETRIES = 3


class _RetryStorm(Struct):
    """Retries, with no request in between that went through at once."""

    seq: int
    span_ref: SpanRef
    retries: int = 0
    waited_ms: int = 0
    failed: list[PaidRequest] = []
    why: str = ""


class _OpenCall(Struct, gc=False):
    call: ev.ToolCall
    turn: int | None
    step: int | None
    since_ms: int | None  # None while it waits for approval


class FailureDetector(Detector):
    """Finds errors, cut-off answers, interrupted turns, retry storms and hung calls."""

    def _start_over(self, _: ev.ForkPoint | None = None) -> None:
        self._found: list[Finding] = []
        self._ending: Finding | None = None  # how the latest turn ended, if badly
        self._storms: list[_RetryStorm] = []
        self._storm: _RetryStorm | None = None
        self._retried = self._attempted = False  # in this step
        self._wasted: list[PaidRequest] = []
        self._retry_ms = self._step_seq = 0
        self._open: dict[str, _OpenCall] = {}
        self._approvals: dict[str, str | None] = {}
        self._presumed_dead: dict[str, Finding] = {}
        self._cancelled: list[tuple[_OpenCall, int]] = []  # each with the time of its result
        self._turn: int | None = None
        self._step: int | None = None

    def add(self, events: list[ev.Event]) -> None:
        for event in events:
            if handler := _HANDLERS.get(type(event)):
                handler(self, event)

    def findings(self, run: RunState) -> list[Finding]:
        session = run.session
        found = [*self._found, *self._presumed_dead.values(), *self._cancelled_late(run), *self._still_open(run)]
        if self._ending:
            found.append(replace(self._ending, severity="fatal"))
        elif session.shown_status == "stopped" and self._turn is not None:
            template = "The log stops in the middle of turn {turn}, and no process that dshw can see is writing it."
            message = problem("stopped", template, turn=self._turn)
            found.append(Finding("interrupted", "fatal", self._step_seq, message, self._step_span_ref()))
        elif session.is_live and session.awaiting_answer and (age := _overdue(run, session.updated_ms, run.now_ms)):
            message = problem("unanswered", "The model has been answering for {time}, or has hung.", time=duration(age))
            found.append(Finding("hung_call", "medium", self._step_seq, message, self._step_span_ref()))
        for storm in self._storms:
            template = "{count} retries in a row and {wait} of waiting, the last after {why}"
            message = problem("retries", template, count=storm.retries, wait=duration(storm.waited_ms), why=storm.why)
            waste = run.costs.take_whole(storm.failed)
            found.append(Finding("retry_storm", "medium", storm.seq, message, storm.span_ref).costing(waste))
        return found

    def _step_span_ref(self) -> SpanRef:
        return SpanRef("", self._turn, self._step, kinds=("turn" if self._step is None else "model",))

    # Turns

    def _turn_start(self, event: ev.TurnStart) -> None:
        self._give_up_on_calls()
        if self._ending:
            self._found.append(self._ending)
        self._turn, self._step, self._step_seq, self._ending = event.turn, None, event.seq, None

    def _step_start(self, event: ev.StepStart) -> None:
        self._give_up_on_calls()
        self._turn, self._step, self._step_seq, self._ending = event.turn, event.step, event.seq, None
        self._retried, self._attempted, self._wasted = False, False, []

    def _turn_end(self, event: ev.TurnEnd) -> None:
        self._give_up_on_calls()
        if ending := _ending(event):
            span_ref = self._step_span_ref()
            if self._attempted and event.failure:  # whose row shows the provider's words
                span_ref = replace(span_ref, kinds=("attempt",), at_ms=event.time)
            self._ending = Finding(ending[0], "medium", event.seq, ending[1], span_ref)

    # Retries

    def _failed_attempt(self, event: ev.FailedAttempt) -> None:
        self._attempted = True
        paid = [PaidRequest(event.seq, self._turn, event.request)] if event.request else []
        if self._retried and self._storm:
            self._storm.failed += paid
        else:
            self._wasted = paid

    def _retry(self, event: ev.Retry) -> None:
        storm = self._storm = self._storm or _RetryStorm(event.seq, self._step_span_ref())
        storm.retries, storm.why = storm.retries + 1, _describe_failure(event.failure)
        storm.failed += self._wasted
        self._retried, self._retry_ms, self._wasted = True, event.time, []
        if storm.retries == _STORM_RETRIES:
            self._storms.append(storm)

    def _retry_started(self, event: ev.RetryStarted) -> None:
        if self._storm:
            self._storm.waited_ms += max(0, event.time - self._retry_ms)

    def _answer(self, _: ev.Answer) -> None:
        if not self._retried:
            self._storm = None

    # Calls

    def _tool_call(self, event: ev.ToolCall) -> None:
        self._open[event.call_id] = _OpenCall(event, self._turn, self._step, event.time)

    def _tool_result(self, event: ev.ToolResult) -> None:
        if event.replaces:
            return
        if (opened := self._open.pop(event.call_id, None)) is None:
            self._presumed_dead.pop(event.call_id, None)  # it was alive after all
        elif event.error_code == tools.PRESUMED_DEAD:
            self._presumed_dead[event.call_id] = _unreturned(opened)
        elif tools.timed_out(opened.call.name, event):
            took = event.time - (opened.since_ms or event.time)
            self._found.append(_hung(opened, "medium", "timed_out", "{tool} timed out after {time}: {detail}", took))
        elif _was_stopped(opened, event):
            self._cancelled.append((opened, event.time))

    def _approval_asked(self, event: ev.ApprovalAsked) -> None:
        self._approvals[event.approval_id] = event.call_id
        if opened := self._open.get(event.call_id or ""):
            opened.since_ms = None

    def _approval_decided(self, event: ev.ApprovalDecided) -> None:
        if opened := self._open.get(self._approvals.pop(event.approval_id, None) or ""):
            opened.since_ms = event.time

    def _damage(self, event: ev.Damage) -> None:
        if event.problem.code in problems.GAPS:  # their results may be in it
            self._open.clear()

    def _give_up_on_calls(self) -> None:
        if self._open:
            self._found += map(_unreturned, self._innermost())
            self._open.clear()

    def _innermost(self) -> list[_OpenCall]:
        """Return the open calls, except those that only wait for another, or for the user."""
        outer = {opened.call.parent_call_id for opened in self._open.values()}
        return [
            opened
            for id, opened in self._open.items()
            if id not in outer and opened.since_ms is not None and opened.call.name not in tools.ASKS_THE_USER
        ]

    def _cancelled_late(self, run: RunState) -> Iterator[Finding]:
        for opened, ended_ms in self._cancelled:
            if took := _overdue(run, opened.since_ms, ended_ms):
                template = "{tool} had not returned after {time}, and was cancelled: {detail}"
                yield _hung(opened, "medium", "cancelled", template, took)

    def _still_open(self, run: RunState) -> Iterator[Finding]:
        for opened in () if run.session.shown_status == "unknown" else self._innermost():
            if not run.session.is_live:
                yield _unreturned(opened)
            elif (age := _overdue(run, opened.since_ms, run.now_ms)) and not _only_waits(opened.call):
                yield _hung(opened, "high", "overdue", "{tool} has been running for {time}: {detail}", age)


def _overdue(run: RunState, since_ms: int | None, until_ms: int) -> int | None:
    """Return how long something has worked, if that is too long. While the user holds a run, nothing works."""
    if not since_ms or until_ms - since_ms <= _OVERDUE_MS:
        return None
    worked_ms = until_ms - since_ms - run.held_ms(since_ms, until_ms)
    return worked_ms if worked_ms > _OVERDUE_MS else None


def _ending(event: ev.TurnEnd) -> tuple[str, Problem] | None:
    turn = event.turn
    match event.outcome:
        case "error":
            return "error", problem(
                "error", "Turn {turn} failed with {why}", turn=turn, why=_describe_failure(event.failure)
            )
        case "blocked":
            return "error", problem("blocked", "Turn {turn} was blocked before it could finish.", turn=turn)
        case "max-tokens":
            return "cut_off", problem("cut_off", "The answer in turn {turn} was cut off at the token limit.", turn=turn)
        case "interrupted":
            return "interrupted", problem("crashed", "The harness stopped in the middle of turn {turn}.", turn=turn)
    return None


def _describe_failure(failure: ev.Failure | None) -> str:
    code = " ".join(str(part) for part in (failure.status, failure.code) if part) if failure else ""
    message = one_line(failure.message) if failure else ""
    return f"{code}: {message}" if message and code else message or code or "?"


def _was_stopped(opened: _OpenCall, result: ev.ToolResult) -> bool:
    return result.error_code == "ABORTED" and not _only_waits(opened.call)


def _only_waits(call: ev.ToolCall) -> bool:
    """Whether the call takes as long as the user, a subagent or a job does."""
    arguments = tools.parse_arguments(call.arguments) or {}
    return call.name in tools.ASKS_THE_USER or tools.delegates(call.name) or tools.waits(call.name, arguments)


def _unreturned(opened: _OpenCall) -> Finding:
    return _hung(opened, "high", "unreturned", "{tool} never returned: {detail}")


def _hung(opened: _OpenCall, severity: Severity, code: str, template: str, ms: int = 0) -> Finding:
    call = opened.call
    message = problem(
        code, template, tool=call.name, detail=tools.gist(call.arguments, call.name), time=duration(max(0, ms))
    )
    return Finding(
        "hung_call", severity, call.seq, message, SpanRef("", opened.turn, opened.step, call.call_id, ("tool",))
    )


_HANDLERS: dict[type[ev.Event], Callable[[FailureDetector, Any], None]] = {
    ev.Damage: FailureDetector._damage,
    ev.ForkPoint: FailureDetector._start_over,
    ev.TurnStart: FailureDetector._turn_start,
    ev.StepStart: FailureDetector._step_start,
    ev.TurnEnd: FailureDetector._turn_end,
    ev.FailedAttempt: FailureDetector._failed_attempt,
    ev.Retry: FailureDetector._retry,
    ev.RetryStarted: FailureDetector._retry_started,
    ev.Answer: FailureDetector._answer,
    ev.ToolCall: FailureDetector._tool_call,
    ev.ToolResult: FailureDetector._tool_result,
    ev.ApprovalAsked: FailureDetector._approval_asked,
    ev.ApprovalDecided: FailureDetector._approval_decided,
}
