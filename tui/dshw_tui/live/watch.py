"""Follows the home's live runs, and keeps the picker's pins, the counts and the notices in step with them."""

import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cached_property, partial

from textual.message import Message
from textual.signal import Signal
from textual.widget import Widget

from dshw.base.errors import DshwError
from dshw.live.attention import Agent, LiveRun, counts
from dshw.live.board import Board
from dshw.live.control import Control
from dshw.live.notices import Notice, Noticer
from dshw.live.runs import Run
from dshw.live.seen import mark_seen
from dshw.sessions.session import Session
from dshw_tui.live.actions import action_needs_me
from dshw_tui.live.notifier import Notifier
from dshw_tui.live.text import runs as run_texts
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.text.i18n import explain
from dshw_tui.trace.pane import TracePane
from dshw_tui.ui.interface import StatusChanged, WorkbenchBase, workbench_of
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_POLL_S = 0.2
_EAGER_POLL_S, _EAGER_S = 0.03, 2  # after an order, whose effect the user is looking out for
_READING_MS = 1500  # a question that was in view for less was only scrolled past


def start(workbench: WorkbenchBase) -> None:
    workbench.screen_stack[0].mount(workbench.pane(LiveWatch))


class LiveWatch(Widget):
    """Draws nothing itself. The app has one, through which every key and screen sees the runs and gives orders."""

    DEFAULT_CSS = "LiveWatch { display: none; }"

    class Changed(Message, bubble=False):
        def __init__(self, runs: list[LiveRun], notices: list[Notice]) -> None:
            super().__init__()
            self.runs, self.notices = runs, notices

    def __init__(self) -> None:
        super().__init__()
        self.runs: list[LiveRun] = []
        self.changed: Signal[None] = Signal(self, "changed")
        self.on_show: str | None = None  # the id of the session whose own view is on top
        self.drafts: dict[str, str] = {}  # messages that could not be sent, by session id
        self._under_way: set[Hashable] = set()
        self._eager_until = 0.0
        self._in_view: tuple[Agent, int] | None = None  # the selected run's closing question, and since when

    @cached_property
    def control(self) -> Control:
        return Control(workbench_of(self).home)

    @cached_property
    def notifier(self) -> Notifier:
        return Notifier(workbench_of(self))

    @property
    def _picker(self) -> SessionsPane:
        return workbench_of(self).pane(SessionsPane)

    def on_mount(self) -> None:
        self._picker.chose.subscribe(self, lambda _: self._follow_selection())
        self._picker.opened.subscribe(self, lambda session: self.note_seen(self.agent_of(session)))
        in_thread(self, "watch", partial(self._watch, self.control))

    def run_of(self, session: Session) -> LiveRun | None:
        """Return a session's live run. For a subagent, that is the part of the run from there down."""
        return next(filter(None, (run.part_from(session) for run in self.runs)), None)

    def agent_of(self, session: Session | None) -> Agent | None:
        """Return the agent of a session's run that most needs the user."""
        run = self.run_of(session) if session else None
        return run.foremost if run else None

    def order(self, name: Hashable, give: Callable[[Control], object]) -> None:
        """Call `give` in a thread, and show its error or the text that it returns.

        A key that is held down gives one order: nothing happens while another of that `name` is under way.
        """
        workbench = workbench_of(self)

        def work() -> None:
            try:
                self._eager_until = time.monotonic() + _EAGER_S
                if isinstance(outcome := give(self.control), str):
                    workbench.toast(outcome)
            except DshwError as error:
                workbench.toast(explain(error.problem), "error")
            finally:
                self._under_way.discard(name)

        if name not in self._under_way:
            self._under_way.add(name)
            self.run_worker(work, thread=True)

    def note_seen(self, agent: Agent | None) -> None:
        """Unpin a run that ended on a question. Any other needs more than a look."""
        if agent and not agent.is_working:
            self.order(("seen", agent.session.id), lambda _: mark_seen(agent))

    # In the thread

    def _watch(self, control: Control) -> None:
        workbench, picker, board, noticer = workbench_of(self), self._picker, Board(sleep_or_cancel), Noticer()
        shown: list[LiveRun] | None = None
        with control:
            with suppress(DshwError):  # the logs alone still say who needs the user, and a key says what is wrong
                control.watch()
            while True:
                if listing := picker.listing:
                    runs = board.runs(listing.sessions, workbench.now_ms, _controlled(control))
                    if runs is not shown:
                        notices = [] if listing.unread else noticer.notices(listing.sessions, runs)
                        self.post_message(self.Changed(shown := runs, notices))
                sleep_or_cancel(_EAGER_POLL_S if time.monotonic() < self._eager_until else _POLL_S)

    # On the screen

    def on_live_watch_changed(self, message: Changed) -> None:
        workbench, before, self.runs = workbench_of(self), self.runs, message.runs
        self._picker.pin(self.runs)
        workbench.draw_hints()
        if (counted := counts(self.runs)) != counts(before):
            forms = run_texts.count_forms(counted, workbench.keymap.key_for("needs_me"))
            go = partial(action_needs_me, workbench)
            workbench.post_message(StatusChanged(forms, run_texts.count_title(counted), go))
        self._follow_selection()
        self.changed.publish(None)
        self.notifier.tell(message.notices, self.on_show)

    def _follow_selection(self) -> None:
        """A closing question counts as seen when the user moves on after having it in the trace for a moment."""
        workbench = workbench_of(self)
        agent = self.agent_of(self._picker.subject)
        if self._in_view and not (agent and agent.session.id == self._in_view[0].session.id):
            (left, since_ms), self._in_view = self._in_view, None
            if workbench.pane(TracePane).display and workbench.now_ms - since_ms >= _READING_MS:
                self.note_seen(left)
        if agent is None or agent.is_working:
            self._in_view = None
        elif self._in_view is None:
            self._in_view = agent, workbench.now_ms


def _controlled(control: Control) -> list[Run]:
    with suppress(DshwError):
        return control.runs()
    return []
