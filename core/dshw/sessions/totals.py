"""Folds events into a session's totals, in memory that does not grow with the log."""

from collections.abc import Callable
from typing import Any

from dshw.base.errors import Problem
from dshw.base.text import one_line
from dshw.pricing.charges import Charge, ChargeTotals, Purpose, total
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Spend
from dshw.sessions import events as ev
from dshw.sessions import problems as log_problems
from dshw.sessions.dsh.tools import ASKS_THE_USER, PRESUMED_DEAD, delegates
from dshw.sessions.dsh.wire import prompts
from dshw.sessions.session import Session, SideRequest, Status
from dshw.sessions.side_requests import charges_of

_PROBLEMS_KEPT = 20
_STATUS_BY_OUTCOME: dict[str, Status] = {
    "aborted": "cancelled",
    "interrupted": "stopped",
    "error": "failed",
    "blocked": "failed",
    "max-tokens": "failed",
}


class _OwnTotals:
    """The totals that start again at a fork point."""

    def __init__(self) -> None:
        self.turns = self.steps = self.tool_calls = self.tool_errors = self.llm_ms = self.tool_ms = 0
        self.charge_totals = ChargeTotals()
        self.side_requests: list[SideRequest] = []
        self.compacting_since: int | None = None  # until its summary or its end is logged
        self.models: dict[str, None] = {}
        self.tools: dict[str, None] = {}
        self.prompt: str | None = None
        self.label: str | None = None
        self.delegated = False
        self.step_start: int | None = None
        self.awaiting_answer = False
        self.streaming: Request | None = None
        self.open_calls: dict[str, list[ev.ToolCall]] = {}  # a list, because some providers reuse ids
        self.presumed_dead: dict[str, int] = {}  # calls closed by crash recovery, and when
        self.open_approvals: set[str] = set()


