"""The workbench: the dashboard with its keys, and the actions that work in every pane."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar

from textual import events

from dshw_tui.dashboard import Dashboard
from dshw_tui.keys import ACTIONS, Action
from dshw_tui.text.i18n import t
from dshw_tui.ui.bars import Button, ButtonBar
from dshw_tui.ui.dispatch import Dispatcher
from dshw_tui.ui.help_screen import Guided, HelpScreen
from dshw_tui.ui.theme import THEMES
from dshw_tui.ui.workbench_base import Pane

if TYPE_CHECKING:
    from dshw_tui.search.screen import SearchView
    from dshw_tui.ui.palette import Entry


class Workbench(Dashboard, inherit_bindings=False):
    KEY_SCOPES: ClassVar[tuple[str, ...]] = ("app",)
    ENABLE_COMMAND_PALETTE = False  # ours is opened through the key table, like everything else

    @cached_property
    def dispatcher(self) -> Dispatcher:
        return Dispatcher(self, self.desk)

    @cached_property
    def search(self) -> "SearchView":
        from dshw_tui.search.screen import SearchView

        return SearchView()

    # Keys and focus

    def on_mount(self) -> None:
        self.watch(self.screen, "focused", self._focus_moved)

    async def on_event(self, event: events.Event) -> None:
        # Handled here, in order, so that a burst of keys over a slow link does what the same keys do one by one.
        if isinstance(event, events.Key) and not event.is_forwarded:
            await self.add_the_other_panes()
            if self.dispatcher.press(event):
                return
        await super().on_event(event)

    def draw_hints(self) -> None:
        first, last = self.dispatcher.hints()
        mark: list[Button] = [([(t("DEMO: scripted"), "match")], lambda: None)] if self.demo else []
        if self.budget_gauges and len(self.screen_stack) == 1:
            last = [(self.budget_gauges, self.action_usage), *last]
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
        from dshw_tui.findings.screen import FindingsView

        self.push_screen(FindingsView(self.trace))

    def action_decisions(self) -> None:
        from dshw_tui.guard.screen import DecisionsView

        self.push_screen(DecisionsView(self.trace))

    def action_request(self) -> None:
        self.desk.show(self.trace)
        self.trace.show_request()

    def action_usage(self) -> None:
        from dshw_tui.usage.screen import UsageView

        self.push_screen(UsageView(self.picker))

    def action_changes(self) -> None:
        from dshw_tui.changes.screen import ChangesView

        self.push_screen(ChangesView(self.trace))

    def action_context(self) -> None:
        from dshw_tui.requests.screen import ContextView

        self.push_screen(ContextView(self.trace))

    def action_search(self) -> None:
        self.search.open(self, self.picker.filter)

    def action_export(self) -> None:
        from dshw_tui.export.screen import ExportView

        picked = self.picker.selected if self.picker.has_focus_within else None  # the trace may lag behind a quick key
        if source := picked.folder if picked else self.trace.source:
            self.push_screen(ExportView(source))
        else:
            self.toast(t("There is no session to export."))

    def action_toggle_bell(self) -> None:
        self.ringing = not self.ringing
        self.toast(t("The bell will ring when a run waits for you or ends.") if self.ringing else t("The bell is off."))

    def action_theme(self) -> None:
        self.theme = THEMES["light" if self.current_theme.dark else "dark"].name
        for pane in self.desk.panes:
            pane.redraw()

    def action_plugins(self, job: str | None = None) -> None:
        from dshw_tui.plugins.screen import KitView

        self.push_screen(KitView(job))

    def action_help(self) -> None:
        self.show_help(self.desk.by_recency[0])

    def action_palette(self) -> None:
        from dshw_tui.ui.palette import palette

        self.push_screen(palette(self.palette_entries()))

    def palette_entries(self) -> "list[Entry]":
        from dshw_tui.plugins.jobs import JOBS
        from dshw_tui.ui.palette import Entry

        def entry(action: Action, panes: list[Pane]) -> Entry:
            name = f"{t(panes[0].TITLE)}: {t(action.help)}" if len(panes) == 1 else t(action.help)
            english = f"{action.hint} {action.help}"
            return Entry(name, self.keymap.key_for(action.verb), partial(self.dispatcher.perform, action), english)

        owned = ((action, self.dispatcher.panes_with(action)) for action in ACTIONS)
        return [
            *(entry(action, panes) for action, panes in owned if panes or action.scope in ("app", "desk")),
            *(Entry(f"{name}: {t(job.purpose)}", "", partial(self.action_plugins, name)) for name, job in JOBS.items()),
        ]

    def action_quit(self) -> None:  # type: ignore[override]
        self.exit()
