"""What the `dshw live` commands print."""

import json
from collections.abc import Iterator

from dshw.live.listing import ListedRun
from dshw.live.runs import Pending, Run, RunCall, UserQuestion
from dshw.sessions.dsh.tools import gist, parse_arguments
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, Piece, Role, fit, flush_left

_STATES: dict[str, tuple[str, Role]] = {
    "running": (later("running"), "accent"),
    "paused": (later("paused"), "retry"),
    "waiting": (later("waiting"), "warn"),
    "idle": (later("idle"), "dim"),
}
_KINDS = {
    "request": later("Held before a model call"),
    "calls": later("Held before these calls"),
    "result": later("Held before the model sees this result"),
    "approval": later("Asks for approval"),
    "question": later("Asks a question"),
}
_VERDICTS = {"ask": later("The guard will ask: {why}"), "deny": later("The guard will deny it: {why}")}


def listed_line(run: ListedRun, width: int) -> Line:
    doing = run.activity
    if pending := run.pending:
        about = [question.text for question in pending.questions]
        about += [f"{call.tool} {gist(call.arguments, call.tool)}" for call in pending.calls]
        doing = ": ".join(filter(None, (t(_KINDS[pending.kind]), "; ".join(about))))
    notes = [t("looping")] * run.looping + [t("not attached")] * (not run.attached)
    noted: Line = [(f"({note}) ", "warn") for note in notes]
    return fit([(f"{run.session}  ", "plain"), _state(run.state), *noted, (doing, "dim")], width)


def run_lines(run: Run) -> Iterator[Line]:
    """Yield a run's state, and the whole of what it waits for. Nothing is cut, since the user is to rule on it."""
    yield [(f"{run.session}  ", "plain"), _state(run.state)]
    for pending in run.pending:
        yield from _pending_lines(pending)


def _state(state: str) -> Piece:
    word, role = _STATES[state]
    return flush_left(t(word), 9), role


def _pending_lines(pending: Pending) -> Iterator[Line]:
    cause: Line = [(f"  {pending.breakpoint}", "accent")] if pending.breakpoint else []
    yield [(t(_KINDS[pending.kind]), "strong"), *cause, (f"  --pending {pending.id}", "faint")]
    yield from _indented(pending.reason, 2, "warn")
    for number, call in enumerate(pending.calls, 1):
        yield from _call_lines(number, call)
    for question in pending.questions:
        yield from _question_lines(question)


def _call_lines(number: int, call: RunCall) -> Iterator[Line]:
    marks = {t("matched"): call.matched, t("edited"): call.edited, t("skipped"): call.skipped, t("failed"): call.failed}
    yield [(f"  {number}. {call.tool}", "tool"), *((f"  {mark}", "accent") for mark, is_set in marks.items() if is_set)]
    arguments = parse_arguments(call.arguments)
    if arguments is None:
        yield from _indented(call.arguments, 5)
    for name, value in (arguments or {}).items():
        first, *rest = (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).split("\n")
        yield [(f"     {name}: ", "dim"), (first, "plain")]
        yield from _indented("\n".join(rest), 7)
    will_run = not call.skipped and call.replacement is None and call.output is None
    if will_run and call.verdict and call.verdict.decision in _VERDICTS:
        yield from _indented(t(_VERDICTS[call.verdict.decision], why=call.verdict.reason), 5, "warn")
    for label, text in ((t("Its result:"), call.output), (t("The model will get:"), call.replacement)):
        if text is not None:
            yield [(f"     {label}", "dim")]
            yield from _indented(text, 7)


def _question_lines(question: UserQuestion) -> Iterator[Line]:
    yield from _indented(question.text, 2)
    yield from _indented(question.detail, 4, "dim")
    for option in question.options:
        yield [(f"    - {option.label}", "accent"), (f"  {option.description}", "dim")]


def _indented(text: str, cells: int, role: Role = "plain") -> Iterator[Line]:
    return ([(" " * cells + line, role)] for line in text.splitlines())
