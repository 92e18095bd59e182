"""The workbench: starts the panes, and carries their messages to each other."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.filter import LineFilter

from dshw.base.settings import Config
from dshw.sessions.grouping import needing_attention
from dshw.sessions.session import Session
from dshw_tui.dispatch import Dispatcher
from dshw_tui.keymap import Keymap
from dshw_tui.keys import ACTIONS
from dshw_tui.layout import Desk
from dshw_tui.memory import Memory, keep, recall
from dshw_tui.panes.sessions.pane import SessionsPane
from dshw_tui.present.i18n import t
from dshw_tui.present.session_rows import status
from dshw_tui.widgets.bars import Button, ButtonBar
from dshw_tui.widgets.help_screen import Guided, HelpScreen
from dshw_tui.widgets.shell import Pane, Shell
from dshw_tui.widgets.theme import THEMES, AsciiOnly

if TYPE_CHECKING:
    from dshw.sessions.spots import Spot
    from dshw_tui.panes.capabilities.pane import CapabilitiesPane
    from dshw_tui.panes.capture.pane import CapturePane
    from dshw_tui.panes.judge.pane import JudgePane
    from dshw_tui.panes.kobold.pane import KoboldPane
    from dshw_tui.panes.trace.pane import TracePane
    from dshw_tui.screens.search import SearchView
    from dshw_tui.widgets.palette import Entry

_FIRST_ROWS_PATIENCE_S = 0.25


class Workbench(Shell, inherit_bindings=False):
    KEY_SCOPES: ClassVar[tuple[str, ...]] = ("app",)
    ENABLE_COMMAND_PALETTE = False  # ours is opened through the key table, like everything else
    AUTO_FOCUS = None
    TITLE = "dshw"
    CSS = """
    Desk.-single TracePane.-reading > #waterfall { display: none; }
    .box { border: round $border-blurred; background: $background; }
    .box:focus, .box:focus-within { border: round $primary; }
    .box:focus:nocolor, .box:focus-within:nocolor { border: heavy $primary; }
    Toast { width: auto; max-width: 70%; padding: 0 1; margin-bottom: 1; }
    CommandPalette > Vertical { width: 90; max-width: 100%; }
    CommandPalette > Vertical, CommandPalette > Vertical:dark { background: $background; }
    CommandPalette SearchIcon { display: none; }
    CommandPalette #--input { border: round $primary; }
    CommandPalette CommandInput { border: none; height: 1; padding: 0 1; }
    CommandPalette CommandList { border: round $primary; border-top: none; background: $background; }
    CommandPalette CommandList > .option-list--option { padding: 0 1; text-style: none; }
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
        self._memory = Memory() if demo else recall()
        self.theme = THEMES[self._memory.themes.get(config.theme, config.theme)].name
        self.animation_level = "none"
        self._source, self._source_was_named = source, source is not None
        self.demo, self._ringing = demo, config.bell
        self._ascii = [AsciiOnly()] if config.glyphs == "ascii" else []
        self.picker = SessionsPane(source.parent if source and source.is_file() else source, self._memory)
        self.desk = Desk(self.picker, self._memory.zoomed)
        self.dispatcher = Dispatcher(self, self.desk)
        self._unpainted = ExitStack()
        self._has_all_panes = False
        self._arriving = True
        self._sessions: list[Session] = []

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    # The other panes. The picker's first rows should not have to wait even for their imports.

    @cached_property
    def trace(self) -> "TracePane":
        from dshw_tui.panes.trace.pane import TracePane

        return TracePane()

    @cached_property
    def capture(self) -> "CapturePane":
        from dshw_tui.panes.capture.pane import CapturePane

        return CapturePane()

    @cached_property
    def kobold(self) -> "KoboldPane":
        from dshw_tui.panes.kobold.pane import KoboldPane

        return KoboldPane()

    @cached_property
    def judge(self) -> "JudgePane":
        from dshw_tui.panes.judge.pane import JudgePane

        return JudgePane()

    @cached_property
    def capabilities(self) -> "CapabilitiesPane":
        from dshw_tui.panes.capabilities.pane import CapabilitiesPane

        return CapabilitiesPane()

    @cached_property
    def search(self) -> "SearchView":
        from dshw_tui.screens.search import SearchView

        return SearchView()

    # Starting

    def compose(self) -> ComposeResult:
        yield self.desk
        yield ButtonBar("hints")

    def on_mount(self) -> None:
        self._unpainted.enter_context(self.batch_update())  # as a rule the rows come sooner than a "loading" is read
        self.desk.show(self.picker)
        self.watch(self.screen, "focused", self._focus_moved)
        self.set_timer(_FIRST_ROWS_PATIENCE_S, self._paint)

    def _paint(self) -> None:
        self._unpainted.close()
        if not self._has_all_panes:
            self.call_after_refresh(self.call_later, self._add_the_other_panes)

    async def _add_the_other_panes(self) -> None:
        if self._has_all_panes:
            return
        self._has_all_panes = True
        with self.batch_update():
            await self.desk.add(
                [self.trace, self.capture, self.kobold, self.judge, self.capabilities], self._memory.panes
            )
            self._share_sessions()
            if self._source:
                self._open(self._source)

    def on_unmount(self) -> None:
        if self._has_all_panes and not self.demo and not self.return_code:  # a crash must not come back with the layout
            keep(
                Memory(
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
        if self._ringing and not message.listing.unread:
            for session in needing_attention(before, self._sessions):
                self.bell()
                self.toast(f"{status(session.status)[0]}: {session.name[:80]}")

    def on_sessions_pane_selected(self, message: SessionsPane.Selected) -> None:
        self._open(message.session.folder)

    def on_sessions_pane_nominated(self, message: SessionsPane.Nominated) -> None:
        from dshw_tui.screens.compare import CompareView

        hear = partial(self.judge.hear, message.folders, message.progress, back_to=self.picker.NUMBER)
        if len(message.folders) == 2:
            self.push_screen(CompareView(message.folders[0], message.folders[1], hear))
        else:
            hear()

    def on_trace_pane_entered(self, message: "TracePane.Entered") -> None:
        self.picker.point_at(message.folder)
        for pane in (self.capture, self.judge):
            pane.keep_up(message.folder)

    def go_to(self, spot: "Spot", reopen: Callable[[], object] | None = None) -> None:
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

    # Keys and focus

    async def on_event(self, event: events.Event) -> None:
        # Handled here, in order, so that a burst of keys over a slow link does what the same keys do one by one.
        if isinstance(event, events.Key) and not event.is_forwarded:
            await self._add_the_other_panes()
            if self.dispatcher.press(event):
                return
        await super().on_event(event)

    def draw_hints(self) -> None:
        first, last = self.dispatcher.hints()
        mark: list[Button] = [([(t("DEMO: scripted"), "match")], lambda: None)] if self.demo else []
        for bar in self.screen.query("#hints").results(ButtonBar):
            bar.set_buttons(mark + first, last)

    def show_help(self, about: Guided) -> None:
        self.push_screen(HelpScreen(about, self.dispatcher.in_reach()))

    def _focus_moved(self) -> None:
        if len(self.screen_stack) > 1:
            return
        if pane := next((node for node in self.dispatcher.around_focus() if isinstance(node, Pane)), None):
            self.desk.promote(pane)
        self.draw_hints()

    # The app's own actions

    def _go_to_problem(self, forward: bool) -> None:
        self.desk.show(self.trace)
        self.trace.go_to_problem(forward)

    def action_next(self) -> None:
        self._go_to_problem(forward=True)

    def action_previous(self) -> None:
        self._go_to_problem(forward=False)

    def action_findings(self) -> None:
        from dshw_tui.screens.findings import FindingsView

        self.push_screen(FindingsView(self.trace))

    def action_decisions(self) -> None:
        from dshw_tui.screens.decisions import DecisionsView

        self.push_screen(DecisionsView(self.trace))

    def action_request(self) -> None:
        self.desk.show(self.trace)
        self.trace.show_request()

    def action_usage(self) -> None:
        from dshw_tui.screens.usage import UsageView

        self.push_screen(UsageView(self.picker))

    def action_changes(self) -> None:
        from dshw_tui.screens.changes import ChangesView

        self.push_screen(ChangesView(self.trace))

    def action_context(self) -> None:
        from dshw_tui.screens.context import ContextView

        self.push_screen(ContextView(self.trace))

    def action_search(self) -> None:
        self.search.open(self, self.picker.filter)

    def action_export(self) -> None:
        from dshw_tui.screens.export import ExportView

        picked = self.picker.selected if self.picker.has_focus_within else None  # the trace may lag behind a quick key
        if source := picked.folder if picked else self.trace.source:
            self.push_screen(ExportView(source))
        else:
            self.toast(t("There is no session to export."))

    def action_toggle_bell(self) -> None:
        self._ringing = not self._ringing
        self.toast(
            t("The bell will ring when a run waits for you or ends.") if self._ringing else t("The bell is off.")
        )

    def action_theme(self) -> None:
        self.theme = THEMES["light" if self.current_theme.dark else "dark"].name
        for pane in self.desk.panes:
            pane.redraw()

    def action_plugins(self, job: str | None = None) -> None:
        from dshw_tui.screens.kit import KitView

        self.push_screen(KitView(job))

    def action_help(self) -> None:
        self.show_help(self.desk.by_recency[0])

    def action_palette(self) -> None:
        from dshw_tui.widgets.palette import palette

        self.push_screen(palette(self.palette_entries()))

    def palette_entries(self) -> "list[Entry]":
        from dshw_tui.screens.kit_jobs import JOBS
        from dshw_tui.widgets.palette import Entry

        entries = []
        for action in ACTIONS:
            if (panes := self.dispatcher.panes_with(action)) or action.scope in ("app", "desk"):
                name = f"{t(panes[0].TITLE)}: {t(action.help)}" if len(panes) == 1 else t(action.help)
                entries.append(
                    Entry(name, self.keymap.all_keys_for(action.verb), partial(self.dispatcher.perform, action))
                )
        jobs = (
            Entry(f"{name}: {t(job.purpose)}", "", partial(self.action_plugins, name)) for name, job in JOBS.items()
        )
        return [*entries, *jobs]

    def action_quit(self) -> None:  # type: ignore[override]
        self.exit()
