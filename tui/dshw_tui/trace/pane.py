"""The trace pane: one session as a waterfall, with an inspector below it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.signal import Signal

from dshw.base.errors import DshwError, Problem
from dshw.guard.session_decisions import SessionDecisions
from dshw.sessions.outline import Outline
from dshw.sessions.session import Session
from dshw.sessions.span_refs import SpanRef, position_of
from dshw_tui.findings.text.marks import by_row, of_span
from dshw_tui.judge.actions import open_verdict
from dshw_tui.sessions.text import short_id
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line
from dshw_tui.trace.feed import TraceFeed
from dshw_tui.trace.frame import WaterfallFrame
from dshw_tui.trace.guide import trace_guide
from dshw_tui.trace.inspector import Inspector
from dshw_tui.trace.waterfall import Waterfall, WaterfallState
from dshw_tui.ui import text_actions
from dshw_tui.ui.pane import Pane
from dshw_tui.ui.prompt import Prompt
from dshw_tui.ui.reading_keys import ReadingKeys
from dshw_tui.ui.sizes import Border, Sizes
from dshw_tui.ui.virtual_list import LineView
from dshw_tui.ui.workers import in_thread

if TYPE_CHECKING:
    from dshw.analysis.findings.explain import Explanation

_VIEW_STATES_KEPT = 100
_WATERFALL_FR = 62


class TracePane(ReadingKeys, Pane):
    NUMBER, TITLE, COLUMN = 2, later("Trace"), "main"
    KEY_SCOPES = ("trace", "inspector", "run")
    BLANK = True  # its two boxes cover it
    DEFAULT_CSS = """
    TracePane > #waterfall { min-height: 5; }
    TracePane > Inspector { height: 38fr; }
    TracePane.-reading > Inspector { height: 150fr; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.waterfall, self.inspector = Waterfall(), Inspector()
        self._frame = WaterfallFrame(self.waterfall)
        self._prompt = Prompt()
        self.feed: TraceFeed | None = None
        self._others: list[Session] = []
        self._breadcrumbs: list[tuple[Path, str]] = []  # the sessions that the user came through, with their names
        self._view_states: dict[Path, WaterfallState] = {}
        self._filter_problem: Problem | None = None
        self._pending_ref: SpanRef | None = None  # to go to, once the log is read
        self._back_to: int | None = None  # the pane that sent the user here
        self._reopen: Callable[[], object] | None = None  # and the view that was over it
        self.explanation: Explanation | None = None
        self.advanced: Signal[None] = Signal(self, "advanced")  # another session, or more of this one

    def compose(self) -> ComposeResult:
        yield self._frame
        yield self.inspector
        yield self._prompt

    def on_mount(self) -> None:
        self.redraw()

    def take_focus(self) -> None:
        self.remove_class("-reading")
        self.screen.set_focus(self.waterfall)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget in (self.waterfall, self.inspector):
            self.set_class(self.screen.focused is self.inspector, "-reading")

    def on_descendant_blur(self) -> None:
        if not self.has_focus_within:
            self.remove_class("-reading")

    @property
    def is_empty(self) -> bool:
        return self.feed is None

    @property
    def has_readable_log(self) -> bool:
        """Whether a session is open and nothing has kept its log from being read, so that rows can be expected."""
        return self.feed is not None and not self.feed.problem

    @property
    def is_loading(self) -> bool:
        return (self.has_readable_log and not self.waterfall.outline) or self.waterfall.awaits_a_match

    def inner_border(self, alone: bool) -> tuple[Border, int] | None:
        if self.screen.focused is not self.inspector:
            return "inspector", -1
        return None if alone else ("inspector", 1)  # alone, it has taken the waterfall's place

    def set_sizes(self, sizes: Sizes) -> None:
        self._frame.styles.height = sizes.height_above("inspector", _WATERFALL_FR)

    def guide(self) -> list[Line]:
        return trace_guide()

    # Which session

    @property
    def source(self) -> Path | None:
        return self.feed.source if self.feed else None

    def open(self, source: Path, keep_trail: bool = False) -> None:
        """Show the session whose folder or log is `source`."""
        if not keep_trail:
            self._breadcrumbs.clear()
            self._back_to = self._reopen = None
        self._pending_ref = self.explanation = None
        state = self._view_states.pop(source, WaterfallState())
        self._view_states[source] = state  # now the last to be forgotten
        if len(self._view_states) > _VIEW_STATES_KEPT:
            del self._view_states[next(iter(self._view_states))]
        was_empty = self.is_empty
        self.feed = TraceFeed(source, self.workbench, self._others, self)
        self.waterfall.clear(state, [[(t("Reading the log…"), "dim")]])
        in_thread(self, "feed", partial(self.feed.run, at_once=was_empty))
        self.redraw()
        if was_empty:
            self.workbench.draw_hints()
        self.advanced.publish(None)

    def open_at(
        self, folder: Path, span_ref: SpanRef, back_to: int, reopen: Callable[[], object] | None = None
    ) -> None:
        """Show a session at one of its rows. The back key returns to pane `back_to`, and calls `reopen`."""
        self.open(folder)
        self._pending_ref, self._back_to, self._reopen = span_ref, back_to, reopen
        self.workbench.follow_trace(folder)

    def reveal(self, span_ref: SpanRef, reopen: Callable[[], object]) -> None:
        """Go to a row from a view about the session that is shown. The back key calls `reopen`."""
        outline, feed = self.waterfall.outline, self.feed
        if outline and outline.trace.session.id == span_ref.session:
            self._pending_ref, self._back_to, self._reopen = span_ref, self.NUMBER, reopen
            self._go_to_pending(outline)
            self.workbench.show_pane(self.NUMBER)
            return

        def return_from_another() -> None:
            if feed:
                self._visit(feed.source)
            reopen()

        self.workbench.go_to(span_ref)
        self._reopen = return_from_another

    @property
    def others(self) -> list[Session]:
        """The home's sessions."""
        return self._others

    def set_sessions(self, sessions: list[Session]) -> None:
        self._others = sessions
        if self.feed:
            self.feed.others = sessions

    def on_trace_feed_updated(self, message: TraceFeed.Updated) -> None:
        feed = message.feed
        if feed is not self.feed:
            return
        if view := feed.view:
            run = view.run
            self.explanation = self.inspector.explanation = run.explanation
            self.waterfall.findings = by_row(run.explanation.occurrences)
            self.waterfall.decisions = self.inspector.decisions = run.records(SessionDecisions)
            self.waterfall.show(view.outline, view.scale)
            self._go_to_pending(view.outline)
        elif feed.problem:
            self.waterfall.set_length(0, [[(f"{glyphs.FAILED} {explain(feed.problem)}", "bad")]])
        else:
            self.waterfall.set_length(0, [[(t("Reading the log… {done}", done=figures.share(feed.progress)), "dim")]])
        self._draw_title()
        self._draw_cursor()
        self.advanced.publish(None)

    def _go_to_pending(self, outline: Outline) -> None:
        span_ref, self._pending_ref = self._pending_ref, None
        if span_ref and (position := position_of(span_ref, outline)) is not None:
            self.waterfall.go_to(position)
            if span_ref.tab in self.inspector.TABS:
                self.inspector.select_tab(span_ref.tab, span_ref.sought)
        elif span_ref:
            self.workbench.toast(t("The log has no row for that."), "warning")

    # Drawing

    def cursor_moved(self) -> None:
        self._draw_cursor()

    def on_waterfall_redrawn(self) -> None:
        self._draw_cursor()

    def _draw_title(self) -> None:
        outline = self.waterfall.outline
        names = [*(name for _, name in self._breadcrumbs), *([outline.trace.session.name] if outline else [])]
        title = f"  {f' {glyphs.FOLDED} '.join(name[:80] for name in names)}" if names else ""
        self._frame.set_title([*self.heading(), (title, "plain")])

    def redraw(self) -> None:
        self._draw_title()
        if self.feed is None:
            self.waterfall.set_length(0, [[(t("The session that you choose is shown here."), "dim")]])
        self.inspector.redraw()
        self._draw_cursor()

    def _draw_cursor(self) -> None:
        waterfall = self.waterfall
        self.inspector.others = self._others
        self.inspector.inspect(waterfall.outline, waterfall.position if waterfall.outline else 0)
        problem = self._filter_problem or (self.feed.problem if self.feed else None)
        self._frame.follow_cursor(problem, len(self.explanation.findings) if self.explanation else 0)

    # Moving about

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        """Open what the row stands for: a verdict, a subagent's session, or else the inspector."""
        outline, row = self.waterfall.outline, self.waterfall.row
        if not (outline and row and self.feed):
            return
        wanted = outline.subagent_at(self.waterfall.position) if self.screen.focused is self.waterfall else None
        if (review := outline.trace.cycles.get(row.span.cycle or "")) and review.verdict and review.has_verdict:
            open_verdict(self.workbench, review.verdict, back_to=self.NUMBER)
        elif wanted is None:
            hit = self.waterfall.matches.hit_on(row.span.id)
            if hit and self.screen.focused is self.waterfall and self.inspector.tab == "summary":
                self.inspector.select_tab("input" if hit.part in ("prompt", "arguments") else "output", hit.match)
            self.screen.set_focus(self.inspector)
        else:
            self.enter_subagent(SpanRef(wanted), to_the_row=False)

    def enter_subagent(self, span_ref: SpanRef, to_the_row: bool = True) -> None:
        """Show a subagent of the session that is shown. The back key returns to that."""
        child = next((session for session in self._others if session.id == span_ref.session), None)
        if child and self.feed and (outline := self.waterfall.outline):
            self._breadcrumbs.append((self.feed.source, outline.trace.session.name))
            self._visit(child.folder)
            self._pending_ref = span_ref if to_the_row else None
            self.workbench.show_pane(self.NUMBER)
        else:
            self.workbench.toast(t("Its log is not in this home."), "warning")

    def action_back(self) -> None:
        if self.screen.focused is self.inspector:
            self.take_focus()
        elif self.waterfall.find_text or self.waterfall.state.filter or self._filter_problem:
            self._filter_problem = None
            self.waterfall.find("")
            self.waterfall.set_filter("")
        elif self._breadcrumbs and not (self._reopen and self._back_to == self.NUMBER):
            self._visit(self._breadcrumbs.pop()[0])
        else:
            back_to, reopen, self._back_to, self._reopen = self._back_to, self._reopen, None, None
            self.workbench.show_pane(back_to or 1)
            if reopen:
                reopen()

    def _visit(self, source: Path) -> None:
        self.open(source, keep_trail=True)
        self.workbench.follow_trace(source)

    def go_to_problem(self, forward: bool) -> None:
        """Go to the next row that failed. In a run where none did, go to the next one with a finding."""
        if not (outline := self.waterfall.outline):
            return
        findings = self.waterfall.findings
        rows = outline.troubles or [at for at, row in enumerate(outline.rows) if of_span(findings, row.span)]
        if not self.waterfall.jump(rows, forward):
            self.workbench.toast(t("No step of this session failed."))

    def action_follow(self) -> None:
        self.waterfall.action_bottom()

    def action_filter(self) -> None:
        apply = partial(self._apply_filter, self.waterfall.set_filter)
        self._prompt.ask("/", self.waterfall.state.filter, hint="is:failed tool:bash slower:5s", changed=apply)

    def action_find(self) -> None:
        self._prompt.ask(t("find"), changed=partial(self._apply_filter, self.waterfall.find))

    def _apply_filter(self, apply: Callable[[str], None], text: str) -> None:
        self._filter_problem = None
        try:
            apply(text.strip())
        except DshwError as error:
            self._filter_problem = error.problem
        self._draw_cursor()

    def action_next_match(self) -> None:
        self.waterfall.jump(self.waterfall.found, forward=True)

    def action_previous_match(self) -> None:
        self.waterfall.jump(self.waterfall.found, forward=False)

    # The inspector's keys, which also work from the waterfall

    def action_next_tab(self) -> None:
        self.inspector.turn_tab(1)

    def action_previous_tab(self) -> None:
        self.inspector.turn_tab(-1)

    def show_request(self) -> None:
        self.inspector.select_tab("request")
        self.screen.set_focus(self.inspector)

    def text_beside(self) -> LineView:
        return self.inspector

    def action_copy(self) -> None:
        self.inspector.fetch_text(partial(self.app.call_from_thread, text_actions.copy, self.workbench))

    def action_pager(self) -> None:
        self.inspector.fetch_text(
            partial(self.app.call_from_thread, text_actions.open_outside, self.workbench, editor=False)
        )

    def action_editor(self) -> None:
        self.inspector.fetch_text(
            partial(self.app.call_from_thread, text_actions.open_outside, self.workbench, editor=True)
        )

    def action_save(self) -> None:
        def save_as(name: str) -> None:
            self.inspector.fetch_text(partial(text_actions.save, self.workbench, name=name.strip()))

        if (outline := self.waterfall.outline) and (row := self.waterfall.row):
            stem = "".join(c if c.isalnum() else "-" for c in short_id(outline.trace.session))
            self._prompt.ask(t("save as"), f"dshw-{stem}-{row.span.seq}-{self.inspector.tab}.txt", accepted=save_as)
