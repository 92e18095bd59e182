"""Folds a log's events into its `Tally`."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from msgspec import Struct

from dshw.analysis.findings.explain import Explanation, FindingCollector
from dshw.analysis.findings.finding import Finding
from dshw.analysis.requests.history import tool_tokens
from dshw.analysis.requests.logged import LoggedRequest
from dshw.analysis.stats.shapes import error_line, shape_id
from dshw.analysis.stats.tally import CountedCall, CountedFailure, Loss, Offer, Tally, ToolList
from dshw.base.text import encodable
from dshw.pricing.charges import QUARTER_MS
from dshw.pricing.table import PriceTable
from dshw.pricing.tariff import Tariff
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools

_MILLION = 1_000_000


class _OpenCall(Struct, gc=False):
    tool: str
    call: CountedCall
    since_ms: int | None  # None while it waits for approval, and after a refusal
    awaits: str | None  # the job whose output it reads
    job: str | None = None  # the one that runs its command, until that ends
    exit_code: int | None = None  # of that job
    is_alone: bool = True  # no other call was open at the same time
    subagents: tuple[str, ...] = ()  # that it waited for


class TallyBuilder:
    """An observer that passes the events on to a collector of findings, so that one reading serves both."""

    def __init__(self, collector: FindingCollector, prices: PriceTable) -> None:
        self.collector, self._prices = collector, prices
        self._forget()

    def _forget(self, _: ev.ForkPoint | None = None) -> None:
        self._calls: dict[str, list[CountedCall]] = {}
        self._failures: dict[str, list[CountedFailure]] = {}
        self._open: dict[str, list[_OpenCall]] = {}  # a list, because some providers reuse ids
        self._timed: list[tuple[_OpenCall, int, int]] = []  # each call that ran to its end, from when and until when
        self._presumed_dead: dict[str, _OpenCall] = {}
        self._running: dict[str, _OpenCall] = {}  # by job, where the log tells of jobs
        self._jobs: dict[str, _OpenCall] = {}  # those calls that have returned, and whose job goes on
        self._approvals: dict[str, _OpenCall] = {}
        self._starts: dict[tuple[int | None, int | None], int] = {}  # of each turn and step
        self._turn: int | None = None
        self._step: int | None = None
        self._attempt_failed = False  # the latest request did

    def start_over(self) -> None:
        self.collector.start_over()
        self._forget()

    def add(self, events: list[ev.Event]) -> None:
        self.collector.add(events)
        for event in events:
            if handler := _HANDLERS.get(type(event)):
                handler(self, event)

    def tally(self, explanation: Explanation) -> Tally:
        """Return the tally so far. `explanation` is the collector's."""
        session = explanation.session
        if session.parent and not (session.turns or session.steps):  # all that was read is its parent's
            return Tally()
        self._leave_out_holds()
        findings: dict[str, list[Loss]] = {}
        for finding in sorted(explanation.occurrences, key=lambda each: each.seq):
            findings.setdefault(finding.kind, []).append(self._loss(finding, session.updated_ms))
        return Tally(
            {tool: calls[:] for tool, calls in self._calls.items()},
            {shape: failures[:] for shape, failures in self._failures.items()},
            findings,
            _tool_lists(explanation.own_requests, self._prices),
        )

    def _leave_out_holds(self) -> None:
        """Take held time out of the calls' times. Where a call may have gone on meanwhile, its time is not known."""
        held_ms = self.collector.held_ms
        was_held = self._timed and held_ms(0, max(until_ms for _, _, until_ms in self._timed))
        for opened, since_ms, until_ms in self._timed:
            held = held_ms(since_ms, until_ms) if was_held else 0
            if (held and not opened.is_alone) or (
                opened.subagents and any(held_ms(since_ms, until_ms, each) for each in opened.subagents)
            ):
                opened.call.ms = None
            else:
                opened.call.ms = max(0, until_ms - since_ms - held)

    def _loss(self, finding: Finding, otherwise_ms: int) -> Loss:
        ref = finding.span_ref
        time_ms = ref.at_ms or self._starts.get((ref.turn, ref.step), otherwise_ms)
        row = ref.kinds[0] if ref.kinds else "turn"
        where = time_ms, ref.turn, ref.step, ref.call_id and encodable(ref.call_id), row
        tokens = finding.miss.tokens if finding.miss else None
        return Loss(*where, finding.seq, finding.cost_usd, finding.cost_cny, finding.estimated, tokens)

    # Turns and requests

    def _turn_start(self, event: ev.TurnStart) -> None:
        self._turn, self._step, self._attempt_failed = event.turn, None, False
        self._starts[event.turn, None] = event.time
        self._open.clear()

    def _step_start(self, event: ev.StepStart) -> None:
        self._turn, self._step = event.turn, event.step
        self._starts[event.turn, event.step] = event.time

    def _answer(self, _: ev.Answer) -> None:
        self._attempt_failed = False

    def _failed_attempt(self, event: ev.FailedAttempt) -> None:
        self._attempt_failed = event.failure is not None
        if event.failure:
            self._note(event, CountedFailure(event.time, self._turn, self._step, None, "attempt", event.place, None))

    def _turn_end(self, event: ev.TurnEnd) -> None:
        if event.failure and event.outcome == "error" and not self._attempt_failed:  # or else it only repeats that
            self._note(event, CountedFailure(event.time, event.turn, None, None, "turn", event.place, None))

    def _note(self, event: ev.Event, failure: CountedFailure) -> None:
        self._failures.setdefault(shape_id(error_line(event, failure.tool)), []).append(failure)

    # Calls

    def _tool_call(self, event: ev.ToolCall) -> None:
        tool = encodable(event.name) or "?"
        call = CountedCall(event.time, self._turn, self._step, encodable(event.call_id), "tool", event.place)
        self._calls.setdefault(tool, []).append(call)
        awaits = tools.awaited_job(tool, tools.parse_arguments(event.arguments) or {}) if tool == "job_output" else None
        opened = _OpenCall(tool, call, event.time, awaits, is_alone=not self._open)
        if self._open:  # only the oldest can have been alone until now
            next(iter(self._open.values()))[0].is_alone = False
        self._open.setdefault(event.call_id, []).append(opened)

    def _subagent_started(self, event: ev.SubagentStarted) -> None:
        for opened in chain.from_iterable(self._open.values()):
            if tools.delegates(opened.tool):
                opened.subagents += (encodable(event.child_id),)

    def _tool_result(self, event: ev.ToolResult) -> None:
        if event.replaces or not (opened := self._close(event.call_id)):
            return
        if event.is_error and event.error_code == tools.PRESUMED_DEAD:
            self._presumed_dead[event.call_id] = opened
            return
        if event.is_error and event.error_code in tools.CANCELLED:
            return
        if opened.since_ms is not None:
            self._timed.append((opened, opened.since_ms, event.time))
        if event.is_error or _command_failed(opened, event):
            self._fail(opened, event)
        elif job := opened.job or (opened.tool in tools.SHELLS and tools.started_job(event)):
            self._jobs[job] = opened  # its command goes on in the background, and decides the outcome
        else:
            opened.call.outcome = "ok"
            if opened.awaits and (state := tools.job_state(event)):
                self._job_reported(event, opened.awaits, state)

    def _close(self, call_id: str) -> _OpenCall | None:
        if not (calls := self._open.pop(call_id, None)):
            return self._presumed_dead.pop(call_id, None)  # it was alive after all
        if len(calls) > 1:
            self._open[call_id] = calls[1:]
        return calls[0]

    def _fail(self, opened: _OpenCall, event: ev.Event) -> None:
        call = opened.call
        call.outcome = "failed"
        self._note(
            event, CountedFailure(call.time_ms, call.turn, call.step, call.call_id, "tool", event.place, opened.tool)
        )

    def _approval_asked(self, event: ev.ApprovalAsked) -> None:
        if calls := self._open.get(event.call_id or ""):
            self._approvals[event.approval_id], calls[0].since_ms = calls[0], None

    def _approval_decided(self, event: ev.ApprovalDecided) -> None:
        if (opened := self._approvals.pop(event.approval_id, None)) and event.outcome.startswith("allowed"):
            opened.since_ms = event.time

    # Jobs

    def _job_started(self, event: ev.JobStarted) -> None:
        if calls := self._open.get(event.call_id or ""):
            calls[0].job, self._running[event.job_id] = event.job_id, calls[0]

    def _job_ended(self, event: ev.JobEnded) -> None:
        state = tools.JobState(event.status, event.detail)
        if opened := self._running.pop(event.job_id, None):
            opened.job, opened.exit_code = None, state.exit_code
        self._job_reported(event, event.job_id, state)

    def _message(self, event: ev.Message) -> None:
        if event.source == "tool-jobs" and (notice := tools.job_notice(ev.text_of(event.blocks))):
            self._job_reported(event, *notice)

    def _job_reported(self, event: ev.Event, job: str, state: tools.JobState) -> None:
        if not (state.has_ended and (opened := self._jobs.pop(job, None))):
            return
        if state.status == "failed" or (state.status == "completed" and state.exit_code):
            self._fail(opened, event)
        elif state.status == "completed":
            opened.call.outcome = "ok"


