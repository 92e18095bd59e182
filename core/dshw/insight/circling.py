"""Runs the loop detector over a log, and says where each loop lay and what it cost."""

import re
from collections import deque

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import Problem, problem
from dshw.base.text import one_line
from dshw.insight.findings import Finding
from dshw.insight.loops import LONGEST_CYCLE, Loop, LoopDetector
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Spend
from dshw.sessions import events as ev
from dshw.sessions import tools
from dshw.sessions.spots import Spot

_PATIENT_POLLS = 10  # fewer than this, and then news, is honest waiting
_SENTENCE_END = re.compile(r"[.!?]\s+|[。！？]\s*")
_RAMBLE_CHARACTERS, _RAMBLE_SENTENCES, _RAMBLE_VARIETY = 2_000, 16, 4


class _Call(Struct, frozen=True, gc=False):
    seq: int
    turn: int | None
    step: int | None
    call_id: str | None
    answer: int  # the number of the answer that asked for it


class _Stretch(Struct):
    loop: Loop
    last: int
    detail: str


class Circling:
    def __init__(self) -> None:
        self._start_over()

    def _start_over(self) -> None:
        self._detector, self._exchanges = LoopDetector(), LoopDetector()
        self._open: dict[str, tuple[ev.ToolCall, _Call]] = {}
        self._calls: list[_Call] = []  # this and the next are as the detectors number them
        self._closings: list[_Call] = []
        self._arguments: deque[str] = deque(maxlen=LONGEST_CYCLE)  # of the latest calls
        self._requests: list[Request] = []
        self._stretches: list[_Stretch] = []
        self._echoes: dict[int, _Stretch] = {}
        self._rambles: list[tuple[_Call, str]] = []
        self._turn: int | None = None
        self._step: int | None = None
        self._prompt = ""
        self._worked = False  # since the prompt
        self._looped_at: int | None = None

    @property
    def is_looping(self) -> bool:
        """Whether the latest calls are part of a loop. One failure may have several calls between its rounds."""
        if self._looped_at is None or not self._stretches:
            return False
        return len(self._calls) - self._looped_at <= (3 if self._stretches[-1].loop.kind == "failure" else 0)

    def add(self, events: list[ev.Event]) -> None:
        for event in events:
            if type(event) is ev.ToolCall and event.parent_call_id is None:  # code may well repeat its own calls
                self._open[event.call_id] = event, self._here(event, event.call_id)
            elif type(event) is ev.ToolResult and not event.replaces and event.call_id in self._open:
                self._finished(*self._open.pop(event.call_id), event)
            elif type(event) is ev.Answer:
                self._answered(event)
            elif type(event) is ev.Message and event.source == "user":
                self._detector.reset()
                self._prompt, self._worked, self._looped_at = ev.text_of(event.blocks), False, None
            elif type(event) is ev.ForkPoint:
                self._start_over()

    def _here(self, event: ev.Event, call_id: str | None = None) -> _Call:
        return _Call(event.seq, self._turn, self._step, call_id, len(self._requests) - 1)

    def _finished(self, call: ev.ToolCall, where: _Call, result: ev.ToolResult) -> None:
        failed = result.is_error or tools.command_failure(call.name, result) is not None
        output = "".join(
            [block.attachment.attachment_id if block.attachment else block.text for block in result.blocks]
        )
        loop = self._detector.add(call.name, call.arguments, output, failed)
        self._calls.append(where)
        self._arguments.append(call.arguments)
        self._worked, latest = True, self._stretches[-1] if self._stretches else None
        if loop and self._calls[loop.first].answer != where.answer:
            if latest and _goes_on_failing(latest, loop):
                loop = replace(latest.loop, rounds=latest.loop.rounds + 1)
            while self._stretches and self._stretches[-1].loop.first >= loop.first:
                self._stretches.pop()
            detail = _last_words(output) if loop.kind == "failure" else self._latest_round(loop)
            self._stretches.append(_Stretch(loop, len(self._calls) - 1, detail))
            self._looped_at = len(self._calls)
        elif latest and self._was_polling(latest) and self._detector.moved_on:
            self._stretches.pop()
            self._looped_at = None

    def _latest_round(self, loop: Loop) -> str:
        return " → ".join(dict.fromkeys(map(tools.gist, list(self._arguments)[-len(loop.tools) :])))

    def _was_polling(self, stretch: _Stretch) -> bool:
        loop, calls_since = stretch.loop, len(self._calls) - 1 - stretch.last
        return loop.kind != "failure" and loop.rounds < _PATIENT_POLLS and calls_since <= len(loop.tools)

    def _answered(self, answer: ev.Answer) -> None:
        self._turn, self._step = answer.turn, answer.step
        self._requests.append(answer.request)
        for block in answer.blocks:
            if len(block.text) > 200 and (sentence := _rambling(block.text)):
                self._rambles.append((self._here(answer), sentence))
                break
        if not answer.blocks or answer.blocks[-1].type != "tool-call":
            self._closed(answer)

    def _closed(self, answer: ev.Answer) -> None:
        """Something that keeps telling the agent to go on may get the same promise each time, and no work."""
        text = ev.text_of(answer.blocks)
        self._closings.append(self._here(answer))
        if self._worked:
            self._exchanges.reset()
        if loop := self._exchanges.add("", repr(self._prompt), _plain(text), False):
            self._echoes[loop.first] = _Stretch(loop, len(self._closings) - 1, one_line(text, 80))

    def findings(self, session: str, prices: PriceTable) -> list[Finding]:
        def finding(said: Problem, first: _Call, paid: slice) -> Finding:
            spend = sum(map(prices.spend, self._requests[paid]), Spend())
            spot = Spot(session, first.turn, first.step, first.call_id, ("tool" if first.call_id else "model",))
            return Finding("loop", "high", first.seq, said, spot, spend.usd, spend.estimated > 0)

        found = []
        for calls, stretches in ((self._calls, self._stretches), (self._closings, self._echoes.values())):
            for stretch in stretches:
                loop = stretch.loop
                # The first round was worth trying. The waste is in the requests that led to the others.
                paid = slice(calls[loop.first + len(loop.tools) - 1].answer + 1, calls[stretch.last].answer + 1)
                found.append(finding(_describe(stretch), calls[loop.first], paid))
        for where, sentence in self._rambles:
            said = problem("ramble", "The model says the same thing over and over: {detail}", detail=sentence)
            found.append(finding(said, where, slice(where.answer, where.answer + 1)))
        return found


