"""Work that the judge in the loop rejected."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from dshw.analysis.findings.detector import Detector, RunState
from dshw.analysis.findings.finding import Finding, Severity, quoted
from dshw.base.errors import DshwError, Problem, problem
from dshw.sessions import events as ev
from dshw.sessions.reviews import Review
from dshw.sessions.span_refs import SpanRef
from dshw.steering.store import ReviewStore

# How the openings of `steering.feedback` read in a log.
_REJECTION = re.compile(
    r"(?:Error: )?\[dshw judge\] "
    r"(?:This (?:work|team task) is not accepted yet|(?P<plan>This plan was not)|The output so far does not show)"
)
_WORK, _PLAN = "The judge rejected the work. {sequel}", "The judge rejected the plan. {sequel}"
_PASSED_LATER = problem("passed_later", "It passed a later review.")
_NEVER_PASSED = problem("never_passed", "No later review passed it.")
_WORKED_ON = problem("worked_on", "The agent worked on; the log does not say whether it passed.")
_NO_WORK = problem("no_work", "The agent called no tool after that.")
_SHADOW = problem("shadow", "The judge ran in shadow mode, so the agent was not told.")
_LINES_SHOWN = 12


class _LoggedRejection(Struct):
    seq: int
    span_ref: SpanRef
    feedback: str
    is_plan: bool
    worked_on: bool = False


class JudgeDetector(Detector):
    """Reads the judge's store, or the log if the store lacks the session, as with a log from another machine."""

    def _start_over(self) -> None:
        self._reviews: Sequence[Review] = ()
        self._turn: int | None = None
        self._step: int | None = None
        self._seqs: dict[tuple[int | None, int | None], int] = {}  # of each step's answer
        self._logged: list[_LoggedRejection] = []

    def add(self, events: list[ev.Event]) -> None:
        for event in events:
            if type(event) is ev.Answer:
                self._turn, self._step = event.turn, event.step
                self._seqs[event.turn, event.step] = event.seq
            elif type(event) is ev.ToolCall and self._logged:
                self._logged[-1].worked_on = True
            elif type(event) is ev.ToolResult and event.is_error and not event.replaces:
                self._note(event, event.text, event.call_id)
            elif type(event) is ev.Message and event.source == "workbench" and not event.replaces:
                self._note(event, ev.text_of(event.blocks), None)
            elif type(event) is ev.ForkPoint:
                self._start_over()

    def _note(self, event: ev.Event, text: str, call_id: str | None) -> None:
        if match := _REJECTION.match(text):
            span_ref = SpanRef("", self._turn, self._step, call_id, ("tool" if call_id else "model",))
            self._logged.append(_LoggedRejection(event.seq, span_ref, text, bool(match["plan"])))

    def read_store(self, home: Path, session: str) -> Problem | None:
        self._reviews = ()
        try:
            with closing(ReviewStore(home)) as store:
                self._reviews = store.reviews(session)
        except DshwError as error:
            return problem(error.code, "What the judge said is unknown. {why}", why=error.problem)
        return None

    def findings(self, run: RunState) -> Iterator[Finding]:
        if self._reviews:
            by_task = defaultdict(list)
            for review in self._reviews:
                by_task[review.task].append(review)
            for reviews in by_task.values():
                yield from self._of_task(reviews)
            return
        for each in self._logged:
            sequel = _WORKED_ON if each.worked_on else _NO_WORK
            said = problem(sequel.code, _PLAN if each.is_plan else _WORK, sequel=sequel)
            severity: Severity = "medium" if each.worked_on else "high"
            yield Finding("judge_rejected", severity, each.seq, said, each.span_ref, evidence=_lines(each.feedback))

    def _of_task(self, reviews: Sequence[Review]) -> Iterator[Finding]:
        """Go from the last review back. A passed acceptance settles every rejection before it."""
        passed: set[str] = set()
        for review in reversed(reviews):
            if review.outcome == "passed":
                passed.add(review.kind)
            elif review.outcome == "rejected":
                yield self._rejection(review, settled=bool(passed & {review.kind, "acceptance"}))

    def _rejection(self, review: Review, settled: bool) -> Finding:
        sequel = _PASSED_LATER if settled else _NEVER_PASSED
        said = problem(sequel.code, _PLAN if review.kind == "plan" else _WORK, sequel=sequel)
        evidence = [problem("score", "Score: {score:.2f}", score=review.score)] if review.score is not None else []
        evidence += [_SHADOW] if review.shadow else []
        span_ref = SpanRef("", review.turn, review.step, review.call_id, ("tool" if review.call_id else "model",))
        seq = self._seqs.get((review.turn, review.step), 0)
        severity: Severity = "medium" if settled else "high"
        return Finding("judge_rejected", severity, seq, said, span_ref, evidence=(*evidence, *_lines(review.feedback)))


def _lines(feedback: str) -> tuple[Problem, ...]:
    """Return what the judge said, without the opening line, which only tells the agent what to do next."""
    lines = feedback.splitlines()
    return tuple(map(quoted, (lines[1:] or lines)[:_LINES_SHOWN]))