def _command_failed(opened: _OpenCall, result: ev.ToolResult) -> bool:
    ended = tools.exit_of(opened.tool, result)
    if opened.exit_code is not None:  # its job's code is surer: output can imitate a marker
        return bool(opened.exit_code or (ended and ended.reason))
    return bool(ended and ended.failed)


def _tool_lists(requests: Iterable[LoggedRequest], prices: PriceTable) -> list[ToolList]:
    """Work out what the requests paid for each token of their tools, which stand at the start and are cached first."""
    lists: list[ToolList] = []
    offered = None
    for sent in requests:
        request = sent.request
        if not (sent.settings and sent.settings.tools and request and request.usage and sent.reported):
            continue
        if sent.settings.tools is not offered:
            offered = sent.settings.tools
            lists.append(ToolList({encodable(str(tool.get("name", "?"))): tool_tokens(tool) for tool in offered}))
        offers = lists[-1].offers
        if not offers or offers[-1].time_ms // QUARTER_MS != sent.time_ms // QUARTER_MS:
            offers.append(Offer(sent.time_ms, sent.turn, sent.step, sent.seq))
        offer, scale = offers[-1], sent.scaled(_MILLION, "tools") / _MILLION
        cached = min(1.0, request.usage.cache_read / max(1.0, scale * sum(sent.estimates[:2])))
        offer.tokens += scale
        offer.usd = _plus(offer.usd, prices.tariff(request), scale, cached)
        offer.cny = _plus(offer.cny, prices.tariff(request, "CNY"), scale, cached)
    return lists


def _plus(total: float | None, tariff: Tariff | None, tokens: float, cached: float) -> float | None:
    if total is None or tariff is None:
        return None
    return total + tokens * (cached * tariff.cache_read + (1 - cached) * tariff.input) / _MILLION


_HANDLERS: dict[type[ev.Event], Callable[[TallyBuilder, Any], None]] = {
    ev.ForkPoint: TallyBuilder._forget,
    ev.TurnStart: TallyBuilder._turn_start,
    ev.StepStart: TallyBuilder._step_start,
    ev.Answer: TallyBuilder._answer,
    ev.FailedAttempt: TallyBuilder._failed_attempt,
    ev.TurnEnd: TallyBuilder._turn_end,
    ev.ToolCall: TallyBuilder._tool_call,
    ev.ToolResult: TallyBuilder._tool_result,
    ev.SubagentStarted: TallyBuilder._subagent_started,
    ev.ApprovalAsked: TallyBuilder._approval_asked,
    ev.ApprovalDecided: TallyBuilder._approval_decided,
    ev.JobStarted: TallyBuilder._job_started,
    ev.JobEnded: TallyBuilder._job_ended,
    ev.Message: TallyBuilder._message,
}
