"""Folds events into spans. Openers and closers are paired by order and id, never by seq, which can repeat."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from msgspec.structs import replace

from dshw.base.errors import Problem
from dshw.base.text import one_line
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.sessions.dsh.wire import prompts
from dshw.sessions.spans import Kind, Span, SpanStatus
from dshw.sessions.timing import TimeKeeper, TimeSplit

_STATUS_BY_OUTCOME: dict[str, SpanStatus] = {
    "aborted": "cancelled",
    "interrupted": "interrupted",
    "error": "failed",
    "blocked": "failed",
    "max-tokens": "failed",
}
_STATUS_BY_ERROR: dict[str | None, SpanStatus] = {
    **dict.fromkeys(tools.CANCELLED, "cancelled"),
    tools.PRESUMED_DEAD: "interrupted",
}
_NOTICES = prompts.SOURCES | {"repeat-tool-reminder", "subagent-settled"}


class SpanBuilder:
    """Builds the spans of one session. Give it every event, in order."""

    def __init__(self, prices: PriceTable) -> None:
        self._prices = prices
        self.forked = False
        self._start_over()

    def _start_over(self) -> None:
        self.spans: list[Span] = []
        self.open: dict[int, Span] = {}
        self.first_ms = self.last_ms = 0
        self._time = TimeKeeper()
        self._timed = 0  # the spans that `_time` has been given, but for the next
        self._untimed: set[int] = set()
        self._pending_problems: list[Problem] = []
        self._turn: Span | None = None  # the latest of each kind, whether or not it is still open
        self._step: Span | None = None
        self._model: Span | None = None
        self._retry: Span | None = None
        self._compaction: Span | None = None
        self._calls: dict[str, list[Span]] = {}
        self._presumed_dead: dict[str, Span] = {}  # calls closed by crash recovery
        self._approvals: dict[str, Span] = {}
        self._jobs: dict[str, tuple[ev.JobStarted, Span | None]] = {}
        self._logs_jobs = False  # releases before 0.2 tell of a job only in results and notices
        self._prompted = False  # the open turn has its name for good
        self._new_input: list[ev.LogPosition] = []
        self._deltas: list[ev.LogPosition] = []
        self._answer_place: ev.LogPosition | None = None

    def add(self, events: list[ev.Event]) -> None:
        for event in events:
            span = _HANDLERS.get(type(event), SpanBuilder._note)(self, event)
            if self._pending_problems and not isinstance(event, ev.Flaw | ev.ForkPoint):
                span = span or self._note(event)
                span.problems += tuple(self._pending_problems)
                self._pending_problems.clear()
            if type(event) is not ev.Damage:  # whose time is only borrowed
                if event.time > self.last_ms:
                    self.last_ms = event.time
                if event.time < self.first_ms or not self.first_ms:
                    self.first_ms = event.time

    def settle(self) -> None:
        """Bring the open model call up to date. Call this once per read, since its deltas come by the thousand."""
        if model := _if_open(self._model):
            model.places, model.inputs = (*model.places[:1], *self._deltas), tuple(self._new_input)

    def snapshot(self, is_live: bool) -> list[Span]:
        """Return the spans so far, as no later event will change them. Unless `is_live`, none is left open."""
        spans = list(self.spans)
        for span in self._unsettled():
            spans[span.id - 1] = replace(span)
        for span in () if is_live else self.open.values():
            spans[span.id - 1] = replace(span, status="unfinished", last_seen_ms=self.last_ms)
        return spans

    def time(self) -> TimeSplit:
        """Return the split of the time so far."""
        unsettled = {span.id for span in self._unsettled()}
        fresh = chain((self.spans[each - 1] for each in self._untimed), self.spans[self._timed :])
        self._time.add([span for span in fresh if span.id not in unsettled], self.last_ms)
        self._timed, self._untimed = len(self.spans), unsettled
        return self._time.split([self.spans[each - 1] for each in unsettled], self.first_ms, self.last_ms)

    def _unsettled(self) -> Iterator[Span]:
        """Yield every span that a later event can reach. The others are shared by all snapshots."""
        yield from filter(None, (self._turn, self._step, self._model))
        yield from chain(self.open.values(), self._presumed_dead.values(), self._approvals.values())
        yield from chain.from_iterable(self._calls.values())
        yield from (span for _, span in self._jobs.values() if span)

    # Making and ending spans

    def _begin(self, event: ev.Event, kind: Kind, name: str, parent: Span | None, detail: str = "") -> Span:
        span = Span(len(self.spans) + 1, None, kind, name, event.time, None, "open", event.seq, detail)
        span.places = (event.place,)
        if parent:
            span.parent, span.turn, span.step = parent.id, parent.turn, parent.step
        self.spans.append(span)
        self.open[span.id] = span
        return span

    def _end(self, span: Span, event: ev.Event, status: SpanStatus = "ok", outcome: str = "") -> Span:
        span.end_ms = event.time if event.time > span.start_ms else span.start_ms  # the clock can step back
        span.status, span.outcome = status, outcome
        span.places += (event.place,)
        self.open.pop(span.id, None)
        return span

    def _instant(self, event: ev.Event, kind: Kind, name: str, detail: str = "") -> Span:
        return self._end(self._begin(event, kind, name, self._innermost(), detail), event)

    def _abandon(self, keep: Span | None = None, jobs_too: bool = False) -> None:
        """Mark the open spans as unfinished. The log has moved on, so they will never be closed."""
        self.settle()
        for span in [span for span in self.open.values() if span is not keep and (jobs_too or span.kind != "job")]:
            span.status, span.last_seen_ms = "unfinished", max(span.start_ms, self.last_ms)
            del self.open[span.id]

    def _innermost(self) -> Span | None:
        return _if_open(self._step) or _if_open(self._turn)

    def _charge(self, span: Span, request: Request | None) -> None:
        span.request, span.spend = request, self._prices.spend(request) if request else None
        if span.spend and (turn := _if_open(self._turn)):
            turn.spend = turn.spend + span.spend if turn.spend else span.spend

    # Turns and steps

    def _turn_start(self, event: ev.TurnStart | ev.StepStart | ev.Answer) -> Span:
        self._abandon()
        self._calls.clear()
        self._turn = self._begin(event, "turn", f"turn {event.turn}", None)
        self._turn.turn, self._model, self._answer_place = event.turn, None, None
        self._prompted = False
        return self._turn

    def _turn_end(self, event: ev.TurnEnd) -> Span:
        turn = self._turn
        if turn is None or (turn.status != "open" and turn.turn != event.turn):
            return self._note(event, event.outcome)
        status = _STATUS_BY_OUTCOME.get(event.outcome, "ok")
        if self._model and self._step and self._model.status == "cancelled" and status != "ok":
            self._model.status = self._step.status = status  # only now is it known why no answer came
        if self._answer_place:
            turn.places += (self._answer_place,)
        outcome = _code(event.failure) or ("" if status == "ok" else event.outcome)
        self._end(turn, event, status, outcome)
        self._abandon(jobs_too=status == "interrupted")  # a job outlives its turn, but not a crash
        return turn

    def _step_start(self, event: ev.StepStart | ev.Answer) -> Span:
        turn = self._turn
        if turn is None or (turn.status != "open" and turn.turn != event.turn):
            turn = self._turn_start(event)  # damage took its start
        elif turn.status != "open":  # crash recovery closed a turn that was still being written
            turn.end_ms, turn.status, turn.outcome = None, "open", ""
            self.open[turn.id] = turn
        if len(self.open) > 1:
            self._abandon(keep=turn)
        self._step = self._begin(event, "step", f"step {event.step}", turn)
        self._step.step = event.step
        self._model = self._begin(event, "model", "model", self._step)
        self._deltas = []
        return self._model

    def _step_end(self, event: ev.StepEnd) -> Span:
        if not (step := _if_open(self._step)):
            return self._note(event)
        assert self._model is not None
        if model := _if_open(self._model):
            self.settle()
            self._end(model, event, "failed" if model.outcome else "cancelled", model.outcome)
        self._end(step, event, self._model.status)
        return self._model

    def _message(self, event: ev.Message) -> Span:
        self._new_input.append(event.place)
        words = prompts.words_of(event)
        text, turn = one_line(words), _if_open(self._turn)
        if event.source == "tool-jobs" and (notice := tools.job_notice(words)):
            self._infer_job_end(event, *notice)
        if turn and not self._prompted:
            if event.source in prompts.OPENERS:
                turn.detail = text or " ".join(block.type for block in event.blocks)
                turn.places += (event.place,)
                self._prompted = True
                return turn
            if event.source in prompts.NEWS:
                turn.detail = turn.detail or text
        return self._instant(event, "message" if event.source in _NOTICES else "note", event.source, text)

    # Model calls

    def _settings(self, event: ev.RequestSettings) -> Span:
        return self._note(event, one_line(str(event.config.get("model", ""))))

    def _streamed(self, event: ev.Streamed) -> Span | None:
        if model := _if_open(self._model):
            model.first_token_ms, model.request = event.first_token_ms, event.request
            model.spend = self._prices.spend(event.request) if event.request else None
            if event.block:
                self._deltas.append(event.place)
        return model

    def _answer(self, event: ev.Answer) -> Span:
        model = _if_open(self._model) or self._step_start(event)
        model.name = event.request.model or model.name
        model.first_token_ms = event.first_token_ms
        model.detail = one_line(ev.text_of(event.blocks))
        model.places, model.inputs = model.places[:1], tuple(self._new_input)
        self._new_input, self._deltas, self._answer_place = [], [], event.place
        self._charge(model, event.request)
        return self._end(model, event, "cancelled" if event.interrupted else "ok")

    def _failed_attempt(self, event: ev.FailedAttempt) -> Span:
        model = _if_open(self._model)
        detail = one_line(event.failure.message) if event.failure else ""
        attempt = self._begin(event, "attempt", "attempt", model or self._innermost(), detail)
        attempt.start_ms = min(event.sent_ms, event.time)
        attempt.places, self._deltas = (*self._deltas, event.place), []
        self._charge(attempt, event.request)
        if model:
            model.outcome, model.places = _code(event.failure), model.places[:1]
            model.first_token_ms = model.request = model.spend = None
        return self._end(attempt, event, "failed" if event.failure else "cancelled", _code(event.failure))

    def _retry_wait(self, event: ev.Retry) -> Span:
        name = f"retry {event.number}" + (f"/{event.limit}" if event.limit else "")
        parent = _if_open(self._model) or self._innermost()
        self._retry = self._begin(event, "retry", name, parent, one_line(event.failure.message))
        return self._retry

    def _retry_started(self, event: ev.RetryStarted) -> Span:
        retry = _if_open(self._retry)
        return self._end(retry, event) if retry else self._note(event)

    # Tools

    def _open_call(self, call_id: str | None) -> Span | None:
        calls = self._calls.get(call_id or "")
        return calls[0] if calls else None

    def _tool_call(self, event: ev.ToolCall) -> Span:
        parent = self._open_call(event.parent_call_id) or self._innermost()
        call = self._begin(event, "tool", event.name or "?", parent, tools.gist(event.arguments, event.name))
        call.call_id = event.call_id
        self._calls.setdefault(event.call_id, []).append(call)
        return call

    def _tool_result(self, event: ev.ToolResult) -> Span:
        if event.replaces:
            return self._note(event, one_line(event.text))
        calls = self._calls.pop(event.call_id, [])
        if len(calls) > 1:
            self._calls[event.call_id] = calls[1:]
        call = calls[0] if calls else self._presumed_dead.pop(event.call_id, None)
        if call is None:
            return self._note(event, one_line(event.text))
        if call.parent is None or self.spans[call.parent - 1].kind != "tool":
            self._new_input.append(event.place)
        if self._jobs:
            self._keep_background_jobs(call)
        if event.is_error:
            self._end(call, event, _STATUS_BY_ERROR.get(event.error_code, "failed"), event.error_code or "")
            if call.status == "interrupted":
                self._presumed_dead[event.call_id] = call
        else:
            self._end_call(call, event)
        return call

    def _end_call(self, call: Span, result: ev.ToolResult) -> None:
        ended = tools.exit_of(call.name, result)
        if ended and (ended.reason or call.exit_code is None):  # its job's code is surer: output can imitate a marker
            call.exit_code = ended.code
        reason = ended.reason if ended else ""
        self._end(call, result, "failed" if call.exit_code or reason else "ok", reason)
        if tools.delegates(call.name):
            call.session = tools.started_subagent(result) or call.session
        if not self._logs_jobs:
            self._infer_jobs(call, result)

    def _job_started(self, event: ev.JobStarted) -> Span | None:
        self._jobs[event.job_id], self._logs_jobs = (event, None), True
        if call := self._open_call(event.call_id):
            call.places += (event.place,)
        return call

    def _keep_background_jobs(self, call: Span) -> None:
        for started, span in list(self._jobs.values()):
            if span is None and started.call_id == call.call_id:
                self._jobs[started.job_id] = started, self._begin(started, "job", "job", call, one_line(started.label))

    def _infer_jobs(self, call: Span, result: ev.ToolResult) -> None:
        if call.name == "job_output" and (state := tools.job_state(result)):
            self._infer_job_end(result, call.detail, state)
        elif call.name in tools.SHELLS and (job_id := tools.started_job(result)):
            started = ev.JobStarted(result.type, result.seq, result.time, result.place, job_id, call.call_id, "")
            self._jobs[job_id] = started, self._begin(started, "job", "job", call, call.detail)

    def _infer_job_end(self, news: ev.Event, job_id: str, state: tools.JobState) -> None:
        if state.has_ended and job_id in self._jobs and not self._logs_jobs:
            self._job_ended(ev.JobEnded(news.type, news.seq, news.time, news.place, job_id, state.status, state.detail))

    def _job_ended(self, event: ev.JobEnded) -> Span:
        started, job = self._jobs.pop(event.job_id, (None, None))
        span = job or self._open_call(started.call_id if started else None)
        if span is None:
            return self._note(event, one_line(event.detail))
        span.exit_code = tools.job_exit_code(event.detail)
        if job is None:
            span.places += (event.place,)
            return span
        if event.status == "completed":
            return self._end(job, event, "failed" if job.exit_code else "ok")
        return self._end(job, event, "failed" if event.status == "failed" else "cancelled", event.status)

    def _approval_asked(self, event: ev.ApprovalAsked) -> Span:
        parent = self._open_call(event.call_id) or self._innermost()
        approval = self._begin(event, "approval", "approval", parent, one_line(event.reason))
        self._approvals[event.approval_id] = approval
        return approval

    def _approval_decided(self, event: ev.ApprovalDecided) -> Span:
        if not (approval := self._approvals.pop(event.approval_id, None)):
            return self._note(event, event.outcome)
        refusal: SpanStatus = "cancelled" if event.outcome == "cancelled" else "failed"
        return self._end(approval, event, "ok" if event.outcome.startswith("allowed") else refusal, event.outcome)

    def _subagent_started(self, event: ev.SubagentStarted) -> Span:
        """Note the child. Its span needs its own log, so `subagents.py` makes that."""
        note = self._note(event, one_line(event.label))
        note.session = event.child_id
        return note

    # The rest

    def _compaction_start(self, event: ev.CompactionStart) -> Span:
        self._compaction = self._begin(event, "compaction", "compaction", _if_open(self._model) or self._innermost())
        return self._compaction

    def _compacted(self, event: ev.CompactionSummary) -> Span:
        span = _if_open(self._compaction) or self._instant(event, "compaction", "compaction")
        span.detail = one_line(ev.text_of(event.blocks))
        span.places += (event.place,)
        self._charge(span, event.request)
        return span

    def _compaction_end(self, event: ev.CompactionEnd) -> Span:
        if not (span := _if_open(self._compaction)):
            return self._note(event)
        span.detail = span.detail or one_line(event.error or "")
        if span.request is None:
            self._charge(span, event.request)
        return self._end(span, event, "failed" if event.error else "ok")

    def _searched(self, event: ev.SearchRequest) -> Span:
        span = self._note(event, event.request.model)
        self._charge(span, event.request)
        return span

    def _fork_point(self, _: ev.ForkPoint) -> None:
        damage = [problem for span in self.spans for problem in span.problems] + self._pending_problems
        self._start_over()
        self._pending_problems, self.forked = damage, True  # faults in the copied part still concern this log

    def _flaw(self, event: ev.Flaw) -> None:
        self._pending_problems.append(event.problem)

    def _damage(self, event: ev.Damage) -> Span:
        span = self._instant(event, "damage", event.problem.code)
        span.status, span.problems = "failed", (event.problem,)
        return span

    def _other(self, event: ev.Other) -> Span:
        return self._instant(event, "note" if event.known else "event", event.type, event.summary)

    def _title(self, event: ev.Title) -> Span:
        return self._note(event, one_line(event.title))

    def _note(self, event: ev.Event, detail: str = "") -> Span:
        return self._instant(event, "note", event.type, detail)


def _if_open(span: Span | None) -> Span | None:
    return span if span and span.status == "open" else None


def _code(failure: ev.Failure | None) -> str:
    return " ".join(str(part) for part in (failure.status, failure.code) if part) if failure else ""


_HANDLERS: dict[type[ev.Event], Callable[[SpanBuilder, Any], Span | None]] = {
    ev.TurnStart: SpanBuilder._turn_start,
    ev.TurnEnd: SpanBuilder._turn_end,
    ev.StepStart: SpanBuilder._step_start,
    ev.StepEnd: SpanBuilder._step_end,
    ev.Message: SpanBuilder._message,
    ev.RequestSettings: SpanBuilder._settings,
    ev.Streamed: SpanBuilder._streamed,
    ev.Answer: SpanBuilder._answer,
    ev.FailedAttempt: SpanBuilder._failed_attempt,
    ev.Retry: SpanBuilder._retry_wait,
    ev.RetryStarted: SpanBuilder._retry_started,
    ev.ToolCall: SpanBuilder._tool_call,
    ev.ToolResult: SpanBuilder._tool_result,
    ev.JobStarted: SpanBuilder._job_started,
    ev.JobEnded: SpanBuilder._job_ended,
    ev.ApprovalAsked: SpanBuilder._approval_asked,
    ev.ApprovalDecided: SpanBuilder._approval_decided,
    ev.SubagentStarted: SpanBuilder._subagent_started,
    ev.CompactionStart: SpanBuilder._compaction_start,
    ev.CompactionSummary: SpanBuilder._compacted,
    ev.CompactionEnd: SpanBuilder._compaction_end,
    ev.SearchRequest: SpanBuilder._searched,
    ev.ForkPoint: SpanBuilder._fork_point,
    ev.Flaw: SpanBuilder._flaw,
    ev.Damage: SpanBuilder._damage,
    ev.Other: SpanBuilder._other,
    ev.Title: SpanBuilder._title,
}
