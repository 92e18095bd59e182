"""One live run: what it is doing, or the whole of what it waits for. The view follows the run as it goes on."""

import time
from collections.abc import Iterable
from functools import partial

from textual.widget import Widget

from dshw.live.attention import Agent, LiveRun, is_breakpoint, needing_the_user
from dshw.live.runs import Pending
from dshw.live.seen import mark_seen
from dshw.sessions.session import Session
from dshw.sessions.span_refs import SpanRef
from dshw_tui.live.breakpoints import BreakpointsView
from dshw_tui.live.commands import RunCommands
from dshw_tui.live.panels import ApprovalPanel, HoldPanel, Panel, QuestionPanel
from dshw_tui.live.text import prompts
from dshw_tui.live.text import runs as run_texts
from dshw_tui.live.watch import LiveWatch
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.sessions.text import status
from dshw_tui.text import figures
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, joined, spread
from dshw_tui.ui import text_actions
from dshw_tui.ui.bars import LineBar
from dshw_tui.ui.interface import WorkbenchBase
from dshw_tui.ui.reading_keys import ReadingKeys
from dshw_tui.ui.screen import View
from dshw_tui.ui.ticking import keep_time
from dshw_tui.ui.virtual_list import LineView


def show_neediest(workbench: WorkbenchBase, after: Session | None = None) -> None:
    """Open the run that has waited longest, or the one in line `after` that session."""
    sessions = [run.session for run in needing_the_user(workbench.pane(LiveWatch).runs)]
    at = next((index for index, session in enumerate(sessions, 1) if after and session.id == after.id), 0)
    if not sessions or (at and len(sessions) == 1):
        workbench.toast(t("No other run needs you.") if sessions else t("No run needs you."))
        return
    session = sessions[at % len(sessions)]
    if isinstance(workbench.screen, RunView):
        workbench.pop_screen()
    if len(workbench.screen_stack) == 1:  # or else a view of the selected session would change under the user
        workbench.pane(SessionsPane).select(session)
    workbench.clear_notifications()  # they have been heeded, and would cover the prompt
    workbench.push_screen(RunView(session))


