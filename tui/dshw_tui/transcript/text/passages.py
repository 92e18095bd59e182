"""Lays out one passage of a transcript: a prompt, an answer, a call with its output, and so on."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dshw.analysis.transcript.messages import PassageText
from dshw.analysis.transcript.passages import Passage
from dshw.base.diffs import line_diff
from dshw.base.errors import Problem
from dshw.base.text import one_line
from dshw.sessions.dsh import tools
from dshw.sessions.reviews import Review
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw_tui.steering.text import labels as review_labels
from dshw_tui.text import figures, glyphs
from dshw_tui.text.calls import in_workspace
from dshw_tui.text.document import DIFF_ROLES, Document, diff_line
from dshw_tui.text.i18n import explain, t, tn
from dshw_tui.text.lines import Line, Piece, Role, fit, joined, safe, spread, width_of
from dshw_tui.trace.text.details import lexer_of
from dshw_tui.trace.text.rows import name_of, outcome_of
from dshw_tui.transcript.text.markdown import markdown_rows
from dshw_tui.transcript.text.sheet import Pattern, Sheet, TextRows, with_matches

_PROMPT_ROWS, _DIFF_ROWS, _FAILURE_ROWS = 20, 12, 4  # that a folded passage shows
_LONGEST_HIGHLIGHTED = 60_000
_UNWRAPPED = 1 << 30
_BODY: Line = [("  ", "plain")]
_OUTPUT: Line = [(f"  {glyphs.TRUNK} ", "faint")]
_PROMPT: Line = [(f"{glyphs.THUMB} ", "accent")]
_INPUT: Line = [("    ", "plain")]
_NAME_ROLES: dict[str, Role] = {
    "tool": "tool",
    "job": "tool",
    "approval": "approval",
    "compaction": "compaction",
    "attempt": "bad",
    "damage": "bad",
    "judge": "keyword",
    "message": "dim",
    "note": "dim",
}


class Subject(NamedTuple):
    """All that a passage's look depends on, but for the text in the log."""

    passage: Passage
    span: Span
    waiting: bool = False  # its session waits for the user
    marks: Sequence[Piece] = ()  # the guard's
    stopped: bool = False  # by the guard, whose mark says so
    notes: Sequence[Line] = ()  # its findings
    review: Review | None = None
    repeats_its_call: bool = False  # a subagent, whose label the call above it shows


class Look(NamedTuple):
    width: int
    unfolded: bool = False
    pattern: Pattern = None  # to highlight
    as_written: bool = False  # Markdown is not rendered
    wraps: bool = True
    previews: bool = True  # a folded prompt or diff is cut short


def lay_out(subject: Subject, session: Session, messages: Sequence[PassageText], look: Look) -> Sheet:
    return _Writer(subject, session, look).write(messages)


def unreadable(subject: Subject, problem: Problem, look: Look) -> Sheet:
    sheet = Sheet(look.width)
    sheet.add_lines([stand_in(subject.span), [(f"{glyphs.FAILED} {explain(problem)}", "bad")]], [])
    return sheet


def stand_in(span: Span) -> Line:
    """Return the line that stands for a passage until its text has been read."""
    return [(f"  {name_of(span)}  {span.detail}", "faint")]


def original_text(span: Span, messages: Sequence[PassageText], unfolded: bool) -> str:
    """Return what to copy or page: a call's arguments and output, or the words as they were written."""
    spoken = [each for each in messages if unfolded or each.role != "reasoning"] or messages
    return "\n\n".join(text for each in spoken for text in (each.arguments, each.text) if text) or span.detail