class SessionTotalsBuilder:
    def __init__(self, prices: PriceTable) -> None:
        self._prices = prices
        self._own = _OwnTotals()
        self._inherited = Spend()
        self._forked = False
        self._title: str | None = None
        self._preset: str | None = None
        self._updated_ms = 0
        self._provider = self._model = ""
        self._status: Status = "stopped"
        self._context_tokens: int | None = None
        self._context_window: int | None = None
        self._problems: list[Problem] = []
        self._problems_dropped = 0

    def add(self, events: list[ev.Event]) -> None:
        for event in events:
            if event.time > self._updated_ms:
                self._updated_ms = event.time
            if handler := _HANDLERS.get(type(event)):
                handler(self, event)

    @property
    def problems(self) -> tuple[Problem, ...]:
        return (
            *self._problems,
            *([log_problems.more_problems(self._problems_dropped)] if self._problems_dropped else []),
        )

    def session(self, header: ev.Header, log: str, tail: Problem | None) -> Session:
        """Return the totals so far. An open turn counts as running: only `Liveness` can tell that it has stopped."""
        own, inherited = self._own, self._inherited
        if header.seeded and not self._forked:  # the log ends before its own events begin
            own, inherited = _OwnTotals(), inherited + self._spent()
        asking = own.open_approvals or any(calls[0].name in ASKS_THE_USER for calls in own.open_calls.values())
        charges = (*own.charge_totals.charges, *charges_of(own.side_requests))
        if streaming := own.streaming:
            charges += (Charge.of(streaming, "answers", self._prices.spend(streaming)),)
        return Session(
            id=header.id,
            log=log,
            status="waiting" if asking and self._status == "running" else self._status,
            format=header.format,
            cwd=header.cwd,
            parent=header.parent,
            kind="subagent" if header.subagent else "fork" if header.parent else "root",
            origin=header.origin,
            preset=self._preset or header.preset,
            title=self._title,
            label=own.label,
            prompt=own.prompt,
            created_ms=header.created_ms,
            updated_ms=max(self._updated_ms, header.created_ms),
            turns=own.turns,
            steps=own.steps,
            tool_calls=own.tool_calls,
            tool_errors=own.tool_errors,
            llm_ms=own.llm_ms,
            tool_ms=own.tool_ms,
            models=tuple(model for model in own.models if model),
            tools=tuple(own.tools),
            may_have_subagents=own.delegated or any(map(delegates, own.tools)),
            awaiting_answer=(own.awaiting_answer and own.streaming is None) or own.compacting_since is not None,
            context_tokens=self._context_tokens,
            context_window=self._context_window,
            side_requests=tuple(own.side_requests),
            provider=self._provider,
            model=self._model,
            inherited=inherited,
            problems=(*self.problems, *([tail] if tail else [])),
        ).with_charges(charges)

    def _spent(self) -> Spend:
        return total((*self._own.charge_totals.charges, *charges_of(self._own.side_requests)))

    def _charge(self, request: Request, purpose: Purpose) -> None:
        self._own.models[request.model] = None
        self._count(request, purpose)

    def _count(self, request: Request, purpose: Purpose) -> None:
        self._own.charge_totals.add(
            request.sent_ms, request.model, purpose, self._prices.spend(request), request.provider
        )

    def _problem(self, event: ev.Damage | ev.Flaw) -> None:
        # The first of each kind is always kept, since it decides `partial` and `harness_refuses`.
        if len(self._problems) < _PROBLEMS_KEPT or all(kept.code != event.problem.code for kept in self._problems):
            self._problems.append(event.problem)
        else:
            self._problems_dropped += 1

    def _fork_point(self, _: ev.ForkPoint) -> None:
        self._inherited += self._spent()
        self._own, self._forked = _OwnTotals(), True

    def _copied(self, event: ev.Copied) -> None:
        if event.origin.model:
            self._provider, self._model = event.origin.provider, event.origin.model

    def _preset_selected(self, event: ev.PresetSelected) -> None:
        self._preset = event.preset

    def _title_set(self, event: ev.Title) -> None:
        self._title = event.title or self._title

    def _labelled(self, event: ev.SubagentLabel) -> None:
        self._own.label = event.label or None

    def _delegated(self, _: ev.SubagentStarted) -> None:
        self._own.delegated = True

    def _window_set(self, event: ev.ContextWindow) -> None:
        self._context_window = event.tokens or None

    def _settings(self, event: ev.RequestSettings) -> None:
        self._provider, self._model = str(event.config.get("provider", "")), str(event.config.get("model", ""))
        self._own.models[self._model] = None

    def _message(self, event: ev.Message) -> None:
        if self._own.prompt is None and event.source in prompts.SOURCES:
            self._own.prompt = one_line(prompts.words_of(event))

    def _turn_start(self, event: ev.TurnStart) -> None:
        self._compaction_lost(event.time)
        self._own.turns += 1
        self._own.open_approvals.clear()
        self._own.open_calls.clear()
        self._status = "running"

    def _turn_end(self, event: ev.TurnEnd) -> None:
        self._status = _STATUS_BY_OUTCOME.get(event.outcome, "done")

    def _step_start(self, event: ev.StepStart) -> None:
        self._own.steps += 1
        self._own.step_start, self._own.awaiting_answer = event.time, True
        self._status = "running"

    def _step_end(self, event: ev.StepEnd) -> None:
        own = self._own
        if own.awaiting_answer:  # cancelled or crashed, perhaps after the provider had begun
            self._count(Request(self._provider, self._model, event.time, None), "failed_attempts")
        own.step_start, own.awaiting_answer = None, False

    def _retry_started(self, _: ev.RetryStarted) -> None:
        self._own.awaiting_answer = True

    def _streamed(self, event: ev.Streamed) -> None:
        self._own.streaming = event.request

    def _answer(self, event: ev.Answer) -> None:
        own = self._own
        self._charge(event.request, "answers")
        if own.step_start is not None:
            own.llm_ms += max(0, event.time - own.step_start)
        own.step_start, own.streaming, own.awaiting_answer = None, None, False
        if event.request.usage and event.request.usage.prompt:
            self._context_tokens = event.request.usage.prompt

    def _failed_attempt(self, event: ev.FailedAttempt) -> None:
        self._own.streaming, self._own.awaiting_answer = None, False
        if event.request:
            self._charge(event.request, "failed_attempts")

    def _compaction_start(self, event: ev.CompactionStart) -> None:
        self._compaction_lost(event.time)
        self._own.compacting_since = event.time

    def _compacted(self, event: ev.CompactionSummary) -> None:
        self._own.compacting_since = None
        if event.request:
            self._own.models[event.request.model] = None
            self._add_compaction(event.request, event.time)

    def _compaction_end(self, event: ev.CompactionEnd) -> None:
        if event.error:
            self._compaction_lost(event.time)
        self._own.compacting_since = None

    def _compaction_lost(self, end_ms: int) -> None:
        """Count a compaction that gave no summary. It may have been billed in full, but logs no usage."""
        if (since := self._own.compacting_since) is not None:
            self._add_compaction(Request(self._provider, self._model, since, None), end_ms)
            self._own.compacting_since = None

    def _add_compaction(self, request: Request, end_ms: int) -> None:
        self._own.side_requests.append(SideRequest("compaction", request, end_ms, self._prices.spend(request)))

    def _title_requested(self, event: ev.TitleRequest) -> None:
        self._own.side_requests.append(SideRequest("title", event.request))

    def _searched(self, event: ev.SearchRequest) -> None:
        self._count(event.request, "search")

    def _tool_call(self, event: ev.ToolCall) -> None:
        own = self._own
        own.tools[event.name] = None
        if event.parent_call_id is None:
            own.tool_calls += 1
            own.open_calls.setdefault(event.call_id, []).append(event)

    def _tool_result(self, event: ev.ToolResult) -> None:
        own = self._own
        if event.replaces:
            return
        if calls := own.open_calls.pop(event.call_id, None):
            since = calls[0].time
            if len(calls) > 1:
                own.open_calls[event.call_id] = calls[1:]
        elif event.call_id in own.presumed_dead:  # it was alive after all, so the real result takes over
            since = own.presumed_dead.pop(event.call_id)
            own.tool_errors -= 1
        else:
            return
        own.tool_ms += max(0, event.time - since)
        own.tool_errors += event.is_error
        if event.is_error and event.error_code == PRESUMED_DEAD:
            own.presumed_dead[event.call_id] = event.time

    def _approval_asked(self, event: ev.ApprovalAsked) -> None:
        self._own.open_approvals.add(event.approval_id)

    def _approval_decided(self, event: ev.ApprovalDecided) -> None:
        self._own.open_approvals.discard(event.approval_id)