def _goes_on_failing(stretch: _Stretch, loop: Loop) -> bool:
    """Whether a stretch of like failures has turned into plain repeats of one of them."""
    before = stretch.loop
    return before.kind == "failure" and before.tools == loop.tools and before.first < loop.first <= stretch.last


def _describe(stretch: _Stretch) -> Problem:
    loop = stretch.loop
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
    return problem(loop.kind, template, tool=" → ".join(loop.tools), count=loop.rounds, detail=stretch.detail)


def _last_words(output: str) -> str:
    lines = [line for line in output[-1_000:].splitlines() if line.strip()]
    return one_line(" ".join(lines[-2:]))


def _plain(text: str) -> str:
    return re.sub(r"\W+", "", text[:_RAMBLE_CHARACTERS].casefold())


def _rambling(text: str) -> str | None:
    """The sentence that a text ends by repeating. Code and tables repeat lines, and a sentence here is one line."""
    tail = text[-_RAMBLE_CHARACTERS:]
    if tail.count(tail[-12:]) < _RAMBLE_SENTENCES // _RAMBLE_VARIETY:
        return None
    sentences = _SENTENCE_END.split(tail)[-_RAMBLE_SENTENCES - 1 : -1]  # the last is empty, or was cut off
    if len(sentences) < _RAMBLE_SENTENCES or any("\n" in each or len(_plain(each)) < 4 for each in sentences):
        return None
    return one_line(sentences[-1], 80) if len(set(map(_plain, sentences))) <= _RAMBLE_VARIETY else None