class _Writer:
    def __init__(self, subject: Subject, session: Session, look: Look) -> None:
        self._subject, self._span, self._session, self._look = subject, subject.span, session, look
        self._sheet = Sheet(look.width if look.wraps else _UNWRAPPED, look.pattern)

    def write(self, messages: Sequence[PassageText]) -> Sheet:
        part, kind = self._subject.passage.part, self._span.kind
        if part == "inherited":
            self._head(t("Copied from its parent"), "accent", self._span.detail, folds=True)
        elif part == "ending":
            self._ending(messages[0])
        elif kind == "turn":
            self._turn(messages)
        elif kind == "model":
            self._answer(messages)
        elif kind == "tool":
            self._call(messages[0])
        elif messages and messages[0].role == "user":
            self._gap()
            self._head(name_of(self._span), "accent")
            self._prompt(messages[0])
        else:
            self._aside(messages)
        for problem in self._span.problems if part == "body" else ():
            self._sheet.add_lines([[(f"{glyphs.WARNING} ", "label"), (explain(problem), "warn")]], _BODY)
        self._sheet.add_lines(list(self._subject.notes), _BODY)
        return self._sheet

    # The kinds of passage

    def _turn(self, messages: Sequence[PassageText]) -> None:
        span = self._span
        self._gap()
        title: Line = [(f"{glyphs.EXTENT * 2} ", "faint"), (name_of(span), "strong"), (" ", "plain")]
        facts = [figures.clock(span.start_ms), self._took(), figures.cost(span.spend) if span.spend else ""]
        right: Line = [(" ", "plain"), *joined((fact, "dim") for fact in facts)]
        rule = glyphs.EXTENT * max(0, self._look.width - width_of(title + right))
        self._sheet.add_rows([fit([*title, (rule, "faint"), *right], self._look.width)], [])
        for message in messages:
            self._prompt(message)

    def _prompt(self, message: PassageText) -> None:
        self._excerpt(message.text, "strong" if message.role == "user" else "dim", _PROMPT, _PROMPT_ROWS)

    def _ending(self, message: PassageText) -> None:
        span = self._span
        word, role = outcome_of(span, self._session)
        self._sheet.add_lines([[(t("Turn {number} ended: {how}", number=span.turn, how=word), role)]], _BODY)
        if message.text not in (span.outcome, span.status):
            self._sheet.add_text(message.text, role, _OUTPUT)

    def _answer(self, messages: Sequence[PassageText]) -> None:
        span = self._span
        self._gap()
        place = t("step {turn}.{step}", turn=span.turn, step=span.step)
        self._head(name_of(span), "model", place, detail_role="faint", flush=True)
        self._said(messages)

    def _said(self, messages: Sequence[PassageText]) -> None:
        for message in messages:
            if message.role == "reasoning":
                self._reasoning(message.text)
            elif message.role in ("assistant", "summary"):
                self._markdown(message.text)
            else:
                self._sheet.add_text(message.text, "bad" if message.role == "error" else "dim", _OUTPUT)

    def _reasoning(self, text: str) -> None:
        sheet, unfolded = self._sheet, self._look.unfolded
        label: Line = [self._arrow(), (t("reasoning"), "dim"), ("" if unfolded else f"  {one_line(text)}", "faint")]
        sheet.add_rows([spread(label, [(f"  {_size_of(text)}", "faint")], self._look.width)], [])
        if unfolded:
            sheet.add_text(text, "dim", _OUTPUT)

    def _call(self, message: PassageText) -> None:
        span, unfolded = self._span, self._look.unfolded
        size = _size_of(message.text) if message.text and not message.edits else ""
        self._head(span.name, "tool", in_workspace(span.name, span.detail, self._session.cwd), folds=True, size=size)
        arguments = tools.parse_arguments(message.arguments or "")
        asked = tools.requested_edit(arguments or {}, span.name)
        if unfolded and arguments is None:
            self._sheet.add_text(message.arguments or "", "plain", _INPUT)
        elif unfolded and arguments:
            self._arguments(arguments, without_edit=asked is not None)
        # What failed changed nothing, so its diff is not shown unasked.
        self._diffs(message.edits or ([asked] if asked and (unfolded or span.status == "open") else []))
        if unfolded and message.text:
            self._sheet.add_text(message.text, "plain", _OUTPUT)
        elif span.is_trouble and message.text.strip():  # a failed command's reason is at the end of its output
            self._tail(tools.without_markers(message.text) if span.exit_code else message.text)

    def _arguments(self, arguments: Mapping[str, object], without_edit: bool) -> None:
        tool = tools.TOOLS.get(self._span.name)
        in_the_diff = (tool.content, tool.old, tool.new) if tool and without_edit else ()
        for name, value in arguments.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            if tool and tool.runs and name == tool.runs and len(text) <= _LONGEST_HIGHLIGHTED:
                code = Document()
                code.body(text, lexer_of(tool.language))
                self._sheet.add_lines(code.lines, [*_BODY, (f"{glyphs.CODE} ", "faint")])
            elif name not in in_the_diff:
                self._sheet.add_text(f"{name}: {text}", "dim", _INPUT)

    def _diffs(self, edits: Sequence[tools.Edit]) -> None:
        hunks = ("\n".join(map(diff_line, line_diff(edit.old, edit.new))) for edit in edits)
        if diff := "\n@@\n".join(filter(None, hunks)):
            self._excerpt(diff, "dim", _INPUT, _DIFF_ROWS, DIFF_ROLES)

    def _aside(self, messages: Sequence[PassageText]) -> None:
        """Write anything else: a notice, an approval, a failed attempt, a compaction, a subagent or a review."""
        span, review = self._span, self._subject.review
        if review:
            messages = [PassageText("notice", review.feedback)] if review.feedback else []
        elif span.kind == "damage":  # its problem is written under it
            messages = []
        detail = review_labels.gist(review) if review else span.detail
        has_more = any(
            each.text != detail or width_of([(detail, "plain")]) > self._look.width // 2 for each in messages
        )
        name = t("notice") if span.kind == "note" else name_of(span)
        if self._subject.repeats_its_call:
            name, detail = f"{glyphs.FORK} {t('its session')}", ""
        self._head(name, _NAME_ROLES.get(span.kind, "accent"), detail, folds=has_more or span.kind == "subagent")
        if has_more and self._look.unfolded:
            self._said(messages)

    # Their parts

    def _gap(self) -> None:
        self._sheet.add_rows([[]], [])
        self._sheet.head = len(self._sheet)

    def _arrow(self) -> Piece:
        return f"{glyphs.UNFOLDED if self._look.unfolded else glyphs.FOLDED} ", "dim"

    def _head(
        self,
        name: str,
        role: Role,
        detail: str = "",
        *,
        detail_role: Role = "plain",
        folds: bool = False,
        flush: bool = False,
        size: str = "",
    ) -> None:
        subject, span, width = self._subject, self._span, self._look.width
        mark: Line = [self._arrow()] if folds else [] if flush else _BODY
        ending = review_labels.ending(subject.review) if subject.review else outcome_of(span, self._session)
        verdicts = [(word.strip(), look) for word, look in (*subject.marks, *([] if subject.stopped else [ending]))]
        cost = figures.cost(span.spend) if span.spend and span.kind == "subagent" else ""
        right = joined([*verdicts, (size, "faint"), (cost, "faint"), (self._took(), "faint")])
        if width_of(right) > width // 2:
            right = joined(verdicts)
        left = with_matches(safe([(name, role), (f"  {detail}", detail_role)]), self._look.pattern)
        self._sheet.add_rows([spread([*mark, *left], [("  ", "plain"), *right] if right else [], width)], [])

    def _took(self) -> str:
        return figures.duration(self._span.duration_ms) if self._span.duration_ms else ""

    def _markdown(self, text: str) -> None:
        sheet = self._sheet
        rows = None if self._look.as_written else markdown_rows(text, sheet.room(_BODY), sheet.pattern)
        if rows is None:
            sheet.add_text(text, "plain", _BODY)
        else:
            sheet.add_rows(rows, _BODY)

    def _excerpt(
        self, text: str, role: Role, indent: Line, most: int, by_sign: Mapping[str, Role] | None = None
    ) -> None:
        """Write a text whole if it is short or unfolded, and else its first rows."""
        sheet = self._sheet
        room = sheet.room(indent)
        start = TextRows(text[: (most + 3) * (room + 1)], room, role, sheet.pattern, by_sign)
        is_long = self._look.previews and (len(start) > most + 1 or len(text) > (most + 3) * (room + 1))
        if is_long and not self._look.unfolded:
            sheet.add_rows([start[row] for row in range(min(most, len(start)))], indent)
            sheet.add_rows([[self._arrow(), (t("{size} in all", size=_size_of(text)), "faint")]], indent)
        else:
            sheet.add_text(text, role, indent, by_sign)

    def _tail(self, text: str) -> None:
        room = self._look.width - width_of(_OUTPUT)
        end = text.rstrip()[-(_FAILURE_ROWS + 1) * room :]
        rows = TextRows(end, max(2, room), "dim", self._look.pattern)
        self._sheet.add_rows([rows[row] for row in range(len(rows))[-_FAILURE_ROWS:]], _OUTPUT)


def _size_of(text: str) -> str:
    lines = text.rstrip("\n").count("\n") + 1
    if len(text) > 1000 * lines:
        return t("{count} characters", count=figures.count(len(text)))
    return tn("1 line", "{count:,} lines", lines, count=lines)
