"""Runs the loop detector over a log, and says where each loop lay and what it cost."""

from collections import deque
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from dshw.analysis.findings.cost_shares import PaidRequest
from dshw.analysis.findings.detector import Detector, RunState
from dshw.analysis.findings.finding import Finding
from dshw.analysis.findings.loops.detector import LONGEST_CYCLE, Loop, LoopDetector, output_of
from dshw.analysis.findings.loops.periodic import letters_of, repeated_ending
from dshw.base.errors import Problem, problem
from dshw.base.text import one_line
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.sessions.span_refs import SpanRef

_MOST_POLLS = 10  # fewer than this, and then news, is waiting and no loop


class _Call(Struct, frozen=True, gc=False):
    seq: int
    turn: int | None
    step: int | None
    call_id: str | None
    answer: int  # the number of the answer that asked for it


class _LoopRange(Struct):
    loop: Loop
    last: int
    detail: str


class LoopFindingDetector(Detector):
    def _start_over(self) -> None:
        self._detector, self._answer_detector = LoopDetector(), LoopDetector()
        self._open: dict[str, tuple[ev.ToolCall, _Call]] = {}
        self._calls: list[_Call] = []  # this and the next are as the detectors number them
        self._final_answers: list[_Call] = []
        self._latest: deque[ev.ToolCall] = deque(maxlen=LONGEST_CYCLE)
        self._requests: list[PaidRequest] = []  # of the answers
        self._call_loops: list[_LoopRange] = []
        self._answer_loops: dict[int, _LoopRange] = {}
        self._repeated_texts: list[tuple[int, SpanRef, str, list[PaidRequest]]] = []
        self._turn: int | None = None
        self._step: int | None = None
        self._prompt = ""
        self._worked = False  # since the prompt
        self._looped_at: int | None = None

    @property
    def is_looping(self) -> bool:
        """Whether the latest calls are part of a loop. One failure may have several calls between its rounds."""
        if self._looped_at is None or not self._call_loops:
            return False
        return len(self._calls) - self._looped_at <= (3 if self._call_loops[-1].loop.kind == "failure" else 0)

    def add(self, events: list[ev.Event]) -> None:
        for event in events:
            if type(event) is ev.ToolCall and event.parent_call_id is None:  # code may well repeat its own calls
                self._open[event.call_id] = event, self._here(event, event.call_id)
            elif type(event) is ev.ToolResult and not event.replaces and event.call_id in self._open:
                self._finished(*self._open.pop(event.call_id), event)
            elif type(event) is ev.Answer:
                self._answered(event)
            elif type(event) is ev.StepStart:
                self._turn, self._step = event.turn, event.step
            elif type(event) is ev.FailedAttempt:
                self._look_for_repeated_text(
                    event, SpanRef("", self._turn, self._step, kinds=("attempt",), at_ms=event.time)
                )
            elif type(event) is ev.Message and event.source == "user":
                self._detector.reset()
                self._prompt, self._worked, self._looped_at = ev.text_of(event.blocks), False, None
            elif type(event) is ev.ForkPoint:
                self._start_over()

    def _here(self, event: ev.Event, call_id: str | None = None) -> _Call:
        return _Call(event.seq, self._turn, self._step, call_id, len(self._requests) - 1)

    def _finished(self, call: ev.ToolCall, where: _Call, result: ev.ToolResult) -> None:
        loop = self._detector.add_result(call.name, call.arguments, result)
        self._calls.append(where)
        self._latest.append(call)
        self._worked, latest = True, self._call_loops[-1] if self._call_loops else None
        if loop and self._calls[loop.first].answer != where.answer:
            if latest and _goes_on_failing(latest, loop):
                loop = replace(latest.loop, rounds=latest.loop.rounds + 1)
            while self._call_loops and self._call_loops[-1].loop.first >= loop.first:
                self._call_loops.pop()
            detail = _last_lines(output_of(result)) if loop.kind == "failure" else self._latest_round(loop)
            self._call_loops.append(_LoopRange(loop, len(self._calls) - 1, detail))
            self._looped_at = len(self._calls)
        elif latest and self._was_polling(latest) and self._detector.moved_on:
            self._call_loops.pop()
            self._looped_at = None

    def _latest_round(self, loop: Loop) -> str:
        calls = list(self._latest)[-len(loop.tools) :]
        return " → ".join(dict.fromkeys(tools.gist(call.arguments, call.name) for call in calls))

    def _was_polling(self, found: _LoopRange) -> bool:
        loop, calls_since = found.loop, len(self._calls) - 1 - found.last
        return loop.kind != "failure" and loop.rounds < _MOST_POLLS and calls_since <= len(loop.tools)

    def _answered(self, answer: ev.Answer) -> None:
        self._turn, self._step = answer.turn, answer.step
        self._requests.append(PaidRequest(answer.seq, answer.turn, answer.request))
        self._look_for_repeated_text(answer, SpanRef("", answer.turn, answer.step, kinds=("model",)))
        if not answer.blocks or answer.blocks[-1].type != "tool-call":
            self._final_answer(answer)

    def _look_for_repeated_text(self, event: ev.Answer | ev.FailedAttempt, span_ref: SpanRef) -> None:
        for block in event.blocks:
            if block.text and (repeated := repeated_ending(block.text)):
                paid = [PaidRequest(event.seq, span_ref.turn, event.request)] if event.request else []
                self._repeated_texts.append((event.seq, span_ref, repeated, paid))
                return

    def _final_answer(self, answer: ev.Answer) -> None:
        """Note an answer that calls no tool. A repeated prompt to go on may get the same promise each time."""
        text = ev.text_of(answer.blocks)
        self._final_answers.append(self._here(answer))
        if self._worked:
            self._answer_detector.reset()
        if loop := self._answer_detector.add("", repr(self._prompt), letters_of(text), False):
            self._answer_loops[loop.first] = _LoopRange(loop, len(self._final_answers) - 1, one_line(text, 80))

    def findings(self, run: RunState) -> Iterator[Finding]:
        for calls, loops in ((self._calls, self._call_loops), (self._final_answers, self._answer_loops.values())):
            for found in loops:
                first = calls[found.loop.first]
                first_round_end = calls[found.loop.first + len(found.loop.tools) - 1]
                # The first round was worth trying. The waste is in the requests that led to the others.
                paid = self._requests[first_round_end.answer + 1 : calls[found.last].answer + 1]
                span_ref = SpanRef("", first.turn, first.step, first.call_id, ("tool" if first.call_id else "model",))
                last_turn = None if calls[found.last].turn == first.turn else calls[found.last].turn
                finding = Finding("loop", "high", first.seq, _describe(found), span_ref, last_turn=last_turn)
                yield finding.costing(run.costs.take_whole(paid))
        for seq, span_ref, repeated, paid in self._repeated_texts:
            message = problem("ramble", "The model says the same thing over and over: {detail}", detail=repeated)
            yield Finding("loop", "high", seq, message, span_ref).costing(run.costs.take_whole(paid))


def _goes_on_failing(found: _LoopRange, loop: Loop) -> bool:
    """Whether a run of similar failures has turned into plain repeats of one of them."""
    before = found.loop
    return before.kind == "failure" and before.tools == loop.tools and before.first < loop.first <= found.last


def _describe(found: _LoopRange) -> Problem:
    loop = found.loop
    if loop.tools == ("",):
        template = "The same prompt got the same answer {count} times, with no work in between: {detail}"
    elif loop.kind == "cycle":
        template = "{tool} went round {count} times with the same results: {detail}"
    elif loop.kind == "failure":
        template = "{tool} failed {count} times in the same way: {detail}"
    elif loop.failed:
        template = "{tool} was called {count} times and failed the same way each time: {detail}"
    else:
        template = "{tool} was called {count} times with the same result: {detail}"
    return problem(loop.kind, template, tool=" → ".join(loop.tools), count=loop.rounds, detail=found.detail)


def _last_lines(output: str) -> str:
    lines = [line for line in output[-1_000:].splitlines() if line.strip()]
    return one_line(" ".join(lines[-2:]))
