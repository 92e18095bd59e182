"""The screen that shows two runs side by side. It opens on their first difference."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

from textual.message import Message
from textual.widget import Widget

from dshw.analysis.compare.alignment import StepPair
from dshw.analysis.compare.comparison import ComparedFile, Comparison
from dshw.analysis.compare.steps import ComparedStep
from dshw.base.errors import DshwError, Problem
from dshw_tui.compare import text
from dshw_tui.export.screen import ExportView
from dshw_tui.text import glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, fit
from dshw_tui.ui.bars import LineBar
from dshw_tui.ui.help_screen import guide_line
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.reading_keys import ReadingKeys
from dshw_tui.ui.screen import View
from dshw_tui.ui.virtual_list import LineView, VirtualList
from dshw_tui.ui.workers import in_thread, sleep_or_cancel


class _Overview(LineView, can_focus=False):
    DEFAULT_CSS = "_Overview { height: 0; }"

    def __init__(self) -> None:
        super().__init__()
        self._lines: Callable[[int], list[Line]] = lambda _: []

    def show(self, comparison: Comparison) -> None:
        self._lines = lru_cache(1)(partial(text.overview, comparison))
        self.styles.height = length = len(self._lines(self.line_width))
        self.set_length(length)

    def line(self, index: int, width: int) -> Line:
        return [(" ", "plain"), *fit(self._lines(width - 1)[index], width - 1)]


class _Rows(VirtualList):
    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[StepPair | ComparedFile] = []
        self.comparison: Comparison | None = None
        self.first_difference: int | None = None

    def line(self, index: int, width: int) -> Line:
        row = self.rows[index]
        if isinstance(row, ComparedFile):
            return text.file_line(row, width)
        assert self.comparison is not None
        return text.pair_line(self.comparison, row, width, index == self.first_difference)


class CompareView(ReadingKeys, View):
    TITLE = later("Compare")
    KEY_SCOPES = ("compare", "view")
    AUTO_FOCUS = "_Rows"
    DEFAULT_CSS = """
    CompareView > Vertical.box { height: 2fr; }
    CompareView > Reader.box { height: 1fr; }
    CompareView.-reading > Reader.box { height: 8fr; }
    """

    class Done(Message, bubble=False):
        def __init__(self, outcome: Comparison | Problem) -> None:
            super().__init__()
            self.outcome = outcome

    def __init__(self, a: Path, b: Path, ask_the_judge: Callable[[], None]) -> None:
        super().__init__()
        self._folders, self._ask_the_judge = (a, b), ask_the_judge
        self.comparison: Comparison | None = None
        self._overview, self.list, self.detail = _Overview(), _Rows(), Reader()
        self.detail.add_class("box")
        self._sides = LineBar(lambda width: [(" ", "plain"), *text.sides_line(width - 2)] if self.comparison else [])
        self._on_files = self._is_done = False
        self._cursors: dict[bool, int] = {}  # by `_on_files`

    def parts(self) -> Iterable[Widget]:
        return [self._overview, self._sides, self.list]

    def parts_below(self) -> Iterable[Widget]:
        return [self.detail]

    @property
    def is_loading(self) -> bool:
        return not (self._is_done or self.comparison)

    def guide(self) -> list[Line]:
        return [
            guide_line("=", t("the same calls with the same results; times, ids and the workspace may differ")),
            guide_line(t("cost, tokens"), t("include subagents")),
            guide_line(t("time"), t("leaves out the pauses between turns; model and tools are parts of it")),
            guide_line(glyphs.FORK, t("a fork copied this step from its parent")),
        ]

    def on_mount(self) -> None:
        if self.comparison:
            self._show(self.comparison)
        else:
            self.list.set_length(0, [[(t("Reading both logs…"), "dim")]])
            in_thread(self, "compare", self._compare)

    def _compare(self) -> None:
        try:
            comparison = self.workbench.open_home().compare(*self._folders, check_cancelled=sleep_or_cancel)
            self.post_message(self.Done(comparison))
        except DshwError as error:
            self.post_message(self.Done(error.problem))

    def on_compare_view_done(self, done: Done) -> None:
        self._is_done = True
        if isinstance(done.outcome, Problem):
            self.list.set_length(0, [[(f"{glyphs.FAILED} {explain(done.outcome)}", "bad")]])
        else:
            self._show(done.outcome)

    def _show(self, comparison: Comparison) -> None:
        self.comparison, files = comparison, self._on_files
        self._overview.show(comparison)
        self.list.comparison = comparison
        self.list.rows, self.list.first_difference = (
            comparison.files if files else comparison.pairs,
            comparison.first_difference,
        )
        note = text.files_note(comparison) if files else ""
        self.list.set_length(len(self.list.rows), [[(note, "dim")]])
        self.list.place_cursor(self._cursors.get(files, 0 if files else comparison.first_difference or 0))
        labels = t("Steps"), t("Files: {count}", count=len(comparison.files))
        current = labels[1] if files else labels[0]
        tabs: Line = [(f"[{label}]", "key") if label == current else (f" {label} ", "dim") for label in labels]
        self.set_title(tabs, [(note if comparison.files else "", "dim")])
        self._sides.refresh()
        self._show_detail()

    @property
    def _row(self) -> StepPair | ComparedFile | None:
        return self.list.rows[self.list.cursor] if self.list.rows else None

    def _show_detail(self) -> None:
        self._cursors[self._on_files] = self.list.cursor
        row, width = self._row, self.size.width - 4
        self.detail.show(partial(text.detail, self.comparison, row, width) if self.comparison and row else Document)

    def cursor_moved(self) -> None:
        self._show_detail()

    def on_resize(self) -> None:
        if self.comparison:
            self._show_detail()

    def on_descendant_focus(self) -> None:
        self.set_class(self.focused is self.detail, "-reading")

    # Actions

    def _jump(self, forward: bool) -> None:
        """Move to the next or previous row that differs, wrapping round."""
        cursor, listed = self.list.cursor, self.list.rows
        differing = [
            i for i, row in enumerate(listed) if (not row.same if isinstance(row, ComparedFile) else row.difference)
        ]
        ordered = [i for i in differing if i > cursor] + [i for i in differing if i < cursor]
        if ordered:
            self.list.move_cursor(ordered[0 if forward else -1])

    def action_next(self) -> None:
        self._jump(forward=True)

    def action_previous(self) -> None:
        self._jump(forward=False)

    def action_next_tab(self) -> None:
        if self.comparison:
            self._on_files = not self._on_files
            self._show(self.comparison)

    action_previous_tab = action_next_tab

    def action_open(self) -> None:
        self.set_focus(self.list if self.focused is self.detail else self.detail)

    def text_beside(self) -> LineView:
        return self.detail

    def _open(self, side: Literal["a", "b"]) -> None:
        """Show one side of the row in the waterfall, whose back key returns to this view as it is now."""
        if not (self.comparison and self._row):
            return
        if (item := getattr(self._row, side)) is None:
            self.workbench.toast(t("Only the other run has this."))
            return
        span_ref = (
            item.span_ref(getattr(self.comparison, side).session)
            if isinstance(item, ComparedStep)
            else item.edits[0].span_ref
        )
        again = CompareView(*self._folders, self._ask_the_judge)
        again.comparison, again._on_files, again._cursors = self.comparison, self._on_files, self._cursors
        self.go_to(span_ref, partial(self.app.push_screen, again))

    def action_trace_a(self) -> None:
        self._open("a")

    def action_trace_b(self) -> None:
        self._open("b")

    def action_compare(self) -> None:
        self.app.pop_screen()
        self._ask_the_judge()

    def action_export(self) -> None:
        self.app.push_screen(ExportView(self._folders[1]))

    def action_back(self) -> None:
        if self.focused is self.detail:
            self.set_focus(self.list)
        else:
            super().action_back()
