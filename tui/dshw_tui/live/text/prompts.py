"""What a run waits for, in full: an approval, a question, or the calls at a breakpoint."""

from dshw.base.errors import Problem
from dshw.live.attention import Agent
from dshw.live.held_calls import overwrite_by
from dshw.live.runs import GuardPreview, Option, Pending, RunCall, UserQuestion
from dshw.sessions.dsh.tools import gist
from dshw_tui.text import glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t, translated
from dshw_tui.text.lines import Line, Piece, Role, paragraphs, spread
from dshw_tui.trace.text.details import add_arguments

_VERDICTS: dict[str, tuple[str, Role]] = {
    "allow": (later("guard allows"), "dim"),
    "ask": (later("guard asks"), "warn"),
    "deny": (later("guard denies"), "bad"),
}


def approval_document(pending: Pending, cwd: str | None) -> Document:
    document = Document()
    document.line(*paragraphs(pending.reason or t("The run asks for your approval."), "warn"), [])
    for call in pending.calls:
        _add_call(document, call, cwd)
    if not pending.calls:
        document.line([(t("The harness does not say which call this is for."), "dim")])
    return document


def call_document(pending: Pending, call: RunCall, cwd: str | None) -> Document:
    document = Document()
    if pending.reason:
        document.line(*paragraphs(pending.reason, "bad"), [])
    if call.skipped:
        document.line([(t("It will not run. The model is told that you skipped it."), "warn")], [])
    elif call.replacement is not None:
        document.heading(t("The model gets this result"))
        document.body(call.replacement)
        document.line([])
    if call.output is not None:
        document.heading(t("It failed with") if call.failed else t("It returned"))
        document.body(call.output)
        document.line([])
    _add_call(document, call, cwd if call.output is None else None)
    return document


def _add_call(document: Document, call: RunCall, cwd: str | None) -> None:
    """With `cwd`, a file that the call would overwrite is compared with its new text."""
    document.fact(t("Tool"), call.tool, "strong")
    document.fact(t("Folder"), cwd or "")
    if call.verdict and call.verdict.rule:
        document.fact(
            t("Guard"),
            [(translated(call.verdict.reason), _verdict(call.verdict)[1]), (f"  {call.verdict.rule}", "dim")],
        )
    if overwrite := overwrite_by(call, cwd):
        document.diff(t("{path}, against the file as it is now", path=overwrite.path), overwrite.old, overwrite.new)
    add_arguments(document, call.tool, call.arguments)


def _verdict(verdict: GuardPreview) -> Piece:
    words, role = _VERDICTS[verdict.decision]
    return t(words), role


def call_line(call: RunCall, width: int) -> Line:
    """Draw a held call's row: whether it set off the breakpoint, what the user did to it, and the guard's verdict."""
    is_off = call.skipped or call.replacement is not None
    changes = [t("edited")] if call.edited else []
    if is_off:
        changes.append(t("skipped") if call.skipped else t("replaced"))
    notes: Line = [(f"  {change}", "accent") for change in changes]
    if call.output is not None:
        notes.append((f"  {t('failed')}", "bad") if call.failed else (f"  {t('has run')}", "dim"))
    elif call.verdict and not is_off:
        notes += [("  ", "plain"), _verdict(call.verdict)]
    name: Line = [(f"{glyphs.PAUSED} " if call.matched else "  ", "retry"), (f"{call.tool} ", "tool")]
    return spread([*name, (gist(call.arguments, call.tool), "faint" if is_off else "plain")], notes, width)


def question_document(question: UserQuestion, number: int, count: int) -> Document:
    document = Document()
    if count > 1:
        document.line([(t("Question {number} of {count}", number=number, count=count), "dim")])
    document.body(question.text, role="strong")
    if question.detail:
        document.line([])
        document.body(question.detail, "markdown")
    for option in question.options:
        if option.description:
            document.line([], [(option.label, "accent"), (f"  {option.description}", "plain")])
    return document


def option_line(option: Option | None, ticked: bool | None) -> Line:
    """Draw a choice, or with None the row for the user's own words. `ticked` is None if only one may be chosen."""
    if option is None:
        return [(t("Type an answer…"), "accent")]
    return [({None: "", True: "[x] ", False: "[ ] "}[ticked], "key"), (option.label, "plain")]


def activity_document(agent: Agent, why_not: Problem | None) -> Document:
    """Return what an agent is doing when nothing of it can be answered from here."""
    document, activity = Document(), agent.activity
    if why_not:
        document.line([(explain(why_not), "warn")])
    if agent.state == "waiting" and agent.is_working:
        document.line([(t("Answer it in the harness's own window."), "warn")])
    elif agent.pending:
        document.line(*(paragraphs(agent.pending.reason, "bad") if agent.pending.reason else ()))
        document.line([(t("The next thing that it does is to call the model."), "dim")])
    elif agent.state == "paused":
        document.line([(t("It will pause when the call that it has begun is over."), "dim")])
    if document.lines:
        document.line([])
    if activity.text and not agent.pending:
        document.body(activity.text, "markdown" if activity.kind == "asked" else None)
        document.line([])
    if activity.tool and not agent.pending:
        call = RunCall(id=activity.call_id or "", tool=activity.tool, arguments=activity.arguments)
        _add_call(document, call, agent.session.cwd if activity.kind == "approval" else None)
    elif activity.kind == "model" and not document.lines:
        document.line([(t("It is waiting for the model's reply."), "dim")])
    return document
