"""The Textual app. It starts the panes, carries messages between them, and saves how they were left.

It is built around the session picker and the trace. Other panes, screens and watchers come from `features.py`.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.content import Content
from textual.filter import LineFilter
from textual.message import Message
from textual.notifications import SeverityLevel
from textual.reactive import Initialize, Reactive
from textual.screen import Screen
from textual.theme import Theme
from textual.widget import Widget
from textual.widgets import Input
from textual.worker import WorkerFailed

from dshw.base.text import clean
from dshw.home import FullHome
from dshw.pricing.currency import Currency
from dshw.pricing.table import PriceTable
from dshw.sessions.session import Session
from dshw.settings import Config
from dshw_tui.action import Action
from dshw_tui.console.terminal import CAN_SUSPEND, wait_in_background
from dshw_tui.features import FEATURES
from dshw_tui.keys import ACTION_MODULES
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.text import figures
from dshw_tui.text.i18n import explain, language_for, t, use_language
from dshw_tui.text.lines import Line
from dshw_tui.ui import escapes
from dshw_tui.ui.bars import Button, ButtonBar
from dshw_tui.ui.dispatch import Dispatcher
from dshw_tui.ui.interface import (
    AnyPane,
    ConfigChanged,
    FooterNoteChanged,
    HelpSubject,
    StatusChanged,
    WorkbenchBase,
)
from dshw_tui.ui.keymap import Keymap
from dshw_tui.ui.layout import PaneLayout
from dshw_tui.ui.pane import Pane
from dshw_tui.ui.panes_screen import PanesScreen
from dshw_tui.ui.saved_state import SavedState, load_state, save_state
from dshw_tui.ui.theme import THEMES, AsciiOnly, content

if TYPE_CHECKING:
    from dshw.sessions.span_refs import SpanRef
    from dshw_tui.trace.pane import TracePane
    from dshw_tui.ui.palette import PaletteEntry

_MAX_THREADS = 64
_FIRST_PAINT_DELAY_S = 0.25  # the longest that a paint waits for the picker's first rows, or for the trace's
_FIRST_TRACE_WAIT_S = 1  # the longest that the watchers and the panes out of view wait for the first trace
_ROOMY_FOOTER = 100
_PUSH_TITLE, _POP_TITLE = "\x1b[22;2t", "\x1b[23;2t"


class Workbench(WorkbenchBase, inherit_bindings=False):
    """The workbench on one home. `source` is the folder or log of the session to start on."""

    TITLE = "dshw"
    KEY_SCOPES: ClassVar[tuple[str, ...]] = ("app",)
    AUTO_FOCUS = None
    ENABLE_COMMAND_PALETTE = False  # ours is opened through the key table, like everything else
    CSS = """
    PaneLayout.-single TracePane.-reading > #waterfall { display: none; }
    .box { border: round $border-blurred; background: $background; }
    .box:focus, .box:focus-within { border: round $primary; }
    .box:focus:nocolor, .box:focus-within:nocolor { border: heavy $primary; }
    Toast { width: auto; max-width: 70%; padding: 0 1; margin-bottom: 1; }
    """

    def _first_theme(self) -> str:
        return THEMES[self._saved.themes.get(self.config.theme, self.config.theme)].name

    # A theme that is assigned later has all the styles parsed twice.
    theme: Reactive[str] = Reactive(Initialize(_first_theme))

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
        self.home, self.keymap, self.demo, self._clock = home, keymap, demo, clock
        self._use_config(config)
        self._saved = SavedState() if demo else load_state()
        super().__init__()  # which asks for the theme
        # Each pane keeps a thread or two for good, and asyncio's own pool has only six on a small machine.
        self.threads = ThreadPoolExecutor(_MAX_THREADS)

        self.animation_level = "none"
        self._footer_note: list[Button] = []
        self._status: list[Button] = []

        self._sessions: list[Session] = []
        self._source = source
        self._source_was_named = source is not None
        self._has_opened_a_session = False

        self.picker = SessionsPane(_folder_of(source) if source else None, self._saved)
        self._panes: dict[type[Widget], Widget] = {SessionsPane: self.picker}
        self._has_all_panes = self.has_started = False
        self._panes_screen = PanesScreen(id="_default")
        self._paint_hold, self._trace_hold = ExitStack(), ExitStack()
        self.pane_layout = PaneLayout(self.picker, self._saved)
        self.dispatcher = Dispatcher(self, self.pane_layout)
        self._add_feature_actions()

    def _use_config(self, config: Config) -> None:
        self.config, self.prices = config, PriceTable.from_config(config)
        figures.use_currency(Currency.from_config(config))
        self._ascii_filters = [AsciiOnly()] if config.glyphs == "ascii" else []

    def _add_feature_actions(self) -> None:
        """Make each feature's `action_<verb>` function a method of the app, where the dispatcher looks for it."""
        for module in ACTION_MODULES:
            for action in module.ACTIONS:
                if function := getattr(module, name := f"action_{action.verb}", None):
                    setattr(self, name, partial(function, self))

    # Starting and ending. The picker's first rows are painted before any other pane is even imported. The
    # panes in view come next. The others and the watchers wait for the first trace, or for the user.

    def get_default_screen(self) -> Screen[None]:
        return self._panes_screen

    def compose(self) -> ComposeResult:
        yield self.pane_layout
        yield ButtonBar("hints")

    def on_load(self) -> None:
        asyncio.get_running_loop().set_default_executor(self.threads)
        escapes.parse_pairs()

    def on_mount(self) -> None:
        self.watch(self.screen, "focused", self._focus_moved)
        # The rows usually come before "loading" could be read.
        self._paint_hold.enter_context(self._panes_screen.unpainted())
        self.pane_layout.show(self.picker)
        self.set_timer(_FIRST_PAINT_DELAY_S, self._allow_painting)
        self.write_to_terminal(_PUSH_TITLE)
        self._show_title()
        self.app_resume_signal.subscribe(self, lambda _: self._show_title())  # an editor sets its own

    def _allow_painting(self) -> None:
        self._paint_hold.close()
        if not self._has_all_panes:
            self.call_after_refresh(self.call_later, self._add_other_panes)

    async def _add_other_panes(self) -> None:
        if self._has_all_panes or not self.is_running:
            return
        self._has_all_panes = True
        with self._panes_screen.unpainted():
            panes = [self.pane(getattr(feature.load("pane"), feature.pane)) for feature in FEATURES if feature.pane]
            await self.pane_layout.add([pane for pane in panes if pane is not self.picker])
            await self._mount_panes([self.trace, *self.pane_layout.in_view])
            if self._source:
                self.show_session(self._source)
                self._trace_hold.enter_context(self._panes_screen.unpainted())  # and so does the trace
        if self._source:
            self.set_timer(_FIRST_PAINT_DELAY_S, self._trace_hold.close)
            self.set_timer(_FIRST_TRACE_WAIT_S, self._finish_starting)
        else:
            self.call_after_refresh(self.call_later, self._finish_starting)

    async def _mount_panes(self, wanted: Sequence[Pane]) -> None:
        for pane in await self.pane_layout.mount_panes(wanted):
            pane.set_sessions(self._sessions)
            if self._has_opened_a_session and self._source:
                pane.session_chosen(_folder_of(self._source))

    async def _finish_starting(self) -> None:
        await self._add_other_panes()
        if self.has_started or not self.is_running:
            return
        self.has_started = True
        self._trace_hold.close()
        with self._panes_screen.unpainted():
            await self._mount_panes(self.pane_layout.panes)
        for feature in FEATURES:
            if feature.watch:
                feature.load("watch").start(self)

    def on_inspector_first_shown(self) -> None:
        self._trace_hold.close()
        self.call_after_refresh(self.call_later, self._finish_starting)

    async def on_pane_layout_pane_needed(self) -> None:
        await self._mount_panes(self.pane_layout.in_view)

    def on_unmount(self) -> None:
        self._restore_title()
        crashed = bool(self.return_code)  # restoring that layout might bring the crash back
        if self._has_all_panes and not self.demo and not crashed:
            state = SavedState(
                panes=tuple(pane.NUMBER for pane in self.pane_layout.by_recency),
                zoomed=self.pane_layout.zoomed,
                hidden=tuple(sorted(self.pane_layout.hidden)),
                sizes=self.pane_layout.sizes.steps,
                order=self.picker.order,
                themes={self.config.theme: "dark" if self.current_theme.dark else "light"},
                selections=self.picker.selections(),
            )
            save_state(state)

    # Changes to Textual's behaviour

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.InputEvent | events.Paste) and not self.screen_stack:
            return  # it was still queued when the app closed its screens
        # Keys are handled here, in order, so that a burst over a slow link does what the same keys do one by one.
        if isinstance(event, events.Key | events.MouseDown) and not event.is_forwarded:
            await self._finish_starting()
        if isinstance(event, events.Key) and not event.is_forwarded:
            if not event.is_printable and self.keymap.verb_of(event.key) == "suspend":  # also in a prompt or a dialog
                self.action_suspend()
                return
            if keys := escapes.keys_meant(event, self.keymap, is_typing=isinstance(self.focused, Input)):
                for key in keys:
                    await self._dispatch_message(key)
                return
            if await self.dispatcher.press_in_turn(event):
                return
        elif isinstance(event, events.Paste):  # an input would draw escape sequences as they are, and keep one line
            event.text = " ".join(clean(event.text).splitlines())
        await super().on_event(event)

    async def _on_message(self, message: Message) -> None:
        """Drop our own messages once the app is closing. Their handlers need the panes and screens, which go first."""
        if self.is_running or not type(message).__module__.startswith("dshw_tui."):
            await super()._on_message(message)

    @property
    def available_themes(self) -> dict[str, Theme]:
        return {theme.name: theme for theme in THEMES.values()}

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii_filters]

    def pop_screen(self) -> AwaitComplete:
        """Never pop the last screen. The second click of a double click can reach a screen that the first closed."""
        return super().pop_screen() if len(self.screen_stack) > 1 else AwaitComplete()

    def _fatal_error(self) -> None:
        """Report a crash without Textual's list of local variables, which here hold prompts and perhaps keys."""
        from dshw.base.crash import crash_report  # noqa: PLC0415 (slow to import)

        error = self._exception.error if isinstance(self._exception, WorkerFailed) else self._exception
        assert error
        self.panic(Text(f"dshw: {clean(explain(crash_report(error)))}"))

    # What panes may ask of the app. `WorkbenchBase` describes each.

    @property
    def now_ms(self) -> int:
        return int(self._clock() * 1000)

    def open_home(self) -> FullHome:
        return FullHome(self.home, config=self.config)

    def styled(self, line: Line) -> Content:
        return content(line, self.current_theme.dark)

    def toast(self, message: str, severity: SeverityLevel = "information") -> None:
        self.notify(self.styled([(message, "plain")]).plain, severity=severity, markup=False)

    def write_to_terminal(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    def pane(self, pane_class: type[AnyPane]) -> AnyPane:
        if pane_class not in self._panes:
            self._panes[pane_class] = pane_class()
        return cast(AnyPane, self._panes[pane_class])

    def show_pane(self, number: int) -> None:
        self.pane_layout.show_number(number)

    @property
    def chosen_source(self) -> Path | None:
        picked = self.picker.selected if self.picker.has_focus_within else None
        return picked.folder if picked else self.trace.source

    def show_session(self, source: Path) -> None:
        self._source = source
        if not (self.is_running and self._has_all_panes and self.trace in self.pane_layout.mounted):
            return
        self.trace.open(source)
        for pane in self.pane_layout.mounted:
            pane.session_chosen(_folder_of(source))
        self.draw_hints()
        if not self._has_opened_a_session:
            self._has_opened_a_session = True
            # The first thing to see is the run, also where there is room for only one pane.
            hidden_by_default = not self.trace.display and not self._saved.panes
            if self._source_was_named or hidden_by_default:
                self.pane_layout.show(self.trace)

    def follow_trace(self, folder: Path) -> None:
        self.picker.point_at(folder)
        for pane in self.pane_layout.mounted:
            pane.trace_moved(folder)
        self.draw_hints()

    def go_to(self, ref: "SpanRef", reopen: Callable[[], object] | None = None) -> None:
        session = next((session for session in self._sessions if session.id == ref.session), None)
        if session is None:
            self.toast(t("Its log is not in this home."), "warning")
            return
        self._source = session.folder
        self.trace.open_at(session.folder, ref, self.pane_layout.current.NUMBER, reopen)
        self.pane_layout.show(self.trace)

    def draw_hints(self) -> None:
        if not (self.is_running and self.screen_stack):  # the app is closing
            return
        left, right = self.dispatcher.hints(self._offered())
        if self.demo:
            label = t("DEMO: scripted") if self.size.width >= _ROOMY_FOOTER else t("DEMO")
            left.insert(0, ([(label, "match")], lambda: None))
        if len(self.screen_stack) == 1:
            right = self._footer_note + right
        for bar in self.screen.query("#hints").results(ButtonBar):
            bar.set_buttons(left, right, self._status)

    def _offered(self) -> list[Action]:
        """Return the actions that the features put first in the panes' footer for the chosen session."""
        session = self.picker.subject if self.has_started and len(self.screen_stack) == 1 else None
        offering = (module.offered_for for module in ACTION_MODULES if hasattr(module, "offered_for"))
        return [action for offered_for in offering for action in offered_for(self, session)] if session else []

    def show_help(self, subject: HelpSubject) -> None:
        from dshw_tui.ui.help_screen import HelpScreen  # noqa: PLC0415 (not needed for the first paint)

        self.push_screen(HelpScreen(subject, self.dispatcher.in_reach()))

    # Messages from the panes and the watchers

    @cached_property
    def trace(self) -> "TracePane":
        from dshw_tui.trace.pane import TracePane  # noqa: PLC0415 (not needed for the first paint)

        return self.pane(TracePane)

    def _focus_moved(self) -> None:
        if len(self.screen_stack) != 1:
            return
        if pane := next((node for node in self.dispatcher.around_focus() if isinstance(node, Pane)), None):
            self.pane_layout.promote(pane)
        self.draw_hints()

    def _share_sessions(self) -> None:
        for pane in self.pane_layout.mounted:
            pane.set_sessions(self._sessions)

    def _redraw_panes(self) -> None:
        for pane in self.pane_layout.mounted:
            pane.redraw()

    def on_sessions_pane_listed(self, message: SessionsPane.Listed) -> None:
        before, self._sessions = self._sessions, message.listing.sessions
        self._share_sessions()
        self.pane_layout.draw_tabs()
        if bool(before) != bool(self._sessions):
            self.draw_hints()
        self._allow_painting()

    def on_config_changed(self, message: ConfigChanged) -> None:
        before, config = self.config, message.config
        if config == before:
            return
        self._use_config(config)  # the picker and the trace see the new prices, and read their logs again
        self.keymap = Keymap(config)
        if config.language != before.language:
            use_language(language_for(config.language))
        if config.theme != before.theme:
            self.theme = THEMES[config.theme].name
        self.pane_layout.follow_vacancies(self.pane_layout.panes)
        self.pane_layout.draw_tabs()
        self._redraw_panes()
        self.draw_hints()

    def on_footer_note_changed(self, message: FooterNoteChanged) -> None:
        self._footer_note = [(message.line, message.on_click)] if message.line else []
        self.draw_hints()

    def on_status_changed(self, message: StatusChanged) -> None:
        self._status = [(form, message.on_click) for form in message.forms]
        self.title = " - ".join(filter(None, (message.title, self.TITLE)))
        self._show_title()
        self.draw_hints()

    def _show_title(self, title: str | None = None) -> None:
        self.write_to_terminal(f"\x1b]2;{self.title if title is None else title}\x1b\\")

    def _restore_title(self) -> None:
        self._show_title("")  # for a terminal that cannot restore its own, which must not go on showing counts
        self.write_to_terminal(_POP_TITLE)

    # The actions that belong to no feature

    def action_theme(self) -> None:
        self.theme = THEMES["light" if self.current_theme.dark else "dark"].name
        self._redraw_panes()

    def action_help(self) -> None:
        self.show_help(self.pane_layout.current)

    def action_palette(self) -> None:
        from dshw_tui.ui.palette import palette  # noqa: PLC0415 (not needed for the first paint)

        self.push_screen(palette(self.palette_entries()))

    def palette_entries(self) -> "list[PaletteEntry]":
        from dshw_tui.ui.palette import all_entries  # noqa: PLC0415 (not needed for the first paint)

        return all_entries(self, self.dispatcher)

    def action_suspend(self) -> None:
        if not (CAN_SUSPEND and self._driver and self._driver.can_suspend):
            self.toast(t("This terminal cannot suspend a program."))
            return
        self._restore_title()
        with self.suspend():
            wait_in_background()
        self.write_to_terminal(_PUSH_TITLE)

    def action_quit(self) -> None:  # type: ignore[override]
        self.exit()


def _folder_of(source: Path) -> Path:
    return source.parent if source.is_file() else source