_HANDLERS: dict[type[ev.Event], Callable[[SessionTotalsBuilder, Any], None]] = {
    ev.Damage: SessionTotalsBuilder._problem,
    ev.Flaw: SessionTotalsBuilder._problem,
    ev.ForkPoint: SessionTotalsBuilder._fork_point,
    ev.Copied: SessionTotalsBuilder._copied,
    ev.PresetSelected: SessionTotalsBuilder._preset_selected,
    ev.Title: SessionTotalsBuilder._title_set,
    ev.SubagentLabel: SessionTotalsBuilder._labelled,
    ev.SubagentStarted: SessionTotalsBuilder._delegated,
    ev.ContextWindow: SessionTotalsBuilder._window_set,
    ev.RequestSettings: SessionTotalsBuilder._settings,
    ev.Message: SessionTotalsBuilder._message,
    ev.TurnStart: SessionTotalsBuilder._turn_start,
    ev.TurnEnd: SessionTotalsBuilder._turn_end,
    ev.StepStart: SessionTotalsBuilder._step_start,
    ev.StepEnd: SessionTotalsBuilder._step_end,
    ev.RetryStarted: SessionTotalsBuilder._retry_started,
    ev.Streamed: SessionTotalsBuilder._streamed,
    ev.Answer: SessionTotalsBuilder._answer,
    ev.FailedAttempt: SessionTotalsBuilder._failed_attempt,
    ev.CompactionStart: SessionTotalsBuilder._compaction_start,
    ev.CompactionSummary: SessionTotalsBuilder._compacted,
    ev.CompactionEnd: SessionTotalsBuilder._compaction_end,
    ev.TitleRequest: SessionTotalsBuilder._title_requested,
    ev.SearchRequest: SessionTotalsBuilder._searched,
    ev.ToolCall: SessionTotalsBuilder._tool_call,
    ev.ToolResult: SessionTotalsBuilder._tool_result,
    ev.ApprovalAsked: SessionTotalsBuilder._approval_asked,
    ev.ApprovalDecided: SessionTotalsBuilder._approval_decided,
}
