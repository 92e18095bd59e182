"""The comparison view: a verdict's scores above, and below them the texts behind the row under the cursor."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical

from dshw.judge.span_refs import step_of
from dshw.judge.tournament import Pair
from dshw.judge.verdict import JudgeCall, Verdict
from dshw.sessions.span_refs import SpanRef
from dshw_tui.judge.text import details
from dshw_tui.judge.text import labels as words
from dshw_tui.judge.text.report import ReportRow, report
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, joined
from dshw_tui.ui import text_actions
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.prompt import Prompt
from dshw_tui.ui.reading_keys import ReadingKeys
from dshw_tui.ui.tabbed_reader import TabbedReader
from dshw_tui.ui.virtual_list import LineView, VirtualList


class _Report(VirtualList):
    def __init__(self) -> None:
        super().__init__()
        self.add_class("box")
        self.verdict: Verdict | None = None
        self.rows: list[ReportRow] = []

    @property
    def row(self) -> ReportRow:
        return self.rows[self.cursor] if self.rows else ReportRow([])

    def lay_out(self) -> None:
        """The cursor stays on its finding, call or step, though rows above it come or wrap."""
        if self.verdict:
            before = self.row
            self.rows = report(self.verdict, max(20, self.line_width - 1))
            self.set_length(len(self.rows))
            same = (at for at, row in enumerate(self.rows) if (before.call or before.step) and row[1:] == before[1:])
            if (cursor := next(same, self.cursor)) != self.cursor or cursor >= self.length:
                self.place_cursor(cursor)

    def on_resize(self) -> None:
        self.lay_out()

    def is_selectable(self, index: int) -> bool:
        return bool(self.rows[index].line)

    def line(self, index: int, width: int) -> Line:
        return self.rows[index].line


class _Texts(TabbedReader):
    TABS: ClassVar[dict[str, str]] = {
        "candidates": later("Candidates"),
        "reply": later("Reply"),
        "prompt": later("Prompt"),
    }

    def __init__(self) -> None:
        super().__init__()
        self._verdict: Verdict | None = None
        self._pair: Pair = (0, 1)
        self._call: JudgeCall | None = None

    def inspect(self, verdict: Verdict | None, row: ReportRow, leaders: Pair) -> None:
        """A row that is not about one call stands for the first of its pair, or for one that failed."""
        before, self._verdict, self._pair = self._subject, verdict, row.pair or leaders
        calls = verdict.calls if verdict else ()
        about = [call for call in calls if not row.pair or (call.job and {*call.job.slots} == {*row.pair})]
        self._call = row.call or min(about, key=lambda call: call.problem is None, default=None)
        self.redraw()
        if self._subject != before:
            self.show(self._builder())

    @property
    def _subject(self) -> object:
        return self._verdict and (self._verdict.id, self._pair if self.tab == "candidates" else self._call)

    def _builder(self) -> Callable[[], Document]:
        verdict, pair, call = self._verdict, self._pair, self._call
        if verdict and self.tab == "candidates":
            return lambda: details.candidates_of(verdict, pair, self.line_width - 1)
        if verdict and call and self.tab == "reply":
            return partial(details.reply_of, verdict, call)
        return partial(details.prompt_of, call) if call else Document


class ComparisonView(ReadingKeys, Vertical):
    """Shows a verdict's scores, and the texts behind the selected row."""

    KEY_SCOPES = ("verdict",)
    DEFAULT_CSS = """
    ComparisonView > _Report { height: 3fr; }
    ComparisonView > _Texts { height: 2fr; }
    ComparisonView > _Texts:focus { height: 12fr; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.report, self.texts = _Report(), _Texts()
        self._prompt = Prompt()
        self._heading: Line = []

    def compose(self) -> ComposeResult:
        yield self.report
        yield self.texts
        yield self._prompt

    @property
    def verdict(self) -> Verdict | None:
        return self.report.verdict

    def set_heading(self, heading: Line) -> None:
        self._heading = heading
        self._redraw()

    def say(self, notice: Line) -> None:
        """Show a notice in place of a verdict."""
        self.report.verdict, self.report.rows = None, []
        self.report.set_length(0, [notice])
        self.report.place_cursor(0)
        self._redraw()

    def show(self, verdict: Verdict) -> None:
        """Show a verdict. A later state of the same one leaves the cursor where it is."""
        before, self.report.verdict = self.verdict, verdict
        self.report.lay_out()
        if not before or before.id != verdict.id:
            self.texts.select_tab("candidates")
            self.report.place_cursor(0)
        if verdict.status == "failed":
            self.texts.select_tab("reply")
        self._redraw()

    def cursor_moved(self) -> None:
        self._redraw()

    def _redraw(self) -> None:
        workbench, verdict = workbench_of(self), self.verdict
        kind = f"  {words.kind(verdict)}" if verdict else ""
        self.report.border_title = workbench.styled([*self._heading, (kind, "plain")])
        self.report.border_subtitle = workbench.styled(self._next_move())
        leaders = next((row.pair for row in self.report.rows if row.pair), (0, 1))
        self.texts.inspect(verdict, self.report.row, leaders)

    def _next_move(self) -> Line:
        def offer(verb: str, text: str) -> str:
            return f"{workbench_of(self).keymap.key_for(verb)} {text}"

        status = self.verdict and self.verdict.status
        if status == "planned":
            return joined([(offer("open", t("starts")), "match"), (offer("back", t("drops it")), "dim")])
        going = offer("cancel", t("cancels")) if status == "running" else ""
        return joined([(going, "warn"), (offer("trace", t("goes to the step")) if self.step else "", "accent")])

    @property
    def step(self) -> SpanRef | None:
        """The step that the row under the cursor is about."""
        return step_of(self.verdict, *self.report.row.step) if self.verdict and self.report.row.step else None

    # Actions

    def enter(self) -> None:
        if self.verdict:
            if self.report.row.call and self.texts.tab == "candidates" and self.report.has_focus:
                self.texts.select_tab("reply")
            self.screen.set_focus(self.texts)

    def action_next(self) -> None:
        rows = self.report.rows
        starts = [at for at, row in enumerate(rows) if row.finding and rows[at - 1].finding is not row.finding]
        if starts:
            self.screen.set_focus(self.report)
            self.report.move_cursor(next((at for at in starts if at > self.report.cursor), starts[0]))
        else:
            workbench_of(self).toast(t("This verdict has no findings."))

    def action_next_tab(self) -> None:
        self.texts.turn_tab(1)

    def action_previous_tab(self) -> None:
        self.texts.turn_tab(-1)

    def text_beside(self) -> LineView:
        return self.texts

    def action_copy(self) -> None:
        self.texts.fetch_text(partial(self.app.call_from_thread, text_actions.copy, workbench_of(self)))

    def action_save(self) -> None:
        def save_as(name: str) -> None:
            self.texts.fetch_text(partial(text_actions.save, workbench_of(self), name=name.strip()))

        if self.verdict:
            self._prompt.ask(t("save as"), f"dshw-{self.verdict.id}-{self.texts.tab}.txt", accepted=save_as)