class RunView(ReadingKeys, View):
    TITLE = later("Live run")
    KEY_SCOPES = ("live", "run", "view")
    AUTO_FOCUS = ""
    DEFAULT_CSS = "RunView LineBar#state { margin-bottom: 1; }"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._run: LiveRun | None = None
        self._agent: Agent | None = None  # the one that is shown
        self._state = LineBar(self._state_line, "state")
        self._plain = self._panel = Panel(self.prompt)
        self._approval, self._question, self._hold = (
            kind(self.prompt) for kind in (ApprovalPanel, QuestionPanel, HoldPanel)
        )
        self._described: object = ()  # what the plain panel shows

    @property
    def _watch(self) -> LiveWatch:
        return self.workbench.pane(LiveWatch)

    @property
    def _commands(self) -> RunCommands:
        return RunCommands(self.workbench, self._session)

    def parts(self) -> Iterable[Widget]:
        return self._state, self._plain, self._approval, self._question, self._hold

    def on_mount(self) -> None:
        self._watch.changed.subscribe(self, lambda _: self._catch_up())
        keep_time(self._state, lambda: self._agent.since_ms if self._agent else None, self._state.refresh)
        self.watch(self, "focused", self._keep_focus, init=False)
        self._catch_up()

    def on_screen_resume(self) -> None:
        """What appeared while help was open over it is as new to the user as if it appeared now."""
        self._panel.page.appeared_at = self._panel.page.appeared_at and time.monotonic()
        self._watch.on_show = self._session.id

    def on_screen_suspend(self) -> None:
        if self._watch.on_show == self._session.id:
            self._watch.on_show = None

    def on_unmount(self) -> None:
        self.on_screen_suspend()
        if self.workbench.is_running:
            self._watch.note_seen(self._agent)
        elif self._agent and not self._agent.is_working:  # no thread starts now, and no screen is left to wait
            mark_seen(self._agent)

    # Following the run

    def _catch_up(self) -> None:
        if not self._hold.is_attached:  # the view was closed while it was still opening
            return
        listing = self.workbench.pane(SessionsPane).listing
        listed = (each for each in listing.sessions if each.log == self._session.log) if listing else ()
        self._session = next(iter(listed), self._session)
        self._run = self._watch.run_of(self._session)
        self._agent = agent = self._agent_to_show(self._run) if self._run else None
        panel = self._panel_for(agent.pending if agent else None)
        if panel is not self._panel:
            self._panel.put_away()
            self._panel, self._described = panel, ()
        panel.display = True
        if agent and agent.pending and panel is not self._plain:
            panel.show(agent, agent.pending)
        elif (described := agent and (agent.activity, agent.control)) != self._described:
            self._described = described
            panel.shown = agent.pending if agent else None
            panel.page.introduce(partial(self._describe, agent))
        self._keep_focus()
        self._draw_frame()

    def _agent_to_show(self, run: LiveRun) -> Agent:
        """Stay on the agent whose prompt the user is reading, even if another has become more urgent."""
        reading = self._agent.session.id if self._agent and self._agent.pending else None
        return next((agent for agent in run.agents if agent.pending and agent.session.id == reading), run.foremost)

    def _others_in_line(self) -> list[Agent]:
        """Return the run's other agents that can be answered, beginning after the one that is shown."""
        agents = self._run.agents if self._run else ()
        at = next((index for index, agent in enumerate(agents) if agent is self._agent), 0)
        return [agent for agent in (*agents[at + 1 :], *agents[:at]) if agent.pending]

    def _panel_for(self, pending: Pending | None) -> Panel:
        if pending is None:
            return self._plain
        if pending.is_hold:
            return self._hold if pending.calls else self._plain
        return self._question if pending.questions else self._approval

    def _describe(self, agent: Agent | None) -> Document:
        if agent:
            return prompts.activity_document(agent, self._watch.control.why_not(agent.session.id))
        document = Document()
        document.line([(t("It has no turn under way."), "dim")])
        return document

    def _keep_focus(self) -> None:
        """The focus is never taken from the prompt, or the rest of a message would be taken for keys."""
        around = self.focused.ancestors if self.focused else ()
        if self._panel not in around and self.prompt not in around:
            self._panel.take_focus()

    def _draw_frame(self) -> None:
        run, agent = self._run, self._agent
        names = [run_texts.name_of(self._session)[:80]]
        if agent and agent.session.id != self._session.id:
            names.append(run_texts.name_of(agent.session)[:80])
        notes: Line = []
        if agent and agent.pending and agent.pending.breakpoint:
            notes.append((t("breakpoint {filter}", filter=agent.pending.breakpoint), "retry"))
        if others := self._others_in_line():
            key = self.workbench.keymap.key_for("next_tab")
            notes.append((t("{key} other agents waiting: {count}", key=key, count=len(others)), "warn"))
        if run and run.todos:
            notes.append((t("to-dos {progress}", progress=run_texts.progress(run)), "good"))
        self.set_title(
            joined((name, "plain") for name in names), joined([*notes, *([run_texts.cost(run)] if run else [])])
        )
        self._state.refresh()

    def _state_line(self, width: int) -> Line:
        if (agent := self._agent) is None:
            return [(" ", "plain"), status(self._session.shown_status)]
        where = agent.pending or agent.activity
        step = t("step {step}", step=figures.step(where.turn, where.step)) if where.step else ""
        facts = joined([(step, "dim"), (run_texts.how_long(agent, self.workbench.now_ms), "dim")])
        doing: Line = [(" ", "plain"), run_texts.glyph(agent.state), *run_texts.doing(agent)]
        return spread(doing, [("  ", "plain"), *facts, (" ", "plain")], width)

    # Actions

    def action_needs_me(self) -> None:
        if self._others_in_line() and len(needing_the_user(self._watch.runs)) == 1:
            self.action_next_tab()
        else:
            show_neediest(self.workbench, after=self._session)

    def action_next_tab(self) -> None:
        if others := self._others_in_line():
            self._agent = others[0]
            self._catch_up()

    def action_live_run(self) -> None:
        self.action_back()

    def action_pause(self) -> None:
        self._commands.pause()

    def action_step(self) -> None:
        if self._may_release():
            self._commands.step(self._panel.shown)

    def action_continue(self) -> None:
        if self._may_release():
            self._commands.resume(self._panel.shown)

    def _may_release(self) -> bool:
        """The user asked for a plain pause, and may step through as fast as they like. A breakpoint must be seen."""
        shown = self._panel.shown
        if shown and not shown.is_hold:
            self.workbench.toast(t("It waits for an answer, which this key does not give."), "warning")
            return False
        return not is_breakpoint(shown) or self._panel.answerable() is not None

    def action_write(self) -> None:
        self._commands.send(self.prompt)

    def action_stop(self) -> None:
        self._commands.stop()

    def action_breakpoints(self) -> None:
        self.app.push_screen(BreakpointsView(self._session))

    def action_trace(self) -> None:
        app, session = self.app, self._session
        if agent := self._agent:
            activity = agent.activity
            ref = SpanRef(agent.session.id, activity.turn, activity.step, activity.call_id)
        else:
            ref = SpanRef(session.id)
        self.go_to(ref, reopen=lambda: app.push_screen(RunView(session)))

    def text_beside(self) -> LineView:
        return self._panel.page

    def action_copy(self) -> None:
        copy = partial(self.app.call_from_thread, text_actions.copy, self.workbench)
        text_actions.fetch(self, self._panel.page.build, copy)
