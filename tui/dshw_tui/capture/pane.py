"""The Capture pane: the list of calls, and a reader for the selected one."""

from collections.abc import Callable
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from dshw.base.errors import DshwError, Problem
from dshw.capture.calls import call_filter
from dshw.capture.joins import span_of_call
from dshw.sessions.session import Session
from dshw_tui.capture.call_list import CallList
from dshw_tui.capture.call_reader import CaptureReader
from dshw_tui.capture.feed import CALLS_KEPT, CallFeed, HealthFeed, may_have_calls
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Piece, joined
from dshw_tui.ui import text_actions
from dshw_tui.ui.help_screen import guide_line
from dshw_tui.ui.prompt import Prompt
from dshw_tui.ui.scoped_pane import ScopedPane
from dshw_tui.ui.workers import in_thread

_TICK_S = 0.5  # of the clocks of calls in flight
_ROOM_FOR_BOTH = 26  # rows; with fewer, the reader takes the list's place when asked for


class CapturePane(ScopedPane):
    NUMBER, TITLE, COLUMN = 3, later("Capture"), "bottom"
    KEY_SCOPES = ("capture",)
    DEFAULT_CSS = """
    CapturePane { width: 11fr; }
    CapturePane > #calls { height: 1fr; }
    CapturePane #warning { height: auto; max-height: 3; padding: 0 1; display: none; }
    CapturePane > CaptureReader { height: 1fr; display: none; }
    CapturePane.-tall > CaptureReader, CapturePane.-reading > CaptureReader { display: block; }
    CapturePane.-reading > #calls { display: none; }
    CapturePane.-reading.-tall > #calls { display: block; height: 8; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.calls, self.reader = CallList(), CaptureReader()
        self._warning, self._prompt = Static(id="warning"), Prompt()
        self._box = Vertical(self._warning, self.calls, id="calls", classes="box")
        self._health = HealthFeed(self)
        self._feed = CallFeed(self, self._health, "")
        self._shown = self._paused = False
        self._filter_problem: Problem | None = None
        self._drawn: object = None

    def compose(self) -> ComposeResult:
        yield self._box
        yield self.reader
        yield self._prompt

    def on_mount(self) -> None:
        self._clock = self.set_interval(_TICK_S, self._tick, pause=True)
        self.redraw()

    def on_show(self) -> None:
        self._shown = True
        self._read()
        if not self.workbench.demo:
            in_thread(self, "health", self._health.follow)

    def on_hide(self) -> None:
        self._shown = False
        self._clock.pause()
        for group in ("calls", "health"):
            self.workers.cancel_group(self, group)

    def rescoped(self) -> None:
        self._ask(self._feed.filter)

    def _ask(self, filter: str) -> None:
        """Start reading with another filter. The old rows stay up until the new ones are read, so nothing flickers."""
        self._feed = CallFeed(self, self._health, filter)
        self._read()

    def _read(self) -> None:
        if self._shown:
            in_thread(self, "calls", partial(self._feed.read, follow=not self._paused))

    @property
    def is_empty(self) -> bool:
        return not (self.calls.length or self._feed.filter)

    @property
    def is_loading(self) -> bool:
        feed = self._feed
        return not feed.problem and (feed.window is None or feed.window is not self.calls.window)

    def vacancy(self) -> Line:
        if may_have_calls(self.workbench.home):
            return []
        return [(t("Not attached. {key} attaches dshw, to see what the model is sent.", key=self._key("setup")), "dim")]

    def on_resize(self) -> None:
        self.set_class(self.size.height >= _ROOM_FOR_BOTH, "-tall")
        self._inspect()

    def take_focus(self) -> None:
        self.remove_class("-reading")
        self.screen.set_focus(self.calls)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget in (self.calls, self.reader):
            self.set_class(self.screen.focused is self.reader, "-reading")

    def set_sessions(self, sessions: list[Session]) -> None:
        super().set_sessions(sessions)
        if (names := {session.id: session.name for session in sessions}) != self.calls.names:
            self.calls.names = names
            self.calls.refresh()

    def guide(self) -> list[Line]:
        return [
            guide_line("is:failed", t("also ok, streaming, cancelled and interrupted")),
            guide_line("purpose:title", t("also step and compaction")),
            guide_line("session:3f2a", t("the start of a session's id")),
            guide_line("provider:deepseek", t("also model:")),
            [],
            [(t("The list holds the latest {count} calls that match. Secrets are redacted.", count=CALLS_KEPT), "dim")],
            [(t("Diff compares with the marked call, or else with the session's call before."), "dim")],
        ]

    # Drawing

    def on_call_feed_news(self) -> None:
        self._draw()

    def cursor_moved(self) -> None:
        self._draw()

    def _tick(self) -> None:
        self.calls.refresh()
        self._inspect()

    def redraw(self) -> None:
        self._box.border_title = self.workbench.styled(self.scoped_heading())
        self._drawn = None
        self.reader.redraw()
        self._draw()

    def _draw(self) -> None:
        window, problems = self._feed.window, self._problems()
        if window and (window is not self.calls.window or not window.calls):
            self.calls.show(window, self._placeholder(), self.family[0].id if self.family else None)
        elif not (window or self.calls.length):
            self.calls.set_length(0, [] if problems else [[(t("Reading the captured calls…"), "dim")]])
        if window and window.in_flight and not self._paused:
            self._clock.resume()
        else:
            self._clock.pause()
        if (drawn := (problems, self._notes(), self.is_empty)) != self._drawn:  # setting a title repaints the whole box
            self._drawn, self._warning.display = drawn, bool(problems)
            self._warning.update(self.workbench.styled([(f"{glyphs.WARNING} {explain(p)} ", "warn") for p in problems]))
            self._box.border_subtitle = self.workbench.styled(joined(drawn[1]))
            self.workbench.draw_hints()
        self._inspect()

    def _inspect(self) -> None:
        if self.reader.display and self._feed.window:
            call, window = self.calls.selected, self.calls.window
            progress = window.in_flight.get(call.id) if window and call else None
            self.reader.inspect(self._feed.store, call, self.calls.marked, progress)

    def _problems(self) -> list[Problem]:
        """Return the problems to warn of. Not being attached is shown elsewhere, as a state."""
        problem, health = self._feed.problem, self._health.health
        if problem:
            return [problem]
        return [each for each in health.problems if each.code != "not_attached"] if health else []

    def _placeholder(self) -> list[Line]:
        health = self._health.health
        if self._feed.filter:
            return [[(t("No call matches. {key} clears the filter.", key=self._key("back")), "dim")]]
        if self.scope and (health is None or health.attached):
            return [[(t("No call of this session was captured."), "plain")], self.all_sessions_hint()]
        if health is None:
            return [[(t("Reading the captured calls…"), "dim")]]
        if not health.attached:
            return [
                [(t("See exactly what the model is sent, and watch its answers arrive."), "plain")],
                [(t("{key} attaches dshw to the harness.", key=self._key("setup")), "dim")],
            ]
        if health.alive:
            return [[(t("Attached. The harness's next model call will appear here."), "dim")]]
        return [[(t("No calls yet. Start the harness, or restart it if it was running before dshw attach."), "dim")]]

    def _notes(self) -> list[Piece]:
        feed, health = self._feed, self._health.health
        if self._filter_problem:
            return [(explain(self._filter_problem), "bad")]
        notes: list[Piece] = [(f"/ {feed.filter}", "accent")] if feed.filter else []
        if health and health.lost:
            notes.append((t("{count} not captured", count=health.lost), "bad"))
        if self._paused:
            return [*notes, (t("paused, {key} resumes", key=self._key("pause")), "warn")]
        if health and not health.alive:
            notes.append((t("harness not running") if health.attached else t("not attached"), "dim"))
        elif self.calls.following:
            notes.append((t("following"), "accent"))
        return notes

    def _key(self, verb: str) -> str:
        return self.workbench.keymap.key_for(verb)

    # Actions

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if self.calls.selected:
            self.calls.following = False
            self.add_class("-reading")
            self.screen.set_focus(self.reader)
            self._draw()

    def action_back(self) -> None:
        if self.has_class("-reading"):
            self.take_focus()
        elif self._feed.filter or self._filter_problem:
            self._set_filter("")
        else:
            self.calls.marked = None
            self.action_follow()

    def action_trace(self) -> None:
        if (call := self.calls.selected) and (span := span_of_call(call)):
            self.calls.following = False
            self.workbench.go_to(span)
        elif call:
            self.workbench.toast(t("This call belongs to no session."))

    def action_mark(self) -> None:
        """Mark the selected call. If another is already marked, show how the two differ."""
        calls, call = self.calls, self.calls.selected
        if call and calls.marked and calls.marked.id != call.id:
            self.action_compare()
        else:
            calls.marked, calls.following = None if calls.marked else call, False
            calls.refresh()
            self._draw()

    def action_compare(self) -> None:
        self.reader.select_tab("diff")
        self.action_open()

    def action_pause(self) -> None:
        self._paused = not self._paused
        self._read()
        self._draw()

    def action_follow(self) -> None:
        self._paused, self.calls.following = False, True
        self._read()
        self.calls.action_bottom()
        self.calls.scroll_to_line(self.calls.length)
        self.calls.refresh()
        self._draw()

    def action_filter(self) -> None:
        self.take_focus()
        self._prompt.ask(
            "/", self._feed.filter, hint="is:failed purpose:step provider:deepseek", changed=self._set_filter
        )

    def _set_filter(self, text: str) -> None:
        try:
            call_filter(text)
        except DshwError as error:
            self._filter_problem = error.problem
        else:
            self._filter_problem = None
            self._ask(text.strip())
        self._draw()

    def action_next_tab(self) -> None:
        self._turn_tab(1)

    def action_previous_tab(self) -> None:
        self._turn_tab(-1)

    def _turn_tab(self, by: int) -> None:
        if self.reader.display:
            self.reader.turn_tab(by)
        else:
            self.action_open()

    def action_copy(self) -> None:
        self._hand_over(partial(self.app.call_from_thread, text_actions.copy, self.workbench))

    def action_save(self) -> None:
        def save_as(name: str) -> None:
            self._hand_over(partial(text_actions.save, self.workbench, name=name.strip()))

        if call := self.calls.selected:
            self.calls.following = False
            self._prompt.ask(t("save as"), f"dshw-call-{call.id}-{self.reader.tab}.txt", accepted=save_as)

    def _hand_over(self, receive: Callable[[str], object]) -> None:
        self.reader.inspect(self._feed.store, self.calls.selected, self.calls.marked, None)
        self.reader.fetch_text(receive)
