"""The panes together: starts them, carries their messages to each other, and remembers how they were left."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.filter import LineFilter

from dshw.sessions.grouping import needing_attention
from dshw.sessions.session import Session
from dshw.settings import Config
from dshw_tui.guard.watch import watch_guard
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.sessions.text import status
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line
from dshw_tui.ui.bars import ButtonBar
from dshw_tui.ui.keymap import Keymap
from dshw_tui.ui.layout import PaneLayout
from dshw_tui.ui.saved_state import SavedState, keep, recall
from dshw_tui.ui.theme import THEMES, AsciiOnly
from dshw_tui.ui.workbench_base import WorkbenchBase, in_thread
from dshw_tui.usage.watch import MoneyWatch

if TYPE_CHECKING:
    from dshw.sessions.span_refs import SpanRef
    from dshw_tui.capabilities.pane import CapabilitiesPane
    from dshw_tui.capture.pane import CapturePane
    from dshw_tui.judge.pane import JudgePane
    from dshw_tui.kobold.pane import KoboldPane
    from dshw_tui.trace.pane import TracePane

_FIRST_ROWS_PATIENCE_S = 0.25


class Dashboard(WorkbenchBase, inherit_bindings=False):
    AUTO_FOCUS = None
    TITLE = "dshw"
    CSS = """
    PaneLayout.-single TracePane.-reading > #waterfall { display: none; }
    .box { border: round $border-blurred; background: $background; }
    .box:focus, .box:focus-within { border: round $primary; }
    .box:focus:nocolor, .box:focus-within:nocolor { border: heavy $primary; }
    Toast { width: auto; max-width: 70%; padding: 0 1; margin-bottom: 1; }
    """

    def __init__(
        self,
        home: Path,
        config: Config,
        keymap: Keymap,
        *,
        source: Path | None = None,
        demo: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(home, config, keymap, clock)
        for theme in THEMES.values():
            self.register_theme(theme)
        self._memory = SavedState() if demo else recall()
        self.theme = THEMES[self._memory.themes.get(config.theme, config.theme)].name
        self.animation_level = "none"
        self._source, self._source_was_named = source, source is not None
        self.demo, self.ringing = demo, config.bell
        self._ascii = [AsciiOnly()] if config.glyphs == "ascii" else []
        self.picker = SessionsPane(source.parent if source and source.is_file() else source, self._memory)
        self.desk = PaneLayout(self.picker, self._memory.zoomed)
        self._unpainted = ExitStack()
        self._has_all_panes = False
        self._arriving = True
        self._sessions: list[Session] = []
        self.budget_gauges: Line = []

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    # The other panes. The picker's first rows should not have to wait even for their imports.

    @cached_property
    def trace(self) -> "TracePane":
        from dshw_tui.trace.pane import TracePane

        return TracePane()

    @cached_property
    def capture(self) -> "CapturePane":
        from dshw_tui.capture.pane import CapturePane

        return CapturePane()

    @cached_property
    def kobold(self) -> "KoboldPane":
        from dshw_tui.kobold.pane import KoboldPane

        return KoboldPane()

    @cached_property
    def judge(self) -> "JudgePane":
        from dshw_tui.judge.pane import JudgePane

        return JudgePane()

    @cached_property
    def capabilities(self) -> "CapabilitiesPane":
        from dshw_tui.capabilities.pane import CapabilitiesPane

        return CapabilitiesPane()

    # Starting

    def compose(self) -> ComposeResult:
        yield self.desk
        yield ButtonBar("hints")

    def on_mount(self) -> None:
        self._unpainted.enter_context(self.batch_update())  # as a rule the rows come sooner than a "loading" is read
        self.desk.show(self.picker)
        self.set_timer(_FIRST_ROWS_PATIENCE_S, self._paint)

    def _paint(self) -> None:
        self._unpainted.close()
        if not self._has_all_panes:
            self.call_after_refresh(self.call_later, self.add_the_other_panes)

    async def add_the_other_panes(self) -> None:
        if self._has_all_panes:
            return
        self._has_all_panes = True
        with self.batch_update():
            others = [self.trace, self.capture, self.kobold, self.judge, self.capabilities]
            await self.desk.add(others, self._memory.panes)
            self._share_sessions()
            if self._source:
                self._open(self._source)
        in_thread(self, "money", MoneyWatch(self, lambda: self.picker.listing).run)
        if not self.demo:
            in_thread(self, "guard", lambda: watch_guard(self))

    def on_unmount(self) -> None:
        if self._has_all_panes and not self.demo and not self.return_code:  # a crash must not come back with the layout
            keep(
                SavedState(
                    panes=tuple(pane.NUMBER for pane in self.desk.by_recency),
                    zoomed=self.desk.zoomed,
                    order=self.picker.order,
                    themes={self.config.theme: "dark" if self.current_theme.dark else "light"},
                    selections=self.picker.selections(),
                )
            )

    # The joins between panes

    def _open(self, source: Path) -> None:
        self._source = source
        if self._has_all_panes:
            self.trace.open(source)
            for pane in (self.capture, self.judge):
                pane.choose(source.parent if source.is_file() else source)
            # The first thing to see is the run, also where there is room for only one pane.
            if self._arriving and (self._source_was_named or not (self.trace.display or self._memory.panes)):
                self.desk.show(self.trace)
            self._arriving = False

    def _share_sessions(self) -> None:
        if self._has_all_panes:
            for pane in (self.trace, self.capture, self.judge, self.capabilities):
                pane.set_sessions(self._sessions)

    def on_sessions_pane_listed(self, message: SessionsPane.Listed) -> None:
        before, self._sessions = self._sessions, message.listing.sessions
        self._share_sessions()
        self.desk.draw_tabs()
        if bool(before) != bool(self._sessions):
            self.draw_hints()
        self._paint()
        if self.ringing and not message.listing.unread:
            for session in needing_attention(before, self._sessions):
                self.bell()
                self.toast(f"{status(session.status)[0]}: {session.name[:80]}")

    def on_money_watch_settings_changed(self, message: MoneyWatch.SettingsChanged) -> None:
        self.use_config(message.config)  # the picker and the trace see the new prices, and read their logs again
        if not self.config.budget.any_set:
            self.budget_gauges = []
        for pane in self.desk.panes:
            pane.redraw()
        self.draw_hints()

    def on_money_watch_budgets_counted(self, message: MoneyWatch.BudgetsCounted) -> None:
        from dshw_tui.usage.text.budgets import gauges

        self.budget_gauges = gauges(message.statuses)
        self.draw_hints()

    def on_sessions_pane_selected(self, message: SessionsPane.Selected) -> None:
        self._open(message.session.folder)

    def on_sessions_pane_nominated(self, message: SessionsPane.Nominated) -> None:
        from dshw_tui.compare.screen import CompareView

        hear = partial(self.judge.hear, message.folders, message.progress, back_to=self.picker.NUMBER)
        if len(message.folders) == 2:
            self.push_screen(CompareView(message.folders[0], message.folders[1], hear))
        else:
            hear()

    def on_trace_pane_entered(self, message: "TracePane.Entered") -> None:
        self.picker.point_at(message.folder)
        for pane in (self.capture, self.judge):
            pane.keep_up(message.folder)

    def go_to(self, spot: "SpanRef", reopen: Callable[[], object] | None = None) -> None:
        if session := next((session for session in self._sessions if session.id == spot.session), None):
            self._source = session.folder
            self.trace.open_at(session.folder, spot, self.desk.by_recency[0].NUMBER, reopen)
            self.desk.show(self.trace)
        else:
            self.toast(t("Its log is not in this home."), "warning")

    def open_verdict(self, id: str) -> None:
        self.judge.open(id, back_to=self.desk.by_recency[0].NUMBER)

    def show_pane(self, number: int) -> None:
        self.desk.show_number(number)
