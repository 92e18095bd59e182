"""The files that a run changed and the commands that it ran, as lines and in full."""

from dshw.analysis.changes.activity import ChangedFile, Changes
from dshw.analysis.changes.calls import Approval, CommandRun, EditCall, GuardAction, LoggedCall
from dshw.analysis.changes.observed import Effect
from dshw.base.text import one_line
from dshw.sessions.dsh.tools import kind_of
from dshw.sessions.trace import Trace
from dshw_tui.text import figures, glyphs
from dshw_tui.text.document import Document, diff_lines
from dshw_tui.text.i18n import explain, later, t, tn
from dshw_tui.text.lines import Line, Piece, Role, fit, joined
from dshw_tui.trace.text import details
from dshw_tui.trace.text.rows import STATUS_WORDS

_APPROVALS: dict[Approval, tuple[str, Role]] = {
    "not_asked": (later("not asked"), "dim"),
    "approved": (later("user approved"), "approval"),
    "rejected": (later("user rejected"), "bad"),
    "unanswered": (later("nobody answered"), "bad"),
    "waiting": (later("awaits approval"), "warn"),
}
_RULINGS: dict[GuardAction, tuple[str, Role]] = {
    "denied": (later("guard denied"), "bad"),
    "asked": (later("guard asked"), "warn"),
    "warned": (later("guard warned"), "warn"),
}
_EFFECTS: dict[Effect, str] = {
    "created": later("created by {call}"),
    "modified": later("changed by {call}"),
    "deleted": later("deleted by {call}"),
}


def caveats(activity: Changes) -> list[Line]:
    lines: list[Line] = []
    unobserved = len(activity.commands) - activity.observed_commands
    if unobserved and activity.observed_commands:
        said = tn(
            "1 command has no snapshots, so what it changed is not known.",
            "{count} commands have no snapshots, so what they changed is not known.",
            unobserved,
            count=unobserved,
        )
        lines.append([(said, "warn")])
    elif unobserved:
        lines.append([(t("What a command did to a file leaves no diff in the log. Snapshots record it."), "dim")])
    if activity.problem:
        lines.append([(t("The snapshots cannot be read. {why}", why=explain(activity.problem)), "warn")])
    if activity.partial:
        lines.append([(t("A log is damaged or a subagent's is missing, so this answer is partial."), "warn")])
    return lines


def files_heading(activity: Changes) -> Line:
    return [(t("Files changed: {count}", count=len(activity.files)), "strong")]


def commands_heading(activity: Changes) -> Line:
    return [(t("Commands: {count}", count=len(activity.commands)), "strong")]


def file_line(file: ChangedFile) -> Line:
    about = "~" if file.is_approximate else ""
    added, removed = f" {about}+{file.count('+')}", f" {about}-{file.count('-')}"
    counts: Line = [(added.rjust(6), "good"), (removed.rjust(6), "bad")]
    edits = t("{count} edits", count=len(file.edits)) if len(file.edits) > 1 else _cause(file.edits[0], 40)
    return [*counts, (f"  {file.path}  ", "plain"), (edits, "dim")]


def _cause(edit: EditCall, width: int) -> str:
    """Say which call made a change that only a snapshot shows."""
    if not edit.seen:
        return ""
    call = one_line(edit.span.detail or edit.span.name, width)
    if edit.suspects > 1:
        call = t("one of {count} calls, the last being {call}", count=edit.suspects, call=call)
    return t(_EFFECTS[edit.seen], call=call)


def command_line(command: CommandRun, activity: Changes) -> Line:
    word, role = _APPROVALS[command.approval]
    span, guard = command.span, _guard_label(command)
    allowed: Line = [(t(word), role)]
    if guard and command.approval == "not_asked":  # the guard's word takes the place of "not asked"
        allowed, guard = guard, []
    return [
        *fit([(f"  {figures.step(span.turn, span.step)}", "dim")], 9),
        *fit([_ending(command)], 11),
        *fit([(" ", "plain"), *allowed], 17),
        *((f"{text}: ", role) for text, role in guard),
        *_subagent_label(command, activity),
        (one_line(command.text, 400), "plain"),
    ]


def _ending(command: CommandRun) -> Piece:
    if command.exit_code is not None:
        return t("exit {code}", code=command.exit_code), "bad" if command.exit_code else "good"
    denied = command.ruling and command.ruling.action == "denied"
    if denied or command.approval in ("rejected", "unanswered", "waiting"):
        return t("not run"), "warn"
    if command.status == "failed":
        return command.span.outcome or t(STATUS_WORDS["failed"]), "bad"
    if command.status == "ok" and kind_of(command.span.name, {}) == "code":  # which has no exit code
        return t("returned"), "dim"
    if command.status == "ok":  # the call went well, which says nothing of the command
        return t("exit {code}", code="?"), "dim"
    return t(STATUS_WORDS[command.status]), "warn"


def _guard_label(call: LoggedCall) -> Line:
    if call.ruling is None:
        return []
    word, role = _RULINGS[call.ruling.action]
    return [(t(word), role)]


def _subagent_label(call: LoggedCall, activity: Changes) -> Line:
    is_own = call.session.log == activity.session.log
    return [] if is_own else [(f"{glyphs.FORK} {one_line(call.session.name, 24)}: ", "accent")]


def _approval_line(call: LoggedCall, activity: Changes) -> Line:
    """Say at which step an edit or a command happened, and who allowed or stopped it."""
    word, role = _APPROVALS[call.approval]
    allowed = t(word)
    if call.approval == "not_asked":
        allowed = (
            t("no approval asked, in sandbox mode {mode}", mode=call.sandbox)
            if call.sandbox
            else t("no approval asked")
        )
    step = t("step {turn}.{step}", turn=call.span.turn, step=call.span.step)
    facts: Line = [(allowed, role), (call.reason, "dim")]
    if ruling := call.ruling:  # whose reason is also the harness's question, if there was one
        why: Line = [
            *_guard_label(call),
            (ruling.rule or "", "strong"),
            (explain(ruling.reason) if ruling.reason else "", "dim"),
        ]
        facts = why if call.approval == "not_asked" else [facts[0], *why]
    return [*_subagent_label(call, activity), *joined([(step, "dim"), *facts])]


def file_of(file: ChangedFile, activity: Changes) -> Document:
    """Build the document of a file: the diff of each edit."""
    document = Document()
    document.line([(file.path, "strong")])
    for edit in file.edits:
        document.line(_approval_line(edit, activity))
        if edit.seen:
            document.line([(_cause(edit, 200), "dim")])
        if edit.seen and not edit.lines:
            document.line([(t("No lines to show: it is binary, large or empty, or only its mode changed."), "dim")])
        document.line(*diff_lines(edit.lines), [])
    return document


def command_of(command: CommandRun, activity: Changes) -> Document:
    """Build the document of a command: its text, how it ended and its output."""
    document = Document()
    document.body(command.text, details.lexer_of(command.language))
    document.line([_ending(command), (f" {glyphs.DOT} ", "faint"), *_approval_line(command, activity)], [])
    document.extend(details.output_of(Trace(command.session), command.span))
    return document
